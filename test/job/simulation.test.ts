import {expect, test} from 'vitest';
import {simulate} from './world.ts';

const SCHEDULES = 10_000;

test('the state machine keeps its promises through random fault schedules', () => {
  const first = Number(process.env.SEED ?? 1);
  const endings = new Map<string, number>();
  for (let seed = first; seed < first + SCHEDULES; seed++) {
    try {
      const ending = simulate(seed);
      endings.set(ending, (endings.get(ending) ?? 0) + 1);
    } catch (error) {
      throw new Error(`With SEED=${seed}: ${error.message}`, {cause: error});
    }
  }
  // A simulation that never reached one of these would prove nothing about it.
  for (const ending of [
    'succeeded',
    'succeeded after a restart',
    'trouble',
    'tooFewHosts',
    'timeout',
    'canceled',
  ])
    expect(endings.get(ending), ending).toBeGreaterThan(100);
});
