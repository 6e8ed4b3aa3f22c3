import {statSync} from 'node:fs';
import {mkdir, mkdtemp, readdir, rename} from 'node:fs/promises';
import {basename, dirname, join, resolve} from 'node:path';
import type {HostSetup} from '../protocol/calls.ts';
import {toRawPath} from '../protocol/files.ts';
import type {Run} from '../run/run.ts';
import type {Caller} from '../system/caller.ts';
import {attempt} from '../system/files/attempt.ts';
import {DEFAULT_CACHE_LIMIT_BYTES} from '../system/files/cache-bound.ts';
import {findCacheFolder} from '../system/files/cache-folder.ts';
import {hashFile} from '../system/files/hash-file.ts';
import {removeTree} from '../system/files/tree.ts';
import {findProgram} from '../system/processes/programs.ts';
import {isVenv} from '../system/processes/python.ts';
import {runProgram} from '../system/processes/run-program.ts';
import {UsageError, messageOf} from '../text/errors.ts';
import {indent, lastLines} from '../text/wording.ts';
import {condaRoots, findEnvironment, hashPackageList} from './conda.ts';
import {HeldFile} from './held-file.ts';
import {listTree} from './manifest.ts';
import {readCacheLimit, takeSnapshot, trimStore} from './store.ts';
import type {Upload} from './upload.ts';
import {findEditablesIn, findUnpacked, hashVenv, packVenv} from './venv.ts';

const PACK_TIMEOUT_MS = 60 * 60_000;
/** The fastest compression, on every core: a pack crosses the network once, and the user waits for it now. */
const PACK_OPTIONS = ['--quiet', '--compress-level', '1', '--n-threads', '-1'];

/** The user's own tarball may change while the job runs, so its content is stored like that of any shipped file. */
async function snapshotTarball(path: string, run: Run, caller: Caller): Promise<Upload> {
  const entries = await listTree(path, 'pack', run.controls.stopping);
  const [pack] = await takeSnapshot(entries, path, run, caller.env);
  if (pack?.kind !== 'file') throw new Error('it is not a file');
  return pack;
}

function holdPack(path: string, hash: string, run: Run): Upload {
  const file = new HeldFile(path, 'r', run.closed);
  attempt(() => file.touch());
  const {size, mtimeMs: modifiedMs} = statSync(path);
  const stored = {file, offset: 0};
  return {kind: 'file', path: 'pack', mode: 0o600, source: toRawPath(path), size, modifiedMs, hash, stored};
}

async function runCondaPack(
  prefix: string,
  output: string,
  caller: Caller,
  signal: AbortSignal,
): Promise<void> {
  const folders = [caller.env.PATH, ...[prefix, ...condaRoots(caller.env)].map(root => join(root, 'bin'))];
  const program = findProgram(['conda-pack'], folders.join(':'), caller.cwd);
  if (program === undefined)
    throw new UsageError(
      'Packing an environment needs conda-pack. Install it (conda install -c conda-forge conda-pack), or give a ready tarball.',
    );
  const words = ['--prefix', prefix, '--output', output, ...PACK_OPTIONS];
  const {failed, allOutput} = await runProgram(program, words, caller, PACK_TIMEOUT_MS, signal);
  if (failed)
    throw new UsageError(
      `conda-pack cannot pack ${prefix}. It said:\n${indent(lastLines(allOutput, 15), '| ')}`,
    );
}

/** A pack is named by the hash of the package list, and then by its own. It gets that name only when it is whole. */
async function packOnce(prefix: string, run: Run, caller: Caller): Promise<Upload> {
  const {controls, reporter} = run;
  const signal = controls.stopping;
  const cache = findCacheFolder(caller.env);
  const folder = join(cache, 'packs');
  const key = isVenv(prefix) ? await hashVenv(prefix, signal) : hashPackageList(prefix);
  await mkdir(folder, {recursive: true});
  const cached = (await readdir(folder)).sort().find(name => name.startsWith(key));
  if (cached !== undefined) return holdPack(join(folder, cached), cached.split('.')[1] ?? '', run);
  trimStore(cache, readCacheLimit(caller.env) ?? DEFAULT_CACHE_LIMIT_BYTES);

  reporter.say(`Packing ${prefix}. Later runs reuse the pack until its packages change.`);
  const drafts = await mkdtemp(join(folder, 'part-'));
  try {
    const draft = join(drafts, 'pack.tar.gz');
    const packing = isVenv(prefix)
      ? packVenv({prefix, output: draft}, caller, PACK_TIMEOUT_MS, signal)
      : runCondaPack(prefix, draft, caller, signal);
    await reporter.during(() => ({text: 'Packing'}), packing);
    const hash = await hashFile(draft, statSync(draft).size, signal);
    const path = join(folder, `${key}.${hash}.tar.gz`);
    await rename(draft, path);
    return holdPack(path, hash, run);
  } finally {
    await removeTree(drafts);
  }
}

function findVenv(name: string, caller: Caller): string | undefined {
  const found = findEnvironment(name, '--env-pack', caller);
  return 'prefix' in found && isVenv(found.prefix) ? found.prefix : undefined;
}

/** A venv leads to its editable installs by this machine's paths. Those in the working folder must come from its copy. */
export function withEditables(setup: HostSetup, name: string, root: string, caller: Caller): HostSetup {
  const venv = findVenv(name, caller);
  const folders = venv === undefined ? [] : findEditablesIn(root, venv);
  if (folders.length === 0) return setup;
  const PYTHONPATH = [setup.forwarded.PYTHONPATH ?? [], folders].flat().join(':');
  return {...setup, forwarded: {...setup.forwarded, PYTHONPATH}};
}

/** `.venv/bin/python` means the shipped one, which is first on the PATH. A copy of that file alone has no packages. */
export function withShippedPrograms(setup: HostSetup, name: string, caller: Caller): HostSetup {
  const venv = findVenv(name, caller);
  if (venv === undefined) return setup;
  const onPath = (word: string): string =>
    word.includes('/') && dirname(resolve(caller.cwd, word)) === join(venv, 'bin') ? basename(word) : word;
  const {script, python} = setup;
  return {
    ...setup,
    script: script && {...script, name: onPath(script.name)},
    python: python && onPath(python),
  };
}

/** The tarball of an environment that is given by its name, by its folder, or as a tarball. */
export async function packEnvironment(name: string, run: Run, caller: Caller): Promise<Upload> {
  const signal = run.controls.stopping;
  const found = findEnvironment(name, '--env-pack', caller);
  if ('prefix' in found && isVenv(found.prefix))
    for (const warning of findUnpacked(found.prefix, caller.cwd)) run.reporter.warn(warning);
  try {
    return await ('tarball' in found
      ? snapshotTarball(found.tarball, run, caller)
      : packOnce(found.prefix, run, caller));
  } catch (error) {
    signal.throwIfAborted();
    if (error instanceof UsageError) throw error;
    throw new UsageError(`Cannot ship the environment ${name}: ${messageOf(error)}`);
  }
}
