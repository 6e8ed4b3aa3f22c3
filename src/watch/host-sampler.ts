import type {AgentLink} from '../hosts/link.ts';
import type {DeviceUse, HostSample} from '../protocol/samples.ts';
import type {RankSample} from '../records/samples.ts';
import type {Clock} from '../system/clock.ts';
import {ignore} from '../system/promises.ts';

/** A job that has just started is looked at most. */
const INTERVAL_MS = {first: 1000, longest: 5000};
/** A device tool takes far more of a processor than the agent does. */
const DEVICE_INTERVAL_MS = 15_000;
/** The share of a core that sampling may take, on a host with very many processes. */
const MAX_LOAD = 0.002;
const MAX_INTERVAL_MS = 60_000;

export interface SampledGang {
  readonly link: AgentLink;
  readonly gang: number;
  readonly deviceOf: (rank: number) => string | undefined;
}

interface GangUse {
  readonly ranks: ReadonlyMap<number, RankSample>;
  readonly rooms: HostSample['rooms'];
}

function compare(
  sample: HostSample,
  before: HostSample | undefined,
  findDevice: (rank: number) => DeviceUse | undefined,
): GangUse {
  const earlier = new Map(before?.ranks.map(use => [use.rank, use]));
  const ranks = sample.ranks.map(({rank, ageMs, cpuMs, memoryBytes}): [number, RankSample] => {
    const last = earlier.get(rank) ?? {ageMs: 0, cpuMs: 0};
    const cpuPercent = Math.max(
      0,
      Math.round((100 * (cpuMs - last.cpuMs)) / Math.max(1, ageMs - last.ageMs)),
    );
    const device = findDevice(rank);
    return [
      rank,
      {
        cpuPercent,
        memoryBytes,
        deviceMemoryBytes: device?.memoryBytes,
        deviceUtilization: device?.utilization,
      },
    ];
  });
  return {ranks: new Map(ranks), rooms: sample.rooms};
}

/** Asks a host what its ranks use, one question at a time, until `signal` aborts. It then rejects. */
export async function sampleGang(
  {link, gang, deviceOf}: SampledGang,
  clock: Clock,
  signal: AbortSignal,
  onUse: (use: GangUse) => void,
): Promise<void> {
  let last: HostSample | undefined;
  let devices = {at: -Infinity, uses: [] as readonly DeviceUse[]};
  for (let waitMs = INTERVAL_MS.first; ; waitMs = Math.min(1.5 * waitMs, INTERVAL_MS.longest)) {
    // The first sample runs code that is still cold.
    const restMs = waitMs < INTERVAL_MS.longest ? 0 : (last?.costMs ?? 0) / MAX_LOAD;
    await clock.sleep(Math.max(waitMs, Math.min(restMs, MAX_INTERVAL_MS)), signal);
    const withDevices = waitMs < INTERVAL_MS.longest || clock.now() - devices.at >= DEVICE_INTERVAL_MS;
    const sample = await link.call('sample', {gang, withDevices}, {signal}).catch(ignore);
    if (!sample) continue;
    if (withDevices) devices = {at: clock.now(), uses: sample.devices ?? []};
    const {uses} = devices;
    onUse(compare(sample, last, rank => uses.find(({id}) => id === deviceOf(rank))));
    last = sample;
  }
}

/** Asks a host only how much room it has left, for as long as its link lasts. It rejects when `signal` aborts. */
export async function sampleRooms(
  link: AgentLink,
  clock: Clock,
  signal: AbortSignal,
  onRooms: (rooms: HostSample['rooms']) => void,
): Promise<void> {
  for (let waitMs = INTERVAL_MS.first; link.isUp; waitMs = INTERVAL_MS.longest) {
    await clock.sleep(waitMs, signal);
    const sample = await link.call('sample', {withDevices: false}, {signal}).catch(ignore);
    if (sample) onRooms(sample.rooms);
  }
}
