import {launchFailure, type Failure} from '../diagnosis/failure.ts';
import {asFinal, type TrainingProgress} from '../diagnosis/progress/report.ts';
import type {EndState} from '../events/events.ts';
import type {Fences} from '../hosts/fences.ts';
import type {PoolHost} from '../hosts/host-keeper.ts';
import type {HostPool} from '../hosts/pool.ts';
import type {Fence} from '../protocol/lease.ts';
import {describeUnattendedRival, noInheritance, type Inheritance} from '../records/inheritance.ts';
import {JobRecord, type RecordContext, type RecordTargets} from '../records/job-record.ts';
import type {Records} from '../records/records.ts';
import type {StacksRequest} from '../records/requests.ts';
import {hasLauncher, type JobStatus} from '../records/status.ts';
import {ignore, onAbort, unlessAborted} from '../system/promises.ts';
import {
  EXIT_BUG,
  EXIT_UNAVAILABLE,
  LaunchError,
  UsageError,
  describeBug,
  type Cancellation,
} from '../text/errors.ts';
import {formatDuration} from '../text/quantities.ts';
import {Adrift, Departure, STOP_REQUEST, Stopped} from './controls.ts';
import type {Hook} from './hooks/hook.ts';
import {runOnHosts, type Witness, type Work} from './lifecycle.ts';
import {RunOutput} from './output.ts';
import {answerRestart} from './restart-answer.ts';
import type {Run} from './run.ts';

const STOPPED_POLL_MS = 200;

/** How a run ended, ready to be recorded and told. */
export interface Verdict {
  readonly state: EndState;
  readonly exitCode: number;
  readonly failure?: Failure;
  readonly summary?: string;
  readonly progress?: TrainingProgress;
}

/** What cut the work short, if anything did. */
export interface Interruption {
  /** The first order to stop, if it came before the work had ended. */
  readonly cancellation?: Cancellation;
  /** Why the work could not run. */
  readonly refusal?: LaunchError;
}

export interface RecordedWork extends Work<void> {
  readonly timeoutMs?: number;
  /** Resolves to the number of the first attempt that follows the request. A `LaunchError` refuses it. */
  restart?(): Promise<number>;
  answerStacks?(request: StacksRequest): Promise<void>;
  /** Called once, when the hosts have been left. */
  conclude(interruption: Interruption): Verdict | Promise<Verdict>;
}

/** Where a job or a batch is written down, and who else is told of it. */
export interface Recording extends RecordTargets {
  readonly hook?: Hook;
  /** Called when a reader of the record can see that the work runs, or waits for devices. */
  readonly onRunning?: () => void;
}

/** What the parts of a job or a batch work with. */
export interface RecordedRun {
  readonly run: Run;
  readonly record: JobRecord;
  readonly output: RunOutput;
}

/**
 * It rejects if `launch stop` could not find this run. An earlier run of the same work that is being stopped may be
 * saving its checkpoint, so it is waited for.
 */
async function inherit(run: Run, record: JobRecord, records: Records): Promise<Inheritance> {
  const {clock, controls, reporter} = run;
  const [first] = await Promise.all([record.findInheritance(), record.requireReachable()]);
  for (const {id, isRepeated} of first.unattended) {
    if (isRepeated) throw new UsageError(describeUnattendedRival(id));
    reporter.warn(describeUnattendedRival(id));
  }
  for (const id of first.running)
    reporter.warn(
      `Job ${id} is still running, and both may write the same files. To end it: launch stop ${id}`,
    );
  for (const id of first.stopping) {
    reporter.say(`Waiting until job ${id} has stopped.`);
    while (await records.readOutline(id).then(({status}) => hasLauncher(status.state), ignore))
      await clock.sleep(STOPPED_POLL_MS, controls.stopping);
  }
  return first.stopping.length === 0 ? first : record.findInheritance();
}

function leaveToSuccessor({id, controls}: Run): void {
  controls.leave(new Departure(`Another launcher has taken job ${id} over.`, EXIT_UNAVAILABLE));
}

/** Keeps in the record what a later job, or `launch stop`, must know of this one's processes. */
class RecordWitness implements Witness {
  readonly inheritance: Promise<Inheritance>;
  cancellation: Cancellation | undefined;
  readonly #stuck = new Set<string>();
  #fences: Fences | undefined;
  #isWorking = true;

