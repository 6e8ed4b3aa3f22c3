import type {HostPool} from '../hosts/pool.ts';
import {candidatesOf, selectHosts, surveyOf, type LiveHost, type Survey} from '../job/choose-hosts.ts';
import {arrangeRendezvous} from '../job/rendezvous.ts';
import {loadJobFiles} from '../job/shipment.ts';
import type {JobSpec} from '../job/spec.ts';
import {UnfitHostsError, type HostProblem} from '../plan/host-problems.ts';
import {select} from '../plan/selection.ts';
import {surveyVariables, type VariableSurvey} from '../plan/variable-sources.ts';
import {gatherHosts, runOnHosts, type HostFiles} from '../run/lifecycle.ts';
import {findOtherPythons} from '../run/pythons.ts';
import type {Run} from '../run/run.ts';
import {HostError} from '../text/errors.ts';
import {findLackOfDevices, surveyDevices, withSoundSlots} from './free-devices.ts';
import {judgeHost, markOddOnes, type Examination, type Finding} from './findings.ts';

export interface Checkup {
  readonly hosts: readonly string[];
  readonly findings: readonly Finding[];
  readonly variables: VariableSurvey;
  /** Enough hosts are free of errors, counting spares and `--min-nodes`. */
  readonly canRun: boolean;
}

const failed = (topic: Finding['topic'], {host, reason}: HostProblem): Finding => ({
  host,
  topic,
  level: 'error',
  value: 'failed',
  problem: reason,
});

async function examineHost(
  {clock, controls}: Run,
  {host, link, facts}: LiveHost,
  known: Pick<Examination, 'slots' | 'picksDevices' | 'unshared' | 'pythonProblem'>,
): Promise<Finding[]> {
  const {stopping: signal} = controls;
  try {
    const before = clock.date();
    const theirs = await link.call('clock', {}, {signal});
    const clockSkewMs = theirs - Math.max(before, Math.min(theirs, clock.date()));
    return judgeHost({
      host,
      facts,
      clockSkewMs,
      ...known,
      inspection: await link.call('inspect', {}, {signal}),
    });
  } catch (error) {
    if (!(error instanceof HostError)) throw error;
    return [failed('login', {host: host.name, reason: error.message})];
  }
}

async function examineMaster(run: Run, hosts: readonly LiveHost[], spec: JobSpec): Promise<Finding[]> {
  const [first, ...others] = hosts;
  if (!first) return [];
  try {
    const rendezvous = await arrangeRendezvous([first, ...others], spec, run.controls.stopping);
    const reason = `it cannot reach the master at ${rendezvous.address}. Check --master-addr and the firewall.`;
    return hosts.map(live =>
      rendezvous.networkOf(live).isCutOff
        ? failed('master', {host: live.host.name, reason})
        : {host: live.host.name, topic: 'master', level: 'ok', value: rendezvous.address},
    );
  } catch (error) {
    if (!(error instanceof UnfitHostsError)) throw error;
    return error.problems.map(problem => failed('master', problem));
  }
}

/** Hosts that did not answer may leave no selection possible. Those that did are still worth a look. */
function selectLeniently(spec: JobSpec, found: Survey): ReturnType<typeof selectHosts> {
  try {
    return selectHosts(spec, found);
  } catch (error) {
    if (found.problems.length === 0) throw error;
    return select(candidatesOf(spec), {spares: 0, isLocal: false});
  }
}

async function examineAll(run: Run, pool: HostPool, spec: JobSpec): Promise<Checkup> {
  await gatherHosts(run, pool);
  const found = surveyOf(pool);
  const {hosts, wanted} = selectLeniently(spec, found);
  const live = hosts.flatMap(host => {
    const ready = found.ready.get(host.name);
    return ready ? {...ready, host: spec.devices?.pick ? withSoundSlots(host, ready.facts) : host} : [];
  });
  const slots = await Promise.all(live.map(one => surveyDevices(run, spec, one)));
  const named = live.map(({host, facts}) => ({name: host.name, facts}));
  const {env} = spec.connection.caller;
  const variables = surveyVariables(named, env);
  const pythonProblems = new Map(findOtherPythons(named, env).map(({host, reason}) => [host, reason]));
  const examined = await Promise.all([
    examineMaster(run, live, spec),
    ...live.map((one, index) =>
      examineHost(run, one, {
        slots: slots[index] ?? [],
        picksDevices: spec.devices?.pick !== undefined,
        unshared: variables.hosts[index]?.unshared ?? [],
        pythonProblem: pythonProblems.get(one.host.name),
      }),
    ),
  ]);
  run.controls.stopping.throwIfAborted();
  const findings = markOddOnes([
    ...found.problems.map(problem => failed('login', problem)),
    ...examined.flat(),
  ]);
  const unfit = new Set(findings.filter(({level}) => level === 'error').map(({host}) => host));
  const names = hosts.map(({name}) => name);
  const fitSlots = slots.flat().filter(({host}) => !unfit.has(host.listed.name));
  const lack = findLackOfDevices(spec, fitSlots);
  const leastHosts = spec.devices?.pick ? 1 : (spec.minNodes ?? wanted);
  return {
    hosts: names,
    findings: [
      ...findings,
      ...names.flatMap(host => (lack === undefined ? [] : failed('devices', {host, reason: lack}))),
    ],
    variables,
    canRun: lack === undefined && names.filter(name => !unfit.has(name)).length >= leastHosts,
  };
}

/** Goes through all that a job does before its ranks start, and through more, and stops at no problem. */
export function examine(run: Run, spec: JobSpec): Promise<Checkup> {
  const ship = async (): Promise<HostFiles> => {
    // Only the files themselves can show that the script and its environment work there. They stay in the caches.
    const files = await loadJobFiles(run, {
      ...spec,

      shipping: {...spec.shipping, outputs: []},
    });
    return {
      setUp: async (link, name, signal) => ({
        ...((await files?.setUp(link, name, signal)) ?? spec.setup),
        isLenient: true,
        tracesVariables: true,
      }),
      withdraw: async host => files?.withdraw(host),
      finish: async (hasWorked, signal) => files?.finish(hasWorked, signal),
    };
  };
  return runOnHosts(run, {
    hosts: candidatesOf(spec),
    connection: spec.connection,
    graceMs: 0,
    rejoins: 'none',
    ship,
    run: pool => examineAll(run, pool, spec),
  });
}
