import {join} from 'node:path';
import pMap from 'p-map';
import type {Kept} from '../events/kept.ts';
import type {HostPool} from '../hosts/pool.ts';
import type {HostProblem} from '../plan/host-problems.ts';
import type {JobStatus} from '../records/status.ts';
import type {Run} from '../run/run.ts';
import {isBug, messageOf} from '../text/errors.ts';
import {dropAndRelease} from './copies.ts';
import {fetchOutputs, type Fetched} from './fetch.ts';
import {callsTo} from './host-calls.ts';
import {findJobFolders, type JobFolder} from './job-folders.ts';
import {Transfers} from './transfers.ts';

const FOLDERS_AT_A_TIME = 16;

interface JobFetch {
  readonly status: JobStatus;
  /** What was asked for. */
  readonly paths: readonly string[];
  /** What the job named with `--output`. */
  readonly outputs: readonly string[];
  /** The job's working folder, if it ran in no copy. */
  readonly workdir?: string;
  readonly destination: string;
  /** Nothing of the job can be running, so what is safe here may go from the hosts. */
  readonly isOver: boolean;
  readonly isLeftOut: (host: string) => boolean;
}

/** What came of one folder of a host. */
interface FolderFetch extends Pick<Fetched, 'folder' | 'missing' | 'problems' | 'notes' | 'counts'> {
  readonly host: string;
  /** What is still there, in a copy. */
  readonly kept?: Kept;
}

export interface JobFetched {
  readonly folders: readonly FolderFetch[];
  /** The hosts that could not be asked. */
  readonly problems: readonly HostProblem[];
  /** Copies that are on record, and that no host showed. */
  readonly unseen: readonly Kept[];
}

const NOTHING = {missing: [], problems: [], notes: [], counts: {files: 0, bytes: 0, unchanged: 0}};

const isEmpty = ({counts, problems}: FolderFetch): boolean =>
  counts.files + counts.unchanged + problems.length === 0;

class JobFetcher {
  readonly #transfers: Transfers;
  readonly #signal: AbortSignal;

  constructor(
    run: Run,
    private readonly job: JobFetch,
  ) {
    this.#transfers = new Transfers('Fetching', run.reporter);
    this.#signal = run.controls.stopping;
  }

  /** With no paths, the outputs if any host has some, and else all that was made. */
  async fetchAll(folders: readonly JobFolder[]): Promise<FolderFetch[]> {
    const {paths, outputs} = this.job;
    if (paths.length > 0) return this.#fetchEach(folders, paths);
    // The outputs of a task are named in a file that may have changed since.
    const tasks = folders.filter(({kind}) => kind === 'task');
    const others = folders.filter(({kind}) => kind !== 'task');
    const named = await this.#fetchEach(others, outputs);
    if (!named.every(isEmpty)) return [...named, ...(await this.#fetchEach(tasks, ['.']))];
    const unreleased = others.filter((_, index) => named[index]?.kept !== undefined);
    return this.#fetchEach([...unreleased, ...tasks], ['.']);
  }

  #fetchEach(folders: readonly JobFolder[], paths: readonly string[]): Promise<FolderFetch[]> {
    return pMap(folders, folder => this.#fetchFolder(folder, paths), {concurrency: FOLDERS_AT_A_TIME});
  }

  /** It does not throw for a host, or for an order to stop, since what has gone from the others must be recorded. */
  async #fetchFolder(source: JobFolder, paths: readonly string[]): Promise<FolderFetch> {
    const {host, link, path, copy, bytes} = source;
    const kept = source.kind === 'working folder' ? undefined : {host, path, bytes};
    let fetched: Omit<FolderFetch, 'host'> = NOTHING;
    try {
      const {safe, ...result} = await fetchOutputs(link, {
        folder: path,
        paths: paths.length === 1 && paths[0] === '.' ? 'made' : paths,
        copy,
        destination: join(this.job.destination, source.name),
        refresh: {isJobOver: this.job.isOver},
        transfers: this.#transfers,
        signal: this.#signal,
      });
      fetched = result;
      if (!copy || !this.job.isOver) return {...fetched, host, kept};
      const left = await dropAndRelease(callsTo(link, this.#signal), copy, safe);
      return {...fetched, host, kept: left && {host, ...left}};
    } catch (error) {
      if (isBug(error)) throw error;
      return {...fetched, host, kept, problems: [...fetched.problems, messageOf(error)]};
    }
  }
}

/** `launch fetch`, once the hosts have been reached. */
export async function fetchJobFiles(run: Run, pool: HostPool, job: JobFetch): Promise<JobFetched> {
  const {status, paths, workdir, isLeftOut} = job;
  const found = await findJobFolders(pool, status, run.controls.stopping);
  const folders = found.folders.filter(({host}) => !isLeftOut(host));
  const unseen = found.unseen.filter(({host}) => !isLeftOut(host));
  // A host that is out of reach is not missed if another has shown what it had.
  const isServed = (host: string): boolean =>
    workdir === undefined &&
    folders.some(folder => folder.host === host) &&
    !unseen.some(kept => kept.host === host);
  // `.` is how a batch is told to bring what its tasks have kept, which is not the folder that it shares with them.
  const isForCopies = paths.includes('.') && folders.length + unseen.length > 0;
  if (workdir !== undefined && !isForCopies && !folders.some(({kind}) => kind === 'job')) {
    for (const {link, listed} of pool.ready)
      folders.push({
        host: listed.name,
        name: listed.name,
        kind: 'working folder',
        link,
        path: workdir,
        bytes: null,
      });
  }
  return {
    folders: await new JobFetcher(run, job).fetchAll(folders),
    problems: found.problems.filter(({host}) => !isServed(host)),
    unseen,
  };
}
