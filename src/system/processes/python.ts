import {existsSync, realpathSync} from 'node:fs';
import {dirname, join} from 'node:path';
import type {PythonPlace} from '../../protocol/host-facts.ts';
import {attempt} from '../files/attempt.ts';
import {findProgram} from './programs.ts';

export const isVenv = (prefix: string): boolean => existsSync(join(prefix, 'pyvenv.cfg'));

export const findPythonOn = (searchPath: string | undefined, cwd?: string): string | undefined =>
  findProgram(['python3', 'python'], searchPath, cwd);

/** What the files say of a Python. To ask it would cost a process at every start. */
export function locatePython(path: string): PythonPlace {
  const prefix = dirname(dirname(path));
  let real = path;
  attempt(() => (real = realpathSync.native(path)));
  const version = /\/python(\d+\.\d+t?)$/.exec(real)?.[1];
  const isEnvironment = isVenv(prefix) || existsSync(join(prefix, 'conda-meta'));
  return isEnvironment ? {path, version, environment: prefix} : {path: real, version};
}

/** The Python that a shell with this PATH would run. */
export function locateActivePython(searchPath: string | undefined): PythonPlace | undefined {
  const path = findPythonOn(searchPath);
  return path === undefined ? undefined : locatePython(path);
}
