import type {Screen} from '../../console/screen.ts';
import type {StatusOutline} from '../../records/status.ts';
import {EXIT_UNAVAILABLE} from '../../text/errors.ts';
import {formatDuration} from '../../text/quantities.ts';
import {describeLogGap, describeRestarts, describeLoss} from './job-format.ts';
import {describeKept} from './kept.ts';

const KEPT_FOLDERS_SHOWN = 3;

function tellKept(status: StatusOutline, screen: Screen): void {
  const text = describeKept(status, KEPT_FOLDERS_SHOWN);
  if (text !== undefined) screen.say(text);
}

function describeSuccess({id, createdAt, endedAt}: StatusOutline, attempts: number): string {
  const tookMs = Math.max(Date.parse(endedAt ?? createdAt) - Date.parse(createdAt), 0);
  return `Job ${id} succeeded in ${formatDuration(tookMs)}${describeRestarts(attempts)}.`;
}

/** The last words on a job or a batch. An outline does not count the attempts, so only its launcher tells of restarts. */
export function tellEnding(status: StatusOutline, screen: Screen, attempts = 1): void {
  const {summary, leftovers, state} = status;
  const gap = describeLogGap(status);
  if (gap !== undefined) screen.error(gap);
  for (const leftover of leftovers) screen.warn(`Processes may be left on ${leftover}`);
  if (summary !== null) screen[state === 'canceled' || state === 'succeeded' ? 'say' : 'error'](summary);
  tellKept(status, screen);
  if (summary === null && state === 'succeeded') screen.say(describeSuccess(status, attempts));
}

/** For a command that has waited for a job. Returns the code to exit with. */
export function tellOutcome(status: StatusOutline, screen: Screen): number {
  if (status.exitCode === null) screen.error(describeLoss(status));
  tellEnding(status, screen);
  return status.exitCode ?? EXIT_UNAVAILABLE;
}
