import {lstat} from 'node:fs/promises';
import {join} from 'node:path';
import {isWithin} from '../../protocol/checkpoint.ts';
import {contentBytes, quoteRawPath, toRawPath} from '../../protocol/files.ts';
import {digestOf} from '../../system/files/file-state.ts';
import {describeEntry, onDisk, under, type Found} from '../../system/files/tree.ts';
import {HostError} from '../../text/errors.ts';
import type {HostEntry} from '../host-listing.ts';
import {mergeTrees} from '../manifest.ts';
import type {Transfers} from '../transfers.ts';
import {sendFiles} from '../upload.ts';
import {digestEntries, listFolder, type HostFolder} from './host-folder.ts';
import {findLookalikes, findNeeds, holdingOf} from './merge.ts';
import type {Snapshots} from './snapshots.ts';

/** In a host's copy, for the files of the checkpoint folder that are in no snapshot. */
const ASIDE = 'launch-set-aside';

/** Makes hosts' folders equal to the snapshot, before one attempt. */
export class Restore {
  readonly aside: string;
  readonly #digests = new Map<string, Promise<string | undefined>>();

  constructor(
    private readonly snapshots: Snapshots,
    private readonly transfers: Transfers,
    attempt: number,
    private readonly signal: AbortSignal,
  ) {
    this.aside = join(ASIDE, `before-attempt-${attempt}`);
  }

  /** Tells `onAside` how many files it has moved there, even if it then fails. */
  async giveTo(place: HostFolder, onAside: (count: number) => void): Promise<void> {
    const {snapshots, aside} = this;
    const {current} = snapshots;
    const {call, folder} = place;
    const listing = await listFolder(place);
    const holding = snapshots.holdingOf(place);
    const equal = await this.#findEqual(place, findLookalikes(current, holding, listing));
    const {files, folders, lacking} = findNeeds(current, holding, listing, equal);
    if (files.length + folders.length > 0)
      onAside((await call('clearCheckpoint', {folder, files, folders, aside})).length);
    const root = toRawPath(place.path);
    const wanted = [...lacking].filter(path => isWithin(root, path));
    if (wanted.length > 0) await this.#send(place, wanted);
    const isUntouched = wanted.length + files.length + folders.length === 0;
    const given = isUntouched ? listing : await listFolder(place);
    this.#check(given, root);
    snapshots.noteHolding(place, holdingOf(current, given));
  }

  #sourceOf(path: string): string {
    return under(toRawPath(this.snapshots.store.current ?? ''), path);
  }

  async #findEqual({call}: HostFolder, lookalikes: readonly HostEntry[]): Promise<Set<string>> {
    const equal = new Set<string>();
    for (const [path, theirs] of await digestEntries(call, lookalikes)) {
      const ours = this.#digests.get(path) ?? digestOf(this.#sourceOf(path), this.signal);
      this.#digests.set(path, ours);
      if ((await ours) === theirs) equal.add(path);
    }
    return equal;
  }

  async #send({call, folder}: HostFolder, paths: readonly string[]): Promise<void> {
    const entries: Found[] = [];
    for (const path of paths) {
      const source = this.#sourceOf(path);
      const entry = describeEntry(source, path, await lstat(onDisk(source)));
      if (entry) entries.push(entry);
    }
    const bytes = contentBytes(entries);
    await this.transfers.track(bytes, onSent => sendFiles(call, mergeTrees(entries), folder, onSent));
  }

  #check(given: readonly HostEntry[], root: string): void {
    const entries = new Map(given.map(entry => [entry.path, entry]));
    for (const item of this.snapshots.current.values()) {
      const entry = entries.get(item.path);
      const isRight =
        entry?.kind === 'file' && item.kind === 'file' ? entry.size === item.size : entry?.kind === item.kind;
      if (!isRight && isWithin(root, item.path))
        throw new HostError(`${quoteRawPath(item.path)} is not as the snapshot had it.`);
    }
  }
}

/** Whether an earlier job's copy holds a file that was written after all of the snapshot's. */
export async function hasNewerFiles(place: HostFolder, job: string, {current}: Snapshots): Promise<boolean> {
  const timeOf = (entry: {kind: string; modifiedMs?: number}): number => Math.round(entry.modifiedMs ?? 0);
  const newest = [...current.values()].reduce((latest, item) => Math.max(latest, timeOf(item)), 0);
  for (const {path: folder} of await place.call('findCopies', {prefix: job})) {
    if (!folder.endsWith(`@${place.host}`)) continue;
    if ((await listFolder({...place, folder})).some(entry => timeOf(entry) > newest + 1)) return true;
  }
  return false;
}
