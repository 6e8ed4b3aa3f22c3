import {mkdtempSync, rmSync} from 'node:fs';
import {basename, join, resolve} from 'node:path';
import type {Duplex} from 'node:stream';
import {
  isDeviceMethod,
  type CallExtras,
  type FileMethod,
  type Handlers,
  type HostMethod,
  type HostSetup,
  type ServiceMethod,
} from '../../protocol/calls.ts';
import {isInContainer} from '../../protocol/containers.ts';
import type {HostFacts} from '../../protocol/host-facts.ts';
import type {AgentSettings, GangSpec, KernelLog, Report} from '../../protocol/messages.ts';
import {ResetWatcher} from '../../reset/watcher.ts';
import {resolveName} from '../../system/network/resolve.ts';
import {findProgram} from '../../system/processes/programs.ts';
import {ignore} from '../../system/promises.ts';
import {upTo} from '../../text/number-list.ts';
import type {DeviceRegister} from '../devices/register.ts';
import type {FileService} from '../files/file-calls.ts';
import {watchForMpi} from '../ranks/mpi.ts';
import {countOomKills} from '../ranks/oom.ts';
import {FifoStock} from '../ranks/pipes.ts';
import {slurmGate, type SignalGate} from '../ranks/slurm-signals.ts';
import {spawnProcess, startRank} from '../ranks/spawn.ts';
import {dumpStacks} from '../ranks/stacks.ts';
import {Meter, Usage} from '../ranks/usage.ts';
import type {GuardProcess, HostServices, Measurement, StackDump, StackSamples} from '../system.ts';
import {findNpuAddresses} from './device-tools.ts';
import {moveTo} from './environment.ts';
import {LocalGauges} from './gauges.ts';
import {spawnGuard} from './guard-process.ts';
import {checkPort, reach} from './network.ts';
import {PreparedHost} from './prepared-host.ts';
import {listenForRelays} from './relay-socket.ts';
import type {ExecContext} from './run-tool.ts';
import {makeScratchFolder} from './scratch.ts';

/** The guard makes these pipes as it starts: enough for eight ranks. */
const FIRST_FIFOS = 16;

/** The real host that an agent runs on. */
export class LocalHost implements HostServices {
  readonly #scratch = makeScratchFolder();
  readonly #unmadeFifos = upTo(FIRST_FIFOS).map(index => join(this.#scratch, `first-${index}`));
  readonly #fifos = new FifoStock(this.#scratch, [...this.#unmadeFifos]);
  readonly #meter = new Meter();
  readonly #warnings = new Set<string>();
  #gate: SignalGate | undefined;
  #prepared: PreparedHost | undefined;
  #resetWatcher: ResetWatcher | undefined;
  #files: Promise<FileService> | undefined;
  #register: DeviceRegister | undefined;

