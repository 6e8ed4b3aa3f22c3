import type {Progress} from '../events/reporter.ts';
import {describeReason, toTaskStatus, type TaskChange} from '../events/task-status.ts';
import type {Stream} from '../protocol/messages.ts';
import {taskLogPath} from '../records/paths.ts';
import type {LoggedStream} from '../run/logged-stream.ts';
import type {RecordedRun} from '../run/recorded.ts';
import {deferred, ignore, unlessAborted, type Cancel} from '../system/promises.ts';
import {formatSize} from '../text/quantities.ts';
import {withoutFullStop} from '../text/wording.ts';
import {judgeAttempt, type Outcome, type Tally} from './outcome.ts';
import type {BatchSpec, Unfetched} from './spec.ts';
import {TaskWatch} from './task-watch.ts';
import type {Task} from './task.ts';

/** Most fetches are over at once, and would only fill the record. */
const SLOW_FETCH_MS = 500;

/** One start of a task. */
export interface TaskAttempt {
  readonly task: Task;
  readonly number: number;
  /** A failure now would be its last. */
  readonly isLastTry: boolean;
  runsAgainAfter(outcome: Outcome): boolean;
  /** TaskVine moves a task from a worker that it has lost. */
  moveTo(host: string): void;
  /** It has done its work, and its outputs are in this folder of its host until they have come back. */
  noteFinished(folder: string): void;
  /** Resolves once the chunk is in the log. */
  write(stream: Stream, chunk: Buffer): Promise<void>;
  /** Resolves to whether the task is to run again. */
  end(outcome: Outcome): Promise<boolean>;
}

export interface FailedTask {
  readonly task: Task;
  readonly host?: string;
  readonly attempts: number;
  readonly outcome: Outcome;
  /** It has finished, and its outputs wait on its host. */
  readonly isUnfetched: boolean;
}

/** A task that has not ended. */
interface OpenTask {
  tally: Tally;
  attempts: number;
  host?: string;
  slots?: number[];
  /** Of its last attempt, once that has ended. */
  progress?: TaskChange['progress'];
  /** Set while it lacks only its outputs. Each change says so, for a later `--resume`. */
  finished?: TaskChange;
}

const toChange = ({job, host, folder, outputs}: Unfetched): TaskChange => ({
  host,
  exitCode: 0,
  unfetchedIn: folder,
  outputs,
  ranIn: job,
});

/** Adds what stays on the host, and how to get it. */
function describeDetail(
  {detail, kept}: Outcome,
  {host = '', finished}: OpenTask,
  id: string,
): string | undefined {
  if (!kept && !finished) return detail;
  const size = typeof kept?.bytes === 'number' ? ` (${formatSize(kept.bytes)})` : '';
  const where = `stays in ${host}:${finished?.unfetchedIn ?? kept?.path ?? ''}${size}`;
  const fate = kept?.inContainer
    ? 'but goes with its container'
    : `and \`launch fetch ${finished?.ranIn ?? id} .\` brings it back`;
  const note = `what was not fetched ${where}, ${fate}`;
  return detail === undefined ? note : `${withoutFullStop(detail)}; ${note}`;
}

function describeFailedAttempt(
  task: Task,
  {host = '', tally}: OpenTask,
  outcome: Outcome,
  isLast: boolean,
): string | undefined {
  const {reason, loss} = outcome;
  if (reason === undefined || reason === 'stopped' || reason === 'host lost') return undefined;
  const next =
    loss === undefined
      ? `Next is retry ${tally.failures} of ${task.retries}.`
      : 'What was shipped for it had gone, so it runs again, and spends no retry.';
  return `Task ${task.name} failed on ${host}: ${describeReason(outcome)}.${isLast ? '' : ` ${next}`}`;
}

/** It may have had all that it needed by then, and be days of work. So it is neither run again nor trusted in silence. */
const describeDoubt = ({reason, loss}: Outcome): string | undefined =>
  reason === undefined && loss !== undefined ? `check its result, since while it ran, ${loss}` : undefined;

/** Where every task stands, whatever the engine. Each change is an event. */
export class TaskLedger {
  /** The tasks that this job has to run. */
  readonly tasks: readonly Task[];
  /** How many more succeeded in the job that this one resumes. */
  readonly carriedOver: number;
  readonly failed: FailedTask[] = [];
  /** They have exited 0, but lost what was shipped for them as they ran. */
  readonly doubtful: Task[] = [];
  readonly counts = {running: 0, succeeded: 0};
  /** Whether the outputs of any task have come back. */
  hasOutputs = false;
  readonly #open = new Map<Task, OpenTask>();
  readonly #done = deferred();
  readonly #watch: TaskWatch;

  /** Settles when no task is left to run. */
  readonly done = this.#done.promise;

  constructor(
    {
      tasks,
      succeeded,
      unfetched,
      progressPattern,
    }: Pick<BatchSpec, 'tasks' | 'succeeded' | 'unfetched' | 'progressPattern'>,
    private readonly recorded: RecordedRun,
  ) {
    this.#watch = new TaskWatch({progressPattern}, recorded);
    const finishedAs = (key: string): TaskChange | undefined => {
      const earlier = unfetched?.get(key);
      return earlier && toChange(earlier);
    };
    recorded.record.append({
      type: 'tasks',
      tasks: tasks.map(({name, key, matrix}) => ({
        name,
        key,
        matrix,
        progress: succeeded.get(key) ?? finishedAs(key),
      })),
    });
    this.tasks = tasks.filter(({key}) => !succeeded.has(key));
    this.carriedOver = tasks.length - this.tasks.length;
    for (const task of this.tasks) {
      const finished = finishedAs(task.key);
      const host = finished?.host ?? undefined;
      this.#open.set(task, {tally: {failures: 0, mishaps: 0}, attempts: 0, host, finished});
    }
  }

