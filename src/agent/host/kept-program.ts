import {mkdirSync} from 'node:fs';
import {join} from 'node:path';
import {PROGRAMS_FOLDER} from '../../protocol/markers.ts';
import {attempt} from '../../system/files/attempt.ts';
import {cachePlaces, openCache} from '../../system/files/cache-folder.ts';
import {replaceFile} from '../../system/files/replace-file.ts';

export interface ReceivedProgram {
  readonly name: string;
  readonly bytes: Buffer;
}

/** Saves the next start a megabyte and a round trip. It replaces the last one of its name, so upgrades add nothing. */
export function keepProgram({name, bytes}: ReceivedProgram): void {
  const [cache = ''] = cachePlaces(process.env);
  const folder = join(cache, PROGRAMS_FOLDER);
  if (!openCache(cache)) return;
  attempt(() => {
    mkdirSync(folder, {recursive: true});
    replaceFile(join(folder, name), bytes);
  });
}
