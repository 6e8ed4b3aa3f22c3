import {existsSync, lstatSync, mkdirSync, realpathSync, renameSync, rmdirSync, unlinkSync} from 'node:fs';
import {unlink} from 'node:fs/promises';
import {posix} from 'node:path';
import {isWithin} from '../../protocol/checkpoint.ts';
import {toRawPath, type KeptCopy, type SafeFile} from '../../protocol/files.ts';
import {attempt} from '../../system/files/attempt.ts';
import {
  SMALL_FILE_BYTES,
  ancestorsOf,
  onDisk,
  openFolder,
  removeTree,
  stampOf,
  under,
} from '../../system/files/tree.ts';
import {Pace} from '../../system/pace.ts';
import {ignore} from '../../system/promises.ts';
import {cacheOfTree, manifestPathOf, reserveDraft} from './cache-layout.ts';
import {
  partialManifestPathOf,
  readManifest,
  removeManifest,
  writeManifest,
  type Manifest,
  type Placed,
} from './copy-manifest.ts';
import {retireTree} from './idle-trees.ts';
import {isUsedByAnother} from './in-use.ts';
import {mergeInto} from './merge-tree.ts';
import {Survey, isMade} from './survey.ts';

// Nothing here removes a folder with what is in it. Files go one by one, each by its stamp, and folders once empty.

/** Opens a folder of the copy for a deletion. One that is reached through a link is not the copy's. */
function openIfInside(root: string, folder: string): boolean {
  const path = folder === '.' ? root : under(root, folder);
  let isInside = false;
  attempt(() => {
    const real = realpathSync.native(onDisk(path), 'latin1');
    isInside = isWithin(root, real);
    if (isInside) openFolder(real, lstatSync(onDisk(real)));
  });
  return isInside;
}

/** Deletes those of a copy's files and links that still have their stamp. What cannot be deleted stays. */
export async function dropFiles(folder: string, files: Iterable<SafeFile>): Promise<void> {
  if (!existsSync(folder)) return;
  const root = realpathSync.native(folder, 'latin1');
  const isOpen = new Map<string, boolean>();
  // To delete one name of a file changes the stamp of its others, so all are checked before any goes.
  const withOtherNames: string[] = [];
  const pace = new Pace();
  for (const {path, stamp} of files) {
    if (pace.isDue) await pace.rest();
    const parent = posix.dirname(path);
    if (!isOpen.has(parent)) isOpen.set(parent, openIfInside(root, parent));
    if (!isOpen.get(parent)) continue;
    const source = under(root, path);
    try {
      const stats = lstatSync(onDisk(source));
      if (stampOf(stats) !== stamp) continue;
      if (stats.nlink > 1) withOtherNames.push(source);
      else if (stats.size > SMALL_FILE_BYTES) await unlink(onDisk(source));
      else unlinkSync(onDisk(source));
    } catch {
      // It is gone, or will be counted as kept.
    }
  }
  for (const source of withOtherNames) await unlink(onDisk(source)).catch(ignore);
}

/** A copy's content, sorted by what becomes of it. */
interface Sorted {
  readonly intact: Placed[];
  readonly litter: SafeFile[];
  /** Those that were not shipped, or have another mode now. Each comes before what is in it. */
  readonly folders: string[];
  /** The folders that have anything made in them. It is empty if nothing was. */
  readonly holders: Set<string>;
  readonly madeBytes: number;
}

async function sortCopy(folder: string, manifest: Manifest): Promise<Sorted> {
  const survey = new Survey(folder, manifest);
  const litter: SafeFile[] = [];
  const folders: string[] = [];
  const holders = new Set<string>();
  let madeBytes = 0;
  for await (const change of survey.changes()) {
    const {path, source, stats} = change;
    if (stats.isDirectory()) {
      openFolder(source, stats);
      folders.push(path);
    } else if (isMade(change)) {
      if (stats.isFile()) madeBytes += stats.size;
      for (const holder of ['', ...ancestorsOf(path)]) holders.add(holder);
    } else {
      litter.push({path, stamp: stampOf(stats)});
    }
  }
  return {intact: survey.intact, litter, folders, holders, madeBytes};
}

/** Moves the shipped files out from among those that were made, into an idle tree. Returns whether all went well. */
async function salvage(
  folder: string,
  {intact, holders}: Sorted,
  shipped: Manifest,
  listName?: string,
): Promise<boolean> {
  const draft = reserveDraft(cacheOfTree(folder));
  try {
    for (const path of holders) mkdirSync(onDisk(under(toRawPath(draft.folder), path)), {recursive: true});
    const manifest = await mergeInto(
      folder,
      draft.folder,
      intact.length === shipped.length ? shipped : intact,
    );
    writeManifest(draft.folder, manifest);
    return retireTree(draft.folder, manifest, manifest.length === shipped.length ? listName : undefined);
  } catch {
    return false;
  } finally {
    await removeTree(draft.folder).catch(ignore);
    draft.unmark();
  }
}

async function removeIfEmpty(folder: string, paths: readonly string[]): Promise<void> {
  const root = toRawPath(folder);
  const pace = new Pace();
  for (const path of paths.toSorted((a, b) => b.length - a.length)) {
    if (pace.isDue) await pace.rest();
    attempt(() => rmdirSync(onDisk(under(root, path))));
  }
}

interface ReleaseOptions {
  /** Spares reading it. */
  readonly manifest?: Manifest;
  /** Of the list that the manifest has. */
  readonly listName?: string;
  /** No launcher has ordered this, so it is given up if another agent uses the copy. */
  readonly isUnasked?: boolean;
  /** The shipped files are deleted, and not kept for later jobs. */
  readonly isEviction?: boolean;
}

/** Takes all out of a copy that can be sent again. What was made stays where it is. */
export async function releaseFolder(
  folder: string,
  options: ReleaseOptions = {},
): Promise<KeptCopy | undefined> {
  if (!existsSync(folder)) return undefined;
  const manifest = options.manifest ?? readManifest(folder);
  const sorted = await sortCopy(folder, manifest);
  const {intact, litter, folders, holders, madeBytes} = sorted;
  const kept = {path: folder, bytes: madeBytes};
  const whole = manifestPathOf(folder);
  const partial = partialManifestPathOf(folder);
  // An agent that comes back marks the copy and then looks for the manifest, so one of us sees the other.
  const wasWhole = attempt(() => renameSync(whole, partial));
  if (existsSync(whole) || (options.isUnasked && isUsedByAnother(folder))) {
    if (wasWhole) renameSync(partial, whole);
    return kept;
  }
  await dropFiles(folder, litter);
  const isReusable = !options.isEviction && intact.some(({kind}) => kind === 'file');
  const isSaved =
    isReusable &&
    (holders.size === 0
      ? retireTree(folder, manifest, options.listName, partial)
      : await salvage(folder, sorted, manifest, options.listName));
  if (!isSaved)
    await dropFiles(
      folder,
      intact.flatMap(({path, stamp}) => (stamp === undefined ? [] : {path, stamp})),
    );
  if (existsSync(folder))
    await removeIfEmpty(folder, [
      ...folders,
      ...intact.flatMap(({kind, path}) => (kind === 'folder' ? path : [])),
    ]);
  removeManifest(folder);
  return existsSync(folder) ? kept : undefined;
}
