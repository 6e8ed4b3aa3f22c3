import type {AdoptedHost} from '../../hosts/bequeathed-host.ts';
import {planRanks} from '../../plan/plan.ts';
import type {StreamLength} from '../../protocol/messages.ts';
import type {Account, OwnStop} from '../../protocol/outliving.ts';
import {SCHEDULER_RANK} from '../../plan/rank-variables.ts';
import {rankLogPath} from '../../records/paths.ts';
import {EXIT_TIMEOUT, type Cancellation} from '../../text/errors.ts';
import {formatDuration} from '../../text/quantities.ts';
import type {Assembly} from '../choose-hosts.ts';
import type {JobContext} from '../context.ts';
import type {Event} from '../machine/state.ts';
import type {Prepared} from '../prepare.ts';
import type {JobSpec} from '../spec.ts';
import type {Handover} from './handover.ts';

/** An attempt that an earlier launcher has started, as this one has found it. */
export interface Adoption {
  readonly handover: Handover;
  readonly assembly: Assembly;
  /** With the hosts that still know of their ranks. */
  readonly prepared: Prepared;
  /** The hosts that were not reached. */
  readonly missing: readonly string[];
  /** No launcher has renewed their leases after this. */
  readonly heardAt: number;
  /** What the ranks' own reports will not tell. The first settles how the job ends, whichever host is missing. */
  readonly ending: readonly Event<never>[];
  readonly news: readonly Event<never>[];
  /** No attempt can follow it. */
  readonly isLast: boolean;
}

/** The length of each log of the attempt, by rank. */
type LogLengths = ReadonlyMap<number, readonly StreamLength[]>;

export async function reopenLogs(
  {output, record}: JobContext,
  {outline, machine}: Handover,
): Promise<LogLengths> {
  const ranks = [SCHEDULER_RANK, ...outline.hosts.flatMap(host => host.ranks)];
  const measure = (rank: number): Promise<StreamLength>[] =>
    (['stdout', 'stderr'] as const).map(async stream => {
      const bytes = await output.reopen(rankLogPath(record.logs, machine.attempts, rank, stream));
      return {rank, stream, bytes};
    });
  return new Map(
    await Promise.all(ranks.map(async rank => [rank, await Promise.all(measure(rank))] as const)),
  );
}

export const accountsOf = (hosts: readonly AdoptedHost[]): Account[] =>
  hosts.flatMap(({account}) => account ?? []);

export const hasFinished = (accounts: readonly Account[]): boolean =>
  accounts.some(({crew}) => crew === 'done');

/** Whether no rank is known to run. */
export const isOver = (accounts: readonly Account[]): boolean =>
  hasFinished(accounts) || accounts.every(account => account.isOver);

function findExpiry(
  accounts: readonly Account[],
  {outliveMs = 0, timeoutMs = 0}: JobSpec,
): Cancellation | undefined {
  const has = (limit: OwnStop): boolean => accounts.some(({ownStop}) => ownStop === limit);
  const reason =
    (has('timeout') && `it reached its --timeout of ${formatDuration(timeoutMs)}`) ||
    (has('outlive') && `it had no launcher for its --outlive of ${formatDuration(outliveMs)}`);
  return reason ? {exitCode: EXIT_TIMEOUT, reason, atOnce: false} : undefined;
}

/** What the last launcher was stopping the ranks for, where their own ends will not tell. */
function findEarlierOrder(accounts: readonly Account[], attempt: number, isLast: boolean): Event<never>[] {
  const {stopCause} = accounts.find(account => account.stopCause) ?? {};
  if (stopCause === 'hang') return [{kind: 'stacksCollected', attempt}];
  return stopCause === 'planned' && !isLast ? [{kind: 'restartAsked'}] : [];
}

function newsOfHost(
  {listed: {name: host}, account}: AdoptedHost,
  attempt: number,
  isDone: boolean,
): Event<never>[] {
  const gone = {kind: 'gangGone', attempt, host} as const;
  // What a reset file says after the last rank has finished is no longer about this job.
  if (isDone) return account ? [] : [gone];
  const lose = (reason: string): Event<never> => ({kind: 'rankStopped', attempt, host, reason});
  if (!account)
    return [
      lose('its agent has left no word of the ranks, as after a reboot, SIGKILL, or with all its disks full'),
      gone,
    ];
  const {ownStop, resetFiles} = account;
  return [
    ...resetFiles.map(snapshot => ({kind: 'resetFile', host, snapshot}) as const),
    ...(typeof ownStop === 'object'
      ? [lose(`its agent got ${ownStop.signal}, as at a shutdown or a logout`)]
      : []),
  ];
}

interface Findings {
  readonly handover: Handover;
  readonly hosts: readonly AdoptedHost[];
  readonly logs: LogLengths;
  readonly heardAt: number;
  readonly isLast: boolean;
  /** An order to stop that this launcher has had. */
  readonly cancellation: Cancellation | undefined;
}

/** It does no I/O. */
export function adopt(
  spec: JobSpec,
  {handover, hosts, logs, heardAt, isLast, cancellation}: Findings,
): Adoption {
  const attempt = handover.machine.attempts;
  const names = new Set(handover.agents.map(({host}) => host));
  const plan = planRanks(
    handover.assembly.listed.filter(({name}) => names.has(name)),
    spec.share,
  );
  const found = new Map(hosts.map(host => [host.listed.name, host]));
  const members = plan.hosts.flatMap(host => {
    const adopted = found.get(host.name);
    return adopted ? {...adopted, host} : [];
  });
  const attemptHosts = members.flatMap(({host, link, facts, account}) => {
    const logged = [SCHEDULER_RANK, ...host.ranks].flatMap(rank => logs.get(rank) ?? []);
    return account ? {host, link, facts, processes: [], adopted: {account, logged}} : [];
  });
  const accounts = accountsOf(hosts);
  const isDone = hasFinished(accounts);
  const missing = [...names].filter(name => !found.has(name));
  // A job that had ended by itself keeps its own exit code.
  const hasEnded =
    isDone || (accounts.length > 0 && accounts.every(({isOver, stopCause}) => isOver && !stopCause));
  const stop = findExpiry(accounts, spec) ?? (hasEnded ? undefined : cancellation);
  return {
    handover,
    assembly: {...handover.assembly, hosts: members, problems: [], warnings: []},
    prepared: {plan, master: handover.outline.meetingPoint, hosts: attemptHosts, warnings: []},
    missing,
    heardAt,
    ending: [
      ...(stop ? [{kind: 'cancel', cancellation: stop} as const] : []),
      ...(stop ? [] : findEarlierOrder(accounts, attempt, isLast)),
      ...(isDone ? missing : []).map(host => ({kind: 'gangGone', attempt, host}) as const),
    ],
    news: hosts.flatMap(host => newsOfHost(host, attempt, isDone)),
    isLast,
  };
}
