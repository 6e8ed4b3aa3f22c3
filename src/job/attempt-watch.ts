import type {Verdict} from '../diagnosis/failure.ts';
import {toLoss} from '../diagnosis/progress/report.ts';
import type {Reading} from '../diagnosis/progress/shapes.ts';
import {namePlace, quoteLines, type RankPlace} from '../diagnosis/ranks.ts';
import type {AgentLink} from '../hosts/link.ts';
import type {RankSample, Samples} from '../records/samples.ts';
import {ignore, onAbort} from '../system/promises.ts';
import {formatDuration} from '../text/quantities.ts';
import {sampleGang, type SampledGang} from '../watch/host-sampler.ts';
import {OutputWatch} from '../watch/output-watch.ts';
import {StallTimer} from '../watch/stall-timer.ts';
import type {JobContext} from './context.ts';
import type {Event} from './machine/state.ts';
import type {RankStream} from './rank-output.ts';

const EXIT_BY_OUTPUT = 1;
const SILENT_LEADER_MS = 60_000;
const PUBLISH_INTERVAL_MS = 5000;

/** What the watch needs of its attempt. */
interface Watched {
  readonly number: number;
  readonly stopping: AbortSignal;
  readonly dispatch: (event: Event<never>) => void;
  readonly isAtPrompt: () => boolean;
  /** Whether a rank has failed by itself, after which the others may print anything. */
  readonly hasFailure: () => boolean;
}

/** Looks inside one attempt: its progress, what its ranks use, and the signs that it is running to no purpose. */
export class AttemptWatch {
  /** The failure that `--fail-on` or `--fail-on-nan` has found. */
  printedFault: Verdict | undefined;
  /** What `--progress-timeout` has found, in words. */
  stall: string | undefined;
  readonly #outputs = new Map<number, OutputWatch>();
  readonly #uses = new Map<number, RankSample>();
  readonly #links = new Map<string, AgentLink>();
  readonly #stallTimer: StallTimer | undefined;
  /** The rank whose progress is the job's. */
  #leader: {readonly rank: number; readonly output: OutputWatch; readonly readAt: number} | undefined;
  #hasWarnedOfNan = false;

