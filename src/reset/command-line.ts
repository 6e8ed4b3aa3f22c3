import {readFileSync, readlinkSync} from 'node:fs';
import {resolve} from 'node:path';
import {readIfPossible} from '../system/files/reading.ts';
import {findProgram, isExecutable} from '../system/processes/programs.ts';
import {readProcess, type ProcessInfo} from '../system/processes/table.ts';
import {UsageError, messageOf} from '../text/errors.ts';
import {parseAssignments} from '../text/variables.ts';

/** How to start a process again that something else started. */
export interface ProcessCommand {
  readonly original: ProcessInfo;
  readonly program: string;
  readonly argv: readonly string[];
  readonly env: Readonly<Record<string, string>>;
  readonly cwd: string;
}

const readWords = (path: string): string[] => readFileSync(path, 'utf8').split('\0').slice(0, -1);

function checkOwner(pid: number): void {
  const uid = Number(/^Uid:\s+(\d+)/m.exec(readIfPossible(`/proc/${pid}/status`) ?? '')?.[1]);
  // Even for root, which would start it again as root.
  if (uid !== process.getuid?.())
    throw new UsageError(
      `Process ${pid} belongs to another user (uid ${uid}). Run launch reset as that user.`,
    );
}

function readCommand(pid: number): ProcessCommand {
  const original = readProcess(pid);
  if (!original || original.isZombie)
    throw new UsageError(`Process ${pid} ${original ? 'has already ended' : 'does not exist'}. Check -p.`);
  checkOwner(pid);
  try {
    const argv = readWords(`/proc/${pid}/cmdline`);
    const env = parseAssignments(readWords(`/proc/${pid}/environ`));
    const cwd = readlinkSync(`/proc/${pid}/cwd`);
    const name = argv[0] ?? '';
    // The name it was called by matters: a virtual environment's Python is a link to one outside it.
    const named = name.includes('/')
      ? [resolve(cwd, name)].find(isExecutable)
      : findProgram([name], env.PATH, cwd);
    return {original, argv, env, cwd, program: named ?? readlinkSync(`/proc/${pid}/exe`)};
  } catch (error) {
    throw new UsageError(`Cannot read how process ${pid} was started: ${messageOf(error)}.`);
  }
}

function parentsOf(pid: number): number[] {
  const parent = readProcess(pid)?.parent ?? 0;
  return parent > 0 ? [parent, ...parentsOf(parent)] : [];
}

/** A list from pgrep also holds the data loaders. A process that descends from another in it is that one's to start. */
export function readCommands(pids: readonly number[]): ProcessCommand[] {
  const ours = [process.pid, ...parentsOf(process.pid)].find(pid => pids.includes(pid));
  if (ours !== undefined)
    throw new UsageError(
      `Process ${ours} is this supervisor, or started it. List only the training processes.`,
    );
  return pids.filter(pid => !parentsOf(pid).some(ancestor => pids.includes(ancestor))).map(readCommand);
}