  /** The tasks that have not ended. */
  get open(): Task[] {
    return [...this.#open.keys()];
  }

  get progress(): Progress {
    const {counts, failed, tasks} = this;
    const done = counts.succeeded + failed.length;
    return {
      text: `${done} of ${tasks.length} done, ${failed.length} failed, ${counts.running} running`,
      share: done / tasks.length,
    };
  }

  begin(task: Task, host: string, slots: readonly number[]): TaskAttempt {
    const {run, output} = this.recorded;
    const open = this.#open.get(task);
    if (!open) throw new Error(`the task ${task.name} was started after its end`);
    const number = open.attempts++;
    open.host = host;
    open.slots = [...slots];
    open.finished = open.progress = undefined;
    this.counts.running++;
    this.#emit(task, open, {state: 'running'});
    const streams: Partial<Record<Stream, LoggedStream>> = {};
    let cancelNote: Cancel = ignore;
    return {
      task,
      number,
      isLastTry: open.tally.failures >= task.retries,
      runsAgainAfter: outcome => judgeAttempt(task, open.tally, outcome).final === undefined,
      moveTo: other => (open.host = other),
      noteFinished: folder => {
        open.finished = {exitCode: 0, unfetchedIn: folder};
        cancelNote = run.clock.after(SLOW_FETCH_MS, () => {
          if (this.#open.has(task)) this.#emit(task, open, {state: 'running'});
        });
      },
      write: (stream, chunk) => {
        this.#watch.accept(task, stream, chunk);
        streams[stream] ??= this.#openStream(task, {host: open.host ?? host, stream, attempt: number});
        return streams[stream].accept(chunk);
      },
      end: async outcome => {
        cancelNote();
        open.progress = this.#watch.end(task);
        // Whoever sees that a task has ended finds its logs whole. A stop does not wait for the disk here.
        const logged = Promise.all(Object.values(streams).map(stream => output.end(stream)));
        await unlessAborted(run.controls.stopping, logged).catch(ignore);
        this.counts.running--;
        return this.#judge(task, outcome);
      },
    };
  }

  /** Ends a task for good, whatever retries it has left. */
  settle(task: Task, outcome: Outcome, message?: string): void {
    const open = this.#open.get(task);
    if (!open) return;
    const {reason, exitCode, runTimeMs, peakMemoryBytes, outputs, result, ranIn} = outcome;
    const state = reason === undefined ? 'succeeded' : reason === 'stopped' ? 'canceled' : 'failed';
    const runTimeSeconds = runTimeMs === undefined ? undefined : Math.round(runTimeMs) / 1000;
    if (state === 'succeeded') {
      this.counts.succeeded++;
      open.finished = undefined;
    }
    const detail = describeDetail(outcome, open, this.recorded.run.id);
    if (state === 'failed')
      this.failed.push({
        task,
        host: open.host,
        attempts: open.attempts,
        outcome,
        isUnfetched: open.finished !== undefined,
      });
    this.hasOutputs ||= outputs !== undefined && ranIn === undefined;
    this.#open.delete(task);
    this.#emit(
      task,
      open,
      {state, reason, detail, exitCode, runTimeSeconds, peakMemoryBytes, outputs, result, ranIn},
      message,
    );
    if (this.#open.size === 0) this.#done.resolve();
  }

  /** Ends all the tasks that are still open. */
  close(outcome: Outcome): void {
    for (const task of this.#open.keys()) this.settle(task, outcome);
  }

  #judge(task: Task, outcome: Outcome): boolean {
    const open = this.#open.get(task);
    if (!open) return false;
    const {tally, final} = judgeAttempt(task, open.tally, outcome);
    const {reason, detail, exitCode} = outcome;
    open.tally = tally;
    const message = describeFailedAttempt(task, open, outcome, final !== undefined);
    const doubt = describeDoubt(outcome);
    if (doubt !== undefined) {
      this.doubtful.push(task);
      this.recorded.run.reporter.warn(`Task ${task.name} exited 0 on ${open.host ?? ''}, but ${doubt}.`);
    }
    if (final) this.settle(task, {...final, detail: doubt ?? final.detail}, message);
    else this.#emit(task, open, {state: 'queued', reason, detail, exitCode}, message);
    return !final;
  }

  #emit({index, name}: Task, open: OpenTask, change: TaskChange, message?: string): void {
    const {host, slots, attempts, finished, progress} = open;
    const task = toTaskStatus(name, {
      host,
      slots,
      attempts,
      ...(progress && {progress}),
      ...change,
      ...finished,
      outputs: change.outputs ?? finished?.outputs,
    });
    this.recorded.run.reporter.emit({type: 'task', index, task, ...(message !== undefined && {message})});
  }

  #openStream({name}: Task, source: {host: string; stream: Stream; attempt: number}): LoggedStream {
    const {record, output} = this.recorded;
    const path = taskLogPath(record.logs, name, source.attempt, source.stream);
    return output.open(path, {...source, task: name});
  }
}
