import fc from 'fast-check';
import {expect, test} from 'vitest';
import {parseFilter} from '../../src/plan/filter.ts';
import {planRanks} from '../../src/plan/plan.ts';
import {select, shortlist} from '../../src/plan/selection.ts';

const HOSTS = ['c', 'a', 'b'].map(name => ({name, slots: [0, 1, 2, 3]}));
const ALL = HOSTS.flatMap(({name, slots}) => slots.map(slot => `${name}:${slot}`));

function plan(mode: 'include' | 'exclude', spec: string) {
  const selection = {filter: parseFilter(mode, spec), spares: 0, isLocal: false};
  return planRanks(select(shortlist(HOSTS, selection), selection).hosts);
}

const placesOf = ({hosts}: ReturnType<typeof plan>) =>
  hosts.flatMap(({name, slots}) => slots.map(slot => `${name}:${slot}`));

test('include keeps, and exclude drops, exactly what is named, in hostfile order', () => {
  const term = fc.record({name: fc.constantFrom('a', 'b', 'c'), slots: fc.array(fc.nat(3), {maxLength: 4})});
  fc.assert(
    fc.property(fc.array(term, {minLength: 1, maxLength: 5}), fc.constantFrom('@', ','), (terms, joint) => {
      const spec = terms.map(({name, slots}) => (slots.length > 0 ? `${name}:${slots}` : name)).join(joint);
      const isNamed = (place: string) =>
        terms.some(
          ({name, slots}) => place[0] === name && (slots.length === 0 || slots.includes(Number(place[2]))),
        );
      const included = plan('include', spec);
      expect(placesOf(included)).toEqual(ALL.filter(isNamed));
      expect(included.hosts.flatMap(({ranks}) => ranks)).toEqual([...Array(included.worldSize).keys()]);
      if (ALL.every(isNamed)) expect(() => plan('exclude', spec)).toThrow('leaves no slots');
      else expect(placesOf(plan('exclude', spec))).toEqual(ALL.filter(place => !isNamed(place)));
    }),
  );
});

test.each([
  ['d', /names d, but the hosts are c,a,b/],
  ['a:4', /names slot 4 of a, whose slots are 0-3/],
  ['a@', /A host name is missing/],
  ['a:', /must be numbers or rising ranges/],
  ['a:2-1', /must be numbers or rising ranges/],
])('the filter %s is refused', (spec, message) => {
  expect(() => plan('include', spec)).toThrow(message);
});
