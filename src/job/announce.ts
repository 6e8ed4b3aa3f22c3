import type {Screen} from '../console/screen.ts';
import {nameRanks} from '../diagnosis/root-cause.ts';
import {groupBy} from '../input/group-by.ts';
import {foldNumbers} from '../input/number-list.ts';
import {plural} from '../input/wording.ts';
import {heldDevices} from '../plan/device-mask.ts';
import {foldHosts, foldProblems} from '../plan/host-names.ts';
import {findHolders} from '../store/jobs.ts';
import type {RecordedHost} from '../store/journal.ts';
import type {JobRecord} from '../store/record.ts';
import type {Prepared} from './prepare.ts';
import type {JobSpec} from './spec.ts';

function warnOfHolders(hosts: RecordedHost[], record: JobRecord, screen: Screen): void {
  for (const held of groupBy(findHolders(record.id, hosts), ({job}) => job.id).values()) {
    const [{job}] = held;
    const places = foldProblems(held.map(({host, devices}) => ({host, reason: devices.join(',')}))).join(
      '; ',
    );
    screen.warn(
      `Job ${job.id}${job.name === null ? '' : ` (${job.name})`} holds devices that this job uses too (${places}). To end it: launch stop ${job.id}`,
    );
  }
}

/** Records an attempt's plan, and tells the user of it. */
export function announceAttempt(
  attempt: number,
  {plan, master, hosts}: Prepared,
  context: {spec: JobSpec; screen: Screen; record: JobRecord},
): void {
  const {spec, screen, record} = context;
  const address = `${master.address.includes(':') ? `[${master.address}]` : master.address}:${master.port}`;
  const recorded = hosts.map(({host, facts}) => ({
    name: host.name,
    hostname: facts.hostname,
    slots: [...host.slots],
    ranks: [...host.ranks],
    devices: heldDevices(host, facts.inventory, spec.setup.accelerator),
  }));
  record.append({type: 'attempt', attempt, master: address, hosts: recorded});

  const ranks = spec.share
    ? `${nameRanks(recorded.flatMap(host => host.ranks))} of ${plan.worldSize}`
    : plural(plan.worldSize, 'rank');
  const title = attempt === 0 ? `Job ${record.id}` : `Attempt ${attempt}`;
  screen.say(`${title}: ${ranks} on ${foldHosts(recorded.map(({name}) => name))}, master ${address}`);
  for (const [index, {name, ranks, devices}] of screen.verbosity === 'verbose' ? recorded.entries() : []) {
    const {facts, processes = []} = hosts[index] ?? {};
    const cpus = processes.flatMap(({cpus}) => (cpus ? foldNumbers(cpus) : []));
    const where = [
      devices.length > 0 && `devices ${devices.join(',')}`,
      cpus.length > 0 && `CPUs ${cpus.join(' | ')}`,
      facts?.command.join(' '),
    ];
    screen.detail(`${name}: ${[nameRanks(ranks), ...where].filter(Boolean).join(', ')}`);
  }
  if (attempt === 0) warnOfHolders(recorded, record, screen);
}
