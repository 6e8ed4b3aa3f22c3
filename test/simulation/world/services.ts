import type {Duplex} from 'node:stream';
import type {DeviceRegister} from '../../../src/agent/devices/register.ts';
import type {GuardProcess, HostServices, RankProcess} from '../../../src/agent/system.ts';
import {
  isDeviceMethod,
  type CallExtras,
  type CallRequest,
  type CallResponse,
  type ServiceMethod,
} from '../../../src/protocol/calls.ts';
import type {HostFacts} from '../../../src/protocol/host-facts.ts';
import type {GangSpec, ProcessSpec, Report} from '../../../src/protocol/messages.ts';
import type {AgentProcess} from './agent.ts';
import {GuardShell} from './guard.ts';
import {openRegister} from './register.ts';
import {Worker} from './worker.ts';

const RESET_POLL_MS = 250;
const REACH_TIMEOUT_MS = 4000;

/** What the real agent finds on a simulated host. A slow call runs to its end, even if it is canceled. */
export class Services implements HostServices {
  readonly #register: DeviceRegister;
  #reported: string | undefined;

  constructor(
    private readonly agent: AgentProcess,
    private readonly report: (report: Report) => void,
  ) {
    this.#register = openRegister(agent.host, agent.process, 'user', agent.mark);
  }

  async answer(method: ServiceMethod, request: unknown, extras: CallExtras): Promise<unknown> {
    const {host, world} = this.agent;
    world.trace(`${this.agent} is asked for ${method}`);
    if (isDeviceMethod(method)) return this.#register.handlers[method](request as never, extras);
    if (method === 'prepare') world.reach('a host is set up', host);
    if (method === 'inventory') world.reach('devices are checked', host);
    if (method === 'reach') world.reach('the master is tried', host);
    // Looking up the host's own name comes last, and is what can be slow.
    const routes = method === 'reach' && (await this.#reach(request as CallRequest<'reach'>));
    await this.#takeTime(method);
    switch (method) {
      case 'prepare':
        return this.#prepare(request as CallRequest<'prepare'>);
      case 'watchResetFile':
        return this.#watchResetFile();
      case 'inventory':
        return host.inventory;
      case 'reach':
        return routes;
      case 'missingPaths':
        return [];
      case 'clock':
        return this.agent.process.thread.clock.date();
      default:
        return world.noteBug(new Error(`The simulated host cannot answer "${method}".`));
    }
  }

  listenForRelays(onRelay: (relay: Duplex) => void): string {
    const {agent} = this;
    agent.onRelay = onRelay;
    return (agent.relayPath = `/proc/${agent.process.pid}/relay-${agent.mark}`);
  }

  startGuard(onEcho: () => void): GuardProcess {
    if (this.agent.guard) this.agent.world.mark('a guard is replaced');
    return (this.agent.guard = new GuardShell(this.agent, onEcho));
  }

  async startRanks({
    gang,
    processes,
    slots = [],
  }: GangSpec): Promise<{spec: ProcessSpec; process: RankProcess}[]> {
    const {world, host} = this.agent;
    const started = processes.map(spec => ({spec, process: Worker.start(this.agent, gang, spec)}));
    const inherited = this.#register.descriptorsOf(slots).map(String);
    const heirs = started.flatMap(({process}) => host.kernel.processes.get(process.pid ?? 0) ?? []);
    for (const {id, owners} of host.kernel.sockets.values())
      if (inherited.includes(id)) owners.push(...heirs);
    world.reach('ranks start', host);
    await this.agent.process.thread.wait(world.random.between(1, 20));
    return started;
  }

  measure(): undefined {}

  readonly gauges = {
    readProcesses: () => ({cpuMs: 0, memoryBytes: 0}),
    readHost: () => Promise.resolve({rooms: []}),
  };

  needsSignal(): Promise<boolean> {
    if (!this.agent.isWedged) return Promise.resolve(true);
    this.agent.world.mark('an agent ignores an order to stop');
    return new Promise(() => {});
  }

  countOomKills(): undefined {}

  async checkResetFile(): Promise<void> {
    await this.#takeTime('checkResetFile');
    this.#readResetFile();
  }

  async readKernelLog(): Promise<undefined> {
    await this.#takeTime('readKernelLog');
  }

  async dumpStacks() {
    this.agent.world.reach('stacks are read', this.agent.host);
    await this.#takeTime('dumpStacks');
    return {};
  }

  sampleStacks(): never {
    throw new Error('the simulation does not run launch stacks');
  }

  async close(): Promise<void> {}

  #takeTime(work: string): Promise<void> {
    const {process, host, world} = this.agent;
    return process.thread.wait(world.random.between(1, 50) + (host.slowWork.get(work) ?? 0));
  }

  #prepare({resetFile}: CallRequest<'prepare'>): HostFacts {
    const {host, kernel} = this.agent;
    if (resetFile !== undefined) this.#watchResetFile();
    return {
      hostname: host.name,
      networkId: host.name,
      processSpace: kernel.processSpace,
      addresses: [{interface: 'eth0', address: host.address}],
      cpus: 8,
      memoryBytes: 2 ** 36,
      inventory: host.inventory,
      command: ['python3', 'train.py'],
      shell: ['bash'],
      warnings: [],
      problems: [],
    };
  }

  #watchResetFile(): void {
    const {host, process, world} = this.agent;
    this.#readResetFile();
    host.onResetFile.push(() =>
      process.thread.post(() => this.#readResetFile(), world.random.between(0, RESET_POLL_MS)),
    );
  }

  #readResetFile(): void {
    const snapshot = this.agent.host.resetFile;
    if (!snapshot || JSON.stringify(snapshot) === this.#reported) return;
    this.#reported = JSON.stringify(snapshot);
    this.report({type: 'reset', snapshot});
  }

  /** A master that is frozen takes the connection, and answers only if it wakes in time. */
  async #reach({addresses, port, token}: CallRequest<'reach'>): Promise<CallResponse<'reach'>> {
    const {host, world, process} = this.agent;
    const master = world.hosts.find(({address}) => addresses.includes(address));
    const listener = master?.kernel.listenerOn(port);
    if (listener?.holder.thread.state === 'frozen') await process.thread.wait(REACH_TIMEOUT_MS);
    const isReached = master && listener?.token === token && listener.holder.thread.state === 'running';
    return {routes: isReached ? [{address: master.address, from: host.address}] : [], ownNameIsUsable: true};
  }
}
