import {join} from 'node:path';
import {writeSmallFile} from '../system/files/disk.ts';
import {ignore, type Cancel} from '../system/promises.ts';
import {messageOf} from '../text/errors.ts';
import {DiskStalled, type DiskContext, type DiskQueue} from './disk-queue.ts';
import {writeEndNote} from './end-note.ts';
import {
  SMALL_JOURNAL_BYTES,
  formatLine,
  type EndEntry,
  type Entry,
  type Header,
  type Tally,
} from './journal.ts';
import {hasSuccessor, noteLeft} from './launchers.ts';
import {PULSE_INTERVAL_MS, touchPulse} from './liveness.ts';
import {JOURNAL_NAME, RESERVE_NAME, type Store} from './paths.ts';
import {takeRequests, type TakenRequest} from './requests.ts';

const REQUEST_POLL_MS = 1000;
const RETRY_MS = 1000;
const MAX_HELD_BYTES = 32 * 1024 ** 2;
const RESERVE_BYTES = 32 * 1024;
/** The entries that a journal can do without, and still tell how the job ended and what it may have left. */
const DETAILS: readonly Entry['type'][] = ['task', 'started', 'exited', 'gap'];

interface JournalContext extends DiskContext {
  readonly store: Store;
  readonly header: Header;
  readonly queue: DiskQueue;
  /** Above 0, it goes on with a journal that exists. */
  readonly launcherNumber: number;
  readonly tally: () => Tally;
  readonly onSuperseded: () => void;
  readonly onStopRequest: () => void;
  readonly onRequest: (request: TakenRequest) => void;
}

/** Keeps a job's folder: its journal, its pulse, and the watch for requests. What fails is tried again. */
export class JournalWriter {
  /** What has not been written: the bytes of a write that failed, then the lines that have come since. */
  #unwritten: Buffer = Buffer.alloc(0);
  #lines = '';
  #size = 0;
  #isCreated = false;
  #failure: Error | undefined;
  #isWriteQueued = false;
  #lastWrite: Promise<unknown> = Promise.resolve();
  readonly #timers: Cancel[];

