import {runBatch} from '../../../src/batch/batch.ts';
import type {StateEvent} from '../../../src/events/events.ts';
import type {Observer} from '../../../src/events/reporter.ts';
import {runJob} from '../../../src/job/job.ts';
import {claim, takeOver} from '../../../src/job/outliving/claim.ts';
import {valuesOf} from '../../../src/job/outliving/values.ts';
import {Records, succeededIn} from '../../../src/records/records.ts';
import {askLauncher} from '../../../src/records/requests.ts';
import type {JobStatus} from '../../../src/records/status.ts';
import {Departure} from '../../../src/run/controls.ts';
import type {Recording} from '../../../src/run/recorded.ts';
import {Run, type Takeover} from '../../../src/run/run.ts';
import {Backpressure} from '../../../src/system/backpressure.ts';
import type {Machine} from '../../../src/system/machine.ts';
import {ignore} from '../../../src/system/promises.ts';
import {LaunchError} from '../../../src/text/errors.ts';
import type {Transport} from '../../../src/transport/transport.ts';
import type {Connection} from './network.ts';
import type {Kernel, Process} from './processes.ts';
import {FOLDER, batchSpecOf, caller, jobSpecOf} from './specs.ts';
import type {Thread} from './thread.ts';
import type {World} from './world.ts';

/** For what a user would be told in words. */
function refuse(error: unknown): undefined {
  if (!(error instanceof LaunchError)) throw error;
}

const HOME = '/home/user/.local/state/launch';

function machineOf({storage, loginNode}: World, {thread, pid}: Process, kernel = loginNode): Machine {
  const {processSpace} = kernel;
  return {
    clock: thread.clock,
    disk: storage.seenBy(thread),
    processes: kernel,
    hostname: kernel === loginNode ? 'login' : 'laptop',
    processSpace,
    pid,
  };
}

/** One process that runs the real job or batch. Each but the first is a `rerun`, a `--resume` or an `attach`. */
export class Launcher {
  readonly connections: Connection[] = [];
  /** What it told its user. These are claims, which the promises hold against what happened. */
  readonly said: {readonly at: number; readonly event: StateEvent}[] = [];
  result: JobStatus | undefined;
  /** Its record, as another process reads it when all is over. */
  readBack: JobStatus | undefined;
  /** What would have kept a program that embeds it from exiting. */
  leaks = {timers: 0, connections: 0};
  startedAt: number;
  timeoutAt = Infinity;
  interruptedAt = Infinity;
  interruptedAgainAt = Infinity;
  readonly restartsAskedAt: number[] = [];
  killedAt = Infinity;
  /** When it returned its result, or was killed. */
  endedAt = Infinity;
  isConsoleStalled = false;
  /** Its place in the history, and the number of its claim to the job. */
  index = 0;
  number = 0;
  readonly #process: Process;
  #run: Run | undefined;

  constructor(
    private readonly world: World,
    private readonly previous: Launcher | undefined,
    readonly machine: Kernel,
  ) {
    this.startedAt = world.time.now;
    this.#process = machine.spawn({crystal: {origin: world.random.between(0, 1e7), rate: 1}});
  }

  get thread(): Thread {
    return this.#process.thread;
  }

  get id(): string | undefined {
    return this.#run?.id;
  }

  toString(): string {
    return `launcher ${this.index}`;
  }

  /** Resolves when the process has ended. */
  run(): Promise<void> {
    this.#enterHistory();
    return this.#start(() => this.#main());
  }

  /** `launch attach`, which here does not follow a job that has a launcher. */
  attach(id: string): Promise<void> {
    return this.#start(() => this.#attach(id));
  }

  /** As src/cli/signals.ts takes SIGHUP with no terminal. */
  hangUp(): void {
    const controls = this.#run?.controls;
    this.thread.post(() => {
      if (controls?.canLeave && !controls.cancellation) controls.leave(new Departure('It got SIGHUP.', 129));
    });
  }

  /** Ctrl-C, as src/cli/signals.ts takes it. */
  interrupt(): void {
    const run = this.#run;
    if (!run || this.endedAt < Infinity || this.interruptedAgainAt < Infinity) return;
    const atOnce = this.interruptedAt < Infinity;
    this[atOnce ? 'interruptedAgainAt' : 'interruptedAt'] = this.world.time.now;
    this.world.trace(`${this} gets SIGINT`);
    this.thread.post(() => run.controls.cancel({exitCode: 130, reason: 'it got SIGINT', atOnce}));
  }

  /** `launch restart`, as far as the request. */
  askForRestart(): void {
    const {world, id} = this;
    if (id === undefined || this.endedAt < Infinity) return;
    this.restartsAskedAt.push(world.time.now);
    const records = new Records(HOME, machineOf(world, world.loginNode.spawn({})));
    askLauncher(records, id, {kind: 'restart'}).catch(ignore);
  }

