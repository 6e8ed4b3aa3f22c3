import type {EventEmitter} from 'node:events';
import type {HostProblem} from '../plan/host-problems.ts';
import {withHostSettings} from '../plan/host-settings.ts';
import type {Host} from '../plan/hostfile.ts';
import type {HostSetup} from '../protocol/calls.ts';
import type {HostFacts, ResetSnapshot} from '../protocol/host-facts.ts';
import type {Remnant} from '../protocol/lease.ts';
import type {AgentSettings} from '../protocol/messages.ts';
import type {Clock} from '../system/clock.ts';
import {Changes, abortedWith, deferred, ignore, unlessAborted, type Cancel} from '../system/promises.ts';
import {HostError, isBug, messageOf} from '../text/errors.ts';
import {ConnectError, isUnreachable, patienceOf, type ConnectionSettings} from '../transport/transport.ts';
import type {AgentBuild} from './agent-payload.ts';
import {BequeathedHost, type AdoptedHost} from './bequeathed-host.ts';
import type {Dialer} from './dialer.ts';
import type {Fences} from './fences.ts';
import {fenceAround, remnantToInherit, type Bequest, type InheritedAgent} from './inherited-agent.ts';
import {AgentLink, LinkLostError, type HostReport, type LinkEnd} from './link.ts';
import {Superseded, reachInheritedAgent, startAgent} from './start-agent.ts';

const REDIAL_MS = {first: 250, down: 5000, refused: 5 * 60_000};
/** A host that stays this long is dialled at once when it is lost. One that flaps waits longer each time. */
const STEADY_MS = 60_000;
/** So often a host gets a new agent, because the last one's connection broke before it could be resumed. */
const MAX_EARLY_CUTS = 3;

/** A host whose agent has answered and is ready. */
export interface PoolHost {
  /** As the user listed it. */
  readonly listed: Host;
  readonly link: AgentLink;
  readonly facts: HostFacts;
}

export interface PoolEvents {
  adopted: [host: AdoptedHost];
  /** An agent obeys a later launcher. */
  superseded: [];
  joined: [host: PoolHost];
  /** Its agent was told to end, and is stopping its gangs. */
  leaving: [name: string, signal: string];
  /** Its link has no connection, or a silent one, and is being dialled again. */
  broken: [name: string, reason: string];
  resumed: [name: string];
  /** Its link has ended. If it has a fence, `cleared` follows. */
  lost: [name: string, reason: string, end: LinkEnd];
  cleared: [name: string];
  /** It is no longer worth waiting for, though it may yet be dialled and join. */
  missed: [problem: HostProblem];
  /** It holds a process that cannot be killed, and is not used again. */
  stuck: [problem: HostProblem];
  resetFile: [name: string, snapshot: ResetSnapshot];
  warning: [problem: HostProblem];
}

export interface PoolOptions {
  readonly connection: ConnectionSettings;
  readonly graceMs: number;
  readonly outliveMs?: number;
  /** The agents to take over, in place of starting new ones. */
  readonly bequest?: Bequest;
  /** Which of the hosts that are lost, or down at first, are dialled again to join. */
  readonly rejoins: 'none' | 'all';
  /** The whole agent, unless it says otherwise. */
  readonly agentBuild?: AgentBuild;
  /** Readies a host for the work. It may first send the host what it needs. */
  readonly setUp: (link: AgentLink, name: string, signal: AbortSignal) => Promise<HostSetup> | HostSetup;
  /** Takes back what was sent to a host that then did not join. */
  readonly tearDown?: (name: string) => Promise<void> | undefined;
  /** What it throws becomes the host's problem. */
  readonly admit?: (host: PoolHost) => Promise<void> | void;
}

/** What the keepers of one pool share. */
export interface KeeperContext {
  readonly options: PoolOptions;
  readonly clock: Clock;
  readonly dialer: Dialer;
  readonly fences: Fences;
  readonly events: EventEmitter<PoolEvents>;
  /** Aborts when the pool closes. */
  readonly closing: AbortSignal;
  readonly nextSettings: () => AgentSettings;
  readonly onError: (error: unknown) => void;
}

export const describeLeaving = (signal: string): string =>
  `its agent got ${signal}, as when a host shuts down`;

const isDown = (error: unknown): boolean => error instanceof LinkLostError || isUnreachable(error);

