import {mkdirSync, renameSync, rmSync, writeFileSync} from 'node:fs';
import {dirname, join} from 'node:path';
import {PROGRAMS_FOLDER} from '../../protocol/markers.ts';
import {attempt} from '../../system/files/attempt.ts';
import {cachePlaces, isOwnFolder, uniqueName} from '../../system/files/cache-folder.ts';

export interface ReceivedProgram {
  readonly name: string;
  readonly bytes: Buffer;
}

/** Saves the next start a megabyte and a round trip. It replaces the last one of its name, so the folder never grows. */
export function keepProgram({name, bytes}: ReceivedProgram): void {
  const [cache = ''] = cachePlaces(process.env);
  const folder = join(cache, PROGRAMS_FOLDER);
  const draft = join(folder, uniqueName());
  // One at a time, since Node's recursive mkdir never returns under /proc.
  for (const path of [dirname(cache), cache]) attempt(() => mkdirSync(path, {mode: 0o700}));
  if (!isOwnFolder(cache)) return;
  const isKept = attempt(() => {
    mkdirSync(folder, {recursive: true});
    writeFileSync(draft, bytes);
    renameSync(draft, join(folder, name));
  });
  if (!isKept) attempt(() => rmSync(draft));
}
