import type {ResetSnapshot} from '../../protocol/host-facts.ts';

// Every host has its own copy of the reset file, and copies can lag by a minute. This turns what they say into
// faults, so that one fault is one restart however often, and however late, it is reported.

interface Fault {
  /** The hosts that have reported it, late ones included. */
  readonly reporters: Set<string>;
  /** The reporters whose file still lists it. It is over when there are none. */
  readonly pending: Set<string>;
  /** The highest UpdateTime and RetryTime of the files that have told of it. */
  updateTime: number;
  retryTime: number;
}

interface News {
  /** The running ranks, if there are any, must stop and start again. */
  readonly needsRestart: boolean;
  /** Ranks whose device will not recover. */
  readonly failedRanks: readonly number[];
}

export interface SavedFaults {
  readonly views: ReadonlyMap<string, ResetSnapshot>;
  readonly latest: ReadonlyMap<number, Fault>;
  readonly expectsRetry: boolean;
}

const listedIn = (view: ResetSnapshot | undefined): Set<number> => new Set(view?.faulty.concat(view.failed));

// Both stamps come from the plugin on that rank's node, so no clocks of different hosts are compared.
function isLateCopy(fault: Fault, host: string, view: ResetSnapshot): boolean {
  if (view.updateTime > fault.updateTime || view.retryTime > fault.retryTime) return false;
  return view.updateTime < fault.updateTime || !fault.reporters.has(host);
}

export class DeviceFaults {
  /** The hosts whose file says FaultFlushing. */
  readonly flushing = new Set<string>();
  /** What each host's file said last, and how many of them have each RetryTime. */
  readonly #views = new Map<string, ResetSnapshot>();
  readonly #retryTimes = new Map<number, number>();
  /** The latest fault of each rank, and those of them that still wait for a recovery. */
  readonly #latest = new Map<number, Fault>();
  readonly #open = new Map<number, Fault>();
  /** The latest fault came without a rise in RetryTime, which may still follow. */
  #expectsRetry = false;

  get allowsStart(): boolean {
    return this.#open.size === 0 && this.flushing.size === 0;
  }

  get hasSeenAny(): boolean {
    return this.#latest.size > 0;
  }

  /** Each with a host that reports it. */
  get open(): {rank: number; reporter: string}[] {
    return [...this.#open].flatMap(([rank, {pending}]) => {
      const [reporter] = pending;
      return reporter === undefined ? [] : {rank, reporter};
    });
  }

  /** As an attempt starts, when no fault is open. */
  save(): SavedFaults {
    return {views: this.#views, latest: this.#latest, expectsRetry: this.#expectsRetry};
  }

  restore({views, latest, expectsRetry}: SavedFaults): void {
    for (const [host, view] of views) this.#setView(host, view);
    for (const [rank, fault] of latest) this.#latest.set(rank, fault);
    this.#expectsRetry = expectsRetry;
  }

  observe(host: string, view: ResetSnapshot): News {
    const previous = this.#views.get(host);
    const wasOpen = this.#open.size > 0;
    // The count in a file that is seen for the first time is history.
    const hasRisen =
      previous !== undefined && [...this.#retryTimes.keys()].every(time => view.retryTime > time);
    const listedBefore = listedIn(previous);
    const listed = listedIn(view);
    let isNewFault = false;
    for (const rank of listed)
      if (!listedBefore.has(rank) && this.#report(rank, host, view)) isNewFault = true;
    for (const [rank, fault] of this.#open) {
      if (!fault.pending.has(host)) continue;
      fault.updateTime = Math.max(fault.updateTime, view.updateTime);
      fault.retryTime = Math.max(fault.retryTime, view.retryTime);
      if (!listed.has(rank)) fault.pending.delete(host);
      if (fault.pending.size === 0) this.#open.delete(rank);
    }
    this.#setView(host, view);

    const tellsOfRecovery = view.recovered.length > 0 || (previous?.recovered.length ?? 0) > 0;
    const riseIsExplained = wasOpen || (this.#expectsRetry && tellsOfRecovery);
    this.#expectsRetry = !hasRisen && (isNewFault || this.#expectsRetry);
    return {
      needsRestart: isNewFault || (hasRisen && !riseIsExplained),
      failedRanks: view.failed.filter(rank => this.#open.get(rank)?.pending.has(host)),
    };
  }

  /** Stops waiting for these ranks. Their host has been given up, and its successor is not to blame. */
  abandon(ranks: readonly number[]): void {
    for (const rank of ranks) {
      this.#open.get(rank)?.pending.clear();
      this.#open.delete(rank);
    }
  }

  /** Stops waiting for a host whose file can no longer be seen. */
  forget(host: string): void {
    this.#setView(host, undefined);
    for (const [rank, {pending}] of this.#open) {
      pending.delete(host);
      if (pending.size > 0) continue;
      // A fault that no one has seen end is struck out, so it counts anew if the host comes back with it.
      this.#open.delete(rank);
      this.#latest.delete(rank);
    }
  }

  /** Returns whether the fault is new. */
  #report(rank: number, host: string, view: ResetSnapshot): boolean {
    const known = this.#latest.get(rank);
    if (known && (this.#open.has(rank) || isLateCopy(known, host, view))) {
      known.reporters.add(host);
      this.#open.get(rank)?.pending.add(host);
      return false;
    }
    const {updateTime, retryTime} = view;
    const fault = {reporters: new Set([host]), pending: new Set([host]), updateTime, retryTime};
    this.#latest.set(rank, fault);
    this.#open.set(rank, fault);
    return true;
  }

  #setView(host: string, view: ResetSnapshot | undefined): void {
    const previous = this.#views.get(host);
    if (previous) this.#countRetryTime(previous.retryTime, -1);
    this.#views.delete(host);
    this.flushing.delete(host);
    if (!view) return;
    this.#countRetryTime(view.retryTime, 1);
    this.#views.set(host, view);
    if (view.isFlushing) this.flushing.add(host);
  }

  #countRetryTime(time: number, step: number): void {
    const count = (this.#retryTimes.get(time) ?? 0) + step;
    if (count === 0) this.#retryTimes.delete(time);
    else this.#retryTimes.set(time, count);
  }
}