  constructor(private readonly context: JournalContext) {
    const {store, header, clock, disk, onStopRequest, onRequest} = context;
    const stopPolling = this.#repeat(REQUEST_POLL_MS, async () => {
      const requests = await takeRequests(disk, store.paths.job(header.id)).catch(() => []);
      for (const request of requests) onRequest(request);
      if (!(await disk.stat(store.paths.stopRequest(header.id)))) return;
      // A second order would mean more than the first: it gives up the fetching of outputs.
      stopPolling();
      onStopRequest();
    });
    const mayOutlive = header.terms?.outliveMs !== undefined;
    if (context.launcherNumber > 0) this.#reopen();
    this.#timers = [
      stopPolling,
      this.#repeat(PULSE_INTERVAL_MS[mayOutlive ? 'outliving' : 'usual'], () => this.beat()),
      clock.every(RETRY_MS, () => this.retry()),
    ];
    this.#queueWrite();
  }

  /** Whether other commands can find the job. */
  get isCreated(): boolean {
    return this.#isCreated;
  }

  append(entry: Entry): void {
    const isHeldUp = this.#failure !== undefined || this.context.queue.isStalled;
    const isFull = isHeldUp && this.#unwritten.length + this.#lines.length > MAX_HELD_BYTES;
    if (isFull && DETAILS.includes(entry.type)) return;
    this.#lines += formatLine(entry);
    if (!this.#failure) this.#queueWrite();
  }

  /** Waits until readers can see what has been appended, or until the disk has failed or stalled. */
  async flush(): Promise<void> {
    await this.#lastWrite;
  }

  /** Does not wait for the next try of what has failed. */
  retry(): void {
    if (this.#failure) this.#queueWrite();
  }

  /** Nothing may be put into the job's folder before this resolves. */
  async requireFolder(): Promise<void> {
    if (!this.#isCreated) await this.#lastWrite;
    if (!this.#isCreated) throw this.#failure ?? new DiskStalled();
  }

  /** The pulse stays while fences stand, as later jobs look for them by it. */
  async close(end: EndEntry | undefined): Promise<void> {
    const {store, header, disk, queue} = this.context;
    for (const cancel of this.#timers) cancel();
    const hasFences = (end?.fences?.length ?? 0) > 0;
    if (hasFences) void queue.run(() => touchPulse(store, header.id).catch(ignore));
    this.#lastWrite = queue.run(() => this.#writeLast(end));
    if (!hasFences) void queue.run(() => disk.remove(store.paths.pulse(header.id)).catch(ignore));
    await queue.whenSettled();
  }

  /** In place of `close`. The pulse stays, as the ranks' deadlines count from it. */
  async leave(since: number): Promise<void> {
    const {store, header, launcherNumber, queue} = this.context;
    for (const cancel of this.#timers) cancel();
    this.#queueWrite();
    void queue.run(() => noteLeft(store, header.id, launcherNumber, since));
    await queue.whenSettled();
  }

  /** Shows that this launcher lives, unless another has claimed the job. */
  async beat(): Promise<void> {
    const {store, header, launcherNumber, onSuperseded} = this.context;
    const mayOutlive = header.terms?.outliveMs !== undefined;
    if (mayOutlive && (await hasSuccessor(store, header.id, launcherNumber).catch(() => false)))
      onSuperseded();
    else await touchPulse(store, header.id).catch(ignore);
  }

  #reopen(): void {
    const {store, header, disk, queue} = this.context;
    this.#isCreated = true;
    // It ends any line that the last launcher tore.
    this.#lines = '\n';
    void queue.run(
      async () => void (this.#size = (await disk.stat(store.paths.journal(header.id)))?.size ?? 0),
    );
  }

  #queueWrite(): void {
    if (this.#isWriteQueued) return;
    this.#isWriteQueued = true;
    this.#lastWrite = this.context.queue.run(() => {
      this.#isWriteQueued = false;
      return this.#write();
    });
  }

  async #write(end?: EndEntry): Promise<void> {
    try {
      if (!this.#isCreated) await this.#create(end === undefined);
      this.#takeLines(end);
      if (this.#unwritten.length > 0) await this.#appendUnwritten();
      this.#failure = undefined;
    } catch (error) {
      this.#failure = new Error(messageOf(error), {cause: error});
      throw error;
    }
  }

  async #writeLast(end: EndEntry | undefined): Promise<void> {
    const {store, header, disk} = this.context;
    await disk.remove(join(store.paths.job(header.id), RESERVE_NAME)).catch(ignore);
    try {
      await this.#write(end);
    } catch (error) {
      if (end && this.#isCreated) await writeEndNote(store, header.id, end).catch(ignore);
      throw error;
    }
  }

  /** A disk too full for it is not left fuller. */
  async #reserveRoom(folder: string): Promise<void> {
    const {disk} = this.context;
    const path = join(folder, RESERVE_NAME);
    await writeSmallFile(disk, path, ' '.repeat(RESERVE_BYTES)).catch(() => disk.remove(path));
  }

  /** The folder appears with its first line in it, or not at all. */
  async #create(needsReserve: boolean): Promise<void> {
    const {store, header, disk} = this.context;
    const draft = store.paths.job(`.${header.id}`);
    try {
      await disk.makeFolder(draft);
      await disk.makeFolder(store.paths.pulses);
      await writeSmallFile(disk, join(draft, JOURNAL_NAME), formatLine(header));
      await touchPulse(store, header.id);
      if (needsReserve) await this.#reserveRoom(draft);
      await disk.rename(draft, store.paths.job(header.id));
      this.#isCreated = true;
    } catch (error) {
      await disk.remove(draft).catch(ignore);
      throw error;
    }
  }

  #takeLines(end: EndEntry | undefined): void {
    const {tally, clock, launcherNumber} = this.context;
    let text = this.#lines;
    if (text === '' && !end) return;
    if (this.#size + text.length > SMALL_JOURNAL_BYTES)
      text += formatLine({...tally(), at: clock.date(), by: launcherNumber || undefined});
    if (end) text += formatLine(end);
    this.#lines = '';
    this.#size += text.length;
    this.#unwritten = Buffer.concat([this.#unwritten, Buffer.from(text)]);
  }

  /** The file is closed each time, since only then does NFS show the lines to other machines. */
  async #appendUnwritten(): Promise<void> {
    const {store, header, disk} = this.context;
    // The newline ends any line that the last try tore, and readers pass over repeats.
    const chunks = this.#failure ? [Buffer.from('\n'), this.#unwritten] : [this.#unwritten];
    const file = await disk.open(store.paths.journal(header.id), 'append');
    const count = await file.append(chunks).finally(() => file.close());
    const written = Math.max(0, count - (chunks.length - 1));
    const wholeLines = this.#unwritten.subarray(0, written).lastIndexOf('\n') + 1;
    this.#unwritten = this.#unwritten.subarray(wholeLines);
    if (this.#unwritten.length > 0) throw new Error('no space left on device');
  }

  /** It is never queued twice, so nothing piles up behind a disk that has stalled. */
  #repeat(intervalMs: number, work: () => Promise<void>): Cancel {
    const {clock, queue} = this.context;
    let isQueued = false;
    return clock.every(intervalMs, () => {
      if (isQueued) return;
      isQueued = true;
      void queue.run(() => work().finally(() => (isQueued = false)));
    });
  }
}
