import {MachineLoop} from '../job/machine/loop.ts';
import {Job, type Effect, type Ending} from '../job/machine/state.ts';
import type {ResetPolicy} from '../job/machine/stop-policy.ts';
import {describeNotice} from '../job/notices.ts';
import {TableWatch, type ResetNews} from '../job/table-watch.ts';
import type {ResetSnapshot} from '../protocol/host-facts.ts';
import type {StopOrder} from '../protocol/messages.ts';
import type {Caller} from '../system/caller.ts';
import {systemClock} from '../system/clock.ts';
import {readIfPossible} from '../system/files/reading.ts';
import {deferred} from '../system/promises.ts';
import {followMaster} from './moved-master.ts';
import {ProcessSet, type Ended, type Supervised} from './process-set.ts';
import {ResetWatcher} from './watcher.ts';

/** A faulty device often kills a process before the reset file says so. */
const WAIT_FOR_EXPLANATION_MS = 2000;
/** A process that is still there this long after its SIGKILL is given up. */
const GIVE_UP_MS = 15_000;

interface Supervision {
  readonly host: string;
  readonly subjects: readonly Supervised[];
  readonly resetFile: string;
  /** The one that the processes read, if they read one. */
  readonly rankTable?: string;
  readonly caller: Caller;
  readonly policy: ResetPolicy;
  /** From the rank table. Entries for higher ranks are not about this job. */
  readonly worldSize: number;
  readonly log: (text: string) => void;
  readonly outputFile: (subject: Supervised, attempt: number) => string;
}

const nameOf = ({rank, original}: Supervised): string =>
  rank === undefined ? `Process ${original.pid}` : `Rank ${rank}`;

/** `launch reset`: the job's own state machine, over processes of this host that something else started. */
export class Supervisor {
  readonly #loop: MachineLoop<undefined>;
  readonly #closing = new AbortController();
  readonly #ending = deferred<Ending>();
  readonly #clock = systemClock.ownedBy(this.#closing.signal, error => this.#fail(error));
  readonly #table: TableWatch | undefined;
  /** As the first processes saw it. */
  readonly #firstTable: string;
  #latestTable = '';
  #round = new AbortController();
  #retryTime: number | undefined;
  #processes: ProcessSet | undefined;
  #watcher: ResetWatcher | undefined;

  constructor(private readonly supervision: Supervision) {
    const {host, policy: reset, rankTable: path, resetFile, caller, log: say} = supervision;
    const readNews = (): ResetNews => ({
      retryTime: this.#retryTime,
      hasSeenFault: this.#loop.job.faults.hasSeenAny,
    });
    const watched = {resetFile, timeoutMs: reset.timeoutMs, caller, clock: this.#clock, readNews, say};
    this.#table = path === undefined ? undefined : new TableWatch({...watched, path});
    this.#firstTable = path === undefined ? '' : (readIfPossible(path) ?? '');
    const policy = {
      wantedHosts: 1,
      minHosts: 1,
      maxRestarts: 0,
      fatalExitCodes: [],
      graceMs: reset.killTimeMs,

      reset,
      firstRank: 0,
    };
    this.#loop = new MachineLoop(
      new Job(policy, [{name: host, rankCount: 0}]),
      this.#clock,
      effect => this.#perform(effect),
      error => this.#fail(error),
    );
  }

