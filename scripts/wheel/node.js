// The Node that goes into a wheel, and whether it is fit to.
import {existsSync, readFileSync, realpathSync} from 'node:fs';
import {join} from 'node:path';
import {getSystemErrorMap} from 'node:util';
import {readLinking} from './linking.js';
import {foreignLibraries, platformOf, tooNewVersions} from './manylinux.js';
import {Refusal} from './refusal.js';

const OLDEST_VERSION = '20.5';
const ADVICE =
  'Unpack a Linux build of Node 20 or 24 from nodejs.org, and run: npm run wheel -- --node FOLDER/bin/node';

/** From bin/node: in an archive from nodejs.org, and in NodeSource's packages. */
const LICENSE_PLACES = ['../../LICENSE', '../../share/doc/nodejs/LICENSE'];

function read(path) {
  try {
    return readFileSync(path);
  } catch (error) {
    const [, reason] = getSystemErrorMap().get(error.errno) ?? [error.code, error.message];
    throw new Refusal(`Cannot read ${path}: ${reason}.`);
  }
}

/** A release holds the name of its own headers, for `process.release`. */
const versionOf = program => /node-v([\d.]+)-headers\.tar\.gz/.exec(program.toString('latin1'))?.[1];

function inspect(path, program) {
  const unfit = problem => new Refusal(`${path} ${problem}.\n${ADVICE}`);
  const linking = readLinking(program);
  const platform = linking && platformOf(linking);
  if (!platform) throw unfit('is not a program for Linux on x86-64 or arm64');
  const libraries = foreignLibraries(linking);
  if (libraries.length > 0) throw unfit(`is not self-contained: it needs ${libraries.join(', ')}`);
  const version = versionOf(program);
  if (!version) throw unfit('is not a release of Node');
  if (version.localeCompare(OLDEST_VERSION, 'en', {numeric: true}) < 0)
    throw unfit(`is Node ${version}, and launch needs ${OLDEST_VERSION} or later`);
  const symbols = tooNewVersions(linking);
  if (symbols.length > 0) throw unfit(`needs ${symbols.join(', ')}, which ${platform.tag} does not promise`);
  return {...platform, version};
}

const isNodesLicense = path => read(path).includes('Node.js is licensed for use');

function findLicense(nodePath) {
  const places = LICENSE_PLACES.map(place => join(realpathSync(nodePath), place));
  const found = places.find(path => existsSync(path) && isNodesLicense(path));
  if (found) return found;
  throw new Refusal(
    `Node's licence must go with it, and is not at ${places.join(' or ')}. Give it with --node-license FILE.`,
  );
}

/** Its bytes, its licence, its version, its `arch` and the wheel's platform `tag`. */
export function readNode(path, licensePath) {
  const program = read(path);
  const facts = inspect(path, program);
  if (licensePath !== undefined && !isNodesLicense(licensePath))
    throw new Refusal(`${licensePath} is not Node's licence. Give the file LICENSE that came with ${path}.`);
  return {...facts, path, program, license: read(licensePath ?? findLicense(path))};
}
