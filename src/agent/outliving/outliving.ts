import type {CallRequest, CallResponse} from '../../protocol/calls.ts';
import type {Write} from '../../protocol/checkpoint.ts';
import type {ResetSnapshot} from '../../protocol/host-facts.ts';
import type {AgentSettings, GangSpec, Report, StopOrder} from '../../protocol/messages.ts';
import type {CrewTerms} from '../../protocol/outliving.ts';
import {ignore} from '../../system/promises.ts';
import {messageOf} from '../../text/errors.ts';
import type {AgentSystem, HostServices} from '../system.ts';
import type {StandIn, Uplink} from '../uplink.ts';
import {decodeSpool, encodeSpool, type SavedSpool} from './saved-spool.ts';
import {Tenure} from './tenure.ts';
import {Transcript} from './transcript.ts';

/** The file may be on a disk that has stalled. */
const FILE_DEADLINE_MS = 60_000;
/** The guard is still at its post, and may have only a second to spare. */
const LISTING_DEADLINE_MS = 500;

interface OutlivingContext {
  readonly system: AgentSystem;
  readonly services: HostServices;
  readonly uplink: Uplink;
  readonly settings: AgentSettings;
  /** What the reset file said last. */
  readonly resetFile: () => ResetSnapshot | undefined;
}

/** An agent's part in `--outlive`. It stands in for the launcher, and hands the attempt to the next one. */
export class Outliving implements StandIn {
  #tenure: Tenure | undefined;
  /** What the agent with this mark has left. */
  #inherited: (SavedSpool & {readonly mark: string}) | undefined;
  #inheritedWrites: Pick<SavedSpool, 'writes' | 'date'> | undefined;
  #lastWrites: Pick<SavedSpool, 'writes' | 'date'> = {writes: [], date: 0};

  constructor(private readonly context: OutlivingContext) {}

  /** Of the checkpoint's files, if it was an earlier agent that saw them written. */
  get inheritedWrites(): Write[] | undefined {
    const {writes, date = 0} = this.#inheritedWrites ?? {};
    const sinceMs = Math.max(0, this.context.system.clock.date() - date);
    return writes?.map(({agoMs, earlierAgoMs, ...write}) => ({
      ...write,
      agoMs: agoMs + sinceMs,
      earlierAgoMs: earlierAgoMs === undefined ? undefined : earlierAgoMs + sinceMs,
    }));
  }

  endsAt(renewedAt: number): number {
    return this.#tenure?.endsAt(renewedAt) ?? -Infinity;
  }

  onReport(report: Report): void {
    this.#tenure?.onReport(report);
  }

  /** For the next attempt. The launcher has all that there is to know of the last. */
  async joinCrew(terms: CrewTerms): Promise<CallResponse<'joinCrew'>> {
    const {system, uplink, settings, resetFile} = this.context;
    this.#tenure?.crew.close();
    uplink.outbox.transcript = this.#inheritedWrites = undefined;
    const tenure = new Tenure(terms, resetFile(), {
      clock: system.clock,
      network: system.crewNetwork,
      heartbeatTimeoutMs: settings.heartbeatTimeoutMs,
      countDropped: () => uplink.outbox.droppedBytes,
      onOver: () => uplink.reviewLease(),
    });
    this.#tenure = tenure;
    void this.#removeInherited();
    return tenure.crew.open();
  }

  leaveCrew(): void {
    this.#tenure?.crew.leave();
  }

  onStop(order: StopOrder): void {
    this.#tenure?.onStop(order);
  }

  onStart(spec: GangSpec): void {
    if (!this.#tenure) return;
    this.#tenure.onStart(spec);
    this.context.uplink.outbox.transcript = new Transcript(spec.gang);
  }

  /** The account of an attempt that the agent with this mark has run: this very one, or one that has ended. */
  async recall({mark, attempt}: CallRequest<'recall'>): Promise<CallResponse<'recall'>> {
    const {settings, uplink} = this.context;
    if (mark !== settings.mark) this.#inherited ??= await this.#readSaved(mark);
    const account = this.#tenure?.account ?? this.#inherited?.account;
    if (account?.attempt === attempt) return account;
    this.leaveCrew();
    uplink.outbox.replay([]);
    return undefined;
  }

  /** The agent is about to stop its ranks, on a signal or for want of a lease. */
  onEnd(signal: string | undefined): void {
    this.#tenure?.onEnd(signal, this.context.uplink.renewedAt);
  }

  /** The ranks are gone, and the watch on their checkpoint is about to end. */
  async noteWrites(): Promise<void> {
    const {system, services} = this.context;
    if (!this.#tenure?.terms.watchesWrites) return;
    const extras = {body: Buffer.alloc(0), signal: new AbortController().signal};
    const listed = Promise.resolve(services.answer('listWrites', {}, extras) as Promise<Write[]>);
    const writes = await system.clock.within(
      LISTING_DEADLINE_MS,
      listed.catch(() => []),
    );
    this.#lastWrites = {writes: writes ?? [], date: system.clock.date()};
  }

  /** Unless a launcher has heard all, what it lacks is saved for the next. */
  async close(isAllHeard: boolean): Promise<void> {
    const {clock} = this.context.system;
    await clock.isDoneWithin(FILE_DEADLINE_MS, isAllHeard ? this.#removeInherited() : this.#save());
    this.#tenure?.crew.close();
  }

  async #save(): Promise<void> {
    const {system, uplink, settings} = this.context;
    const account = this.#tenure?.account;
    const {transcript} = uplink.outbox;
    if (!account || !transcript) return;
    uplink.outbox.close();
    const chunks = encodeSpool({account, transcript, ...this.#lastWrites});
    await (await system.loadSavedSpools()).write(settings.mark, chunks);
  }

  async #readSaved(mark: string): Promise<(SavedSpool & {mark: string}) | undefined> {
    const {system, uplink, settings} = this.context;
    try {
      const bytes = await (await system.loadSavedSpools()).read(mark);
      if (!bytes) return undefined;
      const saved = decodeSpool(bytes);
      this.#inheritedWrites = {writes: saved.writes, date: saved.date};
      uplink.outbox.transcript = saved.transcript;
      uplink.outbox.hold(settings.creditBytes);
      return {...saved, mark};
    } catch (error) {
      uplink.send({
        type: 'warning',
        message: `what its last agent saved cannot be read: ${messageOf(error)}`,
      });
      return undefined;
    }
  }

  async #removeInherited(): Promise<void> {
    const mark = this.#inherited?.mark;
    this.#inherited = undefined;
    if (mark !== undefined) await (await this.context.system.loadSavedSpools()).remove(mark).catch(ignore);
  }
}
