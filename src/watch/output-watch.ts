import {MAY_SHOW_PROGRESS, readGroups, readProgress, type Reading} from '../diagnosis/progress/shapes.ts';
import {ProgressTracker} from '../diagnosis/progress/tracker.ts';
import type {Stream} from '../protocol/messages.ts';
import type {Run} from '../run/run.ts';
import {LineSplitter, cleanLine, toLines} from './line-splitter.ts';
import {UserPatterns} from './user-patterns.ts';

/** Past this in a second, only the end of each chunk is read, so that a flood is relayed at full speed. */
const BYTES_A_SECOND = 1024 ** 2;
const TAIL_BYTES = 512;
const MAX_SHOWN_LENGTH = 300;
/** The line of a bar is not ended until it is drawn again. */
const WHOLE_BAR = /\[\d+:\d\d.*\] *$/;

/** What the user wants looked for in output. */
export interface WatchSpec {
  readonly progressPattern?: RegExp;
  readonly failOn?: readonly RegExp[];
  readonly failsOnNan?: boolean;
  readonly progressTimeoutMs?: number;
}

interface WatchListener {
  onReading(reading: Reading, isStep: boolean): void;
  /** Once at most. `message` says how. */
  onDiverged(message: string): void;
  /** `--fail-on` has matched. */
  onMatch?(line: string, stream: Stream): void;
}

/** How the output of one run is read. */
export class OutputRules {
  readonly failOn: UserPatterns | undefined;
  readonly #progressPattern: UserPatterns | undefined;
  /** No line may be missed if the job is ended by what they say. */
  readonly #readsAll: boolean;
  #allowance = {second: 0, bytes: 0};

  constructor(
    {progressPattern, failOn = [], failsOnNan, progressTimeoutMs}: WatchSpec,
    readonly run: Pick<Run, 'clock' | 'reporter'>,
  ) {
    this.failOn = failOn.length > 0 ? new UserPatterns('--fail-on', failOn, run) : undefined;
    this.#progressPattern = progressPattern && new UserPatterns('--progress-pattern', [progressPattern], run);
    this.#readsAll = failOn.length > 0 || failsOnNan === true || progressTimeoutMs !== undefined;
  }

  hasTimeFor(bytes: number): boolean {
    const second = Math.floor(this.run.clock.now() / 1000);
    if (second !== this.#allowance.second) this.#allowance = {second, bytes: 0};
    return (this.#allowance.bytes += bytes) <= BYTES_A_SECOND || this.#readsAll;
  }

  read(text: string): Reading[] {
    if (this.#progressPattern)
      return this.#progressPattern.matchAll(toLines(text)).map(({groups = {}}) => readGroups(groups));
    if (!MAY_SHOW_PROGRESS.test(text)) return [];
    return toLines(text).flatMap(line => (MAY_SHOW_PROGRESS.test(line) && readProgress(line)) || []);
  }
}

/** Reads the two streams of one rank or task as they pass. */
export class OutputWatch {
  readonly tracker = new ProgressTracker();
  readonly #splitters = {stdout: new LineSplitter(), stderr: new LineSplitter()};
  /** The end of the latest output that was not blank. */
  #latest = '';
  #hasDiverged = false;

  constructor(
    private readonly rules: OutputRules,
    private readonly listener: WatchListener,
  ) {}

  get lastLine(): string | undefined {
    const line = toLines(this.#latest).findLast(text => text.trim() !== '');
    return line?.trim().slice(0, MAX_SHOWN_LENGTH);
  }

  accept(stream: Stream, chunk: Buffer): void {
    const splitter = this.#splitters[stream];
    const isCut = !this.rules.hasTimeFor(chunk.length) && chunk.length > TAIL_BYTES;
    if (isCut) splitter.skip();
    const whole = splitter.push(isCut ? chunk.subarray(-TAIL_BYTES) : chunk);
    const text = whole + splitter.open;
    if (/\S/.test(text)) this.#latest = text;
    this.#read(stream, whole);
    if (WHOLE_BAR.test(cleanLine(splitter.open))) this.#takeReadings(splitter.open);
  }

  /** Its process has ended, so a line that it has begun is whole. */
  end(): void {
    for (const stream of ['stdout', 'stderr'] as const)
      this.#read(stream, this.#splitters[stream].push(Buffer.from('\n')));
    this.#judge(true);
  }

  #read(stream: Stream, text: string): void {
    if (text.length <= 1) return;
    this.#takeReadings(text);
    const [match] = this.rules.failOn?.matchAll(toLines(text)) ?? [];
    if (match) this.listener.onMatch?.(match.input.trim().slice(0, MAX_SHOWN_LENGTH), stream);
  }

  #takeReadings(text: string): void {
    for (const reading of this.rules.read(text)) {
      this.listener.onReading(reading, this.tracker.take(reading, this.rules.run.clock.now()));
      this.#judge(false);
    }
  }

  #judge(isOver: boolean): void {
    const message = this.#hasDiverged ? undefined : this.tracker.divergence.describe(isOver);
    if (message === undefined) return;
    this.#hasDiverged = true;
    this.listener.onDiverged(message);
  }
}
