import {createHash} from 'node:crypto';
import {lstatSync, realpathSync} from 'node:fs';
import {join, relative} from 'node:path';
import type {Caller} from '../system/caller.ts';
import {namesIn, readIfPossible, statOf} from '../system/files/reading.ts';
import {Pace} from '../system/pace.ts';
import {isExecutable} from '../system/processes/programs.ts';
import {runProgram} from '../system/processes/run-program.ts';
import {UsageError} from '../text/errors.ts';
import {indent, lastLines, printable} from '../text/wording.ts';
import {hashPackageList, listPackageFolders} from './conda.ts';
import {isOutside} from './manifest.ts';
import packer from './venv_pack.py';
import unpacker from './venv_unpack.py';

export async function packVenv(
  {prefix, output}: {prefix: string; output: string},
  caller: Caller,
  timeoutMs: number,
  signal: AbortSignal,
): Promise<void> {
  const python = join(prefix, 'bin/python');
  if (!isExecutable(python))
    throw new UsageError(`${python} leads to no Python, so the venv is broken here too. Make it again.`);
  const words = ['-I', '-S', '-c', packer, prefix, output, unpacker];
  const {failed, allOutput} = await runProgram(python, words, caller, timeoutMs, signal);
  if (failed) throw new UsageError(`Cannot pack ${prefix}:\n${indent(lastLines(allOutput, 1), '| ')}`);
}

/** Changes with its packages, and with a module that is added or edited by hand, which no installer records. */
export async function hashVenv(prefix: string, signal: AbortSignal): Promise<string> {
  const hash = createHash('sha256').update(hashPackageList(prefix));
  const pace = new Pace(signal);
  const folders = [join(prefix, 'bin'), ...listPackageFolders(prefix)];
  for (const folder of folders)
    for (const name of namesIn(folder)) {
      if (pace.isDue) await pace.rest();
      const path = join(folder, name);
      const stats = name === '__pycache__' ? undefined : lstatSync(path, {throwIfNoEntry: false});
      if (stats?.isDirectory()) folders.push(path);
      else if (stats) hash.update(`${path} ${stats.size} ${stats.mtimeMs}\n`);
    }
  return hash.digest('hex');
}

const readFolders = (path: string): string[] =>
  (readIfPossible(path) ?? '').split('\n').filter(line => line.startsWith('/'));

/** setuptools writes a module in place of a path where a project has more in its folder than its packages. */
function readMappedFolders(path: string): string[] {
  const mapping = /^MAPPING\b.*/m.exec(readIfPossible(path) ?? '')?.[0] ?? '';
  return [...mapping.matchAll(/: '(\/[^']*)\/[^/']+'/g)].flatMap(([, folder]) => folder ?? []);
}

/** The folders from which a venv imports its editable installs, by their real paths. */
function listEditableFolders(prefix: string): string[] {
  const folders = listPackageFolders(prefix).flatMap(packages =>
    namesIn(packages).flatMap(name => {
      if (name.endsWith('.pth')) return readFolders(join(packages, name));
      return /^__editable__.*\.py$/.test(name) ? readMappedFolders(join(packages, name)) : [];
    }),
  );
  return [...new Set(folders.filter(folder => statOf(folder)).map(folder => realpathSync(folder)))];
}

/** Those in the working folder, as paths from there. */
export function findEditablesIn(root: string, prefix: string): string[] {
  const places = listEditableFolders(prefix).map(folder => relative(realpathSync(root), folder));
  return places.filter(place => !isOutside(place)).map(place => `./${place}`);
}

/** Warnings of what a venv imports from outside itself and the working folder, and so does not take along. */
export function findUnpacked(prefix: string, root: string): string[] {
  const outside = listEditableFolders(prefix).filter(folder =>
    isOutside(relative(realpathSync(root), folder)),
  );
  const config = readIfPossible(join(prefix, 'pyvenv.cfg')) ?? '';
  const warnings = outside.map(
    folder =>
      `${prefix} imports an editable install from ${printable(folder)}, which is not shipped. Unless the hosts share that folder, install the package without -e.`,
  );
  if (/^include-system-site-packages\s*=\s*true/im.test(config))
    warnings.push(
      `${prefix} also uses the packages of the Python that it was made from. Those are not shipped, so each host uses its own.`,
    );
  return warnings;
}
