import {chmodSync, mkdirSync, renameSync, statSync, symlinkSync, unlinkSync} from 'node:fs';
import {posix} from 'node:path';
import {PART_PREFIX, rawPathBytes, toRawPath, type SentEntry} from '../../protocol/files.ts';
import {attempt} from '../../system/files/attempt.ts';
import {uniqueName} from '../../system/files/cache-folder.ts';
import {OWNER_ACCESS, PERMISSIONS, onDisk, under} from '../../system/files/tree.ts';
import {Pace} from '../../system/pace.ts';
import {ignore} from '../../system/promises.ts';
import {HostError} from '../../text/errors.ts';
import {FileWriter} from './file-writer.ts';

/** Where the entries of a stream go. */
interface Destination<Entry extends SentEntry> {
  /** Makes a folder or a link, or else opens the file. */
  begin(entry: Entry): FileWriter | undefined;
  onWhole(entry: Entry, writer: FileWriter, stamp: string): void;
}

/** Cuts a stream of bytes into the files that it was told to expect. After a failure it takes no more. */
export class FileReceiver<Entry extends SentEntry> {
  #expected: Entry[] = [];
  #next = 0;
  #writer: FileWriter | undefined;
  #work: Promise<void> = Promise.resolve();

  constructor(private readonly destination: Destination<Entry>) {}

  get isComplete(): boolean {
    return this.#next === this.#expected.length;
  }

  /** The entries join those that are expected. */
  take(entries: readonly Entry[], bytes: Buffer): Promise<void> {
    this.#work = this.#work.then(() => this.#write(entries, bytes));
    this.#work.catch(() => this.#dropPart());
    return this.#work;
  }

  /** Removes the file that is not whole, if there is one. */
  async close(): Promise<void> {
    await this.#work.catch(ignore);
    this.#dropPart();
  }

  #dropPart(): void {
    this.#writer?.abandon();
    this.#writer = undefined;
  }

  async #write(entries: readonly Entry[], bytes: Buffer): Promise<void> {
    if (entries.length > 0) {
      this.#expected = this.#expected.slice(this.#next).concat(entries);
      this.#next = 0;
    }
    const pace = new Pace();
    let offset = 0;
    for (let entry = this.#expected[this.#next]; entry; entry = this.#expected[++this.#next]) {
      if (pace.isDue) await pace.rest();
      const writer = (this.#writer ??= this.destination.begin(entry));
      if (!writer) continue;
      const piece = bytes.subarray(offset, offset + writer.missingBytes);
      writer.write(piece);
      offset += piece.length;
      if (writer.missingBytes > 0) return;
      this.destination.onWhole(entry, writer, writer.finish());
      this.#writer = undefined;
    }
    if (offset < bytes.length) throw new HostError('more content arrived than the files hold.');
  }
}

/** A folder that others may be reading. Each file and link takes its name, from any that has it, once it is whole. */
export function intoFolder(folder: string): Destination<SentEntry> {
  const root = toRawPath(folder);
  const partName = PART_PREFIX + uniqueName();
  const partFor = ({path}: SentEntry): string => under(root, posix.join(posix.dirname(path), partName));
  const giveName = (part: string, {path}: SentEntry): void =>
    renameSync(onDisk(part), onDisk(under(root, path)));
  const makeFolder = (path: string, mode: number): void => {
    if (statSync(onDisk(path), {throwIfNoEntry: false})?.isDirectory()) return;
    mkdirSync(onDisk(path), {recursive: true});
    chmodSync(onDisk(path), (mode & PERMISSIONS) | OWNER_ACCESS);
  };
  const replaceLink = (entry: SentEntry & {kind: 'link'}): void => {
    const part = partFor(entry);
    symlinkSync(rawPathBytes(entry.target), onDisk(part));
    try {
      giveName(part, entry);
    } finally {
      attempt(() => unlinkSync(onDisk(part)));
    }
  };
  let parent: string | undefined;
  return {
    begin(entry) {
      const above = posix.dirname(under(root, entry.path));
      if (above !== parent) mkdirSync(onDisk(above), {recursive: true});
      parent = above;
      if (entry.kind === 'file') return new FileWriter(partFor(entry), entry);
      if (entry.kind === 'link') replaceLink(entry);
      else makeFolder(under(root, entry.path), entry.mode);
      return undefined;
    },
    onWhole: (entry, writer) => giveName(writer.path, entry),
  };
}
