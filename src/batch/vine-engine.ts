import {randomBytes} from 'node:crypto';
import {existsSync, mkdirSync, mkdtempSync, readFileSync, writeFileSync} from 'node:fs';
import {mkdir, rmdir} from 'node:fs/promises';
import {hostname, tmpdir} from 'node:os';
import {dirname, join, resolve} from 'node:path';
import {UsageError, messageOf} from '../input/errors.ts';
import {formatDuration} from '../input/quantities.ts';
import {copyTree, removeTree, type Found} from '../os/tree.ts';
import {deferred, ignore, setLongTimeout} from '../os/waiting.ts';
import {UnfitHostsError} from '../plan/host-names.ts';
import {toRawPath} from '../protocol/files.ts';
import {listInputs} from '../staging/cargo.ts';
import {mergeTrees} from '../staging/manifest.ts';
import {PRIVATE_FILE, PRIVATE_FOLDER, toFileName} from '../store/paths.ts';
import type {TaskAttempt} from './board.ts';
import type {Engine, EngineContext} from './engine.ts';
import type {Outcome} from './outcome.ts';
import {expectsOutsiders, type VineOptions} from './spec.ts';
import {shippedInputs, type Task} from './task.ts';
import {VineManager, type VineEnd, type VineEvent} from './vine-manager.ts';
import {orderLibrary, orderTask, returnedOutputs, type OrderContext} from './vine-orders.ts';
import {judgeResult} from './vine-results.ts';
import {keepOutputs, readReturns} from './vine-returns.ts';
import {VineWorkers} from './vine-workers.ts';

/** How long tasks wait for a worker while none of them runs, unless `--wait-for-hosts` is longer. */
const IDLE_LIMIT_MS = 15 * 60_000;

interface Submission {
  readonly task: Task;
  readonly number: number;
  attempt?: TaskAttempt;
}

/** Hands the tasks to TaskVine, which places them and moves their files. */
export class VineEngine implements Engine {
  readonly #scratch = mkdtempSync(join(tmpdir(), 'launch-'));
  /** Beside the outputs' final place if there are any, so that a large one is moved and not copied. */
  readonly #returns: string;
  readonly #submissions = new Map<number, Submission>();
  readonly #endings = new Set<Promise<void>>();
  readonly #stopped = deferred();
  readonly #orders: OrderContext;
  #manager: VineManager | undefined;
  #workers: VineWorkers | undefined;
  #idleTimer: NodeJS.Timeout | undefined;
  #graceMs = 1000;

