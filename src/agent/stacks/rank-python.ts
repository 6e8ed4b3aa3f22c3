import {readFrames} from '../../diagnosis/stacks.ts';
import {isHelper, isWrapper, type Look} from '../../diagnosis/waiting.ts';
import {readIfPossible} from '../../system/files/reading.ts';
import {findProgram} from '../../system/processes/programs.ts';
import {hasProcessTable} from '../../system/processes/table.ts';
import {codeOf} from '../../text/errors.ts';
import {runTool, type ExecContext} from '../host/run-tool.ts';
import {PythonMemory, UnknownPython} from './python-memory.ts';
import {Sources} from './sources.ts';

const MAX_PROCESSES = 64;
const PY_SPY_TIMEOUT_MS = 5000;

/** The Python that does a rank's work. */
interface RankPython {
  readonly hasTorch: boolean;
  /** It could not be opened yet, and holds nothing. It is to be looked for again. */
  readonly isProvisional?: boolean;
  /** Nothing if the stack changed too fast, or the process has ended. */
  look(): Promise<Look | undefined>;
  close(): Promise<void>;
}

const stateOf = (pid: number): string =>
  /.*\) (\S)/s.exec(readIfPossible(`/proc/${pid}/stat`) ?? '')?.[1] ?? '';

/** The driver that it waits for may hold the lock on its memory, and would then hold us too. */
const STUCK: Look = {frames: [], source: '', state: 'D'};

const withoutStack = (look: Look): RankPython => ({
  hasTorch: false,
  look: () => Promise.resolve(look),
  close: () => Promise.resolve(),
});

const unreadable = (problem: string): Look => ({frames: [], source: '', state: '', problem});

function withMemory(pid: number, memory: PythonMemory): RankPython {
  const sources = new Sources(pid);
  return {
    hasTorch: memory.hasTorch,
    close: () => memory.close(),
    async look() {
      const state = stateOf(pid);
      if (state === 'D') return STUCK;
      const frames = await memory.readStack();
      return frames && {frames, state, source: frames[0] ? await sources.lineAt(frames[0]) : ''};
    },
  };
}

function withPySpy(pid: number, problem: string, context: ExecContext): RankPython {
  const pySpy = findProgram(['py-spy'], context.env.PATH, context.cwd);
  if (!pySpy) return withoutStack(unreadable(`${problem}, and py-spy is not on the PATH`));
  const argv = [pySpy, 'dump', '--nonblocking', '--full-filenames', '--pid', String(pid)];
  return {
    hasTorch: false,
    close: () => Promise.resolve(),
    async look() {
      const {code, stdout} = await runTool(argv, context, PY_SPY_TIMEOUT_MS);
      if (code !== 0) return unreadable(`${problem}, and py-spy failed`);
      return {frames: readFrames(stdout), source: '', state: stateOf(pid)};
    },
  };
}

async function openProcess(pid: number, context: ExecContext): Promise<RankPython | undefined> {
  if (!hasProcessTable()) return withPySpy(pid, 'this system has no /proc', context);
  if (stateOf(pid) === 'D') return {...withoutStack(STUCK), isProvisional: true};
  try {
    const memory = await PythonMemory.open(pid);
    return memory && withMemory(pid, memory);
  } catch (error) {
    if (error instanceof UnknownPython) return withPySpy(pid, `launch cannot read ${error.message}`, context);
    const isRefused = codeOf(error) === 'EACCES' || codeOf(error) === 'EPERM';
    return isRefused ? withPySpy(pid, 'the system lets nobody read its memory', context) : undefined;
  }
}

/** The lower, the likelier it is that this process does the work. */
async function rate(python: RankPython): Promise<number> {
  const look = await python.look().catch(() => undefined);
  if (look && isHelper(look)) return 4;
  if (look && isWrapper(look)) return 3;
  if (look?.problem !== undefined) return 2;
  return python.hasTorch || look === STUCK ? 0 : 1;
}

/** `pids` are a rank's processes, oldest first. Wrappers, monitors and data loaders may be Pythons too. */
export async function findRankPython(pids: readonly number[], context: ExecContext): Promise<RankPython> {
  let best = {python: withoutStack(unreadable('it runs no Python')), rating: Infinity};
  for (const pid of pids.slice(0, MAX_PROCESSES)) {
    const python = await openProcess(pid, context);
    if (!python) continue;
    const rating = await rate(python);
    await (rating < best.rating ? best.python : python).close();
    if (rating < best.rating) best = {python, rating};
    if (rating === 0) break;
  }
  return best.python;
}
