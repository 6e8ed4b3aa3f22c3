import {toRawPath, type SafeFile, type ShippedEntry} from '../../protocol/files.ts';
import {digestOf} from '../../system/files/file-state.ts';
import {lstatOf} from '../../system/files/reading.ts';
import {onDisk, stampOf, under} from '../../system/files/tree.ts';
import {Pace} from '../../system/pace.ts';
import {readManifest} from './copy-manifest.ts';

/**
 * The files of a copy that `tree` edits or lacks, and that were touched there but still hold what was shipped, as
 * after a `chmod`. Their stamps would make them pass for results, and keep the edit out.
 */
export async function findOnlyTouched(
  folder: string,
  tree: readonly ShippedEntry[],
  signal: AbortSignal,
): Promise<SafeFile[]> {
  const placed = readManifest(folder);
  if (placed.length === 0) return [];
  const wanted = new Map(tree.map(entry => [entry.path, entry.kind === 'file' ? entry.hash : undefined]));
  const touched: SafeFile[] = [];
  const pace = new Pace(signal);
  for (const entry of placed) {
    if (entry.kind !== 'file' || wanted.get(entry.path) === entry.hash) continue;
    if (pace.isDue) await pace.rest();
    const source = under(toRawPath(folder), entry.path);
    const stats = lstatOf(onDisk(source));
    if (!stats?.isFile() || stats.size !== entry.size) continue;
    const stamp = stampOf(stats);
    if (stamp === entry.stamp) continue;
    if ((await digestOf(source, signal)) === entry.hash) touched.push({path: entry.path, stamp});
  }
  return touched;
}