  constructor(
    private readonly vine: VineOptions,
    private readonly context: EngineContext,
  ) {
    const {spec, board, stage, packs, record} = context;
    this.#orders = {
      ...{spec, vine, jobId: record.id},
      snapshot: stage.cargo.tree && join(this.#scratch, 'sync'),
      packOf: task => packs.get(task?.envPack ?? '') ?? stage.cargo.pack,
    };
    const hasOutputs = board.tasks.some(task => returnedOutputs(task, this.#orders).length > 0);
    this.#returns = resolve(hasOutputs ? stage.destination : this.#scratch, '.arriving');
  }

  async run(onRunning: () => void): Promise<void> {
    const {board, crew, screen} = this.context;
    try {
      const password = this.#readPassword();
      const manager = new VineManager(
        this.vine.python,
        this.#scratch,
        await this.#settings(password),
        event => this.#receive(event),
      );
      this.#manager = manager;
      const {port, isMonitoring} = await manager.waitUntilReady();
      if (!isMonitoring && (this.vine.autolabel || board.tasks.some(({needs}) => needs.memory > 0)))
        screen.warn(
          "TaskVine's resource monitor cannot run beside function tasks, or without a network, so memory is not measured.",
        );
      this.#announce(port);
      const workers = new VineWorkers({address: this.vine.address, port, password}, this.context, () =>
        this.#watchForIdleness(),
      );
      this.#workers = workers;
      crew.listen({onJoin: member => workers.start(member), onSettled: () => this.#watchForIdleness()});
      for (const task of board.tasks) this.#submit(task, 0);
      this.#watchForIdleness();
      onRunning();
      const failure = await Promise.race([board.done, this.#stopped.promise, manager.ended]);
      if (failure) throw failure;
    } finally {
      await this.#close();
    }
  }

  stop(graceMs: number): void {
    this.#graceMs = graceMs;
    // What ends from now on is our doing.
    this.#submissions.clear();
    this.#stopped.resolve(undefined);
    void this.#workers?.stop(graceMs);
  }

  async #close(): Promise<void> {
    this.#submissions.clear();
    await Promise.all(this.#endings);
    await Promise.all([this.#workers?.stop(this.#graceMs), this.#manager?.close()]);
    clearTimeout(this.#idleTimer);
    await Promise.all([this.#scratch, this.#returns].map(removeTree));
    // These two go only if no output has come.
    await rmdir(dirname(this.#returns))
      .then(() => rmdir(dirname(this.context.stage.destination)), ignore)
      .catch(ignore);
  }

  #readPassword(): string {
    const {passwordFile} = this.vine;
    const password =
      passwordFile === undefined ? randomBytes(24).toString('hex') : readFileSync(passwordFile, 'utf8');
    if (password.trim() === '' || /[\0\uFFFD]/.test(password))
      throw new UsageError('--vine-password-file must hold a password, as text.');
    writeFileSync(join(this.#scratch, 'password'), password, {mode: PRIVATE_FILE});
    return password;
  }

  async #settings(password: string): Promise<object> {
    const {board, record, stage} = this.context;
    const {port, project, allowsPeers, autolabel, autolabelWindow, waitForWorkers} = this.vine;
    const logs = join(record.logs, 'taskvine');
    await mkdir(logs, PRIVATE_FOLDER).catch(ignore);
    if (stage.cargo.tree) await this.#copyHere('sync', stage.cargo.tree);
    return {
      ...{port, project, password, allowsPeers, autolabel},
      logs: existsSync(logs) ? logs : this.#scratch,
      scratch: [this.#scratch, this.#returns],
      categories: [...new Set(board.tasks.map(({category}) => category ?? 'default'))],
      tuning: {'wait-for-workers': waitForWorkers, 'category-steady-n-tasks': autolabelWindow},
      library: await this.#describeLibrary(),
    };
  }

  /** A function's own module goes along unasked. */
  async #describeLibrary(): Promise<object | undefined> {
    const {spec, board, stage} = this.context;
    const {root} = spec.shipping;
    const modules = [
      ...new Set(
        board.tasks.flatMap(({work}) => (work.kind === 'function' ? work.target.replace(/:.*/, '') : [])),
      ),
    ];
    if (modules.length === 0) return undefined;
    const tops = modules.map(name => name.replace(/\..*/, ''));
    const files = tops.flatMap(top => [`${top}.py`, top]).filter(path => existsSync(join(root, path)));
    const tree = this.vine.isSharedFileSystem
      ? []
      : mergeTrees(stage.cargo.tree ?? [], await listInputs(root, files));
    return orderLibrary(
      modules,
      tree.length > 0 ? await this.#copyHere('library', tree) : undefined,
      this.#orders,
    );
  }

  /** TaskVine reads a file when a worker needs it, and an edit must not change a running batch. */
  async #copyHere(name: string, tree: readonly Found[]): Promise<string> {
    const folder = join(this.#scratch, name);
    await mkdir(folder);
    await copyTree(tree, toRawPath(folder));
    return folder;
  }

  #announce(port: number): void {
    const {address = hostname(), passwordFile = join(this.#scratch, 'password')} = this.vine;
    this.context.screen.say(
      `More workers can join with: vine_worker --gpus SLOTS --password ${passwordFile} ${address} ${port}`,
    );
  }

  #returnsOf({task, number}: Submission): string {
    return join(this.#returns, `${task.index}.${number}`);
  }

  #submit(task: Task, number: number): void {
    const {spec, board} = this.context;
    const missing = shippedInputs(task).find(({path}) => !existsSync(resolve(spec.shipping.root, path)));
    if (missing) return board.settle(task, {reason: 'input missing', detail: `there is no ${missing.path}`});
    const submission = {task, number};
    mkdirSync(this.#returnsOf(submission), {recursive: true});
    this.#submissions.set(task.index, submission);
    this.#manager?.send(orderTask(task, number, this.#returnsOf(submission), this.#orders));
  }

  #receive(event: VineEvent): void {
    const {board, crew} = this.context;
    const submission = this.#submissions.get(event.index);
    if (!submission) return;
    const member = [...crew.members.values()].find(({facts}) => facts.hostname === event.hostname);
    const host = member?.host.name ?? event.hostname;
    submission.attempt ??= board.begin(submission.task, host, []);
    submission.attempt.moveTo(host);
    if (event.type === 'ended') {
      this.#submissions.delete(event.index);
      const ending = this.#finish(submission, submission.attempt, event)
        .catch(this.#stopped.reject)
        .finally(() => this.#endings.delete(ending));
      this.#endings.add(ending);
    }
    this.#watchForIdleness();
  }

  async #finish(submission: Submission, attempt: TaskAttempt, end: VineEnd): Promise<void> {
    const [{task, number}, folder] = [submission, this.#returnsOf(submission)];
    const returned = returnedOutputs(task, this.#orders);
    let outcome: Outcome = judgeResult(task, end, await readReturns(attempt, end, returned, folder));
    try {
      const destination = resolve(this.context.stage.destination, toFileName(task.name));
      if (outcome.reason === undefined || attempt.isLastTry)
        outcome = {...outcome, outputs: await keepOutputs(returned, folder, destination)};
    } catch (error) {
      outcome = {...outcome, reason: 'transfer failed', detail: messageOf(error)};
    }
    await removeTree(folder);
    if (await attempt.end(outcome)) this.#submit(task, number + 1);
    this.#watchForIdleness();
  }

  /** TaskVine itself would wait for ever for a worker that fits. */
  #watchForIdleness(): void {
    const {spec, board, crew} = this.context;
    const workers = this.#workers;
    clearTimeout(this.#idleTimer);
    const mayGetWorker = workers?.count !== 0 || crew.expectsHosts || expectsOutsiders(spec);
    if (!workers || (mayGetWorker && board.counts.running > 0)) return;
    const limitMs = mayGetWorker ? Math.max(IDLE_LIMIT_MS, spec.access.waitForHostsMs) : 0;
    this.#idleTimer = setLongTimeout(() => {
      if (this.#submissions.size === 0) return;
      if (workers.problems.length > 0 && !mayGetWorker)
        return this.#stopped.reject(new UnfitHostsError(workers.problems));
      board.close({
        reason: 'host lost',
        detail: mayGetWorker ? `no worker took it within ${formatDuration(limitMs)}` : 'no worker is left',
      });
    }, limitMs);
  }
}
