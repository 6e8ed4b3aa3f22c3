import type {PoolHost} from '../../hosts/host-keeper.ts';
import {LinkLostError} from '../../hosts/link.ts';
import {UnfitHostsError} from '../../plan/host-problems.ts';
import type {DeviceView} from '../../protocol/sharing.ts';
import type {Clock} from '../../system/clock.ts';
import {ignore, unlessAborted} from '../../system/promises.ts';
import {HostError} from '../../text/errors.ts';
import type {Run} from '../run.ts';
import {describeSharing, surveySlots, type Seeker, type SlotState} from './slots.ts';

/** A start does not wait longer for the tool, only to warn. */
const WARNING_PATIENCE_MS = 5000;
/** Others' devices must not stay held for the sake of a host that has fallen silent. */
const TAKING_TIMEOUT_MS = 30_000;

/** Some slots of a host that has devices. */
export interface Holding {
  readonly host: PoolHost;
  readonly slots: readonly number[];
}

export function release({host, slots}: Holding): void {
  host.link.call('releaseDevices', [...slots]).catch(ignore);
}

/** All or none, and only if they are free. Nothing waits while it holds a part, so two jobs cannot deadlock. */
export async function takeAll(
  holdings: readonly Holding[],
  {job, parentJob}: Seeker,
  clock: Clock,
  signal: AbortSignal,
): Promise<boolean> {
  const answers = holdings.map(({host: {link, listed}, slots}) =>
    link
      .call('holdDevices', {job, parentJob, slots: [...slots], isExclusive: true})
      .catch((error: unknown) => {
        if (error instanceof LinkLostError) return false;
        throw error instanceof HostError
          ? new UnfitHostsError([{host: listed.name, reason: error.message}])
          : error;
      }),
  );
  let areHeld = false;
  try {
    const answered = await unlessAborted(signal, clock.within(TAKING_TIMEOUT_MS, Promise.all(answers)));
    areHeld = answered?.every(Boolean) ?? false;
    return areHeld;
  } finally {
    if (!areHeld) holdings.forEach(release);
  }
}

/** By the time that a slow tool answers, the job's own ranks may be on the devices. So only other users' processes count. */
async function lookLate(
  {host, slots}: Holding,
  seeker: Seeker,
  user: string,
  run: Run,
): Promise<SlotState[]> {
  const view = await host.link.call('viewDevices', {}, {signal: run.controls.stopping}).catch(ignore);
  if (!view) return [];
  const devices = view.devices.map(device => ({
    ...device,
    processes: device.processes?.filter(process => (process.user ?? user) !== user),
  }));
  return surveySlots(host, slots, {...view, devices}, seeker).filter(
    ({obstacle}) => obstacle?.kind === 'process',
  );
}

const awaitsTool = ({devices, problem}: DeviceView): boolean =>
  problem === undefined && devices.every(({health}) => health === 'unknown');

/**
 * Holds them whoever else does, and returns the warnings. A host that cannot tell is no reason not to start, and what
 * it tells later is reported then.
 */
export async function shareAll(
  holdings: readonly Holding[],
  seeker: Seeker,
  run: Run,
  signal: AbortSignal,
): Promise<string[]> {
  const {job, parentJob} = seeker;
  const looks = holdings.map(async ({host, slots}) => {
    host.link.call('holdDevices', {job, parentJob, slots: [...slots], isExclusive: false}).catch(ignore);
    const view = await host.link
      .call('viewDevices', {patienceMs: WARNING_PATIENCE_MS}, {signal})
      .catch(ignore);
    const self = view?.devices.flatMap(({holders}) => holders).find(holder => holder.job === job);
    const user = self?.user;
    const late =
      view && user !== undefined && awaitsTool(view) ? lookLate({host, slots}, seeker, user, run) : [];
    return {states: view ? surveySlots(host, slots, view, seeker) : [], user, late};
  });
  const seen = await Promise.all(looks);
  void Promise.all(seen.map(async ({late}) => late)).then(states => {
    for (const warning of describeSharing(states.flat(), undefined)) run.reporter.warn(warning);
  });
  return describeSharing(
    seen.flatMap(({states}) => states),
    seen[0]?.user,
  );
}
