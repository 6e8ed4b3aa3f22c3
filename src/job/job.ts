import pLimit from 'p-limit';
import {streamsToRead} from '../diagnosis/outcome.ts';
import {NO_EVIDENCE} from '../diagnosis/ranks.ts';
import {Shortages} from '../diagnosis/shortages.ts';
import type {Bequest} from '../hosts/inherited-agent.ts';
import type {AgentLink} from '../hosts/link.ts';
import type {HostPool} from '../hosts/pool.ts';
import {UnfitHostsError, foldProblems} from '../plan/host-problems.ts';
import type {Host} from '../plan/hostfile.ts';
import {planRanks} from '../plan/plan.ts';
import type {Stream} from '../protocol/messages.ts';
import {rankLogPath} from '../records/paths.ts';
import type {StacksRequest} from '../records/requests.ts';
import {readSamples} from '../records/samples.ts';
import type {JobStatus} from '../records/status.ts';
import {Adrift, goesOnWithoutUs} from '../run/controls.ts';
import {DeviceClaim} from '../run/devices/claim.ts';
import {gatherHosts, type HostFiles} from '../run/lifecycle.ts';
import {
  runRecorded,
  type Interruption,
  type RecordedWork,
  type Recording,
  type Verdict,
} from '../run/recorded.ts';
import type {Run} from '../run/run.ts';
import {tellOfVariables} from '../run/variables.ts';
import {shipsAnything} from '../shipping/spec.ts';
import {UsageError} from '../text/errors.ts';
import {plural} from '../text/wording.ts';
import type {ConnectionSettings} from '../transport/transport.ts';
import {OutputRules} from '../watch/output-watch.ts';
import {TrainingHistory} from '../watch/training-history.ts';
import {UserPatterns} from '../watch/user-patterns.ts';
import {assemble, candidatesOf, surveyOf, type Assembly} from './choose-hosts.ts';
import {conclude, concludeEarly, summarize, type Conclusion} from './conclusion.ts';
import type {JobContext} from './context.ts';
import {EarlyPort} from './early-port.ts';
import {JobEffects} from './effects.ts';
import {withLeftOutFile} from './left-out-file.ts';
import {takesHostsBack} from './machine/budget.ts';
import type {Arrival, OutlivingJob} from './outliving/outliving-job.ts';
import {loadShipment, reloadJobFiles, warnOfCopies, type Shipment} from './shipment.ts';
import type {JobSpec} from './spec.ts';

function checkRanksExist({output, share}: JobSpec, {hosts, wanted}: Assembly): void {
  const members = hosts.slice(0, wanted).map(({host}) => host);
  const {worldSize} = planRanks(members, share);
  const {stdinRank, shownRanks} = output;
  const range = `The ranks are 0 to ${worldSize - 1}.`;
  if (stdinRank !== undefined && stdinRank >= worldSize)
    throw new UsageError(`--stdin-rank ${stdinRank} names no rank. ${range}`);
  if (shownRanks?.size && ![...shownRanks].some(rank => rank < worldSize))
    throw new UsageError(`--log-ranks names no rank. ${range}`);
}

const waitsToPick = ({devices}: JobSpec): boolean =>
  devices?.pick !== undefined && devices.waitMs !== undefined;

/** A job's part in the lifecycle: it chooses among the hosts, and then lets the state machine command them. */
class JobWork implements RecordedWork {
  readonly connection: ConnectionSettings;
  readonly graceMs: number;
  readonly timeoutMs: number | undefined;
  readonly rejoins: RecordedWork['rejoins'];
  readonly agentBuild: RecordedWork['agentBuild'];
  readonly outliveMs: number | undefined;
  readonly #likelyMaster: string | undefined;
  #shipment: Shipment | undefined;
  #effects: JobEffects | undefined;
  readonly #inTurn = pLimit(1);
  #conclusion: Conclusion | undefined;
  #attempts = 0;

