import {existsSync, readdirSync} from 'node:fs';
import {constants} from 'node:os';
import {codeOf} from '../../text/errors.ts';
import {readIfPossible} from '../files/reading.ts';

export interface ProcessInfo {
  readonly pid: number;
  readonly parent: number;
  readonly group: number;
  readonly session: number;
  /** In clock ticks since boot. With the pid, it names one process for good. */
  readonly startTime: number;
  readonly isZombie: boolean;
  /** In an uninterruptible wait, as under a hung driver. Reading its memory could block the reader too. */
  readonly isStuck: boolean;
  /** A zombie's status, as `wait` would give it. */
  readonly waitStatus: number;
}

/** The processes of one machine: the real one, or one in the simulation. */
export interface ProcessTable {
  /** Every process but the zombies and the kernel's own. Empty where there is no /proc. */
  list(): ProcessInfo[];
  read(pid: number): ProcessInfo | undefined;
  /** Signals a process, or with a negative id a group. Returns whether it still exists. */
  signal(pid: number, signal: NodeJS.Signals | 0): boolean;
  /** The value of the first of its variables whose name starts with `name`. */
  readVariable(process: ProcessInfo, name: string): string | undefined;
  /** Its soft limit on file locks. */
  readLockLimit(pid: number): string | undefined;
}

export const hasProcessTable = (): boolean => existsSync('/proc/self/stat');

export function readProcess(pid: number): ProcessInfo | undefined {
  const stat = readIfPossible(`/proc/${pid}/stat`);
  if (!stat) return undefined;
  // The name in brackets can hold anything, so fields are counted from its end. They are numbered as in proc(5).
  const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  const field = (number: number): number => Number(fields[number - 3]);
  return {
    pid,
    parent: field(4),
    group: field(5),
    session: field(6),
    startTime: field(22),
    // A process shows as a zombie once its first thread ends, while the others may still hold a device.
    isZombie: (fields[0] === 'Z' || fields[0] === 'X') && field(20) <= 1,
    isStuck: fields[0] === 'D',
    waitStatus: field(52),
  };
}

/** On a large server these are thousands, and most of /proc. In a container, process 2 is an ordinary one. */
function listKernelThreads(): Set<string> {
  const isKernel = /^2 \(kthreadd\) \S 0 /.test(readIfPossible('/proc/2/stat') ?? '');
  return new Set(isKernel ? readIfPossible('/proc/2/task/2/children')?.split(' ') : []);
}

function listProcesses(): ProcessInfo[] {
  if (!hasProcessTable()) return [];
  const kernelThreads = listKernelThreads();
  return readdirSync('/proc')
    .flatMap(name =>
      /^\d+$/.test(name) && !kernelThreads.has(name) ? (readProcess(Number(name)) ?? []) : [],
    )
    .filter(({isZombie}) => !isZombie);
}

export function sendSignal(pid: number, signal: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(pid, signal);
  } catch (error) {
    return codeOf(error) === 'EPERM';
  }
}

export const systemProcesses: ProcessTable = {
  list: listProcesses,
  read: readProcess,
  signal: sendSignal,
  readVariable({pid, isStuck}, name) {
    const variables = isStuck ? undefined : readIfPossible(`/proc/${pid}/environ`)?.split('\0');
    return variables?.find(variable => variable.startsWith(name))?.replace(/^[^=]*=/, '');
  },
  readLockLimit: pid => /^Max file locks +(\d+)/m.exec(readIfPossible(`/proc/${pid}/limits`) ?? '')?.[1],
};

/** Where there is no /proc, a process gives 0 for its start time, and is known by its pid alone. */
export function isRunning(
  {pid, startTime}: Pick<ProcessInfo, 'pid' | 'startTime'>,
  processes: ProcessTable,
): boolean {
  const found = processes.read(pid);
  return found
    ? found.startTime === startTime && !found.isZombie
    : startTime === 0 && processes.signal(pid, 0);
}

/** How a zombie ended, as a shell would report it. */
export const exitCodeOfZombie = ({waitStatus}: ProcessInfo): number =>
  waitStatus & 0x7f ? 128 + (waitStatus & 0x7f) : waitStatus >> 8;

/** The exit code by which shells report a death by this signal. */
export const exitCodeOfSignal = (signal: NodeJS.Signals): number => 128 + constants.signals[signal];

/** From what Node says of a child that has ended. */
export const exitCodeOfChild = (code: number | null, signal: NodeJS.Signals | null): number =>
  signal ? exitCodeOfSignal(signal) : (code ?? 1);
