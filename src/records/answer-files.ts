import {join} from 'node:path';
import {replaceSmallFile} from '../system/files/disk.ts';
import {ignore} from '../system/promises.ts';
import {PULSE_TIMEOUT_MS, ageOf} from './liveness.ts';
import type {Store} from './paths.ts';

// For answers that are too large for the journal, and of no interest later. Whoever asked takes the file away.

const PREFIX = 'answer-';

export async function leaveAnswer(store: Store, id: string, request: string, answer: unknown): Promise<void> {
  const {disk} = store.machine;
  const folder = store.paths.job(id);
  // A command that was interrupted never came for its answer.
  for (const name of (await disk.list(folder)).filter(name => name.startsWith(PREFIX))) {
    const path = join(folder, name);
    if (((await ageOf(store, path)) ?? 0) > PULSE_TIMEOUT_MS) await disk.remove(path);
  }
  const path = join(folder, PREFIX + request);
  await replaceSmallFile(disk, path, JSON.stringify(answer));
}

/** Resolves to nothing while there is no answer. */
export async function takeAnswer({paths, machine}: Store, id: string, request: string): Promise<unknown> {
  const {disk} = machine;
  const path = join(paths.job(id), PREFIX + request);
  // NFS would remember a name that was looked up in vain.
  const isThere = (await disk.list(paths.job(id))).includes(PREFIX + request);
  const file = isThere ? await disk.stat(path) : undefined;
  if (!file) return undefined;
  const text = String(await disk.read(path, 0, file.size));
  await disk.remove(path).catch(ignore);
  return JSON.parse(text);
}
