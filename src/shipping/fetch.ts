import {dirname} from 'node:path';
import type {AgentLink} from '../hosts/link.ts';
import type {Copy, SafeFile} from '../protocol/files.ts';
import {ignore} from '../system/promises.ts';
import {download, safeFileOf, type DownloadOptions} from './download.ts';
import {callsTo, type HostCall} from './host-calls.ts';
import {listMade, listOnHost, type HostEntry, type HostListing} from './host-listing.ts';
import {removeDrafts} from './landing.ts';
import {makeFreshFolder} from './output-paths.ts';
import {Receipts} from './receipts.ts';

const PROBLEMS_SHOWN = 10;

interface FetchFrom {
  /** The working folder on the host. */
  readonly folder: string;
  /** Paths and globs, or all that was made in `copy`. */
  readonly paths: readonly string[] | 'made';
  readonly copy?: Copy;
}

interface Fetch extends FetchFrom, Pick<DownloadOptions, 'transfers' | 'signal'> {
  readonly destination: string;
  /** For `launch fetch`, which brings `destination` up to date. */
  readonly refresh?: {readonly isJobOver: boolean};
}

export interface Fetched {
  /** The folder that it went to, if the host had anything. */
  readonly folder?: string;
  readonly missing: string[];
  readonly safe: SafeFile[];
  /** What did not come, as sentences. Of many, only the first are named. */
  readonly problems: string[];
  /** Worth a warning, though nothing failed: a link that leads elsewhere, or a file that went beside another. */
  readonly notes: string[];
  readonly counts: {readonly files: number; readonly bytes: number; readonly unchanged: number};
}

function shorten(texts: readonly string[]): string[] {
  const shown = texts.slice(0, PROBLEMS_SHOWN).map(text => `${text}.`);
  const more = texts.length - shown.length;
  return more > 0 ? [...shown, `There are ${more} more like these.`] : shown;
}

async function list(call: HostCall, {folder, paths, copy, destination}: Fetch): Promise<HostListing> {
  const patterns = paths === 'made' ? ['.'] : paths;
  if (patterns.length === 0) return {entries: [], missing: [], problems: [], notes: [], followed: []};

  if (copy && paths === 'made') return listMade(call, copy);
  // On a shared disk, what was fetched before may be inside what is fetched now.
  return listOnHost(call, folder, patterns, dirname(destination));
}

/** A folder that `launch fetch` has begun is brought up to date. Any other that exists is left alone. */
async function chooseFolder({destination, refresh}: Fetch): Promise<{folder: string; receipts?: Receipts}> {
  if (!refresh && !(await Receipts.exist(destination))) return {folder: await makeFreshFolder(destination)};
  if (refresh?.isJobOver) await removeDrafts(destination);
  return {folder: destination, receipts: await Receipts.open(destination)};
}

/** Brings outputs back. It throws if the link is lost, the signal aborts or no folder can be made, and not for a file. */
export async function fetchOutputs(link: Pick<AgentLink, 'call'>, fetch: Fetch): Promise<Fetched> {
  const {transfers, signal, refresh} = fetch;
  const call = callsTo(link, signal);
  const listing = await list(call, fetch);
  const {entries, missing} = listing;
  const counts = {files: 0, bytes: 0, unchanged: 0};
  if (entries.length === 0)
    return {missing, safe: [], problems: shorten(listing.problems), notes: [], counts};
  const {folder, receipts} = await chooseFolder(fetch);
  const plan = (await receipts?.plan(call, entries, signal)) ?? {wanted: entries, present: [], notes: []};
  counts.unchanged = plan.present.length;
  const onArrival = (entry: HostEntry): void => {
    receipts?.add(entry);
    counts.files++;
    if (entry.kind === 'file') counts.bytes += entry.size;
  };
  const options = {transfers, signal, takesLatest: true, onArrival};
  const downloaded = await download(call, plan.wanted, folder, options).finally(() =>
    receipts?.save(refresh?.isJobOver ?? true).catch(ignore),
  );
  const problems = [...listing.problems, ...downloaded.problems];
  const safe = [...downloaded.safe, ...plan.present.flatMap(safeFileOf)];
  return {
    folder,
    missing,
    safe: problems.length === 0 ? [...safe, ...listing.followed] : safe,
    problems: shorten(problems),
    notes: [...shorten(listing.notes), ...shorten(plan.notes)],
    counts,
  };
}
