import type {Kept} from '../events/kept.ts';
import type {PoolHost} from '../hosts/host-keeper.ts';
import type {HostPool} from '../hosts/pool.ts';
import type {HostProblem} from '../plan/host-problems.ts';
import type {Host} from '../plan/hostfile.ts';
import type {Copy} from '../protocol/files.ts';
import type {JobOutline} from '../records/job-reader.ts';
import {JOB_ID} from '../records/paths.ts';
import type {Records} from '../records/records.ts';
import {isLive} from '../records/status.ts';
import {Stopped} from '../run/controls.ts';
import type {Run} from '../run/run.ts';
import type {Caller} from '../system/caller.ts';
import {ignore, unlessAborted} from '../system/promises.ts';
import {HostError, LaunchError} from '../text/errors.ts';
import {groupBy} from '../text/group-by.ts';
import type {ConnectionSettings} from '../transport/transport.ts';
import {onBareHosts, onHostsOf} from './recorded-hosts.ts';

export interface CacheCleaning {
  readonly hosts: readonly Host[];
  readonly connection: ConnectionSettings;
  readonly isDryRun: boolean;
  readonly isForced: boolean;
}

export interface CleanedCaches {
  readonly freed: readonly {readonly host: string; readonly bytes: number}[];
  /** The copies that hold results. They are gone too, if that was forced. */
  readonly results: readonly (Kept & {readonly job: string})[];
  readonly problems: readonly HostProblem[];
}

const jobOfCopy = ({name}: Copy): string => name.replace(/[.@].*/s, '');

/** Runs `work` on each host that has answered. Returns the problems of those that have not, and of those that fail. */
async function tryOnEach(pool: HostPool, work: (host: PoolHost) => Promise<void>): Promise<HostProblem[]> {
  const {ready, problems} = pool;
  const tries = ready.map(host =>
    work(host).catch((error: unknown) => {
      if (!(error instanceof HostError)) throw error;
      problems.push({host: host.listed.name, reason: error.message});
    }),
  );
  await Promise.all(tries);
  return problems;
}

/** Agents of the first release leave no mark on what they use, so only their records can tell. */
async function findUnmarkedJobs(records: Records): Promise<Map<string, string>> {
  const jobs = (await records.readLive()).filter(({header}) => !header.terms);
  return new Map(jobs.flatMap(({status}) => status.hosts.map(({hostname}) => [hostname, status.id])));
}

async function strikeFromRecords(records: Records, removed: CleanedCaches['results']): Promise<void> {
  for (const [id, copies] of groupBy(removed, ({job}) => job)) {
    const job = JOB_ID.test(id) ? await records.read(id).catch(() => undefined) : undefined;
    if (!job || isLive(job.status.state)) continue;
    const paths = new Set(copies.map(({path}) => path));
    await records
      .setKept(
        id,
        job.status.kept.filter(({path}) => !paths.has(path)),
      )
      .catch(ignore);
  }
}

/** `launch clean --caches`. */
export function cleanCaches(run: Run, cleaning: CacheCleaning, records: Records): Promise<CleanedCaches> {
  const {isDryRun, isForced} = cleaning;
  const {stopping: signal} = run.controls;
  return onBareHosts(run, cleaning, async pool => {
    const unmarked = await unlessAborted(signal, findUnmarkedJobs(records));
    const freed: CleanedCaches['freed'][number][] = [];
    const results = new Map<string, CleanedCaches['results'][number]>();
    const turns = new Map<string, Promise<unknown>>();
    const problems = await tryOnEach(pool, async ({listed: {name: host}, link, facts}) => {
      const user = unmarked.get(facts.hostname);
      if (user !== undefined) throw new HostError(`job ${user} is running there, so its cache stays.`);
      // Hosts that share a cache take turns, or each would find the other at work in it.
      const cache = await link.call('cacheId', {}, {signal}).catch(() => host);
      const turn = Promise.resolve(turns.get(cache)).then(() =>
        link.call('clearCaches', {isDryRun, isForced}, {signal}),
      );
      turns.set(cache, turn.catch(ignore));
      const {bytes, kept} = await turn;
      freed.push({host, bytes: bytes + (isForced ? kept.reduce((sum, copy) => sum + copy.bytes, 0) : 0)});
      for (const copy of kept)
        results.set(`${cache} ${copy.path}`, {
          host,
          path: copy.path,
          bytes: copy.bytes,
          job: jobOfCopy(copy),
        });
    });
    if (isForced && !isDryRun) await strikeFromRecords(records, [...results.values()]);
    return {freed, results: [...results.values()], problems};
  });
}

/** Removes all that a job has left on its hosts. Returns what went, and the problems of the hosts where it may stay. */
export async function removeKept(
  run: Run,
  job: JobOutline,
  caller: Caller,
): Promise<{removed: Kept[]; problems: HostProblem[]}> {
  const {stopping: signal} = run.controls;
  const {id, kept} = job.status;
  const removed = new Map<string, Kept>();
  const names = [...new Set(kept.map(({host}) => host))];
  const removeOn = async ({listed: {name: host}, link}: PoolHost): Promise<void> => {
    for (const {name, path, bytes} of await link.call('findCopies', {prefix: id}, {signal})) {
      await link.call('removeCopy', {copy: {name}}, {signal});
      // On a shared home, each host finds the copies of all.
      removed.set(name, {host, path, bytes});
    }
    const recorded = kept.filter(copy => copy.host === host).map(({path}) => path);
    const gone = new Set(await link.call('missingPaths', recorded, {signal}));
    const left = recorded.find(path => !gone.has(path));
    if (left !== undefined)
      throw new HostError(`${left} is in a cache that cannot be written, or that the host no longer uses.`);
  };
  const problems = await onHostsOf(run, job, names, caller, pool => tryOnEach(pool, removeOn)).catch(
    (error: unknown) => {
      if (error instanceof Stopped || !(error instanceof LaunchError)) throw error;
      return names.map(host => ({host, reason: error.message}));
    },
  );
  return {removed: [...removed.values()], problems};
}
