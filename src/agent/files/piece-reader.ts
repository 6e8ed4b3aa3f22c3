import {lstat, chmod, open, type FileHandle} from 'node:fs/promises';
import {resolve} from 'node:path';
import type {CallRequest} from '../../protocol/calls.ts';
import {packParcel, type ReadPiece, type WantedPiece} from '../../protocol/fetching.ts';
import {rawPathBytes} from '../../protocol/files.ts';
import {READING, digestOf, stateOf, systemWordsOf} from '../../system/files/file-state.ts';
import {stampOf} from '../../system/files/tree.ts';
import {ignore} from '../../system/promises.ts';
import {codeOf} from '../../text/errors.ts';
import {pagesOf} from '../../text/pages.ts';

const FILES_AT_A_TIME = 16;
const TRIES_FOR_LATEST = 5;
const OWNER_READS = 0o400;
const MODE_BITS = 0o7777;

const NO_BYTES = Buffer.alloc(0);
const CHANGED: ReadPiece = {bytes: NO_BYTES, problem: 'changed while it was read', hasChanged: true};

async function readFully(file: FileHandle, offset: number, length: number): Promise<Buffer> {
  const buffer = Buffer.allocUnsafe(length);
  let filled = 0;
  while (filled < length) {
    const {bytesRead} = await file.read(buffer, filled, length - filled, offset + filled);
    if (bytesRead === 0) break;
    filled += bytesRead;
  }
  return buffer.subarray(0, filled);
}

async function readLatest(file: FileHandle, maxBytes: number): Promise<ReadPiece> {
  for (let tries = 0; tries < TRIES_FOR_LATEST; tries++) {
    const before = await file.stat();
    if (!before.isFile() || before.size > maxBytes) break;
    const bytes = await readFully(file, 0, before.size);
    if (stampOf(await file.stat()) === stampOf(before)) return {bytes, state: stateOf(before)};
  }
  return CHANGED;
}

/** Reads the files that the launcher fetches. It gives no piece of a file that has changed since it was listed. */
export class PieceReader {
  /** The stamps that files had before we changed their mode, and have now. */
  readonly #unlocked = new Map<string, {before: string; after: string}>();
  #turn: Promise<unknown> = Promise.resolve();

  /** One parcel is read at a time, so they leave in order, and no file is unlocked twice at once. */
  read({folder, pieces}: CallRequest<'readFiles'>, signal: AbortSignal): Promise<Buffer> {
    const parcel = this.#turn.then(async () => {
      const read: ReadPiece[] = [];
      for (const some of pagesOf(pieces, FILES_AT_A_TIME)) {
        signal.throwIfAborted();
        read.push(
          ...(await Promise.all(some.map(piece => this.#readPiece(resolve(folder, piece.source), piece)))),
        );
      }
      return packParcel(read);
    });
    this.#turn = parcel.catch(ignore);
    return parcel;
  }

  async #readPiece(path: string, {stamp, offset, length}: WantedPiece): Promise<ReadPiece> {
    let file: FileHandle | undefined;
    try {
      file = await this.#open(path);
      if (stamp === undefined) return await readLatest(file, length);
      const bytes = await readFully(file, offset, length);
      const state = stateOf(await file.stat());
      if (state.stamp === stamp) return {bytes};
      const unlocked = this.#unlocked.get(path);
      return unlocked?.before === stamp && unlocked.after === state.stamp ? {bytes, state} : CHANGED;
    } catch (error) {
      if (codeOf(error) === 'ENOENT') return {...CHANGED, problem: 'was removed before it could be read'};
      return {bytes: NO_BYTES, problem: `cannot be read: ${systemWordsOf(error)}`};
    } finally {
      await file?.close();
    }
  }

  /** A file of ours that is closed to us is readable for just as long as it takes to open it. */
  async #open(path: string): Promise<FileHandle> {
    const name = rawPathBytes(path);
    try {
      return await open(name, READING);
    } catch (error) {
      const stats = codeOf(error) === 'EACCES' ? await lstat(name) : undefined;
      if (!stats?.isFile() || stats.uid !== process.getuid?.() || stats.mode & OWNER_READS) throw error;
      await chmod(name, (stats.mode & MODE_BITS) | OWNER_READS);
      return await open(name, READING).finally(async () => {
        await chmod(name, stats.mode & MODE_BITS);
        const now = await lstat(name);
        const earlier = this.#unlocked.get(path);
        const before = earlier?.after === stampOf(stats) ? earlier.before : stampOf(stats);
        if (now.mtimeMs === stats.mtimeMs) this.#unlocked.set(path, {before, after: stampOf(now)});
      });
    }
  }
}

export async function digestFiles(paths: readonly string[], signal: AbortSignal): Promise<(string | null)[]> {
  const digests: (string | null)[] = [];
  for (const path of paths) digests.push((await digestOf(path, signal)) ?? null);
  return digests;
}
