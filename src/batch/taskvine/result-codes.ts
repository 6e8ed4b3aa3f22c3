import {constants} from 'node:os';
import * as v from 'valibot';
import type {TaskReason} from '../../events/task-status.ts';
import {asPassages} from '../../diagnosis/output/lines.ts';
import type {Passage, RankOutcome} from '../../protocol/messages.ts';
import {formatSize} from '../../text/quantities.ts';
import {judgeExit, timedOut, type Outcome} from '../outcome.ts';
import type {Task} from '../task.ts';
import type {VineEnd} from './manager.ts';

/** TaskVine's result codes. With the others, it is the task's own exit that decides. */
const RESULTS: Partial<Record<string, readonly [TaskReason, string]>> = {
  'input missing': ['input missing', 'TaskVine could not read an input'],
  'resource exhaustion': ['resources exceeded', 'it used more than TaskVine had given it'],
  'sandbox exhaustion': ['resources exceeded', 'it used more disk than TaskVine had given it'],
  'max wall time': ['time limit', 'it ran past its timeout'],
  'max end time': ['time limit', 'it ran past its end time'],
  'max retries': ['retries used up', 'TaskVine has tried it as often as it may'],
  forsaken: ['host lost', 'its worker gave it up'],
  unknown: ['host lost', 'TaskVine does not know what became of it'],
  'fixed location missing': ['host lost', 'the worker that had its input is gone'],
  'output transfer error': ['transfer failed', 'TaskVine could not bring an output back'],
  'monitor error': ['transfer failed', "TaskVine's resource monitor sent no report"],
  'library exit': ['exit code', "the library ended. See TaskVine's logs"],
  'missing library': [
    'exit code',
    "the library did not start. The worker's python must be the manager's, with ndcctools",
  ],
  cancelled: ['stopped', 'TaskVine cancelled it'],
};

const Answer = v.pipe(
  v.string(),
  v.parseJson(),
  v.object({value: v.optional(v.unknown()), traceback: v.optional(v.string())}),
);

export function readAnswer({answer}: VineEnd): v.InferOutput<typeof Answer> | undefined {
  const parsed = v.safeParse(Answer, answer);
  return parsed.success ? parsed.output : undefined;
}

function exitOf({result, exitCode}: VineEnd): RankOutcome {
  // The resource monitor reports a signal as a shell would.
  if (result !== 'signal' && !(exitCode > 128 && exitCode < 160))
    return {kind: 'exited', code: exitCode, stoppedByUs: false};
  const number = exitCode % 128;
  const [signal = `signal ${number}`] =
    Object.entries(constants.signals).find(([, known]) => known === number) ?? [];
  return {kind: 'signalled', signal, code: 128 + number, stoppedByUs: false};
}

export interface Returns {
  readonly output: Passage[];
  readonly missing?: {readonly kind: 'input' | 'output' | 'disk'; readonly path: string};
}

/** What `timeout` ends with, after SIGTERM and after SIGKILL. */
const TIMEOUT_CODES = [124, 137];

const wasCutShort = ({work}: Task, end: VineEnd): boolean =>
  work.kind === 'function' ? readAnswer(end) === undefined : TIMEOUT_CODES.includes(exitOf(end).code);

function judge(task: Task, end: VineEnd, {output, missing}: Returns): Outcome {
  const {timeoutMs = Infinity} = task;
  const {memory} = task.needs;
  if (end.runTimeMs >= timeoutMs && wasCutShort(task, end)) return timedOut(timeoutMs);
  // TaskVine has only measured it, unless it labels the tasks.
  if (memory > 0 && task.work.kind !== 'function' && (end.peakMemoryBytes ?? 0) > memory)
    return {
      reason: 'resources exceeded',
      detail: `it used ${formatSize(end.peakMemoryBytes ?? 0)} of memory, and asked for ${formatSize(memory)}`,
    };
  if (missing?.kind === 'disk')
    return {
      reason: 'resources exceeded',
      detail: `it used more than the ${formatSize(task.needs.disk)} of disk that it asked for`,
    };
  const [reason, detail = ''] = RESULTS[end.result] ?? [];
  if (reason)
    return {reason, detail: end.exceeded.length > 0 ? `${detail} (${end.exceeded.join(', ')})` : detail};
  if (missing?.kind === 'input') return {reason: 'input missing', detail: `there is no ${missing.path}`};
  const answer = readAnswer(end);
  if (answer?.traceback !== undefined)
    return judgeExit({
      outcome: {kind: 'exited', code: 1, stoppedByUs: false},
      output: asPassages(answer.traceback),
    });
  const exit = judgeExit({outcome: exitOf(end), output});
  if (exit.reason !== undefined) return exit;
  if (missing) return {reason: 'output missing', detail: missing.path, exitCode: 0};
  if (task.work.kind !== 'function') return exit;
  return answer
    ? {...exit, result: answer.value ?? null}
    : {reason: 'exit code', detail: 'the function ended its process before it returned'};
}

/** Its first look comes before the task's program has started, so until the second it has seen only our shell. */
const MONITOR_INTERVAL_MS = 1000;

export const judgeResult = (task: Task, end: VineEnd, returns: Returns): Outcome => ({
  runTimeMs: end.runTimeMs,
  peakMemoryBytes: end.runTimeMs < MONITOR_INTERVAL_MS ? undefined : (end.peakMemoryBytes ?? undefined),
  ...judge(task, end, returns),
});
