import {dirname} from 'node:path';
import type {ComparedEntry, Difference} from '../protocol/copying.ts';
import {contentBytes, quoteRawPath} from '../protocol/files.ts';
import type {HostCopy} from './spec.ts';

/** With this, a question always fits in a frame. */
const PAGE_BYTES = 256 * 1024;
const ENTRY_BYTES = 120;

/** What it takes to bring a folder up to date. */
export interface Changes<Entry> {
  readonly toWrite: Entry[];
  readonly toChangeMode: {path: string; mode: number}[];
  readonly blocked: Entry[];
  unchangedCount: number;
}

/** A folder comes before what is in it. Below one that is absent or blocked, `compare` need not be asked or heeded. */
export async function findChanges<Entry extends ComparedEntry>(
  tree: readonly Entry[],
  compare: (page: Entry[]) => Promise<Difference[]>,
): Promise<Changes<Entry>> {
  const changes: Changes<Entry> = {toWrite: [], toChangeMode: [], blocked: [], unchangedCount: 0};
  const settled = new Map<string, 'absent' | 'blocked'>();

  function note(entry: Entry, found: Difference): void {
    const above = settled.get(dirname(entry.path));
    const difference = above ?? found;
    if (entry.kind === 'folder' && (difference === 'absent' || difference === 'blocked'))
      settled.set(entry.path, difference);
    if (difference === 'absent' || difference === 'content') changes.toWrite.push(entry);
    else if (difference === 'blocked' && !above) changes.blocked.push(entry);
    else if (difference === 'mode' && entry.kind === 'file')
      changes.toChangeMode.push({path: entry.path, mode: entry.mode});
    else if (difference === 'none' && entry.kind !== 'folder') changes.unchangedCount++;
  }

  let page: Entry[] = [];
  let pageBytes = 0;
  async function turnPage(): Promise<void> {
    const differences = await compare(page);
    for (const [index, entry] of page.entries()) note(entry, differences[index] ?? 'blocked');
    page = [];
    pageBytes = 0;
  }

  for (const entry of tree) {
    if (settled.has(dirname(entry.path))) note(entry, 'absent');
    else {
      page.push(entry);
      pageBytes += ENTRY_BYTES + entry.path.length + (entry.kind === 'link' ? entry.target.length : 0);
      if (pageBytes > PAGE_BYTES) await turnPage();
    }
  }
  if (page.length > 0) await turnPage();
  return changes;
}

function describeBlocked({kind, path}: ComparedEntry): string {
  const obstacle = kind === 'folder' ? 'a link or a file' : 'a folder or a special file';
  return `${quoteRawPath(path)} was not copied, as ${obstacle} has its name. Move that away.`;
}

export function summarizeChanges(folder: string, changes: Changes<ComparedEntry>): HostCopy {
  const leaves = changes.toWrite.filter(({kind}) => kind !== 'folder');
  return {
    folder,
    changed: [...leaves, ...changes.toChangeMode].map(({path}) => path),
    bytes: contentBytes(leaves),
    unchangedCount: changes.unchangedCount,
    problems: changes.blocked.map(describeBlocked),
  };
}
