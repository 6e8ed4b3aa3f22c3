import type {DeviceProcess, DeviceState, Holder} from '../protocol/sharing.ts';

/** An idle device has a few per cent of its memory in use, for the driver or a desktop. */
const IDLE_SHARE = 0.1;

/** Why a device is not free. */
export type Obstacle =
  | {readonly kind: 'held'; readonly holder: Holder}
  | {readonly kind: 'process'; readonly process: DeviceProcess}
  | {readonly kind: 'memory'}
  | {readonly kind: 'unhealthy'; readonly status: string}
  | {readonly kind: 'unknown'};

export const isAmong = (jobs: readonly (string | undefined)[], {job}: Holder): boolean =>
  job !== undefined && jobs.includes(job);

/** The first that applies. What `ownJobs` hold is not in the way. */
export function findObstacle(
  {holders, processes, memoryUsedBytes, memoryTotalBytes, health, status}: DeviceState,
  ownJobs: readonly (string | undefined)[] = [],
): Obstacle | undefined {
  const holder = holders.find(candidate => !isAmong(ownJobs, candidate));
  if (holder) return {kind: 'held', holder};
  if (processes?.[0]) return {kind: 'process', process: processes[0]};
  const usedShare = (memoryUsedBytes ?? NaN) / (memoryTotalBytes ?? NaN);
  if (usedShare >= IDLE_SHARE) return {kind: 'memory'};
  if (health === 'failed' || health === 'warning') return {kind: 'unhealthy', status};
  return health === 'ok' && processes && usedShare < IDLE_SHARE ? undefined : {kind: 'unknown'};
}

/** Somebody has the device, and will be done with it some day. */
export const isUse = ({kind}: Obstacle): boolean => kind !== 'unhealthy' && kind !== 'unknown';

export const nameHolder = ({job, user}: Holder): string =>
  job === undefined ? 'a job that does not answer' : `job ${job}${user === undefined ? '' : ` of ${user}`}`;

export function describeObstacle(obstacle: Obstacle): string {
  switch (obstacle.kind) {
    case 'held':
      return `held by ${nameHolder(obstacle.holder)}`;
    case 'process': {
      const {pid, name = `process ${pid}`, user} = obstacle.process;
      return `in use by ${name}${user === undefined ? '' : ` of ${user}`}`;
    }
    case 'memory':
      return 'a tenth or more of the memory is in use';
    case 'unhealthy':
      return `unhealthy (${obstacle.status})`;
    case 'unknown':
      return 'not known to be idle';
  }
}
