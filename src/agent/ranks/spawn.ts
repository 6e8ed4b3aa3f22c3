import {spawn} from 'node:child_process';
import {once} from 'node:events';
import {closeSync} from 'node:fs';
import {join} from 'node:path';
import {Readable, type Writable} from 'node:stream';
import {markVariable, rankLabel} from '../../protocol/marks.ts';
import type {GangSpec, ProcessSpec} from '../../protocol/messages.ts';
import {readIfPossible, statOf} from '../../system/files/reading.ts';
import {findProgram} from '../../system/processes/programs.ts';
import {ignore} from '../../system/promises.ts';
import {codeOf, explainError} from '../../text/errors.ts';
import {definedVariables} from '../../text/variables.ts';
import type {ExecContext} from '../host/run-tool.ts';
import type {Exit, RankProcess} from '../system.ts';
import type {FifoStock, OutputPipe} from './pipes.ts';
import {readCollectives} from './stacks.ts';

/** All that it takes to start one process. */
export interface Launch extends ExecContext {
  readonly argv: readonly string[];
  readonly stdout: OutputPipe;
  readonly stderr: OutputPipe;
  readonly readsStdin: boolean;
  readonly cpus?: readonly number[];
  /** The sockets that hold its devices. A forked rank goes without. */
  readonly holds?: readonly number[];
}

/** A process that leads a session of its own. */
export interface Started {
  readonly pid: number;
  readonly exit: Promise<Exit>;
  readonly stdin?: Writable;
}

export type Starter = (launch: Launch) => Promise<Started>;

export const spawnProcess: Starter = async ({
  argv,
  cwd,
  env,
  stdout,
  stderr,
  readsStdin,
  cpus,
  holds = [],
}) => {
  const pinning = cpus
    ? [findProgram(['taskset'], `${env.PATH ?? ''}:/usr/bin:/bin`) ?? 'taskset', '-c', cpus.join(',')]
    : [];
  const [program = '', ...rest] = [...pinning, ...argv];
  const child = spawn(program, rest, {
    cwd,
    env,
    detached: true,
    stdio: [readsStdin ? 'pipe' : 'ignore', stdout.writeEnd, stderr.writeEnd, ...holds],
  });
  if (child.pid === undefined) throw (await once(child, 'error'))[0];
  const exit = new Promise<Exit>(resolve =>
    child.on('exit', (code, signal) => resolve(signal ? {signal} : {code: code ?? 1})),
  );
  return {pid: child.pid, exit, stdin: child.stdin?.on('error', ignore)};
};

const MAX_ERROR_FILE_BYTES = 256 * 1024;

/** A process that cannot start ends as it would under a shell: with a line on stderr, and 126 or 127. */
function failedStart({argv}: ProcessSpec, cwd: string, error: unknown): RankProcess {
  const isMissing = codeOf(error) === 'ENOENT';
  const missing = statOf(cwd)
    ? 'it, or the interpreter on its #! line, is missing'
    : `its working folder ${cwd} is gone`;
  const reason = isMissing ? missing : explainError(error);
  const line = `launch: cannot start ${argv[0]?.slice(0, 500) ?? ''}: ${reason}\n`;
  return {
    exit: Promise.resolve({code: isMissing ? 127 : 126}),
    stdout: Readable.from([]),
    stderr: Readable.from([Buffer.from(line)]),
    readRemains: () => ({}),
  };
}

export interface RankSite {
  readonly context: ExecContext;
  readonly fifos: FifoStock;
  readonly starter: Starter;
  readonly scratch: string;
  readonly mark: string;
  readonly holds: readonly number[];
}

/** Starts one process of a gang, with its pipes and its variables. */
export async function startRank(spec: ProcessSpec, gang: GangSpec, site: RankSite): Promise<RankProcess> {
  const {argv, cpus, defaults, variables, readsStdin = false} = spec;
  const errorFile = join(site.scratch, `error-${gang.gang}-${spec.rank}.json`);
  const ours = {
    TORCHELASTIC_ERROR_FILE: errorFile,
    [markVariable(site.mark)]: rankLabel(gang.gang, spec.rank),
  };
  const env = definedVariables({...defaults, ...site.context.env, ...ours, ...variables});
  const pipes: OutputPipe[] = [];
  const open = (): OutputPipe => {
    const pipe = site.fifos.open();
    pipes.push(pipe);
    return pipe;
  };
  const readErrorFile = (): string | undefined =>
    (statOf(errorFile)?.size ?? Infinity) <= MAX_ERROR_FILE_BYTES ? readIfPossible(errorFile) : undefined;
  try {
    site.fifos.provide(2 * (gang.processes.length - gang.processes.indexOf(spec)));
    const stdout = open();
    const stderr = open();
    const started = await site.starter({
      cwd: site.context.cwd,
      env,
      argv,
      cpus,
      readsStdin,
      stdout,
      stderr,
      holds: site.holds,
    });
    const readRemains: RankProcess['readRemains'] = () => ({
      errorFile: readErrorFile(),
      collectives: readCollectives(site.scratch, started.pid),
    });
    return {...started, stdout: stdout.reader, stderr: stderr.reader, readRemains};
  } catch (error) {
    for (const {reader} of pipes) reader.destroy();
    return failedStart(spec, site.context.cwd, error);
  } finally {
    for (const {writeEnd} of pipes) closeSync(writeEnd);
  }
}
