import type {Host} from '../world/host.ts';
import type {Random} from '../world/random.ts';
import {openRegister} from '../world/register.ts';
import type {Scenario} from '../world/scenario.ts';
import type {World} from '../world/world.ts';
import {withRestarts, type Fault} from './fault.ts';
import {killAgent} from './hosts.ts';
import {whenWorking} from './ranks.ts';

const NO_EXTRAS = {body: Buffer.alloc(0), signal: new AbortController().signal};

/** Another user's agent tries for a device, in no turn, and keeps it for a while if it gets it. */
async function grab(world: World, host: Host): Promise<void> {
  const {random, time, history, scenario} = world;
  const process = host.kernel.spawn({leads: 'session'});
  const {handlers} = openRegister(host, process, 'colleague', String(process.pid));
  const slot = random.integer(0, scenario.slotsPerHost - 1);
  const request = {job: `other-${process.pid}`, slots: [slot], isExclusive: true};
  const giveUpAt = time.now + 30_000;
  while (!(await handlers.holdDevices(request, NO_EXTRAS))) {
    if (time.now > giveUpAt) return process.end({code: 69});
    await process.thread.wait(random.between(10, 300));
  }
  const held = {host, slot, from: time.now, until: Infinity};
  history.colleagues.push(held);
  world.trace(`FAULT a colleague holds slot ${slot} of ${host.name}`);
  if (history.lives.length > 0 && history.launchers.at(-1)?.endedAt === Infinity)
    world.mark('a colleague takes a device in mid-run');
  process.onExit(() => (held.until = time.now));
  time.after(random.between(100, 10_000), () => process.end({code: 0}));
}

function withFreeDevices({wantedHosts, kind}: Scenario, random: Random): Partial<Scenario> {
  if (random.chance(0.5)) return {devices: {picks: false}};
  return {
    devices: {picks: true},
    spares: 0,
    growAfterMs: undefined,
    minHosts: kind === 'job' ? wantedHosts : 1,
  };
}

export const COLLEAGUES: readonly Fault[] = [
  {
    name: 'a colleague wants the same devices',
    needs: withFreeDevices,
    strike: (world, host) => void grab(world, host),
  },
  {
    name: 'an agent is killed while a colleague wants its devices',
    needs: (scenario, random) => ({...withFreeDevices(scenario, random), ...withRestarts(scenario)}),
    async strike(world, host) {
      await whenWorking(world);
      void grab(world, host);
      killAgent(world, host);
    },
  },
];
