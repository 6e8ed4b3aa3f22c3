import type {RecordedHost} from '../events/recorded-host.ts';
import type {PoolHost} from '../hosts/host-keeper.ts';
import {findIdleGpus} from '../plan/allotment.ts';
import {findUnfitSlots, heldDevices} from '../plan/device-mask.ts';
import {capacityOf, select, type SlottedHost} from '../plan/selection.ts';
import type {HostFacts} from '../protocol/host-facts.ts';
import {HostError} from '../text/errors.ts';
import type {BatchSpec} from './spec.ts';
import type {Resources} from './task.ts';

/** A host that can take tasks. */
export interface BatchHost extends PoolHost {
  /** With the slots that the batch may use. */
  readonly selected: SlottedHost;
  readonly recorded: RecordedHost;
  readonly capacity: Resources;
  /** Without it, the host takes only tasks that have files of their own. */
  readonly hasWorkdir: boolean;
}

export const findSetupProblem = ({problems}: HostFacts, needsWorkdir: boolean): string | undefined =>
  problems.find(({topic}) => topic !== 'folder' || needsWorkdir)?.reason;

/** Works out what a host can give to a batch. It throws if the host is unfit. */
export function assessHost(
  {listed, link, facts}: PoolHost,
  {selection, setup}: BatchSpec,
): {host: BatchHost; warnings: readonly string[]} {
  const {hostname, inventory, cpus, memoryBytes, freeDiskBytes = Infinity, problems} = facts;
  const capacities = new Map([[listed.name, capacityOf(facts)]]);
  const {hosts, warnings} = select([listed], {...selection, nodes: undefined}, capacities);
  const [selected] = hosts;
  const problem = selected && findUnfitSlots(selected, inventory);
  if (!selected || problem !== undefined) throw new HostError(problem ?? 'it has no slots.');
  const {name, slots} = selected;
  const devices = heldDevices(selected, inventory, setup.accelerator);
  const host = {
    listed,
    link,
    facts,
    selected,
    recorded: {name, hostname, slots: [...slots], ranks: [], devices},
    capacity: {devices: slots.length, cores: cpus, memory: memoryBytes, disk: freeDiskBytes},
    hasWorkdir: problems.every(({topic}) => topic !== 'folder'),
  };
  const own = [
    ...facts.warnings
      .filter(({topic}) => topic !== 'network' && topic !== 'outliving')
      .map(({reason}) => reason),
    inventory.maskProblem,
    findIdleGpus(listed.allotment, inventory),
  ];
  return {host, warnings: [...warnings, ...own.flatMap(reason => (reason ? `${name}: ${reason}` : []))]};
}
