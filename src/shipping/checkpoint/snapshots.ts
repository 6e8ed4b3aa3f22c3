import {deserialize, serialize} from 'node:v8';
import {toRawPath} from '../../protocol/files.ts';
import {lstatOf} from '../../system/files/reading.ts';
import {onDisk, under} from '../../system/files/tree.ts';
import {Pace} from '../../system/pace.ts';
import {ignore} from '../../system/promises.ts';
import {HostError} from '../../text/errors.ts';
import {download} from '../download.ts';
import type {HostEntry} from '../host-listing.ts';
import type {Transfers} from '../transfers.ts';
import {doForEach, mapHosts} from './in-parallel.ts';
import {nextShape, shapeOfSave, type SaveShape} from './save-shape.ts';
import {digestEntries, listFolder, type HostFolder} from './host-folder.ts';
import {
  findContested,
  mergeChanges,
  type Conflict,
  type Held,
  type Holding,
  type HostChanges,
  type Snapshot,
} from './merge.ts';
import type {StartingPoint} from './starting-point.ts';
import type {SnapshotStore} from './store.ts';

export const HOSTS_AT_A_TIME = 16;

/** What a host's folder was like at one moment. */
export interface HostView extends HostChanges {
  readonly place: HostFolder;
  readonly entries: readonly HostEntry[];
}

interface Taking {
  readonly signal: AbortSignal;
  /** Whether all hosts are still as their views show them. */
  readonly isUnchanged: () => Promise<boolean>;
  /** Each host first copies the new files, which is quicker than a transfer. */
  readonly stages?: boolean;
  readonly keepsEarlier?: boolean;
  /** The hosts that saved for the last snapshot have the same ranks now, and are still expected to save. */
  readonly joinsShape?: boolean;
  /** The last chance to give the snapshot up, by throwing. */
  readonly confirm?: () => Promise<void>;
}

/** The hosts changed their folders before all had come. */
export class Overtaken extends HostError {
  constructor() {
    super('it changed during the transfer');
  }
}

/** Without these, a launcher that takes over would take what a host was given for what its ranks have written. */
interface Notes {
  readonly current: Snapshot;
  readonly lastSave: SaveShape | undefined;
  readonly holdings: ReadonlyMap<string, Holding>;
  readonly saves: number;
  readonly firstOpenAttempt: number;
}

const keyOf = ({host, folder}: Pick<HostFolder, 'host' | 'folder'>): string => `${host} ${folder}`;

/** The newest whole snapshot, and what each host is known to hold of it. */
export class Snapshots {
  current: Snapshot;
  lastSave: SaveShape | undefined;
  /** No more snapshots are taken of the attempts before it. */
  firstOpenAttempt = 0;
  /** By the host's working folder, since one that comes back without that gets another. */
  #holdings = new Map<string, Holding>();
  #saves = 0;

  constructor(
    readonly store: SnapshotStore,
    private readonly transfers: Transfers,
    start: StartingPoint | undefined,
    private readonly keepsNotes = false,
  ) {
    this.current = new Map(start?.entries.map(entry => [entry.path, {...entry, save: 0}]));
    this.lastSave = start?.shape;
  }

  holdingOf(place: Pick<HostFolder, 'host' | 'folder'>): Holding {
    return this.#holdings.get(keyOf(place)) ?? new Map();
  }

  noteHolding(place: HostFolder, holding: Holding): void {
    this.#holdings.set(keyOf(place), holding);
  }

  /** Before and after the hosts are given the snapshot. */
  async saveNotes(): Promise<void> {
    const {current, lastSave, firstOpenAttempt} = this;
    const notes = {current, lastSave, firstOpenAttempt, holdings: this.#holdings, saves: this.#saves};
    await this.#writeNotes(notes, 'current');
  }

  async reopen(): Promise<void> {
    this.#adopt(deserialize(await this.store.reopen()) as Notes);
  }

  async #writeNotes(notes: Notes, of: 'current' | 'next'): Promise<void> {
    if (this.keepsNotes) await this.store.writeNotes(serialize(notes), of);
  }

