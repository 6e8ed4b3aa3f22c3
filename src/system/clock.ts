import {deferred, ignore, onAbort, unlessAborted, type Cancel} from './promises.ts';

/** Where time comes from: the system, or the simulation. */
interface TimeSource {
  /** Milliseconds that never go back, from no fixed moment. */
  now(): number;
  /** Milliseconds since 1970, for records. */
  date(): number;
  /** Calls back once the time has passed, and the input that has arrived by then has been read. */
  after(ms: number, callback: () => void): Cancel;
}

/** All waiting goes through a clock, so that the simulation can speed a process up or freeze it. */
export class Clock {
  constructor(private readonly source: TimeSource) {}

  now(): number {
    return this.source.now();
  }

  date(): number {
    return this.source.date();
  }

  after(ms: number, callback: () => void): Cancel {
    return ms === Infinity ? ignore : this.source.after(ms, callback);
  }

  at(time: number, callback: () => void): Cancel {
    return this.after(time - this.now(), callback);
  }

  every(ms: number, callback: () => void): Cancel {
    const beat = (): void => {
      cancel = this.after(ms, beat);
      callback();
    };
    let cancel = this.after(ms, beat);
    return () => cancel();
  }

  /** Rejects with the signal's reason if that aborts first. */
  async sleep(ms: number, signal?: AbortSignal): Promise<void> {
    const due = deferred();
    await unlessAborted(signal, due.promise).finally(this.after(ms, due.resolve));
  }

  /** The promise's value, or `undefined` once the time is up. */
  within<Value extends object | string | number | boolean>(
    ms: number,
    promise: Promise<Value>,
  ): Promise<Value | undefined> {
    const late = deferred<undefined>();
    return Promise.race([promise, late.promise]).finally(this.after(ms, () => late.resolve(undefined)));
  }

  async isDoneWithin(ms: number, promise: Promise<unknown>): Promise<boolean> {
    const done = promise.then(() => true);
    return (await this.within(ms, done)) ?? false;
  }

  /** Runs `work` with a signal that also aborts at a deadline, with the error that `onTimeout` makes. */
  async withDeadline<Result>(
    ms: number,
    outer: AbortSignal,
    onTimeout: () => Error,
    work: (signal: AbortSignal) => Promise<Result>,
  ): Promise<Result> {
    outer.throwIfAborted();
    const inner = new AbortController();
    const cancelTimer = this.after(ms, () => inner.abort(onTimeout()));
    const stopListening = onAbort(outer, reason => inner.abort(reason));
    try {
      return await work(inner.signal);
    } finally {
      cancelTimer();
      stopListening();
    }
  }

  /** A clock whose timers all end when the signal aborts. What one of them throws goes to `onError`. */
  ownedBy(signal: AbortSignal, onError: (error: unknown) => void): Clock {
    const after = (ms: number, callback: () => void): Cancel => {
      const cancelTimer = this.after(ms, () => {
        stopListening();
        try {
          callback();
        } catch (error) {
          onError(error);
        }
      });
      const stopListening = onAbort(signal, cancelTimer);
      return () => {
        cancelTimer();
        stopListening();
      };
    };
    return new Clock({now: () => this.now(), date: () => this.date(), after});
  }
}

/** Past this, which is 24 days, `setTimeout` would fire at once. */
const MAX_TIMER_MS = 2 ** 31 - 1;

/** The first use of `performance` would cost every launcher and agent a millisecond. */
const monotonicMs = (): number => 1000 * process.uptime();

export const systemClock = new Clock({
  now: monotonicMs,
  date: () => Date.now(),
  after(ms, callback) {
    const dueAt = monotonicMs() + ms;
    let timer: NodeJS.Timeout | undefined;
    let immediate: NodeJS.Immediate | undefined;
    const check = (): void => {
      const leftMs = dueAt - monotonicMs();
      if (leftMs > 0) timer = setTimeout(check, Math.min(Math.ceil(leftMs), MAX_TIMER_MS));
      // Timers run before input is read. After a busy spell, what has arrived meanwhile gets its turn first.
      else immediate = setImmediate(callback);
    };
    check();
    return () => {
      clearTimeout(timer);
      clearImmediate(immediate);
    };
  },
});
