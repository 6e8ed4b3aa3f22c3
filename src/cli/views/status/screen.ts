import type {ChalkInstance} from 'chalk';
import {truncate} from '../../../console/table.ts';
import {foldHosts} from '../../../plan/host-names.ts';
import type {Inside} from '../../../records/inside.ts';
import type {JobStatus} from '../../../records/status.ts';
import {printable} from '../../../text/wording.ts';
import {
  describeLogGap,
  describeLoss,
  describeRestarts,
  describeUnattended,
  formatAge,
  formatCommand,
  formatRunTime,
  formatSpan,
  paintState,
} from '../job-format.ts';
import {describeKept} from '../kept.ts';
import {describeProgress, describeTimeSplit, formatLoss, plotLosses} from './progress.ts';
import {rankTable, type Room} from './rank-table.ts';
import {countTasks, taskTable} from './task-table.ts';

const KEPT_FOLDERS_SHOWN = 20;
const ATTEMPTS_SHOWN = 3;
const LABEL_WIDTH = 12;
const MAX_PLOT_WIDTH = 120;
const LOSS_WIDTH = 11;
/** A table's title, the note under it, the blank line before it, and the line that the cursor is on. */
const TABLE_FRAME_LINES = 4;
const MIN_TABLE_ROWS = 3;

type Fact = readonly [label: string, text: string | undefined | false];

function describeAttempts({earlierAttempts}: JobStatus): Fact[] {
  return earlierAttempts.slice(-ATTEMPTS_SHOWN).map(({attempt, failure, endedAt}) => {
    const cause = failure
      ? [failure.host, failure.message].filter(Boolean).join(': ')
      : 'stopped for a planned restart';
    return [`Attempt ${attempt}`, `${cause}${endedAt === null ? '' : ` (${formatAge(endedAt)})`}`];
  });
}

function describeUnheard(unheardSince: Inside['unheardSince'] = {}, room: number): string | undefined {
  const hosts = Object.keys(unheardSince);
  if (hosts.length === 0) return undefined;
  const latest = Object.values(unheardSince).reduce((one, other) => Math.max(one, other));
  const rest = ` for ${formatSpan(Date.now() - latest)}. Figures from there are old`;
  return truncate(printable(foldHosts(hosts)), room - rest.length) + rest;
}

function describeFacts(
  {status, training, unheardSince}: Inside,
  width: number,
  paint: ChalkInstance,
): string[] {
  const {id, name, state, exitCode, rerunOf, resumeOf, launcher, attempts, progress, tasks} = status;
  const room = width - LABEL_WIDTH;
  const cut = ([label, text]: Fact): Fact => [
    label,
    text && truncate(printable(text).replace(/\s/g, ' '), room),
  ];
  const plain: Fact[] = [
    ['Job', `${id}${name === null ? '' : ` (${name})`}${rerunOf === null ? '' : `, a rerun of ${rerunOf}`}`],
    ['Command', formatCommand(status.command)],
    [
      'Started',
      `${formatAge(status.createdAt)} on ${launcher.host}${state === 'lost' ? '' : `, run time ${formatRunTime(status)}`}`,
    ],
    ['Time', describeTimeSplit(status, training, Date.now())],
    ...describeAttempts(status),
    ['Resumes', resumeOf ?? undefined],
    ['Tasks', tasks && countTasks(tasks)],
  ];
  const points = training?.losses.points ?? [];
  const plot = points.length > 1 ? plotLosses(points, Math.min(room - LOSS_WIDTH, MAX_PLOT_WIDTH)) : '';
  const loss = (typeof progress.loss === 'string' ? paint.red : String)(formatLoss(progress.loss));
  const unheard = describeUnheard(unheardSince, room);
  const whole: Fact[] = [
    [
      'State',
      `${paintState(state, paint)}${exitCode === null ? '' : `, exit code ${exitCode}`}${describeRestarts(attempts)}`,
    ],
    ['No answer', unheard && paint.yellow.bold(unheard)],
    ['Progress', describeProgress(progress, paint)],
    ['Loss', progress.loss !== null && `${loss}${plot && `  ${paint.cyan(plot)}`}`],
    ['Logs', status.logs],
  ];
  return [...plain.map(cut), ...whole].flatMap(([label, text]) =>
    text ? `${label.padEnd(LABEL_WIDTH - 1)} ${text}` : [],
  );
}

function describeNotes(status: JobStatus): string[] {
  const ending =
    status.state === 'lost'
      ? describeLoss(status)
      : (describeUnattended(status) ?? status.summary?.replaceAll('\n', '\n  '));
  const kept = describeKept(status, KEPT_FOLDERS_SHOWN)?.replaceAll('\n', '\n  ');
  const leftovers = status.leftovers.map(leftover => `Processes may be left on ${leftover}`);
  return [status.waitingFor, describeLogGap(status), ending, ...leftovers, kept].flatMap(note =>
    note ? printable(note) : [],
  );
}

/** All that `launch status` shows. The table gets the lines that the rest leaves. */
export function describeStatus(
  inside: Inside,
  isSorted: boolean,
  {width, height}: Room,
  paint: ChalkInstance,
): string {
  const {ranks, tasks} = inside.status;
  const facts = describeFacts(inside, width, paint).join('\n');
  const notes = describeNotes(inside.status);
  const otherLines = [facts, ...notes].join('\n\n').split('\n');
  const wraps = [inside.status.logs, ...notes].filter(({length}) => length + LABEL_WIDTH > width).length;
  const room = {
    width,
    height: Math.max(MIN_TABLE_ROWS, height - otherLines.length - wraps - TABLE_FRAME_LINES),
  };
  const table = tasks
    ? taskTable(tasks, isSorted, room, paint)
    : ranks.length > 0 && rankTable(ranks, room, paint);
  return [facts, table, ...notes].filter(Boolean).join('\n\n');
}
