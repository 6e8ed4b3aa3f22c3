import {existsSync, readlinkSync, rmSync, rmdirSync, symlinkSync} from 'node:fs';
import {statfs} from 'node:fs/promises';
import {join} from 'node:path';
import {contentBytes, toRawPath} from '../../protocol/files.ts';
import {attempt} from '../../system/files/attempt.ts';
import {chooseEvicted, listCached, type Cached} from '../../system/files/cache-bound.ts';
import {measureTree, removeRawTree, removeTree} from '../../system/files/tree.ts';
import {Pace} from '../../system/pace.ts';
import {ignore} from '../../system/promises.ts';
import {discardTree, manifestPathOf} from './cache-layout.ts';
import {partialManifestPathOf, readManifest, removeManifest} from './copy-manifest.ts';
import {listIdleTrees} from './idle-trees.ts';
import {isInUse, unmarkAll} from './in-use.ts';
import {releaseFolder} from './release.ts';
import {Survey} from './survey.ts';

/** A manifest is without its folder only between two renames, or after a kill there. */
const ORPHAN_AGE_MS = 60 * 60_000;
/** Content that dropped out of trees, and what the launcher keeps when this is also the launch machine. */
const FOLDERS_OF_FILES = ['files', 'store', 'packs'];

interface Evictable extends Cached {
  readonly kind: 'file' | 'tree' | 'environment' | 'copy';
}

/** An environment has too many files to weigh each time, so a link beside it holds the figure. */
const weightPathOf = (prefix: string): string => `${prefix}.bytes`;

async function weighEnvironment(prefix: string): Promise<number> {
  let bytes = 0;
  if (attempt(() => (bytes = Number(readlinkSync(weightPathOf(prefix)))))) return bytes;
  bytes = await measureTree(prefix);
  if (!isInUse(prefix)) attempt(() => symlinkSync(String(bytes), weightPathOf(prefix)));
  return bytes;
}

/** The shipped files that are still in a copy whose agent was killed. */
async function weighAbandoned(folder: string): Promise<number> {
  const survey = new Survey(folder, readManifest(folder));
  const changes = survey.changes();
  while (!(await changes.next()).done);
  return contentBytes(survey.intact);
}

async function listEvictable(cache: string): Promise<Evictable[]> {
  const items = listIdleTrees(cache).map((tree): Evictable => ({...tree, kind: 'tree'}));
  const pace = new Pace();
  for (const folder of FOLDERS_OF_FILES)
    for (const {path, bytes, usedAt, stats} of listCached(join(cache, folder))) {
      if (pace.isDue) await pace.rest();
      items.push({kind: 'file', path, usedAt, bytes: stats.isDirectory() ? await measureTree(path) : bytes});
    }
  for (const {path, usedAt, stats} of listCached(join(cache, 'environments')))
    if (stats.isDirectory() && !isInUse(path))
      items.push({kind: 'environment', path, usedAt, bytes: await weighEnvironment(path)});
  for (const {path, usedAt} of listCached(join(cache, 'copies')))
    if ([manifestPathOf(path), partialManifestPathOf(path)].some(existsSync) && !isInUse(path))
      items.push({kind: 'copy', path, usedAt, bytes: await weighAbandoned(path).catch(() => 0)});
  return items;
}

async function evict(cache: string, {kind, path}: Evictable, pace: Pace): Promise<void> {
  if (kind === 'file') return removeRawTree(toRawPath(path), pace);
  // A job may have begun to use it since it was listed.
  if (isInUse(path)) return;
  if (kind === 'copy') {
    await releaseFolder(path, {isUnasked: true, isEviction: true});
    return;
  }
  await discardTree(cache, path);
  if (kind === 'tree') removeManifest(path);
  else rmSync(weightPathOf(path), {force: true});
}

const listRubbish = (cache: string): string[] =>
  [...listCached(join(cache, 'drafts'))].map(({path}) => path).filter(path => !isInUse(path));

/** Removes what killed agents, and evictions, have left without a use. */
async function tidy(cache: string): Promise<void> {
  for (const path of listRubbish(cache)) {
    await removeTree(path).catch(ignore);
    removeManifest(path);
  }
  for (const {name, path, usedAt} of listCached(join(cache, 'manifests'))) {
    const folders = ['copies', 'trees', 'drafts'].map(kind => join(cache, kind, name.replace(/\+.*/, '')));
    if (Date.now() - usedAt > ORPHAN_AGE_MS && !folders.some(existsSync)) rmSync(path, {force: true});
  }
  for (const {name, path, stats} of listCached(join(cache, 'environments')))
    if (stats.isSymbolicLink() && !name.includes('.') && !existsSync(path)) rmSync(path, {force: true});
}

const totalBytes = (items: readonly Cached[]): number => items.reduce((sum, {bytes}) => sum + bytes, 0);

async function evictAll(cache: string, items: readonly Evictable[]): Promise<void> {
  const pace = new Pace();
  for (const item of items) await evict(cache, item, pace).catch(ignore);
  await tidy(cache);
}

/** Keeps what can be sent again, and is not in use, within the limit. */
export async function trimCache(cache: string, limitBytes: number): Promise<void> {
  await evictAll(cache, chooseEvicted(await listEvictable(cache), limitBytes));
}

/** Gives up as much of the cache as the disk lacks for these bytes. */
export async function makeRoom(cache: string, bytes: number): Promise<void> {
  const disk = await statfs(cache).catch(() => undefined);
  const lacking = disk && disk.blocks > 0 ? bytes - disk.bavail * disk.bsize : 0;
  if (lacking <= 0) return;
  const items = await listEvictable(cache);
  await evictAll(cache, chooseEvicted(items, totalBytes(items) - lacking));
}

/** For an agent that only cleans, and so needs no place in the register. Each folder is made again when needed. */
export function removeEmptyFolders(cache: string): void {
  unmarkAll();
  for (const {path, stats} of listCached(cache)) if (stats.isDirectory()) attempt(() => rmdirSync(path));
}

/** Removes all that can be sent again and is not in use. Returns its bytes. */
export async function clearShipped(cacheFolder: string, isDryRun: boolean): Promise<number> {
  const items = await listEvictable(cacheFolder);
  let bytes = totalBytes(items);
  for (const path of listRubbish(cacheFolder)) bytes += await measureTree(path);
  if (!isDryRun) await evictAll(cacheFolder, items);
  return bytes;
}
