import {
  describeObstacle,
  findObstacle,
  isAmong,
  isUse,
  nameHolder,
  type Obstacle,
} from '../../devices/obstacles.ts';
import type {PoolHost} from '../../hosts/host-keeper.ts';
import {foldProblems} from '../../plan/host-problems.ts';
import {foldSlots} from '../../plan/pick.ts';
import type {DeviceView, Turn, Waiter} from '../../protocol/sharing.ts';
import {groupBy} from '../../text/group-by.ts';
import {foldNumbers} from '../../text/number-list.ts';
import {printable} from '../../text/wording.ts';

// What the hosts' devices mean to one job. Nothing here does I/O.

/** The job that looks. */
export interface Seeker extends Turn {
  readonly parentJob?: string;
}

export interface SlotState {
  readonly host: PoolHost;
  readonly slot: number;
  /** The job holds it already. */
  readonly isOwn: boolean;
  readonly obstacle?: Obstacle;
  /** The first of the jobs that are ahead in the line for it. */
  readonly promisedTo?: Waiter;
  /** Its holder is in the line too, and so may be about to give it back. */
  readonly isContested: boolean;
}

export const inLineOrder = (a: Turn, b: Turn): number =>
  Number(b.isReturning ?? false) - Number(a.isReturning ?? false) ||
  a.since - b.since ||
  (a.job < b.job ? -1 : Number(a.job > b.job));

export function surveySlots(
  host: PoolHost,
  slots: readonly number[],
  {devices, waiters}: DeviceView,
  seeker: Seeker,
): SlotState[] {
  const family = [seeker.job, seeker.parentJob];
  const others = waiters.filter(waiter => !isAmong(family, waiter));
  const ahead = others
    .filter(waiter => !seeker.isReturning && inLineOrder(waiter, seeker) < 0)
    .sort(inLineOrder);
  const waitingJobs = others.map(({job}) => job);
  return slots.flatMap(slot => {
    const device = devices[slot];
    if (!device) return [];
    const obstacle = findObstacle(device, family);
    // Those who wait for a device that is lent to this job wait for this job too.
    const isLent = device.holders.some(holder => isAmong(family, holder));
    return {
      host,
      slot,
      obstacle,
      isOwn: device.holders.some(({job}) => job === seeker.job),
      promisedTo: isLent ? undefined : ahead.find(waiter => waiter.slots.includes(slot)),
      isContested: obstacle?.kind === 'held' && isAmong(waitingJobs, obstacle.holder),
    };
  });
}

export const isAvailable = ({isOwn, obstacle, promisedTo}: SlotState): boolean =>
  isOwn || !(obstacle ?? promisedTo);

/** It would be available if the jobs that want it took their turns. */
export const isNearlyAvailable = ({obstacle, isContested}: SlotState): boolean => !obstacle || isContested;

export const mayComeFree = ({obstacle}: SlotState): boolean => !obstacle || isUse(obstacle);

export const nameSlots = (states: readonly SlotState[]): string =>
  foldSlots(states.map(({host, slot}) => ({host: host.listed.name, slot})));

function reasonOf({obstacle, promisedTo}: SlotState): string {
  return obstacle
    ? printable(describeObstacle(obstacle))
    : `promised to ${nameHolder(promisedTo ?? {})}, which is ahead in the line`;
}

/** A line for each thing that keeps slots from the job. */
export const describeUnavailable = (states: readonly SlotState[]): string[] =>
  [
    ...groupBy(
      states.filter(state => !isAvailable(state)),
      reasonOf,
    ),
  ].map(([reason, alike]) => `${nameSlots(alike)}: ${reason}`);

/** For one host. */
export const describeBySlot = (states: readonly SlotState[]): string =>
  [...groupBy(states, reasonOf)]
    .map(([reason, alike]) => `slot ${foldNumbers(alike.map(({slot}) => slot))}: ${reason}`)
    .join('; ');

/** What is worth a warning to a job that starts on its slots whoever else has them. */
export const findClashes = (states: readonly SlotState[]): (SlotState & {readonly obstacle: Obstacle})[] =>
  states.flatMap(({obstacle, ...state}) => {
    // Ill health that the host's first listing shows is told with that.
    const listed = state.host.facts.inventory.devices[state.slot];
    const isTold = obstacle?.kind === 'unhealthy' && listed?.health === 'warning';
    return obstacle && obstacle.kind !== 'unknown' && !isTold ? {...state, obstacle} : [];
  });

/** The job runs as `user`. Only the last warning says what to do about other people's work. */
export function describeSharing(states: readonly SlotState[], user: string | undefined): string[] {
  const warnings = [...groupBy(findClashes(states), reasonOf)].map(([reason, alike]) => {
    const {obstacle} = alike[0];
    const places = foldProblems(
      [...groupBy(alike, ({host}) => host.listed.name)].map(([host, own]) => ({
        host,
        reason: own.map(({slot}) => slot).join(),
      })),
    ).join('; ');
    if (obstacle.kind !== 'held' || obstacle.holder.job === undefined)
      return {text: `This job uses devices that are not free (${places}): ${reason}.`, isOwn: false};
    const {job, user: owner} = obstacle.holder;
    const clash = `holds devices that this job uses too (${places}).`;
    return owner === undefined || owner === user
      ? {text: `Job ${job} ${clash} To end it: launch stop ${job}`, isOwn: true}
      : {text: `Job ${job} of ${owner} ${clash}`, isOwn: false};
  });
  const last = warnings.findLast(({isOwn}) => !isOwn);
  const advice = '--devices N picks free ones, and --wait-for-devices TIME waits.';
  return warnings.map(warning => (warning === last ? `${warning.text} ${advice}` : warning.text));
}
