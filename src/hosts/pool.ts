import {EventEmitter} from 'node:events';
import type {HostProblem} from '../plan/host-problems.ts';
import type {Host} from '../plan/hostfile.ts';
import type {HostFacts, ResetSnapshot} from '../protocol/host-facts.ts';
import type {Remnant} from '../protocol/lease.ts';
import {markOfAgent} from '../protocol/marks.ts';
import type {AgentSettings, PassedSignal} from '../protocol/messages.ts';
import type {Clock} from '../system/clock.ts';
import {Changes} from '../system/promises.ts';
import {HostError} from '../text/errors.ts';
import type {AdoptedHost} from './bequeathed-host.ts';
import {Dialer, type TransportLoader} from './dialer.ts';
import {Fences} from './fences.ts';
import {HostKeeper, type PoolEvents, type PoolHost, type PoolOptions} from './host-keeper.ts';
import type {AgentLink} from './link.ts';

/** The output that agents may send before any of it is logged: so much in all, within these bounds for each. */
const CREDIT_BYTES = {total: 64 * 1024 ** 2, least: 16 * 1024, most: 1024 ** 2};

export interface PoolContext {
  readonly jobId: string;
  /** Each is higher than all before it, also than those of the job's earlier launchers. */
  readonly nextSerial: () => number;
  readonly clock: Clock;
  readonly loadTransport: TransportLoader;
  readonly onError: (error: unknown) => void;
}

/** Owns every host of a run, and every link and gang, until it is closed. */
export class HostPool extends EventEmitter<PoolEvents> {
  readonly fences: Fences;
  /** Woken by every event. */
  readonly changes = new Changes();
  readonly #keepers = new Map<string, HostKeeper>();
  /** Those that the run has turned out not to need. */
  readonly #formerKeepers: HostKeeper[] = [];
  /** The hosts that are on their way, at first or after a loss. */
  readonly #expected = new Set<string>();
  readonly #closing = new AbortController();
  readonly #dialer: Dialer;

