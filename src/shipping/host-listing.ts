import type {ListedEntry, ListingPage, OutputFinding} from '../protocol/fetching.ts';
import {quoteRawPath, type Copy, type SafeFile} from '../protocol/files.ts';
import {under} from '../system/files/tree.ts';
import {HostError} from '../text/errors.ts';
import {printable} from '../text/wording.ts';
import type {HostCall} from './host-calls.ts';

/** A thing on a host. `path` is the name under which it is fetched, and `source` its real path there. Both are raw. */
export type HostEntry = ListedEntry & {
  readonly source: string;
  /** Its real path within the listed folder, if it is in there. */
  readonly inFolder?: string;
};
export type HostFile = HostEntry & {readonly kind: 'file'};

export interface HostListing {
  /** A folder that is only above what was asked for is left out. */
  readonly entries: HostEntry[];
  /** The patterns that matched nothing. */
  readonly missing: string[];
  /** What could not be looked into. */
  readonly problems: string[];
  /** Of links whose targets are not among the entries. */
  readonly notes: string[];
  /** The links that were named outright, and are listed as what they lead to. */
  readonly followed: SafeFile[];
}

/** A host is not trusted with where its files go. */
export function checkFetchedPath(path: string): void {
  if (path.split('/').some(name => /^\.{0,2}$|\0/.test(name)))
    throw new HostError(`it sent a file named ${quoteRawPath(path)}, which is outside the output.`);
}

function addFinding(listing: HostListing, folder: string, finding: OutputFinding): void {
  switch (finding.kind) {
    case 'missing':
      return void listing.missing.push(finding.text);
    case 'problem':
      return void listing.problems.push(printable(finding.text));
    case 'note':
      return void listing.notes.push(printable(finding.text));
    case 'followed':
      return void listing.followed.push({path: finding.path, stamp: finding.stamp});
    default: {
      checkFetchedPath(finding.path);
      const source = finding.source ?? finding.path;
      const where = source.startsWith('/') ? {source} : {source: under(folder, source), inFolder: source};
      listing.entries.push({...finding, ...where});
    }
  }
}

async function readPages(call: HostCall, first: ListingPage): Promise<HostListing> {
  const listing: HostListing = {entries: [], missing: [], problems: [], notes: [], followed: []};
  for (let page = first; ; page = await call('listMore', page.rest)) {
    for (const finding of page.findings) addFinding(listing, page.folder, finding);
    if (page.rest === undefined) return listing;
  }
}

/**
 * All that the patterns name in a folder of the host, and what the links among that lead to within the folder.
 * `skipped` is the absolute path of a folder to pass over.
 */
export async function listOnHost(
  call: HostCall,
  folder: string,
  patterns: readonly string[],
  skipped?: string,
): Promise<HostListing> {
  return readPages(call, await call('listFiles', {folder, patterns: [...new Set(patterns)], skipped}));
}

/** All that one pattern names, with its links as they are. */
export async function listForCopy(
  call: HostCall,
  folder: string,
  pattern: string,
  skipped: string | undefined,
): Promise<HostListing> {
  return readPages(call, await call('listFiles', {folder, patterns: [pattern], skipped, leavesLinks: true}));
}

/** All that is new or changed in a copy since it was shipped. */
export async function listMade(call: HostCall, copy: Copy): Promise<HostListing> {
  return readPages(call, await call('listMade', copy));
}
