import {existsSync} from 'node:fs';
import {resolve} from 'node:path';
import {UnfitHostsError} from '../../plan/host-problems.ts';
import {toFileName} from '../../records/paths.ts';
import {removeTree} from '../../system/files/tree.ts';
import {deferred, ignore, unlessAborted, type Cancel} from '../../system/promises.ts';
import {messageOf} from '../../text/errors.ts';
import {formatDuration} from '../../text/quantities.ts';
import {Underway, type Engine, type EngineContext} from '../engine.ts';
import type {Outcome} from '../outcome.ts';
import {expectsOutsiders, type VineOptions} from '../spec.ts';
import type {TaskAttempt} from '../task-ledger.ts';
import {hasOwnFiles, shippedInputs, type Task} from '../task.ts';
import {VineManager, type VineEnd, type VineEvent} from './manager.ts';
import {judgeResult, type Returns} from './result-codes.ts';
import {findLacking, keepOutputs, readFolderNote, readReturns, removeIfEmpty} from './returned-files.ts';
import {orderTask, returnedOutputs} from './submission.ts';
import {WorkerCopies} from './worker-copies.ts';
import {VineWorkers} from './workers.ts';
import {VineWorkspace} from './workspace.ts';

/** How long tasks wait for a worker while none of them runs, unless `--wait-for-hosts` is longer. */
const IDLE_LIMIT_MS = 15 * 60_000;

interface SubmittedTask {
  readonly task: Task;
  readonly number: number;
  /** Where its streams arrive. */
  readonly returns: string;
  /** And the outputs that TaskVine carries. */
  readonly arrivals: string;
  attempt?: TaskAttempt;
}

/** Hands the tasks to TaskVine, which places them and moves their files. */
export class VineEngine implements Engine {
  readonly #workspace: VineWorkspace;
  readonly #copies: WorkerCopies;
  readonly #submissions = new Map<number, SubmittedTask>();
  /** Our names for the hosts, by what they call themselves. */
  readonly #hostNames = new Map<string, string>();
  readonly #endings: Underway;
  readonly #refusal = deferred<Error>();
  #manager: VineManager | undefined;
  #workers: VineWorkers | undefined;
  #cancelIdleTimer: Cancel = ignore;
  #isClosed = false;

  constructor(
    private readonly vine: VineOptions,
    private readonly context: EngineContext,
  ) {
    this.#workspace = new VineWorkspace(vine, context);
    this.#copies = new WorkerCopies(this.#workspace, context);
    this.#endings = new Underway(context.run.controls.fail);
  }

