import {constants} from 'node:fs';
import {
  copyFile,
  link,
  lstat,
  mkdir,
  open,
  readFile,
  readdir,
  realpath,
  rename,
  unlink,
  writeFile,
} from 'node:fs/promises';
import {basename, dirname, join} from 'node:path';
import * as v from 'valibot';
import {toRawPath, type TreeEntry} from '../../protocol/files.ts';
import {makeLink, onDisk, removeTree, stampFile, under} from '../../system/files/tree.ts';
import {ignore} from '../../system/promises.ts';
import {Landing} from '../landing.ts';
import {doForEach} from './in-parallel.ts';
import type {SaveShape} from './save-shape.ts';

// A folder cannot take another's place in one step, and a link can. So while the job runs, `checkpoint` is a link to
// `.snapshots/NUMBER`. A folder gets a number only when it is whole and synced.

const CURRENT = 'checkpoint';
const EARLIER = 'checkpoint.earlier';
const SNAPSHOTS = '.snapshots';
const SHAPE = '.checkpoint-shards.json';
const FILES_AT_A_TIME = 16;

const Shape = v.object({writers: v.array(v.string()), series: v.array(v.string())});

async function syncPath(path: string | Buffer): Promise<void> {
  const handle = await open(path);
  await handle.sync().finally(() => handle.close());
}

/** The real path of a job's newest snapshot, given the folder of its outputs. */
export async function findSnapshot(outputs: string): Promise<string | undefined> {
  const current = await realpath(join(outputs, CURRENT)).catch(ignore);
  if (typeof current === 'string') return current;
  // Its launcher died before it had made the link, or just after it had removed it.
  const names = await readdir(join(outputs, SNAPSHOTS)).catch(() => []);
  const numbers = names.filter(name => /^\d+$/.test(name)).map(Number);
  return numbers.length === 0 ? undefined : join(outputs, SNAPSHOTS, String(Math.max(...numbers)));
}

export const readShape = (outputs: string): Promise<SaveShape | undefined> =>
  readFile(join(outputs, SHAPE), 'utf8')
    .then(text => v.parse(Shape, JSON.parse(text)))
    .catch(() => undefined);

/** The files that this machine has already. Those of a snapshot never change, and so can be shared. */
interface LocalFiles {
  readonly sourceOf: (path: string) => string | undefined;
  readonly areShared: boolean;
}

/** One job's snapshots on the launch machine. There is one whole one at every moment after the first. */
export class SnapshotStore {
  /** Where users find the snapshot. */
  readonly path: string;
  /** The snapshot before it, while that is kept too. */
  readonly earlier: string;
  readonly draft: string;
  /** The real folder of the snapshot. */
  current: string | undefined;
  #count = 0;

  constructor(private readonly outputs: string) {
    this.path = join(outputs, CURRENT);
    this.earlier = join(outputs, EARLIER);
    this.draft = join(outputs, SNAPSHOTS, 'draft');
  }

  /** Makes a new draft of all but the files that have yet to come from hosts. */
  async begin(entries: readonly TreeEntry[], local: LocalFiles, signal: AbortSignal): Promise<void> {
    await this.discard();
    const landing = new Landing(this.draft);
    const addFile = async (file: TreeEntry): Promise<void> => {
      const source = local.sourceOf(file.path);
      if (file.kind !== 'file' || source === undefined) return;
      signal.throwIfAborted();
      const target = under(toRawPath(this.draft), file.path);
      const copy = async (): Promise<void> => {
        await copyFile(onDisk(source), onDisk(target), constants.COPYFILE_FICLONE);
        await syncPath(onDisk(target));
        await stampFile(target, file);
      };
      await (local.areShared ? link(onDisk(source), onDisk(target)).catch(copy) : copy());
    };
    await landing.open();
    for (const entry of entries) {
      if (entry.kind === 'folder') await landing.addFolder(entry.path, entry.mode);
      if (entry.kind === 'link') await landing.addLink(entry.path, entry.target);
    }
    await doForEach(entries, addFile, FILES_AT_A_TIME);
    await landing.close();
    await landing.sync();
  }

  /** Makes the draft the snapshot. With `keepsEarlier`, the one before it stays too, until the next commit. */
  async commit(keepsEarlier: boolean): Promise<void> {
    const before = this.current;
    const name = join(SNAPSHOTS, String(++this.#count));
    const folder = join(this.outputs, name);
    const pointer = `${folder}.link`;
    await rename(this.draft, folder);
    try {
      await syncPath(join(this.outputs, SNAPSHOTS)).catch(ignore);
      await makeLink(toRawPath(pointer), name);
      await rename(pointer, this.path);
    } catch (error) {
      await rename(folder, this.draft).catch(ignore);
      throw error;
    }
    this.current = folder;
    await syncPath(this.outputs).catch(ignore);
    await unlink(join(this.outputs, SNAPSHOTS, `${this.#count - 1}.notes`)).catch(ignore);
    const {earlier} = this;
    await removeTree(earlier).catch(ignore);
    if (before !== undefined)
      await (keepsEarlier ? rename(before, earlier) : removeTree(before)).catch(ignore);
  }

  /** For a launcher that takes the job over: what is known beside the snapshot, or beside the one that comes next. */
  async writeNotes(bytes: Buffer, of: 'current' | 'next'): Promise<void> {
    const path = join(this.outputs, SNAPSHOTS, `${this.#count + (of === 'next' ? 1 : 0)}.notes`);
    await mkdir(dirname(path), {recursive: true});
    await writeFile(`${path}.draft`, bytes);
    await rename(`${path}.draft`, path);
  }

  /** Goes on where an earlier launcher left off, and returns its notes. It rejects if that had closed the store. */
  async reopen(): Promise<Buffer> {
    const found = await findSnapshot(this.outputs);
    this.#count = found === undefined ? 0 : Number(basename(found));
    this.current = found && join(this.outputs, SNAPSHOTS, basename(found));
    const notes = await readFile(join(this.outputs, SNAPSHOTS, `${this.#count}.notes`));
    // It may have died half way through a commit.
    for (const name of [`${this.#count + 1}`, `${this.#count + 1}.link`])
      await removeTree(join(this.outputs, SNAPSHOTS, name));
    return notes;
  }

  /** Whether an earlier launcher has taken the job's last snapshot. */
  async isClosed(): Promise<boolean> {
    return (await lstat(this.path).catch(ignore))?.isDirectory() ?? false;
  }

  /** For a `rerun`, which without it only has less evidence. */
  async noteShape(shape: SaveShape | undefined): Promise<void> {
    const path = join(this.outputs, SHAPE);
    const isSharded = shape !== undefined && shape.writers.length > 1;
    await (isSharded ? writeFile(path, JSON.stringify(shape)) : unlink(path)).catch(ignore);
  }

  discard(): Promise<void> {
    return removeTree(this.draft);
  }

  /** Leaves a plain folder, which users can move or copy as any other. */
  async close(): Promise<void> {
    if (this.current !== undefined) {
      await unlink(this.path).catch(ignore);
      await rename(this.current, this.path);
      await syncPath(this.outputs).catch(ignore);
      this.current = this.path;
    }
    await removeTree(join(this.outputs, SNAPSHOTS));
  }
}
