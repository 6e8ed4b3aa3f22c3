import {readdirSync, realpathSync, watch, type FSWatcher, type Stats} from 'node:fs';
import {isWithin, type CheckpointPlace, type Write} from '../../../protocol/checkpoint.ts';
import {toRawPath} from '../../../protocol/files.ts';
import {systemClock as clock} from '../../../system/clock.ts';
import {lstatOf} from '../../../system/files/reading.ts';
import {onDisk, under} from '../../../system/files/tree.ts';
import {ignore, type Cancel} from '../../../system/promises.ts';
import {findOpenFiles, type OpenFiles} from './open-files.ts';

/** While a file is being written, /proc is read this often, but for no more than a tenth of the time. */
const SCAN = {everyMs: 40, restFactor: 9};
/** Events that are closer than this belong to one write. */
const ONE_WRITE_MS = 20;

interface Note {
  state: Write['state'];
  at: number;
  earlierAt?: number;
  /** The most that the file has held during this write, and during the one before. */
  size: number;
  earlierSize: number;
  /** The process that had it open at the last scan. */
  writer?: number;
  /** A scan has found it closed, so what comes next is another write. */
  isOver: boolean;
}

/**
 * Notes how the files of a checkpoint folder are written. A rank's death closes its files, so whether it died in
 * mid-save can only be known from what was seen before. It costs nothing while nothing is written.
 */
export class WriteWatch {
  readonly #folder: string;
  readonly #root: string;
  readonly #watchers = new Map<string, FSWatcher>();
  readonly #notes = new Map<string, Note>();
  #scanning = Promise.resolve();
  #cancelScan: Cancel | undefined;
  #restsUntil = 0;
  #isClosed = false;

  constructor(
    place: CheckpointPlace,
    private readonly listProcesses: () => number[],
  ) {
    this.#folder = realpathSync(place.folder, 'latin1');
    this.#root = toRawPath(place.path);
    this.#enter('');
    // What is there already was not written by this attempt.
    this.#notes.clear();
  }

  async report(): Promise<Write[]> {
    await this.#scan();
    const now = clock.now();
    return [...this.#notes].map(([path, {state, at, earlierAt, size, earlierSize}]) => ({
      path,
      state,
      agoMs: now - at,
      earlierAgoMs: earlierAt === undefined ? undefined : now - earlierAt,
      largestSize: Math.max(size, earlierSize),
    }));
  }

  close(): void {
    this.#isClosed = true;
    this.#cancelScan?.();
    for (const watcher of this.#watchers.values()) watcher.close();
  }

  /** The folders above the checkpoint are watched too, as it may not exist yet. */
  #enter(path: string): void {
    const folder = onDisk(under(this.#folder, path));
    this.#watchers.get(path)?.close();
    try {
      const watcher = watch(folder, {encoding: 'latin1', persistent: false}, (type, name) => {
        if (name !== null) this.#onEvent(type, under(path, name));
      });
      this.#watchers.set(path, watcher.on('error', ignore));
      for (const name of readdirSync(folder, 'latin1')) this.#onArrival(under(path, name), 'brief');
    } catch {
      // It is gone, or the host has no watches left. The launcher trusts least a file of which it hears nothing.
    }
  }

  #onEvent(type: 'rename' | 'change', path: string): void {
    // A file that is created in place arrives in the same way, but a change follows.
    if (type === 'rename') return this.#onArrival(path, 'renamed');
    const note = this.#notes.get(path);
    if (note && !note.isOver) {
      note.at = clock.now();
      note.size = Math.max(note.size, this.#statOf(path)?.size ?? 0);
      if (note.state === 'renamed') note.state = 'brief';
    } else if (isWithin(this.#root, path) && !this.#watchers.has(path)) this.#begin(path, 'brief');
  }

  #onArrival(path: string, state: Write['state']): void {
    if (!isWithin(this.#root, path) && !isWithin(path, this.#root)) return;
    const stats = this.#statOf(path);
    if (!stats) this.#forget(path);
    else if (stats.isDirectory()) this.#enter(path);
    else this.#begin(path, state);
  }

  #statOf(path: string): Stats | undefined {
    return lstatOf(onDisk(under(this.#folder, path)));
  }

  #begin(path: string, state: Write['state']): void {
    const at = clock.now();
    const before = this.#notes.get(path);
    const earlierAt = before && at - before.at < ONE_WRITE_MS ? before.earlierAt : before?.at;
    const size = this.#statOf(path)?.size ?? 0;
    this.#notes.set(path, {state, at, earlierAt, size, earlierSize: before?.size ?? 0, isOver: false});
    this.#scanSoon();
  }

  #forget(path: string): void {
    this.#notes.delete(path);
    if (!this.#watchers.has(path)) return;
    for (const inner of this.#notes.keys()) if (isWithin(path, inner)) this.#notes.delete(inner);
    for (const [inner, watcher] of this.#watchers) {
      if (!isWithin(path, inner)) continue;
      watcher.close();
      this.#watchers.delete(inner);
    }
  }

  #scanSoon(): void {
    if (this.#isClosed) return;
    this.#cancelScan ??= clock.after(Math.max(SCAN.everyMs, this.#restsUntil - clock.now()), () => {
      this.#cancelScan = undefined;
      this.#scan().catch(ignore);
    });
  }

  #scan(): Promise<void> {
    this.#scanning = this.#scanning.catch(ignore).then(async () => {
      const startedAt = clock.now();
      this.#take(await findOpenFiles(this.listProcesses(), this.#folder), startedAt);
      this.#restsUntil = clock.now() + (clock.now() - startedAt) * SCAN.restFactor;
      this.#cancelScan?.();
      this.#cancelScan = undefined;
      if ([...this.#notes.values()].some(({isOver}) => !isOver)) this.#scanSoon();
    });
    return this.#scanning;
  }

  #take({writers, living}: OpenFiles, startedAt: number): void {
    for (const path of writers.keys())
      if (isWithin(this.#root, path) && this.#notes.get(path)?.isOver !== false) this.#begin(path, 'open');
    for (const [path, note] of this.#notes) {
      if (note.isOver) continue;
      const writer = writers.get(path);
      if (writer !== undefined) Object.assign(note, {state: 'open', at: clock.now(), writer});
      else if (note.at < startedAt) {
        if (note.writer !== undefined) note.state = living.has(note.writer) ? 'closed' : 'cut';
        note.isOver = true;
      }
    }
  }
}
