import {describeLeaving, type PoolHost} from '../hosts/host-keeper.ts';
import type {LinkEnd} from '../hosts/link.ts';
import type {HostPool} from '../hosts/pool.ts';
import {findUnfitSlots} from '../plan/device-mask.ts';
import type {HostProblem} from '../plan/host-problems.ts';
import {planRanks} from '../plan/plan.ts';
import type {SlottedHost} from '../plan/selection.ts';
import type {StopCause} from '../protocol/outliving.ts';
import {Adrift} from '../run/controls.ts';
import type {Checkpoints} from '../shipping/checkpoint/checkpoints.ts';
import {deferred, ignore, onAbort} from '../system/promises.ts';
import {UsageError} from '../text/errors.ts';
import {plural, withoutFullStop} from '../text/wording.ts';
import {announceAdoption, announceAttempt, announceRestart} from './announce.ts';
import {Attempt} from './attempt.ts';
import type {Assembly, LiveHost} from './choose-hosts.ts';
import type {JobContext} from './context.ts';
import {MachineLoop} from './machine/loop.ts';
import {restoreMachine} from './machine/saved.ts';
import {Job, type Effect, type Ending, type Event, type Notice, type Policy} from './machine/state.ts';
import {describeNotice} from './notices.ts';
import type {Adoption} from './outliving/adoption.ts';
import {findDeviceLoss, preload, type Prepared} from './prepare.ts';
import {Rounds, type RoundExtras} from './rounds.ts';
import type {JobSpec} from './spec.ts';

function policyOf(spec: JobSpec, {hosts, wanted, minHosts}: Assembly, isLastAttempt: boolean): Policy {
  const {maxRestarts, fatalExitCodes, graceMs, hangTimeoutMs, growAfterMs, reset, share} = spec;
  const firstHost = hosts.slice(0, 1).map(({host}) => host);
  const firstRank = planRanks(firstHost, share).hosts[0]?.ranks[0] ?? 0;
  return {
    wantedHosts: wanted,
    minHosts,
    maxRestarts: isLastAttempt ? 0 : maxRestarts,
    fatalExitCodes,
    graceMs,
    hangTimeoutMs,
    growAfterMs: isLastAttempt ? undefined : growAfterMs,
    reset: isLastAttempt ? {...reset, maxResets: 0} : reset,
    firstRank,
  };
}

function stopCauseOf({purpose, trouble, ending}: Job): StopCause | undefined {
  if (ending?.kind === 'canceled') return 'canceled';
  if (purpose) return 'planned';
  return trouble.hang && 'hang';
}

export interface Extras extends RoundExtras {
  readonly adoption?: Adoption;
}

/** Turns what the pool and the ranks report into the machine's events, and its effects into orders. */
export class JobEffects {
  attempt: Attempt | undefined;
  readonly #hosts: Map<string, LiveHost>;
  readonly #listed: ReadonlyMap<string, SlottedHost>;
  readonly #loop: MachineLoop<Prepared>;
  readonly #rounds: Rounds;
  readonly #ending = deferred<Ending>();
  readonly #warned = new Set<string>();
  /** Those on which the ranks of this attempt are gone. */
  readonly #emptied = new Set<string>();
  private readonly checkpoints: Checkpoints | undefined;

