import type {HostPool} from '../hosts/pool.ts';
import {devicesOn} from '../plan/device-mask.ts';
import {UnfitHostsError} from '../plan/host-problems.ts';
import type {Host} from '../plan/hostfile.ts';
import {planRanks} from '../plan/plan.ts';
import {needsCapacity, type SlottedHost} from '../plan/selection.ts';
import {DeviceClaim} from '../run/devices/claim.ts';
import {gatherHosts, runOnHosts} from '../run/lifecycle.ts';
import type {Run} from '../run/run.ts';
import {HostError} from '../text/errors.ts';
import {candidatesOf, selectHosts, surveyOf, type Survey} from './choose-hosts.ts';
import type {JobSpec} from './spec.ts';

/** What a job would run on. */
export interface PlannedJob {
  readonly worldSize: number;
  readonly nodeCount: number;
  readonly hosts: readonly PlannedSlots[];
  readonly spares: readonly PlannedSlots[];
}

export interface PlannedSlots {
  readonly name: string;
  readonly slots: readonly number[];
  /** A spare has none. */
  readonly ranks: readonly number[];
  /** Known only if the host had to be asked. */
  readonly devices: readonly string[];
}

/** Only the hosts that the plan cannot be made without. */
function hostsToAsk(spec: JobSpec): readonly Host[] {
  const {rankTable, selection, hosts} = spec;
  if (typeof rankTable !== 'object') return candidatesOf(spec).filter(host => needsCapacity(host, selection));
  const names = new Set(hosts.map(({name}) => name));
  return rankTable.servers.every(server => server.names.some(name => names.has(name))) ? [] : hosts;
}

function askHosts<Answer>(
  run: Run,
  spec: JobSpec,
  hosts: readonly Host[],
  ask: (pool: HostPool) => Promise<Answer>,
): Promise<Answer> {
  return runOnHosts(run, {
    hosts,
    connection: spec.connection,
    graceMs: 0,
    rejoins: 'none',
    ship: () => ({setUp: () => ({...spec.setup, script: undefined, isLenient: true})}),
    admit({facts}) {
      const problem = facts.problems.find(({topic}) => topic !== 'folder');
      if (problem) throw new HostError(problem.reason);
    },
    run: ask,
  });
}

/** Under `--devices`, it is the job as it would be if it started now. */
function place(run: Run, spec: JobSpec): Promise<{placed: JobSpec; found: Survey}> {
  const {pick, parentJob} = spec.devices ?? {};
  if (pick)
    return askHosts(run, spec, candidatesOf(spec), async pool => ({
      placed: await new DeviceClaim(run, {pick, parentJob}).pick(pick, spec, pool),
      found: surveyOf(pool),
    }));
  return askHosts(run, spec, hostsToAsk(spec), async pool => {
    await gatherHosts(run, pool);
    if (pool.problems.length > 0) throw new UnfitHostsError(pool.problems);
    return {placed: spec, found: surveyOf(pool)};
  });
}

export async function planJob(run: Run, given: JobSpec): Promise<PlannedJob> {
  const {placed: spec, found} = await place(run, given);
  const {hosts: selected, wanted, warnings} = selectHosts(spec, found);
  for (const warning of warnings) run.reporter.warn(warning);
  const {worldSize, nodeCount, hosts} = planRanks(selected.slice(0, wanted), spec.share);
  const describe = ({name, slots}: SlottedHost, ranks: readonly number[]): PlannedSlots => {
    const inventory = found.ready.get(name)?.facts.inventory;
    return {name, slots, ranks, devices: inventory ? devicesOn(slots, inventory).map(({id}) => id) : []};
  };
  return {
    worldSize,
    nodeCount,
    hosts: hosts.map(host => describe(host, host.ranks)),
    spares: selected.slice(wanted).map(host => describe(host, [])),
  };
}
