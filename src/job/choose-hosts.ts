import type {PoolHost} from '../hosts/host-keeper.ts';
import type {HostPool} from '../hosts/pool.ts';
import {findIdleGpus} from '../plan/allotment.ts';
import {findSharedLocalRank, findUnfitSlots} from '../plan/device-mask.ts';
import {foldHosts} from '../plan/host-names.ts';
import {UnfitHostsError, foldProblems, type HostProblem} from '../plan/host-problems.ts';
import type {Host} from '../plan/hostfile.ts';
import {slotsOfServer} from '../plan/rank-table.ts';
import {
  capacityOf,
  needsCapacity,
  select,
  shortlist,
  type Selected,
  type SlottedHost,
} from '../plan/selection.ts';
import type {HostFacts} from '../protocol/host-facts.ts';
import {UsageError} from '../text/errors.ts';
import {groupBy} from '../text/group-by.ts';
import {quote} from '../text/wording.ts';
import type {GivenRankTable, JobSpec} from './spec.ts';

/** A host of the job, with its slots and its agent. */
export interface LiveHost extends Pick<PoolHost, 'link' | 'facts'> {
  readonly host: SlottedHost;
}

export interface Survey {
  readonly ready: ReadonlyMap<string, PoolHost>;
  readonly problems: readonly HostProblem[];
}

export interface Assembly {
  /** The fit hosts, in rank order. Those after the first `wanted` are spares. */
  readonly hosts: readonly LiveHost[];
  /** Those, and in their places the hosts that have not answered, which may yet. */
  readonly listed: readonly SlottedHost[];
  readonly wanted: number;
  readonly minHosts: number;
  readonly problems: readonly HostProblem[];
  readonly warnings: readonly string[];
}

export const surveyOf = ({ready, problems}: HostPool): Survey => ({
  ready: new Map(ready.map(host => [host.listed.name, host])),
  problems,
});

const namesOf = ({name}: Host, facts: HostFacts | undefined): string[] =>
  [
    name,
    facts?.hostname,
    facts?.nodeAddress,
    ...(facts?.addresses.map(({address}) => address) ?? []),
  ].flatMap(known => known ?? []);

/** A rank table fixes the hosts, their order and their slots. */
function selectByTable(
  {servers, path}: GivenRankTable,
  hosts: readonly Host[],
  {ready, problems}: Survey,
): Selected {
  const unused = new Set(hosts);
  const byName = groupBy(hosts, ({name}) => name);
  const aliases = hosts.flatMap(host =>
    namesOf(host, ready.get(host.name)?.facts).map(name => ({host, name})),
  );
  const byAlias = groupBy(aliases, ({name}) => name);
  const slotted = servers.map((server): SlottedHost => {
    const names = server.names;
    const named = names.flatMap(name => byName.get(name) ?? []);
    const aliased = names.flatMap(name => byAlias.get(name) ?? []).map(({host}) => host);
    const host =
      [...named, ...aliased].find(candidate => unused.has(candidate)) ??
      (servers.length === 1 && hosts.length === 1 ? hosts[0] : undefined);
    if (!host) {
      if (problems.length > 0) throw new UnfitHostsError(problems);
      const listed = foldHosts(hosts.map(({name}) => name));
      throw new UsageError(
        `${path}: server ${quote(server.id)} is none of ${listed}, by name, address or XDL_IP. List its host.`,
      );
    }
    unused.delete(host);
    const slots = slotsOfServer(server, ready.get(host.name)?.facts.inventory ?? {devices: [], masks: {}});
    if (Array.isArray(slots)) return {...host, slots, slotsAreChosen: true};
    throw new UnfitHostsError([
      {host: host.name, reason: `${path} names device ${slots.missing}, which this host cannot see.`},
    ]);
  });
  return {hosts: slotted, wanted: slotted.length, warnings: []};
}

export const candidatesOf = ({hosts, selection, rankTable}: JobSpec): readonly Host[] =>
  typeof rankTable === 'object' ? hosts : shortlist(hosts, selection);

/** Refuses a selection that is wrong on its face, before there is a record or a connection. */
export function checkSelection(spec: JobSpec): void {
  const candidates = candidatesOf(spec);
  if (typeof spec.rankTable !== 'object' && !candidates.some(host => needsCapacity(host, spec.selection)))
    select(candidates, spec.selection);
}

/** The slots of each host, by the options and by what the hosts have said. */
export function selectHosts(spec: JobSpec, found: Survey): Selected {
  if (typeof spec.rankTable === 'object') return selectByTable(spec.rankTable, spec.hosts, found);
  const capacities = new Map([...found.ready].map(([name, {facts}]) => [name, capacityOf(facts)]));
  try {
    return select(candidatesOf(spec), spec.selection, capacities);
  } catch (error) {
    // A host that did not answer has no count, which is the likelier cause.
    throw found.problems.length > 0 ? new UnfitHostsError(found.problems) : error;
  }
}

function findWarnings({host, facts}: LiveHost, listed: Host | undefined, outlives: boolean): string[] {
  const {devices, maskProblem} = facts.inventory;
  const ailing = host.slots.filter(slot => devices[slot]?.health === 'warning');
  const claimed = listed?.slots?.length ?? 0;
  return [
    ...facts.warnings.filter(({topic}) => outlives || topic !== 'outliving').map(({reason}) => reason),
    ...[
      maskProblem,
      findIdleGpus(host.allotment, facts.inventory),
      findSharedLocalRank(host, facts.inventory),
    ].filter(text => text !== undefined),
    ...ailing.map(slot => `the device of slot ${slot} reports ${devices[slot]?.status ?? ''}.`),
    ...(devices.length > 0 && claimed > devices.length
      ? [`it is listed with ${claimed} slots, but has only ${devices.length} devices.`]
      : []),
  ];
}

/** Sorts the hosts into those that are fit for their slots and those that are not. */
export function assemble(spec: JobSpec, found: Survey): Assembly {
  const {hosts: selected, wanted, warnings} = selectHosts(spec, found);
  const minHosts = spec.minNodes ?? wanted;
  if (minHosts > wanted)
    throw new UsageError(`--min-nodes ${minHosts} is more than the ${wanted} that the job uses. Lower it.`);
  const hosts: LiveHost[] = [];
  const problems = [...found.problems];
  for (const host of selected) {
    const ready = found.ready.get(host.name);
    const reason = ready && findUnfitSlots(host, ready.facts.inventory);
    if (reason !== undefined) problems.push({host: host.name, reason});
    else if (ready) hosts.push({...ready, host});
  }
  const fit = new Set(hosts.map(({host}) => host));
  const listed = selected.filter(host => fit.has(host) || !found.ready.has(host.name));
  const asGiven = new Map(spec.hosts.map(host => [host.name, host]));
  const hostWarnings = hosts.flatMap(live =>
    findWarnings(live, asGiven.get(live.host.name), spec.outliveMs !== undefined).map(reason => ({
      host: live.host.name,
      reason,
    })),
  );
  return {hosts, listed, wanted, minHosts, problems, warnings: [...warnings, ...foldProblems(hostWarnings)]};
}
