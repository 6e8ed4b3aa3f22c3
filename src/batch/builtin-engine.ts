import {unlessAborted} from '../system/promises.ts';
import {formatDuration} from '../text/quantities.ts';
import type {BatchHost} from './batch-host.ts';
import {Underway, type Engine, type EngineContext} from './engine.ts';
import type {Outcome} from './outcome.ts';
import {Queue, type Assignment} from './queue.ts';
import {TaskFolders} from './task-folders.ts';
import {TaskRunner} from './task-runner.ts';
import type {Task} from './task.ts';

/** So many tasks may have given up their slots while their outputs come back. More would pile up on the hosts. */
const MAX_RETURNING = 32;

const hasDevices = ({facts}: BatchHost): boolean => facts.inventory.devices.length > 0;

/** Carries out the queue's decisions through the agents. */
export class BuiltinEngine implements Engine {
  readonly #queue: Queue;
  readonly #folders: TaskFolders;
  readonly #runners = new Map<string, TaskRunner>();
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
    this.#runners.set(name, new TaskRunner(host, this.#folders, this.context));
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
    for (const assignment of this.#queue.next()) this.#attempts.add(this.#start(assignment));
    if (hosts.areMoreExpected) return;
    for (const task of this.#queue.takeMisfits())
      ledger.settle(task, {reason: 'host lost', detail: 'no host that is left can run it'});
  }

  /** A task whose devices another job has taken first goes back to its place, and has spent no attempt. */
  async #start(assignment: Assignment): Promise<void> {
    const {task, host, slots} = assignment;
    const {freeSlots} = this.context.hosts;
    const runner = this.#runners.get(host);
    if (!runner) throw new Error(`a task was placed on ${host}, which never joined`);
    if (!freeSlots || slots.length === 0 || !hasDevices(runner.host))
      return this.#attempt(assignment, runner);
    const release = (): void => {
      freeSlots.giveBack(runner.host, slots);
      assignment.release();
    };
    if (await freeSlots.take(runner.host, slots)) return this.#attempt({...assignment, release}, runner);
    assignment.release();
    this.#queue.requeue(task, host);
  }

  async #attempt({task, host, slots, release}: Assignment, runner: TaskRunner): Promise<void> {
    const attempt = this.context.ledger.begin(task, host, slots);
    const onFinished = (): void => {
      // Its files take their disk until they are back.
      if (this.#returning.size >= MAX_RETURNING || task.needs.disk > 0) return;
      this.#returning.add(task);
      release();
      this.#dispatch();
    };
    const outcome = await runner.run(attempt, slots, onFinished);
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
