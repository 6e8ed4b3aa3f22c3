import {renameSync, rmSync, writeFileSync} from 'node:fs';
import {uniqueName} from './cache-folder.ts';

/** Readers find the old content or the new, and never a part, however many write it at once. */
export function replaceFile(path: string, content: string | Buffer, mode?: number): void {
  const draft = `${path}.${uniqueName()}`;
  try {
    writeFileSync(draft, content, {mode});
    renameSync(draft, path);
  } finally {
    rmSync(draft, {force: true});
  }
}
