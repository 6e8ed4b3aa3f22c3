import type {Run} from '../run/run.ts';
import {abortedWith, unlessAborted} from '../system/promises.ts';
import {isBug} from '../text/errors.ts';

const RETRY_MS = {first: 1000, longest: 5 * 60_000};

/** What it takes for one host to come back. */
export interface Cure {
  /** Its last task has ended. */
  readonly idle: Promise<void>;
  readonly restore: () => Promise<unknown>;
}

interface RestListener {
  readonly onBack: () => void;
  /** It is no longer waited for, though it may yet come back. */
  readonly onOverdue: () => void;
}

interface Rest {
  readonly over: AbortController;
  isExpected: boolean;
}

/** The hosts that are there, but could not be set up anew. Each would fail every task at once, and empty the queue. */
export class RestingHosts {
  readonly #rests = new Map<string, Rest>();

  constructor(
    private readonly run: Pick<Run, 'clock' | 'controls'>,
    private readonly patienceMs: number,
    private readonly closed: AbortSignal,
  ) {}

  get expectsAny(): boolean {
    return [...this.#rests.values()].some(({isExpected}) => isExpected);
  }

  add(name: string, cure: Cure, listener: RestListener): void {
    const rest = {over: abortedWith(this.closed), isExpected: true};
    this.#rests.set(name, rest);
    this.#tryUntilBack(name, rest, cure, listener).catch((error: unknown) => {
      if (!rest.over.signal.aborted || isBug(error)) this.run.controls.fail(error);
    });
  }

  remove(name: string): void {
    this.#rests.get(name)?.over.abort();
    this.#rests.delete(name);
  }

  async #tryUntilBack(
    name: string,
    rest: Rest,
    {idle, restore}: Cure,
    {onBack, onOverdue}: RestListener,
  ): Promise<void> {
    const {clock} = this.run;
    const {signal} = rest.over;
    await unlessAborted(signal, idle);
    const overdueAt = clock.now() + this.patienceMs;
    for (let waitMs = RETRY_MS.first; ; waitMs = Math.min(2 * waitMs, RETRY_MS.longest)) {
      await clock.sleep(rest.isExpected ? Math.min(waitMs, overdueAt - clock.now()) : waitMs, signal);
      const isSetUp = await succeeds(restore());
      signal.throwIfAborted();
      if (isSetUp) break;
      if (rest.isExpected && clock.now() >= overdueAt) {
        rest.isExpected = false;
        onOverdue();
      }
    }
    this.remove(name);
    onBack();
  }
}

async function succeeds(work: Promise<unknown>): Promise<boolean> {
  try {
    await work;
    return true;
  } catch (error) {
    if (isBug(error)) throw error;
    return false;
  }
}