  #adopt({current, lastSave, holdings, saves, firstOpenAttempt}: Notes): void {
    this.firstOpenAttempt = firstOpenAttempt;
    this.current = current;
    this.lastSave = lastSave;
    this.#holdings = new Map(holdings);
    this.#saves = saves;
  }

  /** What has been removed from the snapshot on this machine counts as newly written on the hosts that hold it. */
  async noticeLosses(): Promise<void> {
    const folder = toRawPath(this.store.current ?? '');
    const lost = new Map<string, number>();
    const pace = new Pace();
    for (const {path, save} of this.current.values()) {
      if (pace.isDue) await pace.rest();
      if (!lstatOf(onDisk(under(folder, path)))) lost.set(path, save);
    }
    if (lost.size === 0) return;
    const isLost = ([path, {save}]: [string, Held]): boolean => lost.has(path) && lost.get(path) === save;
    for (const [key, holding] of this.#holdings)
      this.#holdings.set(key, new Map([...holding].filter(held => !isLost(held))));
    this.current = new Map([...this.current].filter(([path]) => !lost.has(path)));
  }

  /** Brings the changes here, and makes them the snapshot. If it throws, the last one stands. */
  async take(seen: readonly HostView[], taking: Taking): Promise<readonly Conflict[]> {
    const {signal, isUnchanged, stages, keepsEarlier = false} = taking;
    const check = async (work: Promise<unknown>): Promise<void> => {
      // What failed only because a file went away is no failure.
      await work.catch(ignore);
      if (!(await isUnchanged())) throw new Overtaken();
      await work;
    };
    try {
      let views = seen;
      if (stages) {
        const staged = mapHosts(seen, stage);
        await check(staged);
        views = await staged;
      }
      const contested = findContested(views);
      const merged = mergeChanges(
        this.current,
        await mapHosts(views, view => withHashes(view, contested)),
        ++this.#saves,
      );
      const {current: before = ''} = this.store;
      const sourceOf = (path: string): string | undefined =>
        merged.sources.has(path) ? undefined : under(toRawPath(before), path);
      await this.store.begin([...merged.snapshot.values()], {sourceOf, areShared: true}, signal);
      const brought = doForEach(views, view => this.#bring(view, merged.sources, signal), HOSTS_AT_A_TIME);
      await (stages ? brought : check(brought));
      const holdings = new Map(this.#holdings);
      for (const {host, place} of seen) holdings.set(keyOf(place), merged.holdings.get(host) ?? new Map());
      const lastSave = nextShape(this.lastSave, shapeOfSave(seen), taking.joinsShape ?? false);
      const {firstOpenAttempt} = this;
      const notes = {current: merged.snapshot, lastSave, holdings, firstOpenAttempt, saves: this.#saves};
      await this.#writeNotes(notes, 'next');
      await taking.confirm?.();
      await this.store.commit(keepsEarlier);
      this.#adopt(notes);
      await this.store.noteShape(this.lastSave);
      return merged.conflicts;
    } finally {
      await this.store.discard().catch(ignore);
      if (stages) await mapHosts(seen, unstage).catch(ignore);
    }
  }

  async #bring(view: HostView, sources: ReadonlyMap<string, string>, signal: AbortSignal): Promise<void> {
    const {host, place, entries, written} = view;
    const wanted = new Set(
      written.flatMap(({kind, path}) => (kind === 'file' && sources.get(path) === host ? path : [])),
    );
    if (wanted.size === 0) return;
    const files = entries.filter(({path}) => wanted.has(path));
    const {problems} = await download(place.call, files, this.store.draft, {
      transfers: this.transfers,
      signal,
    });
    if (problems[0] !== undefined) throw new HostError(`${host}: ${problems[0]}`);
    if (files.length < wanted.size) throw new HostError(`${host}: its temporary copy has lost files`);
  }
}

/** The same view, with its files to be read from a copy that no rank can change. */
async function stage(view: HostView): Promise<HostView> {
  const {place, written} = view;
  const paths = written.filter(({kind}) => kind === 'file').map(({path}) => path);
  if (paths.length === 0) return view;
  const folder = await place.call('stageFiles', {folder: place.folder, paths});
  return {...view, entries: await listFolder({...place, folder})};
}

const unstage = ({place}: HostView): Promise<string> =>
  place.call('stageFiles', {folder: place.folder, paths: []});

async function withHashes(view: HostView, contested: ReadonlySet<string>): Promise<HostChanges> {
  const files = view.entries.filter(({kind, path}) => kind === 'file' && contested.has(path));
  const hashes = await digestEntries(view.place.call, files);
  return {...view, written: view.written.map(entry => ({...entry, hash: hashes.get(entry.path)}))};
}