  constructor(
    private readonly context: JobContext,
    private readonly recording: Recording,
    private readonly outliving: OutlivingJob | undefined,
  ) {
    const {spec} = context;
    this.connection = spec.connection;
    this.graceMs = spec.graceMs;
    // A job that is taken over may have ended in time.
    this.timeoutMs = this.bequest ? undefined : spec.timeoutMs;
    this.outliveMs = spec.outliveMs;
    this.rejoins = takesHostsBack(spec) || waitsToPick(spec) ? 'all' : 'none';
    this.agentBuild = shipsAnything(spec.shipping) ? 'agent' : 'lean-agent';
    this.#likelyMaster = this.bequest ? undefined : this.hosts[0]?.name;
  }

  get hosts(): readonly Host[] {
    const {spec} = this.context;
    const picked = spec.devices?.pick && this.outliving?.pending?.handover.assembly.listed;
    return candidatesOf(spec).filter(host => picked?.some(({name}) => name === host.name) ?? true);
  }

  get bequest(): Bequest | undefined {
    return this.outliving?.pending?.bequest;
  }

  async ship(): Promise<HostFiles> {
    const {run, spec} = this.context;
    this.#shipment ??=
      (await this.outliving?.inheritShipment()) ?? (await loadShipment(run, spec, this.recording));
    return this.#shipment.hostFiles;
  }

  onSetUp(link: AgentLink, name: string): void {
    const {spec, earlyPort} = this.context;
    // A port that the user has named may be an earlier job's until that has ended.
    if (name === this.#likelyMaster && spec.master.port === undefined) earlyPort.askOf(link);
  }

  async run(pool: HostPool): Promise<void> {
    let goesOn = false;
    try {
      await this.#runAttempts(pool);
    } catch (error) {
      goesOn = goesOnWithoutUs(error);
      if (error instanceof Adrift) this.outliving?.expectAgents(this.context.run.clock.now());
      throw error;
    } finally {
      if (goesOn) this.#effects = undefined;
      else {
        this.#effects?.attempt?.close();
        this.context.claim.release();
        await this.#shipment?.checkpoints?.finish(this.#conclusion?.state === 'succeeded');
      }
    }
  }

  async #runAttempts(pool: HostPool): Promise<void> {
    const {context, outliving} = this;
    const {files, checkpoints} = this.#shipment ?? {};
    const adopt = await outliving?.takeOver(pool, this.#shipment);
    const placed = adopt ? context.spec : await this.#gather(pool);
    const adoption = adopt?.();
    const assembly = adoption?.assembly ?? this.#chooseHosts(placed, pool);
    const crews = outliving?.keepCrews(pool, assembly, files);
    const effects = new JobEffects(context, pool, assembly, {files, checkpoints, crews, adoption});
    this.#effects = effects;
    const ending = await effects.run();
    this.#attempts = effects.job.attempts;
    this.#conclusion = conclude(ending, effects.job, effects.attempt ?? NO_EVIDENCE, context.spec);
    await outliving?.awaitSpares(pool);
  }

  /** The folder is read first, so that the ranks go on if it cannot be shipped. */
  restart(): Promise<number> {
    const {run, spec} = this.context;
    return this.#inTurn(async () => {
      const effects = this.#effects;
      if (!effects)
        throw new UsageError(
          'It is still reaching its hosts, or waiting for devices. Try again once its ranks run.',
        );
      if ((spec.share?.nodeCount ?? 1) > 1)
        throw new UsageError('Its hosts have a launcher each, and cannot be restarted together.');
      const files = this.#shipment?.files;
      if (files) await reloadJobFiles(run, spec, files);
      if (effects !== this.#effects)
        throw new UsageError('It has lost touch with its hosts. Try again later.');
      return effects.restart();
    });
  }

