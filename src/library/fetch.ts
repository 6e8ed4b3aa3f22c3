import {join, resolve} from 'node:path';
import type {Kept} from '../events/kept.ts';
import type {CommandLine} from '../options/options.ts';
import {readRecordedHosts} from '../options/recorded-hosts.ts';
import type {HostProblem} from '../plan/host-problems.ts';
import {showRawPath, toRawPath} from '../protocol/files.ts';
import type {StoredJob} from '../records/job-reader.ts';
import type {Records} from '../records/records.ts';
import {findRemains} from '../records/remains.ts';
import {isLive, type JobStatus} from '../records/status.ts';
import type {Run} from '../run/run.ts';
import {fetchJobFiles, type JobFetched} from '../shipping/fetch-job.ts';
import {hostNamesOf} from '../shipping/job-folders.ts';
import {OUTPUTS_FOLDER} from '../shipping/output-paths.ts';
import type {Caller} from '../system/caller.ts';
import {walk} from '../system/files/tree.ts';
import {messageOf} from '../text/errors.ts';
import {globCovers} from '../text/glob.ts';
import {onBareHosts} from './recorded-hosts.ts';

/** What `launch fetch --json` prints. */
interface FetchResult {
  readonly job: string;
  readonly ok: boolean;
  /** One for each folder of this machine that is now up to date, or as near as it could be brought. */
  readonly fetched: {host: string; folder: string; files: number; bytes: number; unchanged: number}[];
  /** The paths that no host has, and that were never fetched. */
  readonly missing: string[];
  readonly problems: HostProblem[];
  readonly warnings: HostProblem[];
  /** What is still on the hosts. It is empty while the job runs. */
  readonly kept: Kept[];
}

export interface FetchOutcome {
  readonly result: FetchResult;
  /** The folder that holds all that was fetched of the job. */
  readonly destination: string;
  /** The job is over, but its ranks are not yet known to be dead, so nothing was removed from the hosts. */
  readonly mayHaveRanks: boolean;
  readonly hasUnreachedHosts: boolean;
}

/** A path that was fetched before has gone from its host for that very reason. */
async function findNeverFetched(patterns: readonly string[], destination: string): Promise<string[]> {
  let lacking = patterns.filter(pattern => pattern !== '.');
  try {
    for await (const {path} of lacking.length > 0 ? walk(toRawPath(destination), '') : []) {
      const [folder = '', ...names] = showRawPath(path).split('/');
      if (!folder.startsWith('.')) lacking = lacking.filter(pattern => !globCovers(pattern, names.join('/')));
      if (lacking.length === 0) break;
    }
  } catch {
    // Nothing has been fetched, or none that can be seen.
  }
  return lacking;
}

function explainUnseen({path, inContainer}: Kept, {id, state}: JobStatus): string {
  if (!inContainer)
    return `no host that was asked has ${path}. Check that its disk is mounted. If it is gone for good: launch clean ${id}`;
  return isLive(state)
    ? `${path} is in the own files of the job's container, which no other can see. Only --output brings it back, when the job ends or is stopped.`
    : `${path} was in the own files of the job's container, and has gone with it. To forget it: launch clean ${id}`;
}

function summarize(
  status: JobStatus,
  {folders, problems, unseen}: JobFetched,
  missing: string[],
): FetchResult {
  const unreached = unseen
    .filter(({host}) => !problems.some(problem => problem.host === host))
    .map(kept => ({host: kept.host, reason: explainUnseen(kept, status)}));
  const failed = folders.flatMap(({host, problems}) => problems.map(reason => ({host, reason})));
  const allProblems = [...problems, ...unreached, ...failed];
  return {
    job: status.id,
    ok: allProblems.length + missing.length === 0,
    fetched: folders.flatMap(({host, folder, counts}) =>
      folder === undefined ? [] : {host, folder, ...counts},
    ),
    missing,
    problems: allProblems,
    warnings: folders.flatMap(({host, notes}) => notes.map(reason => ({host, reason}))),
    kept: isLive(status.state) ? [] : [...folders.flatMap(({kept}) => kept ?? []), ...unseen],
  };
}

/** Brings back files of a job that runs or is over. `typed` are the options that go over the job's own. */
export async function fetchJob(
  run: Run,
  records: Records,
  {job, paths, typed}: {job: StoredJob; paths: readonly string[]; typed: CommandLine['options']},
  caller: Caller,
): Promise<FetchOutcome> {
  const {header, status} = job;
  const {stopping} = run.controls;
  const reach = await readRecordedHosts(header, hostNamesOf(job), typed, {caller, run});
  const {options, isLeftOut} = reach;
  const {fences} = await findRemains(records, job);
  const hasStuckRanks = status.leftovers.length > (job.end?.fences?.length ?? 0);
  // A launcher that takes it over must find the copies as the ranks left them.
  const isOver = !isLive(status.state) && !status.unattended && fences.length === 0 && !hasStuckRanks;
  const destination = join(header.cwd, OUTPUTS_FOLDER, header.id);
  const hasCopy = options.has('sync') || options.has('input');
  const workdir = hasCopy ? undefined : resolve(header.cwd, options.get('workdir') ?? '.');
  // A copy in use is not among the kept ones, but one that no other container can see must be missed.
  const contained = job.copies.filter(
    ({inContainer, bytes}) => isLive(status.state) && inContainer && bytes === null,
  );
  const fetch = {
    status: {...status, kept: [...status.kept, ...contained]},
    paths,
    outputs: options.get('output'),
    workdir,
    destination,
    isOver,
    isLeftOut,
  };
  const fetched = await onBareHosts(run, reach, pool => fetchJobFiles(run, pool, fetch));
  const isNowhere = (path: string): boolean => fetched.folders.every(({missing}) => missing.includes(path));
  const hasUnreachedHosts = fetched.problems.length + fetched.unseen.length > 0;
  const missing = await findNeverFetched(paths.filter(isNowhere), destination);
  const result = summarize(status, fetched, missing);
  if (!isLive(status.state)) result.kept.push(...status.kept.filter(({host}) => isLeftOut(host)));
  if (isOver) {
    await records.setKept(header.id, result.kept).catch((error: unknown) => {
      run.reporter.warn(`The record of what is kept could not be brought up to date: ${messageOf(error)}.`);
    });
  }
  stopping.throwIfAborted();
  return {
    result,
    destination,
    mayHaveRanks: !isOver && !isLive(status.state) && !status.unattended,
    hasUnreachedHosts,
  };
}
