import type {PoolHost} from '../../hosts/host-keeper.ts';
import {LinkLostError} from '../../hosts/link.ts';
import {UnfitHostsError} from '../../plan/host-problems.ts';
import type {Clock} from '../../system/clock.ts';
import {ignore, unlessAborted} from '../../system/promises.ts';
import {HostError} from '../../text/errors.ts';
import {describeSharing, surveySlots, type Seeker} from './slots.ts';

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

/** Holds them whoever else does, and returns the warnings. A host that cannot tell is no reason not to start. */
export async function shareAll(
  holdings: readonly Holding[],
  seeker: Seeker,
  signal: AbortSignal,
): Promise<string[]> {
  const {job, parentJob} = seeker;
  const looks = holdings.map(async ({host, slots}) => {
    host.link.call('holdDevices', {job, parentJob, slots: [...slots], isExclusive: false}).catch(ignore);
    const view = await host.link
      .call('viewDevices', {patienceMs: WARNING_PATIENCE_MS}, {signal})
      .catch(ignore);
    const self = view?.devices.flatMap(({holders}) => holders).find(holder => holder.job === job);
    return {states: view ? surveySlots(host, slots, view, seeker) : [], user: self?.user};
  });
  const seen = await Promise.all(looks);
  return describeSharing(
    seen.flatMap(({states}) => states),
    seen[0]?.user,
  );
}
