import type {InheritedAgent} from '../../hosts/inherited-agent.ts';
import type {LinkEnd} from '../../hosts/link.ts';
import type {HostPool} from '../../hosts/pool.ts';
import {UnfitHostsError} from '../../plan/host-problems.ts';
import {lastRenewal, leaseDeadlines} from '../../protocol/lease.ts';
import type {CrewTerms} from '../../protocol/outliving.ts';
import {ignore} from '../../system/promises.ts';
import {EXIT_OUTPUT_FAILED} from '../../text/errors.ts';
import {formatDuration} from '../../text/quantities.ts';
import {outlineAttempt} from '../announce.ts';
import type {Assembly, LiveHost} from '../choose-hosts.ts';
import type {JobContext} from '../context.ts';
import {saveMachine} from '../machine/saved.ts';
import type {Job} from '../machine/state.ts';
import type {Prepared} from '../prepare.ts';
import {onEach} from '../rendezvous.ts';
import {encodeHandover, type Handover} from './handover.ts';
import type {Values} from './values.ts';

const RECORD_PATIENCE_MS = 10 * 60_000;
const RECORD_RETRY_MS = 1000;

/** What the job gives it, and what outlasts a pool. */
interface CrewContext extends JobContext {
  readonly outliveMs: number;
  readonly values: Promise<Values | undefined>;
  readonly describeRest: () => Pick<Handover, 'results' | 'folders'>;
  /** The attempt that it tells of may be about to start. */
  readonly onHandover: (bytes: Buffer) => void;
}

const describeAgent = ({host, link, facts}: LiveHost): InheritedAgent => ({
  host: host.name,
  settings: link.settings,
  path: link.relayPath ?? '',
  facts,
});

function checkCanBeTakenOver(hosts: readonly LiveHost[]): void {
  const reason = 'its agent cannot open a socket, which --outlive needs. Mount /proc there.';
  const unfit = hosts.filter(({link}) => link.relayPath === undefined);
  if (unfit.length > 0) throw new UnfitHostsError(unfit.map(({host}) => ({host: host.name, reason})));
}

/** The launcher's side of the crews: see protocol/outliving.ts. It knows what the loss of a host proves. */
export class CrewKeeper {
  /** Of the attempt that has ranks. */
  #members: readonly LiveHost[] = [];
  /** When a host was first known to have left the crew. */
  #brokenAt = Infinity;
  /** When each lost host was last heard from. */
  readonly #lost = new Map<string, number>();
  /** The next attempt's crew has been given up, since no launcher could have taken it over. */
  #isStillborn = false;

  constructor(
    private readonly context: CrewContext,
    private readonly pool: HostPool,
    private readonly assembly: Assembly,
  ) {}

  /** The last step before an attempt starts. Rejects with the hosts that stand in the way. */
  async form(prepared: Prepared, job: Job, signal: AbortSignal): Promise<void> {
    checkCanBeTakenOver(prepared.hosts);
    await this.#join(prepared, job.attempts, signal);
    if (!signal.aborted) await this.#handOver(prepared, job, signal);
  }

