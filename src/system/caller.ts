import {homedir} from 'node:os';
import type {Readable} from 'node:stream';
import {UsageError} from '../text/errors.ts';
import type {Environment} from '../text/variables.ts';

/** What a run takes from whoever asked for it, in place of the globals of the process. */
export interface Caller {
  readonly cwd: string;
  readonly env: Environment;
  /** Opened only if an option asks for it. */
  readonly stdin: () => Readable;
  /** Asks the user for a passphrase, where there is a terminal. */
  readonly askSecret?: (prompt: string) => Promise<string | undefined>;
}

/** It does not ask for the caller's own folder, which may have been deleted. */
export const inFolder = ({env, stdin, askSecret}: Caller, cwd: string): Caller => ({
  cwd,
  env,
  stdin,
  askSecret,
});

export const homeOf = (env: Environment): string => env.HOME || homedir();

export function currentFolder(): string {
  try {
    return process.cwd();
  } catch {
    throw new UsageError('The current folder has been deleted. Change to one that exists.');
  }
}
