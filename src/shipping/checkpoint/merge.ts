import {basename} from 'node:path';
import {isWithin} from '../../protocol/checkpoint.ts';
import {PART_PREFIX, type TreeEntry} from '../../protocol/files.ts';
import {ancestorsOf} from '../../system/files/tree.ts';
import {groupBy} from '../../text/group-by.ts';

// What a snapshot holds and what a host needs, decided with no I/O. Hosts are never compared with each other, as each
// has only a part of the folder. Each is compared with what it held before, and the changes are applied to the
// snapshot, as they would have been to a shared disk. Paths are raw, and relative to the working folder.

/** As a host lists it. A folder has no stamp. */
export type Listed = TreeEntry & {readonly stamp?: string; readonly hash?: string};

/** A thing in a snapshot. `save` numbers the snapshot that first had this version of it. */
type Item = TreeEntry & {readonly save: number};
export type Snapshot = ReadonlyMap<string, Item>;

/** A thing that a host is known to have had. With no `save`, no snapshot has ever had its content. */
export interface Held {
  readonly stamp: string | undefined;
  readonly save?: number;
}
export type Holding = ReadonlyMap<string, Held>;

/** What the ranks of one host have done to the folder. */
export interface HostChanges {
  readonly host: string;
  readonly holding: Holding;
  readonly written: readonly Listed[];
  readonly deleted: readonly string[];
}

/** A path that several hosts wrote with different content. */
export interface Conflict {
  readonly path: string;
  readonly loser: string;
}

interface Merged {
  readonly snapshot: Snapshot;
  /** The host from which each new version comes. */
  readonly sources: ReadonlyMap<string, string>;
  readonly holdings: ReadonlyMap<string, Holding>;
  readonly conflicts: readonly Conflict[];
}

const isAsHeld = (holding: Holding, {path, stamp}: Listed): boolean =>
  holding.has(path) && holding.get(path)?.stamp === stamp;

export function findChanges(host: string, holding: Holding, listing: readonly Listed[]): HostChanges {
  const present = new Set(listing.map(({path}) => path));
  return {
    host,
    holding,
    written: listing.filter(entry => !isAsHeld(holding, entry)),
    deleted: [...holding.keys()].filter(path => !present.has(path)),
  };
}

export const hasChanges = ({written, deleted}: HostChanges): boolean => written.length + deleted.length > 0;

/** Equal for two looks at the hosts only if nothing has happened between them. */
export const fingerprintOf = (hosts: readonly HostChanges[]): string =>
  JSON.stringify(hosts.map(({written, deleted}) => [written.map(({path, stamp}) => [path, stamp]), deleted]));

/** The paths whose content must be hashed to tell whether hosts agree on it. */
export function findContested(hosts: readonly HostChanges[]): Set<string> {
  const files = hosts.flatMap(({written}) => written).filter(({kind}) => kind === 'file');
  return new Set(
    [...groupBy(files, ({path}) => path)].flatMap(([path, all]) => (all.length > 1 ? path : [])),
  );
}

function isSame(one: Listed, other: Listed): boolean {
  if (one.kind === 'link') return other.kind === 'link' && one.target === other.target;
  if (one.kind === 'folder') return other.kind === 'folder';
  return one === other || (one.hash !== undefined && one.hash === other.hash);
}

/** A folder goes with all that is in it, on whichever host. Deleting an outdated file says nothing of its successor. */
function applyDeletions(before: Snapshot, hosts: readonly HostChanges[]): Map<string, Item> {
  const deleted = new Set<string>();
  for (const {holding, deleted: paths} of hosts) {
    for (const path of paths) {
      const item = before.get(path);
      const held = holding.get(path);
      const wasFolder = held?.stamp === undefined;
      if (item?.kind === 'folder' ? wasFolder : item?.save === held?.save) deleted.add(path);
    }
  }
  const isDeleted = (path: string): boolean => [path, ...ancestorsOf(path)].some(gone => deleted.has(gone));
  return new Map([...before].filter(([path]) => !isDeleted(path)));
}

