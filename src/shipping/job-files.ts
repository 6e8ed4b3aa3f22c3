import {join, relative} from 'node:path';
import pMap from 'p-map';
import type {AgentLink} from '../hosts/link.ts';
import {foldHosts} from '../plan/host-names.ts';
import {foldProblems} from '../plan/host-problems.ts';
import type {HostSetup} from '../protocol/calls.ts';
import type {Copy, SafeFile} from '../protocol/files.ts';
import type {HostFiles} from '../run/lifecycle.ts';
import type {Run} from '../run/run.ts';
import {statOf} from '../system/files/reading.ts';
import {HostError, isBug, messageOf} from '../text/errors.ts';
import {formatSize} from '../text/quantities.ts';
import {plural, withoutFullStop} from '../text/wording.ts';
import {JobCopies, type PlacedCopy} from './copies.ts';
import {fetchOutputs} from './fetch.ts';
import type {Shipped} from './hashing.ts';
import {callsTo, type HostCall} from './host-calls.ts';
import {lacksLandmark, listLandmarks} from './landmarks.ts';
import {OUTPUTS_FOLDER} from './output-paths.ts';
import type {Payload} from './payload.ts';
import {describeRefusedEdits, findRefusedEdits} from './refused-edits.ts';
import {Transfers} from './transfers.ts';
import {Uploader} from './uploader.ts';

const HOSTS_AT_A_TIME = 16;
const WITHDRAW_TIMEOUT_MS = 10_000;
const ENVIRONMENT_LOSS = 'its environment has lost files';

interface JobFilesOptions {
  readonly run: Pick<Run, 'id' | 'clock' | 'reporter' | 'controls'>;
  readonly outputs: readonly string[];
}

/** Where the job runs on a host. There is no `copy` if the host had the folder already. */
interface WorkingFolder {
  readonly path: string;
  readonly copy?: Copy;
}

/** What the next launcher must know of one host. */
export interface FolderNote {
  readonly host: string;
  readonly folder: WorkingFolder | undefined;
  readonly copies: readonly PlacedCopy[];
}

const NO_LINK: HostState['link'] = {call: () => Promise.reject(new HostError('it could not be reached.'))};

/** What a job has on one host. */
interface HostState {
  link: Pick<AgentLink, 'call'>;
  folder?: WorkingFolder;
  /** The prefix of the environment that it was set up in. */
  environment?: string;
  /** Of that environment. */
  landmarks?: readonly string[];
  /** What its folder was last given in full. */
  tree?: readonly Shipped[];
  /** The edits in that tree which its folder lacks. */
  refused?: readonly string[];
  /** The copies that were made whole. A host gets another only if it comes back without any of these. */
  readonly copies: Copy[];
  /** The copy that the latest set-up has made, or begun to. Nothing has run in it yet. */
  unused?: Copy;
  /** The files of its folder that were safe here before the end. */
  safe: readonly SafeFile[];
  /** An earlier launcher may have fetched a part of its outputs. */
  readonly isInherited?: boolean;
}

/** What came back from one host. */
interface Return {
  readonly host: string;
  readonly folder?: string;
  readonly missing: readonly string[];
  readonly problems: readonly string[];
  readonly notes?: readonly string[];
}

/** One job's files on its hosts, from their arrival to the return of its outputs. */
export class JobFiles implements HostFiles {
  readonly uploader: Uploader;
  readonly copies: JobCopies;
  readonly fetches: Transfers;
  /** Where this job's outputs go. */
  readonly destination: string;
  /** What a host's copy is to hold. `launch restart` puts a newer one here. */
  tree: Payload['tree'];
  readonly #hosts = new Map<string, HostState>();

  constructor(
    public payload: Payload,
    private readonly options: JobFilesOptions,
  ) {
    const {id, reporter} = options.run;
    this.tree = payload.tree;
    this.uploader = new Uploader(reporter, payload.cacheLimitBytes);
    this.copies = new JobCopies(options.run, this.uploader);
    this.fetches = new Transfers('Fetching', reporter);
    this.destination = join(payload.cwd, OUTPUTS_FOLDER, id);
  }

