import {dirname, resolve} from 'node:path';
import {refuseMisfits} from '../batch/fit.ts';
import {expectsOutsiders, type BatchSpec, type VineOptions} from '../batch/spec.ts';
import {parseTaskFile} from '../batch/task-file/parse.ts';
import type {Resources, Task} from '../batch/task.ts';
import {needsCapacity, select} from '../plan/selection.ts';
import {findEnvironment} from '../shipping/conda.ts';
import {runsInCopy} from '../shipping/spec.ts';
import type {Caller} from '../system/caller.ts';
import {findProgram} from '../system/processes/programs.ts';
import {UsageError} from '../text/errors.ts';
import {groupBy} from '../text/group-by.ts';
import {readConnection} from './connection.ts';
import {readNamedFile, type SpecContext} from './context.ts';
import {refuseDeviceTerms, withDeviceTerms} from './device-terms.ts';
import {readHostSetup} from './environment.ts';
import {firstHosts, readHostSource, readSelection, type Words} from './hosts.ts';
import type {Options} from './options.ts';
import {readShipping} from './shipping.ts';
import {findOtherLaunchers} from './srun-launchers.ts';
import {VINE, namesOf} from './table.ts';

/** The Python beside vine_worker is the one that TaskVine was installed for. */
function findVinePython(options: Options, {cwd, env}: Caller): string {
  const python = options.get('python');
  if (python !== undefined) return python.includes('/') ? resolve(cwd, python) : python;
  const worker = findProgram(['vine_worker'], env.PATH, cwd);
  return findProgram(['python3'], worker && dirname(worker)) ?? 'python3';
}

function readVineOptions(options: Options, caller: Caller): VineOptions | undefined {
  if (options.get('engine') !== 'taskvine') {
    // A config file may hold them for the batches that do use TaskVine.
    const typed = namesOf(VINE).find(name => options.has(name) && options.sourceOf(name) === `--${name}`);
    if (typed) throw new UsageError(`--${typed} is for TaskVine. Add --engine taskvine, or leave it out.`);
    return undefined;
  }
  return {
    python: findVinePython(options, caller),
    port: options.get('vine-port'),
    address: options.get('vine-address'),
    project: options.get('vine-project'),
    passwordFile: options.get('vine-password-file'),
    waitForWorkers: options.get('vine-wait-for-workers'),
    allowsPeers: !options.has('vine-no-peer-transfers'),
    autolabel: options.get('vine-autolabel'),
    autolabelWindow: options.get('vine-autolabel-window'),
    initCommand: options.get('vine-init-command'),
    isSharedFileSystem: options.has('vine-shared-fs'),
  };
}

function checkTasks(tasks: readonly Task[], vine: VineOptions | undefined, {caller, run}: SpecContext): void {
  const functions = tasks.filter(({work}) => work.kind === 'function');
  if (functions[0] && !vine)
    throw new UsageError(`${functions[0].place}: a function task needs --engine taskvine.`);
  const demanding = functions.find(
    ({needs, envPack}) => needs.devices + needs.memory + needs.disk > 0 || needs.cores > 1 || envPack,
  );
  if (demanding)
    run.reporter.warn(
      `${demanding.place}: a function runs in its worker's library, so its devices, cores, memory, disk and env-pack are ignored.`,
    );
  for (const [name, [first]] of groupBy(tasks, task => task.envPack))
    if (name !== undefined) findEnvironment(name, `${first.place}: env-pack`, caller);
}

const withDevices = (devices: number): Resources => ({
  devices,
  cores: Infinity,
  memory: Infinity,
  disk: Infinity,
});

/** What the hostfile alone rules out is refused before there is a record or a connection. */
function checkSlots(spec: BatchSpec): void {
  const {hosts, selection, tasks, minHosts} = spec;
  if (minHosts > hosts.length)
    throw new UsageError(
      `--min-nodes ${minHosts} is more than the ${hosts.length} that are selected. Lower it.`,
    );
  const {count = Infinity, mostPerHost = Infinity} = spec.devices?.pick ?? {};
  refuseMisfits(tasks, [withDevices(Math.min(count, mostPerHost))]);
  if (hosts.length === 0 || hosts.some(host => needsCapacity(host, selection))) return;
  const sizes = select(hosts, selection).hosts.map(({slots}) => withDevices(slots.length));
  if (!expectsOutsiders(spec)) refuseMisfits(tasks, sizes);
}

/** Checks every option and the whole task file. It contacts no host. */
export async function readBatchSpec(
  options: Options,
  invocation: Words,
  context: SpecContext,
): Promise<BatchSpec> {
  const {caller} = context;
  const vine = readVineOptions(options, caller);
  if (vine)
    refuseDeviceTerms(options, 'with TaskVine, which places the tasks itself. Use the built-in engine.');
  const defaults = {retries: options.get('retries'), environment: caller.env};
  const tasks = parseTaskFile(await readNamedFile(invocation.words[0] ?? '', 'task file', context), defaults);
  checkTasks(tasks, vine, context);
  const launchers = findOtherLaunchers(options, caller.env)?.tasks;
  if (launchers !== undefined)
    context.run.reporter.warn(
      `srun has started ${launchers} launchers, and each runs its whole task file. To share one out, run launch without srun.`,
    );
  const source = await readHostSource(options, invocation, context);
  const setup = await readHostSetup(options, context);
  const selection = readSelection(options, source);
  const hosts = vine && options.has('vine-no-workers') ? [] : firstHosts(source, selection);
  const given: BatchSpec = {
    tasks,
    hosts,
    selection,
    setup,
    vine,
    succeeded: new Map(),
    minHosts: options.get('min-nodes') ?? Math.min(hosts.length, 1),
    connection: readConnection(options, source, caller),
    shipping: readShipping(options, setup.workdir, caller),
    graceMs: options.get('grace'),
    timeoutMs: options.get('timeout'),
    progressPattern: options.get('progress-pattern'),
    output: options.has('no-prefix') ? 'bare' : 'prefixed',
  };
  const spec = withDeviceTerms(given, options, caller);
  if (vine?.isSharedFileSystem && runsInCopy(spec.shipping))
    throw new UsageError(
      '--vine-shared-fs moves no files, so it cannot be used with --sync or --input. Keep one.',
    );
  checkSlots(spec);
  return spec;
}