  kill({closesLinks}: {closesLinks: boolean}): void {
    if (this.endedAt < Infinity) return;
    this.killedAt = this.endedAt = this.world.time.now;
    if (!closesLinks)
      for (const connection of this.connections) connection.break({launcher: false, host: false});
    this.#exit(137);
  }

  async readRecord(): Promise<void> {
    const reader = this.world.loginNode.spawn({});
    const job = await new Records(HOME, machineOf(this.world, reader)).read(this.id ?? '').catch(ignore);
    this.readBack = job?.status;
  }

  #enterHistory(): void {
    this.index = this.world.history.launchers.push(this) - 1;
  }

  #start(main: () => Promise<void>): Promise<void> {
    this.thread.post(() => void main());
    return new Promise(resolve => this.#process.onExit(() => resolve()));
  }

  #makeRun(machine: Machine, takeover?: Takeover): Run {
    const surroundings = {machine, loadTransport: async () => this.#transport(), observer: this.#observer()};
    this.startedAt = this.world.time.now;
    return (this.#run = new Run(surroundings, takeover));
  }

  async #attach(id: string): Promise<void> {
    const {world} = this;
    const machine = machineOf(world, this.#process, this.machine);
    const records = new Records(HOME, machine);
    const job = await records.readOutline(id).catch(refuse);
    const claimed = job?.status.unattended && (await claim(records, job, caller).catch(refuse));
    if (job?.status.unattended && !claimed) world.mark('an attach loses to another');
    if (!claimed) return this.#exit(0);
    this.#enterHistory();
    this.number = claimed.launcherNumber;
    world.trace(`${this} attaches`);
    const rereadValues = async () => valuesOf(jobSpecOf(world));
    this.#end(await takeOver(this.#makeRun(machine, claimed), claimed, {rereadValues}));
  }

  async #main(): Promise<void> {
    const {world} = this;
    const {scenario, time} = world;
    const machine = machineOf(world, this.#process);
    const records = new Records(HOME, machine);
    // With no record to go by, the user types the command again.
    const parent = (await records.readHeader(this.previous?.id ?? '').catch(ignore))?.id;
    const succeeded =
      parent && scenario.kind === 'batch' ? succeededIn(await records.readResumed(parent)) : new Map();
    const run = this.#makeRun(machine);
    this.timeoutAt = time.now + (scenario.timeoutMs ?? Infinity);
    const recording = this.#recording(records, parent);
    world.trace(`${this} starts job ${run.id}`);
    this.#end(
      await (scenario.kind === 'job'
        ? runJob(run, jobSpecOf(world), recording)
        : runBatch(run, batchSpecOf(world, succeeded), recording)),
    );
  }

  #end(result: JobStatus): void {
    const {world} = this;
    const {time} = world;
    this.result = result;
    this.endedAt = time.now;
    this.#run?.close();
    world.trace(`${this} returns ${result.exitCode ?? result.state}`);
    time.after(0, () => {
      this.leaks = {
        timers: this.thread.timers.size,
        connections: this.connections.filter(({isOpen}) => isOpen).length,
      };
      this.#exit(0);
    });
  }

  #recording(records: Records, parent: string | undefined): Recording {
    const isJob = this.world.scenario.kind === 'job';
    const description: Recording['description'] = {
      cwd: FOLDER,
      invocation: {command: isJob ? 'run' : 'batch', options: {}, words: ['train.py']},
      variables: {named: [], forwarded: []},
      isEmbedded: false,
      ...(isJob ? {rerunOf: parent} : {resumeOf: parent}),
    };
    return {records, description};
  }

  #transport(): Transport {
    return {open: ({name}, signal) => this.world.hostNamed(name).logIn(this, signal)};
  }

  #observer(): Observer {
    const {world} = this;
    const backpressure = new Backpressure(() => this.isConsoleStalled);
    return {
      wantsDetail: false,
      onEvent: event => {
        this.said.push({at: world.time.now, event});
        const words =
          event.type === 'ended'
            ? [event.summary, ...event.leftovers]
            : ['message' in event && event.message];
        if (event.type === 'notice' && event.message.includes('Resumed'))
          world.mark(`a link resumes after ${event.message.includes('silent') ? 'silence' : 'a close'}`);
        if (event.type === 'attached')
          world.mark(
            this.said.some(({event}) => event.type === 'started')
              ? 'a launcher takes its own job over'
              : 'a job is taken over',
          );
        for (const text of words) if (text) world.trace(`${this} says: ${text}`);
      },
      openOutput: () => ({backpressure, isClosed: () => false, push: ignore, end: ignore}),
      showProgress: () => ignore,
    };
  }

  #exit(code: number): void {
    this.#process.end({code});
    for (const connection of this.connections) connection.hangUp();
  }
}
