import {realpath} from 'node:fs/promises';
import {basename, dirname, relative, resolve} from 'node:path';
import {contentBytes, quoteRawPath, toRawPath} from '../protocol/files.ts';
import {ancestorsOf, walkInSteps, type Found, type TreeFilter} from '../system/files/tree.ts';
import {UsageError, codeOf, messageOf} from '../text/errors.ts';
import {formatSize} from '../text/quantities.ts';

const MAX_ENTRIES = 200_000;
const LARGEST_SHOWN = 5;

export const isOutside = (relativePath: string): boolean => /^\.\.(\/|$)/.test(relativePath);

/** An input keeps its place in the working folder. One from elsewhere goes to the top, under its own name. */
export function placeOfInput(root: string, input: string): string {
  const path = relative(root, resolve(root, input));
  return isOutside(path) ? basename(path) : path;
}

/** Of all that is in a folder. A link that is named itself is followed: it is its content that is wanted. */
export async function listTree(
  source: string,
  path: string,
  signal: AbortSignal,
  filter?: TreeFilter,
): Promise<Found[]> {
  const entries: Found[] = [];
  try {
    for await (const found of walkInSteps(toRawPath(await realpath(source)), toRawPath(path), filter)) {
      signal.throwIfAborted();
      if (entries.push(...found.filter(entry => entry.path !== '')) > MAX_ENTRIES)
        throw new Error(
          `it holds over ${MAX_ENTRIES} files. Leave some out in .launchignore, or pack them with tar`,
        );
    }
  } catch (error) {
    signal.throwIfAborted();
    if (error instanceof UsageError) throw error;
    throw new UsageError(
      `Cannot ship ${source}: ${codeOf(error) === 'ENOENT' ? 'there is no such file or folder' : messageOf(error)}.`,
    );
  }
  return entries;
}

export function checkSize(entries: readonly Found[], limitBytes: number): void {
  const files = entries.filter(entry => entry.kind === 'file');
  const total = contentBytes(files);
  if (total <= limitBytes) return;
  const largest = files.sort((a, b) => b.size - a.size).slice(0, LARGEST_SHOWN);
  throw new UsageError(
    [
      `The working folder holds ${formatSize(total)}, and --sync takes ${formatSize(limitBytes)} at most. The largest files are:`,
      ...largest.map(({path, size}) => `${formatSize(size).padStart(6)}  ${quoteRawPath(path)}`),
      'Name what is not needed in .launchignore, or raise --sync-limit.',
    ].join('\n'),
  );
}

/** One tree from several. A later entry replaces an earlier one, and each gets the folders above it. */
export function mergeTrees<Entry extends Found>(
  ...trees: (readonly Entry[])[]
): (Entry | (Found & {kind: 'folder'}))[] {
  const merged = new Map<string, Entry | (Found & {kind: 'folder'})>();
  for (const entry of trees.flat()) {
    const hasParent = merged.get(dirname(entry.path))?.kind === 'folder';
    for (const path of hasParent ? [] : ancestorsOf(entry.path))
      if (merged.get(path)?.kind !== 'folder')
        merged.set(path, {kind: 'folder', path, source: '', mode: 0o755});
    if (merged.get(entry.path)?.kind === 'folder' && entry.kind !== 'folder')
      throw new UsageError(
        `Both a file and a folder would be shipped as ${quoteRawPath(entry.path)}. Rename one.`,
      );
    merged.set(entry.path, entry);
  }
  return [...merged.values()];
}
