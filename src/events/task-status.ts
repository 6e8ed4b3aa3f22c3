import * as v from 'valibot';
import {TrainingProgress} from '../diagnosis/progress/report.ts';
import {withoutFullStop} from '../text/wording.ts';

const TASK_REASONS = [
  'exit code',
  'signal',
  'time limit',
  'resources exceeded',
  'input missing',
  'output missing',
  'transfer failed',
  'host lost',
  'retries used up',
  'stopped',
] as const;
export type TaskReason = (typeof TASK_REASONS)[number];

const absent = <Schema extends v.GenericSchema>(schema: Schema): v.NullishSchema<Schema, null> =>
  v.nullish(schema, null);

/** Where a task stands. The journal leaves out what is null. */
export const TaskProgress = v.object({
  /** `lost` is never written: it is how `running` reads once the launcher is gone. */
  state: v.optional(v.picklist(['queued', 'running', 'succeeded', 'failed', 'canceled', 'lost']), 'queued'),
  host: absent(v.string()),
  slots: v.optional(v.array(v.number()), () => []),
  attempts: v.optional(v.number(), 0),
  exitCode: absent(v.number()),
  reason: absent(v.picklist(TASK_REASONS)),
  /** What is behind the reason, in words. */
  detail: absent(v.string()),
  runTimeSeconds: absent(v.number()),
  peakMemoryBytes: absent(v.number()),
  /** The folder that its outputs came back to. */
  outputs: absent(v.string()),
  /** The folder on its host in which its outputs wait, if it has finished and they have not all come back. */
  unfetchedIn: v.optional(v.string()),
  /** What a function returned. */
  result: v.optional(v.unknown()),
  /** Of its latest attempt. An event has it only once that has ended, and if its output told of any. */
  progress: v.optional(TrainingProgress),
  /** The earlier job in which it succeeded, if this one resumes that. */
  ranIn: absent(v.string()),
});
export type TaskChange = v.InferInput<typeof TaskProgress>;

/** In a job's status, a task that a matrix has made has that matrix's values. */
export type TaskStatus = {name: string; matrix?: Record<string, string>} & v.InferOutput<typeof TaskProgress>;

export const toTaskStatus = (name: string, change: TaskChange): TaskStatus => ({
  name,
  ...v.parse(TaskProgress, change),
});

export const hasEnded = ({state}: TaskStatus): boolean => state !== 'queued' && state !== 'running';

/** The detail of an exit code or a signal names it already. */
export function describeReason({reason, detail}: Pick<TaskChange, 'reason' | 'detail'>): string {
  const parts = detail && (reason === 'exit code' || reason === 'signal') ? [detail] : [reason, detail];
  return withoutFullStop(parts.filter(Boolean).join(': '));
}
