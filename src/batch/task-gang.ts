import {deviceVariables} from '../plan/device-mask.ts';
import type {Accelerator} from '../protocol/host-facts.ts';
import type {GangSpec} from '../protocol/messages.ts';
import type {BatchHost} from './batch-host.ts';
import type {TaskFolder} from './task-folders.ts';
import type {TaskAttempt} from './task-ledger.ts';
import type {TaskWork} from './task.ts';

/** Where one attempt at a task runs. */
export interface TaskSite {
  readonly host: BatchHost;
  readonly slots: readonly number[];
  readonly folder: TaskFolder;
  /** What the task's packed environment changes in the host's variables. */
  readonly activation: Readonly<Record<string, string>>;
}

function argvOf(work: TaskWork, shell: readonly string[]): string[] {
  if (work.kind === 'function') throw new Error('only TaskVine can call a function');
  return work.kind === 'shell' ? [...shell, '-c', '--', work.text] : [...work.argv];
}

/** A task is a gang of one process. */
export function describeTaskGang(
  {task, number}: Pick<TaskAttempt, 'task' | 'number'>,
  {host: {selected, facts}, slots, folder, activation}: TaskSite,
  jobId: string,
  accelerator: Accelerator,
): Omit<GangSpec, 'gang'> {
  const {needs} = task;
  const devices = deviceVariables({...selected, slots}, slots[0], facts.inventory, accelerator);
  const variables = {
    ...activation,
    ...task.env,
    ...devices.variables,
    LAUNCH_JOB_ID: jobId,
    LAUNCH_TASK: task.name,
    LAUNCH_ATTEMPT: String(number),
    LAUNCH_HOST: selected.name,
    LAUNCH_SLOTS: slots.join(),
  };
  const defaults = {
    ...devices.defaults,
    PYTHONUNBUFFERED: '1',
    ...(needs.cores > 0 && {OMP_NUM_THREADS: String(needs.cores)}),
  };
  return {
    processes: [{rank: 0, argv: argvOf(task.work, facts.shell), variables, defaults}],
    slots: [...slots],
    folder: folder.copy && folder.path,
    limits: {
      memoryBytes: needs.memory || undefined,
      // In a folder that tasks share, no one can say whose the files are.
      diskBytes: (folder.copy && needs.disk) || undefined,
    },
  };
}
