import type {Host} from '../world/host.ts';
import type {World} from '../world/world.ts';
import {drawOutageMs, withRestarts, type Fault} from './fault.ts';
import {cut, reset} from './links.ts';
import {crashOne, whenWorking} from './ranks.ts';

function freezeAgent(world: World, host: Host, ms: number): void {
  const {agent} = host;
  if (agent?.process.thread.state !== 'running') return;
  world.spell('agent frozen', ms, {host, agent});
  agent.process.signal('SIGSTOP');
  world.time.after(ms, () => agent.process.signal('SIGCONT'));
}

export function killAgent(world: World, host: Host): void {
  const {agent} = host;
  if (!agent) return;
  world.spell('agent killed', 0, {host, agent});
  agent.process.signal('SIGKILL');
}

/** A reset alone would be resumed. */
function dropHost(world: World, host: Host): void {
  killAgent(world, host);
  reset(world, host);
}

function tellAgentToEnd(world: World, host: Host): void {
  const {agent} = host;
  if (!agent) return;
  world.spell('agent told to end', 0, {host, agent});
  agent.process.signal('SIGTERM');
}

/** The shell alone, or with its timer. */
function hitGuard(world: World, host: Host, signal: 'SIGKILL' | 'SIGSTOP'): void {
  const agent = host.agents.findLast(({guard}) => guard && !guard.process.exit);
  if (!agent?.guard) return;
  const target = agent.guard.pid * world.random.pick([1, -1]);
  const ms = signal === 'SIGKILL' ? 0 : drawOutageMs(world);
  world.spell('guard out', ms, {host, agent});
  agent.kernel.signal(target, signal);
  world.time.after(ms, () => agent.kernel.signal(target, 'SIGCONT'));
}

function reboot(
  world: World,
  host: Host,
  ms: number = world.random.pick([3000, 15_000, 60_000, 300_000]),
): void {
  world.spell('down', ms, {host});
  host.reboot(ms);
}

function slowWork(world: World, host: Host, work: string, ms: number): void {
  world.spell('slow work', Infinity, {host});
  host.slowWork.set(work, ms);
}

