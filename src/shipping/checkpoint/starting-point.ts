import {join} from 'node:path';
import {toRawPath} from '../../protocol/files.ts';
import {statOf} from '../../system/files/reading.ts';
import type {Found} from '../../system/files/tree.ts';
import {UsageError, isBug, messageOf} from '../../text/errors.ts';
import {listTree, mergeTrees} from '../manifest.ts';
import type {SaveShape} from './save-shape.ts';
import {findSnapshot, readShape, type SnapshotStore} from './store.ts';

const TRIES = 3;

interface Origins {
  /** The working folder on this machine, and the checkpoint's path in it. */
  readonly root: string;
  readonly path: string;
  /** The folder that has the outputs of all jobs. */
  readonly outputs: string;
  /** The jobs that this one repeats, from the latest to the first. */
  readonly earlierJobs: readonly string[];
}

export interface StartingPoint {
  readonly entries: readonly Found[];
  /** The job whose snapshot it is, unless it is the working folder's own. */
  readonly job?: string;
  readonly shape?: SaveShape;
}

/** The folder in which the checkpoint is, if anywhere. */
async function findOrigin({root, outputs, earlierJobs}: Origins): Promise<{folder: string; job?: string}> {
  for (const job of earlierJobs) {
    const folder = await findSnapshot(join(outputs, job));
    // A snapshot without the checkpoint says that the script had deleted it.
    if (folder !== undefined) return {folder, job};
  }
  return {folder: root};
}

async function listOrigin(folder: string, path: string, signal: AbortSignal): Promise<Found[]> {
  const source = join(folder, path);
  if (!statOf(source)) return [];
  const root = {kind: 'folder', path: toRawPath(path), source: toRawPath(source), mode: 0o755} as const;
  return mergeTrees<Found>([root], await listTree(source, path, signal));
}

const describe = (entries: readonly Found[]): string =>
  JSON.stringify(entries.map(entry => [entry.path, entry.kind === 'file' && [entry.size, entry.modifiedMs]]));

async function tryToAdopt(
  store: SnapshotStore,
  origins: Origins,
  signal: AbortSignal,
): Promise<StartingPoint | undefined> {
  const {folder, job} = await findOrigin(origins);
  const entries = await listOrigin(folder, origins.path, signal);
  if (entries.length === 0 && job === undefined) return undefined;
  const sources = new Map(entries.map(({path, source}) => [path, source]));
  await store.begin(entries, {sourceOf: path => sources.get(path), areShared: job !== undefined}, signal);
  // The earlier job may still be running, and take another snapshot.
  const isSame =
    (await findOrigin(origins)).folder === folder &&
    describe(await listOrigin(folder, origins.path, signal)) === describe(entries);
  if (!isSame) throw new Error('it keeps changing');
  await store.commit(false);
  return {entries, job, shape: job === undefined ? undefined : await readShape(join(origins.outputs, job))};
}

/** Makes what the job starts from its own first snapshot, which no later edit or removal can change. */
export async function adoptStartingPoint(
  store: SnapshotStore,
  origins: Origins,
  signal: AbortSignal,
): Promise<StartingPoint | undefined> {
  for (let tries = 1; ; tries++) {
    try {
      return await tryToAdopt(store, origins, signal);
    } catch (error) {
      await store.discard();
      signal.throwIfAborted();
      if (isBug(error) || error instanceof UsageError) throw error;
      if (tries < TRIES) continue;
      throw new UsageError(
        `The checkpoint ${origins.path} cannot be copied to ${store.path}: ${messageOf(error)}. Check that there is room, and that nothing writes to it.`,
      );
    }
  }
}