  constructor(
    private readonly options: PoolOptions,
    private readonly context: PoolContext,
  ) {
    super();
    this.#dialer = new Dialer(options.connection, context.loadTransport, context.clock);
    this.fences = new Fences(context.clock, name => {
      this.emit('cleared', name);
      this.#keepers.get(name)?.onClear();
    });
    this.on('lost', name => this.#expected.add(name));
    this.on('joined', ({listed}) => this.#expected.delete(listed.name));
    this.on('missed', ({host}) => this.#expected.delete(host));
    for (const event of ['joined', 'adopted', 'lost', 'cleared', 'missed'] as const)
      this.on(event, this.changes.notify);
  }

  get size(): number {
    return this.#keepers.size;
  }

  get expectsHosts(): boolean {
    return this.#expected.size > 0;
  }

  /** Whether a host that cannot be used now is still being dialled to join. */
  get mayGainHosts(): boolean {
    return [...this.#keepers.values()].some(({problem, mayJoin}) => problem !== undefined && mayJoin);
  }

  /** Why each host that cannot be used now, and is not on its way, cannot. */
  get problems(): HostProblem[] {
    return [...this.#keepers].flatMap(([host, {problem}]) =>
      problem === undefined || this.#expected.has(host) ? [] : {host, reason: problem},
    );
  }

  /** The hosts that can be used now, in the order in which they were listed. */
  get ready(): PoolHost[] {
    return [...this.#keepers.values()].flatMap(({host, problem}) =>
      host && problem === undefined ? host : [],
    );
  }

  /** Until `settleBequest`: the hosts of the earlier launcher's attempt that this one has a link to. */
  get adopted(): AdoptedHost[] {
    return [...this.#keepers.values()].flatMap(({bequeathed}) => bequeathed?.adopted ?? []);
  }

  /** Whether this launcher has been in touch with any agent that it has inherited. */
  get hasRenewedLeases(): boolean {
    return [...this.#keepers.values()].some(({bequeathed}) => bequeathed?.wasReached);
  }

  get isAdopting(): boolean {
    return [...this.#keepers.values()].some(({bequeathed}) => bequeathed?.isAnswering);
  }

  /** The hosts that hold a process which cannot be killed. */
  get stuck(): HostProblem[] {
    return [...this.#keepers].flatMap(([host, {stuckReason: reason}]) => (reason ? {host, reason} : []));
  }

  isExpected(name: string): boolean {
    return this.#expected.has(name);
  }

  problemOf(name: string): string | undefined {
    return this.#keepers.get(name)?.problem;
  }

  /** Begins to log in and to start agents. They are asked nothing until `open`. */
  dial(hosts: readonly Host[]): void {
    const {options, fences} = this;
    const {jobId, nextSerial, clock, onError} = this.context;
    const {heartbeatTimeoutMs, isUnderSlurm, waitForHostsMs} = options.connection;
    const share = Math.floor(CREDIT_BYTES.total / hosts.length);
    const creditBytes = Math.max(CREDIT_BYTES.least, Math.min(share, CREDIT_BYTES.most));
    const {graceMs, outliveMs, bequest} = options;
    const nextSettings = (): AgentSettings => {
      const epoch = nextSerial();
      const mark = markOfAgent(jobId, epoch);
      return {mark, epoch, heartbeatTimeoutMs, graceMs, outliveMs, creditBytes, isUnderSlurm};
    };
    const inherited = new Map(bequest?.agents.map(agent => [agent.host, agent]));
    const closing = this.#closing.signal;
    const shared = {
      options,
      clock,
      dialer: this.#dialer,
      fences,
      events: this,
      closing,
      nextSettings,
      onError,
    };
    const worked = new Set(bequest?.worked);
    for (const listed of hosts) {
      const keeper = new HostKeeper(listed, shared);
      this.#keepers.set(listed.name, keeper);
      this.#expected.add(listed.name);
      const agent = inherited.get(listed.name);
      keeper.hasWorked = agent !== undefined || worked.has(listed.name);
      if (agent && bequest) keeper.inherit(agent, bequest);
      keeper.keep(clock.now() + waitForHostsMs).catch(onError);
    }
  }

  /** Lets the hosts be set up and join. Each first ends what `remnants`, of earlier jobs, have left on it. */
  open(remnants: readonly Remnant[]): void {
    for (const keeper of this.#keepers.values()) keeper.open(remnants);
  }

  /** The adopted hosts count as joined, and the attempt's others as lost. Those may be known to have finished. */
  settleBequest(hasFinished: boolean): void {
    for (const {listed} of this.adopted) this.#expected.delete(listed.name);
    for (const keeper of this.#keepers.values()) keeper.settleBequest(hasFinished);
  }

  /** What the host's reset file said last. */
  resetFileOn(name: string): ResetSnapshot | undefined {
    return this.#keepers.get(name)?.resetFile;
  }

  /** Whether any process of the run has been started there. */
  hasWorked(name: string): boolean {
    const keeper = this.#keepers.get(name);
    return keeper !== undefined && (keeper.hasWorked || keeper.link?.hasStartedGang === true);
  }

  /** What `setUp` gives has changed. Each host needs `renewSetup` before it starts anything more. */
  expireSetups(): void {
    for (const keeper of this.#keepers.values()) keeper.expireSetup();
  }

  expireSetup(name: string): void {
    this.#keepers.get(name)?.expireSetup();
  }

  isOutdated(name: string): boolean {
    return this.#keepers.get(name)?.isOutdated ?? false;
  }

  /** Sets a host up again, through the agent that it has. */
  renewSetup(name: string, signal: AbortSignal): Promise<HostFacts> {
    const keeper = this.#keepers.get(name);
    if (!keeper?.host) throw new Error(`${name} has never joined`);
    return keeper.setUp(keeper.host.link, signal);
  }

  dismiss(name: string): void {
    this.#keepers.get(name)?.dismiss();
  }

  /** Before any work has begun. */
  keepOnly(hosts: readonly Host[]): void {
    const kept = new Set(hosts.map(({name}) => name));
    for (const [name, keeper] of this.#keepers) {
      if (kept.has(name)) continue;
      this.#keepers.delete(name);
      this.#expected.delete(name);
      this.#formerKeepers.push(keeper);
      keeper.letGo().catch(this.context.onError);
    }
  }

  signal(signal: PassedSignal): void {
    for (const link of this.#links()) if (link.gangs.length > 0) link.send({type: 'signal', signal});
  }

  /** Lets no more hosts join, and stops the gangs that still run. */
  async windDown(graceMs: number): Promise<void> {
    const keepers = [...this.#keepers.values(), ...this.#formerKeepers];
    for (const keeper of keepers) keeper.dismiss();
    const gangs = this.#links().flatMap(link => link.gangs);
    for (const gang of gangs) gang.stop({graceMs});
    await Promise.all([...gangs.map(({ended}) => ended), ...keepers.map(keeper => keeper.hasSettled())]);
  }

  /** Gives up each host that still has a gang. */
  abandonGangs(reason: string): void {
    for (const link of this.#links()) if (link.gangs.length > 0) link.abandon(reason);
  }

  /** `signal` cuts short the wait for the agents to go. */
  async close(signal: AbortSignal): Promise<void> {
    this.#closing.abort(new HostError('the run is over.'));
    await Promise.all(this.#links().map(link => link.close(signal)));
    await this.#dialer.waitForContainers();
    this.#dialer.close();
  }

  /** In place of `close`: the ranks go on, for a later pool to take over. */
  leave(): void {
    this.#closing.abort(new HostError('the launcher has let go of its hosts.'));
    this.removeAllListeners();
    for (const link of this.#links()) link.abandon('the launcher has let go of it');
    for (const name of this.#keepers.keys()) this.fences.drop(name);
    for (const keeper of this.#keepers.values()) keeper.stopWaiting();
    this.#dialer.close();
  }

  #links(): AgentLink[] {
    return [...this.#keepers.values(), ...this.#formerKeepers].flatMap(({link}) => link ?? []);
  }
}
