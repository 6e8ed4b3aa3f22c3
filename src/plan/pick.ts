import {groupBy} from '../text/group-by.ts';
import {foldNumbers, sum} from '../text/number-list.ts';
import {foldHosts} from './host-names.ts';

/** Some slots of one host. */
export interface Offer {
  readonly host: string;
  readonly slots: readonly number[];
}

export interface PickRules {
  readonly count: number;
  readonly mostPerHost?: number;
  /** One of the hosts must give this many. */
  readonly leastTogether?: number;
}

/** As evenly as the sizes allow. */
function shareOut(count: number, sizes: readonly number[]): number[] {
  const shares = sizes.map(() => 0);
  for (let level = 1, left = count; left > 0; level++)
    for (const [index, size] of sizes.entries())
      if (left > 0 && size >= level) {
        shares[index] = level;
        left--;
      }
  return shares;
}

/** On the fewest hosts, and with equal counts if those allow it. The result keeps the order of the offers. */
export function pickDevices(
  offers: readonly Offer[],
  {count, mostPerHost = Infinity, leastTogether = 0}: PickRules,
): Offer[] | undefined {
  const sizeOf = ({slots}: Offer): number => Math.min(slots.length, mostPerHost);
  const largest: Offer[] = [];
  let total = 0;
  for (const offer of offers.toSorted((a, b) => sizeOf(b) - sizeOf(a))) {
    if (total >= count) break;
    largest.push(offer);
    total += sizeOf(offer);
  }
  const [first] = largest;
  if (!first || total < count || sizeOf(first) < leastTogether) return undefined;
  // The hosts with the least to spare are used, which leaves the others whole for wider jobs.
  const each = count / largest.length;
  const tightest = offers
    .filter(offer => sizeOf(offer) >= each)
    .sort((a, b) => a.slots.length - b.slots.length);
  const canBeEqual = Number.isInteger(each) && each >= leastTogether && tightest.length >= largest.length;
  const chosen = canBeEqual ? tightest.slice(0, largest.length) : largest;
  const even = shareOut(count, chosen.map(sizeOf));
  const shares =
    Math.max(...even) >= leastTogether
      ? even
      : [leastTogether, ...shareOut(count - leastTogether, chosen.slice(1).map(sizeOf))];
  const shareOf = new Map(chosen.map((offer, index) => [offer, shares[index]]));
  return offers.flatMap(offer => {
    const share = shareOf.get(offer);
    return share ? {host: offer.host, slots: offer.slots.slice(0, share)} : [];
  });
}

export const countSlots = (offers: readonly Offer[]): number => sum(offers.map(({slots}) => slots.length));

/** Such as `gpu[1-2]:0-3 gpu3:0`. */
export function foldSlots(slots: readonly {host: string; slot: number}[]): string {
  const hosts = groupBy(slots, ({host}) => host);
  return [...groupBy(hosts, ([, own]) => foldNumbers(own.map(({slot}) => slot)))]
    .map(([numbers, alike]) => `${foldHosts(alike.map(([name]) => name))}:${numbers}`)
    .join(' ');
}
