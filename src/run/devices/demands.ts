import {deviceKey} from '../../devices/identity.ts';
import type {PoolHost} from '../../hosts/host-keeper.ts';
import {findMismatch} from '../../plan/allotment.ts';
import {countSlots, pickDevices, type Offer, type PickRules} from '../../plan/pick.ts';
import {capacityOf, slotsOf, type Selection} from '../../plan/selection.ts';
import {groupBy} from '../../text/group-by.ts';
import {plural} from '../../text/wording.ts';
import type {SlotState} from './slots.ts';

/** Which devices would do for a job. */
export interface Demand {
  /** Such as "4 free devices". */
  readonly title: string;
  /** Those that could serve, or why the host has none. */
  slotsOn(host: PoolHost): readonly number[] | string;
  /** Nothing, if these are not enough. */
  choose(states: readonly SlotState[]): readonly Offer[] | undefined;
}

export const toOffers = (states: readonly SlotState[]): Offer[] =>
  [...groupBy(states, ({host}) => host.listed.name)].map(([host, own]) => ({
    host,
    slots: own.map(({slot}) => slot),
  }));

/** One machine may be listed under two names. */
function withoutRepeats(states: readonly SlotState[]): SlotState[] {
  const identityOf = ({host: {facts}, slot}: SlotState): string => {
    const device = facts.inventory.devices[slot];
    return `${facts.networkId} ${device ? deviceKey(facts.inventory.vendor, device) : slot}`;
  };
  return [...groupBy(states, identityOf).values()].map(([first]) => first);
}

const isMigInstance = ({host, slot}: SlotState): boolean =>
  host.facts.inventory.devices[slot]?.isMigInstance === true;

/** Ranks on different vendors' devices cannot work together, and nor can whole GPUs and MIG instances. */
function sortIntoKinds(states: readonly SlotState[]): SlotState[][] {
  const kinds = groupBy(
    states,
    state => `${state.host.facts.inventory.vendor ?? ''} ${isMigInstance(state)}`,
  );
  return [...kinds.values()].sort(([a], [b]) => Number(isMigInstance(a)) - Number(isMigInstance(b)));
}

function describeRules({count, mostPerHost = count, leastTogether = 0}: PickRules): string {
  return [
    plural(count, 'free device'),
    ...(mostPerHost < count ? [`at most ${mostPerHost} on a host`] : []),
    ...(leastTogether > 1 ? [`${leastTogether} of them on one host`] : []),
  ].join(', ');
}

/** For `--devices`. A scheduler's allotment and a mask have narrowed the slots already. */
export const anyFree = (rules: PickRules, selection: Selection): Demand => ({
  title: describeRules(rules),
  slotsOn({listed, facts}) {
    const {inventory} = facts;
    if (inventory.devices.length === 0)
      return (
        inventory.maskProblem ??
        'it shows no devices. See that its tool is on the PATH, and that no mask hides them.'
      );
    const slots = slotsOf(listed, selection, capacityOf(facts));
    return (listed.allotment && findMismatch(listed.allotment, slots, inventory)) ?? slots;
  },
  choose: states =>
    sortIntoKinds(withoutRepeats(states))
      .map(kind => pickDevices(toOffers(kind), rules))
      .find(picks => picks !== undefined),
});

export function theseSlots(wanted: readonly Offer[]): Demand {
  const slotsByHost = new Map(wanted.map(({host, slots}) => [host, slots]));
  const count = countSlots(wanted);
  return {
    title: count === 1 ? 'its device' : `its ${count} devices`,
    slotsOn: ({listed}) => slotsByHost.get(listed.name) ?? [],
    choose: states => (states.length === count ? wanted : undefined),
  };
}
