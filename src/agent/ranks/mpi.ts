import {closeSync, constants, existsSync, openSync, readSync} from 'node:fs';
import {basename, resolve} from 'node:path';
import type {ProcessSpec} from '../../protocol/messages.ts';
import {systemClock} from '../../system/clock.ts';
import {attempt} from '../../system/files/attempt.ts';
import {statOf} from '../../system/files/reading.ts';
import type {ExecContext} from '../host/run-tool.ts';
import type {RankProcess} from '../system.ts';
import {hasHook, mpiNotePath} from './stacks.ts';

// With no mpirun, MPI_Init succeeds, and makes each process a world of its own. The job would then exit 0.

/** A program's imports, and the names that it links to, come early in its file. */
const MAX_READ_BYTES = 1024 ** 2;
const MAX_FILES = 16;
const MAX_WORDS = 256;
const POLL_MS = 1000;

const MPI_IMPORT = /^(from|import) +mpi4py\b/m;
const MPI_SYMBOL = /\0(MPI_Init(_thread)?|mpi_init(_thread)?(_f08)?_)\0/;
const MPI_LAUNCHER = /(^|\/)(mpirun|mpiexec|srun)\b/;

function readStart(path: string): string {
  const bytes = Buffer.allocUnsafe(Math.min(statOf(path)?.size ?? 0, MAX_READ_BYTES));
  let length = 0;
  attempt(() => {
    const file = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
    attempt(() => (length = readSync(file, bytes)));
    closeSync(file);
  });
  return bytes.toString('latin1', 0, length);
}

/** Data that is only named, such as a checkpoint, is not read. Nor is a library: PyTorch's may link to MPI, and never use it. */
function isProgram(path: string): boolean {
  const file = /\.so\b/.test(path) ? undefined : statOf(path);
  return file?.isFile() === true && (/\.(py|sh)$/.test(path) || (file.mode & constants.S_IXUSR) !== 0);
}

/** The first MPI program that these words name, or that a shell script among them does. */
function findMpiProgram(words: readonly string[], cwd: string, isInScript = false): string | undefined {
  if (words.some(word => MPI_LAUNCHER.test(word))) return undefined;
  const paths = [...new Set(words)].slice(0, MAX_WORDS).map(word => resolve(cwd, word));
  for (const path of paths.filter(isProgram).slice(0, MAX_FILES)) {
    const text = readStart(path);
    if ((text.startsWith('\x7fELF') ? MPI_SYMBOL : MPI_IMPORT).test(text)) return basename(path);
    if (isInScript || !(path.endsWith('.sh') || /^#!.*sh\b/.test(text))) continue;
    const found = findMpiProgram(text.replace(/^\s*#.*/gm, '').match(/[\w./+-]+/g) ?? [], cwd, true);
    if (found !== undefined) return found;
  }
  return undefined;
}

/** Under `srun --mpi=pmix launch`, a node's one rank takes the place of the task that Slurm has started. */
const hasMpiRuntime = ({variables}: ProcessSpec, {env}: ExecContext): boolean =>
  env.PMIX_RANK !== undefined && variables.LOCAL_WORLD_SIZE === '1';

/** Warns if rank 0 of several is an MPI program. A Python says so itself, through launch_hook.py. Others are read. */
export function watchForMpi(
  {spec, process}: {spec: ProcessSpec; process: RankProcess},
  {context, scratch}: {context: ExecContext; scratch: string},
  warn: (message: string) => void,
): void {
  const {RANK: rank, WORLD_SIZE: size = '1'} = spec.variables;
  if (rank !== '0' || size === '1' || hasMpiRuntime(spec, context)) return;
  const warnOf = (program: string): void =>
    warn(
      `${program} uses MPI, and launch is no MPI runtime: MPI sees ${size ?? ''} separate jobs of one rank each. To have it see one job, start it with mpirun.`,
    );
  const program =
    spec.argv[1] === '-u' && hasHook(context, scratch) ? undefined : findMpiProgram(spec.argv, context.cwd);
  if (program !== undefined) return warnOf(program);
  let hasWarned = false;
  const look = (): void => {
    if (hasWarned || !existsSync(mpiNotePath(scratch))) return;
    hasWarned = true;
    warnOf('the script');
  };
  const stopLooking = systemClock.every(POLL_MS, look);
  void process.exit.then(look).finally(stopLooking);
}
