import {resolve} from 'node:path';
import type {HostPool} from '../hosts/pool.ts';
import {UnfitHostsError} from '../plan/host-problems.ts';
import {needsFreeDevices} from '../run/devices/terms.ts';
import type {Checkpoints} from '../shipping/checkpoint/checkpoints.ts';
import type {JobFiles} from '../shipping/job-files.ts';
import {ignore} from '../system/promises.ts';
import {isBug} from '../text/errors.ts';
import {ascending} from '../text/number-list.ts';
import type {LiveHost} from './choose-hosts.ts';
import type {JobContext} from './context.ts';
import type {MachineLoop} from './machine/loop.ts';
import type {Effect, Outage} from './machine/state.ts';
import type {CrewKeeper} from './outliving/crew-keeper.ts';
import {prepareAttempt, recheckDevices, type Prepared} from './prepare.ts';
import {withNewTable} from './rank-table.ts';
import {onEach, type Members} from './rendezvous.ts';
import type {GivenRankTable, JobSpec} from './spec.ts';
import type {ResetNews, TableWatch} from './table-watch.ts';

type Order = Extract<Effect, {kind: 'prepare'}>;

/** What only some jobs have. */
export interface RoundExtras {
  readonly files?: JobFiles;
  readonly checkpoints?: Checkpoints;
  readonly crews?: CrewKeeper;
}

/** Makes hosts ready for an attempt, one round at a time, and tells the machine how each round went. */
export class Rounds {
  #current = new AbortController();
  #tableWatch: TableWatch | undefined;

  constructor(
    private readonly context: JobContext,
    private readonly pool: HostPool,
    private readonly hosts: Map<string, LiveHost>,
    private readonly loop: MachineLoop<Prepared>,
    private readonly extras: RoundExtras,
  ) {}

  /** It rejects only for a bug. */
  begin(order: Order): Promise<void> {
    this.#current = new AbortController();
    return this.#prepare(order, this.#current.signal);
  }

  cancel(): void {
    this.#current.abort();
  }

  async #prepare({round, hosts: names, rechecksDevices}: Order, signal: AbortSignal): Promise<void> {
    const {spec, run, earlyPort} = this.context;
    const {files, checkpoints, crews} = this.extras;
    const attempt = {jobId: run.id, number: this.loop.job.attempts, earlyPort};
    let kind: Outage['kind'] = 'launch';
    try {
      const mayHaveLosses = files !== undefined && attempt.number > 0;
      const doubtful = this.#membersNamed(names).filter(
        ({host}) => mayHaveLosses || this.pool.isOutdated(host.name),
      );
      if (doubtful.length > 0) await onEach(doubtful, live => this.#renewIfNeeded(live, signal));
      const hosts = this.#membersNamed(names);
      const [first] = hosts;
      kind = 'device-fault';
      if (rechecksDevices) await onEach(hosts, live => recheckDevices(live, signal));
      kind = 'launch';
      const securing = this.#secureDevices(hosts, signal);
      // That may take hours. A job that only warns has its other steps go on beside it.
      if (spec.devices && needsFreeDevices(spec.devices)) await securing;
      else securing.catch(ignore);
      if (checkpoints) await checkpoints.restore(names, attempt.number, signal);
      const {rankTable} = spec;
      const [current] =
        typeof rankTable === 'object'
          ? await onEach([first], () => this.#withCurrentTable(rankTable, signal))
          : [];
      const plan = await prepareAttempt(hosts, current ?? spec, attempt, signal);
      await securing;
      await crews?.form(plan, this.loop.job, signal);
      this.loop.dispatch({kind: 'prepared', round, plan});
    } catch (error) {
      if (signal.aborted && !isBug(error)) return;
      if (!(error instanceof UnfitHostsError)) throw error;
      const outages = error.problems.map(problem => ({...problem, kind}));
      this.loop.dispatch({kind: 'prepareFailed', round, outages});
    }
  }

  async #secureDevices(members: Members, signal: AbortSignal): Promise<void> {
    const {claim, run} = this.context;
    const holdings = members.map(({host, link, facts}) => ({
      host: {listed: host, link, facts},
      slots: host.slots,
    }));
    for (const warning of await claim.secure(holdings, signal)) run.reporter.warn(warning);
  }

  #membersNamed(names: readonly string[]): Members {
    const [first, ...others] = names.flatMap(name => this.hosts.get(name) ?? []);
    if (!first) throw new Error('the machine chose no host');
    return [first, ...others];
  }

  async #renewIfNeeded(live: LiveHost, signal: AbortSignal): Promise<void> {
    const {name} = live.host;
    if (!this.pool.isOutdated(name)) {
      const loss = await this.extras.files?.findLoss(name, signal);
      if (loss === undefined) return;
      this.context.run.reporter.warn(`${name}: ${loss}. It is set up anew.`);
      // If this round is given up half way, the next would find the files back, and the agent not yet told of them.
      this.pool.expireSetup(name);
    }
    await this.extras.checkpoints?.hasSettled(signal);
    const facts = await this.pool.renewSetup(name, signal);
    signal.throwIfAborted();
    this.hosts.set(name, {...live, facts: {...facts, inventory: live.facts.inventory}});
  }

  async #withCurrentTable(given: GivenRankTable, signal: AbortSignal): Promise<JobSpec> {
    const {spec, run} = this.context;
    const {TableWatch} = await import('./table-watch.ts');
    this.#tableWatch ??= new TableWatch({
      path: given.path,
      resetFile: resolve(spec.setup.workdir, spec.setup.resetFile ?? ''),
      timeoutMs: spec.reset.timeoutMs,
      caller: spec.connection.caller,
      clock: run.clock,
      readNews: () => this.#readResetNews(),
      say: text => run.reporter.say(text),
    });
    return withNewTable(spec, given, (await this.#tableWatch.read(signal)) ?? given.text);
  }

  #readResetNews(): ResetNews {
    const times = [...this.hosts.keys()].flatMap(host => this.pool.resetFileOn(host)?.retryTime ?? []);
    return {retryTime: ascending(times).at(-1), hasSeenFault: this.loop.job.faults.hasSeenAny};
  }
}
