import {coloredPrefix} from '../../console/prefixes.ts';
import type {Screen} from '../../console/screen.ts';
import {hasEnded, type TaskStatus} from '../../events/task-status.ts';
import type {Options} from '../../options/options.ts';
import {taskLogPath} from '../../records/paths.ts';
import type {Records} from '../../records/records.ts';
import type {JobStatus} from '../../records/status.ts';
import {UsageError} from '../../text/errors.ts';
import {didYouMean, quote} from '../../text/wording.ts';
import {paintsOf, type LogSelection, type LogSource, type Selected} from './source.ts';

/** How far a task's logs have been printed. */
interface Cursor {
  attempt: number;
  logs?: Omit<LogSource, 'isOver'>[];
}

function readSelection({id, tasks = []}: JobStatus, options: Options): (task: TaskStatus) => boolean {
  if (options.has('rank')) throw new UsageError(`Job ${id} is a batch, and has no ranks. Use --task NAME.`);
  const known = new Set(tasks.map(({name}) => name));
  const names = options.get('task');
  const unknown = names.find(name => !known.has(name));
  if (unknown !== undefined)
    throw new UsageError(
      `Job ${id} has no task ${quote(unknown)}.${didYouMean(unknown, known) || ` \`launch status ${id}\` lists them.`}`,
    );
  const hosts = options.get('host')?.map(({name}) => name);
  return ({name, host}) =>
    (names.length === 0 || names.includes(name)) && (hosts?.includes(host ?? '') ?? true);
}

/** `launch logs` for a batch: each task's latest attempt, and with `--follow` every one that comes after. */
export class TaskLogs implements LogSelection {
  readonly #isSelected: (task: TaskStatus) => boolean;
  readonly #onlyAttempt: number | undefined;
  readonly #cursors: Cursor[];
  readonly #paints: ReturnType<typeof paintsOf>;
  /** The folder of logs of this job, and of each earlier one in which a task succeeded. */
  readonly #folders = new Map<string, string>();

  constructor(
    private readonly first: JobStatus,
    private readonly records: Records,
    private readonly options: Options,
    screen: Screen,
  ) {
    this.#paints = paintsOf(options, screen);
    this.#isSelected = readSelection(first, options);
    this.#onlyAttempt = options.get('attempt');
    this.#cursors = (first.tasks ?? []).map(({attempts}) => ({
      attempt: this.#onlyAttempt ?? Math.max(0, attempts - 1),
    }));
  }

  async next({tasks = []}: JobStatus): Promise<Selected> {
    const sources: LogSource[] = [];
    for (const [index, task] of tasks.entries()) {
      // A batch that has just begun may not have listed its tasks at first.
      const cursor = (this.#cursors[index] ??= {attempt: this.#onlyAttempt ?? 0});
      const attempts = Math.min(task.attempts, (this.#onlyAttempt ?? Infinity) + 1);
      while (cursor.attempt < attempts && this.#isSelected(task)) {
        cursor.logs ??= await this.#listLogs(task, index, cursor.attempt);
        const isOver =
          !this.options.has('follow') || task.state !== 'running' || cursor.attempt < task.attempts - 1;
        sources.push(...cursor.logs.map(log => ({...log, isOver})));
        if (!isOver) break;
        cursor.attempt++;
        cursor.logs = undefined;
      }
    }
    const mayHaveMore =
      !this.options.has('task') || tasks.some(task => this.#isSelected(task) && !hasEnded(task));
    return {sources, mayHaveMore};
  }

  async #listLogs(
    {name, ranIn}: TaskStatus,
    index: number,
    attempt: number,
  ): Promise<Omit<LogSource, 'isOver'>[]> {
    const {options} = this;
    const logs = ranIn === null ? this.first.logs : await this.#logsOf(ranIn);
    const bare = options.get('task').length === 1 ? undefined : '';
    return (['stdout', 'stderr'] as const).map(stream => {
      const prefix = options.has('no-prefix') ? bare : coloredPrefix(name, index, this.#paints[stream]);
      return {
        job: ranIn ?? this.first.id,
        folder: logs,
        path: taskLogPath(logs, name, attempt, stream),
        stream,
        prefix,
      };
    });
  }

  async #logsOf(id: string): Promise<string> {
    const logs = this.#folders.get(id) ?? this.records.paths.logs(await this.records.readHeader(id));
    this.#folders.set(id, logs);
    return logs;
  }
}
