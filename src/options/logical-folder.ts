import type {Caller} from '../system/caller.ts';
import {statOf} from '../system/files/reading.ts';

/** The shell's name for the folder, which keeps the symlinks that may be all that the hosts have in common. */
export function logicalFolder({cwd, env}: Caller): string {
  if (!env.PWD?.startsWith('/')) return cwd;
  const real = statOf(cwd);
  const logical = statOf(env.PWD);
  return real && real.ino === logical?.ino && real.dev === logical.dev ? env.PWD : cwd;
}
