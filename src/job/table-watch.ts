import {dirname, join} from 'node:path';
import {isUnfinished} from '../plan/rank-table.ts';
import type {Caller} from '../system/caller.ts';
import type {Clock} from '../system/clock.ts';
import {readIfPossible, statOf} from '../system/files/reading.ts';
import {unlessAborted} from '../system/promises.ts';
import {HostError, UsageError} from '../text/errors.ts';
import {formatDuration} from '../text/quantities.ts';
import {readTextFile} from '../text/text-file.ts';

const POLL_MS = 250;

/** What is known from MindX's reset files. */
export interface ResetNews {
  /** The highest among the hosts, if any has the file. */
  readonly retryTime: number | undefined;
  readonly hasSeenFault: boolean;
}

interface WatchedTable {
  readonly path: string;
  readonly resetFile: string;
  readonly timeoutMs: number;
  readonly caller: Caller;
  readonly clock: Clock;
  readonly readNews: () => ResetNews;
  readonly say: (text: string) => void;
}

/** A rank table from attempt to attempt. MindX writes it anew, and then its version, when it moves a pod. */
export class TableWatch {
  #text: string | undefined;
  /**
   * The version when ranks last started under a new RetryTime. A restart in between does not count, since the
   * new table can come before the news that a pod has moved.
   */
  #settled: {readonly retryTime: number | undefined; readonly version: number} | undefined;

  constructor(private readonly table: WatchedTable) {}

  /** Ranks are running, or about to, with the table of this version. */
  settle(retryTime: number | undefined, version = this.#readVersion() ?? 0): void {
    if (!this.#settled || retryTime !== this.#settled.retryTime) this.#settled = {retryTime, version};
  }

  /** The table, once it is whole and up to date. Nothing, if it could never be read again. */
  async read(signal: AbortSignal): Promise<string | undefined> {
    const {path, timeoutMs, clock, say} = this.table;
    const deadline = clock.now() + timeoutMs;
    for (let isFirst = true; ; isFirst = false) {
      const obstacle = await this.#tryToRead(signal);
      if (obstacle === undefined) return this.#text;
      if (clock.now() >= deadline) {
        throw new HostError(
          `no new ${path} came within ${formatDuration(timeoutMs)}. ${obstacle} Check what writes it, or raise --reset-timeout.`,
        );
      }
      if (isFirst) say(`Waiting for a new ${path}. ${obstacle}`);
      await clock.sleep(POLL_MS, signal);
    }
  }

  /** Returns why the table cannot be used yet, if it cannot. */
  async #tryToRead(signal: AbortSignal): Promise<string | undefined> {
    const {path, caller, readNews} = this.table;
    const news = readNews();
    // The version is written last, so it is read first.
    const version = this.#readVersion();
    if (version !== undefined && this.#hasPodMoved(news) && version <= (this.#settled?.version ?? 0))
      return `A pod has moved, and the rank table's version is still ${version}.`;
    // A pipe can be read only once, and a file may have been tidied away.
    if (statOf(path)?.isFile()) {
      try {
        const {text} = await unlessAborted(signal, readTextFile(path, 'rank table', caller));
        if (isUnfinished(text)) return 'The rank table is initializing, or is not whole.';
        this.#text = text;
      } catch (error) {
        if (error instanceof UsageError) return error.message;
        throw error;
      }
    }
    this.settle(news.retryTime, version ?? 0);
    return undefined;
  }

  /** It is empty for a moment while it is written. A file with other words in it is not MindX's. */
  #readVersion(): number | undefined {
    const text = readIfPossible(join(dirname(this.table.path), 'version'));
    return text !== undefined && /^\d*\s*$/.test(text) ? Number(text) : undefined;
  }

  /** The reset of a chip raises RetryTime too, and brings no new table. A file beside the reset file says which it was. */
  #hasPodMoved({retryTime = 0, hasSeenFault}: ResetNews): boolean {
    if (retryTime <= (this.#settled?.retryTime ?? Infinity)) return false;
    const type = readIfPossible(join(dirname(this.table.resetFile), 'restartType'))?.trim();
    return type ? type === 'podReschedule' : !hasSeenFault;
  }
}
