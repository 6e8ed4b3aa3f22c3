import {NO_PROGRESS} from '../diagnosis/progress/report.ts';
import type {Kept} from '../events/kept.ts';
import type {RecordedHost} from '../events/recorded-host.ts';
import {hasEnded, toTaskStatus, type TaskChange, type TaskStatus} from '../events/task-status.ts';
import {foldHosts} from '../plan/host-names.ts';
import {FOREVER_MS} from '../protocol/lease.ts';
import type {Cancellation} from '../text/errors.ts';
import {plural} from '../text/wording.ts';
import {
  stateAfter,
  type EndEntry,
  type Entry,
  type Header,
  type Launcher,
  type LiveState,
  type RestartAnswer,
  type Tally,
} from './journal.ts';
import {hasLauncher, type AttemptStatus, type JobStatus, type RankStatus, type Unattended} from './status.ts';

const iso = (time: number): string => new Date(time).toISOString();

const MAX_HOST_LIST_LENGTH = 24;

function nameHosts(hosts: readonly RecordedHost[]): string | undefined {
  const list = foldHosts(hosts.map(({name}) => name));
  return (list.length > MAX_HOST_LIST_LENGTH ? plural(hosts.length, 'host') : list) || undefined;
}

const unstarted = (rank: number, host: string, slot: number | null): RankStatus => ({
  rank,
  host,
  slot,
  state: 'starting',
  pid: null,
  exitCode: null,
  signal: null,
  startedAt: null,
  endedAt: null,
});

const givenUp = (rank: RankStatus): RankStatus => (rank.exitCode === null ? {...rank, state: 'lost'} : rank);

/** How a job that has no end stands with its launcher. */
export interface Attendance {
  readonly launcher: Launcher;
  readonly isAlive: boolean;
  /** Set if another launcher could take the job over. */
  readonly vacancy?: {readonly since: number; readonly isOver: boolean};
}

function describeVacancy(since: number, {at, terms}: Header): Unattended {
  const {outliveMs = 0, timeoutMs = Infinity} = terms ?? {};
  const until = Math.min(outliveMs === FOREVER_MS ? Infinity : since + outliveMs, at + timeoutMs);
  return {since: iso(since), until: until === Infinity ? null : iso(until)};
}

/** Folds a journal into a status. */
export class StatusBuilder {
  taskKeys: readonly string[] = [];
  end: EndEntry | undefined;
  isStopping = false;
  /** The first order to stop, where the journal says what it was. */
  cancellation: Cancellation | undefined;
  /** The process space of each host's agent, unless that is known to be gone. */
  readonly agents = new Map<string, string>();
  /** By the name of the request. */
  readonly restartAnswers = new Map<string, RestartAnswer>();
  #state: LiveState = 'waiting';
  #tasks: TaskStatus[] = [];
  #matrices: TaskStatus['matrix'][] = [];
  #succeededTasks = 0;
  #missingLogBytes = 0;
  readonly #joined = new Map<string, RecordedHost>();
  readonly #attempts: AttemptStatus[] = [];
  #ranks = new Map<number, RankStatus>();
  /** By host and path. */
  readonly #copies = new Map<string, Kept>();
  #skippedTo: Tally | undefined;
  #launcherNumber = 0;
  #waitingFor: string | undefined;

  constructor(
    private readonly header: Header,
    private readonly logs: string,
  ) {}

  get tally(): Tally {
    return (
      this.#skippedTo ?? {
        type: 'tally',
        state: this.#state,
        ranks: this.#ranks.size,
        tasks: this.#tasks.length,
        succeededTasks: this.#succeededTasks,
        hosts: nameHosts(this.#hosts),
      }
    );
  }