export const HOST_FAULTS: readonly Fault[] = [
  {name: 'an agent freezes', strike: (world, host) => freezeAgent(world, host, drawOutageMs(world))},
  {name: 'an agent is killed', strike: killAgent},
  {name: 'an agent gets SIGTERM', strike: tellAgentToEnd},
  {name: 'a guard is killed', strike: (world, host) => hitGuard(world, host, 'SIGKILL')},
  {name: 'a guard freezes', strike: (world, host) => hitGuard(world, host, 'SIGSTOP')},
  {name: 'a host reboots', strike: reboot},
  {
    name: 'a host is down for a part of a long batch',
    only: 'batch',
    needs: () => ({workMs: 150_000}),
    strike: (world, host) => reboot(world, host, 60_000),
  },
  {
    name: 'a host shuts down',
    async strike(world, host) {
      tellAgentToEnd(world, host);
      await world.time.sleep(world.random.between(0, 10_000));
      reboot(world, host);
    },
  },
  {
    name: 'an agent that is out of reach wakes late in the grace',
    needs: scenario => ({...withRestarts(scenario), graceMs: 12_000, slowShare: 1}),
    async strike(world) {
      const host = (await whenWorking(world))?.life.agent.host;
      if (!host) return;
      const {heartbeatTimeoutMs, graceMs} = world.scenario;
      freezeAgent(world, host, heartbeatTimeoutMs + graceMs * world.random.between(0.3, 1.1));
      cut(world, host, heartbeatTimeoutMs + 3 * graceMs);
    },
  },
  {
    name: 'a guard is lost, and later its agent, out of reach',
    needs: scenario => ({...withRestarts(scenario), workMs: 60_000}),
    async strike(world) {
      const host = (await whenWorking(world))?.life.agent.host;
      if (!host) return;
      const hitAt = world.time.now;
      hitGuard(world, host, world.random.pick(['SIGKILL', 'SIGSTOP']));
      await world.time.sleep(world.random.between(5500, 8000));
      // An agent that has paused has not had its time to replace the guard.
      if (world.history.find(['blip'], hitAt, world.time.now, host).length > 0) return;
      cut(world, host, drawOutageMs(world) + 30_000);
      if (world.random.chance(0.5)) killAgent(world, host);
      else freezeAgent(world, host, drawOutageMs(world) + 30_000);
    },
  },
  {
    name: 'an agent and its guard are lost together',
    needs: scenario => ({...withRestarts(scenario), workMs: 60_000}),
    strike(world, host) {
      hitGuard(world, host, world.random.pick(['SIGKILL', 'SIGSTOP']));
      if (world.random.chance(0.5)) killAgent(world, host);
      else freezeAgent(world, host, drawOutageMs(world));
    },
  },
  {
    name: 'an agent does not act on a stop',
    async strike(world) {
      const worker = await whenWorking(world);
      if (!worker) return;
      const {agent} = worker.life;
      world.spell('agent wedged', Infinity, {host: agent.host, agent});
      agent.isWedged = true;
      crashOne(world);
    },
  },
  {
    name: 'a device vanishes',
    only: 'job',
    needs: withRestarts,
    strike(world, host) {
      world.spell('unfit', Infinity, {host});
      host.deviceCount = world.scenario.slotsPerHost - 1;
      crashOne(world);
    },
  },
  {
    name: 'a rank is stuck in a driver',
    async strike(world) {
      const worker = await whenWorking(world);
      if (!worker) return;
      const {process, agent} = worker.life;
      world.spell('unfit', Infinity, {host: agent.host});
      process.exitLagMs = world.random.pick([Infinity, 20_000]);
      process.onTerm = () => {};
      crashOne(world, worker);
    },
  },
  {
    name: 'a host is slow at some work',
    strike(world, host) {
      const work = world.random.pick(['prepare', 'inventory', 'reach', 'checkResetFile', 'dumpStacks']);
      slowWork(world, host, work, world.random.between(100, work === 'checkResetFile' ? 2000 : 8000));
    },
  },
  {
    name: 'the master is cut off or freezes while it holds the port',
    only: 'job',
    needs: scenario => ({...withRestarts(scenario), masterPort: 29_500, spares: 0}),
    async strike(world) {
      crashOne(world);
      const host = await world.next('a port is taken');
      if (!host) return;
      if (world.random.chance(0.5)) reset(world, host, {launcher: true, host: false});
      else freezeAgent(world, host, drawOutageMs(world));
    },
  },
  {
    name: 'a host is lost while a slow one holds up the preparing',
    only: 'job',
    needs: (scenario, random) => ({
      ...withRestarts(scenario),
      wantedHosts: Math.max(scenario.wantedHosts, 2),
      spares: 1,
      masterPort: random.pick([29_500, 29_500, undefined]),
    }),
    async strike(world) {
      const {random, hosts} = world;
      await whenWorking(world);
      const slowMs = random.between(500, 4000);
      const lost = random.pick([hosts[0], hosts[1], hosts[1]]);
      const slow = random.pick(hosts.slice(0, -1).filter(host => host !== lost));
      if (!slow) return;
      slowWork(world, slow, random.pick(['inventory', 'reach']), slowMs);
      crashOne(world);
      if (!(await world.next(slow.slowWork.has('reach') ? 'the master is tried' : 'devices are checked')))
        return;
      await world.time.sleep(random.between(0, slowMs / 2));
      if (slow.slowWork.has('inventory')) slow.slowWork.clear();
      dropHost(world, lost);
      world.mark('a round of preparing is overtaken');
    },
  },
  {
    name: 'a host flaps for ever',
    needs: scenario => ({...withRestarts(scenario), spares: 0}),
    strike(world, host) {
      const flapsAt = world.random.pick([
        'devices are checked',
        'devices are checked',
        'a host is set up',
        'ranks start',
      ]);
      world.spell('flapping', Infinity, {host});
      dropHost(world, host);
      world.onMoment.add((moment, where) => {
        if (moment !== flapsAt || where !== host) return;
        world.mark('a host flaps again');
        dropHost(world, host);
      });
    },
  },
];