  constructor(
    private readonly context: JobContext,
    private readonly attempt: Watched,
  ) {
    this.#keepPublishing().catch(ignore);
    const {progressTimeoutMs} = context.spec.watch;
    if (progressTimeoutMs === undefined) return;
    this.#stallTimer = new StallTimer(progressTimeoutMs, context.run.clock, {
      onStall: limitMs => void this.#onStall(limitMs).catch(context.run.controls.fail),
      onBlind: () => this.#warnOfNoSteps(progressTimeoutMs),
    });
    // After a restart or a takeover, it is known that the script prints steps.
    if (context.history.saved?.steps) this.#stallTimer.expectFirstStep();
    onAbort(attempt.stopping, () => this.#stallTimer?.stop());
  }

  accept(place: () => RankPlace, {rank, stream}: RankStream, chunk: Buffer): void {
    const output = this.#outputs.get(rank) ?? this.#open(place());
    output.accept(stream, chunk);
    this.#publish();
  }

  /** The last line of a rank that has failed may be cut anywhere, and its failure says more. */
  onSuccess(rank: number): void {
    this.#outputs.get(rank)?.end();
  }

  sample(host: string, gang: SampledGang): void {
    const {run, shortages} = this.context;
    this.#links.set(host, gang.link);
    sampleGang(gang, run.clock, this.attempt.stopping, ({ranks, rooms}) => {
      for (const [rank, use] of ranks) this.#uses.set(rank, use);
      for (const warning of shortages.take(host, rooms)) run.reporter.warn(warning);
      this.#publish();
    }).catch(ignore);
  }

  /** Nothing more can come from a host whose ranks are gone. */
  forget(host: string): void {
    this.#links.delete(host);
  }

  /** An outage holds up output, and also the ranks' own connections, which may come back later than ours. */
  async catchUp(): Promise<void> {
    const {clock} = this.context.run;
    await this.#hearFromAll();
    const settlesAt = [...this.#links.values()].reduce(
      (last, link) => Math.max(last, link.settlesAt),
      -Infinity,
    );
    if (settlesAt <= clock.now()) return;
    await clock.sleep(settlesAt - clock.now(), this.attempt.stopping).catch(ignore);
    await this.#hearFromAll();
  }

  /** What is held up on a link comes before that link's answer. */
  async #hearFromAll(): Promise<void> {
    const {heartbeatTimeoutMs} = this.context.spec.connection;
    const options = {signal: this.attempt.stopping, extraMs: heartbeatTimeoutMs};
    await Promise.allSettled([...this.#links.values()].map(link => link.call('clock', {}, options)));
  }

  #open(place: RankPlace): OutputWatch {
    const output: OutputWatch = new OutputWatch(this.context.outputRules, {
      onReading: (reading, isStep) => this.#onReading(place.rank, output, reading, isStep),
      onDiverged: message => this.#onDiverged(place, message),
      onMatch: (line, stream) =>
        this.#fail({
          failure: {kind: 'output', host: place.host, rank: place.rank, message: line},
          headline: `${namePlace(place)} printed a line that --fail-on matches`,
          details: quoteLines([line]),
          stream,
        }),
    });
    this.#outputs.set(place.rank, output);
    return output;
  }

  #onReading(rank: number, output: OutputWatch, reading: Reading, isStep: boolean): void {
    const {run, history} = this.context;
    const {tracker} = output;
    this.#stallTimer?.noteReading(isStep, tracker.isAtLastStep);
    if (!this.#leads(rank, output)) return;
    this.#leader = {rank, output, readAt: run.clock.now()};
    history.progress = tracker.progress;
    if (isStep) history.noteStep(this.attempt.number, run.clock.date());
    if (reading.loss !== undefined && (isStep || !reading.bar)) history.noteLoss(toLoss(reading.loss));
  }

  /** The lowest of the ranks that tell most, unless that has fallen silent. */
  #leads(rank: number, {tracker}: OutputWatch): boolean {
    const leader = this.#leader;
    if (!leader) return true;
    const lead = tracker.certainty - leader.output.tracker.certainty;
    const isSilent = this.context.run.clock.now() - leader.readAt > SILENT_LEADER_MS;
    return lead > 0 || (lead === 0 && (rank <= leader.rank || isSilent));
  }

  #onDiverged(place: RankPlace, message: string): void {
    const {spec, run} = this.context;
    const {host, rank} = place;
    if (spec.watch.failsOnNan)
      return this.#fail({
        failure: {kind: 'diverged', host, rank, message},
        headline: `training has diverged, says ${namePlace(place)}`,
        details: [message],
        topic: 'diverged',
      });
    if (this.#hasWarnedOfNan) return;
    this.#hasWarnedOfNan = true;
    run.reporter.warn(`NaN on ${namePlace(place)}: ${message}. --fail-on-nan would end the job here.`);
  }

  #fail(verdict: Omit<Verdict, 'exitCode'>): void {
    const {number, stopping, hasFailure, dispatch} = this.attempt;
    if (this.printedFault || stopping.aborted || hasFailure()) return;
    this.printedFault = {...verdict, exitCode: EXIT_BY_OUTPUT};
    dispatch({kind: 'faultPrinted', attempt: number, isFatal: verdict.failure.kind === 'diverged'});
  }

  async #onStall(limitMs: number): Promise<void> {
    await this.catchUp();
    if (!this.#stallTimer?.isOverdue) return;
    if (this.attempt.isAtPrompt()) {
      this.#stallTimer.extend();
      return;
    }
    const step = this.#leader?.output.tracker.progress.step ?? null;
    this.stall ??= `no progress for ${formatDuration(limitMs)}${step === null ? '' : ` after step ${step}`}`;
    this.attempt.dispatch({kind: 'stalled', attempt: this.attempt.number});
  }

  #warnOfNoSteps(timeoutMs: number): void {
    this.context.run.reporter.warn(
      `No step has been printed in the first ${formatDuration(timeoutMs)}, and --progress-timeout counts from the first. If the script is past its start and does print steps, describe them with --progress-pattern.`,
    );
  }

  /** That a host has fallen silent is news too. */
  async #keepPublishing(): Promise<void> {
    for (;;) {
      await this.context.run.clock.sleep(PUBLISH_INTERVAL_MS, this.attempt.stopping);
      this.#publish();
    }
  }

  #publish(): void {
    this.context.record.samples.update(this.#collect);
  }

  readonly #collect = (): Samples => {
    const ranks = [...new Set([...this.#uses.keys(), ...this.#outputs.keys()])].map(
      rank => [rank, {...this.#uses.get(rank), lastLine: this.#outputs.get(rank)?.lastLine}] as const,
    );
    const {clock} = this.context.run;
    const unheard = [...this.#links]
      .filter(([, link]) => !link.isInTouch)
      .map(([host, {heardAt}]) => [host, clock.date() - (clock.now() - heardAt)] as const);
    return {
      training: this.context.history.saved,
      attempt: this.attempt.number,
      ranks: Object.fromEntries(ranks),
      unheardSince: Object.fromEntries(unheard),
    };
  };
}
