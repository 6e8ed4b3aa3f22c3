import {Readable, type Duplex} from 'node:stream';
import {Agent} from '../../../src/agent/agent.ts';
import type {AgentSystem, Exit} from '../../../src/agent/system.ts';
import {ALL_GONE} from '../../../src/protocol/markers.ts';
import {LABELS, markVariable} from '../../../src/protocol/marks.ts';
import {ignore} from '../../../src/system/promises.ts';
import {crewNetworkOf, savedSpoolsOf} from './crew-network.ts';
import type {GuardShell} from './guard.ts';
import type {Host} from './host.ts';
import type {Launcher} from './launcher.ts';
import {ASKING, STARTING, readPayload} from './loader.ts';
import {writableTo, type Connection} from './network.ts';
import type {Kernel, Process} from './processes.ts';
import {Services} from './services.ts';
import type {World} from './world.ts';

const LONG_SILENCE_MS = 3000;

/** A shell that has become the loader, and then runs the real agent as src/agent/main.ts does. */
export class AgentProcess {
  readonly world: World;
  readonly kernel: Kernel;
  readonly process: Process;
  readonly startedAt: number;
  guard: GuardShell | undefined;
  /** When it last read anything from its launcher. */
  heardAt: number;
  /** Each launcher that it has taken orders from, and since when. */
  readonly masters: {readonly launcher: Launcher; readonly at: number}[];
  /** The times from when it heard a launcher until it next did, where those are long. */
  readonly #silences: {from: number; until: number}[] = [];
  #answeredAt: number;
  /** It keeps its link alive, but never gets round to signalling its ranks. */
  isWedged = false;
  /** When it let go of the master's port. */
  portHeldUntil = 0;
  /** Its own, and then those of the relays that have reached it. */
  readonly connections: Connection[];
  relayPath = 'none';
  onRelay: (relay: Duplex) => void = ignore;
  readonly #input = new Readable({read: ignore});
  #load: ((packet: Buffer) => void) | undefined = readPayload(() => this.#onLoaded());
  #stderrHolders = 0;

  constructor(
    readonly host: Host,
    readonly launcher: Launcher,
    readonly connection: Connection,
    readonly mark: string,
  ) {
    this.world = host.world;
    this.kernel = host.kernel;
    this.startedAt = this.world.time.now;
    this.heardAt = this.#answeredAt = this.startedAt;
    this.connections = [connection];
    this.masters = [{launcher, at: this.startedAt}];
    const variables = {[markVariable(mark)]: LABELS.agent};
    this.process = this.kernel.spawn({leads: 'session', variables, lockLimit: mark});
    this.process.onExit(exit => this.world.trace(`${this} ${describeExit(exit)}`));
    this.shareStderr(this.process);
    connection.reader = packet => this.process.thread.take(() => this.#read(packet));
    connection.write('stdout', Buffer.from(`Welcome to ${host.name}\n\n${STARTING}`));
    if (host.keepsAgent) this.#onLoaded();
    else connection.write('stdout', Buffer.from(ASKING));
  }

  /** When its launcher last read from it. */
  get wasHeardAt(): number {
    return Math.max(...this.connections.map(({heardAt}) => heardAt));
  }

  /** When its launcher let go of the last connection to it. */
  get unlinkedAt(): number {
    return Math.max(...this.connections.map(({closedAt}) => closedAt));
  }

  /** The first words over a relay are no answer to a ping, and so end no silence. */
  hear(isAnswer = true): void {
    const {now} = this.world.time;
    this.heardAt = now;
    if (!isAnswer) return;
    if (now - this.#answeredAt > LONG_SILENCE_MS) this.#silences.push({from: this.#answeredAt, until: now});
    this.#answeredAt = now;
  }

  /** It has answered a relay's request with more than a greeting. */
  obey(launcher: Launcher): void {
    if (this.masters.at(-1)?.launcher !== launcher) this.masters.push({launcher, at: this.world.time.now});
  }

  /** When a launcher had last answered it, as of this time. */
  renewedBefore(time: number): number {
    const silence = this.#silences.find(({from, until}) => from <= time && time <= until + 1000);
    return silence?.from ?? Math.min(time, this.#answeredAt);
  }

  longestSilenceBefore(time: number): number {
    const all = [...this.#silences, {from: this.#answeredAt, until: time}];
    return Math.max(...all.map(({from, until}) => Math.min(until, time) - from));
  }

  toString(): string {
    return `agent ${this.process.pid} on ${this.host.name}`;
  }

  /** The connection ends once all who hold its streams have. */
  shareStderr(holder: Process): void {
    this.#stderrHolders++;
    holder.onExit(() => {
      const {exit} = this.process;
      if (--this.#stderrHolders === 0 && exit) this.connection.finish({exit: describeExit(exit)});
    });
  }

  #onLoaded(): void {
    this.#load = undefined;
    this.host.keepsAgent = true;
    this.process.thread.post(() => void this.#run(), this.world.random.between(20, 200));
  }

  #read(packet: Buffer | null): void {
    if (this.#input.destroyed) return;
    if (packet) this.hear();
    if (!this.#load) this.#input.push(packet);
    else if (packet) this.#load(packet);
    else this.process.end({code: 1});
  }

  async #run(): Promise<void> {
    const {process, connection} = this;
    const output = writableTo(bytes => connection.write('stdout', bytes));
    const agent = new Agent(this.#input, output, this.#system());
    process.onTerm = () => agent.end('SIGTERM');
    this.world.reach('an agent starts', this.host);
    const {complaint, isAllGone} = await agent.run();
    if (complaint) this.world.mark('a lease runs out');
    for (const line of [complaint, isAllGone && ALL_GONE])
      if (line) connection.write('stderr', Buffer.from(`${line}\n`));
    process.end({code: 0});
  }

  #system(): AgentSystem {
    const {kernel, process, world} = this;
    return {
      pid: process.pid,
      clock: process.thread.clock,
      processes: kernel,
      crewNetwork: crewNetworkOf(this),
      loadSavedSpools: async () => savedSpoolsOf(this),
      describeBoot: () => {
        world.reach('a host is swept', this.host);
        return {processSpace: kernel.processSpace, uptimeMs: kernel.uptimeMs};
      },
      serveToken: async (port, token) => {
        await process.thread.wait(world.random.between(0.1, 3));
        const server = kernel.listen(port, process, token);
        if (!server) throw Object.assign(new Error('address already in use'), {code: 'EADDRINUSE'});
        world.trace(`${this} holds port ${port}`);
        world.reach('a port is taken', this.host);
        this.portHeldUntil = Infinity;
        const close = (): void => {
          server.close();
          this.portHeldUntil = Math.min(this.portHeldUntil, world.time.now);
        };
        process.onExit(close);
        return {close};
      },
      openHost: (_settings, report) => new Services(this, report),
    };
  }
}

export const describeExit = (exit: Exit): string =>
  'code' in exit ? `exited with code ${exit.code}` : `was killed by ${exit.signal}`;
