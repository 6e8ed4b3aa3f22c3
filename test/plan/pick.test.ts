import fc from 'fast-check';
import {expect, test} from 'vitest';
import {foldSlots, pickDevices, type PickRules} from '../../src/plan/pick.ts';
import {sum, upTo} from '../../src/text/number-list.ts';

const offersOf = (sizes: number[]) => sizes.map((size, index) => ({host: `h${index}`, slots: upTo(size)}));

function sharesOf(sizes: number[], rules: PickRules) {
  const picks = pickDevices(offersOf(sizes), rules);
  return picks && sizes.map((_, index) => picks.find(({host}) => host === `h${index}`)?.slots.length ?? 0);
}

test.for<[number[], PickRules, number[] | undefined]>([
  [[8, 2, 3], {count: 2}, [0, 2, 0]],
  [[4, 4], {count: 1}, [1, 0]],
  [[7, 4, 5], {count: 8}, [0, 4, 4]],
  [[6, 2, 2], {count: 8}, [6, 2, 0]],
  [[4, 4], {count: 5}, [3, 2]],
  [[8, 8], {count: 4, mostPerHost: 2}, [2, 2]],
  [[5, 5], {count: 6, leastTogether: 4}, [4, 2]],
  [[3, 3], {count: 6, leastTogether: 4}, undefined],
  [[3, 3], {count: 7}, undefined],
])('of %j free, %j takes %j', ([sizes, rules, shares]) => {
  expect(sharesOf(sizes, rules)).toEqual(shares);
});

test('a pick has the count, on the fewest hosts, and is equal whenever so few allow it', () => {
  const sizeLists = fc.array(fc.integer({min: 0, max: 8}), {maxLength: 6});
  fc.assert(
    fc.property(sizeLists, fc.integer({min: 1, max: 24}), (sizes, count) => {
      const subsets = upTo(2 ** sizes.length).map(bits => sizes.filter((_, index) => bits & (1 << index)));
      const enough = subsets.filter(subset => sum(subset) >= count);
      const shares = sharesOf(sizes, {count});
      if (enough.length === 0) return shares === undefined;
      const fewest = Math.min(...enough.map(({length}) => length));
      const used = shares!.filter(Boolean);
      const couldBeEqual =
        count % fewest === 0 && sizes.filter(size => size >= count / fewest).length >= fewest;
      expect([sum(used), used.length, new Set(used).size === 1]).toEqual([count, fewest, couldBeEqual]);
    }),
  );
});

test('hosts with the same slots are named together', () => {
  const slots = ['gpu1', 'gpu2'].flatMap(host => [0, 1, 3].map(slot => ({host, slot})));
  expect(foldSlots([...slots, {host: 'gpu3', slot: 2}])).toBe('gpu[1-2]:0-1,3 gpu3:2');
});
