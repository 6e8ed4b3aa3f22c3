import {closeSync, constants, fstatSync, openSync, readSync} from 'node:fs';
import {contentBytes, showRawPath, type Content, type Copy, type SentEntry} from '../protocol/files.ts';
import {attempt} from '../system/files/attempt.ts';
import {uniqueName} from '../system/files/cache-folder.ts';
import {onDisk} from '../system/files/tree.ts';
import {Pace} from '../system/pace.ts';
import {ignore} from '../system/promises.ts';
import {HostError, messageOf} from '../text/errors.ts';
import type {Stored} from './held-file.ts';
import type {HostCall} from './host-calls.ts';

/** With these, a transfer takes a bounded part of memory, and a host a moment for each call. */
const PARCEL = {bytes: 512 * 1024, entries: 500, inFlight: 6};

/** An entry, and where its content is on this machine. */
export type Outgoing = SentEntry & {readonly source: string; readonly stored?: Stored};
type OutgoingFile = Outgoing & {kind: 'file'};

/** A single file that hosts know by its hash. */
export type Upload = OutgoingFile & Content;

/** A stretch of the content of some entries, end to end, and the entries that begin in it. */
interface Parcel {
  readonly entries: readonly Outgoing[];
  readonly body: Buffer;
}

function readStored({stored}: OutgoingFile, into: Buffer, position: number): boolean {
  let count = 0;
  if (stored) attempt(() => (count = stored.file.read(into, stored.offset + position)));
  return count === into.length;
}

function readSource({source, size, modifiedMs}: OutgoingFile, into: Buffer, position: number): void {
  let descriptor: number | undefined;
  let isUnchanged: boolean;
  try {
    descriptor = openSync(onDisk(source), constants.O_RDONLY | constants.O_NONBLOCK);
    isUnchanged = readSync(descriptor, into, 0, into.length, position) === into.length;
    if (position + into.length === size) isUnchanged &&= fstatSync(descriptor).mtimeMs === modifiedMs;
  } catch (error) {
    throw new HostError(`a file can no longer be sent: ${messageOf(error)}.`);
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
  if (!isUnchanged)
    throw new HostError(
      `${showRawPath(source)} changed before it could be sent. Run again, or name it in .launchignore.`,
    );
}

/**
 * Small files travel together, and a large one in pieces. A body's memory is used again once `postAll` has had the
 * answer to it, as fresh memory for each keeps the garbage collector busy.
 */
function* packParcels(all: readonly Outgoing[]): Generator<Parcel> {
  const bodyBytes = Math.min(contentBytes(all), PARCEL.bytes);
  const posted: Buffer[] = [];
  let entries: Outgoing[] = [];
  let body: Buffer = Buffer.allocUnsafe(bodyBytes);
  let filled = 0;
  const seal = (): Parcel => {
    const parcel = {entries, body: body.subarray(0, filled)};
    const answered = posted.push(body) > PARCEL.inFlight ? posted.shift() : undefined;
    entries = [];
    body = answered ?? Buffer.allocUnsafe(bodyBytes);
    filled = 0;
    return parcel;
  };
  for (const entry of all) {
    if (entries.length === PARCEL.entries) yield seal();
    entries.push(entry);
    if (entry.kind !== 'file') continue;
    for (let position = 0; position < entry.size;) {
      if (filled === body.length) yield seal();
      const piece = body.subarray(filled, filled + entry.size - position);
      if (!readStored(entry, piece, position)) readSource(entry, piece, position);
      position += piece.length;
      filled += piece.length;
    }
  }
  yield seal();
}

/** Posts each item without waiting for the answers to the last few. */
export async function postAll<Item>(
  items: Iterable<Item>,
  post: (item: Item) => Promise<unknown>,
): Promise<void> {
  const inFlight: Promise<unknown>[] = [];
  const pace = new Pace();
  for (const item of items) {
    const posted = post(item);
    // It is awaited in its turn, and may fail before that.
    posted.catch(ignore);
    if (inFlight.push(posted) === PARCEL.inFlight) await inFlight.shift();
    if (pace.isDue) await pace.rest();
  }
  for (const posted of inFlight) await posted;
}

/** Drops what only this machine needs to know. */
export function forHost(entry: Outgoing): SentEntry {
  const {path} = entry;
  if (entry.kind === 'folder') return {kind: 'folder', path, mode: entry.mode};
  if (entry.kind === 'link') return {kind: 'link', path, target: entry.target};
  const {mode, size, modifiedMs, hash, crc} = entry;
  return {kind: 'file', path, mode, size, modifiedMs, hash, crc};
}

/** Sends the content that a copy lacks, in the order in which its host has asked for it. */
export function sendContent(
  call: HostCall,
  files: readonly Outgoing[],
  copy: Copy,
  onSent: (bytes: number) => void,
): Promise<void> {
  return postAll(packParcels(files), ({body}) =>
    call('putContent', copy, body).then(() => onSent(body.length)),
  );
}

/** Streams entries into any folder of a host, in place of what has their names. A file gets its name only when whole. */
export async function sendFiles(
  call: HostCall,
  entries: readonly Outgoing[],
  folder: string,
  onSent: (bytes: number) => void,
): Promise<void> {
  const stream = uniqueName();
  let leftEntries = entries.length;
  let leftBytes = contentBytes(entries);
  try {
    await postAll(packParcels(entries), async ({entries: begun, body}) => {
      leftEntries -= begun.length;
      leftBytes -= body.length;
      const isLast = leftEntries === 0 && leftBytes === 0;
      await call('putFiles', {stream, folder, entries: begun.map(forHost), isLast}, body);
      onSent(body.length);
    });
  } catch (error) {
    // The host then removes the file that is not whole. If it cannot be told, it does so when its agent ends.
    await call('putFiles', {stream, folder, entries: [], isLast: true}, Buffer.alloc(0)).catch(ignore);
    throw error;
  }
}
