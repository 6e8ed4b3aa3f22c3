import {deviceRank, findUnfitSlots} from '../plan/device-mask.ts';
import {foldProblems, type HostProblem} from '../plan/host-problems.ts';
import {planRanks, type Plan, type PlannedHost} from '../plan/plan.ts';
import {
  SCHEDULER_RANK,
  preloadEnvironment,
  rankEnvironment,
  schedulerEnvironment,
  type AttemptFacts,
  type HostPlacement,
} from '../plan/rank-variables.ts';
import {slurmJobVariables} from '../plan/slurm-variables.ts';
import type {CallResponse} from '../protocol/calls.ts';
import type {Device, Inventory} from '../protocol/host-facts.ts';
import type {ProcessSpec, StreamLength} from '../protocol/messages.ts';
import type {Account} from '../protocol/outliving.ts';
import {findOtherPythons} from '../run/pythons.ts';
import {HostError} from '../text/errors.ts';
import {foldNumbers} from '../text/number-list.ts';
import type {LiveHost} from './choose-hosts.ts';
import type {EarlyPort} from './early-port.ts';
import {findRankTable} from './rank-table.ts';
import {arrangeRendezvous, onEach, type Members, type Rendezvous} from './rendezvous.ts';
import type {JobSpec} from './spec.ts';

/** A host with its ranks. */
export interface PlacedHost extends LiveHost {
  readonly host: PlannedHost;
}

export interface AttemptHost extends PlacedHost {
  readonly processes: readonly ProcessSpec[];
  /** In place of `processes`, if an earlier launcher has started them. */
  readonly adopted?: {readonly account: Account; readonly logged: readonly StreamLength[]};
}

/** An attempt that is ready to start. */
export interface Prepared {
  readonly plan: Plan;
  readonly master: {readonly address: string; readonly port: number};
  readonly hosts: readonly AttemptHost[];
  readonly warnings: readonly string[];
}

interface TunedHost extends PlacedHost {
  /** Why its ranks cannot be forked. */
  readonly preloadHazard: string | undefined;
  readonly pins: CallResponse<'chooseCpus'>;
}

const identityOf = (device: Device | undefined): string | undefined =>
  device && [device.id, device.uuid ?? device.physicalId].join();

/** When a device vanishes, those after it move up, so a count alone would miss it. */
export function findDeviceLoss({host, facts}: LiveHost, inventory: Inventory): string | undefined {
  if (facts.inventory.tool === undefined) return undefined;
  const vanished = host.slots.filter(
    slot => identityOf(inventory.devices[slot]) !== identityOf(facts.inventory.devices[slot]),
  );
  return vanished.length > 0
    ? `the device of slot ${foldNumbers(vanished)} has vanished or moved.`
    : findUnfitSlots(host, inventory);
}

export async function recheckDevices(live: LiveHost, signal: AbortSignal): Promise<void> {
  if (live.facts.inventory.tool === undefined) return;
  const problem = findDeviceLoss(live, await live.link.call('inventory', {}, {signal}));
  if (problem !== undefined) throw new HostError(problem);
}

/** Asking again is free, so a spare is asked early and again when it is needed. Returns why it cannot be done. */
export async function preload(
  {link, host, facts}: LiveHost,
  spec: JobSpec,
  signal?: AbortSignal,
): Promise<string | undefined> {
  if (spec.preload.length === 0) return undefined;
  const environment = preloadEnvironment(host, facts.inventory, spec.setup.accelerator);
  return link.call('preload', {modules: [...spec.preload], ...environment}, {signal});
}

async function tune(live: PlacedHost, spec: JobSpec, signal: AbortSignal): Promise<TunedHost> {
  const {bindCpus: mode} = spec;
  const [preloadHazard, pins] = await Promise.all([
    preload(live, spec, signal),
    mode && live.link.call('chooseCpus', {mode, slots: [...live.host.slots]}, {signal}),
  ]);
  return {...live, preloadHazard, pins};
}

