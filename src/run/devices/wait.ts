import {UnfitHostsError, type HostProblem} from '../../plan/host-problems.ts';
import type {Offer, PickRules} from '../../plan/pick.ts';
import type {Selection} from '../../plan/selection.ts';
import {HostError} from '../../text/errors.ts';
import {groupBy} from '../../text/group-by.ts';
import {formatDuration} from '../../text/quantities.ts';
import type {Run} from '../run.ts';
import {anyFree, theseSlots, type Demand} from './demands.ts';
import {takeAll, type Holding} from './holds.ts';
import {Line, describeOutlook, type HostSupply, type Outlook} from './line.ts';
import {
  describeBySlot,
  isAvailable,
  isNearlyAvailable,
  mayComeFree,
  type Seeker,
  type SlotState,
} from './slots.ts';

/** A host that has not answered may have a better place for the job. One that is dead must not hold it up for long. */
const STRAGGLER_WAIT_MS = 2000;
/** Jobs that start together take their turns. One whose time is up leaves once the line has stood still for so long. */
const LINGER_MS = 5000;

export interface Wait {
  readonly run: Run;
  readonly seeker: Seeker;
  /** All that the user allows, and when that began. */
  readonly waitMs: number | undefined;
  readonly startedAt: number;
  readonly signal: AbortSignal;
}

type Result = {readonly holdings: Holding[]} | {readonly outlook: Outlook; readonly isHopeless: boolean};

function toHoldings(picks: readonly Offer[], states: readonly SlotState[]): Holding[] {
  const hosts = new Map(states.map(({host}) => [host.listed.name, host]));
  return picks.flatMap(({host: name, slots}) => {
    const host = hosts.get(name);
    return host ? {host, slots} : [];
  });
}

const nameRivals = (states: readonly SlotState[]): string =>
  [...new Set(states.flatMap(({promisedTo}) => promisedTo?.job ?? []))].join();

async function waitInLine(demand: Demand, supply: HostSupply, wait: Wait): Promise<Result> {
  const {run, seeker, waitMs, startedAt, signal} = wait;
  const {clock} = run;
  const line = new Line(run, supply, seeker, signal);
  let firstHeardAt = Infinity;
  let rivals: {readonly names: string; readonly since: number} | undefined;
  try {
    for (;;) {
      const outlook = await line.look(demand);
      const {states, isComplete} = outlook;
      const now = clock.now();
      if (states.length > 0) firstHeardAt = Math.min(firstHeardAt, now);
      if (!isComplete && now < firstHeardAt + STRAGGLER_WAIT_MS) continue;
      const picks = demand.choose(states.filter(isAvailable));
      const holdings = picks && toHoldings(picks, states);
      if (holdings && (await takeAll(holdings, seeker, clock, signal))) return {holdings};

      const isMetBy = (test: (state: SlotState) => boolean): boolean =>
        demand.choose(states.filter(test)) !== undefined;
      const names = nameRivals(states);
      if (names !== rivals?.names) rivals = {names, since: now};
      const isLingering = isMetBy(isNearlyAvailable) && now < rivals.since + LINGER_MS;
      // If no host has ever answered, it is more likely a slip than an outage.
      const isHopeless = !isMetBy(() => true) && !(supply.mayGainHosts && firstHeardAt < Infinity);
      const isLate = now >= startedAt + (waitMs ?? 0) && !isLingering;
      if (isComplete && (isHopeless || isLate)) return {outlook, isHopeless};
      line.standIf(isMetBy(mayComeFree));
      if (waitMs !== undefined && !picks) line.tell(demand.title, waitMs, outlook);
    }
  } finally {
    line.leave();
  }
}

export const describeWaitInVain = (waitMs: number, title: string): string =>
  `It has waited ${formatDuration(waitMs)} for ${title}, which is all that --wait-for-devices allows.`;

/** Resolves once the job holds the devices that it has picked. */
export async function waitForAny(
  rules: PickRules,
  selection: Selection,
  supply: HostSupply,
  wait: Wait,
): Promise<Holding[]> {
  const demand = anyFree(rules, selection);
  const result = await waitInLine(demand, supply, wait);
  if ('holdings' in result) return result.holdings;
  const {states, problems} = result.outlook;
  if (states.length === 0 && problems.length > 0) throw new UnfitHostsError(problems);
  const {title} = demand;
  const details = describeOutlook(result.outlook);
  if (result.isHopeless)
    throw new HostError(
      `It needs ${title}, and its hosts do not have so many.\n${details}\nAsk for fewer, or list more hosts.`,
    );
  if (wait.waitMs !== undefined) throw new HostError(`${describeWaitInVain(wait.waitMs, title)}\n${details}`);
  throw new HostError(
    `It needs ${title}, and too few are free.\n${details}\nAdd --wait-for-devices TIME to wait for them.`,
  );
}

function blameHosts(
  holdings: readonly Holding[],
  {states, problems}: Outlook,
  {waitMs}: Wait,
): HostProblem[] {
  const after = waitMs === undefined ? '' : ` after the ${formatDuration(waitMs)} of --wait-for-devices`;
  const unavailable = groupBy(
    states.filter(state => !isAvailable(state)),
    ({host}) => host.listed.name,
  );
  const busy = [...unavailable].map(([host, own]) => ({
    host,
    reason: `its devices are not free${after} (${describeBySlot(own)}).`,
  }));
  const blamed = [...problems, ...busy.filter(({host}) => !problems.some(problem => problem.host === host))];
  if (blamed.length > 0) return blamed;
  return holdings.map(({host}) => ({host: host.listed.name, reason: 'its devices could not be held.'}));
}

/** Resolves once the job holds just these. Otherwise it names the hosts on which it cannot. */
export async function waitForSlots(holdings: readonly Holding[], wait: Wait): Promise<void> {
  const supply: HostSupply = {
    get ready() {
      return holdings.map(({host}) => host).filter(({link}) => link.isUp);
    },
    problems: [],
    expectsHosts: false,
    mayGainHosts: false,
  };
  const demand = theseSlots(holdings.map(({host, slots}) => ({host: host.listed.name, slots})));
  const result = await waitInLine(demand, supply, wait);
  if ('outlook' in result) throw new UnfitHostsError(blameHosts(holdings, result.outlook, wait));
}