  /** A batch counts as running from its first host on, but not while all its tasks wait for devices. */
  get #liveState(): LiveState {
    const isIdle = this.#waitingFor !== undefined && !this.#tasks.some(({state}) => state === 'running');
    return this.#state === 'running' && isIdle ? 'waiting' : this.#state;
  }

  get #hosts(): RecordedHost[] {
    return this.#attempts.at(-1)?.hosts ?? [...this.#joined.values()];
  }

  /** What stays on the hosts if the job ends now. */
  get kept(): Kept[] {
    const {id, terms, invocation} = this.header;
    const has = (option: string): boolean => option in invocation.options;
    if (terms || !(has('sync') || has('input')) || !(has('output') || has('max-restarts')))
      return [...this.#copies.values()];
    // The first release left such a job's copies in this place, and did not record them.
    const hosts = [...this.#joined.values(), ...this.#attempts.flatMap(attempt => attempt.hosts)];
    const names = new Set(hosts.map(({name}) => name));
    return [...names].map(host => ({host, path: `~/.cache/launch/copies/${id}@${host}`, bytes: null}));
  }

  /** Returns whether the entry was a legal next step. Any other changes nothing. */
  add(entry: Entry): boolean {
    const state = stateAfter(this.end?.state ?? this.#state, entry);
    const isOutOfTurn =
      'attempt' in entry && entry.attempt !== this.#attempts.length - (entry.type === 'attempt' ? 0 : 1);
    // A launcher that was taken for dead may wake, and write a little before it finds out.
    const {by = 0} = entry;
    if (state === undefined || isOutOfTurn || by < this.#launcherNumber) return false;
    this.#launcherNumber = by;
    if (hasLauncher(state)) this.#state = state;
    this.#apply(entry);
    return true;
  }

  /** Passes over the entries before a tally. From then on, only the outline of the status is true. */
  skipTo(tally: Tally): void {
    this.#skippedTo = tally;
    this.#state = tally.state;
  }

  build(
    {launcher, isAlive, vacancy}: Attendance = {launcher: this.header.launcher, isAlive: true},
  ): JobStatus {
    const {end} = this;
    const {id, name, cwd, invocation, variables, rerunOf, resumeOf, at} = this.header;
    const waitingFor = isAlive && !end ? this.#waitingFor : undefined;
    const state =
      end?.state ?? (isAlive ? this.#liveState : vacancy?.isOver === false ? 'unattended' : 'lost');
    const unattended = vacancy && describeVacancy(vacancy.since, this.header);
    const mayHaveRanks = state === 'running' || (state === 'unattended' && this.#state === 'running');
    const latest = this.#attempts.at(-1);
    const isBatch = invocation.command === 'batch';
    const missingLogBytes = end?.missingLogBytes ?? this.#missingLogBytes;
    return {
      id,
      name: name ?? null,
      state,
      ...(waitingFor !== undefined && {waitingFor}),
      exitCode: end?.exitCode ?? null,
      attempts: isBatch ? Number(end !== undefined || this.#state !== 'waiting') : this.#attempts.length,
      failure: end?.failure ?? null,
      summary: end?.summary ?? null,
      leftovers: end?.leftovers ?? [],
      kept: end ? (end.kept ?? []) : this.kept.filter(({bytes}) => state === 'lost' || bytes !== null),
      command: invocation.words,
      cwd,
      variables: [...new Set([...variables.named, ...variables.forwarded])],
      launcher: {host: launcher.hostname, pid: launcher.pid},
      ...(unattended && !end && {unattended}),
      rerunOf: rerunOf ?? null,
      resumeOf: resumeOf ?? null,
      logs: this.logs,
      ...(missingLogBytes > 0 && {missingLogBytes}),
      createdAt: iso(at),
      endedAt: end ? iso(end.at) : null,
      progress: end?.progress ?? NO_PROGRESS,
      hosts: this.#hosts,
      ranks: (mayHaveRanks ? latest?.ranks : latest?.ranks.map(givenUp)) ?? [],
      earlierAttempts: this.#attempts
        .slice(0, -1)
        .map(attempt => ({...attempt, ranks: attempt.ranks.map(givenUp)})),
      ...(isBatch && {
        tasks: this.#tasks.map((task, index) => ({
          ...task,
          ...(state === 'lost' && task.state === 'running' && {state}),
          progress: task.progress ?? NO_PROGRESS,
          ...(this.#matrices[index] && {matrix: this.#matrices[index]}),
        })),
      }),
    };
  }

  #apply(entry: Entry): void {
    if (['attempt', 'attached', 'task', 'joined'].includes(entry.type)) this.#waitingFor = undefined;
    switch (entry.type) {
      case 'waiting':
        this.#waitingFor = entry.message;
        return;
      case 'attempt':
        return this.#beginAttempt(entry);
      case 'started':
        // A launcher that takes over hears of them again.
        for (const {rank, pid} of entry.pids.filter(({rank}) => this.#ranks.get(rank)?.pid === null))
          this.#updateRank(rank, {state: 'running', pid, startedAt: iso(entry.at)});
        return;
      case 'exited': {
        const {code, signal = null, stoppedByUs} = entry;
        const state = stoppedByUs ? 'stopped' : code === 0 ? 'succeeded' : 'failed';
        return this.#updateRank(entry.rank, {
          state,
          exitCode: code,
          signal,
          endedAt: iso(entry.at - (entry.agoMs ?? 0)),
        });
      }
      case 'restarting':
      case 'replaced': {
        const attempt = this.#attempts.at(-1);
        const failure = entry.type === 'restarting' ? entry.failure : null;
        if (attempt) Object.assign(attempt, {endedAt: iso(entry.at), failure});
        return;
      }
      case 'answer':
        return void this.restartAnswers.set(entry.request, entry);
      case 'tasks':
        this.taskKeys = entry.tasks.map(({key}) => key);
        this.#matrices = entry.tasks.map(({matrix}) => matrix);
        this.#tasks = entry.tasks.map(({name, progress = {}}) => toTaskStatus(name, progress));
        this.#succeededTasks = this.#tasks.filter(({state}) => state === 'succeeded').length;
        return;
      case 'task':
        return this.#updateTask(entry.index, entry.progress);
      case 'joined':
        return void this.#joined.set(entry.host.name, entry.host);
      case 'copy': {
        const {state, host, path, bytes, inContainer} = entry;
        if (state === 'removed') this.#copies.delete(`${host} ${path}`);
        else this.#copies.set(`${host} ${path}`, {host, path, bytes, ...(inContainer && {inContainer})});
        return;
      }
      case 'agent':
        if (entry.isGone) this.agents.delete(entry.host);
        else this.agents.set(entry.host, entry.processSpace);
        return;
      case 'gap':
        this.#missingLogBytes = entry.missingLogBytes;
        return;
      case 'attached':
        return;
      case 'stopping': {
        const {exitCode, reason} = entry;
        this.isStopping = true;
        if (exitCode !== undefined && reason !== undefined)
          this.cancellation ??= {exitCode, reason, atOnce: false};
        return;
      }
      case 'tally':
        if (this.#skippedTo) this.skipTo(entry);
        return;
      case 'ended':
        this.end = entry;
    }
  }

  #beginAttempt({attempt, master, hosts, at}: Extract<Entry, {type: 'attempt'}>): void {
    const ranks = hosts.flatMap(host =>
      host.ranks.map((rank, index) => unstarted(rank, host.name, host.slots[index] ?? null)),
    );
    this.#ranks = new Map(ranks.map(rank => [rank.rank, rank]));
    this.#attempts.push({attempt, master, startedAt: iso(at), endedAt: null, failure: null, hosts, ranks});
  }

  #updateRank(rank: number, change: Partial<RankStatus>): void {
    const status = this.#ranks.get(rank);
    if (status?.exitCode === null) Object.assign(status, change);
  }

  #updateTask(index: number, progress: TaskChange): void {
    const task = this.#tasks[index];
    if (!task || hasEnded(task)) return;
    this.#tasks[index] = toTaskStatus(task.name, progress);
    if (progress.state === 'succeeded') this.#succeededTasks++;
  }
}
