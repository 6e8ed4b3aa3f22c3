import type {ChalkInstance} from 'chalk';
import type {Screen} from '../../console/screen.ts';
import {fitTable, terminalWidth, type Column} from '../../console/table.ts';
import type {TrainingProgress} from '../../diagnosis/progress/report.ts';
import {optionsFromLine} from '../../options/options.ts';
import {lookInside, readLatestProgress} from '../../records/inside.ts';
import type {JobOutline} from '../../records/job-reader.ts';
import {openRecords, type Records} from '../../records/records.ts';
import {isLive} from '../../records/status.ts';
import {messageOf} from '../../text/errors.ts';
import {plural, printable} from '../../text/wording.ts';
import type {Handler} from '../handler.ts';
import {
  describeUnattended,
  formatAge,
  formatCommand,
  formatRunTime,
  formatSpan,
  paintState,
} from '../views/job-format.ts';
import {formatLoss, formatStep} from '../views/status/progress.ts';
import {refuseExtraWords} from './job-argument.ts';

/** The running jobs, then the most recent of the others. One record that cannot be read does not hide the rest. */
async function listJobs<Job extends JobOutline>(
  records: Records,
  limit: number,
  read: (id: string) => Promise<Job>,
  screen: Screen,
): Promise<{jobs: Job[]; unlisted: number}> {
  const live = new Map<string, Job>();
  for (const id of await records.listPulses()) {
    const job = await read(id).catch(() => undefined);
    if (job && isLive(job.status.state)) live.set(id, job);
  }
  const jobs = [...live.values()];
  const others = (await records.listIds()).filter(id => !live.has(id));
  for (const id of others.slice(0, limit)) {
    try {
      jobs.push(await read(id));
    } catch (error) {
      screen.warn(messageOf(error));
    }
  }
  return {jobs, unlisted: others.length - limit};
}

interface Row extends JobOutline {
  readonly progress: TrainingProgress;
}

const isBatch = ({header}: Row): boolean => header.invocation.command === 'batch';

function describeProgress(row: Row): string {
  const {tally, progress} = row;
  if (isBatch(row)) return `${tally.succeededTasks}/${tally.tasks} tasks`;
  return formatStep(progress) ?? '-';
}

const columnsFor = (paint: ChalkInstance): Column<Row>[] => [
  {title: 'JOB', cell: ({status}) => status.id},
  {title: 'STATE', cell: ({status}) => paintState(status.state, paint)},
  {title: 'EXIT', cell: ({status}) => String(status.exitCode ?? '-')},
  {title: 'RANKS', spare: 3, cell: row => (isBatch(row) ? '-' : String(row.tally.ranks))},
  {title: 'HOSTS', spare: 1, cell: ({tally}) => printable(tally.hosts ?? '-')},
  {title: 'PROGRESS', isOptional: true, cell: describeProgress},
  {title: 'LOSS', isOptional: true, spare: 4, cell: ({progress}) => formatLoss(progress.loss)},
  {
    title: 'LEFT',
    isOptional: true,
    spare: 5,
    cell: ({progress: {etaSeconds}}) => (etaSeconds === null ? '-' : formatSpan(etaSeconds * 1000)),
  },
  {title: 'STARTED', spare: 6, cell: ({status}) => formatAge(status.createdAt)},
  {title: 'TIME', spare: 2, cell: ({status}) => formatRunTime(status)},
  {title: 'NAME', cell: ({status}) => status.name ?? formatCommand(status.command)},
];

export default (async (line, {screen, caller}) => {
  refuseExtraWords(line.words);
  const options = optionsFromLine(line, caller);
  const limit = options.has('all') ? Infinity : options.get('limit');
  const records = openRecords(caller);
  if (options.has('json')) {
    const {jobs} = await listJobs(records, limit, id => records.read(id), screen);
    screen.printJson(
      await Promise.all(jobs.map(async job => (await lookInside(job.status, records)).status)),
    );
    return 0;
  }
  const {jobs, unlisted} = await listJobs(records, limit, id => records.readOutline(id), screen);
  const rows: Row[] = [];
  for (const job of jobs) rows.push({...job, progress: await readLatestProgress(job.status, records)});
  screen.print(fitTable(columnsFor(screen.paint()), rows, terminalWidth()));
  for (const note of jobs.flatMap(({status}) => describeUnattended(status) ?? [])) screen.say(note);
  if (unlisted > 0) screen.say(`Not listed: ${plural(unlisted, 'older job')}. Add --all, or --limit N.`);
  return 0;
}) satisfies Handler;