  async answerStacks(request: StacksRequest): Promise<void> {
    const {answerStacks} = await import('./live-stacks.ts');
    await answerStacks(request, this.#effects?.attempt?.running, this.context.run, this.recording.records);
  }

  async conclude(interruption: Interruption): Promise<Verdict> {
    const conclusion = await withLeftOutFile(this.#conclusion ?? concludeEarly(interruption), this.context);
    const {state, exitCode, diagnosis} = conclusion;
    const {spec, run, history} = this.context;
    if (state === 'succeeded' && spec.watch.failsOnNan && (history.progress?.loss ?? null) === null)
      run.reporter.warn(
        '--fail-on-nan found no loss in the output. Describe its lines with --progress-pattern.',
      );
    const summary = summarize(conclusion, this.context.run.id, this.#attempts, this.#logToRead(conclusion));
    return {state, exitCode, failure: diagnosis?.failure, summary, progress: history.progress};
  }

  /** Returns the job with the hosts and slots to choose from. */
  async #gather(pool: HostPool): Promise<JobSpec> {
    const {run, spec, claim} = this.context;
    if (spec.devices?.pick) return claim.pick(spec.devices.pick, spec, pool);
    await gatherHosts(run, pool);
    return spec;
  }

  #chooseHosts(spec: JobSpec, pool: HostPool): Assembly {
    const {run} = this.context;
    run.controls.stopping.throwIfAborted();
    const assembly = assemble(spec, surveyOf(pool));
    const {hosts, wanted, minHosts, problems, warnings} = assembly;
    if (hosts.length < minHosts) throw new UnfitHostsError(problems);
    checkRanksExist(spec, assembly);
    const chosen = new Set(assembly.listed.map(({name}) => name));
    for (const {name} of this.hosts) if (!chosen.has(name)) pool.dismiss(name);
    for (const warning of [...warnings, ...foldProblems(problems)]) run.reporter.warn(warning);
    if (hosts.length < wanted)
      run.reporter.warn(`Starting on ${plural(hosts.length, 'host')}, not ${wanted}, as --min-nodes allows.`);
    this.#shipment?.files?.announce();
    tellOfVariables(
      pool.ready.filter(({listed}) => chosen.has(listed.name)),
      spec.connection.caller.env,
      run.reporter,
    );
    warnOfCopies(spec, hosts.length, run.reporter);
    return assembly;
  }

  #logToRead({diagnosis}: Conclusion): string | undefined {
    const {record} = this.context;
    if (this.#attempts === 0 || !record.isIntact) return undefined;
    const rank = diagnosis?.failure.rank ?? null;
    if (rank === null) return record.logs;
    const logOf = (stream: Stream): string => rankLogPath(record.logs, this.#attempts - 1, rank, stream);
    return (
      streamsToRead(diagnosis)
        .map(logOf)
        .find(path => record.hasLog(path)) ?? record.logs
    );
  }
}

/** One job, from the first connection, or from this launcher's `arrival`, to the last line of its record. */
export async function runJob(
  run: Run,
  spec: JobSpec,
  recording: Recording,
  arrival?: Arrival,
): Promise<JobStatus> {
  const {graceMs, outliveMs} = spec;
  const timeoutMs = outliveMs === undefined ? undefined : spec.timeoutMs;
  const terms = {heartbeatTimeoutMs: spec.connection.heartbeatTimeoutMs, graceMs, outliveMs, timeoutMs};
  const earlier = recording.earlier && (await readSamples(recording.records, run.id));
  const watching = {
    errorPatterns: new UserPatterns('--error-pattern', spec.errorPatterns, run),
    outputRules: new OutputRules(spec.watch, run),
    history: new TrainingHistory(earlier?.training),
    shortages: new Shortages(),
  };
  // Few jobs need it, and the others do not load its code.
  const loaded = outliveMs === undefined ? undefined : await import('./outliving/outliving-job.ts');
  return runRecorded(run, recording, terms, recorded => {
    const context = {
      ...recorded,
      ...watching,
      spec,
      earlyPort: new EarlyPort(run.controls.fail),
      claim: new DeviceClaim(run, spec.devices, arrival !== undefined),
    };
    return new JobWork(context, recording, loaded && new loaded.OutlivingJob(context, recording, arrival));
  });
}
