import {Reporter, type Observer} from '../events/reporter.ts';
import type {TransportLoader} from '../hosts/dialer.ts';
import {newJobId} from '../records/paths.ts';
import type {Clock} from '../system/clock.ts';
import type {Machine} from '../system/machine.ts';
import {onAbort} from '../system/promises.ts';
import {EXIT_TIMEOUT} from '../text/errors.ts';
import {formatDuration} from '../text/quantities.ts';
import {Controls, HURRY_MS} from './controls.ts';

/** All that a run takes from outside. The simulation gives its own. */
interface Surroundings {
  readonly machine: Machine;
  readonly loadTransport: TransportLoader;
  readonly observer: Observer;
}

/** More than a launcher ever starts. Its last six digits keep the marks of one job's launchers apart too. */
const SERIALS_PER_LAUNCHER = 1_000_100_003;

/** A job that this run takes over, as the launcher with this number. */
export interface Takeover {
  readonly id: string;
  readonly launcherNumber: number;
}

/** One command that uses hosts: a job, a batch, a check. It owns the timers of all its parts. */
export class Run {
  readonly id: string;
  readonly machine: Machine;
  readonly loadTransport: TransportLoader;
  readonly clock: Clock;
  readonly reporter: Reporter;
  readonly controls = new Controls();
  /** Each aborts when its time is up, after an order to kill at once. */
  readonly overdue: Readonly<Record<'kill' | 'links' | 'record', AbortSignal>>;
  readonly #closing = new AbortController();
  #timeoutAt: number | undefined;
  #serial: number;
  /** Aborts once its command has returned. */
  readonly closed = this.#closing.signal;

  constructor({machine, loadTransport, observer}: Surroundings, takeover?: Takeover) {
    this.id = takeover?.id ?? newJobId(machine.clock.date());
    this.#serial = (takeover?.launcherNumber ?? 0) * SERIALS_PER_LAUNCHER;
    this.machine = machine;
    this.loadTransport = loadTransport;
    this.clock = machine.clock.ownedBy(this.#closing.signal, this.controls.fail);
    this.reporter = new Reporter(this.id, machine.clock, observer);
    this.overdue = {
      kill: this.#afterHurry(HURRY_MS.kill),
      links: this.#afterHurry(HURRY_MS.links),
      record: this.#afterHurry(HURRY_MS.record),
    };
  }

  /** Starts the clock of `--timeout`, unless it is running. */
  limitTime(timeoutMs: number | undefined, spentMs = 0): void {
    if (timeoutMs === undefined || this.#timeoutAt !== undefined) return;
    this.#timeoutAt = this.clock.now() + timeoutMs - spentMs;
    const reason = `it reached its --timeout of ${formatDuration(timeoutMs)}`;
    this.clock.at(this.#timeoutAt, () =>
      this.controls.cancel({exitCode: EXIT_TIMEOUT, reason, atOnce: false}),
    );
  }

  get timeLeftMs(): number | undefined {
    return this.#timeoutAt === undefined ? undefined : this.#timeoutAt - this.clock.now();
  }

  /** For the agents' marks and epochs. */
  readonly nextSerial = (): number => this.#serial++;

  /** For whoever made it, once its command has returned. No timer of it is left. */
  close(): void {
    this.#closing.abort();
  }

  #afterHurry(ms: number): AbortSignal {
    const overdue = new AbortController();
    onAbort(this.controls.hurrying, reason => this.clock.after(ms, () => overdue.abort(reason)));
    return overdue.signal;
  }
}
