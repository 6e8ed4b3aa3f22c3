import type {ComparedEntry} from '../protocol/copying.ts';
import {contentBytes, toRawPath} from '../protocol/files.ts';
import type {HostCall} from '../shipping/host-calls.ts';
import type {Transfers} from '../shipping/transfers.ts';
import {sendFiles} from '../shipping/upload.ts';
import type {Found} from '../system/files/tree.ts';
import {HostError} from '../text/errors.ts';
import {pagesOf} from '../text/pages.ts';
import {findChanges, summarizeChanges, type Changes} from './changes.ts';
import {resolveOnHost} from './paths.ts';
import {findUnfit} from './sources.ts';
import type {CopySpec, HostCopy} from './spec.ts';

const MODES_IN_CALL = 250;

/** Where it is on this machine is of no use to the host. */
const withoutSource = (entry: Found): ComparedEntry & {source?: string} => ({...entry, source: undefined});

const compare = (call: HostCall, tree: readonly Found[], folder: string): Promise<Changes<Found>> =>
  findChanges(tree, page =>
    call('findDifferences', {folder: toRawPath(folder), entries: page.map(withoutSource)}),
  );

/** A file that has changed or cannot be read keeps no other from going. Returns a problem for each. */
async function send(
  call: HostCall,
  entries: readonly Found[],
  folder: string,
  transfers: Transfers,
): Promise<string[]> {
  // Reading a file shows that it has changed, but these are never read. Where the destination holds the source
  // itself, they would take the place of their own newer selves.
  let unfit = await findUnfit(entries.filter(entry => entry.kind !== 'file' || entry.size === 0));
  let problems = [...unfit.values()];
  let left = entries.filter(entry => !unfit.has(entry));
  while (left.length > 0) {
    try {
      await transfers.track(contentBytes(left), onSent => sendFiles(call, left, folder, onSent));
      break;
    } catch (error) {
      if (!(error instanceof HostError)) throw error;
      const {toWrite} = await compare(call, left, folder).catch(() => Promise.reject(error));
      unfit = await findUnfit(toWrite);
      if (unfit.size === 0) throw error;
      problems = [...problems, ...unfit.values()];
      left = toWrite.filter(entry => !unfit.has(entry));
    }
  }
  return problems;
}

/** Sends what differs into the destination on one host. */
export async function copyToHost(
  call: HostCall,
  tree: readonly Found[],
  {destination, isDryRun}: CopySpec,
  transfers: Transfers,
): Promise<HostCopy> {
  const folder = resolveOnHost(destination, await call('findFolders', {}));
  await call('openDestination', {folder, isDryRun});
  const changes = await compare(call, tree, folder);
  const copy = summarizeChanges(folder, changes);
  if (isDryRun) return copy;
  const problems = await send(call, changes.toWrite, folder, transfers);
  for (const files of pagesOf(changes.toChangeMode, MODES_IN_CALL))
    await call('setModes', {folder: toRawPath(folder), files});
  return {...copy, problems: [...copy.problems, ...problems]};
}
