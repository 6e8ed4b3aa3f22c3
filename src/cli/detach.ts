import {spawn} from 'node:child_process';
import type {Screen} from '../console/screen.ts';
import type {Request} from '../options/request.ts';
import {exitCodeOfChild} from '../system/processes/table.ts';
import {deferred} from '../system/promises.ts';
import {DETACHED_WORD} from './commands.ts';

/** What a detached launcher is to do: start a job, or take over the one with this id. */
export type Errand = Request | {readonly attach: string};

/**
 * Starts a launcher in a session of its own, and stays until its ranks run, so that start-up errors are seen. Returns
 * the job's id, or the launcher's exit code if it ends before that.
 */
export function startDetached(errand: Errand, screen: Screen): Promise<string | number> {
  // A request may hold secrets, so it does not travel on the command line.
  const launcher = spawn(process.execPath, ['--', process.argv[1] ?? '', DETACHED_WORD], {
    detached: true,
    stdio: ['ignore', 'ignore', 'pipe', 'ipc'],
  });
  launcher.send(errand);
  const show = (chunk: Buffer): void => screen.stderr.write(chunk);
  launcher.stderr?.on('data', show);
  const outcome = deferred<string | number>();
  launcher.on('error', outcome.reject);
  launcher.on('close', (code, signal) => outcome.resolve(exitCodeOfChild(code, signal)));
  launcher.on('message', (id: string) => {
    launcher.stderr?.off('data', show).resume();
    outcome.resolve(id);
  });
  return outcome.promise;
}

export async function detach(errand: Errand, screen: Screen): Promise<number> {
  const id = await startDetached(errand, screen);
  if (typeof id === 'number') return id;
  screen.print(id);
  await screen.flush([screen.stdout]);
  if (screen.stdout.hasFailed) screen.warn(`The job runs all the same, as ${id}.`);
  return 0;
}