/** Of the writes to one place, that of the first host stands. */
function chooseWrites(hosts: readonly HostChanges[]): Map<string, {host: string; entry: Listed}> {
  const chosen = new Map<string, {host: string; entry: Listed}>();
  for (const {host, written} of hosts) {
    for (const entry of written) {
      const above = ancestorsOf(entry.path);
      const isBlocked = above.some(path => (chosen.get(path)?.entry.kind ?? 'folder') !== 'folder');
      if (isBlocked || chosen.has(entry.path)) continue;
      for (const path of above)
        if (!chosen.has(path)) chosen.set(path, {host, entry: {kind: 'folder', path, mode: 0o755}});
      chosen.set(entry.path, {host, entry});
    }
  }
  return chosen;
}

/** The hosts are in the order of their ranks. A folder of the result comes before what is in it. */
export function mergeChanges(before: Snapshot, hosts: readonly HostChanges[], save: number): Merged {
  const snapshot = applyDeletions(before, hosts);
  const chosen = chooseWrites(hosts);
  const sources = new Map<string, string>();
  for (const [path, {host, entry}] of chosen) {
    const wasFolder = snapshot.get(path)?.kind === 'folder';
    if (wasFolder && entry.kind === 'folder') continue;
    if (wasFolder) for (const inner of snapshot.keys()) if (isWithin(path, inner)) snapshot.delete(inner);
    snapshot.set(path, {...entry, save});
    sources.set(path, host);
  }
  const conflicts: Conflict[] = [];
  const holdings = new Map<string, Holding>();
  for (const {host, holding, written, deleted} of hosts) {
    const held = new Map(holding);
    for (const path of deleted) held.delete(path);
    for (const entry of written) {
      const winner = chosen.get(entry.path);
      const isTaken = winner !== undefined && isSame(winner.entry, entry);
      held.set(entry.path, {stamp: entry.stamp, save: isTaken ? save : undefined});
      if (!isTaken) conflicts.push({path: entry.path, loser: host});
    }
    holdings.set(host, held);
  }
  return {snapshot, sources, holdings, conflicts};
}

/** What makes a host's folder equal to the snapshot. */
interface Needs {
  /** Files and links that must go. One with a `safeStamp` may be deleted, and any other is moved aside. */
  readonly files: {readonly path: string; readonly safeStamp?: string}[];
  /** The innermost come first. */
  readonly folders: string[];
  readonly lacking: Set<string>;
}

/** Files that a host may have as the snapshot has them, though nothing but their content can show it. */
export const findLookalikes = <Entry extends Listed>(
  snapshot: Snapshot,
  holding: Holding,
  listing: readonly Entry[],
): Entry[] =>
  listing.filter(entry => {
    const item = snapshot.get(entry.path);
    const isKnown = isAsHeld(holding, entry);
    return !isKnown && entry.kind === 'file' && item?.kind === 'file' && item.size === entry.size;
  });

/** `equal` names the lookalikes whose content has proved to be the snapshot's. */
export function findNeeds(
  snapshot: Snapshot,
  holding: Holding,
  listing: readonly Listed[],
  equal: ReadonlySet<string>,
): Needs {
  const needs: Needs = {files: [], folders: [], lacking: new Set(snapshot.keys())};
  for (const entry of listing.toReversed()) {
    const {path, stamp} = entry;
    const item = snapshot.get(path);
    const save = isAsHeld(holding, entry) ? holding.get(path)?.save : undefined;
    const isRight = item && (item.save === save || equal.has(path) || isSameBeyondContent(entry, item));
    if (isRight && item.kind === entry.kind) needs.lacking.delete(path);
    else if (entry.kind === 'folder') needs.folders.push(path);
    else needs.files.push({path, safeStamp: save !== undefined || isOurPart(path) ? stamp : undefined});
  }
  return needs;
}

/** What a restore that was canceled has left of a file. */
const isOurPart = (path: string): boolean => basename(path).startsWith(PART_PREFIX);

const isSameBeyondContent = (entry: Listed, item: Item): boolean =>
  entry.kind !== 'file' && isSame(entry, item);

/** What a host holds once it has all of the snapshot. */
export const holdingOf = (snapshot: Snapshot, listing: readonly Listed[]): Holding =>
  new Map(listing.map(({path, stamp}) => [path, {stamp, save: snapshot.get(path)?.save}]));
