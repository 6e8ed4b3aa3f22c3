import type {LiveHost} from '../job/choose-hosts.ts';
import type {JobSpec} from '../job/spec.ts';
import type {SlottedHost} from '../plan/selection.ts';
import type {HostFacts} from '../protocol/host-facts.ts';
import {anyFree} from '../run/devices/demands.ts';
import {isAvailable, mayComeFree, surveySlots, type SlotState} from '../run/devices/slots.ts';
import type {Run} from '../run/run.ts';
import {ignore} from '../system/promises.ts';

/** `--devices` passes over the others, so they are no fault of the host. */
export const withSoundSlots = (host: SlottedHost, {inventory: {devices}}: HostFacts): SlottedHost => ({
  ...host,
  slots: host.slots.filter(slot => slot < devices.length && devices[slot]?.health !== 'failed'),
});

/** How the host's slots would stand for a job that came now. */
export async function surveyDevices(
  run: Run,
  spec: JobSpec,
  {host, link, facts}: LiveHost,
): Promise<SlotState[]> {
  if (facts.inventory.devices.length === 0) return [];
  const view = await link.call('viewDevices', {}, {signal: run.controls.stopping}).catch(ignore);
  const seeker = {job: run.id, since: run.clock.date(), parentJob: spec.devices?.parentJob};
  return view ? surveySlots({listed: host, link, facts}, host.slots, view, seeker) : [];
}

export function findLackOfDevices(
  {devices, selection}: JobSpec,
  slots: readonly SlotState[],
): string | undefined {
  if (!devices?.pick) return undefined;
  const demand = anyFree(devices.pick, selection);
  if (!demand.choose(slots.filter(mayComeFree)))
    return `the job needs ${demand.title}, and these hosts do not have so many. Ask for fewer, or list more hosts.`;
  if (devices.waitMs !== undefined || demand.choose(slots.filter(isAvailable))) return undefined;
  return `the job needs ${demand.title}, and too few are free. Add --wait-for-devices TIME to wait for them.`;
}
