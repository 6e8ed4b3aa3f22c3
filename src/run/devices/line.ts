import type {PoolHost} from '../../hosts/host-keeper.ts';
import type {AgentLink} from '../../hosts/link.ts';
import type {HostPool} from '../../hosts/pool.ts';
import {foldProblems, type HostProblem} from '../../plan/host-problems.ts';
import {FOREVER_MS} from '../../protocol/lease.ts';
import {ignore} from '../../system/promises.ts';
import {formatDuration} from '../../text/quantities.ts';
import {indent, printable, withoutQuotation} from '../../text/wording.ts';
import type {Run} from '../run.ts';
import type {Demand} from './demands.ts';
import {Lookout} from './lookout.ts';
import {
  describeUnavailable,
  isAvailable,
  nameSlots,
  surveySlots,
  type Seeker,
  type SlotState,
} from './slots.ts';

/** Only the register is read so often. Each agent keeps to its own pace with the tool. */
const PAUSE_MS = {least: 250, perHost: 10, most: 2000};
const NEWS_INTERVAL_MS = 10_000;
const MAX_REASONS = 12;

const pauseAmong = (hostCount: number): number =>
  Math.min(Math.max(PAUSE_MS.least, PAUSE_MS.perHost * hostCount), PAUSE_MS.most);

export type HostSupply = Pick<HostPool, 'ready' | 'problems' | 'expectsHosts' | 'mayGainHosts'>;

/** How things stand for a job that needs free devices. */
export interface Outlook {
  readonly states: readonly SlotState[];
  readonly problems: readonly HostProblem[];
  /** Every host has answered, or has a problem. */
  readonly isComplete: boolean;
}

/** What is free, and what keeps the rest. */
export function describeOutlook({states, problems}: Outlook): string {
  const free = states.filter(isAvailable);
  const reasons = [
    ...describeUnavailable(states),
    ...foldProblems(problems.map(({host, reason}) => ({host, reason: printable(withoutQuotation(reason))}))),
  ];
  return [
    ...(free.length > 0 ? [`${nameSlots(free)}: free`] : []),
    ...reasons.slice(0, MAX_REASONS),
    ...(reasons.length > MAX_REASONS ? ['… `launch devices` shows them all.'] : []),
  ].join('\n');
}

/**
 * A job's place among those that want the same devices. It has a ticket on each host, with the same date on all, and
 * takes no device for which an earlier ticket stands. So all jobs agree on who is next, and a wide one is not starved.
 */
export class Line {
  readonly #lookout: Lookout;
  /** What each host's ticket says. */
  readonly #tickets = new Map<AgentLink, string>();
  #told: {readonly message: string; readonly at: number} | undefined;
  #isStanding = true;
  #hasLooked = false;

  constructor(
    private readonly run: Run,
    private readonly supply: HostSupply,
    private seeker: Seeker,
    private readonly signal: AbortSignal,
  ) {
    this.#lookout = new Lookout(run.clock, signal);
  }

  /** Each look but the first begins with a pause. */
  async look(demand: Pick<Demand, 'slotsOn'>): Promise<Outlook> {
    const {supply} = this;
    if (this.#hasLooked) await this.run.clock.sleep(pauseAmong(supply.ready.length), this.signal);
    this.#hasLooked = true;
    const slotsOn = (host: PoolHost): readonly number[] => {
      const slots = demand.slotsOn(host);
      return typeof slots === 'string' ? [] : slots;
    };
    const asked = supply.ready;
    for (const host of asked) this.#placeTicket(host.link, this.#isStanding ? slotsOn(host) : []);
    await this.#lookout.look(asked.filter(host => slotsOn(host).length > 0));
    const hosts = supply.ready.map(host => ({host, view: this.#lookout.viewOf(host)}));
    const problems = hosts.flatMap(({host, view}) => {
      const slots = demand.slotsOn(host);
      const reason = typeof slots === 'string' ? slots : view?.problem;
      return reason === undefined ? [] : {host: host.listed.name, reason};
    });
    return {
      states: hosts.flatMap(({host, view}) =>
        view ? surveySlots(host, slotsOn(host), view, this.seeker) : [],
      ),
      problems: [...supply.problems, ...problems],
      isComplete: !supply.expectsHosts && hosts.every(({host, view}) => view ?? slotsOn(host).length === 0),
    };
  }

  /** A job that could not use the devices anyway must not keep them from others. Its date stays. */
  standIf(isWorthIt: boolean): void {
    this.#isStanding = isWorthIt;
  }

  goToBack(): void {
    this.seeker = {...this.seeker, since: this.run.clock.date()};
    this.#told = undefined;
  }

  tell(title: string, waitMs: number, outlook: Outlook): void {
    const {clock, reporter} = this.run;
    const limit = waitMs === FOREVER_MS ? '' : ` up to ${formatDuration(waitMs)}`;
    const message = `Waiting${limit} for ${title}.\n${indent(describeOutlook(outlook))}`.trimEnd();
    const told = this.#told;
    if (told && (told.message === message || clock.now() < told.at + NEWS_INTERVAL_MS)) return;
    this.#told = {message, at: clock.now()};
    reporter.emit({type: 'waiting', message});
  }

  leave(): void {
    for (const link of this.#tickets.keys()) this.#placeTicket(link, []);
  }

  #placeTicket(link: AgentLink, slots: readonly number[]): void {
    const {job, since, isReturning} = this.seeker;
    const ticket = slots.length === 0 ? undefined : `${since} ${slots.join()}`;
    if (ticket === this.#tickets.get(link)) return;
    if (ticket === undefined) this.#tickets.delete(link);
    else this.#tickets.set(link, ticket);
    // A host that cannot take a ticket cannot hold a device either, and then says why.
    link.call('standInLine', {job, since, isReturning, slots: [...slots]}).catch(ignore);
  }
}
