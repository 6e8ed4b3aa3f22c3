import {chmodSync, lstatSync, mkdirSync, renameSync} from 'node:fs';
import {join} from 'node:path';
import {toRawPath, type ShippedEntry} from '../../protocol/files.ts';
import {attempt} from '../../system/files/attempt.ts';
import {OWNER_ACCESS, onDisk, removeRawTree, stampFile, stampOf, under} from '../../system/files/tree.ts';
import {Lookup} from '../../system/lookup.ts';
import {Pace} from '../../system/pace.ts';
import {cacheOfTree, moveInto} from './cache-layout.ts';
import {moveManifest, readManifest, withStamp, type Manifest, type Placed} from './copy-manifest.ts';
import {likelyTrees, type IdleTree} from './idle-trees.ts';
import {Survey} from './survey.ts';

/** What an idle tree has given to a draft. */
interface Claim {
  /** The entries that are in place, each where the wanted list has it. */
  readonly placed: (Placed | undefined)[];
  /** The manifest that came with the tree lists just these, in this order. */
  readonly isManifestTrue: boolean;
}

function hasSameContent(old: Placed, entry: ShippedEntry): boolean {
  if (old.kind === 'file') return entry.kind === 'file' && entry.hash === old.hash;
  if (old.kind === 'link') return entry.kind === 'link' && entry.target === old.target;
  return entry.kind === 'folder';
}

function hasSameModeAndTime(old: Placed, entry: ShippedEntry): boolean {
  if (old.kind === 'link' || entry.kind === 'link') return true;
  if (old.kind === 'file' && entry.kind === 'file' && old.modifiedMs !== entry.modifiedMs) return false;
  return old.mode === entry.mode;
}

async function setModeAndTime(path: string, entry: ShippedEntry): Promise<Placed> {
  if (entry.kind === 'folder') {
    chmodSync(onDisk(path), entry.mode | OWNER_ACCESS);
    return entry;
  }
  if (entry.kind === 'file') await stampFile(path, entry);
  return withStamp(entry, stampOf(lstatSync(onDisk(path))));
}

/** Removes all that is not provably as it was shipped, and returns the rest. */
async function verify(folder: string, manifest: Manifest, signal: AbortSignal): Promise<Placed[]> {
  const survey = new Survey(folder, manifest, {isIdle: true});
  const pace = new Pace(signal);
  for await (const {path, source, shippedMode} of survey.changes(signal)) {
    if (path === '') chmodSync(folder, OWNER_ACCESS);
    else if (shippedMode === undefined) await removeRawTree(source, pace);
    else chmodSync(onDisk(source), shippedMode);
  }
  return survey.intact;
}

/** Another branch, or another task, may want this content again, so files go among the loose ones. */
async function setAside(folder: string, unwanted: readonly Placed[], pace: Pace): Promise<void> {
  if (unwanted.length === 0) return;
  const cache = cacheOfTree(folder);
  const root = toRawPath(folder);
  attempt(() => mkdirSync(join(cache, 'files'), {recursive: true}));
  for (const old of unwanted.toReversed()) {
    const path = under(root, old.path);
    if (old.kind === 'file') attempt(() => renameSync(onDisk(path), join(cache, 'files', old.hash)));
    await removeRawTree(path, pace);
  }
}

async function prune(
  folder: string,
  manifest: Manifest,
  tree: readonly ShippedEntry[],
  signal: AbortSignal,
): Promise<Claim> {
  const root = toRawPath(folder);
  const wanted = new Lookup(tree, ({path}) => path);
  const placed = new Array<Placed | undefined>(tree.length);
  const unwanted: Placed[] = [];
  const outdated: {index: number; entry: ShippedEntry}[] = [];
  const intact = await verify(folder, manifest, signal);
  for (const old of intact) {
    const index = wanted.indexOf(old.path);
    const entry = tree[index];
    if (!entry || !hasSameContent(old, entry)) unwanted.push(old);
    else if (hasSameModeAndTime(old, entry)) placed[index] = old;
    else outdated.push({index, entry});
  }
  for (const {index, entry} of outdated) {
    signal.throwIfAborted();
    placed[index] = await setModeAndTime(under(root, entry.path), entry);
  }
  await setAside(folder, unwanted, new Pace(signal));
  return {
    placed,
    isManifestTrue:
      manifest.length === placed.length && manifest.every((old, index) => placed[index] === old),
  };
}

function* listCandidates(
  cache: string,
  tree: readonly ShippedEntry[],
  base: IdleTree | undefined,
): Generator<IdleTree> {
  if (base) yield base;
  for (const path of tree.length === 0 ? [] : likelyTrees(cache, 'trees', tree))
    yield {path, manifest: readManifest(path)};
}

/**
 * Moves to `folder` the first idle tree of which at least half is wanted, and leaves only that part in it. Of agents
 * that choose the same tree, only one can rename it.
 */
export async function claimIdleTree(
  folder: string,
  tree: readonly ShippedEntry[],
  base: IdleTree | undefined,
  signal: AbortSignal,
): Promise<Claim | undefined> {
  const wanted = new Lookup(tree, ({path}) => path);
  const pace = new Pace(signal);
  for (const {path: idle, manifest} of listCandidates(cacheOfTree(folder), tree, base)) {
    if (pace.isDue) await pace.rest();
    const shared = manifest.filter(({path}) => wanted.indexOf(path) !== -1).length;
    if (shared === 0 || shared < manifest.length / 2 || !attempt(() => moveInto(idle, folder))) continue;
    const hasManifest = attempt(() => moveManifest(idle, folder));
    const {placed, isManifestTrue} = await prune(folder, manifest, tree, signal);
    return {placed, isManifestTrue: hasManifest && isManifestTrue};
  }
  return undefined;
}
