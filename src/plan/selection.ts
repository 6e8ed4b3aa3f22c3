import type {HostFacts} from '../protocol/host-facts.ts';
import {HostError, UsageError} from '../text/errors.ts';
import {upTo} from '../text/number-list.ts';
import {plural} from '../text/wording.ts';
import {hasSoundMask} from './allotment.ts';
import {checkFilterHosts, filterSlots, keepsHost, type Filter} from './filter.ts';
import {foldHosts} from './host-names.ts';
import type {Host} from './hostfile.ts';
import {MAX_RANKS} from './limits.ts';

export interface Selection {
  readonly filter?: Filter;
  /** `atMost` is torchrun's MIN:MAX, where fewer hosts will do. */
  readonly nodes?: {readonly count: number; readonly atMost: boolean};
  readonly spares: number;
  readonly perNode?: number | 'auto' | 'gpu' | 'xpu' | 'cpu';
  /** No hosts were given, so the slots are this machine's devices. */
  readonly isLocal: boolean;
}

/** What a host without a slot count says of itself. */
interface Capacity {
  readonly devices: number;
  readonly cpus: number;
  readonly hasSoundMask?: boolean;
}

export const capacityOf = ({inventory, cpus}: HostFacts): Capacity => ({
  devices: inventory.devices.length,
  cpus,
  hasSoundMask: hasSoundMask(inventory),
});

export interface SlottedHost extends Host {
  readonly slots: readonly number[];
  /** A hostfile or a filter gave the slots, as opposed to a plain count of ranks. */
  readonly slotsAreChosen: boolean;
}

export interface Selected {
  /** In hostfile order. Those after the first `wanted` are spares. */
  readonly hosts: readonly SlottedHost[];
  readonly wanted: number;
  readonly warnings: readonly string[];
}

export const countRanks = (hosts: readonly {slots: readonly number[]}[]): number =>
  hosts.reduce((sum, {slots}) => sum + slots.length, 0);

export const needsCapacity = (host: Host, {perNode, isLocal}: Selection): boolean =>
  !host.slots && (isLocal || typeof perNode !== 'number');

function countSlots(host: Host, selection: Selection, capacity: Capacity | undefined): number {
  const {perNode, filter} = selection;
  const {devices = 0, cpus = 1} = capacity ?? {};
  if (typeof perNode === 'number' && !selection.isLocal) return perNode;
  if (perNode === 'cpu') return cpus;
  const {gpus: allotted = devices, tasks = 1} = host.allotment ?? {};
  const gpus = capacity?.hasSoundMask ? Math.min(allotted, devices) : allotted;
  if (gpus > 0) return gpus;
  if (perNode === 'gpu' || perNode === 'xpu') {
    throw new HostError(
      `${host.name}: --nproc-per-node ${perNode} found no devices. Give a number to run on the CPU.`,
    );
  }
  // Devices may be there with their tool off the PATH, so slots that the user names are taken on trust.
  const named = filter?.mode === 'include' ? (filter.hosts.get(host.name)?.slots ?? []) : [];
  return Math.max(perNode === 'auto' ? cpus : (perNode ?? tasks), ...named.map(slot => slot + 1));
}

/** A scheduler's tasks are no devices, so a host that has fewer of those runs a rank on each. */
const listedSlots = (
  {slots, allotment}: Host,
  capacity: Capacity | undefined,
): readonly number[] | undefined =>
  allotment?.tasks !== undefined && capacity?.devices ? slots?.slice(0, capacity.devices) : slots;

function applyFilter(host: Host, selection: Selection, capacity: Capacity | undefined): SlottedHost {
  const {filter} = selection;
  const slots = listedSlots(host, capacity) ?? upTo(countSlots(host, selection, capacity));
  return {
    ...host,
    slots: filter ? filterSlots(filter, host.name, slots) : slots,
    slotsAreChosen: !selection.isLocal || (filter?.hosts.get(host.name)?.slots.length ?? 0) > 0,
  };
}

/** A host's slots after the filter, and before any trim. */
export const slotsOf = (host: Host, selection: Selection, capacity: Capacity): readonly number[] =>
  applyFilter(host, selection, capacity).slots;

function countWanted(available: number, {nodes, spares, filter}: Selection): number {
  if (available === 0)
    throw new UsageError(`--${filter?.mode ?? 'include'} leaves no slots, so nothing would run.`);
  const wanted =
    nodes && !nodes.atMost ? nodes.count : Math.min(nodes?.count ?? Infinity, available - spares);
  if (wanted >= 1 && wanted + spares <= available) return wanted;
  const asked = [nodes && `--num-nodes ${nodes.count}`, spares > 0 && `--spares ${spares}`].filter(Boolean);
  throw new UsageError(
    `${asked.join(' with ')} needs ${Math.max(wanted, 1) + spares} hosts, but the selection has ${available}. ` +
      'List more hosts, or ask for fewer.',
  );
}

/** The hosts that could take part, before any has been asked for its devices. */
export function shortlist(hosts: readonly Host[], selection: Selection): Host[] {
  const {filter} = selection;
  if (filter)
    checkFilterHosts(
      filter,
      hosts.map(({name}) => name),
    );
  const kept = hosts.filter(host => {
    if (needsCapacity(host, selection)) return !filter || keepsHost(filter, host.name);
    return applyFilter(host, selection, undefined).slots.length > 0;
  });
  const mayDropOut = kept.filter(
    host => needsCapacity(host, selection) && filter?.mode === 'exclude' && filter.hosts.has(host.name),
  );
  return kept.slice(0, countWanted(kept.length, selection) + selection.spares + mayDropOut.length);
}

/** Applies the filter and both trims to a shortlist. */
export function select(
  shortlisted: readonly Host[],
  selection: Selection,
  capacities: ReadonlyMap<string, Capacity> = new Map(),
): Selected {
  const filtered = shortlisted
    .map(host => applyFilter(host, selection, capacities.get(host.name)))
    .filter(({slots}) => slots.length > 0);
  const wanted = countWanted(filtered.length, selection);
  const kept = filtered.slice(0, wanted + selection.spares);
  const {perNode} = selection;
  const hosts =
    typeof perNode === 'number' ? kept.map(host => ({...host, slots: host.slots.slice(0, perNode)})) : kept;
  if (countRanks(hosts) > MAX_RANKS) {
    throw new UsageError(
      `The job has more than ${MAX_RANKS} ranks, which is the limit. Select fewer hosts or slots.`,
    );
  }
  return {hosts, wanted, warnings: checkEnoughSlots(hosts, selection)};
}

function checkEnoughSlots(hosts: readonly SlottedHost[], {perNode}: Selection): string[] {
  if (typeof perNode !== 'number') return [];
  const short = hosts.filter(({slots}) => slots.length < perNode);
  if (short[0] === undefined) return [];
  const fewest = short.reduce((least, {slots}) => Math.min(least, slots.length), perNode);
  if (!short[0].slotsAreChosen) {
    return [
      `This machine has ${plural(fewest, 'device')}, so ${plural(fewest, 'rank')} will run, not ${perNode}. ` +
        `Add --accelerator cpu to run ${perNode} on the CPU.`,
    ];
  }
  throw new UsageError(
    `--nproc-per-node ${perNode} is more than the slots of ${foldHosts(short.map(({name}) => name))}. ` +
      `Lower it to ${fewest}, or leave it out to use every slot.`,
  );
}