  get folders(): FolderNote[] {
    return [...this.#hosts].map(([host, {folder, copies}]) => ({
      host,
      folder,
      copies: this.copies.pathsOf(copies),
    }));
  }

  /** For a launcher that takes the job over. It then gives each host's link, and at some time the payload. */
  inherit(folders: readonly FolderNote[]): void {
    for (const {host, folder, copies} of folders) {
      this.copies.inherit(copies);
      this.#hosts.set(host, {
        link: NO_LINK,
        folder,
        copies: copies.map(({copy}) => copy),
        safe: [],
        isInherited: true,
      });
    }
  }

  noteLink(host: string, link: AgentLink): void {
    const state = this.#hosts.get(host);
    if (state) state.link = link;
  }

  refill(payload: Payload): void {
    this.payload = payload;
    this.tree = payload.tree;
  }

  /** Sends a host what it lacks, and says how to run in it. It is called again each time that the host comes back or is renewed. */
  async setUp(link: AgentLink, host: string, signal: AbortSignal): Promise<HostSetup> {
    const {tree} = this;
    const {pack, setup} = this.payload;
    const state = this.#hosts.get(host) ?? {link, copies: [], safe: []};
    this.#hosts.set(host, state);
    state.link = link;
    state.unused = undefined;
    const call = callsTo(link, signal);
    state.environment = pack && (await this.uploader.placeEnvironment(call, pack));
    if (state.environment !== undefined) state.landmarks = await listLandmarks(call, state.environment);
    state.folder = tree ? await this.#placeCopy(call, tree, host, state) : {path: setup.workdir};
    return {...setup, workdir: state.folder.path, environment: state.environment};
  }

  /** What has gone from the host's cache since its set-up, in words. It then needs another. */
  async findLoss(host: string, signal: AbortSignal): Promise<string | undefined> {
    const {link = NO_LINK, environment} = this.#hosts.get(host) ?? {};
    const {pack} = this.payload;
    const loss = await this.findWholeLoss(host, signal);
    if (loss !== undefined || !pack) return loss;
    const found = await callsTo(link, signal)('findEnvironment', {hash: pack.hash, size: pack.size});
    return 'prefix' in found && found.prefix === environment ? undefined : ENVIRONMENT_LOSS;
  }

  /** The same with a quick look, which misses the loss of single files. */
  async findWholeLoss(host: string, signal: AbortSignal): Promise<string | undefined> {
    const {link = NO_LINK, folder, landmarks = []} = this.#hosts.get(host) ?? {};
    const call = callsTo(link, signal);
    if (folder?.copy && (await call('findCopy', folder.copy)) === undefined)
      return `its copy ${folder.path} is gone, with all that was written in it`;
    return (await lacksLandmark(call, landmarks)) ? ENVIRONMENT_LOSS : undefined;
  }

  /** Removes the copy that `setUp` has just made. */
  async withdraw(host: string): Promise<void> {
    const state = this.#hosts.get(host);
    if (!state?.unused) return;
    // A removal that is cut short leaves half a copy, which must not be found again.
    if (state.copies.at(-1)?.name === state.unused.name) {
      state.copies.pop();
      state.folder = undefined;
    }
    const removed = this.copies.discard(state.link, host, state.unused);
    await this.options.run.clock.isDoneWithin(WITHDRAW_TIMEOUT_MS, removed);
  }

  folderOn(host: string): string {
    return this.#hosts.get(host)?.folder?.path ?? this.payload.setup.workdir;
  }

  /** These files of the host's folder are whole on this machine. It takes the place of what was noted before. */
  noteSafe(host: string, safe: readonly SafeFile[]): void {
    const state = this.#hosts.get(host);
    if (state) state.safe = safe;
  }

  announce(): void {
    const {tree, pack} = this.payload;
    const {files, bytes} = this.uploader.sent;
    if (!tree && !pack) return;
    const {reporter} = this.options.run;
    if (files === 0) reporter.detail('The hosts already have all the files.');
    else reporter.say(`Sent ${plural(files, 'file')}, ${formatSize(bytes)}.`);
  }

  /** Brings back the outputs of the hosts that have worked, and lets go of their copies. */
  async finish(
    hasWorked: (host: string) => boolean,
    signal: AbortSignal,
    haveTasksFetched = false,
  ): Promise<void> {
    const finishOne = async ([host, state]: [string, HostState]): Promise<Return[]> => {
      if (hasWorked(host)) return [await this.#bringBack(host, state, signal)];
      for (const copy of state.copies) await this.copies.discard(state.link, host, copy);
      return [];
    };
    const returns = await pMap(this.#hosts, finishOne, {concurrency: HOSTS_AT_A_TIME});
    this.#tell(returns.flat(), haveTasksFetched);
  }

  async #bringBack(
    host: string,
    {link, folder, safe, isInherited}: HostState,
    signal: AbortSignal,
  ): Promise<Return> {
    const {outputs: paths} = this.options;
    if (!folder) return {host, missing: [], problems: []};
    const destination = join(this.destination, host);
    const refresh = isInherited && statOf(destination) ? {isJobOver: true} : undefined;
    const fetch = {folder: folder.path, paths, destination, transfers: this.fetches, signal, refresh};
    const fetched = await fetchOutputs(link, fetch).catch((error: unknown) => {
      if (isBug(error)) throw error;
      const cause = withoutFullStop(messageOf(error));
      return {
        missing: [],
        safe: [],
        problems: [`its outputs were not fetched (${cause}). They stay in ${folder.path}`],
      };
    });
    if (folder.copy) await this.copies.release(link, host, folder.copy, [...safe, ...fetched.safe]);
    return {...fetched, host};
  }

  #tell(returns: readonly Return[], haveTasksFetched: boolean): void {
    const {outputs, run} = this.options;
    const problems = returns.flatMap(({host, problems, notes = []}) =>
      [...problems, ...notes].map(reason => ({host, reason})),
    );
    for (const problem of foldProblems(problems)) run.reporter.warn(problem);
    // It is usual for one rank alone to write an output.
    const isNowhere = (path: string): boolean => returns.every(({missing}) => missing.includes(path));
    const hosts = foldHosts(returns.map(({host}) => host).sort());
    for (const path of haveTasksFetched || returns.length === 0 ? [] : outputs.filter(isNowhere))
      run.reporter.warn(`The output ${path} is missing on ${hosts}.`);
    const filled = returns.flatMap(({folder}) => folder ?? []);
    const where = filled.length === 1 && !haveTasksFetched ? filled.join() : this.destination;
    if (filled.length > 0 || haveTasksFetched)
      run.reporter.say(`The outputs are in ${relative(this.payload.cwd, where)}.`);
  }

  async #placeCopy(
    call: HostCall,
    tree: readonly Shipped[],
    host: string,
    state: HostState,
  ): Promise<WorkingFolder> {
    const found = await this.#findCopy(call, tree, state.copies);
    if (found?.copy && state.tree !== tree) {
      await this.uploader.placeTree(call, tree, found.copy);
      const trees = {before: state.tree ?? [], now: tree};
      state.refused = await findRefusedEdits(call, found.path, trees, state.refused ?? []);
      const warning = describeRefusedEdits(state.refused);
      if (warning !== undefined) this.options.run.reporter.warn(`${host}: ${warning}`);
    }
    const folder = found ?? (await this.#makeCopy(call, tree, host, state));
    state.tree = tree;
    return folder;
  }

  /** It never takes the name of an earlier copy, which may be on a disk that is only out of sight for now. */
  async #makeCopy(
    call: HostCall,
    tree: readonly Shipped[],
    host: string,
    state: HostState,
  ): Promise<WorkingFolder> {
    const serial = state.copies.length === 0 ? undefined : String(state.copies.length);
    state.unused = this.copies.nameFor(host, serial);
    const placed = await this.copies.make(call, host, tree, serial);
    state.copies.push(placed.copy);
    return placed;
  }

  /** The newest of these that the host still has. */
  async #findCopy(
    call: HostCall,
    tree: readonly Shipped[],
    copies: readonly Copy[],
  ): Promise<WorkingFolder | undefined> {
    for (const copy of copies.toReversed()) {
      const path = await this.uploader.findTree(call, tree, copy);
      if (path !== undefined) return {path, copy};
    }
    return undefined;
  }
}
