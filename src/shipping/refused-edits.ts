import {showRawPath, toRawPath} from '../protocol/files.ts';
import {pagesOf} from '../text/pages.ts';
import {plural, printable} from '../text/wording.ts';
import type {Shipped} from './hashing.ts';
import type {HostCall} from './host-calls.ts';
import {forHost} from './upload.ts';

const ENTRIES_IN_CALL = 2000;

function contentOf(entry: Shipped): string {
  if (entry.kind === 'folder') return '';
  return entry.kind === 'file' ? entry.hash : `-> ${entry.target}`;
}

/**
 * What a rank has written is never replaced, so a copy that was brought up to date may lack an edit. Returns the
 * paths of those, and of the ones that were refused `earlier` and still are.
 */
export async function findRefusedEdits(
  call: HostCall,
  folder: string,
  trees: {readonly before: readonly Shipped[]; readonly now: readonly Shipped[]},
  earlier: readonly string[],
): Promise<string[]> {
  const known = new Map(trees.before.map(entry => [entry.path, contentOf(entry)]));
  for (const path of earlier) known.delete(path);
  const edited = trees.now.filter(entry => known.get(entry.path) !== contentOf(entry));
  const refused: string[] = [];
  for (const entries of pagesOf(edited.map(forHost), ENTRIES_IN_CALL)) {
    const differences = await call('findDifferences', {folder: toRawPath(folder), entries});
    refused.push(...entries.filter((_, index) => differences[index] !== 'none').map(({path}) => path));
  }
  return refused;
}

export function describeRefusedEdits([first, ...others]: readonly string[]): string | undefined {
  if (first === undefined) return undefined;
  const more = others.length === 0 ? '' : ` and ${plural(others.length, 'other file')}`;
  return `your edit of ${printable(showRawPath(first))}${more} is not there, since the job has written its own in that place. Use another name, or \`launch rerun\`.`;
}
