import {lstat} from 'node:fs/promises';
import {join} from 'node:path';
import {showRawPath, toRawPath} from '../protocol/files.ts';
import {toFileName} from '../records/paths.ts';
import {download} from '../shipping/download.ts';
import type {HostCall} from '../shipping/host-calls.ts';
import {listForCopy, type HostEntry} from '../shipping/host-listing.ts';
import {mergeTrees} from '../shipping/manifest.ts';
import type {Transfers} from '../shipping/transfers.ts';
import {findDifferences, setModes} from '../system/files/differences.ts';
import {ancestorsOf} from '../system/files/tree.ts';
import {HostError} from '../text/errors.ts';
import {quote} from '../text/wording.ts';
import {findChanges, summarizeChanges} from './changes.ts';
import {resolveOnHost, splitSource} from './paths.ts';
import type {CopySpec, HostCopy} from './spec.ts';

/** The destination on this machine. */
interface Collection {
  readonly folder: string;
  /** A file in it that only a host which shares the folder can see. */
  readonly marker: string | undefined;
  readonly transfers: Transfers;
  readonly signal: AbortSignal;
}

/** The entries of several sources, in which no two things have one name. */
class Gathering {
  readonly problems: string[] = [];
  readonly #byPath = new Map<string, HostEntry>();
  readonly #folders = new Set<string>();

  get tree(): HostEntry[] {
    return mergeTrees([...this.#byPath.values()]);
  }

  add(entry: HostEntry): void {
    const folders =
      entry.kind === 'folder' ? [...ancestorsOf(entry.path), entry.path] : ancestorsOf(entry.path);
    if (this.#byPath.get(entry.path)?.source === entry.source) return;
    const isLeaf = (path: string): boolean => this.#byPath.has(path) && !this.#folders.has(path);
    if ([...folders, entry.path].some(isLeaf) || (entry.kind !== 'folder' && this.#folders.has(entry.path))) {
      this.problems.push(`${showRawPath(entry.source)} was not copied, as another source has its name.`);
      return;
    }
    for (const folder of folders) this.#folders.add(folder);
    this.#byPath.set(entry.path, entry);
  }
}

async function gather(
  call: HostCall,
  sources: readonly string[],
  {folder, marker}: Collection,
): Promise<Gathering> {
  const folders = await call('findFolders', {});
  // A destination inside a source would otherwise be copied into itself.
  const isShared = marker !== undefined && (await call('missingPaths', [marker])).length === 0;
  const gathering = new Gathering();
  for (const source of sources) {
    const {folder: start, pattern} = splitSource(source);
    const searched = resolveOnHost(start, folders);
    const listing = await listForCopy(call, searched, pattern, isShared ? folder : undefined);
    if (listing.missing.length > 0)
      gathering.problems.push(`nothing is named ${quote(pattern)} in ${searched}.`);
    for (const problem of listing.problems) gathering.problems.push(problem);
    for (const entry of listing.entries) gathering.add(entry);
  }
  return gathering;
}

/** Brings what differs from one host into its own folder of the destination. */
export async function copyFromHost(
  call: HostCall,
  host: string,
  {sources, isDryRun}: CopySpec,
  collection: Collection,
): Promise<HostCopy> {
  const {transfers, signal} = collection;
  const folder = join(collection.folder, toFileName(host));
  const existing = await lstat(folder).catch(() => undefined);
  if (existing && !existing.isDirectory())
    throw new HostError(`${folder} is a link or a file on this machine. Move it away.`);
  const gathering = await gather(call, sources, collection);
  const changes = await findChanges(gathering.tree, page => findDifferences(toRawPath(folder), page, signal));
  const copy = summarizeChanges(folder, changes);
  let problems = [...gathering.problems, ...copy.problems];
  if (isDryRun) return {...copy, problems};
  if (changes.toWrite.length > 0) {
    const downloaded = await download(call, changes.toWrite, folder, {transfers, signal, takesLatest: true});
    problems = [...problems, ...downloaded.problems];
  }
  await setModes(toRawPath(folder), changes.toChangeMode, signal);
  return {...copy, problems};
}