  async run(onRunning: () => void): Promise<void> {
    const {spec, run, ledger} = this.context;
    const {stopping} = run.controls;
    try {
      const settings = await this.#workspace.prepare();
      const manager = new VineManager(
        {
          python: this.vine.python,
          scratch: this.#workspace.scratch,
          caller: spec.connection.caller,
          clock: run.clock,
        },
        event => this.#receive(event),
      );
      this.#manager = manager;
      const {port, isMonitoring} = await manager.start(settings, stopping);
      this.#announce(port, isMonitoring);
      this.#startWorkers(port);
      for (const task of ledger.open) this.#submit(task, 0);
      onRunning();
      const failure = await unlessAborted(
        stopping,
        Promise.race([ledger.done, this.#refusal.promise, manager.ended]),
      );
      if (failure) throw failure;
    } finally {
      await this.#close();
    }
  }

  /** What ends from then on is our doing. */
  get #isOver(): boolean {
    return this.#isClosed || this.context.run.controls.stopping.aborted;
  }

  #startWorkers(port: number): void {
    const contact = {address: this.vine.address, port, password: this.#workspace.password};
    const workers = new VineWorkers(contact, this.#copies, this.context, () => this.#watchForIdleness());
    this.#workers = workers;
    this.context.hosts.listen({
      onJoin: host => {
        const {hostname} = host.facts;
        if (!this.#hostNames.has(hostname)) this.#hostNames.set(hostname, host.listed.name);
        workers.start(host);
      },
      onChange: () => this.#watchForIdleness(),
    });
  }

  async #close(): Promise<void> {
    this.#isClosed = true;
    this.#cancelIdleTimer();
    await this.#endings.finish();
    await Promise.all([this.#workers?.stop(), this.#manager?.close(this.context.run.overdue.kill)]);
    await Promise.all([this.#copies.release(), this.#workspace.remove()]);
  }

  #announce(port: number, isMonitoring: boolean): void {
    const {ledger, run} = this.context;
    const {address = run.machine.hostname, autolabel} = this.vine;
    const options = `--gpus SLOTS --password ${this.#workspace.passwordFile}`;
    run.reporter.say(`More workers can join with: vine_worker ${options} ${address} ${port}`);
    if (isMonitoring || (!autolabel && ledger.tasks.every(({needs}) => needs.memory === 0))) return;
    run.reporter.warn(
      "TaskVine's monitor cannot run beside function tasks, or with no network, so memory is not measured.",
    );
  }

  #submit(task: Task, number: number): void {
    const {spec, ledger} = this.context;
    const missing = shippedInputs(task).find(({path}) => !existsSync(resolve(spec.shipping.root, path)));
    if (missing) return ledger.settle(task, {reason: 'input missing', detail: `there is no ${missing.path}`});
    const {returns, arrivals} = this.#workspace.makeFolders(task, number);
    this.#submissions.set(task.index, {task, number, returns, arrivals});
    this.#manager?.send(orderTask(task, number, returns, this.#workspace.orders, arrivals));
  }

  #receive(event: VineEvent): void {
    const submission = this.#submissions.get(event.index);
    if (!submission || this.#isOver) return;
    const host = this.#hostNames.get(event.hostname) ?? event.hostname;
    submission.attempt ??= this.context.ledger.begin(submission.task, host, []);
    submission.attempt.moveTo(host);
    if (event.type === 'ended') {
      this.#submissions.delete(event.index);
      this.#endings.add(this.#finish(submission, submission.attempt, event));
    }
    this.#watchForIdleness();
  }

  async #finish(submission: SubmittedTask, attempt: TaskAttempt, end: VineEnd): Promise<void> {
    const {task, number, returns, arrivals} = submission;
    const folder = await readFolderNote(returns);
    const host = this.#copies.hostOf(folder);
    if (host !== undefined) attempt.moveTo(host);
    const returned = await readReturns(attempt, end, returns);
    const outcome =
      host === undefined
        ? await this.#takeArrivals(submission, attempt, end, returned)
        : await this.#copies.collect(attempt, folder, judgeResult(task, end, returned));
    await Promise.all([removeTree(returns), removeIfEmpty(arrivals, 1)]);
    const hadOwnFolder = host !== undefined || (hasOwnFiles(task) && !this.vine.isSharedFileSystem);
    const runsAgain = await attempt.end({...outcome, hadOwnFolder});
    if (runsAgain && !this.#isOver) this.#submit(task, number + 1);
    this.#watchForIdleness();
  }

  /** What an outside worker has sent is all that there is, so that of an attempt which is retried stays too. */
  async #takeArrivals(
    {task, number, arrivals}: SubmittedTask,
    {isLastTry}: TaskAttempt,
    end: VineEnd,
    returns: Returns,
  ): Promise<Outcome> {
    const returned = returnedOutputs(task, this.#workspace.orders);
    const missing = returns.missing ?? findLacking(task, returned, arrivals);
    const outcome = judgeResult(task, end, {...returns, missing});
    const suffix = outcome.reason === undefined || isLastTry ? '' : `.attempt-${number}`;
    const destination = resolve(this.context.files.destination, toFileName(task.name) + suffix);
    try {
      return {...outcome, outputs: await keepOutputs(returned, arrivals, destination)};
    } catch (error) {
      return {...outcome, reason: 'transfer failed', detail: `${messageOf(error)}. They stay in ${arrivals}`};
    }
  }

  /** TaskVine itself would wait for ever for a worker that fits. */
  #watchForIdleness(): void {
    const {spec, ledger, hosts, run} = this.context;
    const workers = this.#workers;
    this.#cancelIdleTimer();
    const mayGetWorker = workers?.count !== 0 || hosts.areMoreExpected || expectsOutsiders(spec);
    if (!workers || this.#isOver || (mayGetWorker && ledger.counts.running > 0)) return;
    const limitMs = mayGetWorker ? Math.max(IDLE_LIMIT_MS, spec.connection.waitForHostsMs) : 0;
    this.#cancelIdleTimer = run.clock.after(limitMs, () => {
      if (this.#submissions.size === 0) return;
      if (workers.problems.length > 0 && !mayGetWorker)
        return this.#refusal.resolve(new UnfitHostsError(workers.problems));
      ledger.close({
        reason: 'host lost',
        detail: mayGetWorker ? `no worker took it within ${formatDuration(limitMs)}` : 'no worker is left',
      });
    });
  }
}
