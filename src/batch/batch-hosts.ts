import {Shortages} from '../diagnosis/shortages.ts';
import type {PoolHost} from '../hosts/host-keeper.ts';
import type {AgentLink} from '../hosts/link.ts';
import type {HostPool} from '../hosts/pool.ts';
import {UnfitHostsError, foldProblems, type HostProblem} from '../plan/host-problems.ts';
import type {Host} from '../plan/hostfile.ts';
import {DeviceClaim} from '../run/devices/claim.ts';
import {gatherHosts} from '../run/lifecycle.ts';
import type {RecordedRun} from '../run/recorded.ts';
import {abortedWith, ignore} from '../system/promises.ts';
import {HostError} from '../text/errors.ts';
import {patienceOf} from '../transport/transport.ts';
import {sampleRooms} from '../watch/host-sampler.ts';
import {assessHost, findSetupProblem, type BatchHost} from './batch-host.ts';
import type {FreeSlots} from './free-slots.ts';
import {oneOfEachSize, refuseMisfits} from './fit.ts';
import {RestingHosts, type Cure} from './resting-hosts.ts';
import {fits} from './scheduling/resources.ts';
import {expectsOutsiders, type BatchSpec} from './spec.ts';
import {hasOwnFiles, type Task} from './task.ts';

/** Once enough hosts are there, the others get this long, or a short batch would all run on the first. */
const STRAGGLER_WAIT_MS = 2000;

interface HostsListener {
  onJoin(host: BatchHost): void;
  /** It can take no more tasks. It may join again. */
  onLeave?(name: string): void;
  /** All that ran on a lost host is dead now. */
  onClear?(name: string): void;
  /** Called after each of the above, and when a host is no longer waited for. */
  onChange(): void;
}

/** A batch's view of the pool: which hosts are enough to start with, and which can take tasks now. */
export class BatchHosts {
  /** Set if each task has to find its devices free. Otherwise the batch holds all its slots. */
  freeSlots: FreeSlots | undefined;
  readonly #admitted = new WeakMap<PoolHost, BatchHost>();
  readonly #present = new Map<string, BatchHost>();
  /** Their agents were told to end. The pool dials them again once they have. */
  readonly #leaving = new Set<string>();
  readonly #everJoined = new Set<string>();
  readonly #needsWorkdir: boolean;
  readonly #shortages = new Shortages();
  readonly #closed: AbortController;
  readonly #resting: RestingHosts;
  readonly #claim: DeviceClaim;
  /** Under `--devices`, once they are picked: each host with its slots. */
  #picked: ReadonlyMap<string, Host> | undefined;
  /** A task of each size that no host has fitted yet. */
  #misfits: Task[];
  #untoldProblems: HostProblem[] = [];
  #pool: HostPool | undefined;
  #listener: HostsListener | undefined;

  constructor(
    private spec: BatchSpec,
    private readonly tasks: readonly Task[],
    private readonly recorded: Pick<RecordedRun, 'run' | 'record'>,
  ) {
    this.#needsWorkdir = spec.vine ? spec.vine.isSharedFileSystem : !tasks.every(hasOwnFiles);
    this.#misfits = oneOfEachSize(tasks);
    this.#claim = new DeviceClaim(recorded.run, spec.devices);
    this.#closed = abortedWith(recorded.run.controls.stopping);
    this.#resting = new RestingHosts(recorded.run, patienceOf(spec.connection), this.#closed.signal);
  }

  /** As the hostfile lists them. */
  get present(): BatchHost[] {
    return this.spec.hosts.flatMap(({name}) => this.#present.get(name) ?? []);
  }

  /** Whether any host is on its way, for the first time or back. */
  get areMoreExpected(): boolean {
    return this.#leaving.size > 0 || this.#resting.expectsAny || this.#pool?.expectsHosts === true;
  }

  /** The time by which what ran on a lost host is dead, unless that is known to be so already. */
  fenceOn(name: string): number | undefined {
    const fences = this.#pool?.fences;
    return fences?.has(name) ? fences.deadAtOn(name) : undefined;
  }

  /** The link to a host that is there, and on which nothing of an earlier agent can still be running. */
  idleLinkTo(name: string): AgentLink | undefined {
    return this.fenceOn(name) === undefined ? this.#present.get(name)?.link : undefined;
  }

  /** What this throws becomes the host's problem. */
  async admit(candidate: PoolHost): Promise<void> {
    const {pick, waitMs} = this.spec.devices ?? {};
    const listed = pick ? this.#picked?.get(candidate.listed.name) : candidate.listed;
    const problem = findSetupProblem(candidate.facts, this.#needsWorkdir);
    if (problem !== undefined) throw new HostError(problem);
    if (!listed) return;
    const {host, warnings} = assessHost({...candidate, listed}, this.spec);
    const holdings = !pick && waitMs !== undefined ? [] : [{host, slots: host.selected.slots}];
    const clashes = await this.#claim.secure(holdings, this.#closed.signal).catch((error: unknown) => {
      throw error instanceof UnfitHostsError ? new HostError(error.problems[0]?.reason ?? '') : error;
    });
    for (const warning of [...warnings, ...clashes]) this.recorded.run.reporter.warn(warning);
    this.#admitted.set(candidate, host);
  }

