import {basename, dirname, isAbsolute} from 'node:path';
import type {Kept} from '../events/kept.ts';
import type {PoolHost} from '../hosts/host-keeper.ts';
import type {AgentLink} from '../hosts/link.ts';
import type {HostPool} from '../hosts/pool.ts';
import type {HostProblem} from '../plan/host-problems.ts';
import type {Copy} from '../protocol/files.ts';
import type {StoredJob} from '../records/job-reader.ts';
import {toFileName} from '../records/paths.ts';
import type {JobStatus} from '../records/status.ts';
import {HostError} from '../text/errors.ts';

/** A folder that a job has, or had, on a host. */
export interface JobFolder {
  /** The host that the job knew it on. */
  readonly host: string;
  /** It may lead to another host, which has the same disk. */
  readonly link: AgentLink;
  readonly path: string;
  /** The name of the folder that its files come back to. */
  readonly name: string;
  readonly kind: 'job' | 'task' | 'working folder';
  /** Absent if the host's cache does not hold it, and then nothing is ever removed from it. */
  readonly copy?: Copy;
  /** Of what was made in it, if that is known. */
  readonly bytes: number | null;
}

interface FoundFolders {
  readonly folders: JobFolder[];
  /** What the record has as kept, and no host has shown. Its disk may only be out of sight for now. */
  readonly unseen: Kept[];
  readonly problems: HostProblem[];
}

/** The hosts on which the job may have written. */
export function hostNamesOf({status, agents}: StoredJob): string[] {
  const worked = [status, ...status.earlierAttempts].flatMap(({hosts}) => hosts.map(({name}) => name));
  return [...new Set([...worked, ...status.kept.map(({host}) => host), ...agents.keys()])];
}

/** What the name of a copy says, if it is one of this job's. */
function readCopyName(
  name: string,
  {id, tasks}: JobStatus,
): Pick<JobFolder, 'host' | 'name' | 'kind'> | undefined {
  const [, job, part, host] = /^([^.@]+)(?:\.([^@]+))?@(.+)$/.exec(name) ?? [];
  if (job !== id || host === undefined) return undefined;
  const [, index, attempt] = /^task-(\d+)-(\d+)$/.exec(part ?? '') ?? [];
  const task = tasks?.[Number(index)];
  if (!task) return {host, kind: 'job', name: part === undefined ? host : `${host}.${part}`};
  const suffix = Number(attempt) < task.attempts - 1 ? `.attempt-${attempt}` : '';
  return {host, kind: 'task', name: toFileName(task.name) + suffix};
}

async function askHost(
  {link, listed}: PoolHost,
  status: JobStatus,
  signal: AbortSignal,
): Promise<JobFolder[]> {
  const copies = await link.call('findCopies', {prefix: status.id}, {signal});
  const found = copies.flatMap(({name, path, bytes}): JobFolder[] => {
    const meaning = readCopyName(name, status);
    return meaning ? [{...meaning, link, path, bytes, copy: {name}}] : [];
  });
  // The host may have had its cache in another place then.
  const isElsewhere = ({host, path}: Kept): boolean =>
    host === listed.name && !copies.some(({name}) => name === basename(path));
  const elsewhere = status.kept.filter(isElsewhere);
  if (elsewhere.length === 0) return found;
  const gone = await link.call(
    'missingPaths',
    elsewhere.map(({path}) => path),
    {signal},
  );
  for (const {path, bytes} of elsewhere) {
    const meaning = readCopyName(basename(path), status);
    if (meaning && !gone.includes(path)) found.push({...meaning, link, path, bytes});
  }
  return found;
}

/** Asks the hosts for a job's copies. Hosts that share a home all see each, and its own host is the one to serve it. */
export async function findJobFolders(
  pool: HostPool,
  status: JobStatus,
  signal: AbortSignal,
): Promise<FoundFolders> {
  const problems = pool.problems;
  const folders = new Map<string, JobFolder>();
  /** The hosts that answered, by the job's name for each and its own. */
  const answered = new Map<string, string>();
  const outOfSight = new Set<string>();
  const ask = async (host: PoolHost): Promise<void> => {
    const {name} = host.listed;
    try {
      for (const folder of await askHost(host, status, signal))
        if (folder.host === name || !folders.has(basename(folder.path)))
          folders.set(basename(folder.path), folder);
      const parents = status.kept
        .filter(kept => kept.host === name && isAbsolute(kept.path))
        .map(({path}) => dirname(path));
      for (const path of await host.link.call('missingPaths', [...new Set(parents)], {signal}))
        outOfSight.add(`${name} ${path}`);
      answered.set(name, host.facts.hostname);
    } catch (error) {
      if (!(error instanceof HostError)) throw error;
      problems.push({host: name, reason: error.message});
    }
  };
  await Promise.all(pool.ready.map(ask));
  const recorded = [status, ...status.earlierAttempts].flatMap(({hosts}) => hosts);
  const isSameMachine = (host: string): boolean =>
    answered.has(host) &&
    answered.get(host) === (recorded.find(({name}) => name === host)?.hostname ?? answered.get(host));
  // Of a folder that was never looked into, its agent has removed all if nothing was made there.
  const wasEmpty = ({host, path, bytes, inContainer}: Kept): boolean =>
    bytes === null && !inContainer && isSameMachine(host) && !outOfSight.has(`${host} ${dirname(path)}`);
  const unseen = status.kept.filter(kept => !folders.has(basename(kept.path)) && !wasEmpty(kept));
  return {folders: [...folders.values()], unseen, problems};
}
