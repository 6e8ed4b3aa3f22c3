import {closeSync, fstatSync, openSync, statSync} from 'node:fs';
import {attempt} from '../../system/files/attempt.ts';

/**
 * Tells a folder from one that was made in its place, as by `mkdir -p "$PWD/logs"` in a program that outlives a
 * cleaner. While it is open, the new one cannot get its inode.
 */
export class PinnedFolder {
  readonly #descriptor: number;

  constructor(private readonly path: string) {
    this.#descriptor = openSync(path, 'r');
  }

  get isInPlace(): boolean {
    let isSame = false;
    attempt(() => {
      const pinned = fstatSync(this.#descriptor, {bigint: true});
      const present = statSync(this.path, {bigint: true});
      isSame = pinned.dev === present.dev && pinned.ino === present.ino;
    });
    return isSame;
  }

  close(): void {
    attempt(() => closeSync(this.#descriptor));
  }
}
