import {dirname, join, relative} from 'node:path';
import pLimit from 'p-limit';
import type {StateEvent} from '../../events/events.ts';
import type {AgentLink} from '../../hosts/link.ts';
import {foldHosts} from '../../plan/host-names.ts';
import {UnfitHostsError, type HostProblem} from '../../plan/host-problems.ts';
import {contentBytes, showRawPath} from '../../protocol/files.ts';
import type {Run} from '../../run/run.ts';
import {abortedWith, ignore, unlessAborted} from '../../system/promises.ts';
import {isBug, messageOf} from '../../text/errors.ts';
import {formatDuration, formatSize} from '../../text/quantities.ts';
import {plural, printable, withoutFullStop} from '../../text/wording.ts';
import {callsTo} from '../host-calls.ts';
import type {JobFiles} from '../job-files.ts';
import {Transfers} from '../transfers.ts';
import {AttemptSnapshots, type Member, type SnapshotOutcome, type Whereabouts} from './attempt-snapshots.ts';
import type {HostFolder} from './host-folder.ts';
import {doForEach} from './in-parallel.ts';
import {QuietTime} from './patience.ts';
import {Restore, hasNewerFiles} from './restore.ts';
import {HOSTS_AT_A_TIME, Snapshots} from './snapshots.ts';
import type {CheckpointSpec} from './spec.ts';
import {adoptStartingPoint, type StartingPoint} from './starting-point.ts';
import {SnapshotStore} from './store.ts';

/** A snapshot that is overdue by an interval, and at least this, is worth a warning. */
const OVERDUE_MS = 10_000;
/** A shell reports a death by signal N as this plus N. */
const SIGNAL_CODES = 128;

interface CheckpointOptions extends CheckpointSpec {
  readonly run: Pick<Run, 'clock' | 'reporter' | 'controls'>;
  readonly files: JobFiles;
  /** The working folder on this machine. */
  readonly root: string;
  /** The jobs that this one repeats, from the latest to the first. */
  readonly earlierJobs: readonly string[];
  /** Another launcher may take the job over. */
  readonly keepsNotes?: boolean;
}

/** Keeps one job's checkpoint folder: it takes snapshots of it, and gives the newest to each attempt. */
export class Checkpoints {
  readonly #snapshots: Snapshots;
  readonly #quiet: QuietTime;
  readonly #sending: Transfers;
  readonly #links = new Map<string, AgentLink>();
  /** Snapshots and restores take turns. */
  readonly #inTurn = pLimit(1);
  readonly #warned = new Set<string>();
  /** Until the next attempt's restore begins. */
  #attempt: AttemptSnapshots | undefined;
  #running = new AbortController();
  /** How many hosts were seen for the snapshot at the attempt's end. */
  #seenAtEnd = -1;
  /** Where the snapshot comes from, in words. */
  #origin: string | undefined;
  /** Those of which hosts may hold more than we start from, until the hosts have been asked. */
  #jobsToAsk: readonly string[];

