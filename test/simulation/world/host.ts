import type {Inventory, ResetSnapshot} from '../../../src/protocol/host-facts.ts';
import {LABELS, markVariable} from '../../../src/protocol/marks.ts';
import {unlessAborted} from '../../../src/system/promises.ts';
import {upTo} from '../../../src/text/number-list.ts';
import {ConnectError, type Channel} from '../../../src/transport/transport.ts';
import {AgentProcess} from './agent.ts';
import type {Launcher} from './launcher.ts';
import {Connection, Route} from './network.ts';
import {Kernel, type Process} from './processes.ts';
import {runRelay} from './relay.ts';
import type {World} from './world.ts';

const STRANGERS_MARK = '1999999999999000000';

/** One machine of the cluster, with its sshd. */
export class Host {
  readonly name: string;
  readonly address: string;
  readonly route: Route;
  readonly agents: AgentProcess[] = [];
  kernel: Kernel;
  /** Its sshd refuses, or is too busy, until then. */
  downUntil = 0;
  busyUntil = 0;
  /** Until then, what it sends to the other hosts, or they to it, does not arrive. */
  muteUntil = 0;
  deafUntil = 0;
  /** By port. */
  readonly hubs = new Map<number, {process: Process; answer(line: string): string | undefined} | undefined>();
  readonly spools = new Map<string, Buffer>();
  deviceCount: number;
  /** In its cache, from an earlier start. */
  keepsAgent = false;
  /** How much longer than usual each kind of work takes. */
  readonly slowWork = new Map<string, number>();
  resetFile: ResetSnapshot | undefined;
  readonly onResetFile: (() => void)[] = [];
  #connections: Connection[] = [];
  #boots = 0;

  constructor(
    readonly world: World,
    index: number,
  ) {
    this.name = `h${index}`;
    this.address = `192.0.2.${index + 1}`;
    this.route = new Route(world.time, world.random.fork());
    this.deviceCount = world.scenario.slotsPerHost;
    this.kernel = this.#boot(-world.random.between(1e5, 1e9));
  }

  /** The newest that is alive. */
  get agent(): AgentProcess | undefined {
    return this.agents.findLast(({process}) => !process.exit);
  }

  get inventory(): Inventory {
    const devices = upTo(this.deviceCount).map(slot => ({
      id: String(slot),
      name: 'GPU',
      health: 'ok' as const,
      status: 'OK',
    }));
    return {vendor: 'cuda', tool: 'nvidia-smi', devices, masks: {}};
  }

  async logIn(launcher: Launcher, signal: AbortSignal): Promise<Channel> {
    const {route, world} = this;
    world.reach('a host is dialled', this);
    do await unlessAborted(signal, launcher.thread.wait(route.isCut ? 1000 : 3 * route.latencyMs + 10));
    while (route.isCut);
    if (world.time.now < this.downUntil) throw new ConnectError('connection refused.', 'down');
    if (world.time.now < this.busyUntil) throw new ConnectError('the server hung up.', 'dropped');
    const connection = new Connection(route, launcher.thread);
    this.#connections.push(connection);
    launcher.connections.push(connection);
    this.#runShell(connection, launcher);
    return connection.channel;
  }

  breakConnections(told: {launcher: boolean; host: boolean}): void {
    for (const connection of this.#connections.splice(0)) connection.break(told);
  }

  reboot(downMs: number): void {
    const {time, random} = this.world;
    this.breakConnections({launcher: random.chance(0.3), host: false});
    for (const process of [...this.kernel.processes.values()]) process.end({signal: 'SIGKILL'});
    this.downUntil = Math.max(this.downUntil, time.now + downMs);
    this.kernel = this.#boot(time.now + downMs / 2);
  }

  #boot(bootedAt: number): Kernel {
    const {time, random} = this.world;
    const crystal = {origin: random.between(0, 1e7), rate: random.between(0.999, 1.001)};
    const kernel = new Kernel(time, crystal, `${this.name}-boot-${this.#boots++} pid:[1]`, bootedAt);
    const variables = {[markVariable(STRANGERS_MARK)]: '0:0'};
    const stranger = kernel.spawn({variables, lockLimit: STRANGERS_MARK});
    stranger.onSignal = signal => this.world.history.strangersHit.push(`${signal} on ${this.name}`);
    return kernel;
  }

  /** It does not run the opening commands, but takes the mark from them. */
  #runShell(connection: Connection, launcher: Launcher): void {
    let commands = '';
    connection.reader = packet => {
      if (!packet) return connection.finish({exit: 'exited with code 0'});
      commands += packet.toString();
      if (!commands.endsWith('try_node node; no_node\n')) return;
      if (commands.includes(`=${LABELS.relay}\n`)) return runRelay(this, connection, launcher);
      const agent = new AgentProcess(this, launcher, connection, /\bmark=(\d+)/.exec(commands)?.[1] ?? '');
      this.agents.push(agent);
      this.world.trace(`${agent} starts`);
    };
  }
}
