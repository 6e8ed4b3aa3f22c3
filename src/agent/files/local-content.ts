import {constants, lstatSync, readFileSync, unlinkSync} from 'node:fs';
import {copyFile} from 'node:fs/promises';
import {join} from 'node:path';
import {showRawPath, toRawPath, type ShippedEntry, type ShippedFile} from '../../protocol/files.ts';
import {attempt} from '../../system/files/attempt.ts';
import {listCached} from '../../system/files/cache-bound.ts';
import {hashFile} from '../../system/files/hash-file.ts';
import {lstatOf} from '../../system/files/reading.ts';
import {SMALL_FILE_BYTES, onDisk, stampFile, stampOf, under} from '../../system/files/tree.ts';
import {Pace} from '../../system/pace.ts';
import {readManifest} from './copy-manifest.ts';
import {FileWriter} from './file-writer.ts';
import {likelyTrees} from './idle-trees.ts';
import {isInMemory} from './mapped-writes.ts';

/** A file on this host that had some content when it had this stamp. A loose file has no stamp. */
export interface Holder {
  readonly source: string;
  readonly stamp?: string;
}

function isUntouched({source, stamp}: Holder, size: number): boolean {
  const stats = lstatOf(onDisk(source));
  return stats?.isFile() === true && stats.size === size && (stamp === undefined || stamp === stampOf(stats));
}

/** Finds content by its hash: in idle trees, among the loose files, and in the copies of other jobs. */
export async function findHolders(
  cache: string,
  tree: readonly ShippedEntry[],
  hashes: ReadonlySet<string>,
  signal: AbortSignal,
): Promise<Map<string, Holder>> {
  const holders = new Map<string, Holder>();
  if (hashes.size === 0) return holders;
  const pace = new Pace(signal);
  for (const folder of [...likelyTrees(cache, 'trees', tree), ...likelyTrees(cache, 'copies', tree)]) {
    const root = toRawPath(folder);
    for (const entry of readManifest(folder)) {
      if (pace.isDue) await pace.rest();
      if (entry.kind !== 'file' || !hashes.has(entry.hash) || holders.has(entry.hash)) continue;
      const holder = {source: under(root, entry.path), stamp: entry.stamp};
      if (isUntouched(holder, entry.size)) holders.set(entry.hash, holder);
    }
    if (holders.size === hashes.size) return holders;
  }
  for (const {name, path} of listCached(join(cache, 'files'))) {
    if (pace.isDue) await pace.rest();
    if (hashes.has(name) && !holders.has(name)) holders.set(name, {source: toRawPath(path)});
  }
  return holders;
}

function copySmall({source}: Holder, target: string, file: ShippedFile): string {
  const writer = new FileWriter(target, file);
  try {
    writer.write(readFileSync(onDisk(source)));
    return writer.finish();
  } catch (error) {
    writer.abandon();
    throw error;
  }
}

async function copyLarge(
  holder: Holder,
  target: string,
  file: ShippedFile,
  signal: AbortSignal,
): Promise<string> {
  await copyFile(onDisk(holder.source), onDisk(target), constants.COPYFILE_FICLONE);
  const isProven =
    holder.stamp !== undefined && isUntouched(holder, file.size) && !isInMemory(showRawPath(target));
  if (!isProven && (await hashFile(onDisk(target), file.size, signal)) !== file.hash)
    throw new Error('it has changed');
  await stampFile(target, file);
  return stampOf(lstatSync(onDisk(target)));
}

/** Returns the stamp of the new file, or nothing if the content must be sent after all. It never makes a hard link. */
export async function copyContent(
  holder: Holder,
  target: string,
  file: ShippedFile,
  signal: AbortSignal,
): Promise<string | undefined> {
  if (!isUntouched(holder, file.size)) return undefined;
  try {
    return file.size > SMALL_FILE_BYTES
      ? await copyLarge(holder, target, file, signal)
      : copySmall(holder, target, file);
  } catch {
    attempt(() => unlinkSync(onDisk(target)));
    signal.throwIfAborted();
    return undefined;
  }
}