  private constructor(
    private readonly options: CheckpointOptions,
    store: SnapshotStore,
    start: StartingPoint | undefined,
  ) {
    const {run, files, intervalMs, earlierJobs} = options;
    this.#snapshots = new Snapshots(store, files.fetches, start, options.keepsNotes);
    this.#quiet = new QuietTime(intervalMs);
    this.#sending = new Transfers('Sending the checkpoint:', run.reporter);
    this.#origin = start && (start.job === undefined ? 'the working folder' : `job ${start.job}`);
    this.#jobsToAsk = earlierJobs.slice(0, earlierJobs.indexOf(start?.job ?? '') + 1 || undefined);
    run.reporter.subscribe(event => this.#onEvent(event));
  }

  static async open(options: CheckpointOptions): Promise<Checkpoints> {
    const {run, files} = options;
    const store = new SnapshotStore(files.destination);
    const origins = {...options, outputs: dirname(files.destination)};
    const start = await adoptStartingPoint(store, origins, run.controls.stopping);
    await store.noteShape(start?.shape);
    return new Checkpoints(options, store, start);
  }

  /** For a launcher that takes the job over. Nothing, if the last one had taken the job's last snapshot. */
  static async reopen(options: CheckpointOptions): Promise<Checkpoints | undefined> {
    const store = new SnapshotStore(options.files.destination);
    const checkpoints = new Checkpoints({...options, keepsNotes: true}, store, undefined);
    try {
      await checkpoints.#snapshots.reopen();
    } catch (error) {
      if (isBug(error)) throw error;
      if (!(await store.isClosed()))
        options.run.reporter.warn(
          `The job takes no more snapshots, and is not restarted, as its own files in ${dirname(store.path)} cannot be read: ${messageOf(error)}. What its ranks save stays on the hosts, and \`launch fetch\` brings it.`,
        );
      return undefined;
    }
    if (store.current !== undefined) checkpoints.#origin = 'the last launcher';
    return checkpoints;
  }

  /** A host has joined, or come back. */
  noteLink(host: string, link: AgentLink): void {
    this.#links.set(host, link);
  }

  /** Makes the folders of these hosts equal to the newest whole snapshot. Rejects with those where it cannot. */
  async restore(hosts: readonly string[], attempt: number, signal: AbortSignal): Promise<void> {
    const restored = this.#inTurn(async () => {
      await this.#takeAtEnd(false);
      if (signal.aborted) return;
      this.#attempt = undefined;
      await this.#closeAttemptsBefore(attempt);
      await this.#giveTo(hosts, attempt, signal);
    });
    await unlessAborted(signal, restored).catch((error: unknown) => {
      if (!signal.aborted || isBug(error)) throw error;
    });
  }

  /** The ranks are about to start on these hosts, which are in the order of their ranks. */
  begin(number: number, hosts: readonly string[]): void {
    const {path, run} = this.options;
    this.#watch(
      number,
      hosts.flatMap(host => this.#whereIs(host) ?? []),
    );
    run.reporter.say(
      this.#origin === undefined
        ? `Attempt ${number} starts with no checkpoint in ${path}.`
        : `Attempt ${number} starts with the checkpoint from ${this.#origin} (${this.#describe()}).`,
    );
  }

  /** An earlier launcher has started the ranks. `isWell` has the hosts that still know of theirs. */
  adopt(number: number, hosts: readonly string[], isWell: ReadonlyMap<string, boolean>): void {
    // Its folders have been judged, and what has happened to them since is not the ranks' doing.
    if (number < this.#snapshots.firstOpenAttempt) return;
    const {files} = this.options;
    const linkTo = (host: string): AgentLink | undefined =>
      isWell.has(host) ? this.#links.get(host) : undefined;
    this.#watch(
      number,
      hosts.map(host => ({host, link: linkTo(host), folder: files.folderOn(host)})),
    );
    // The news of a rank's death may be behind much output.
    if (!hosts.every(host => isWell.get(host))) this.pause();
  }

  /** What ranks write while they fail or are being stopped is judged when they are gone. */
  pause(): void {
    this.#running.abort();
  }

  /** The attempt's ranks are gone, and another may follow. */
  settle(): void {
    this.pause();
    this.#inTurn(() => this.#takeAtEnd(false)).catch(this.options.run.controls.fail);
  }

  /** Waits for the snapshot that `settle` has begun. */
  async hasSettled(signal: AbortSignal): Promise<void> {
    await unlessAborted(signal, this.#inTurn(ignore));
  }

  /** Takes the last snapshot, unless there is an order to kill at once. */
  async finish(hasSucceeded: boolean): Promise<void> {
    const {run, files, path} = this.options;
    this.pause();
    const finished = this.#inTurn(async () => {
      await this.#takeAtEnd(hasSucceeded);
      await this.#snapshots.store.close().catch(ignore);
    });
    await unlessAborted(run.controls.hurrying, finished).catch((error: unknown) => {
      if (isBug(error)) throw error;
    });
    await this.#snapshots.noticeLosses();
    for (const host of this.#links.keys()) {
      const holding = this.#snapshots.holdingOf({host, folder: files.folderOn(host)});
      const safe = [...holding].flatMap(([path, {stamp, save}]) =>
        stamp === undefined || save === undefined ? [] : {path, stamp},
      );
      files.noteSafe(host, safe);
    }
    const hasFiles = [...this.#snapshots.current.values()].some(({kind}) => kind === 'file');
    if (hasFiles) run.reporter.say(`The checkpoint is in ${this.#place} (${this.#describe()}).`);
    else if (hasSucceeded && this.#origin === undefined && this.#warned.size === 0)
      run.reporter.warn(`No rank wrote to ${path}, which --checkpoint names. Check the path.`);
  }

  get #place(): string {
    const {files, path} = this.options;
    return relative(files.payload.cwd, join(this.#snapshots.store.path, path));
  }

  #describe(): string {
    const files = [...this.#snapshots.current.values()].filter(item => item.kind === 'file');
    return `${plural(files.length, 'file')}, ${formatSize(contentBytes(files))}`;
  }

  get #standing(): string {
    return this.#origin === undefined ? 'There is no snapshot yet.' : `The one from ${this.#origin} stands.`;
  }

  #whereIs(host: string): Whereabouts | undefined {
    const link = this.#links.get(host);
    return link && {host, link, folder: this.options.files.folderOn(host)};
  }

  #watch(number: number, members: readonly Member[]): void {
    const {path, run} = this.options;
    const whereIs = (host: string): Whereabouts | undefined => this.#whereIs(host);
    const context = {path, clock: run.clock, snapshots: this.#snapshots, quiet: this.#quiet, whereIs};
    this.#attempt = new AttemptSnapshots(number, members, context);
    this.#seenAtEnd = -1;
    this.#running = abortedWith(run.controls.stopping);
    this.#takeRegularly(this.#attempt, this.#running.signal).catch(run.controls.fail);
  }

  #onEvent(event: StateEvent): void {
    if (event.type !== 'rank-exited' || event.code === 0 || event.attempt !== this.#attempt?.number) return;
    const how = event.code > SIGNAL_CODES ? 'killed' : 'failed';
    this.#attempt.noteEnd(event.host, event.stoppedByUs ? 'stopped' : how, event.agoMs);
    this.pause();
  }

  async #takeRegularly(attempt: AttemptSnapshots, signal: AbortSignal): Promise<void> {
    const {run, path, intervalMs} = this.options;
    const {clock} = run;
    for (let dueAt = clock.now() + intervalMs; ; dueAt = Math.max(dueAt + intervalMs, clock.now())) {
      await clock.sleep(dueAt - clock.now(), signal).catch(ignore);
      if (signal.aborted) return;
      const onDelay = (reason: string): void => {
        const lateMs = clock.now() - dueAt;
        if (lateMs < Math.max(intervalMs, OVERDUE_MS)) return;
        const late = `A snapshot of ${path} is ${formatDuration(lateMs)} overdue: ${reason}.`;
        this.#warnOnce(`${late} ${this.#standing}`, 'overdue');
      };
      await this.#inTurn(() => this.#try(attempt, () => attempt.takeAtRest(signal, onDelay), signal));
    }
  }

  /** It is tried again if it has failed, or if a host has come back since. */
  async #takeAtEnd(hasSucceeded: boolean): Promise<void> {
    const attempt = this.#attempt;
    const seen = attempt?.reachable.length ?? 0;
    if (!attempt || seen <= this.#seenAtEnd) return;
    const {hurrying} = this.options.run.controls;
    if (await this.#try(attempt, () => attempt.takeAtEnd(hasSucceeded, hurrying), hurrying))
      this.#seenAtEnd = seen;
  }

  /** A snapshot that fails does not fail the job. */
  async #try(
    {number}: AttemptSnapshots,
    take: () => Promise<SnapshotOutcome>,
    signal: AbortSignal,
  ): Promise<boolean> {
    try {
      signal.throwIfAborted();
      await this.#snapshots.noticeLosses();
      this.#tell(await take(), number);
      return true;
    } catch (error) {
      if (isBug(error)) throw error;
      const cause = withoutFullStop(messageOf(error));
      if (!signal.aborted)
        this.#warnOnce(`A snapshot of ${this.options.path} failed: ${cause}. ${this.#standing}`);
      return false;
    }
  }

  #tell(outcome: SnapshotOutcome, attempt: number): void {
    const {run, path, files} = this.options;
    if (outcome.kind === 'unchanged') return;
    if (outcome.kind === 'doubted')
      return this.#warnOnce(
        `What attempt ${attempt} left in ${path} may not be one whole save: ${outcome.doubt}. It is kept on the hosts. ${this.#standing}`,
      );
    const time = new Date(run.clock.date()).toTimeString().slice(0, 8);
    if (this.#warned.delete('overdue')) run.reporter.say(`There is a new snapshot of ${path} now.`);
    this.#origin = `attempt ${attempt} at ${time}`;
    run.reporter.detail(`Took a snapshot of ${path} (${this.#describe()}).`);
    if (outcome.cut)
      this.#warnOnce(
        `The last save of attempt ${attempt} in ${path} may not be whole: ${outcome.cut.doubt}. It is kept on the hosts. The snapshot goes as far as step ${outcome.cut.step}.`,
      );
    if (outcome.keepsEarlier) {
      const earlier = relative(files.payload.cwd, this.#snapshots.store.earlier);
      run.reporter.say(
        `A rank ended just after a save, so the snapshot before that is kept too, in ${earlier}.`,
      );
    }
    const [conflict] = outcome.conflicts;
    if (!conflict) return;
    const losers = foldHosts([...new Set(outcome.conflicts.map(({loser}) => loser))]);
    this.#warnOnce(
      `Hosts wrote ${printable(showRawPath(conflict.path))} with different content. The snapshot has that of the host with the lowest rank, and that of ${losers} is kept there. Give each rank's file a name of its own.`,
      'conflict',
    );
  }

  #warnOnce(message: string, topic = message): void {
    if (!this.#warned.has(topic)) this.options.run.reporter.warn(message);
    this.#warned.add(topic);
  }

  /** A launcher that takes over in mid-restore would take the files that are missing for deleted. */
  async #closeAttemptsBefore(attempt: number): Promise<void> {
    this.#snapshots.firstOpenAttempt = attempt;
    if (attempt > 0) await this.#saveNotes();
  }

  async #saveNotes(): Promise<void> {
    const {path} = this.options;
    await this.#snapshots.saveNotes().catch((error: unknown) => {
      this.#warnOnce(`A launcher that takes the job over may misjudge ${path}: ${messageOf(error)}.`);
    });
  }

  async #giveTo(hosts: readonly string[], attempt: number, signal: AbortSignal): Promise<void> {
    const {run, path} = this.options;
    const places = hosts
      .flatMap(host => this.#whereIs(host) ?? [])
      .map(({host, link, folder}) => ({host, folder, path, call: callsTo(link, signal)}));
    const restore = new Restore(this.#snapshots, this.#sending, attempt, signal);
    const problems: HostProblem[] = [];
    const giveOne = async (place: HostFolder): Promise<void> => {
      const {host, folder, call} = place;
      try {
        await restore.giveTo(place, count => {
          const files = `${plural(count, 'file')} of ${path} that no snapshot has`;
          if (count > 0) run.reporter.say(`${host}: moved ${files} to ${join(folder, restore.aside)}.`);
        });
        await call('watchWrites', {folder, path});
      } catch (error) {
        if (isBug(error)) throw error;
        problems.push({host, reason: `it could not be given the checkpoint: ${messageOf(error)}`});
      }
    };
    await doForEach(places, giveOne, HOSTS_AT_A_TIME);
    await this.#saveNotes();
    if (problems.length > 0) throw new UnfitHostsError(problems);
    await this.#tellOfNewer(places);
  }

  /** Nobody saw how those files were written, so they are named and not used. */
  async #tellOfNewer(places: readonly HostFolder[]): Promise<void> {
    const {run, path} = this.options;
    for (const job of this.#jobsToAsk) {
      const answers = places.map(async place =>
        (await hasNewerFiles(place, job, this.#snapshots).catch(ignore)) ? [place.host] : [],
      );
      const hosts = (await Promise.all(answers)).flat();
      if (hosts.length === 0) continue;
      run.reporter.warn(
        `Job ${job} left files in ${path} on ${foldHosts(hosts)} that are newer than its last snapshot. They may not be a whole save, and are not used. To get them: launch fetch ${job} ${path}`,
      );
    }
    this.#jobsToAsk = [];
  }
}