  constructor(
    readonly record: JobRecord,
    {records, earlier}: Recording,
    private readonly run: Run,
  ) {
    const {controls} = run;
    this.inheritance = earlier ? Promise.resolve(noInheritance()) : inherit(run, record, records);
    // The work may end before it asks.
    this.inheritance.catch(ignore);
    this.cancellation = controls.cancellation;
    controls.onCancel(cancellation => {
      if (this.#isWorking) this.cancellation ??= cancellation;
    });
  }

  get fences(): Fence[] {
    return this.#fences?.all ?? [];
  }

  watch(pool: HostPool): void {
    this.#fences = pool.fences;
    pool.on('stuck', ({host, reason}) => this.#stuck.add(`${host}: ${reason}`));
    pool.on('adopted', host => void this.onAgent(host));
    pool.on('superseded', () => leaveToSuccessor(this.run));
    pool.on('cleared', host => this.record.noteAgentGone(host));
    pool.on('lost', host => {
      if (!pool.fences.has(host)) this.record.noteAgentGone(host);
    });
  }

  onAgent({listed, facts}: PoolHost): Promise<void> {
    return this.record.noteAgent(listed.name, facts.processSpace);
  }

  onWorkEnd(): void {
    this.#isWorking = false;
  }

  /** Processes that may outlive the run, in words. */
  describeLeftovers(now: number): string[] {
    const fenced = this.fences.map(({host, deadAt}) => {
      const left = formatDuration(Math.max(deadAt - now, 1000));
      return `${host}: it never said that the ranks had ended. They end by themselves within ${left}.`;
    });
    return [...this.#stuck, ...fenced];
  }
}

function concludeBug(id: string, bug: Error): Verdict {
  return {
    state: 'failed',
    exitCode: EXIT_BUG,
    failure: launchFailure(`a bug in rankrun: ${bug.message}`),
    summary: `Job ${id} failed: ${describeBug(bug)}`,
  };
}

/**
 * When it resolves, the record says how the run ended, and names any process that may be left. Or else the launcher
 * has left the job unattended, and `controls.leaving` says why. It never rejects.
 */
export async function runRecorded(
  run: Run,
  recording: Recording,
  terms: RecordContext['terms'],
  makeWork: (recorded: RecordedRun) => RecordedWork,
): Promise<JobStatus> {
  if (!recording.hook) return recordWork(run, recording, terms, makeWork);
  const {EventHooks} = await import('./hooks/event-hooks.ts');
  const hooks = new EventHooks(recording.hook, run);
  const status = await recordWork(run, recording, terms, makeWork);
  await hooks.finish(status.logs);
  return status;
}

async function recordWork(
  run: Run,
  recording: Recording,
  terms: RecordContext['terms'],
  makeWork: (recorded: RecordedRun) => RecordedWork,
): Promise<JobStatus> {
  const {id, clock, controls, reporter} = run;
  let work: RecordedWork | undefined;
  const record: JobRecord = new JobRecord(recording, {
    id,
    terms,
    clock,
    reporter,
    stopping: controls.stopping,
    onStopRequest: () => controls.cancel(STOP_REQUEST),
    onRequest: request => {
      if (request.kind === 'stacks') void work?.answerStacks?.(request).catch(controls.fail);
      else void answerRestart(request.name, work?.restart?.(), record, reporter).catch(controls.fail);
    },
    onSuperseded: () => leaveToSuccessor(run),
  });
  reporter.subscribe(({type}) => {
    if (type === 'running' || type === 'attached' || type === 'waiting')
      void record.flush().then(recording.onRunning);
  });
  const output = new RunOutput(record, reporter);
  const witness = new RecordWitness(record, recording, run);
  onAbort(controls.stopping, () =>
    record.append({
      type: 'stopping',
      exitCode: controls.cancellation?.exitCode,
      reason: controls.cancellation?.reason,
    }),
  );
  let verdict: Verdict | undefined;
  try {
    work = makeWork({run, record, output});
    verdict = await reachVerdict(run, work, witness);
    await unlessAborted(run.overdue.links, output.close()).catch(ignore);
  } catch (error) {
    if (error instanceof Departure) return leave(run, record, error);
    controls.fail(error);
  }
  if (!verdict || controls.bug)
    verdict = concludeBug(id, controls.bug ?? new Error('the run has no verdict'));
  const {state, exitCode, failure = null, summary = null, progress} = verdict;
  record.keepFences(witness.fences);
  reporter.emit({
    type: 'ended',
    state,
    exitCode,
    failure,
    summary,
    leftovers: witness.describeLeftovers(clock.now()),
    kept: record.kept,
    ...(progress && {progress: asFinal(progress)}),
  });
  await record.close(run.overdue.record);
  return record.status;
}

async function leave(run: Run, record: JobRecord, departure: Departure): Promise<JobStatus> {
  run.controls.leave(departure);
  run.reporter.warn(departure.message);
  await record.leave(departure.since ?? run.clock.date(), run.overdue.record);
  return record.status;
}

/** Work that has lost touch with its hosts begins anew, by taking them over. */
async function runUntilOver(run: Run, work: RecordedWork, witness: RecordWitness): Promise<void> {
  for (;;) {
    try {
      await runOnHosts(run, work, witness);
      return;
    } catch (error) {
      if (!(error instanceof Adrift)) throw error;
      await witness.record.checkClaims();
    }
  }
}

async function reachVerdict(run: Run, work: RecordedWork, witness: RecordWitness): Promise<Verdict> {
  run.limitTime(work.timeoutMs);
  let refusal: LaunchError | undefined;
  try {
    await runUntilOver(run, work, witness);
  } catch (error) {
    if (!(error instanceof LaunchError) || error instanceof Departure) throw error;
    if (!(error instanceof Stopped)) refusal = error;
  }
  return work.conclude({cancellation: witness.cancellation, refusal});
}
