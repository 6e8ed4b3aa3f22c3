import type {PassedSignal} from '../protocol/messages.ts';
import type {Cancel} from '../system/promises.ts';
import {EXIT_BUG, EXIT_CANCELED, EXIT_TIMEOUT, LaunchError, type Cancellation} from '../text/errors.ts';

/** After an order to kill at once, each thing is waited for this long at most. All is then over within 2 s. */
export const HURRY_MS = {kill: 1000, links: 1200, record: 1700, console: 1900};

export const STOP_REQUEST: Cancellation = {
  exitCode: EXIT_CANCELED,
  reason: 'launch stop was run',
  atOnce: false,
};

export const stateAfterStop = ({exitCode}: Pick<Cancellation, 'exitCode'>): 'timeout' | 'canceled' =>
  exitCode === EXIT_TIMEOUT ? 'timeout' : 'canceled';

/** Ends work that was canceled. */
export class Stopped extends LaunchError {
  constructor({reason, exitCode}: Cancellation) {
    super(`Stopped: ${reason}.`, exitCode);
  }
}

/** Ends the launcher, and not the job, which goes on under `--outlive`. */
export class Departure extends LaunchError {
  /** `since` is the date from which the job has been unattended, if that is not now. */
  constructor(
    message: string,
    exitCode: number,
    readonly since?: number,
  ) {
    super(message, exitCode);
  }
}

/** The launcher has lost touch with a job that goes on under `--outlive`, and must take it over again. */
export class Adrift extends Error {}

export const goesOnWithoutUs = (error: unknown): boolean =>
  error instanceof Departure || error instanceof Adrift;

/** How a run is told to stop, and how its parts hear of it. */
export class Controls {
  /** The first order to stop. */
  cancellation: Cancellation | undefined;
  /** The first mistake of ours that was caught. */
  bug: Error | undefined;
  /** Another launcher could take the job over. */
  canLeave = false;
  readonly #leaving = new AbortController();
  readonly #stopping = new AbortController();
  readonly #hurrying = new AbortController();
  readonly #cancelListeners = new Set<(cancellation: Cancellation) => void>();
  readonly #signalListeners = new Set<(signal: PassedSignal) => void>();

  /** Aborts at the first order to stop, with a `Stopped`. */
  readonly stopping = this.#stopping.signal;
  /** Aborts at an order to kill at once. */
  readonly hurrying = this.#hurrying.signal;

  /** Aborts with a `Departure`, when the launcher is to let go of the job. */
  readonly leaving = this.#leaving.signal;

  readonly leave = (departure: Departure): void => this.#leaving.abort(departure);

  readonly cancel = (cancellation: Cancellation): void => {
    this.cancellation ??= cancellation;
    this.#stopping.abort(new Stopped(cancellation));
    if (cancellation.atOnce) this.#hurrying.abort(new Stopped(cancellation));
    for (const listener of [...this.#cancelListeners]) listener(cancellation);
  };

  /** A bug stops the run as a user would, so that the ranks can save their work and the record is closed. */
  readonly fail = (error: unknown): void => {
    if (this.bug) return;
    this.bug = error instanceof Error ? error : new Error(String(error));
    this.cancel({exitCode: EXIT_BUG, reason: 'the launcher has a bug', atOnce: false});
  };

  /** Passes a signal on to the ranks. */
  signal(signal: PassedSignal): void {
    for (const listener of this.#signalListeners) listener(signal);
  }

  /** Hears each order from now on. */
  onCancel(listener: (cancellation: Cancellation) => void): Cancel {
    this.#cancelListeners.add(listener);
    return () => void this.#cancelListeners.delete(listener);
  }

  onSignal(listener: (signal: PassedSignal) => void): void {
    this.#signalListeners.add(listener);
  }
}
