import type {StateEvent} from '../events/events.ts';
import type {Kept} from '../events/kept.ts';
import type {Reporter} from '../events/reporter.ts';
import type {Fence} from '../protocol/lease.ts';
import type {Clock} from '../system/clock.ts';
import {ignore, unlessAborted, type Cancel} from '../system/promises.ts';
import {EXIT_OUTPUT_FAILED, LaunchError, codeOf, messageOf} from '../text/errors.ts';
import {DiskQueue, DiskStalled} from './disk-queue.ts';
import {changeOf} from './event-entries.ts';
import {findInheritance, noInheritance, type Inheritance} from './inheritance.ts';
import {JournalWriter} from './journal-writer.ts';
import {JOURNAL_VERSION, formatLine, type Change, type Header} from './journal.ts';
import {hasSuccessor, writeHandover} from './launchers.ts';
import {describeLauncher} from './liveness.ts';
import {LogWriter, type Log} from './log-writer.ts';
import {launcherLogPath} from './paths.ts';
import type {Records} from './records.ts';
import {removeStalePulses, shiftFence} from './remains.ts';
import type {TakenRequest} from './requests.ts';
import {ResultFile} from './result-file.ts';
import {SampleWriter} from './sample-writer.ts';
import {writeSamples} from './samples.ts';
import {StatusBuilder} from './status-builder.ts';
import type {JobStatus} from './status.ts';
import {TimesWriter} from './times-writer.ts';

/** For reading other records, and for the last writes of a job that nobody has told to stop. */
const LONGEST_WAIT_MS = 30_000;
/** Whoever sees the job's end should find its report, but a report that is stuck must not keep the end unwritten. */
const REPORT_HEAD_START_MS = 200;
const GAP_POLL_MS = 2000;

export type JobDescription = Pick<
  Header,
  'name' | 'cwd' | 'invocation' | 'variables' | 'logins' | 'logDir' | 'rerunOf' | 'resumeOf'
> & {
  /** The launcher is part of another program, which `launch stop` must not signal. */
  readonly isEmbedded: boolean;
};

/** Where a job is written down. */
export interface RecordTargets {
  readonly records: Records;
  readonly description: JobDescription;
  readonly reportPath?: string;
  readonly eventsPath?: string;
  /** Only its record leads to the job, so it does not start without one. */
  readonly isDetached?: boolean;
  readonly earlier?: EarlierRecord;
}

/** The record so far of a job that this launcher has claimed. */
export interface EarlierRecord {
  readonly header: Header;
  readonly status: StatusBuilder;
  readonly launcherNumber: number;
}

export interface RecordContext {
  readonly id: string;
  readonly terms: NonNullable<Header['terms']>;
  readonly clock: Clock;
  readonly reporter: Reporter;
  readonly stopping: AbortSignal;
  /** Called once at most, for a `launch stop` that cannot or must not signal this process. */
  readonly onStopRequest: () => void;
  /** For each `launch restart` or `launch stacks`, which waits for an answer. */
  readonly onRequest: (request: TakenRequest) => void;
  /** Another launcher has taken this one for dead, and has claimed the job. */
  readonly onSuperseded: () => void;
}

function makeHeader(
  {records, description, earlier}: RecordTargets,
  {id, terms, clock}: RecordContext,
): Header {
  const {isEmbedded, ...described} = description;
  const launcher = describeLauncher(records.machine, isEmbedded);
  if (earlier) return {...earlier.header, launcher};
  return {type: 'created', version: JOURNAL_VERSION, at: clock.date(), id, ...described, launcher, terms};
}

function adviseOn(error: unknown): string {
  if (error instanceof DiskStalled) return 'Check the file system that holds LAUNCH_HOME and --log-dir.';
  if (codeOf(error) === 'EMFILE') return 'Raise `ulimit -n`.';
  return 'Free some space, or set LAUNCH_HOME to a folder that can be written.';
}

