import {expect, test} from 'vitest';
import {CI_SEEDS, OUTLIVING_CI_SEEDS, applyEdits, describeBreach, runSimulation} from './bundle.ts';
import {OUTLIVING_FAULTS} from './faults/outliving.ts';
import {FAULTS} from './faults/schedule.ts';
import {PLANTS} from './plants.ts';

/** A simulation that never got to one of these would prove nothing about it. */
const RARE_STATES = [
  'a job exits 0',
  'a job exits 0 after a restart',
  'a job exits 1',
  'a job exits 42',
  'a job exits 69',
  'a job exits 124',
  'a job exits 130',
  'a job exits 143',
  'a batch exits 0',
  'a batch exits 1',
  'a batch exits 69',
  'a batch exits 124',
  'a batch exits 130',
  'a job has too few hosts left',
  'a job backs off',
  'a job hangs',
  'a job stalls',
  'a line fails an attempt',
  'a loss goes to NaN',
  'a job shrinks',
  'a job grows back',
  'a job restarts on request',
  'a job restarts for a device fault',
  'a spare is used',
  'a lost host comes back',
  'a batch goes on after a host is back',
  'a host flaps again',
  'a round of preparing is overtaken',
  'a fatal code is heard',
  'a victim exits before its culprit',
  'a task is retried',
  'a colleague takes a device in mid-run',
  'a lease runs out',
  'a link resumes after a close',
  'a link resumes after silence',
  'a relay finds no agent',
  'a guard is replaced',
  'a guard kills its agent',
  'a guard kills what its agent left',
  'an agent ignores an order to stop',
  'work starts again after a lost process',
  'a rerun begins while earlier processes live',
  'a resume begins while earlier processes live',
  'a run ends with leftovers',
  'Ctrl-C comes a second time',
  'a run is hurried on a stalled disk',
];

test('jobs and batches keep their promises through random faults', {timeout: 900_000}, async () => {
  const firstSeed = Number(process.env.SEED ?? 1);
  const {breaches, marks} = await runSimulation({firstSeed, seeds: CI_SEEDS});
  expect(breaches.map(describeBreach)).toEqual([]);
  for (const mark of [...RARE_STATES, ...FAULTS.map(({name}) => name)])
    expect(marks[mark] ?? 0, mark).toBeGreaterThan(2);
  for (const [mark, seeds] of Object.entries(marks))
    if (mark.startsWith('excused')) expect(seeds, mark).toBeLessThan(CI_SEEDS / 50);
});

const RARE_UNDER_OUTLIVE = [
  'ranks run long with no launcher',
  'a job is taken over',
  'a launcher takes its own job over',
  'a launcher is displaced while it lives',
  'an attach loses to another',
  'a saved spool is read',
  'work starts again after a lost process',
  ...[0, 3, 69, 124, 130].map(code => `an outliving job ends ${code}`),
];

test(
  'jobs under --outlive keep theirs, whatever becomes of their launchers',
  {timeout: 900_000},
  async () => {
    const firstSeed = Number(process.env.SEED ?? 1);
    const {breaches, marks} = await runSimulation({firstSeed, seeds: OUTLIVING_CI_SEEDS, outlives: true});
    expect(breaches.map(describeBreach)).toEqual([]);
    for (const mark of [...RARE_UNDER_OUTLIVE, ...OUTLIVING_FAULTS.map(({name}) => name)])
      expect(marks[mark] ?? 0, mark).toBeGreaterThan(2);
    for (const [mark, seeds] of Object.entries(marks))
      if (mark.startsWith('excused')) expect(seeds, mark).toBeLessThan(OUTLIVING_CI_SEEDS / 50);
  },
);

test('a seed plays the same alone as after others', async () => {
  const [first, second, both] = await Promise.all([
    runSimulation({firstSeed: 1, seeds: 20}),
    runSimulation({firstSeed: 21, seeds: 20}),
    runSimulation({firstSeed: 1, seeds: 40}),
  ]);
  expect(first.steps).not.toBe(second.steps);
  expect(first.steps + second.steps).toBe(both.steps);
});

test('every planted fault still fits the source', () => {
  expect(PLANTS.length).toBeGreaterThanOrEqual(20);
  for (const {name, edits} of PLANTS) expect(() => applyEdits(edits), name).not.toThrow();
  expect(() => applyEdits([{file: 'index.ts', from: 'no such text', to: ''}])).toThrow('0 times');
});

test('a planted fault is caught, with the command that replays it', async () => {
  const plant = PLANTS.find(({name}) => name === 'a fence leaves out the grace');
  const {breaches} = await runSimulation({firstSeed: 1, seeds: CI_SEEDS, only: plant?.breaks}, plant?.edits);
  expect(breaches.map(describeBreach).join()).toMatch(
    /^Seed (\d+) breaks attemptsNeverOverlap: .*\n.*npm run simulate -- --seed \1 --trace$/,
  );
});