  readonly #handlers: Handlers<HostMethod> = {
    prepare: (setup, {signal}) => this.#prepare(setup, signal),
    watchResetFile: async ({workdir, resetFile}) => {
      if (!this.#resetWatcher) await this.#watchResetFile(resolve(workdir, resetFile));
    },
    inventory: (_, {signal}) => this.prepared.takeInventory(signal),
    inspect: (_, {signal}) => this.prepared.inspect(signal),
    clock: () => Date.now(),
    checkPort,
    reach,
    resolve: resolveName,
    npuAddresses: (physicalIds, {signal}) =>
      findNpuAddresses(physicalIds, {...this.prepared.context, signal}),
    placeRankTable: request => this.prepared.placeRankTable(request),
    chooseCpus: (request, {signal}) => this.prepared.chooseCpus(request, signal),
    preload: request => this.prepared.preload(request),
    activate: (prefix, {signal}) => this.prepared.activate(prefix, signal),
    makeScratch: () => mkdtempSync(join(this.#scratch, 'work-')),
    findProgram: name => findProgram([name], this.prepared.context.env.PATH, this.prepared.context.cwd),
  };

  readonly countOomKills = countOomKills;
  readonly gauges = new LocalGauges(() => this.prepared);

  constructor(
    private readonly settings: AgentSettings,
    private readonly report: (report: Report) => void,
  ) {}

  private get prepared(): PreparedHost {
    if (!this.#prepared) throw new Error('the host has not been prepared');
    return this.#prepared;
  }

  async answer(method: ServiceMethod, request: unknown, extras: CallExtras): Promise<unknown> {
    if (method in this.#handlers) return this.#handlers[method as HostMethod](request as never, extras);
    if (isDeviceMethod(method)) {
      const {openRegister} = await import('../devices/local-register.ts');
      this.#register ??= openRegister(() => this.prepared, this.settings.mark);
      return this.#register.handlers[method](request as never, extras);
    }
    this.#files ??= import('../files/file-calls.ts').then(({serveFiles}) =>
      serveFiles(this.#scratch, this.settings.mark),
    );
    return (await this.#files).handlers[method as FileMethod](request as never, extras);
  }

  listenForRelays(onRelay: (relay: Duplex) => void): string | undefined {
    const path = listenForRelays(this.#scratch, onRelay);
    // A relay may come in a container of its own, which cannot look into this process, but may share its /tmp.
    return path !== undefined && isInContainer(process.env) ? join(this.#scratch, basename(path)) : path;
  }

  startGuard(onEcho: () => void): GuardProcess {
    return spawnGuard(this.settings.mark, this.#scratch, this.#unmadeFifos.splice(0), onEcho);
  }

  async startRanks(gang: GangSpec): ReturnType<HostServices['startRanks']> {
    const site = {
      holds: this.#register?.descriptorsOf(gang.slots ?? []) ?? [],
      context: this.#contextOf(gang),
      fifos: this.#fifos,
      starter: this.prepared.forkServer?.start ?? spawnProcess,
      scratch: this.#scratch,
      mark: this.settings.mark,
    };
    const ranks = await Promise.all(
      gang.processes.map(async spec => ({spec, process: await startRank(spec, gang, site)})),
    );
    for (const rank of ranks) watchForMpi(rank, site, message => this.#warnOnce(message));
    return ranks;
  }

  measure(gang: GangSpec, session: number, onExcess: () => void): Measurement | undefined {
    return (
      gang.limits && this.#meter.watch(session, new Usage(gang.limits, this.#contextOf(gang).cwd, onExcess))
    );
  }

  async needsSignal(signal: NodeJS.Signals): Promise<boolean> {
    return this.#gate?.(signal) ?? true;
  }

  async checkResetFile(): Promise<void> {
    await this.#resetWatcher?.check();
  }

  readKernelLog(withinMs: number): Promise<KernelLog | undefined> {
    return this.prepared.readKernelLog(withinMs);
  }

  dumpStacks(pids: readonly number[], signal: AbortSignal): Promise<StackDump> {
    return dumpStacks(pids, {...this.prepared.context, signal}, this.#scratch);
  }

  async sampleStacks(pids: readonly number[], samples: number, signal: AbortSignal): Promise<StackSamples> {
    const {sampleRank} = await import('../stacks/sampling.ts');
    return sampleRank(pids, samples, {...this.prepared.context, signal});
  }

  async close(): Promise<void> {
    rmSync(this.#scratch, {recursive: true, force: true, maxRetries: 3});
    await this.#files?.then(files => files.close(), ignore);
  }

  #warnOnce(message: string): void {
    if (!this.#warnings.has(message)) this.report({type: 'warning', message});
    this.#warnings.add(message);
  }

  #contextOf({folder}: GangSpec): ExecContext {
    return folder === undefined ? this.prepared.context : moveTo(folder, this.prepared.context);
  }

  async #prepare(setup: HostSetup, signal: AbortSignal): Promise<HostFacts> {
    const prepared = await PreparedHost.prepare(
      setup,
      {scratch: this.#scratch, mark: this.settings.mark},
      signal,
    );
    signal.throwIfAborted();
    // After `launch restart`, what it has imported is out of date.
    this.#prepared?.forkServer?.close();
    this.#resetWatcher?.close();
    this.#prepared = prepared;
    if (this.settings.isUnderSlurm) this.#gate = slurmGate(prepared.context.env);
    // A fault that is there already must reach the launcher before it thinks of starting.
    if (setup.resetFile !== undefined)
      await this.#watchResetFile(resolve(prepared.context.cwd, setup.resetFile));
    return prepared.facts();
  }

  #watchResetFile(path: string): Promise<void> {
    this.#resetWatcher = new ResetWatcher(path, {
      onChange: snapshot => this.report({type: 'reset', snapshot}),
      onWarning: message => this.report({type: 'warning', message}),
    });
    return this.#resetWatcher.check();
  }
}
