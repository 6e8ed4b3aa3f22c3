import type {AgentLink} from '../../hosts/link.ts';
import {showRawPath, toRawPath} from '../../protocol/files.ts';
import type {Clock} from '../../system/clock.ts';
import {printable} from '../../text/wording.ts';
import {callsTo} from '../host-calls.ts';
import {
  UNWINDING_MS,
  findDoubt,
  isCloseCall,
  withoutDrafts,
  type BadEnd,
  type HostEvidence,
  type SaveEvidence,
  type SeenWrite,
} from './doubts.ts';
import {findEarlierSave} from './earlier-save.ts';
import {listFolder} from './host-folder.ts';
import {mapHosts} from './in-parallel.ts';
import {findChanges, fingerprintOf, hasChanges, type Conflict} from './merge.ts';
import {isLog} from './names.ts';
import {SaveCount, type QuietTime} from './patience.ts';
import {Overtaken, type HostView, type Snapshots} from './snapshots.ts';

/** News of a rank's death takes up to this long to come. */
const NEWS_MS = 400;
/** Between looks at a folder that is still, but not ready. */
const RETRY_MS = 250;

/** How a host is reached, and where the job runs on it. */
export interface Whereabouts {
  readonly host: string;
  readonly link: AgentLink;
  readonly folder: string;
}

/** It has no link if its ranks were lost before this launcher took the job over. */
export type Member = Omit<Whereabouts, 'link'> & {readonly link?: AgentLink};

interface AttemptContext {
  readonly path: string;
  readonly clock: Clock;
  readonly snapshots: Snapshots;
  readonly quiet: QuietTime;
  readonly whereIs: (host: string) => Whereabouts | undefined;
}

export type SnapshotOutcome =
  | {readonly kind: 'unchanged'}
  | {
      readonly kind: 'taken';
      readonly conflicts: readonly Conflict[];
      readonly keepsEarlier: boolean;
      /** It goes only as far as this step, as what came after is in doubt. */
      readonly cut?: {readonly step: number; readonly doubt: string};
    }
  | {readonly kind: 'doubted'; readonly doubt: string};

type View = HostView & HostEvidence;
type Look = SaveEvidence<View>;

/** Takes the snapshots of one attempt: while its ranks run, and when they have ended. */
export class AttemptSnapshots {
  readonly #ends = new Map<string, BadEnd[]>();
  /** The script saves more often than a transfer takes. */
  #stages = false;
  #hasSnapshot = false;

  /** The members are in the order of their ranks. */
  constructor(
    readonly number: number,
    private readonly members: readonly Member[],
    private readonly context: AttemptContext,
  ) {}

  noteEnd(host: string, how: BadEnd['how'], agoMs = 0): void {
    this.#ends.set(host, [...(this.#ends.get(host) ?? []), {at: this.context.clock.now() - agoMs, how}]);
  }

  /** The members whose folders can be seen now. One that was lost may be back with its copy. */
  get reachable(): Whereabouts[] {
    return this.members.flatMap(({host, folder}) => {
      const now = this.context.whereIs(host);
      return now?.link.isUp && now.folder === folder ? now : [];
    });
  }