function listProcesses(
  spec: JobSpec,
  job: AttemptFacts,
  place: HostPlacement,
  {facts, pins}: TunedHost,
): ProcessSpec[] {
  const ranks = place.host.ranks.map((rank, localRank) => ({
    rank,
    argv: [
      ...facts.command,
      ...(spec.addsLocalRankArgument
        ? [`--local_rank=${deviceRank(place.host, localRank, place.inventory)}`]
        : []),
      ...spec.scriptArguments,
    ],
    ...rankEnvironment(job, place, localRank),
    cpus: pins?.[localRank]?.cpus,
    readsStdin: rank === spec.output.stdinRank,
  }));
  const scheduler = schedulerEnvironment(job, place);
  if (!scheduler) return ranks;
  const argv = [...facts.command, ...spec.scriptArguments];
  return [{rank: SCHEDULER_RANK, argv, ...scheduler, isHelper: true}, ...ranks];
}

function findDrawbacks(live: TunedHost, {bindCpus}: JobSpec, rendezvous: Rendezvous): HostProblem[] {
  const {host, preloadHazard, pins} = live;
  const reasons = [
    preloadHazard && `--preload is off, and ranks start the ordinary way: ${preloadHazard}.`,
    rendezvous.networkOf(live).isCutOff &&
      `it could not reach the master at ${rendezvous.address}, so its ranks may hang. Check --master-addr.`,
    bindCpus && !pins && '--bind-cpus does nothing here, as this system does not say which CPUs are allowed.',
    bindCpus === 'numa' &&
      pins?.some(({isNear}) => !isNear) &&
      'no NUMA node is known for a device, so its rank gets an even share of the CPUs.',
  ];
  return reasons.flatMap(reason => (reason ? {host: host.name, reason} : []));
}

const nodeNameOf = ({host, facts}: LiveHost): string =>
  host.name === 'localhost' ? facts.hostname : host.name;

/** Does all that must come before the ranks of an attempt start. Rejects with the hosts that stand in the way. */
export async function prepareAttempt(
  members: Members,
  spec: JobSpec,
  {jobId, number: attempt, earlyPort}: {jobId: string; number: number; earlyPort?: EarlyPort},
  signal: AbortSignal,
): Promise<Prepared> {
  const byName = new Map(members.map(live => [live.host.name, live]));
  const plan = planRanks(
    members.map(({host}) => host),
    spec.share,
  );
  const placed = plan.hosts.flatMap(host => {
    const live = byName.get(host.name);
    return live ? {...live, host} : [];
  });
  const [rendezvous, tuned] = await Promise.all([
    arrangeRendezvous(members, spec, signal, earlyPort),
    onEach(placed, live => tune(live, spec, signal)),
  ]);
  const table = await findRankTable(placed, spec, rendezvous, signal);
  const {workers, warning} =
    spec.framework === 'tensorflow'
      ? await (await import('./worker-ports.ts')).placeWorkers(placed, spec, rendezvous, signal)
      : {};
  const master = {address: rendezvous.address, port: rendezvous.port};
  const job: AttemptFacts = {
    plan,
    jobId,
    attempt,
    master,
    runId: spec.runId ?? jobId,
    role: spec.role,
    room: spec.output.room,
    maxRestarts: spec.maxRestarts,
    framework: spec.framework,
    workers,
    accelerator: spec.setup.accelerator,
    slurm: spec.connection.isUnderSlurm ? slurmJobVariables(plan, placed.map(nodeNameOf)) : undefined,
  };
  const hosts = await onEach(tuned, async live => {
    const {host, link, facts} = live;
    const rankTableFile = table && (await link.call('placeRankTable', table, {signal}));
    const place = {host, inventory: facts.inventory, ...rendezvous.networkOf(live), rankTableFile};
    return {host, link, facts, processes: listProcesses(spec, job, place, live)};
  });
  const drawbacks = tuned.flatMap(live => findDrawbacks(live, spec, rendezvous));
  // The first hosts were compared as they were chosen. A later attempt may have one that came late, or back re-imaged.
  const named = attempt === 0 ? [] : hosts.map(({host, facts}) => ({name: host.name, facts}));
  const pythons = findOtherPythons(named, spec.connection.caller.env);
  return {plan, master, hosts, warnings: foldProblems([...drawbacks, ...pythons]).concat(warning ?? [])};
}
