import type {AgentLink} from '../../hosts/link.ts';
import type {HostPool} from '../../hosts/pool.ts';
import {foldProblems} from '../../plan/host-problems.ts';
import type {Host} from '../../plan/hostfile.ts';
import type {PickRules} from '../../plan/pick.ts';
import type {Selection} from '../../plan/selection.ts';
import type {Run} from '../run.ts';
import {release, shareAll, type Holding} from './holds.ts';
import type {Seeker} from './slots.ts';
import {needsFreeDevices, type DeviceTerms} from './terms.ts';

/** The devices that a job or a batch holds. An agent keeps them for as long as it lives, and a new one takes them anew. */
export class DeviceClaim {
  readonly seeker: Seeker;
  readonly #held = new Map<AgentLink, Holding>();
  /** A wait that is cut short, as by the loss of a host, goes on with the time that it has left. */
  #waitingSince: number | undefined;

  constructor(
    private readonly run: Run,
    private readonly terms: DeviceTerms = {},
    /** So it has from the start, if this launcher takes the job over. */
    private hasHeld = false,
  ) {
    this.seeker = {job: run.id, since: run.clock.date(), parentJob: terms.parentJob};
  }

  /** For `--devices`. It lets the other hosts go, and returns the job as if it had been given the slots that it now holds. */
  async pick<Spec extends {readonly hosts: readonly Host[]; readonly selection: Selection}>(
    rules: PickRules,
    spec: Spec,
    pool: HostPool,
  ): Promise<Spec> {
    const {run, seeker} = this;
    const wait = {
      run,
      seeker,
      waitMs: this.terms.waitMs,
      startedAt: run.clock.now(),
      signal: run.controls.stopping,
    };
    const {waitForAny} = await import('./wait.ts');
    const holdings = await waitForAny(rules, spec.selection, pool, wait);
    this.#note(holdings);
    for (const problem of foldProblems(pool.problems)) run.reporter.warn(problem);
    const hosts = holdings.map(({host, slots}) => ({...host.listed, slots}));
    pool.keepOnly(hosts);
    return {...spec, hosts, selection: {spares: 0, isLocal: false}};
  }

  /** Before anything starts on these slots. Returns the warnings. */
  async secure(wanted: readonly Holding[], signal: AbortSignal): Promise<string[]> {
    const missing = wanted.flatMap(({host, slots}) => {
      const onDevices = slots.filter(slot => slot < host.facts.inventory.devices.length);
      return onDevices.length === 0 || this.#held.has(host.link) ? [] : {host, slots: onDevices};
    });
    if (missing.length === 0) return [];
    const warnings = needsFreeDevices(this.terms)
      ? await this.#waitFor(missing, signal).then(() => [])
      : await shareAll(missing, this.seeker, this.run, signal);
    this.#note(missing);
    return warnings;
  }

  /** With no name, on every host. Ranks that still run keep theirs until they are gone. */
  release(name?: string): void {
    for (const [link, holding] of this.#held) {
      if (name !== undefined && name !== holding.host.listed.name) continue;
      release(holding);
      this.#held.delete(link);
    }
  }

  #note(holdings: readonly Holding[]): void {
    for (const link of this.#held.keys()) if (!link.isUp) this.#held.delete(link);
    for (const holding of holdings) this.#held.set(holding.host.link, holding);
    this.hasHeld = true;
  }

  async #waitFor(holdings: readonly Holding[], signal: AbortSignal): Promise<void> {
    const {run, terms} = this;
    const seeker = {...this.seeker, isReturning: this.hasHeld};
    const startedAt = (this.#waitingSince ??= run.clock.now());
    const {waitForSlots} = await import('./wait.ts');
    await waitForSlots(holdings, {run, seeker, waitMs: terms.waitMs, startedAt, signal});
    this.#waitingSince = undefined;
  }
}
