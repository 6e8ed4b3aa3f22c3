import {nameRanks} from '../diagnosis/ranks.ts';
import type {RecordedHost} from '../events/recorded-host.ts';
import {heldDevices} from '../plan/device-mask.ts';
import {foldHosts} from '../plan/host-names.ts';
import type {Plan} from '../plan/plan.ts';
import {withPort} from '../plan/rank-variables.ts';
import {foldNumbers} from '../text/number-list.ts';
import {plural} from '../text/wording.ts';
import {diagnose, type AttemptEvidence} from './conclusion.ts';
import type {JobContext} from './context.ts';
import type {Cause, Job} from './machine/state.ts';
import type {AttemptHost, Prepared} from './prepare.ts';
import type {JobSpec} from './spec.ts';

function describeHost({host, facts, processes}: AttemptHost, devices: readonly string[]): string {
  const cpus = processes.flatMap(({cpus}) => (cpus ? foldNumbers(cpus) : []));
  const parts = [
    nameRanks(host.ranks),
    devices.length > 0 && `devices ${devices.join(',')}`,
    cpus.length > 0 && `CPUs ${cpus.join(' | ')}`,
    facts.command.join(' '),
  ];
  return `${host.name}: ${parts.filter(Boolean).join(', ')}`;
}

/** Where an attempt runs, as events and records give it. */
export interface AttemptOutline {
  readonly meetingPoint: Prepared['master'];
  readonly hosts: RecordedHost[];
}

export const outlineAttempt = ({setup}: JobSpec, {master, hosts}: Prepared): AttemptOutline => ({
  meetingPoint: master,
  hosts: hosts.map(({host, facts}) => ({
    name: host.name,
    hostname: facts.hostname,
    slots: [...host.slots],
    ranks: [...host.ranks],
    devices: heldDevices(host, facts.inventory, setup.accelerator),
  })),
});

function emitStart(
  {spec, run}: JobContext,
  attempt: number,
  outline: AttemptOutline,
  {worldSize}: Plan,
): void {
  const {hosts} = outline;
  const {address, port} = outline.meetingPoint;
  const master = withPort(address, port);
  const ranks = spec.share
    ? `${nameRanks(hosts.flatMap(host => host.ranks))} of ${worldSize}`
    : plural(worldSize, 'rank');
  const title = attempt === 0 ? `Job ${run.id}` : `Attempt ${attempt}`;
  const message = `${title}: ${ranks} on ${foldHosts(hosts.map(({name}) => name))}, master ${master}`;
  run.reporter.emit({type: 'started', attempt, master, hosts, message});
}

export function announceAttempt(context: JobContext, attempt: number, prepared: Prepared): void {
  const {spec, run} = context;
  const outline = outlineAttempt(spec, prepared);
  emitStart(context, attempt, outline, prepared.plan);
  if (run.reporter.observer.wantsDetail)
    for (const [index, live] of prepared.hosts.entries())
      run.reporter.detail(describeHost(live, outline.hosts[index]?.devices ?? []));
}

export function announceAdoption(
  context: JobContext,
  attempt: number,
  outline: AttemptOutline,
  plan: Plan,
): void {
  const {run, record} = context;
  // The launcher that started it may have died before it could say so.
  if (record.status.attempts <= attempt) emitStart(context, attempt, outline, plan);
  const hosts = foldHosts(outline.hosts.map(({name}) => name));
  run.reporter.emit({
    type: 'attached',
    attempt,
    message: `Took over attempt ${attempt} of job ${run.id}, on ${hosts}.`,
  });
}

export function announceRestart(
  {spec, run}: JobContext,
  cause: Cause | undefined,
  job: Job,
  evidence: AttemptEvidence,
): void {
  const attempt = job.attempts - 1;
  if (cause === undefined) {
    const message = `Attempt ${attempt} has stopped. The next spends no restart.`;
    return run.reporter.emit({type: 'restarting', attempt, failure: null, message});
  }
  const {failure, headline, details} = diagnose(cause, job, evidence, spec);
  const budget =
    cause === 'fault'
      ? `reset ${job.resets + 1} of ${spec.reset.maxResets}`
      : `restart ${job.restarts + 1} of ${spec.maxRestarts}`;
  const lines = [`Attempt ${attempt} failed: ${headline}. Next is ${budget}.`];
  if (cause === 'hang' || failure.kind === 'hang') lines.push(...details);
  else if (failure.kind === 'exception') lines.push(failure.message);
  run.reporter.emit({type: 'restarting', attempt, failure, message: lines.join('\n')});
}
