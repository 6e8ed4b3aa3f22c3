// Builds a wheel that holds the command and a Node to run it. docs/installing.md describes it.
import {mkdirSync, readFileSync, renameSync, rmSync, writeFileSync} from 'node:fs';
import {dirname, join, resolve} from 'node:path';
import {parseArgs} from 'node:util';
import {ROOT} from '../bundling.js';
import {packWheel} from './archive.js';
import {buildBundles, getsBytecode} from './bundles.js';
import {readNode} from './node.js';
import {Refusal} from './refusal.js';

const USAGE = 'Usage: npm run wheel -- [--node FILE] [--node-license FILE] [--out FOLDER]';
const OPTIONS = {node: {type: 'string'}, 'node-license': {type: 'string'}, out: {type: 'string'}};

/** Off the PATH, so that the user's own `node` stays theirs. launch.sh looks here. */
const FOLDER = 'libexec/rankrun';

const readSource = path => readFileSync(join(ROOT, path));

function readPaths() {
  // npm runs this in the clone's root, wherever the user is.
  const absolute = ([flag, path]) => [flag, resolve(process.env.INIT_CWD ?? '', path)];
  try {
    return Object.fromEntries(Object.entries(parseArgs({options: OPTIONS}).values).map(absolute));
  } catch (error) {
    throw new Refusal(`${error.message}\n${USAGE}`);
  }
}

function describeWheel(node, bundles) {
  const {name, version, description} = JSON.parse(readSource('package.json'));
  return {
    name,
    version,
    summary: description,
    platformTag: node.tag,
    scripts: [{path: 'launch', bytes: readSource('scripts/wheel/launch.sh'), isProgram: true}],
    data: [
      {path: `${FOLDER}/node`, bytes: node.program, isProgram: true},
      ...['bin/launch', 'bin/package.json'].map(path => ({
        path: `${FOLDER}/${path}`,
        bytes: readSource(path),
      })),
      ...[...bundles].map(([path, bytes]) => ({path: `${FOLDER}/dist/${path}`, bytes})),
    ],
    licenses: [
      {path: 'LICENSE', bytes: readSource('LICENSE')},
      {path: 'LICENSE.node', bytes: node.license},
      {path: 'LICENSE.packages', bytes: bundles.get('LICENSES.txt')},
    ],
  };
}

/** No part of a wheel ever has a wheel's name. */
function save(path, bytes) {
  const partial = `${path}.${process.pid}`;
  try {
    mkdirSync(dirname(path), {recursive: true});
    try {
      writeFileSync(partial, bytes);
      renameSync(partial, path);
    } finally {
      rmSync(partial, {force: true});
    }
  } catch (error) {
    throw new Refusal(`Cannot write ${path} (${error.code}). Give another folder with --out.`);
  }
}

try {
  const paths = readPaths();
  const node = readNode(paths.node ?? process.execPath, paths['node-license']);
  const {name, bytes} = await packWheel(describeWheel(node, buildBundles(node)));
  const path = join(paths.out ?? join(ROOT, 'build'), name);
  save(path, bytes);
  console.error(`Built ${(bytes.length / 1e6).toFixed(1)} MB, with Node ${node.version} from ${node.path}.`);
  if (!getsBytecode(node))
    console.error(`It has no bytecode, and so starts more slowly than one built on ${node.arch} Linux.`);
  console.log(path);
} catch (error) {
  if (!(error instanceof Refusal)) throw error;
  console.error(error.message);
  process.exitCode = 1;
}
