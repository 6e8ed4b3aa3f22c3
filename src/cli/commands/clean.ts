import type {Screen} from '../../console/screen.ts';
import {optionsFromLine} from '../../options/options.ts';
import {foldProblems} from '../../plan/host-problems.ts';
import type {JobOutline} from '../../records/job-reader.ts';
import {openRecords, type Records} from '../../records/records.ts';
import {hasLauncher, isLive} from '../../records/status.ts';
import type {Run} from '../../run/run.ts';
import {UsageError, messageOf} from '../../text/errors.ts';
import {onConsole} from '../console-run.ts';
import type {CommandContext, Handler} from '../handler.ts';
import {summarizeKept} from '../views/kept.ts';
import {outwaitFences} from './outwait.ts';

/** A record that cannot be read can be removed by its name. */
async function namedJobs(records: Records, words: readonly string[], isForced: boolean): Promise<string[]> {
  const ids = new Set<string>();
  for (const word of words) {
    const id = await records.findId(word);
    const job = await records.readOutline(id).catch(() => undefined);
    if (job?.status.state === 'unattended' && !isForced)
      throw new UsageError(
        `Job ${id} is unattended, and may still be running. Stop it first: launch stop ${id}. If its hosts are gone for good, give --force.`,
      );
    if (job && hasLauncher(job.status.state))
      throw new UsageError(`Job ${id} is still running. Stop it first: launch stop ${id}`);
    ids.add(id);
  }
  return [...ids];
}

async function oldJobs(
  records: Records,
  ids: readonly string[],
  ageMs: number,
  screen: Screen,
): Promise<string[]> {
  const {disk, clock} = records.machine;
  const old: string[] = [];
  for (const id of ids) {
    const job = await records.readOutline(id).catch((error: unknown) => screen.warn(messageOf(error)));
    if (!job || isLive(job.status.state)) continue;
    // A lost job ended at some time after the last thing that it recorded.
    const endedAt = job.end?.at ?? (await disk.stat(records.paths.journal(id)))?.mtimeMs ?? 0;
    if (clock.date() - endedAt >= ageMs) old.push(id);
  }
  return old;
}

interface Cleaning extends CommandContext {
  readonly records: Records;
  readonly run: Run;
  readonly isDryRun: boolean;
  /** The user has named the jobs, or has given --force. */
  readonly mayRemoveResults: boolean;
}

async function removeResults(job: JobOutline, {run, screen, caller, isDryRun}: Cleaning): Promise<void> {
  const {id, kept} = job.status;
  if (isDryRun) {
    screen.print(`Would remove what ${id} wrote: ${summarizeKept(kept)}`);
    return;
  }
  const {removed, problems} = await (await import('../../library/clean.ts')).removeKept(run, job, caller);
  if (removed.length > 0) screen.print(`Removed what ${id} wrote: ${summarizeKept(removed)}`);
  for (const problem of foldProblems(problems))
    screen.warn(
      `${problem}\nWhat job ${id} wrote stays there. Remove copies/${id}* from the cache there, or what all jobs have kept with: launch clean --caches --force --host HOST`,
    );
}

/** Under --outlive, a host whose ranks were never heard to end has saved their output, or may even run them still. */
async function removeUnheard(id: string, {records, run, screen, caller}: Cleaning): Promise<void> {
  const job = await records.read(id);
  const ranks = [...job.status.earlierAttempts, job.status].flatMap(attempt => attempt.ranks);
  const hosts = new Set(ranks.filter(({exitCode}) => exitCode === null).map(({host}) => host));
  if (hosts.size === 0) return;
  const problems = await (await import('../../library/unattended.ts')).sweepJob(run, job, [...hosts], caller);
  const left =
    job.status.state === 'unattended' ? 'Its ranks may still run there' : 'Its last output may stay there';
  for (const problem of foldProblems(problems)) screen.warn(`${problem}\n${left}.`);
}

/** Only the whole journal tells what it has on its hosts. An unattended one is about to be ended, and leaves every copy. */
async function readUnended(records: Records, id: string): Promise<JobOutline> {
  const job = await records.read(id);
  return job.status.state === 'unattended' ? {...job, status: {...job.status, kept: [...job.copies]}} : job;
}

async function removeJob(id: string, cleaning: Cleaning): Promise<void> {
  const {records, run, screen, isDryRun, mayRemoveResults} = cleaning;
  const outline = await records.readOutline(id).catch(() => undefined);
  const job = outline && !outline.end ? await readUnended(records, id) : outline;
  const hasResults = job !== undefined && job.status.kept.length > 0;
  if (hasResults && !mayRemoveResults) {
    const fix = `Bring it back with \`launch fetch ${id} .\`, or give --force.`;
    screen.say(
      `Job ${id} stays, for what it wrote and was never fetched: ${summarizeKept(job.status.kept)}. ${fix}`,
    );
    return;
  }
  // Its record is all that keeps a new job from starting beside its ranks.
  if (outline && !isDryRun) await outwaitFences(records, outline, screen, run.controls.stopping);
  if (outline?.header.terms?.outliveMs !== undefined && !isDryRun) await removeUnheard(id, cleaning);
  if (hasResults) await removeResults(job, cleaning);
  try {
    if (!isDryRun) await records.remove(id);
  } catch (error) {
    throw new UsageError(`Cannot remove job ${id}: ${messageOf(error)}.`);
  }
  screen.print(`${isDryRun ? 'Would remove' : 'Removed'} ${id}`);
}

export default (async (line, {screen, caller}) => {
  const {words} = line;
  const options = optionsFromLine(line, caller);
  if (options.has('caches')) {
    if (words.length > 0 || options.has('older-than'))
      throw new UsageError(
        '--caches takes hosts, and no jobs. Remove the records in a command of their own.',
      );
    return (await import('./clean-caches.ts')).default(line, {screen, caller});
  }
  const ageMs = options.get('older-than');
  if (words.length === 0 && ageMs === undefined)
    throw new UsageError(
      'Name the jobs to remove, or give --older-than 7d, or --caches for those of the hosts.',
    );
  const records = openRecords(caller);
  const candidates = await (words.length > 0
    ? namedJobs(records, words, options.has('force'))
    : records.listIds());
  const ids = ageMs === undefined ? candidates : await oldJobs(records, candidates, ageMs, screen);
  if (ids.length === 0) screen.say('No ended job is that old.');
  const isDryRun = options.has('dry-run');
  const mayRemoveResults = words.length > 0 || options.has('force');
  return onConsole(screen, options, async ({run}) => {
    for (const id of ids) {
      run.controls.stopping.throwIfAborted();
      await removeJob(id, {screen, caller, records, run, isDryRun, mayRemoveResults});
    }
    return 0;
  });
}) satisfies Handler;