  async #handOver(prepared: Prepared, job: Job, signal: AbortSignal): Promise<void> {
    const {run, spec, describeRest, onHandover} = this.context;
    const agents = prepared.hosts.map(describeAgent);
    const handover = encodeHandover({
      ...describeRest(),
      date: run.clock.date(),
      spec,
      assembly: this.assembly,
      machine: saveMachine(job),
      outline: outlineAttempt(spec, prepared),
      agents,
      worked: this.assembly.listed.map(({name}) => name).filter(name => this.pool.hasWorked(name)),
    });
    onHandover(handover);
    const isSaved = await this.#save(handover, job.attempts, signal);
    if (signal.aborted) return;
    this.#isStillborn = !isSaved;
    run.controls.canLeave = isSaved;
    if (isSaved) return;
    await onEach(prepared.hosts, ({link}) => link.call('leaveCrew', {}, {signal}));
    run.reporter.warn(
      `Attempt ${job.attempts} will not outlive its launcher, as the job's record cannot be written.`,
    );
  }

  /** These hosts have the ranks from now on. */
  begin(members: readonly LiveHost[]): void {
    this.#members = members;
    this.#brokenAt = this.#isStillborn ? -Infinity : Infinity;
    this.#lost.clear();
  }

  /**
   * Whether the launcher itself may be the one that is cut off. To give the host up would then end a healthy attempt,
   * with no one to confirm it.
   */
  isAdrift(name: string, {heardAt, isAllGone, dismissal, wasInTouch}: LinkEnd): boolean {
    const others = this.#members.filter(({host}) => host.name !== name);
    if (this.#brokenAt < Infinity || isAllGone || others.length === this.#members.length) return false;
    // An order to kill at once leaves no time to find out that a link is silent.
    if (wasInTouch && !this.context.run.controls.hurrying.aborted) return false;
    return dismissal !== undefined || !others.some(({link}) => link.isSteadySince(heardAt));
  }

  /** Has the crew break up, which brings the lost host's fence forward. Returns when that is likely to fall. */
  onLost(name: string, {heardAt, isAllGone}: Pick<LinkEnd, 'heardAt' | 'isAllGone'>): number {
    const {clock, controls} = this.context.run;
    const members = this.#members;
    const isMember = members.some(({host}) => host.name === name);
    this.#lost.set(name, heardAt);
    if (this.#brokenAt < Infinity || (isAllGone && isMember)) this.#onBroken();
    else if (this.pool.fences.has(name)) {
      const confirm = (): void => {
        if (members === this.#members) this.#onBroken();
      };
      for (const {link} of members) link.call('leaveCrew', {}).then(confirm, ignore).catch(controls.fail);
    }
    return this.#deadAt(heardAt, Math.min(this.#brokenAt, clock.now()));
  }

  /** While the record tells of an earlier attempt, a launcher that takes this one for dead would start the next too. */
  async #save(handover: Buffer, attempt: number, signal: AbortSignal): Promise<boolean> {
    const {run, record} = this.context;
    const {clock, controls, reporter} = run;
    const giveUpAt = clock.now() + RECORD_PATIENCE_MS;
    for (let tries = 0; !signal.aborted; tries++) {
      const outcome = await record.saveHandover(handover);
      if (outcome !== 'outdated' || attempt === 0 || controls.leaving.aborted) return outcome === 'saved';
      const patience = formatDuration(RECORD_PATIENCE_MS);
      if (tries === 0)
        reporter.warn(
          `Attempt ${attempt} waits up to ${patience} for the job's record, which --outlive needs.`,
        );
      if (clock.now() >= giveUpAt)
        controls.cancel({
          exitCode: EXIT_OUTPUT_FAILED,
          reason: `its record could not be written for ${patience}`,
          atOnce: false,
        });
      await clock.sleep(RECORD_RETRY_MS, signal).catch(ignore);
    }
    return false;
  }

  #onBroken(): void {
    this.#brokenAt = Math.min(this.#brokenAt, this.context.run.clock.now());
    for (const [name, heardAt] of this.#lost)
      this.pool.fences.bringForward(name, this.#deadAt(heardAt, this.#brokenAt));
    this.#lost.clear();
  }

  #deadAt(heardAt: number, brokenAt: number): number {
    const {spec, outliveMs} = this.context;
    const terms = {heartbeatTimeoutMs: spec.connection.heartbeatTimeoutMs, graceMs: spec.graceMs, outliveMs};
    return leaseDeadlines(lastRenewal(heardAt, terms, brokenAt), terms).deadAt;
  }

  async #join({hosts, master}: Prepared, attempt: number, signal: AbortSignal): Promise<void> {
    const {run, spec, outliveMs} = this.context;
    const terms: Omit<CrewTerms, 'place'> = {
      attempt,
      secret: crypto.randomUUID(),
      size: hosts.length,
      outliveMs,
      timeLeftMs: run.timeLeftMs,
      values: JSON.stringify(await this.context.values),
      watchesWrites: spec.checkpoint !== undefined,
    };
    const [port = 0] = await onEach(hosts.slice(0, 1), ({link}) =>
      link.call('joinCrew', {...terms, place: 0}, {signal}),
    );
    const hub = {address: master.address, port};
    const others = hosts.map((live, place) => ({...live, place})).slice(1);
    await onEach(others, ({link, place}) => link.call('joinCrew', {...terms, place, hub}, {signal}));
  }
}