/** The writing side of a job's record. It hears the job's events. No failure of the disk reaches the job. */
export class JobRecord {
  readonly id: string;
  readonly logs: string;
  readonly samples: SampleWriter;
  readonly #header: Header;
  readonly #status: StatusBuilder;
  readonly #journalQueue: DiskQueue;
  readonly #logQueue: DiskQueue;
  readonly #journal: JournalWriter;
  readonly #logWriter: LogWriter;
  readonly #times: TimesWriter;
  readonly #launcherLog: Log;
  readonly #events: ResultFile | undefined;
  /** The other jobs that had a pulse when this one began. */
  #otherIds: string[] = [];
  readonly #listed: Promise<unknown>;
  #tidied: Promise<unknown> = Promise.resolve();
  #fences: readonly Fence[] = [];
  #endEvent: StateEvent | undefined;
  #missingLogBytes = 0;
  #stopCountingGaps: Cancel = ignore;
  #leftAt: number | undefined;
  #hasWarned = false;
  #isClosed = false;

  constructor(
    private readonly targets: RecordTargets,
    private readonly context: RecordContext,
  ) {
    const {records, description, eventsPath, earlier} = targets;
    const {id, clock, stopping, reporter, onStopRequest, onRequest, onSuperseded} = context;
    const header = makeHeader(targets, context);
    const onDisk = {
      disk: records.machine.disk,
      clock,
      stopping,
      onError: (error: unknown) => this.#onDiskError(error),
    };
    this.id = id;
    this.logs = records.paths.logs(header);
    this.#header = header;
    this.#status = earlier?.status ?? new StatusBuilder(header, this.logs);
    // Three of Node's four threads in all, so that one is left for the job if the disk hangs.
    this.#journalQueue = new DiskQueue(1, onDisk);
    this.#logQueue = new DiskQueue(eventsPath === undefined ? 2 : 1, onDisk);
    this.#listed = this.#journalQueue.run(async () => {
      this.#otherIds = await records.listPulses().catch(() => []);
    });
    this.#journal = new JournalWriter({
      ...onDisk,
      store: records,
      header,
      queue: this.#journalQueue,
      tally: () => this.#status.tally,
      onStopRequest,
      onRequest,
      onSuperseded,
      launcherNumber: earlier?.launcherNumber ?? 0,
    });
    this.#logWriter = new LogWriter({
      ...onDisk,
      queue: this.#logQueue,
      requireFolder: () =>
        description.logDir === undefined ? this.#journal.requireFolder() : Promise.resolve(),
    });
    this.#times = new TimesWriter(this.logs, {...onDisk, queue: this.#logQueue});
    this.samples = new SampleWriter(clock, this.#journalQueue, samples => writeSamples(records, id, samples));
    this.#launcherLog = this.openLog(launcherLogPath(this.logs));
    this.#events = this.#openResult(eventsPath, 'append', 'the events');
    reporter.subscribe(event => this.#onEvent(event));
    if (earlier) this.append({type: 'attached', launcher: header.launcher});
  }

  /** Whether another program may make its folder among the logs. */
  get canTakeLogs(): boolean {
    return this.#journal.isCreated || this.targets.description.logDir !== undefined;
  }

  get status(): JobStatus {
    const vacancy = this.#leftAt === undefined ? undefined : {since: this.#leftAt, isOver: false};
    return this.#status.build({launcher: this.#header.launcher, isAlive: !vacancy, vacancy});
  }

  get kept(): Kept[] {
    return this.#status.kept;
  }

  /** Whether the disk has neither failed nor stalled so far. */
  get isIntact(): boolean {
    return !this.#hasWarned;
  }

  /** A change that is not legal, such as any after the end, is not written. */
  append(change: Change): void {
    const entry = {...change, at: this.context.clock.date(), by: this.targets.earlier?.launcherNumber};
    // The end is written on closing.
    if (this.#status.add(entry) && entry.type !== 'ended') this.#journal.append(entry);
  }

  /** Waits until readers can see what has been appended, or until the disk has failed or stalled. */
  flush(): Promise<void> {
    return this.#journal.flush();
  }

  /** Rejects if the job must not start, since `launch stop` could not find it. */
  async requireReachable(): Promise<void> {
    if (!this.targets.isDetached) return;
    await this.#journal.requireFolder().catch((error: unknown) => {
      const problem = `--detach needs a record, and none can be written in ${this.targets.records.home}`;
      throw new LaunchError(`${problem} (${messageOf(error)}). ${adviseOn(error)}`, EXIT_OUTPUT_FAILED);
    });
  }

  /** No more output will come. What the disk still refuses is counted as missing. */
  async settleLogs(): Promise<void> {
    this.#journal.retry();
    await Promise.all([
      this.#times.flush(),
      this.#logWriter.settle(path => path === launcherLogPath(this.logs)),
    ]);
  }

  openLog(path: string): Log {
    return this.#logWriter.open(path);
  }

  /** A log of a rank or a task, for which `launch logs` can tell when each part arrived. */
  openTimedLog(path: string): Log {
    return this.#times.watch(path, this.openLog(path));
  }

  /** Whether anything has been written there, or is on its way. */
  hasLog(path: string): boolean {
    return this.#logWriter.has(path);
  }

  /** To be awaited before the agent starts anything, so that it is known of if this launcher dies. */
  noteAgent(host: string, processSpace: string): Promise<void> {
    this.append({type: 'agent', host, processSpace, isGone: false});
    return this.flush();
  }

  /** All that the host's agent started is dead. */
  noteAgentGone(host: string): void {
    const processSpace = this.#status.agents.get(host);
    if (processSpace !== undefined) this.append({type: 'agent', host, processSpace, isGone: true});
  }

  /**
   * Says what the next launcher will find: this one, none, or perhaps an earlier one. A launcher that claims the job
   * reads it afterwards, and this looks for a claim afterwards. So no attempt starts that the job's launcher does not know of.
   */
  async saveHandover(bytes: Buffer): Promise<'saved' | 'none' | 'outdated'> {
    const {records, earlier} = this.targets;
    const number = earlier?.launcherNumber ?? 0;
    let outcome: 'saved' | 'none' | 'outdated' = 'outdated';
    const save = async (): Promise<void> => {
      const isSaved = this.#journal.isCreated && (await writeHandover(records, this.id, number, bytes));
      if (await hasSuccessor(records, this.id, number)) this.context.onSuperseded();
      else outcome = isSaved ? 'saved' : 'none';
    };
    if (!this.#journalQueue.isStalled) await this.#journalQueue.run(save);
    return outcome;
  }

  /** For a launcher that may have been frozen. `onSuperseded` has been called by the end, if the disk says so. */
  async checkClaims(): Promise<void> {
    await this.#journalQueue.run(() => this.#journal.beat());
  }

  /** In place of `close`, for a job that goes on. */
  async leave(since: number, giveUp: AbortSignal): Promise<void> {
    this.#stopCountingGaps();
    this.samples.close();
    this.#leftAt = since;
    // The next launcher goes by the lengths of the logs, so they come first.
    const left = this.#logWriter
      .close()
      .then(() => this.#times.flush())
      .then(() => this.#journal.leave(since));
    await Promise.all([this.#events?.close('', giveUp), unlessAborted(giveUp, left).catch(ignore)]);
    this.#isClosed = true;
  }

  /** The fences that still stand as the job ends. */
  keepFences(fences: readonly Fence[]): void {
    this.#fences = fences;
  }

  async findInheritance(): Promise<Inheritance> {
    const {records} = this.targets;
    await this.#listed;
    const inheritance = await this.#askDisk(() => findInheritance(records, this.#header, this.#otherIds));
    this.#tidied = this.#askDisk(() => removeStalePulses(records, this.#otherIds));
    return inheritance ?? noInheritance();
  }

  async close(giveUp: AbortSignal): Promise<void> {
    const {clock, stopping} = this.context;
    this.#stopCountingGaps();
    this.samples.close();
    const report = this.#openResult(this.targets.reportPath, 'replace', 'the report');
    const results = Promise.all([
      report?.close(`${JSON.stringify(this.status, undefined, 2)}\n`, giveUp),
      this.#events?.close(this.#endEvent ? formatLine(this.#endEvent) : '', giveUp),
    ]);
    await clock.isDoneWithin(REPORT_HEAD_START_MS, results);
    const closed = this.#journal.close(this.#status.end).then(() => this.#logWriter.close());
    await Promise.all([results, unlessAborted(giveUp, closed).catch(ignore)]);
    // A disk that has stalled may yet come back.
    const idle = Promise.all([this.#journalQueue.whenIdle(), this.#logQueue.whenIdle(), this.#tidied]);
    await clock.isDoneWithin(LONGEST_WAIT_MS, unlessAborted(stopping, idle)).catch(ignore);
    this.#isClosed = true;
  }

  #onEvent(event: StateEvent): void {
    if (this.#isClosed) return;
    const change = changeOf(event);
    if (change?.type === 'ended')
      this.append({
        ...change,
        fences: this.#datedFences(),
        missingLogBytes: this.#logWriter.lostBytes || undefined,
      });
    else if (change) this.append(change);
    const text = event.type === 'ended' ? event.summary : 'message' in event && event.message;
    if (text) void this.#launcherLog.append(Buffer.from(`${event.at} ${text}\n`));
    if (event.type === 'ended') this.#endEvent ??= event;
    if (!this.#endEvent) this.#events?.write(formatLine(event));
  }

  #countGaps(): void {
    const missingLogBytes = this.#logWriter.lostBytes;
    if (missingLogBytes > this.#missingLogBytes) this.append({type: 'gap', missingLogBytes});
    this.#missingLogBytes = missingLogBytes;
  }

  #datedFences(): Fence[] | undefined {
    const {clock} = this.context;
    const offsetMs = clock.date() - clock.now();
    return this.#fences.length > 0 ? this.#fences.map(fence => shiftFence(fence, offsetMs)) : undefined;
  }

  #openResult(path: string | undefined, mode: 'append' | 'replace', what: string): ResultFile | undefined {
    if (path === undefined) return undefined;
    const {clock, stopping, reporter} = this.context;
    const onError = (error: unknown): void => reporter.warn(`Cannot write ${what}: ${messageOf(error)}.`);
    return new ResultFile(path, mode, {disk: this.targets.records.machine.disk, clock, stopping, onError});
  }

  /** The job goes on without the answer if the disk fails or stalls. */
  async #askDisk<Answer>(question: () => Promise<Answer>): Promise<Answer | undefined> {
    if (this.#journalQueue.isStalled) return undefined;
    let answer: Answer | undefined;
    const answered = question().then(value => void (answer = value), ignore);
    const over = Promise.race([answered, this.#journalQueue.whenStalled()]);
    if (!(await this.context.clock.isDoneWithin(LONGEST_WAIT_MS, over))) this.#onDiskError(new DiskStalled());
    return answer;
  }

  #onDiskError(error: unknown): void {
    if (this.#hasWarned || this.#isClosed) return;
    const {isCreated} = this.#journal;
    // `requireReachable` says it better.
    if (!isCreated && this.targets.isDetached) return;
    this.#hasWarned = true;
    const {clock, reporter} = this.context;
    const advice = [adviseOn(error)];
    if (!this.#endEvent) this.#stopCountingGaps = clock.every(GAP_POLL_MS, () => this.#countGaps());
    if (!this.#endEvent && !isCreated && !this.#header.launcher.isEmbedded)
      advice.push(
        `Until then \`launch stop\` cannot find it: use Ctrl-C, or kill ${this.#header.launcher.pid}.`,
      );
    const subject = this.#endEvent ? "The job's record" : 'The job goes on, but its record';
    reporter.warn(`${subject} and logs may be incomplete (${messageOf(error)}). ${advice.join(' ')}`);
  }
}
