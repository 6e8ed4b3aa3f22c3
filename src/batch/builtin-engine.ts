import {ignore, unlessAborted} from '../system/promises.ts';
import {explainError, isBug} from '../text/errors.ts';
import {formatDuration} from '../text/quantities.ts';
import type {BatchHost} from './batch-host.ts';
import {Underway, type Engine, type EngineContext} from './engine.ts';
import type {Outcome} from './outcome.ts';
import {Queue, type Assignment} from './queue.ts';
import type {Held} from './renewable.ts';
import {TaskFolders} from './task-folders.ts';
import {TaskRunner} from './task-runner.ts';
import type {Task} from './task.ts';

/** So many tasks may have given up their slots while their outputs come back. More would pile up on the hosts. */
const MAX_RETURNING = 32;

const hasDevices = ({facts}: BatchHost): boolean => facts.inventory.devices.length > 0;

/** A host, from its latest join. */
interface Worker {
  readonly runner: TaskRunner;
  /** Its share of the attempts. */
  readonly starts: Underway;
}

/** Carries out the queue's decisions through the agents. */
export class BuiltinEngine implements Engine {
  readonly #queue: Queue;
  readonly #folders: TaskFolders;
  readonly #workers = new Map<string, Worker>();
  /** The tasks that may still be running on each lost host. */
  readonly #fenced = new Map<string, Task[]>();
  readonly #attempts: Underway;
  readonly #returning = new Set<Task>();

  constructor(private readonly context: EngineContext) {
    this.#queue = new Queue(context.ledger.open);
    this.#folders = new TaskFolders(context);
    this.#attempts = new Underway(context.run.controls.fail);
  }

  async run(onRunning: () => void): Promise<void> {
    const {hosts, ledger, run} = this.context;
    onRunning();
    hosts.listen({
      onJoin: host => this.#onJoin(host),
      onLeave: name => this.#queue.removeHost(name),
      onClear: name => this.#onClear(name),
      onChange: () => this.#dispatch(),
    });
    try {
      await unlessAborted(run.controls.stopping, Promise.race([ledger.done, ...this.#offerFreeSlots()]));
    } catch (error) {
      if (!run.controls.stopping.aborted) throw error;
    } finally {
      await this.#attempts.finish();
      await this.#folders.releaseRest();
    }
  }

  #offerFreeSlots(): Promise<never>[] {
    const {hosts} = this.context;
    const offering = hosts.freeSlots?.offerTo({
      listHosts: () => hosts.present.filter(hasDevices),
      widestWaiting: () => this.#queue.widestWaiting,
      isIdle: () => this.#attempts.isEmpty,
      onOffers: offers => {
        for (const {listed} of hosts.present.filter(hasDevices))
          this.#queue.offerSlots(listed.name, offers.get(listed.name) ?? []);
        this.#dispatch();
      },
    });
    return offering ? [offering] : [];
  }

  #onJoin(host: BatchHost): void {
    const {name, slots} = host.selected;
    const runner = new TaskRunner(host, this.#folders, this.context);
    this.#workers.set(name, {runner, starts: new Underway(ignore)});
    this.#queue.addHost(name, slots, host.capacity);
    if (this.context.hosts.freeSlots && hasDevices(host)) this.#queue.offerSlots(name, []);
  }

  #onClear(name: string): void {
    for (const task of this.#fenced.get(name) ?? []) this.#queue.requeue(task, name);
    this.#fenced.delete(name);
  }

  #dispatch(): void {
    const {hosts, ledger, run} = this.context;
    if (run.controls.stopping.aborted) return;
    for (const assignment of this.#queue.next()) {
      const worker = this.#workers.get(assignment.host);
      if (!worker) throw new Error(`a task was placed on ${assignment.host}, which never joined`);
      const start = this.#start(assignment, worker);
      this.#attempts.add(start);
      worker.starts.add(start);
    }
    if (hosts.areMoreExpected) return;
    for (const task of this.#queue.takeMisfits())
      ledger.settle(task, {reason: 'host lost', detail: 'no host that is left can run it'});
  }

  /** A task whose host is unfit, or whose devices another job has taken, goes back to its place and spends no attempt. */
  async #start(assignment: Assignment, worker: Worker): Promise<void> {
    const common = await this.#restore(worker, assignment.task);
    const held = common && (await this.#holdDevices(assignment, worker.runner.host));
    if (common && held) return this.#attempt(held, worker.runner, common);
    assignment.release();
    this.#queue.requeue(assignment.task, assignment.host);
    if (!common) this.#dispatch();
  }

  async #restore({runner, starts}: Worker, task: Task): Promise<Held<void> | undefined> {
    const {hosts, run} = this.context;
    const restore = (): Promise<Held<void>> => runner.setup.restoreFor(task);
    try {
      return await restore();
    } catch (error) {
      if (isBug(error)) throw error;
      if (!run.controls.stopping.aborted)
        hosts.rest(runner.host, explainError(error), {idle: starts.finish(), restore});
      return undefined;
    }
  }

  async #holdDevices(assignment: Assignment, host: BatchHost): Promise<Assignment | undefined> {
    const {slots} = assignment;
    const {freeSlots} = this.context.hosts;
    if (!freeSlots || slots.length === 0 || !hasDevices(host)) return assignment;
    const release = (): void => {
      freeSlots.giveBack(host, slots);
      assignment.release();
    };
    return (await freeSlots.take(host, slots)) ? {...assignment, release} : undefined;
  }

  async #attempt(
    {task, host, slots, release}: Assignment,
    runner: TaskRunner,
    common: Held<void>,
  ): Promise<void> {
    const attempt = this.context.ledger.begin(task, host, slots);
    const onFinished = (): void => {
      // Its files take their disk until they are back.
      if (this.#returning.size >= MAX_RETURNING || task.needs.disk > 0) return;
      this.#returning.add(task);
      release();
      this.#dispatch();
    };
    const outcome = await runner.run(attempt, {slots, common}, onFinished);
    const runsAgain = await attempt.end(outcome);
    if (!this.#returning.delete(task)) release();
    if (runsAgain) this.#requeue(task, host, outcome);
    this.#dispatch();
  }

  /** No task runs twice at once, so one that was on a lost host waits until it must be dead there. */
  #requeue(task: Task, host: string, {reason}: Outcome): void {
    const {hosts, run} = this.context;
    const deadAt = reason === 'host lost' ? hosts.fenceOn(host) : undefined;
    if (deadAt === undefined) return this.#queue.requeue(task, host);
    this.#fenced.set(host, [...(this.#fenced.get(host) ?? []), task]);
    if (run.controls.stopping.aborted) return;
    const wait = formatDuration(Math.max(deadAt - run.clock.now(), 1000));
    run.reporter.say(`Task ${task.name} runs again in ${wait}, when it must be dead on ${host}.`);
  }
}
