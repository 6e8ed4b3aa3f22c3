import {renameSync} from 'node:fs';
import {join} from 'node:path';
import {contentBytes, type ShippedEntry} from '../../protocol/files.ts';
import {attempt} from '../../system/files/attempt.ts';
import {listCached, type Cached} from '../../system/files/cache-bound.ts';
import {uniqueName} from '../../system/files/cache-folder.ts';
import {hashBytes} from '../../system/files/hash-file.ts';
import {statOf} from '../../system/files/reading.ts';
import {cacheOfTree, manifestPathOf, moveInto} from './cache-layout.ts';
import {readManifest, type Manifest} from './copy-manifest.ts';

// An idle tree is named FAMILY-BYTES-LIST-UNIQUE, so that trees can be chosen and weighed without reading their
// manifests. LIST is the name of the launcher's list if the manifest has all of that, in order, and is else empty.

/** With these, a search of the cache takes a moment, however much is in it. */
const SEARCHED = {trees: 64, manifestBytes: 32 * 1024 ** 2};

/** Trees with the same names at the top are likely to be versions of one project. */
function familyOf(entries: readonly ShippedEntry[]): string {
  const names = entries.filter(({path}) => !path.includes('/')).map(({path}) => path);
  return hashBytes(names.sort().join('/')).slice(0, 8);
}

/** Gives a tree that holds nothing made, and its manifest, to later jobs. Returns whether it has moved. */
export function retireTree(
  folder: string,
  manifest: Manifest,
  listName = '',
  manifestPath = manifestPathOf(folder),
): boolean {
  const name = `${familyOf(manifest)}-${contentBytes(manifest)}-${listName}-${uniqueName()}`;
  const idle = join(cacheOfTree(folder), 'trees', name);
  if (!attempt(() => moveInto(folder, idle))) return false;
  attempt(() => renameSync(manifestPath, manifestPathOf(idle)));
  return true;
}

export const listIdleTrees = (cache: string): Cached[] =>
  [...listCached(join(cache, 'trees'))].map(tree => ({...tree, bytes: Number(tree.name.split('-')[1]) || 0}));

export interface IdleTree {
  readonly path: string;
  readonly manifest: Manifest;
}

/** One whose manifest is the list of this name. */
export function findIdleTree(cache: string, listName: string): IdleTree | undefined {
  for (const {name, path} of listCached(join(cache, 'trees'))) {
    const manifest = name.split('-')[2] === listName ? readManifest(path) : [];
    if (manifest.length > 0) return {path, manifest};
  }
  return undefined;
}

/** The folders of one kind that are most likely to have some of these entries, best first. */
export function* likelyTrees(
  cache: string,
  kind: 'trees' | 'copies',
  entries: readonly ShippedEntry[],
): Generator<string> {
  const family = familyOf(entries);
  const isKin = ({name}: {name: string}): number => Number(name.startsWith(family));
  const trees = [...listCached(join(cache, kind))].sort((a, b) => isKin(b) - isKin(a) || b.usedAt - a.usedAt);
  let count = 0;
  let bytes = 0;
  for (const {path} of trees) {
    const size = statOf(manifestPathOf(path))?.size;
    if (size === undefined) continue;
    yield path;
    bytes += size;
    if (++count === SEARCHED.trees || bytes > SEARCHED.manifestBytes) return;
  }
}
