import {chmodSync, existsSync, lstatSync, mkdirSync, symlinkSync} from 'node:fs';
import {
  contentBytes,
  rawPathBytes,
  showRawPath,
  toRawPath,
  type ListItem,
  type ShippedEntry,
  type ShippedFile,
} from '../../protocol/files.ts';
import {attempt} from '../../system/files/attempt.ts';
import {OWNER_ACCESS, onDisk, removeTree, stampOf, under} from '../../system/files/tree.ts';
import {Pace} from '../../system/pace.ts';
import {ignore, type Cancel} from '../../system/promises.ts';
import {HostError} from '../../text/errors.ts';
import {moveInto, reserveDraft} from './cache-layout.ts';
import {claimIdleTree} from './claim.ts';
import {
  awaitNextTick,
  moveManifest,
  removeManifest,
  withStamp,
  writeManifest,
  type Manifest,
  type Placed,
} from './copy-manifest.ts';
import {FileReceiver} from './file-receiver.ts';
import {FileWriter} from './file-writer.ts';
import {retireTree, type IdleTree} from './idle-trees.ts';
import {copyContent, findHolders, type Holder} from './local-content.ts';
import {mergeInto} from './merge-tree.ts';
import {dropFiles, releaseFolder} from './release.ts';
import {findOnlyTouched} from './touched.ts';

/** An entry that is not in place yet, and where the list has it. */
interface Absent<Entry = ShippedEntry> {
  readonly index: number;
  readonly entry: Entry;
}