  /** Waits until the folder is at rest with one whole save. `onDelay` hears why it is not, each time. */
  async takeAtRest(signal: AbortSignal, onDelay: (reason: string) => void): Promise<SnapshotOutcome> {
    const {clock, quiet, snapshots} = this.context;
    const saves = new SaveCount();
    for (let before = await this.#look(true, signal); ;) {
      if (!withoutDrafts(before).some(hasChanges)) return {kind: 'unchanged'};
      await clock.sleep(quiet.ms, signal);
      const look = await this.#look(true, signal);
      const isStill = fingerprintOf(look.hosts) === fingerprintOf(before.hosts);
      const open = findOpenFile(look);
      before = look;
      if (!isStill && open === undefined) {
        quiet.onChange(clock.now());
        onDelay('it never stops changing');
        continue;
      }
      if (open === undefined) saves.note(look.hosts, snapshots.lastSave?.series ?? []);
      const doubt = open ?? findDoubt({...look, lastSave: saves.isEnough ? undefined : look.lastSave});
      if (doubt !== undefined) {
        if (isStill) quiet.onWait();
        onDelay(doubt);
        if (isStill) await clock.sleep(RETRY_MS, signal);
        continue;
      }
      try {
        return await this.#takeWhileRunning(look, this.#hasSnapshot && !saves.isEnough, signal);
      } catch (error) {
        // A host may have had no room for its copy, and the next transfer may do without one.
        this.#stages = error instanceof Overtaken;
        if (!this.#stages) throw error;
        onDelay('the script saves again before its files can be copied');
      }
    }
  }

  /** The ranks are gone, or out of reach. Those that all finished well have left what they meant to. */
  async takeAtEnd(hasSucceeded: boolean, signal: AbortSignal): Promise<SnapshotOutcome> {
    const look = await this.#look(false, signal);
    const isTrusted = hasSucceeded && look.missing.length === 0;
    const views = isTrusted ? look.hosts : withoutDrafts(look);
    if (!views.some(hasChanges)) return {kind: 'unchanged'};
    const doubt = isTrusted ? undefined : findDoubt(look);
    const earlier = doubt === undefined ? undefined : findEarlierSave(look);
    if (doubt !== undefined && !earlier) return {kind: 'doubted', doubt};
    const {snapshots} = this.context;
    const keepsEarlier = !isTrusted && snapshots.current.size > 0 && isCloseCall(views);
    const isUnchanged = (): Promise<boolean> => this.#isAsIn(look, signal);
    const conflicts = await snapshots.take(earlier?.hosts ?? views, {signal, isUnchanged, keepsEarlier});
    const cut = earlier && doubt !== undefined ? {step: earlier.step, doubt} : undefined;
    return {kind: 'taken', conflicts, keepsEarlier, cut};
  }

  async #takeWhileRunning(look: Look, joinsShape: boolean, signal: AbortSignal): Promise<SnapshotOutcome> {
    const {clock, quiet, snapshots} = this.context;
    const views = withoutDrafts(look);
    if (!views.some(hasChanges)) return {kind: 'unchanged'};
    const conflicts = await snapshots.take(views, {
      signal,
      stages: this.#stages,
      joinsShape,
      isUnchanged: () => this.#isAsIn(look, signal),
      // The folder may have been still only because its writer had died. The signal aborts when that is heard of.
      confirm: () => clock.sleep(Math.max(0, look.now + NEWS_MS - clock.now()), signal),
    });
    quiet.onSnapshot();
    this.#hasSnapshot = true;
    return {kind: 'taken', conflicts, keepsEarlier: false};
  }

  async #isAsIn({hosts, isRunning}: Look, signal: AbortSignal): Promise<boolean> {
    return fingerprintOf((await this.#look(isRunning, signal)).hosts) === fingerprintOf(hosts);
  }

  async #look(isRunning: boolean, signal: AbortSignal): Promise<Look> {
    const {path, clock, snapshots} = this.context;
    const hosts = await mapHosts(this.reachable, member => this.#view(member, isRunning, signal));
    const seen = new Set(hosts.map(({host}) => host));
    return {
      root: toRawPath(path),
      now: clock.now(),
      isRunning,
      snapshot: snapshots.current,
      lastSave: snapshots.lastSave,
      hosts,
      missing: this.members.map(({host}) => host).filter(host => !seen.has(host)),
    };
  }

  async #view({host, link, folder}: Whereabouts, isRunning: boolean, signal: AbortSignal): Promise<View> {
    const {path, clock, snapshots} = this.context;
    const place = {host, folder, path, call: callsTo(link, signal)};
    const entries = await listFolder(place);
    const changes = findChanges(host, snapshots.holdingOf(place), entries);
    const reported = await place.call('listWrites', {});
    const now = clock.now();
    const writes = new Map<string, SeenWrite>(
      reported.map(({path, agoMs, earlierAgoMs, ...write}) => [
        path,
        {...write, at: now - agoMs, earlierAt: earlierAgoMs === undefined ? undefined : now - earlierAgoMs},
      ]),
    );
    // A new agent knows nothing of how the ranks of the last one ended.
    const firstLink = this.members.find(member => member.host === host)?.link;
    const hasReturned = firstLink !== link;
    if (hasReturned && firstLink) {
      const lostAgoMs = now - firstLink.heardAt;
      const longPast = (await place.call('clock', {})) - lostAgoMs - UNWINDING_MS;
      for (const entry of changes.written)
        if (entry.kind === 'file' && entry.modifiedMs < longPast && !writes.has(entry.path))
          writes.set(entry.path, {state: 'closed', at: now, isLongPast: true});
    }
    const ends: BadEnd[] = hasReturned ? [{at: now, how: 'killed'}] : (this.#ends.get(host) ?? []);
    const written = changes.written.filter(entry => !isRunning || !isLog(entry.path));
    return {...changes, written, place, entries, writes, ends};
  }
}

function findOpenFile({hosts}: Look): string | undefined {
  for (const {host, writes} of hosts) {
    const [path] = [...writes].find(([path, {state}]) => state === 'open' && !isLog(path)) ?? [];
    if (path !== undefined) return `${printable(showRawPath(path))} on ${host} is open for writing`;
  }
  return undefined;
}