/** One host's whole life in a pool: it is dialled, swept, set up, used, lost, and dialled again. */
export class HostKeeper {
  /** From its latest join. The link may have ended since. */
  host: PoolHost | undefined;
  link: AgentLink | undefined;
  resetFile: ResetSnapshot | undefined;
  /** Why it cannot be used now. */
  problem: string | undefined;
  hasWorked = false;
  /** Until `settleBequest`. */
  bequeathed: BequeathedHost | undefined;
  /** Set if it holds a process that cannot be killed. */
  stuckReason: string | undefined;
  #isOpen = false;
  #isSettingUp = false;
  /** Which set-up it should have, and which it was last given. */
  readonly #setups = {wanted: 0, given: 0};
  readonly #wanted: AbortController;
  readonly #changes = new Changes();
  readonly #remnants: Remnant[] = [];
  readonly #opened = deferred();
  #isExpected = true;
  #isLoggedIn = false;
  #hasBeenDown = false;
  #earlyCuts = 0;
  /** Set once it has been there and has gone. Until then, a host that is down is missed at once. */
  #overdueAt: number | undefined;
  #cancelOverdue: Cancel = ignore;

  constructor(
    private readonly listed: Host,
    private readonly context: KeeperContext,
  ) {
    this.#wanted = abortedWith(context.closing);
  }

  /** Before `keep`. */
  inherit(agent: InheritedAgent, bequest: Bequest): void {
    this.bequeathed = new BequeathedHost(this.listed, agent, bequest, this.context.fences);
    this.expireSetup();
  }

  /** From now on it is a host like any other: one that has joined, or one that is lost. */
  settleBequest(hasFinished: boolean): void {
    const {bequeathed} = this;
    if (!bequeathed) return;
    this.bequeathed = undefined;
    bequeathed.settle(hasFinished);
    this.host = bequeathed.adopted;
    this.#isExpected = !this.host;
    if (this.host) return;
    this.#hasBeenDown = true;
    this.#remnants.push({...remnantToInherit(bequeathed.agent), keepsSpool: false});
    this.link?.abandon('it was given up');
    if (this.context.options.rejoins === 'none') this.dismiss();
    this.#startWaiting();
  }

  /** Lets it go on from its login. It first ends these, which earlier jobs may have left. */
  open(remnants: readonly Remnant[]): void {
    this.#remnants.push(...remnants);
    this.#isOpen = true;
    this.#opened.resolve();
  }

  /** It will not join again. It is still dialled while that could prove its processes dead. */
  dismiss(): void {
    this.#wanted.abort(new HostError('it is no longer needed.'));
  }

  get mayJoin(): boolean {
    return !this.#wanted.signal.aborted;
  }

  /** For a host on which nothing has run. What was sent to it is taken back, and its agent ends with no event of a loss. */
  async letGo(): Promise<void> {
    const {host, listed} = this;
    const {options, events, closing} = this.context;
    this.dismiss();
    this.stopWaiting();
    this.#isExpected = false;
    this.host = undefined;
    if (!host?.link.isUp) return;
    this.#isSettingUp = true;
    try {
      await options.tearDown?.(listed.name);
    } finally {
      this.#isSettingUp = false;
      this.#changes.notify();
    }
    await host.link.close(closing);
    if (!this.context.fences.has(listed.name)) events.emit('cleared', listed.name);
  }

  get isOutdated(): boolean {
    return this.#setups.given < this.#setups.wanted;
  }

  expireSetup(): void {
    this.#setups.wanted++;
  }

  async setUp(link: AgentLink, signal: AbortSignal): Promise<HostFacts> {
    const {listed} = this;
    const {wanted} = this.#setups;
    const sent = Promise.resolve(this.context.options.setUp(link, listed.name, signal));
    const facts = await link.call('prepare', withHostSettings(await unlessAborted(signal, sent), listed), {
      signal,
    });
    this.#setups.given = wanted;
    return facts;
  }

  /** Waits until a set-up that is under way has ended, or has been taken back. */
  hasSettled(): Promise<void> {
    return this.#changes.until(() => !this.#isSettingUp);
  }

  stopWaiting(): void {
    this.#cancelOverdue();
  }

  /** Its last fence has fallen. */
  onClear(): void {
    this.#changes.notify();
    this.#checkOverdue();
  }