/** A copy in the making: an idle tree that is patched where there is one, and else a new one. */
export class Draft {
  /** Whether it differs from what the manifest of a claimed tree says. */
  isChanged = true;
  readonly #folder: string;
  readonly #root: string;
  readonly #unmark: Cancel;
  readonly #tree: ShippedEntry[] = [];
  /** What is in place, each where `#tree` has it. */
  #placed: (Placed | undefined)[] = [];
  /** The files that are being sent, by their hashes. */
  readonly #awaited = new Map<string, Absent<ShippedFile>>();
  /** Files with the same content as one of those. */
  readonly #twins: Absent<ShippedFile>[] = [];
  readonly #receiver = new FileReceiver<ShippedFile>({
    begin: file => new FileWriter(this.#pathOf(file), file),
    onWhole: (file, _, stamp) => {
      const awaited = this.#awaited.get(file.hash);
      if (awaited) this.#placed[awaited.index] = withStamp(file, stamp);
    },
  });

  /** `base` is the idle tree whose manifest the list refers to. */
  constructor(
    private readonly cache: string,
    private readonly listName?: string,
    private readonly base?: IdleTree,
  ) {
    const {folder, unmark} = reserveDraft(cache);
    this.#folder = folder;
    this.#root = toRawPath(folder);
    this.#unmark = unmark;
  }

  list(items: readonly ListItem[]): void {
    const entriesOf = (item: ListItem): Manifest =>
      Array.isArray(item) ? (this.base?.manifest.slice(...item) ?? []) : [item];
    for (const item of items) for (const entry of entriesOf(item)) this.#tree.push(entry);
  }

  /** The name of the list, if this manifest has all of it. */
  nameFor(manifest: Manifest): string | undefined {
    return manifest.length === this.#tree.length ? this.listName : undefined;
  }

  /** Puts in all that this host has. Returns the files whose content must be sent, by their places in the list. */
  async fill(signal: AbortSignal): Promise<{missing: number[]; bytes: number}> {
    const claim = await claimIdleTree(this.#folder, this.#tree, this.base, signal);
    if (!claim) mkdirSync(this.#folder, {recursive: true, mode: OWNER_ACCESS});
    this.#placed = claim?.placed ?? new Array<Placed | undefined>(this.#tree.length);
    const absent: Absent[] = [];
    this.#tree.forEach((entry, index) => this.#placed[index] ?? absent.push({index, entry}));
    this.isChanged = !claim?.isManifestTrue || absent.length > 0;
    const holders = await this.#findHolders(absent, signal);
    const pace = new Pace(signal);
    for (const {index, entry} of absent) {
      if (pace.isDue) await pace.rest();
      if (entry.kind !== 'file') {
        this.#placed[index] = this.#make(entry);
        continue;
      }
      const holder = holders.get(entry.hash);
      if (holder && (await this.#copy(holder, {index, entry}, signal))) continue;
      if (this.#awaited.has(entry.hash)) this.#twins.push({index, entry});
      else this.#awaited.set(entry.hash, {index, entry});
    }
    const awaited = [...this.#awaited.values()];
    const files = awaited.map(({entry}) => entry);
    await this.#receiver.take(files, Buffer.alloc(0));
    return {missing: awaited.map(({index}) => index), bytes: contentBytes(files)};
  }

  /** The content of the missing files, one after another, cut anywhere. */
  receive(bytes: Buffer): Promise<void> {
    return this.#receiver.take([], bytes);
  }

  /** Makes this the copy at `folder`. If there is one, what was made in it stays, and the rest is filled in. */
  async commit(folder: string, signal: AbortSignal): Promise<Manifest> {
    await this.receive(Buffer.alloc(0));
    if (!this.#receiver.isComplete) throw new HostError('not all of the files arrived.');
    await this.#copyTwins(signal);
    let manifest = this.#listPlaced();
    await dropFiles(folder, await findOnlyTouched(folder, this.#tree, signal));
    if (await releaseFolder(folder)) {
      this.#placed = [];
      this.isChanged = true;
      manifest = await mergeInto(this.#folder, folder, manifest);
    }
    if (this.isChanged) writeManifest(this.#folder, manifest);
    await awaitNextTick(this.#folder);
    // The manifest goes first, since a copy without one would be kept whole.
    moveManifest(this.#folder, folder);
    if (!existsSync(folder)) moveInto(this.#folder, folder);
    return manifest;
  }

  /** If it never became a copy, the files that did arrive serve the next attempt. */
  async close(): Promise<void> {
    await this.#receiver.close();
    const manifest = existsSync(this.#folder) ? this.#listPlaced() : [];
    if (manifest.some(({kind}) => kind === 'file') && attempt(() => writeManifest(this.#folder, manifest)))
      retireTree(this.#folder, manifest);
    await removeTree(this.#folder).catch(ignore);
    removeManifest(this.#folder);
    this.#unmark();
  }

  #pathOf({path}: ShippedEntry): string {
    return under(this.#root, path);
  }

  #listPlaced(): Placed[] {
    return this.#placed.filter(entry => entry !== undefined);
  }

  async #findHolders(absent: readonly Absent[], signal: AbortSignal): Promise<Map<string, Holder>> {
    const files = absent.flatMap(({entry}) => (entry.kind === 'file' ? entry : []));
    const hashes = new Set(files.map(({hash}) => hash));
    // Most files are ruled out by their size, which costs far less to look up.
    const sizes = new Set(files.map(({size}) => size));
    const own = new Map<string, Holder>();
    for (const entry of hashes.size === 0 ? [] : this.#placed)
      if (entry?.kind === 'file' && sizes.has(entry.size) && hashes.delete(entry.hash))
        own.set(entry.hash, {source: this.#pathOf(entry), stamp: entry.stamp});
    return new Map([...own, ...(await findHolders(this.cache, this.#tree, hashes, signal))]);
  }

  #make(entry: Exclude<ShippedEntry, ShippedFile>): Placed {
    const path = onDisk(this.#pathOf(entry));
    if (entry.kind === 'link') {
      symlinkSync(rawPathBytes(entry.target), path);
      return withStamp(entry, stampOf(lstatSync(path)));
    }
    mkdirSync(path);
    chmodSync(path, entry.mode | OWNER_ACCESS);
    return entry;
  }

  async #copy(holder: Holder, {index, entry}: Absent<ShippedFile>, signal: AbortSignal): Promise<boolean> {
    const stamp = await copyContent(holder, this.#pathOf(entry), entry, signal);
    if (stamp !== undefined) this.#placed[index] = withStamp(entry, stamp);
    return stamp !== undefined;
  }

  async #copyTwins(signal: AbortSignal): Promise<void> {
    const pace = new Pace(signal);
    for (const twin of this.#twins) {
      if (pace.isDue) await pace.rest();
      const sent = this.#placed[this.#awaited.get(twin.entry.hash)?.index ?? -1];
      if (!sent || !(await this.#copy({source: this.#pathOf(sent), stamp: sent.stamp}, twin, signal)))
        throw new HostError(
          `${showRawPath(twin.entry.path)} could not be written in ${this.cache}. Free some space there.`,
        );
    }
  }
}