  async run(): Promise<Ending> {
    const {resetFile, log} = this.supervision;
    // The processes are running already, so their attempt begins before the file is read.
    this.#loop.start();
    this.#watcher = new ResetWatcher(resetFile, {
      onChange: snapshot => this.#onResetFile(snapshot),
      onWarning: log,
    });
    void this.#watcher.check();
    return this.#ending.promise.finally(() => {
      this.#watcher?.close();
      this.#closing.abort();
    });
  }

  /** Processes that we started end with us. The first ones belong to their own script, and are left to it. */
  cancel(reason: string, exitCode: number): void {
    const {attempts, phase} = this.#loop.job;
    const cancellation = {exitCode, reason, atOnce: false};
    if (attempts === 1 && phase === 'running') this.#ending.resolve({kind: 'canceled', cancellation});
    else this.#loop.dispatch({kind: 'cancel', cancellation});
  }

  #fail(error: unknown): void {
    this.#ending.reject(error as Error);
  }

  #onResetFile(snapshot: ResetSnapshot): void {
    if (this.#retryTime === undefined) this.#table?.settle(snapshot.retryTime);
    this.#retryTime = snapshot.retryTime;
    this.#loop.dispatch({
      kind: 'resetFile',
      host: this.supervision.host,
      snapshot: this.#withinJob(snapshot),
    });
  }

  /** The first processes are running already, and have read their table. */
  #prepare(round: number): void {
    const proceed = (): void => this.#loop.dispatch({kind: 'prepared', round, plan: undefined});
    if (!this.#table || this.#loop.job.attempts === 0) return proceed();
    this.#round = new AbortController();
    const {signal} = this.#round;
    const onTable = (text = ''): void => {
      this.#latestTable = text;
      proceed();
    };
    this.#table.read(signal).then(onTable, (error: unknown) => signal.aborted || this.#fail(error));
  }

  #withinJob(snapshot: ResetSnapshot): ResetSnapshot {
    const ours = (ranks: number[]): number[] => ranks.filter(rank => rank < this.supervision.worldSize);
    return {...snapshot, faulty: ours(snapshot.faulty), failed: ours(snapshot.failed)};
  }

  #perform(effect: Effect<undefined>): void {
    const {log} = this.supervision;
    switch (effect.kind) {
      case 'prepare':
        return this.#prepare(effect.round);
      case 'cancelPrepare':
        return this.#round.abort();
      case 'start':
        return void this.#runAttempt(effect.attempt).catch(this.#ending.reject);
      case 'stop':
        return this.#stop(effect.order);
      case 'restarting':
        return log('All processes have stopped. They start again once the devices have recovered.');
      case 'tell':
        return log(describeNotice(effect.notice));
      case 'finish':
        return this.#ending.resolve(effect.ending);
      case 'catchUp':
      case 'collectStacks':
      case 'dismiss':
        return;
    }
  }

  #stop(order: StopOrder): void {
    const {host, log} = this.supervision;
    const {job, dispatch} = this.#loop;
    const {attempts} = job;
    if (!this.#processes?.isStopping)
      log(`Stopping the processes with ${order.graceMs > 0 ? 'SIGTERM' : 'SIGKILL'}.`);
    this.#processes?.stop(order);
    this.#clock.after(order.graceMs + GIVE_UP_MS, () => {
      if (job.attempts === attempts && job.phase === 'stopping')
        dispatch({kind: 'hostLost', host, reason: 'SIGKILL did not end a process', heardAt: 0});
    });
  }

  /** The processes as they must start now. Rank 0 may have moved. */
  #currentSubjects(): Supervised[] {
    const news = new Set<string>();
    const subjects = this.supervision.subjects.map(subject => {
      const moved = followMaster(subject.env, this.#firstTable, this.#latestTable);
      for (const [name, address] of Object.entries(moved)) news.add(`${name} is now ${address}`);
      return {...subject, env: {...subject.env, ...moved}};
    });
    if (news.size > 0)
      this.supervision.log(`Rank 0 has moved in the rank table, so ${[...news].join(', ')}.`);
    return subjects;
  }

  async #runAttempt(attempt: number): Promise<void> {
    const {host, subjects, log, outputFile} = this.supervision;
    const logOf = (subject: Supervised): string => outputFile(subject, attempt);
    this.#processes =
      attempt === 0 ? ProcessSet.adopt(subjects) : ProcessSet.start(this.#currentSubjects(), attempt, logOf);
    if (attempt > 0) log(`Restart ${attempt}. The output goes to ${subjects.map(logOf).join(', ')}.`);
    const verdicts: Promise<void>[] = [];
    await this.#processes.watch(ended => verdicts.push(this.#judge(ended, attempt)));
    await Promise.all(verdicts);
    this.#loop.dispatch({kind: 'gangGone', attempt, host});
  }

  async #judge({subject, code}: Ended, attempt: number): Promise<void> {
    const how =
      code === undefined
        ? 'ended. It was not our child, so its exit code is unknown'
        : `exited with code ${code}`;
    this.supervision.log(`${nameOf(subject)} ${how}.`);
    if (code === 0) return;
    await this.#clock.sleep(WAIT_FOR_EXPLANATION_MS);
    await this.#watcher?.check();
    if (code !== undefined) this.#loop.dispatch({kind: 'rankFailed', attempt, code, isFollowOn: false});
  }
}