  /** Sets a host up again, while its tasks run on. */
  async renewSetup(name: string): Promise<void> {
    if (!this.#pool) throw new Error('the hosts have not been gathered');
    const facts = await this.#pool.renewSetup(name, this.#closed.signal);
    const problem = findSetupProblem(facts, this.#needsWorkdir);
    if (problem !== undefined) throw new HostError(problem);
  }

  /** For a host that could not be set up anew. It leaves, and comes back once it can be. */
  rest(host: BatchHost, problem: string, cure: Cure): void {
    const {name} = host.listed;
    const {reporter} = this.recorded.run;
    if (this.#present.get(name) !== host) return;
    reporter.warn(`${name} takes no tasks until it can be set up: ${problem}`);
    this.#resting.add(name, cure, {
      onOverdue: () => this.#onChange(),
      onBack: () => {
        reporter.say(`${name} is set up again.`);
        this.#present.set(name, host);
        this.#listener?.onJoin(host);
        this.#onChange();
      },
    });
    this.#takeOut(name);
  }

  /** Resolves when there are enough hosts to start with, and every task fits one of them. */
  async gather(pool: HostPool): Promise<void> {
    await this.#arrangeDevices(pool);
    const {spec, tasks} = this;
    const {run} = this.recorded;
    this.#watch(pool);
    const isEnough = (): boolean => this.#present.size >= spec.minHosts && this.#misfits.length === 0;
    await gatherHosts(run, pool, isEnough);
    let isLate = false;
    const cancelTimer = run.clock.after(STRAGGLER_WAIT_MS, () => {
      isLate = true;
      pool.changes.notify();
    });
    await gatherHosts(run, pool, () => isLate && isEnough()).finally(cancelTimer);
    const {problems} = pool;
    if (this.#present.size < spec.minHosts) throw new UnfitHostsError(problems);
    // A host that did not answer may be the large one, and then it is not the task that is at fault.
    if (!expectsOutsiders(spec) && problems.length === 0 && this.#misfits.length > 0)
      refuseMisfits(
        tasks,
        this.present.map(({capacity}) => capacity),
      );
  }

  /** The listener first hears of the hosts that are there already. */
  listen(listener: HostsListener): void {
    this.#listener = listener;
    this.#untoldProblems = this.#pool?.problems ?? [];
    this.#tellProblems();
    this.#introduce(this.present, false);
    listener.onChange();
  }

  /** What becomes of hosts from now on is no news. */
  close(): void {
    this.#listener = undefined;
    this.#closed.abort();
    this.freeSlots?.close();
    this.#claim.release();
  }

  async #arrangeDevices(pool: HostPool): Promise<void> {
    const {pick, waitMs} = this.spec.devices ?? {};
    if (pick) {
      const leastTogether = this.tasks.reduce((most, {needs}) => Math.max(most, needs.devices), 0);
      this.spec = await this.#claim.pick({...pick, leastTogether}, this.spec, pool);
      this.#picked = new Map(this.spec.hosts.map(host => [host.name, host]));
      await Promise.all(pool.ready.map(host => this.admit(host)));
    } else if (waitMs !== undefined) {
      const {FreeSlots} = await import('./free-slots.ts');
      this.freeSlots = new FreeSlots(this.recorded.run, pool, this.#claim.seeker, waitMs);
    }
  }

  #watch(pool: HostPool): void {
    this.#pool = pool;
    for (const host of pool.ready) this.#onJoin(host);
    pool.on('joined', host => this.#onJoin(host));
    pool.on('stuck', ({host}) => this.#onLeave(host));
    pool.on('leaving', name => {
      this.#leaving.add(name);
      this.#onLeave(name);
    });
    pool.on('lost', (name, reason) => {
      this.#leaving.delete(name);
      const message = `${name} is lost: ${reason}.`;
      if (this.#listener) this.recorded.run.reporter.emit({type: 'host-lost', host: name, reason, message});
      this.#onLeave(name);
    });
    pool.on('cleared', name => {
      this.#listener?.onClear?.(name);
      this.#onChange();
    });
    pool.on('missed', problem => {
      this.#untoldProblems.push(problem);
      this.#onChange();
    });
  }

  #onJoin(candidate: PoolHost): void {
    const host = this.#admitted.get(candidate);
    if (!host) return;
    this.#present.set(host.listed.name, host);
    this.#misfits = this.#misfits.filter(({needs}) => !fits(needs, host.capacity));
    if (this.#listener) this.#introduce([host], true);
    this.#onChange();
  }

  #onLeave(name: string): void {
    this.#resting.remove(name);
    this.#takeOut(name);
  }

  #takeOut(name: string): void {
    this.#present.delete(name);
    this.#listener?.onLeave?.(name);
    this.#onChange();
  }

  #onChange(): void {
    if (!this.#listener || this.recorded.run.controls.stopping.aborted) return;
    // Hosts often fail together, and then share one line.
    if (!this.areMoreExpected) this.#tellProblems();
    this.#listener.onChange();
  }

  #tellProblems(): void {
    const problems = this.#untoldProblems.splice(0).filter(({host}) => !this.#present.has(host));
    for (const line of foldProblems(problems)) this.recorded.run.reporter.warn(line);
  }

  #warnOfShortages({listed, link}: BatchHost): void {
    const {clock, reporter} = this.recorded.run;
    sampleRooms(link, clock, this.#closed.signal, rooms => {
      for (const warning of this.#shortages.take(listed.name, rooms)) reporter.warn(warning);
    }).catch(ignore);
  }

  #introduce(hosts: readonly BatchHost[], isNews: boolean): void {
    const {run, record} = this.recorded;
    for (const host of hosts) {
      const {name} = host.listed;
      const news = this.#everJoined.has(name) ? `${name} is back.` : `${name} has joined.`;
      this.#everJoined.add(name);
      record.append({type: 'joined', host: host.recorded});
      run.reporter.emit({type: 'host-joined', host: name, ...(isNews && {message: news})});
      this.#listener?.onJoin(host);
      this.#warnOfShortages(host);
    }
  }
}