  constructor(
    private readonly context: JobContext,
    private readonly pool: HostPool,
    assembly: Assembly,
    private readonly extras: Extras,
  ) {
    const {spec, run} = context;
    this.checkpoints = extras.checkpoints;
    this.#hosts = new Map(assembly.hosts.map(live => [live.host.name, live]));
    this.#listed = new Map(assembly.listed.map(host => [host.name, host]));
    const absences = new Map(assembly.problems.map(({host, reason}) => [host, reason]));
    const hosts = assembly.listed.map(({name, slots}) => ({
      name,
      rankCount: slots.length,
      absence: this.#hosts.has(name) ? undefined : (absences.get(name) ?? 'it did not answer.'),
    }));
    this.#loop = new MachineLoop(
      new Job(policyOf(spec, assembly, extras.adoption?.isLast ?? false), hosts),
      run.clock,
      effect => this.#perform(effect),
      error => this.#onBug(error),
    );
    this.#rounds = new Rounds(context, pool, this.#hosts, this.#loop, extras);
  }

  get job(): Job {
    return this.#loop.job;
  }

  /** Resolves once no attempt can follow, and each host's ranks are gone or out of reach. */
  run(): Promise<Ending> {
    const {dispatch} = this.#loop;
    const {spec, run} = this.context;
    const {pool} = this;
    run.controls.onCancel(cancellation => {
      dispatch({kind: 'cancel', cancellation});
      this.#freeEmptiedHosts();
    });
    pool.on('joined', host => this.#onReturn(host));
    pool.on('lost', (host, reason, end) => this.#onLoss(host, reason, end));
    pool.on('cleared', host => dispatch({kind: 'hostCleared', host}));
    pool.on('missed', problem => dispatch({kind: 'hostOverdue', ...problem}));
    pool.on('leaving', (host, signal) => {
      // Under Slurm it is the whole job that ends.
      if (spec.connection.isUnderSlurm) return;
      dispatch({kind: 'hostUnfit', outage: {host, kind: 'host-lost', reason: describeLeaving(signal)}});
    });
    pool.on('stuck', problem => this.#onStuck(problem));
    pool.on('resetFile', (host, snapshot) => dispatch({kind: 'resetFile', host, snapshot}));
    if (this.extras.adoption) this.#resume(this.extras.adoption);
    for (const live of this.#hosts.values()) this.#welcome(live);
    onAbort(run.controls.leaving, departure => this.#letGo(departure));
    this.#loop.start();
    return this.#ending.promise;
  }

  /** Returns the number of the first attempt that will start on hosts which were set up anew. */
  restart(): number {
    const {attempts} = this.job;
    if (this.extras.adoption?.isLast) throw new UsageError('It is ending, and no attempt can follow.');
    this.pool.expireSetups();
    this.#loop.dispatch({kind: 'restartAsked'});
    return attempts;
  }

  /** The machine goes on from the start of the attempt, and hears all that has happened since. */
  #resume({handover, prepared, missing, heardAt, ending, news}: Adoption): void {
    const {pool, job} = this;
    restoreMachine(job, handover.machine, host => pool.isExpected(host));
    for (const {name, presence} of job.roster.all) if (presence === 'out') pool.dismiss(name);
    this.extras.crews?.begin([...this.#hosts.values()]);
    this.#loop.dispatch({kind: 'prepared', round: job.round, plan: prepared});
    for (const event of ending) this.#loop.dispatch(event);
    for (const host of missing) {
      const reason = withoutFullStop(pool.problemOf(host) ?? 'it did not answer');
      this.#dispatchLoss(host, reason, {heardAt, isAllGone: false});
    }
    for (const problem of pool.stuck) this.#onStuck(problem);
    for (const event of news) this.#loop.dispatch(event);
    for (const spare of pool.ready) if (!this.#hosts.has(spare.listed.name)) this.#onReturn(spare);
  }

  #onAttemptEvent(event: Event<never>): void {
    this.#loop.dispatch(event);
    if (event.kind !== 'gangGone') return;
    this.#emptied.add(event.host);
    this.#freeEmptiedHosts();
  }

  /** A job that no attempt can follow may yet wait minutes for a silent host, and needs no devices for that. */
  #freeEmptiedHosts(): void {
    if (!this.job.ending) return;
    for (const host of this.#emptied) this.context.claim.release(host);
    this.#emptied.clear();
  }

  #onStuck(problem: HostProblem): void {
    this.#loop.dispatch({kind: 'hostUnfit', outage: {...problem, kind: 'device-fault'}});
  }

  #onLoss(host: string, reason: string, end: LinkEnd): void {
    const {crews} = this.extras;
    if (!this.job.hasRanks || !crews?.isAdrift(host, end)) return this.#dispatchLoss(host, reason, end);
    this.context.run.reporter.say(
      `${host}: ${reason}. The ranks go on, as --outlive allows. Dialling the hosts again.`,
    );
    this.#letGo(new Adrift());
  }

  #dispatchLoss(host: string, reason: string, end: Pick<LinkEnd, 'heardAt' | 'isAllGone'>): void {
    const {fences} = this.pool;
    const likelyDeadAt = this.extras.crews?.onLost(host, end) ?? Infinity;
    const deadAt = fences.has(host) ? Math.min(fences.deadAtOn(host), likelyDeadAt) : undefined;
    this.#loop.dispatch({kind: 'hostLost', host, reason, heardAt: end.heardAt, deadAt});
  }

  /** At once, since the pool would otherwise dial a lost host again and end its ranks. */
  #letGo(reason: Error): void {
    if (this.job.phase === 'ended') return;
    this.#loop.halt();
    this.#rounds.cancel();
    this.checkpoints?.pause();
    this.attempt?.leave();
    this.pool.leave();
    this.#ending.reject(reason);
  }

  #welcome(live: LiveHost): void {
    const {name: host} = live.host;
    this.checkpoints?.noteLink(host, live.link);
    if (!this.pool.isOutdated(host)) preload(live, this.context.spec).catch(ignore);
    const snapshot = this.pool.resetFileOn(host);
    if (snapshot) this.#loop.dispatch({kind: 'resetFile', host, snapshot});
  }

  #onReturn({listed, link, facts}: PoolHost): void {
    const host = this.#listed.get(listed.name);
    if (!host) return;
    // Its devices are still judged by what it had at first.
    const {inventory} = this.#hosts.get(host.name)?.facts ?? facts;
    const live = {host, link, facts: {...facts, inventory}};
    // Healthy ranks must not be stopped for a host that the next attempt would refuse.
    const mayGrow = this.context.spec.growAfterMs !== undefined;
    const reason =
      findUnfitSlots(host, inventory) ?? (mayGrow ? findDeviceLoss(live, facts.inventory) : undefined);
    if (reason !== undefined)
      return this.#loop.dispatch({
        kind: 'hostUnfit',
        outage: {host: host.name, kind: 'device-fault', reason},
      });
    this.#hosts.set(listed.name, live);
    // Its return may begin a round at once.
    this.checkpoints?.noteLink(listed.name, link);
    this.#loop.dispatch({kind: 'hostJoined', host: listed.name});
    this.#welcome(live);
  }

  /** The machine cannot be trusted to end the job now. The lifecycle stops what still runs. */
  #onBug(error: unknown): void {
    const {controls} = this.context.run;
    controls.fail(error);
    this.#rounds.cancel();
    this.#ending.reject(controls.stopping.reason as Error);
  }

  #perform(effect: Effect<Prepared>): void {
    switch (effect.kind) {
      case 'prepare':
        return void this.#rounds.begin(effect).catch((error: unknown) => this.#onBug(error));
      case 'cancelPrepare':
        return this.#rounds.cancel();
      case 'start':
        return this.#start(effect.attempt, effect.plan);
      case 'catchUp':
        return void this.attempt?.catchUp().catch((error: unknown) => this.#onBug(error));
      case 'collectStacks':
        return void this.attempt?.collectStacks().catch((error: unknown) => this.#onBug(error));
      case 'stop':
        this.checkpoints?.pause();
        return this.attempt?.stop({...effect.order, cause: stopCauseOf(this.job)});
      case 'dismiss':
        this.context.claim.release(effect.host);
        return this.pool.dismiss(effect.host);
      case 'restarting':
        this.attempt?.close();
        this.checkpoints?.settle();
        return this.attempt && announceRestart(this.context, effect.cause, this.job, this.attempt);
      case 'tell':
        return this.#tell(effect.notice);
      case 'finish':
        return this.#ending.resolve(effect.ending);
    }
  }

  #start(number: number, prepared: Prepared): void {
    for (const warning of prepared.warnings) {
      if (!this.#warned.has(warning)) this.context.run.reporter.warn(warning);
      this.#warned.add(warning);
    }
    const before = this.attempt?.hostCount;
    const {length: count} = prepared.hosts;
    if (before !== undefined && count < before)
      this.context.run.reporter.warn(
        `Going on with ${plural(count, 'host')}, not ${before}, as --min-nodes allows.`,
      );
    const {crews, adoption} = this.extras;
    const names = prepared.plan.hosts.map(({name}) => name);
    this.#emptied.clear();
    this.attempt = new Attempt(number, prepared, this.context, event => this.#onAttemptEvent(event));
    if (prepared === adoption?.prepared) {
      announceAdoption(this.context, number, adoption.handover.outline, prepared.plan);
      this.checkpoints?.adopt(
        number,
        names,
        new Map(prepared.hosts.map(({host, adopted}) => [host.name, adopted?.account.crew === 'whole'])),
      );
      return;
    }
    crews?.begin(prepared.hosts);
    announceAttempt(this.context, number, prepared);
    this.checkpoints?.begin(number, names);
  }

  #tell(notice: Notice): void {
    const {reporter} = this.context.run;
    const message = describeNotice(notice);
    if (notice.kind === 'back') return reporter.emit({type: 'host-joined', host: notice.host, message});

    if (notice.kind !== 'outage') return reporter.say(message);
    const {host, reason} = notice.outage;
    reporter.emit({type: 'host-lost', host, reason, message});
  }
}
