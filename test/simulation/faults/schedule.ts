import type {Random} from '../world/random.ts';
import {drawScenario, type Scenario} from '../world/scenario.ts';
import {MOMENTS, type World} from '../world/world.ts';
import {COLLEAGUES} from './colleagues.ts';
import {DEVICE_FAULTS} from './devices.ts';
import type {Fault} from './fault.ts';
import {HOST_FAULTS} from './hosts.ts';
import {LAUNCHER_FAULTS} from './launcher.ts';
import {LINK_FAULTS} from './links.ts';
import {OUTLIVING_FAULTS} from './outliving.ts';
import {RANK_FAULTS} from './ranks.ts';

export const FAULTS = [
  ...LINK_FAULTS,
  ...HOST_FAULTS,
  ...RANK_FAULTS,
  ...DEVICE_FAULTS,
  ...COLLEAGUES,
  ...LAUNCHER_FAULTS,
];

/** A few faults only, so that each has runs in which nothing else excuses a mistake. */
export function drawSchedule(random: Random, outlives: boolean): {scenario: Scenario; faults: Fault[]} {
  const kind = outlives || random.chance(0.7) ? 'job' : 'batch';
  const possible = FAULTS.filter(({only = kind}) => only === kind);
  const count = random.pick([1, 1, 2, 2, 3, 4, 6]);
  const faults = Array.from({length: count}, () => {
    const choices = outlives && random.chance(0.6) ? OUTLIVING_FAULTS : possible;
    return choices[random.integer(0, choices.length - 1)];
  });
  let scenario = drawScenario(random, kind);
  if (outlives) {
    const outliveMs = random.pick([5000, 60_000, 600_000, 600_000]);
    scenario = {...scenario, outliveMs, workMs: scenario.workMs * random.pick([1, 4])};
  }
  for (const fault of faults) scenario = {...scenario, ...fault.needs?.(scenario, random)};
  return {scenario, faults};
}

/** Faults come in bursts, which is when they meet each other half-way, or just as something else happens. */
export async function strike(world: World, faults: readonly Fault[]): Promise<void> {
  const {random, time, hosts} = world;
  for (const fault of faults) {
    const isAimed = random.chance(0.5);
    const where = isAimed ? await world.next(random.pick(MOMENTS), random.between(3000, 30_000)) : undefined;
    await time.sleep(random.between(0, random.pick(isAimed ? [0, 5, 100] : [50, 3000, 10_000, 20_000])));
    if (world.isOver) return;
    world.trace(`FAULT ${fault.name}`);
    world.mark(fault.name);
    await fault.strike(
      world,
      where && random.chance(0.8) ? where : hosts[random.integer(0, hosts.length - 1)],
    );
  }
}
