import type {PoolHost} from '../hosts/host-keeper.ts';
import type {HostPool} from '../hosts/pool.ts';
import {foldHosts} from '../plan/host-names.ts';
import type {Host} from '../plan/hostfile.ts';
import type {Records} from '../records/records.ts';
import type {JobStatus} from '../records/status.ts';
import type {HostFiles} from '../run/lifecycle.ts';
import {
  runRecorded,
  type Interruption,
  type RecordedRun,
  type RecordedWork,
  type Recording,
  type Verdict,
} from '../run/recorded.ts';
import type {Run} from '../run/run.ts';
import {tellOfVariables} from '../run/variables.ts';
import {JobFiles} from '../shipping/job-files.ts';
import {loadPack, loadPayload} from '../shipping/payload.ts';
import type {Upload} from '../shipping/upload.ts';
import {unlessAborted} from '../system/promises.ts';
import {plural} from '../text/wording.ts';
import type {ConnectionSettings} from '../transport/transport.ts';
import {BatchHosts} from './batch-hosts.ts';
import {BuiltinEngine} from './builtin-engine.ts';
import {concludeBatch} from './conclusion.ts';
import type {BatchFiles, Engine, EngineContext} from './engine.ts';
import {adviseOnFailedTasks} from './left-out-files.ts';
import {recoverOutputs} from './resuming.ts';
import type {BatchSpec} from './spec.ts';
import {TaskLedger} from './task-ledger.ts';
import type {Task} from './task.ts';

/** Reads all that goes to the hosts. Tasks find what they share in `files`, and their own environments in `packs`. */
async function loadFiles(spec: BatchSpec, tasks: readonly Task[], run: Run): Promise<BatchFiles> {
  const {shipping, setup} = spec;
  const {caller} = spec.connection;
  const payload = await loadPayload(shipping, setup, run, caller);
  const packs = new Map<string, Upload>();
  for (const name of new Set(tasks.flatMap(({envPack}) => envPack ?? [])))
    packs.set(name, await loadPack(name, run, caller));
  return {files: new JobFiles(payload, {run, outputs: shipping.outputs}), packs};
}

async function loadEngine(context: EngineContext): Promise<Engine> {
  const {vine} = context.spec;
  if (!vine) return new BuiltinEngine(context);
  const {VineEngine} = await import('./taskvine/engine.ts');
  return new VineEngine(vine, context);
}

/** What a batch does in each step of a run. */
class Batch implements RecordedWork {
  readonly rejoins = 'all';
  readonly hosts: readonly Host[];
  readonly connection: ConnectionSettings;
  readonly graceMs: number;
  readonly timeoutMs?: number;
  readonly #ledger: TaskLedger;
  readonly #batchHosts: BatchHosts;
  /** Absent if nothing is left to do. */
  #shipped: BatchFiles | undefined;

  constructor(
    private readonly spec: BatchSpec,
    private readonly recorded: RecordedRun,
    private readonly records: Records,
  ) {
    this.#ledger = new TaskLedger(spec, recorded);
    this.#batchHosts = new BatchHosts(spec, this.#ledger.tasks, recorded);
    this.hosts = this.#ledger.tasks.length > 0 ? spec.hosts : [];
    this.connection = spec.connection;
    this.graceMs = spec.graceMs;
    this.timeoutMs = spec.timeoutMs;
  }

  async ship(): Promise<HostFiles> {
    const {spec} = this;
    const ledger = this.#ledger;
    if (ledger.tasks.length === 0) return {setUp: () => spec.setup};
    this.#shipped = await loadFiles(spec, ledger.tasks, this.recorded.run);
    const {files} = this.#shipped;
    return {
      async setUp(link, name, signal) {
        // TaskVine does its own shipping.
        const setup = spec.vine ? spec.setup : await files.setUp(link, name, signal);
        return {...setup, isLenient: true};
      },
      withdraw: name => files.withdraw(name),
      finish: (hasWorked, signal) => files.finish(hasWorked, signal, ledger.hasOutputs),
    };
  }

  admit(host: PoolHost): Promise<void> {
    return this.#batchHosts.admit(host);
  }

  async run(pool: HostPool): Promise<void> {
    const {spec, recorded} = this;
    const {run, record} = recorded;
    const {controls, reporter} = run;
    const ledger = this.#ledger;
    const hosts = this.#batchHosts;
    const onRunning = (): void => reporter.emit({type: 'running', attempt: 0});
    if (!this.#shipped) {
      onRunning();
      return;
    }
    controls.onCancel(({atOnce}) => void pool.windDown(atOnce ? 0 : spec.graceMs));
    try {
      await hosts.gather(pool);
      const context = {spec, run, record, ledger, hosts, ...this.#shipped};
      if (spec.unfetched) await recoverOutputs({...context, records: this.records});
      if (ledger.open.length === 0) {
        onRunning();
        return;
      }
      const engine = await loadEngine(context);
      controls.stopping.throwIfAborted();
      if (!spec.vine) this.#shipped.files.announce();
      tellOfVariables(hosts.present, spec.connection.caller.env, reporter);
      this.#announce();
      await reporter.during(() => ledger.progress, unlessAborted(run.overdue.links, engine.run(onRunning)));
    } finally {
      hosts.close();
      ledger.close({reason: 'stopped'});
    }
  }

  async conclude(interruption: Interruption): Promise<Verdict> {
    this.#ledger.close({reason: 'stopped'});
    const {run, record} = this.recorded;
    const fixes = await adviseOnFailedTasks(run, this.spec, this.#ledger.failed);
    return concludeBatch(record, this.#ledger, interruption, this.spec.shipping, fixes);
  }

  #announce(): void {
    const {id, reporter} = this.recorded.run;
    const {open: tasks, counts} = this.#ledger;
    const carriedOver = this.#ledger.carriedOver + counts.succeeded;
    const hosts = this.#batchHosts.present.map(({recorded}) => recorded);
    const where = hosts.length > 0 ? ` on ${foldHosts(hosts.map(({name}) => name))}` : '';
    const earlier = carriedOver > 0 ? `, after ${carriedOver} that have succeeded` : '';
    const message = `Job ${id}: ${plural(tasks.length, 'task')}${where}${earlier}`;
    reporter.emit({type: 'started', attempt: 0, master: null, hosts, message});
  }
}

/** Runs a batch to its end. A batch that fails is a status like any other. */
export function runBatch(run: Run, spec: BatchSpec, recording: Recording): Promise<JobStatus> {
  const terms = {heartbeatTimeoutMs: spec.connection.heartbeatTimeoutMs, graceMs: spec.graceMs};
  return runRecorded(run, recording, terms, recorded => new Batch(spec, recorded, recording.records));
}
