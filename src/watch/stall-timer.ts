import type {Clock} from '../system/clock.ts';
import {ignore, type Cancel} from '../system/promises.ts';

/** A first step may have to load and compile, and a last one is followed by a save. */
const LONG_STEP = {times: 10, atLeastMs: 30 * 60_000};

interface StallListener {
  /** `limitMs` has gone by with no step. */
  onStall(limitMs: number): void;
  /** Nothing that was printed has looked like progress, so there is nothing to time. */
  onBlind(): void;
}

/** `--progress-timeout`, for one attempt. A step only moves a deadline, so that it costs no timer. */
export class StallTimer {
  readonly #longMs: number;
  #since: number;
  #limitMs = Infinity;
  #wakesAt = Infinity;
  #cancel: Cancel = ignore;
  #isStopped = false;

  constructor(
    private readonly timeoutMs: number,
    private readonly clock: Clock,
    private readonly listener: StallListener,
  ) {
    this.#longMs = Math.max(LONG_STEP.times * timeoutMs, LONG_STEP.atLeastMs);
    this.#since = clock.now();
    this.#wakeBy(this.#since + timeoutMs);
  }

  /** The script is known to print steps. A step that is being timed keeps its limit. */
  expectFirstStep(): void {
    if (this.#limitMs === Infinity) this.#allow(this.#longMs);
  }

  noteReading(isStep: boolean, isLastStep: boolean): void {
    if (isStep) this.#allow(isLastStep ? this.#longMs : this.timeoutMs);
    else this.expectFirstStep();
  }

  /** No step has come since `onStall`. */
  get isOverdue(): boolean {
    return !this.#isStopped && this.clock.now() >= this.#since + this.#limitMs;
  }

  /** The time starts anew. */
  extend(): void {
    this.#allow(this.#limitMs);
  }

  stop(): void {
    this.#isStopped = true;
    this.#cancel();
  }

  #allow(limitMs: number): void {
    this.#since = this.clock.now();
    this.#limitMs = limitMs;
    this.#wakeBy(this.#since + limitMs);
  }

  #wakeBy(time: number): void {
    if (time >= this.#wakesAt || this.#isStopped) return;
    this.#cancel();
    this.#wakesAt = time;
    this.#cancel = this.clock.at(time, () => this.#check());
  }

  #check(): void {
    this.#wakesAt = Infinity;
    const dueAt = this.#since + this.#limitMs;
    if (dueAt === Infinity) this.listener.onBlind();
    else if (this.clock.now() >= dueAt) this.listener.onStall(this.#limitMs);
    else this.#wakeBy(dueAt);
  }
}
