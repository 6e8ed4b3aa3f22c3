// The command's bundles, built for the Node that goes with them.
import {spawnSync} from 'node:child_process';
import {mkdtempSync, readdirSync, readFileSync, rmSync} from 'node:fs';
import {tmpdir} from 'node:os';
import {join} from 'node:path';
import {ROOT} from '../bundling.js';
import {Refusal} from './refusal.js';

/** Only the Node that is to run bytecode can make it. */
export const getsBytecode = node => process.platform === 'linux' && process.arch === node.arch;

/** The contents of each file, by its name. dist/ is left as it is. */
export function buildBundles(node) {
  const builder = getsBytecode(node) ? node.path : process.execPath;
  const folder = mkdtempSync(join(tmpdir(), 'rankrun-wheel-'));
  try {
    const dist = join(folder, 'dist');
    const words = [join(ROOT, 'scripts/build.js'), '--out', dist];
    const {error, status} = spawnSync(builder, words, {stdio: 'inherit'});
    if (error) throw new Refusal(`Cannot run ${builder} (${error.code}). It must be executable.`);
    if (status !== 0) throw new Refusal(`The build failed under ${builder}.`);
    // index.js is the library, which no Python program can import.
    const isWanted = name => name !== 'index.js' && (getsBytecode(node) || !name.endsWith('.bytecode'));
    const names = readdirSync(dist).filter(isWanted);
    return new Map(names.map(name => [name, readFileSync(join(dist, name))]));
  } finally {
    rmSync(folder, {recursive: true, force: true});
  }
}
