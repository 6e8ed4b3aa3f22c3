import {describeObstacle, findObstacle} from '../devices/obstacles.ts';
import type {PoolHost} from '../hosts/host-keeper.ts';
import type {HostPool} from '../hosts/pool.ts';
import type {DevicesSpec} from '../options/devices-spec.ts';
import {filterSlots} from '../plan/filter.ts';
import type {DeviceState, DeviceView} from '../protocol/sharing.ts';
import {Lookout} from '../run/devices/lookout.ts';
import {inLineOrder} from '../run/devices/slots.ts';
import {runOnHosts} from '../run/lifecycle.ts';
import type {Run} from '../run/run.ts';
import {ignore, unlessAborted} from '../system/promises.ts';
import {upTo} from '../text/number-list.ts';

/** So that a login which fails at its own deadline is told in its own words. */
const MARGIN_MS = 500;
const POLL_MS = 20;

// These are the shapes of `launch devices --json`. What a tool does not say is null.

export interface DeviceStatus {
  readonly slot: number;
  readonly name: string;
  readonly free: boolean;
  readonly state: 'free' | 'busy' | 'unfit' | 'unknown';
  /** Why it is not free. */
  readonly reason: string | null;
  readonly memoryUsedBytes: number | null;
  readonly memoryTotalBytes: number | null;
  readonly utilization: number | null;
  readonly temperature: number | null;
  readonly health: DeviceState['health'];
  /** The health in the tool's words. */
  readonly status: string;
  readonly users: string[];
  readonly job: string | null;
  readonly processes: {pid: number; name: string | null; user: string | null}[] | null;
}

export interface HostDevices {
  readonly host: string;
  readonly devices: DeviceStatus[];
  /** In the order of their turns. */
  readonly waiting: {job: string; user: string | null; since: string}[];
  readonly problem?: string;
}

const STATES = {
  none: 'free',
  held: 'busy',
  process: 'busy',
  memory: 'busy',
  unhealthy: 'unfit',
  unknown: 'unknown',
} as const;

function toStatus(slot: number, name: string, state: DeviceState): DeviceStatus {
  const {holders, processes, health, status} = state;
  const obstacle = findObstacle(state);
  return {
    slot,
    name,
    free: !obstacle,
    state: STATES[obstacle?.kind ?? 'none'],
    reason: obstacle ? describeObstacle(obstacle) : null,
    memoryUsedBytes: state.memoryUsedBytes ?? null,
    memoryTotalBytes: state.memoryTotalBytes ?? null,
    utilization: state.utilization ?? null,
    temperature: state.temperature ?? null,
    health,
    status,
    users: [...new Set([...holders, ...(processes ?? [])].flatMap(({user}) => user ?? []))],
    job: holders.find(({job}) => job !== undefined)?.job ?? null,
    processes: processes?.map(({pid, name = null, user = null}) => ({pid, name, user})) ?? null,
  };
}

function describeHost({listed, facts}: PoolHost, view: DeviceView, {filter}: DevicesSpec): HostDevices {
  const {devices} = facts.inventory;
  const all = upTo(devices.length);
  const slots = filter && all.length > 0 ? filterSlots(filter, listed.name, all) : all;
  const problem = facts.problems.find(({topic}) => topic !== 'folder')?.reason ?? view.problem;
  return {
    host: listed.name,
    devices: slots.flatMap(slot => {
      const state = view.devices[slot];
      return state ? toStatus(slot, devices[slot]?.name ?? '', state) : [];
    }),
    waiting: view.waiters
      .toSorted(inLineOrder)
      .map(({job, user = null, since}) => ({job, user, since: new Date(since).toISOString()})),
    ...(problem !== undefined && {problem}),
  };
}

/** The devices of all hosts, as often as they are asked for. */
export class DeviceSurvey {
  readonly #lookout: Lookout;
  readonly #startedAt: number;

  constructor(
    private readonly run: Run,
    private readonly spec: DevicesSpec,
    private readonly pool: HostPool,
  ) {
    this.#lookout = new Lookout(run.clock, run.controls.stopping);
    this.#startedAt = run.clock.now();
  }

  /** Once every host has answered or failed, and within `--connect-timeout` for each host's login and tool together. */
  takeWhole(): Promise<HostDevices[]> {
    const {run, spec} = this;
    const {connectTimeoutMs, waitForHostsMs, fanout} = spec.connection;
    const limitMs = waitForHostsMs + connectTimeoutMs * Math.ceil(spec.hosts.length / fanout);
    return this.take(this.#startedAt + limitMs + MARGIN_MS - run.clock.now());
  }

  async take(patienceMs: number): Promise<HostDevices[]> {
    const {run, spec, pool} = this;
    const {clock, controls} = run;
    const deadline = clock.now() + patienceMs;
    const isUnseen = (host: PoolHost): boolean => !this.#lookout.viewOf(host);
    await this.#lookout.look(pool.ready);
    while ((pool.expectsHosts || pool.ready.some(isUnseen)) && clock.now() < deadline) {
      await unlessAborted(controls.stopping, clock.isDoneWithin(POLL_MS, pool.changes.next()));
      void this.#lookout.look(pool.ready.filter(isUnseen)).catch(ignore);
    }
    const ready = new Map(pool.ready.map(host => [host.listed.name, host]));
    return spec.hosts.map(({name}) => {
      const host = ready.get(name);
      const view = host && this.#lookout.viewOf(host);
      if (view) return describeHost(host, view, spec);
      const problem = pool.problemOf(name) ?? 'it, or its device tool, has not answered.';
      return {host: name, devices: [], waiting: [], problem};
    });
  }
}

/** With `redials`, a host that is down or lost is shown again once it is back. */
export const surveyDevices = <Result>(
  run: Run,
  spec: DevicesSpec,
  {redials}: {redials: boolean},
  use: (survey: DeviceSurvey) => Promise<Result>,
): Promise<Result> =>
  runOnHosts(run, {
    hosts: spec.hosts,
    connection: spec.connection,
    graceMs: 0,
    rejoins: redials ? 'all' : 'none',
    agentBuild: 'lean-agent',
    ship: () => ({setUp: () => spec.setup}),
    run: pool => use(new DeviceSurvey(run, spec, pool)),
  });
