import {dirname} from 'node:path';
import type {Disk, OpenFile} from '../system/files/disk.ts';
import type {Cancel} from '../system/promises.ts';
import type {DiskContext, DiskQueue} from './disk-queue.ts';
import {LogBacklog, type HeldBytes} from './log-backlog.ts';

/** A job can have more logs than a process may have descriptors. Within these bounds, logs get an eighth of those. */
const OPEN_FILES = {least: 32, most: 4096};
const RETRY_MS = 1000;

/** An append-only file that is made at the first write. No call rejects, and none waits for a disk that has stalled. */
export interface Log {
  /** Resolves, in the order of the calls, to where the chunk is in the file, or to nothing if it is not there yet. */
  append(chunk: Buffer): Promise<number | undefined>;
  /** Empty if it cannot be read. */
  read(offset: number, length: number): Promise<Buffer>;
  /** The length of a file that another launcher may have begun, once all that was appended is in it. */
  measure(): Promise<number>;
  /** More may be appended later. */
  close(): Promise<void>;
}

export interface LogContext extends DiskContext {
  readonly queue: DiskQueue;
  /** Rejects while no log may be made. */
  readonly requireFolder: () => Promise<void>;
}

interface LogFile {
  readonly path: string;
  readonly backlog: LogBacklog;
  /** Its turn at the disk, from when that is asked for until it is over. */
  turn: Promise<void> | undefined;
  /** Its descriptor is not kept for a next write. */
  isClosed: boolean;
}

async function findMaxOpenFiles(disk: Disk): Promise<number> {
  const limits = await disk.read('/proc/self/limits', 0, 4096).catch(() => '');
  const limit = Number(/^Max open files +(\d+)/m.exec(limits.toString())?.[1] ?? 0);
  return Math.max(OPEN_FILES.least, Math.min(limit / 8, OPEN_FILES.most));
}

/** Writes all the logs of a job. What arrives during one write goes out together in the next. */
export class LogWriter {
  readonly #logs = new Map<string, LogFile>();
  /** The files that are open and not in use, the least recently used first. */
  readonly #idle = new Map<LogFile, OpenFile>();
  readonly #failed = new Set<LogFile>();
  readonly #held: HeldBytes = {count: 0};
  readonly #stopRetrying: Cancel;
  #maxOpenFiles: Promise<number> | undefined;
  #isClosed = false;

  constructor(private readonly context: LogContext) {
    this.#stopRetrying = context.clock.every(RETRY_MS, () => this.#retry());
  }

  open(path: string): Log {
    return {
      append: chunk => this.#append(path, chunk),
      read: (offset, length) => this.#read(path, offset, length),
      measure: () => this.#measure(path),
      close: () => this.#closeLog(path),
    };
  }

  has(path: string): boolean {
    const log = this.#logs.get(path);
    if (!log) return false;
    return log.backlog.size > 0 || (!log.backlog.isEmpty && !this.#failed.has(log));
  }

  /** The output that no log will ever hold. */
  get lostBytes(): number {
    let bytes = 0;
    for (const {backlog} of this.#logs.values()) bytes += backlog.lostBytes;
    return bytes;
  }

  /** Tries once more what has failed, and then gives it up, so that `lostBytes` is final. */
  async settle(isSpared: (path: string) => boolean): Promise<void> {
    const logs = [...this.#logs.values()].filter(({path, backlog}) => !backlog.isEmpty && !isSpared(path));
    this.#retry();
    const {queue} = this.context;
    if (logs.length > 0) await queue.whenSettled();
    for (const log of logs) if (this.#failed.has(log)) log.backlog.abandon();
  }

  /** Gives what has failed a last try. */
  async close(): Promise<void> {
    this.#isClosed = true;
    this.#stopRetrying();
    this.#retry();
    for (const log of this.#idle.keys()) this.#schedule(log);
    await this.context.queue.whenSettled();
  }

  #logAt(path: string): LogFile {
    const log = this.#logs.get(path) ?? {
      path,
      backlog: new LogBacklog(this.#held),
      turn: undefined,
      isClosed: false,
    };
    this.#logs.set(path, log);
    return log;
  }

  async #measure(path: string): Promise<number> {
    const {disk, queue} = this.context;
    await this.#closeLog(path);
    const {backlog} = this.#logAt(path);
    if (backlog.size === 0 && backlog.isEmpty)
      await queue.run(async () => void (backlog.size += (await disk.stat(path))?.size ?? 0));
    return backlog.size;
  }

  #append(path: string, chunk: Buffer): Promise<number | undefined> {
    const log = this.#logAt(path);
    log.isClosed = false;
    const written = log.backlog.add(chunk);
    this.#schedule(log);
    return written;
  }

  async #read(path: string, offset: number, length: number): Promise<Buffer> {
    const {disk, queue} = this.context;
    let chunk: Buffer = Buffer.alloc(0);
    if (length > 0 && !queue.isStalled)
      await queue.run(async () => void (chunk = await disk.read(path, offset, length)));
    return chunk;
  }

  async #closeLog(path: string): Promise<void> {
    const log = this.#logs.get(path);
    if (!log) return;
    log.isClosed = true;
    if (this.#idle.has(log)) this.#schedule(log);
    // The turn that is under way may leave the last chunks, and the closing, to the next.
    await log.turn;
    await log.turn;
  }

  #retry(): void {
    const logs = [...this.#failed];
    this.#failed.clear();
    for (const log of logs) this.#schedule(log);
  }

  #schedule(log: LogFile): void {
    if (log.turn || this.#failed.has(log)) return;
    log.turn = this.context.queue
      .run(() => this.#takeTurn(log))
      .then(isDone => {
        if (!isDone) log.backlog.hold();
      });
  }

  async #takeTurn(log: LogFile): Promise<void> {
    try {
      await this.#write(log);
      log.backlog.resume();
    } catch (error) {
      log.backlog.hold();
      this.#failed.add(log);
      throw error;
    } finally {
      log.turn = undefined;
      if (!log.backlog.isEmpty || (this.#idle.has(log) && !this.#keepsOpen(log))) this.#schedule(log);
    }
  }

  async #write(log: LogFile): Promise<void> {
    const {backlog} = log;
    let file = this.#idle.get(log);
    this.#idle.delete(log);
    try {
      if (backlog.isEmpty) return;
      file ??= await this.#openFile(log.path);
      const chunks = backlog.peek();
      const bytes = await file.append(chunks);
      if (bytes === 0 && chunks.some(({length}) => length > 0)) throw new Error('no space left on device');
      backlog.onWritten(bytes);
      if (this.#keepsOpen(log)) this.#idle.set(log, file);
    } finally {
      if (!this.#idle.has(log)) await file?.close();
    }
  }

  #keepsOpen(log: LogFile): boolean {
    return !log.isClosed && !this.#isClosed;
  }

  async #makeRoom(): Promise<void> {
    const {disk, onError} = this.context;
    const maxOpenFiles = await (this.#maxOpenFiles ??= findMaxOpenFiles(disk));
    const [oldest] = this.#idle;
    if (!oldest || this.#idle.size < maxOpenFiles) return;
    const [log, file] = oldest;
    this.#idle.delete(log);
    await file.close().catch(onError);
  }

  async #openFile(path: string): Promise<OpenFile> {
    const {disk, requireFolder} = this.context;
    await requireFolder();
    if (this.#idle.size >= OPEN_FILES.least) await this.#makeRoom();
    return disk.open(path, 'append').catch(async () => {
      await disk.makeFolder(dirname(path));
      return disk.open(path, 'append');
    });
  }
}
