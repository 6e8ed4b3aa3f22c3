import {
  closeSync,
  constants,
  existsSync,
  mkdirSync,
  openSync,
  rmSync,
  truncateSync,
  writeFileSync,
  type Stats,
} from 'node:fs';
import {join} from 'node:path';
import {systemClock} from '../../system/clock.ts';
import {namesIn, readIfPossible, statOf} from '../../system/files/reading.ts';
import {findProgram} from '../../system/processes/programs.ts';
import {sendSignal} from '../../system/processes/table.ts';
import {runTool, type ExecContext} from '../host/run-tool.ts';
import type {StackDump} from '../system.ts';
import hook from './launch_hook.py';
import loader from './sitecustomize.py';

const PY_SPY_TIMEOUT_MS = 10_000;
const DUMP_POLLS = {count: 80, everyMs: 50};
const MAX_DUMP_LENGTH = 64 * 1024;

const hookFolder = (scratch: string): string => join(scratch, 'stacks');
const dumpPath = (scratch: string, pid: number): string => join(hookFolder(scratch), `${pid}.stacks`);

/** The hook makes this file when its script takes MPI into use. */
export const mpiNotePath = (scratch: string): string => join(hookFolder(scratch), 'mpi');

const collectivesPath = (scratch: string, session: number): string =>
  join(hookFolder(scratch), `${session}.collectives`);

/** Makes a Python that starts in this place able to dump its stacks. Unless the hook `isInherited`, it then hides. */
export function withStackHook(context: ExecContext, scratch: string, isInherited: boolean): ExecContext {
  mkdirSync(hookFolder(scratch), {recursive: true});
  if (isInherited) writeFileSync(join(hookFolder(scratch), 'inherited'), '');
  writeFileSync(join(hookFolder(scratch), 'launch_hook.py'), hook);
  writeFileSync(join(hookFolder(scratch), 'sitecustomize.py'), loader);
  const {cwd, env} = context;
  const entries = env.PYTHONPATH ? env.PYTHONPATH.split(':') : [];
  // The working folder stays first, unless its own sitecustomize would then hide ours.
  const isAfterCwd = entries[0] === cwd && !existsSync(join(cwd, 'sitecustomize.py'));
  entries.splice(isAfterCwd ? 1 : 0, 0, hookFolder(scratch));
  return {...context, env: {...env, PYTHONPATH: entries.join(':')}};
}

export const hasHook = ({env}: ExecContext, scratch: string): boolean =>
  env.PYTHONPATH?.includes(hookFolder(scratch)) === true;

/** A script may close our descriptor, and the dump would then go into whatever file has taken its number. */
function hasClosed(pid: number, dump: Stats): boolean {
  const folder = `/proc/${pid}/fd`;
  const descriptors = namesIn(folder);
  const isDump = (name: string): boolean => {
    const file = statOf(join(folder, name));
    return file?.ino === dump.ino && file.dev === dump.dev;
  };
  return descriptors.length > 0 && !descriptors.some(isDump);
}

async function askFaulthandler(pid: number, path: string): Promise<string | undefined> {
  const file = statOf(path);
  if (!file || hasClosed(pid, file)) return undefined;
  truncateSync(path);
  sendSignal(pid, 'SIGURG');
  let dump: string | undefined;
  for (let poll = 0; poll < DUMP_POLLS.count; poll++) {
    await systemClock.sleep(DUMP_POLLS.everyMs);
    const latest = readIfPossible(path);
    if (latest && latest === dump) break;
    dump = latest;
  }
  return dump || undefined;
}

async function askPySpy(pid: number, context: ExecContext): Promise<string | undefined> {
  const pySpy = findProgram(['py-spy'], context.env.PATH, context.cwd);
  const result = pySpy
    ? await runTool([pySpy, 'dump', '--pid', String(pid)], context, PY_SPY_TIMEOUT_MS)
    : undefined;
  return result?.code === 0 ? result.stdout : undefined;
}

/** For a Python that the hook has not reached. The text is as faulthandler would write it. */
async function readMemory(pids: readonly number[], context: ExecContext): Promise<string | undefined> {
  const {findRankPython} = await import('../stacks/rank-python.ts');
  const python = await findRankPython(pids, context);
  const look = await python.look().finally(() => python.close());
  const lines = look?.frames.map(({file, line, name}) => `  File "${file}", line ${line} in ${name}`) ?? [];
  return lines.length > 0
    ? ['Thread "MainThread":', ...lines].join('\n').slice(0, MAX_DUMP_LENGTH)
    : undefined;
}

/** What a rank last wrote of torch's flight recorder. */
export function readCollectives(scratch: string, session: number): string | undefined {
  const path = collectivesPath(scratch, session);
  return (statOf(path)?.size ?? Infinity) <= MAX_DUMP_LENGTH ? readIfPossible(path) : undefined;
}

/** To open and close the pipe is the request. Only a rank that has loaded torch.distributed listens. */
async function askRecorder(pid: number, session: number, scratch: string): Promise<string | undefined> {
  try {
    rmSync(collectivesPath(scratch, session), {force: true});
    closeSync(
      openSync(join(hookFolder(scratch), `${pid}.requests`), constants.O_WRONLY | constants.O_NONBLOCK),
    );
  } catch {
    return undefined;
  }
  for (let poll = 0; poll < DUMP_POLLS.count && !existsSync(collectivesPath(scratch, session)); poll++)
    await systemClock.sleep(DUMP_POLLS.everyMs);
  return readCollectives(scratch, session);
}

/** The stacks and the collectives of a rank's first Python process, which may be below a wrapper script. */
export async function dumpStacks(
  pids: readonly number[],
  context: ExecContext,
  scratch: string,
): Promise<StackDump> {
  const [leader] = pids;
  if (leader === undefined) return {};
  const pid = pids.find(candidate => existsSync(dumpPath(scratch, candidate))) ?? leader;
  // This comes first, since the signal that asks for the stacks can wake a rank from a pause.
  const collectives = await askRecorder(pid, leader, scratch);
  const dump =
    (await askPySpy(pid, context)) ??
    (await askFaulthandler(pid, dumpPath(scratch, pid))) ??
    (await readMemory(pids, context));
  return {dump: dump?.slice(-MAX_DUMP_LENGTH), collectives};
}
