import type {Failure, FailureKind} from '../diagnosis/failure.ts';
import {groupBy} from '../input/group-by.ts';
import {plural} from '../input/wording.ts';
import {statOf} from '../os/programs.ts';
import {taskLogPath} from '../store/paths.ts';
import {describeReason, type TaskReason} from '../store/task-status.ts';
import type {FailedTask} from './board.ts';

const SHOWN = {groups: 6, names: 3, excerptLines: 10};

const KINDS: Partial<Record<TaskReason, FailureKind>> = {
  'time limit': 'hang',
  'resources exceeded': 'out-of-memory',
  'host lost': 'host-lost',
  'input missing': 'launch',
  'transfer failed': 'launch',
};

export const failureOf = ({task, host, outcome}: FailedTask): Failure => ({
  kind: (outcome.reason && KINDS[outcome.reason]) ?? outcome.symptom?.kind ?? 'exit',
  host: host ?? null,
  rank: null,
  message: `${task.name}: ${describeReason(outcome)}`,
});

function nameTasks(alike: readonly FailedTask[]): string {
  const names = alike
    .slice(0, SHOWN.names)
    .map(({task}) => task.name)
    .join(', ');
  return alike.length > SHOWN.names ? `${names} and ${alike.length - SHOWN.names} more` : names;
}

/** Like failures share a line, and the first is shown in full. */
export function summarizeFailures(
  id: string,
  failed: readonly FailedTask[],
  total: number,
  logs: string,
): string {
  const inOrder = failed.toSorted((a, b) => a.task.index - b.task.index);
  const likeness = ({outcome}: FailedTask): string =>
    `${outcome.exitCode ?? ''} ${describeReason(outcome).replace(/\d+/g, '#')}`;
  const groups = [...groupBy(inOrder, likeness).values()];
  const others = groups.slice(SHOWN.groups).flat().length;
  const lines = groups.slice(0, SHOWN.groups).flatMap((alike, position) => {
    const excerpt = position === 0 ? (alike[0].outcome.symptom?.excerpt ?? []) : [];
    return [
      `${nameTasks(alike)}: ${describeReason(alike[0].outcome)}`,
      ...excerpt.slice(-SHOWN.excerptLines).map(line => `| ${line}`),
    ];
  });
  const log = inOrder
    .slice(0, 1)
    .flatMap(({task, attempts}) =>
      (['stderr', 'stdout'] as const).map(stream => taskLogPath(logs, task.name, attempts - 1, stream)),
    )
    .find(statOf);
  return [
    `Job ${id} failed: ${failed.length} of ${plural(total, 'task')} did not succeed`,
    ...lines,
    ...(others > 0 ? [`and ${others} more, which \`launch status ${id}\` lists`] : []),
    ...(log === undefined ? [] : [`Log: ${log}`]),
    `Try: launch batch --resume ${id} runs only what has not succeeded.`,
  ].join('\n');
}