  async keep(firstGiveUpAt: number): Promise<void> {
    const {clock, fences, closing} = this.context;
    let giveUpAt = firstGiveUpAt;
    for (let failures = 0; ; failures++) {
      let longestMs = REDIAL_MS.down;
      try {
        if ((await this.#stayOnce(giveUpAt)) > STEADY_MS) failures = 0;
      } catch (error) {
        if (closing.aborted) return;
        if (isBug(error)) throw error;
        if (error instanceof Superseded) return void this.context.events.emit('superseded');
        this.#onFailure(error);
        if (error instanceof ConnectError && error.failure === 'final' && !this.bequeathed) return;
        if (!isDown(error)) longestMs = REDIAL_MS.refused;
      }
      giveUpAt = 0;
      await unlessAborted(closing, this.#opened.promise).catch(ignore);
      if (failures > 0)
        await clock.sleep(Math.min(REDIAL_MS.first * 2 ** (failures - 1), longestMs), closing).catch(ignore);
      if (closing.aborted || (this.#wanted.signal.aborted && !fences.has(this.listed.name))) return;
    }
  }

  /** Returns how long the host was of use. */
  async #stayOnce(giveUpAt: number): Promise<number> {
    const {clock, closing} = this.context;
    const {bequeathed} = this;
    const link = await this.#connect(giveUpAt);
    try {
      if (!this.#isOpen) {
        await unlessAborted(closing, this.#opened.promise);
        // Shipping may take minutes, and a link that has ended in that time says nothing against the host.
        if (!link.isUp) return 0;
      }
      if (bequeathed) await this.#adopt(link, bequeathed);
      else await this.#join(link);
    } catch (error) {
      // To close it would stop the ranks, or remove what they have left.
      if (this.bequeathed) link.abandon(messageOf(error));
      else await link.close();
      if (link.wasCutEarly && ++this.#earlyCuts <= MAX_EARLY_CUTS) return 0;
      throw error;
    }
    const joinedAt = clock.now();

    await this.#changes.until(() => !link.isUp);
    return clock.now() - joinedAt;
  }

  async #connect(giveUpAt: number): Promise<AgentLink> {
    const {listed} = this;
    const {options, clock, dialer, events, nextSettings, closing: signal, onError} = this.context;
    const {connection, agentBuild: build = 'agent'} = options;
    const site = {host: listed, connection, build, clock, dialer, nextSettings};
    const agent =
      (this.bequeathed && (await reachInheritedAgent(site, this.bequeathed.agent, signal))) ??
      (await startAgent(site, {signal, giveUpAt, onLogin: () => (this.#isLoggedIn = true)}));
    this.resetFile = undefined;
    // A link can end while it is being made, and that must not pass for the end of the last one.
    this.link = undefined;
    this.link = new AgentLink(agent, clock, {
      onReport: report => this.#onReport(report),
      onSurvivors: pids => this.#onSurvivors(pids),
      onBreak: reason => events.emit('broken', listed.name, reason),
      onResume: () => events.emit('resumed', listed.name),
      onEnd: end => this.#onLinkEnd(end, agent.settings),
      onError,
    });
    return this.link;
  }

  /** No slot is ever shared, so a host joins only once all that ran there before is dead. Returns where it looked. */
  async #sweep(link: AgentLink): Promise<string | undefined> {
    const {options, clock, fences} = this.context;
    const {name} = this.listed;
    let processSpace: string | undefined;
    for (let remnant = this.#remnants[0]; remnant; remnant = this.#remnants[0]) {
      const {mark} = remnant;
      const graceMs = Math.max(0, Math.min(remnant.graceMs, remnant.agentKillsAt - clock.now()));
      const removesSpool = options.outliveMs !== undefined && !remnant.keepsSpool;
      const sweep = await link.call('sweep', {mark, graceMs, removesSpool}, {extraMs: graceMs});
      this.#remnants.shift();
      if (sweep.survivors.length > 0) this.#onSurvivors(sweep.survivors);
      fences.onSwept(name, mark, sweep);
      ({processSpace} = sweep);
    }
    return processSpace;
  }

  #outwaitFence(link: AgentLink): Promise<void> {
    return this.#changes.until(() => !this.context.fences.has(this.listed.name) || !link.isUp);
  }

  async #adopt(link: AgentLink, bequeathed: BequeathedHost): Promise<void> {
    const sweep = (): Promise<string | undefined> => {
      this.#remnants.push(remnantToInherit(bequeathed.agent));
      return this.#sweep(link);
    };
    const adopted = await bequeathed.adopt(link, {sweep, outwaitFence: () => this.#outwaitFence(link)});
    this.problem = this.stuckReason;
    this.context.events.emit('adopted', adopted);
  }

  async #join(link: AgentLink): Promise<void> {
    await this.#sweep(link);
    await this.#outwaitFence(link);
    const {listed} = this;
    const {options, events} = this.context;
    const {signal} = this.#wanted;
    signal.throwIfAborted();
    this.#isSettingUp = true;
    try {
      const host = {listed, link, facts: await this.setUp(link, signal)};
      await options.admit?.(host);
      signal.throwIfAborted();
      if (!link.isUp) throw new LinkLostError('the connection closed during set-up.');
      this.host = host;
    } catch (error) {
      await options.tearDown?.(listed.name);
      throw error;
    } finally {
      this.#isSettingUp = false;
      this.#changes.notify();
    }
    this.problem = undefined;
    this.#isExpected = false;
    events.emit('joined', this.host);
  }

  #onReport(report: HostReport): void {
    const {events} = this.context;
    const {name} = this.listed;
    const hasJoined = this.host?.link === this.link;
    switch (report.type) {
      case 'reset':
        this.resetFile = report.snapshot;
        if (hasJoined) events.emit('resetFile', name, report.snapshot);
        return;
      case 'warning':
        return void events.emit('warning', {host: name, reason: report.message});
      case 'terminated':
        if (!hasJoined) return this.link?.abandon(describeLeaving(report.signal));
        this.problem = describeLeaving(report.signal);
        return void events.emit('leaving', name, report.signal);
    }
  }

  #onSurvivors(pids: readonly number[]): void {
    const reason = `SIGKILL did not end process ${pids.join(', ')}. It is probably stuck in a driver.`;
    this.problem = this.stuckReason = reason;
    this.#wanted.abort(new HostError(reason));
    this.context.events.emit('stuck', {host: this.listed.name, reason});
  }

  #onLinkEnd(end: LinkEnd, settings: AgentSettings): void {
    const {reason, heardAt, mayHaveProcesses} = end;
    const {options, fences, events, closing} = this.context;
    const {name} = this.listed;
    this.#changes.notify();
    this.#isLoggedIn = false;
    // Its agent waits for a connection that cannot come, and may be running --setup.
    if (this.link?.wasCutEarly && this.host?.link !== this.link)
      this.#remnants.push({mark: settings.mark, graceMs: 0, agentKillsAt: heardAt});
    if (end.dismissal === 'superseded') events.emit('superseded');
    this.bequeathed?.onLinkEnd(settings, heardAt);
    if (!this.host || this.host.link !== this.link) return;
    this.hasWorked ||= this.link.hasStartedGang;
    const fence = fenceAround({host: name, settings, facts: this.host.facts}, {heardAt, seenAt: heardAt});
    // An agent with no ranks needs no grace and no fence, but it may still hold the master's port.
    this.#remnants.push({...fence, graceMs: mayHaveProcesses ? settings.graceMs : 0});
    if (mayHaveProcesses) fences.raise(fence);
    if (closing.aborted) return;
    this.problem ??= reason;
    if (options.rejoins === 'none') this.dismiss();
    this.#isExpected = true;
    this.#startWaiting();
    events.emit('lost', name, this.problem, end);
  }

  #startWaiting(): void {
    const {options, clock} = this.context;
    const patienceMs = this.#wanted.signal.aborted ? 0 : patienceOf(options.connection);
    this.#overdueAt = clock.now() + patienceMs;
    this.#cancelOverdue();
    this.#cancelOverdue = clock.at(this.#overdueAt, () => this.#checkOverdue());
  }

  #onFailure(error: unknown): void {
    this.#isLoggedIn = false;
    // For a host that was dialled only to be swept, it is the loss that counts.
    if (!this.#wanted.signal.aborted || this.problem === undefined) this.problem = messageOf(error);
    if (this.bequeathed) return;
    // A host that boots may refuse logins for a while.
    this.#hasBeenDown ||= isDown(error);
    if (!this.host && !(this.#hasBeenDown && this.context.options.rejoins === 'all')) this.dismiss();
    const wasCutInSetUp = error instanceof LinkLostError && !this.#wanted.signal.aborted;
    if (wasCutInSetUp && this.#overdueAt === undefined) this.#startWaiting();
    if (this.#overdueAt !== undefined && isDown(error)) this.#checkOverdue();
    else this.#miss();
  }

  /** A host is waited for while it is being set up, and while nothing could take its place anyway. */
  #checkOverdue(): void {
    const {clock, fences} = this.context;
    const isLate = clock.now() >= (this.#overdueAt ?? Infinity);
    if (isLate && !this.#isLoggedIn && !fences.has(this.listed.name)) this.#miss();
  }

  #miss(): void {
    if (!this.#isExpected) return;
    this.#isExpected = false;
    this.context.events.emit('missed', {
      host: this.listed.name,
      reason: this.problem ?? 'it did not answer.',
    });
  }
}
