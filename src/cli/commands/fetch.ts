import {relative} from 'node:path';
import type {Screen} from '../../console/screen.ts';
import {fetchJob, type FetchOutcome} from '../../library/fetch.ts';
import {optionsFromLine, type Options} from '../../options/options.ts';
import {foldHosts} from '../../plan/host-names.ts';
import {foldProblems} from '../../plan/host-problems.ts';
import type {StoredJob} from '../../records/job-reader.ts';
import {JOB_ID} from '../../records/paths.ts';
import {openRecords, type Records} from '../../records/records.ts';
import type {JobStatus} from '../../records/status.ts';
import {unrecordedJob} from '../../records/unrecorded.ts';
import {isOutside} from '../../shipping/manifest.ts';
import {parseOutputPath} from '../../shipping/output-paths.ts';
import {statOf} from '../../system/files/reading.ts';
import {EXIT_UNAVAILABLE, EXIT_USAGE, UsageError, messageOf} from '../../text/errors.ts';
import {formatSize} from '../../text/quantities.ts';
import {plural, quote} from '../../text/wording.ts';
import {onConsole} from '../console-run.ts';
import type {Handler} from '../handler.ts';
import {describeKept} from '../views/kept.ts';

const KEPT_SHOWN = 5;

const adviseOtherWay = (id: string): string =>
  `If a host can no longer be reached as the job did, as after a Slurm allocation has ended, another with the same home can serve: ` +
  `\`launch fetch ${id} --host OTHER\`, or \`--transport local\` for this machine.`;

function describeFetch({result, destination}: FetchOutcome, cwd: string): string {
  const {job, fetched, problems} = result;
  const sum = (key: 'files' | 'bytes' | 'unchanged'): number =>
    fetched.reduce((total, one) => total + one[key], 0);
  const folder = (fetched.length === 1 ? fetched[0]?.folder : undefined) ?? destination;
  const shown = isOutside(relative(cwd, folder)) ? folder : relative(cwd, folder) || '.';
  const failedHosts = [...new Set(problems.map(({host}) => host))].sort();
  const failure = failedHosts.length > 0 ? ` It failed for ${foldHosts(failedHosts)}.` : '';
  if (sum('files') > 0) {
    const unchanged = sum('unchanged') > 0 ? ` ${sum('unchanged')} had not changed.` : '';
    return `Fetched ${plural(sum('files'), 'file')}, ${formatSize(sum('bytes'))}, into ${shown}.${unchanged}${failure}`;
  }
  if (sum('unchanged') > 0)
    return `Nothing has changed of the ${plural(sum('unchanged'), 'file')} in ${shown}.${failure}`;
  if (!result.ok) return `Nothing was fetched.${failure}`;
  return statOf(destination)
    ? `Job ${job} has nothing more to fetch. What came back is in ${shown}.`
    : `Job ${job} has no outputs to fetch, and keeps nothing on its hosts.`;
}

function tellFetch(outcome: FetchOutcome, screen: Screen, cwd: string): void {
  const {job: id, warnings, problems, missing, kept} = outcome.result;
  for (const text of foldProblems(warnings)) screen.warn(text);
  for (const text of foldProblems(problems)) screen.error(text);
  if (outcome.hasUnreachedHosts) screen.error(adviseOtherWay(id));
  const hosts = outcome.hasUnreachedHosts ? 'No host that answered' : 'No host';
  for (const path of missing)
    screen.error(`${hosts} has ${quote(path)}. For all that job ${id} made: launch fetch ${id} .`);
  const rest = outcome.mayHaveRanks
    ? 'Its ranks are not yet known to be dead, so the hosts keep all their files for now.'
    : describeKept({id, kept}, KEPT_SHOWN);
  if (rest !== undefined) screen.say(rest);
  screen.say(describeFetch(outcome, cwd));
}

/** A batch that resumes another can have finished tasks whose outputs are still in that one's copies. */
function findEarlierKeepers({id, tasks = []}: JobStatus): Set<string> {
  const keepers = tasks.flatMap(
    ({unfetchedIn = ''}) => /\/([\da-z]{8}-[\da-z]{4})[.@][^/]*$/.exec(unfetchedIn)?.[1] ?? [],
  );
  return new Set(keepers.filter(keeper => keeper !== id));
}

/** A job that ran while the records' disk was full has no record, and its copies are on the hosts all the same. */
async function findJob(records: Records, name: string, options: Options, cwd: string): Promise<StoredJob> {
  if (!JOB_ID.test(name) || (await records.listIds()).includes(name)) return records.find(name);
  if (options.has('hostfile') || options.has('host')) return unrecordedJob(name, cwd);
  return records.find(name).catch((error: unknown) => {
    throw new UsageError(
      `${messageOf(error)} For a job with no record, name its hosts: launch fetch ${name} . --hostfile FILE`,
    );
  });
}

export default (async (line, {screen, caller}) => {
  const [name = 'last', ...words] = line.words;
  const paths = words.map(word => parseOutputPath(word, 'PATH'));
  const options = optionsFromLine(line, caller);
  const records = openRecords(caller);
  const job = await findJob(records, name, options, caller.cwd);
  return onConsole(screen, options, async ({run}) => {
    const outcome = await fetchJob(run, records, {job, paths, typed: line.options}, caller);
    const {result} = outcome;
    tellFetch(outcome, screen, caller.cwd);
    for (const id of findEarlierKeepers(job.status))
      screen.say(
        `Outputs of its tasks wait in the folders of job ${id}. To bring them back: launch fetch ${id} .`,
      );
    if (options.has('json')) screen.printJson(result);
    if (result.problems.length > 0) return EXIT_UNAVAILABLE;
    return result.missing.length > 0 ? EXIT_USAGE : 0;
  });
}) satisfies Handler;
