import {launchFailure, type Failure, type FailureKind} from '../diagnosis/failure.ts';
import {streamsToRead} from '../diagnosis/outcome.ts';
import {describeReason, type TaskReason} from '../events/task-status.ts';
import type {JobRecord} from '../records/job-record.ts';
import {taskLogPath} from '../records/paths.ts';
import {stateAfterStop} from '../run/controls.ts';
import type {Interruption, Verdict} from '../run/recorded.ts';
import type {Shipping} from '../shipping/spec.ts';
import {groupBy} from '../text/group-by.ts';
import {plural} from '../text/wording.ts';
import type {FailedTask, TaskLedger} from './task-ledger.ts';
import type {Task} from './task.ts';

type RecordOfLogs = Pick<JobRecord, 'id' | 'logs' | 'hasLog'>;

const EXIT_TASKS_FAILED = 1;
const SHOWN = {groups: 6, names: 3, fixes: 3, excerptLines: 10};

const KINDS: Partial<Record<TaskReason, FailureKind>> = {
  'time limit': 'hang',
  'resources exceeded': 'out-of-memory',
  'host lost': 'host-lost',
  'input missing': 'launch',
  'transfer failed': 'launch',
};

const failureOf = ({task, host, outcome}: FailedTask): Failure => ({
  kind: (outcome.reason && KINDS[outcome.reason]) ?? outcome.symptom?.kind ?? 'exit',
  host: host ?? null,
  rank: null,
  message: `${task.name}: ${describeReason(outcome)}`,
});

function nameTasks(tasks: readonly Task[]): string {
  const names = tasks
    .slice(0, SHOWN.names)
    .map(({name}) => name)
    .join(', ');
  return tasks.length > SHOWN.names ? `${names} and ${tasks.length - SHOWN.names} more` : names;
}

const describeDoubts = (tasks: readonly Task[]): string[] =>
  tasks.length === 0
    ? []
    : [`Check the results of ${nameTasks(tasks)}: a host's cache was cleaned meanwhile.`];

/** How programs say that a file or a module is not where they look. */
const MISSES_FILE = /no such file|not found|no module named|cannot find|can't open|cannot open/i;

const missesFile = ({outcome: {hadOwnFolder, symptom}}: FailedTask): boolean =>
  hadOwnFolder === true &&
  symptom !== undefined &&
  MISSES_FILE.test([symptom.message, ...symptom.excerpt].join('\n'));

function advise(id: string, failed: readonly FailedTask[], {syncs}: Shipping): string[] {
  const waiting = failed.filter(({isUnfetched}) => isUnfetched);
  const resume = `launch batch --resume ${id}`;
  const job = waiting[0]?.outcome.ranIn ?? id;
  const fetch = `The outputs of ${plural(waiting.length, 'finished task')} wait on the hosts: launch fetch ${job} brings them back, and so does --resume.`;
  const next =
    !syncs && failed.some(missesFile)
      ? `Try: ${resume} --sync, as a folder of a task's own has only a part of the working folder without it.`
      : `Try: ${resume} runs only what has not succeeded.`;
  return waiting.length > 0 ? [fetch, next] : [next];
}

/** Like failures share a line, and the first is shown in full. */
function summarizeFailures(record: RecordOfLogs, failed: readonly FailedTask[], total: number): string {
  const {id, logs} = record;
  const inOrder = failed.toSorted((a, b) => a.task.index - b.task.index);
  const likeness = ({outcome}: FailedTask): string =>
    `${outcome.exitCode ?? ''} ${describeReason(outcome).replace(/\d+/g, '#')}`;
  const groups = [...groupBy(inOrder, likeness).values()];
  const others = groups.slice(SHOWN.groups).flat().length;
  const lines = groups.slice(0, SHOWN.groups).flatMap((alike, position) => {
    const excerpt = position === 0 ? (alike[0].outcome.symptom?.excerpt ?? []) : [];
    return [
      `${nameTasks(alike.map(({task}) => task))}: ${describeReason(alike[0].outcome)}`,
      ...excerpt.slice(-SHOWN.excerptLines).map(line => `| ${line}`),
    ];
  });
  const log = inOrder
    .slice(0, 1)
    .flatMap(({task, attempts, outcome}) =>
      streamsToRead(outcome.symptom).map(stream => taskLogPath(logs, task.name, attempts - 1, stream)),
    )
    .find(path => record.hasLog(path));
  return [
    `Job ${id} failed: ${failed.length} of ${plural(total, 'task')} did not succeed`,
    ...lines,
    ...(others > 0 ? [`and ${others} more, which \`launch status ${id}\` lists`] : []),
    ...(log === undefined ? [] : [`Log: ${log}`]),
  ].join('\n');
}

export function concludeBatch(
  record: RecordOfLogs,
  {tasks, carriedOver, counts, failed, doubtful}: TaskLedger,
  {cancellation, refusal}: Interruption,
  shipping: Shipping,
  fixes: readonly string[],
): Verdict {
  const {id} = record;
  const succeeded = carriedOver + counts.succeeded;
  const total = carriedOver + tasks.length;
  const doubts = describeDoubts(doubtful);
  if (succeeded === total)
    return {
      state: 'succeeded',
      exitCode: 0,
      summary: [`Job ${id} is done: ${plural(total, 'task')} succeeded.`, ...doubts].join('\n'),
    };
  if (cancellation) {
    const {exitCode, reason} = cancellation;
    const rest = `${succeeded} of ${total} succeeded. For the rest: launch batch --resume ${id}`;
    return {
      state: stateAfterStop(cancellation),
      exitCode,
      summary: [`Job ${id} was stopped: ${reason}.`, rest, ...doubts].join('\n'),
    };
  }
  if (refusal) {
    const {exitCode, message} = refusal;
    const failure = launchFailure(message);
    return {state: 'failed', exitCode, failure, summary: `Job ${id} failed: it could not run\n${message}`};
  }
  const summary = [
    summarizeFailures(record, failed, total),
    ...doubts,
    ...fixes.slice(0, SHOWN.fixes).map(fix => `Try: ${fix}`),
    ...advise(id, failed, shipping),
  ].join('\n');
  return {state: 'failed', exitCode: EXIT_TASKS_FAILED, failure: failed[0] && failureOf(failed[0]), summary};
}
