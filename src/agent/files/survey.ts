import {lstatSync, readdirSync, type Stats} from 'node:fs';
import {PART_PREFIX, toRawPath} from '../../protocol/files.ts';
import {
  OWNER_ACCESS,
  PERMISSIONS,
  describeEntry,
  onDisk,
  openFolder,
  stampOf,
  under,
  type Found,
} from '../../system/files/tree.ts';
import {Lookup} from '../../system/lookup.ts';
import {Pace} from '../../system/pace.ts';
import {codeOf} from '../../text/errors.ts';
import {copyPath} from './cache-layout.ts';
import {readManifest, type Manifest, type Placed} from './copy-manifest.ts';
import {isInMemory, revealMappedWrite, wasRead} from './mapped-writes.ts';

const OWNER_READING = 0o500;
const FILES_IN_STEP = 32;
const UNLESS_GONE = {throwIfNoEntry: false} as const;
const TOOL_CACHES = /(^|\/)(__pycache__|\.pytest_cache|\.mypy_cache|\.ruff_cache)\//;
const VENV_PARTS =
  /^((bin|lib|lib64|include|share|etc)(\/|$)|(pyvenv\.cfg|CACHEDIR\.TAG|\.gitignore|\.lock)$)/;

/** Something in a tree that is not as it was shipped. */
interface Change {
  readonly path: string;
  readonly source: string;
  readonly stats: Stats;
  /** Of a folder that was shipped, and has another mode now. */
  readonly shippedMode?: number;
  /** It is in a .venv that `uv run` has built, and would build again. */
  readonly isInBuiltVenv?: boolean;
}

/** Folders, sockets, pipes, the caches of tools and our own half-sent files are no one's results. */
export const isMade = ({path, stats, isInBuiltVenv}: Change): boolean =>
  (stats.isFile() || stats.isSymbolicLink()) &&
  !TOOL_CACHES.test(path) &&
  !isInBuiltVenv &&
  !path.startsWith(PART_PREFIX, path.lastIndexOf('/') + 1);

/** uv marks the venv that it builds for a project as a cache. */
const isBuiltVenv = (path: string, names: readonly string[]): boolean =>
  /(^|\/)\.venv$/.test(path) && names.includes('CACHEDIR.TAG') && names.includes('pyvenv.cfg');

function namesIn(source: string): string[] {
  try {
    return readdirSync(onDisk(source), 'latin1');
  } catch (error) {
    if (codeOf(error) === 'ENOENT') return [];
    throw error;
  }
}

/** Compares a tree with its manifest, once. */
export class Survey {
  /** What `changes` has found to be as it was shipped. A folder comes before what is in it. */
  readonly intact: Placed[] = [];
  readonly #root: string;
  readonly #shipped: Lookup<Placed>;
  readonly #pending = [''];
  readonly #builtVenvs: string[] = [];

  readonly #mayHideWrites: boolean;
  /** Files that look as they were shipped, and may not be. */
  readonly #suspects: (Change & {readonly entry: Placed & {hash: string}})[] = [];

  /** Nothing has run in a tree that `isIdle` since its last survey. */
  constructor(folder: string, manifest: Manifest, {isIdle = false} = {}) {
    this.#mayHideWrites = !isIdle && isInMemory(folder);
    this.#root = toRawPath(folder);
    this.#shipped = new Lookup(manifest, ({path}) => path);
  }

  /** A folder comes before what is in it. This throws if anything cannot be seen, since that could be a result. */
  async *changes(signal?: AbortSignal): AsyncGenerator<Change> {
    const pace = new Pace(signal);
    while (this.#pending.length > 0) {
      if (pace.isDue) await pace.rest();
      const change = this.#findChange();
      if (change) yield change;
    }
    for (const {entry, ...suspect} of this.#suspects) {
      if (await revealMappedWrite(suspect.source, suspect.stats, entry.hash, signal))
        yield {...suspect, stats: lstatSync(onDisk(suspect.source))};
      else this.intact.push(entry);
    }
  }

  /** Looks at the next few things. */
  #findChange(): Change | undefined {
    for (let count = 0; count < FILES_IN_STEP; count++) {
      const path = this.#pending.pop();
      if (path === undefined) break;
      const source = under(this.#root, path);
      const stats = lstatSync(onDisk(source), UNLESS_GONE);
      if (!stats) continue;
      const entry = path === '' ? undefined : this.#shipped.find(path);
      if (stats.isDirectory()) return this.#enter({path, source, stats}, entry);
      if (entry?.stamp !== stampOf(stats))
        return {path, source, stats, isInBuiltVenv: this.#isInBuiltVenv(path)};
      if (this.#mayHideWrites && entry.kind === 'file' && wasRead(stats))
        this.#suspects.push({path, source, stats, entry});
      else this.intact.push(entry);
    }
    return undefined;
  }

  #isInBuiltVenv(path: string): boolean {
    return this.#builtVenvs.some(venv => path.startsWith(venv) && VENV_PARTS.test(path.slice(venv.length)));
  }

  #enter(folder: Change, entry: Placed | undefined): Change | undefined {
    const {path, source, stats} = folder;
    if ((stats.mode & OWNER_READING) !== OWNER_READING) openFolder(source, stats);
    const names = namesIn(source);
    if (isBuiltVenv(path, names) && !this.#shipped.find(under(path, 'pyvenv.cfg')))
      this.#builtVenvs.push(`${path}/`);
    for (const name of names.reverse()) this.#pending.push(under(path, name));
    if (entry?.kind !== 'folder') return folder;
    this.intact.push(entry);
    const shippedMode = entry.mode | OWNER_ACCESS;
    return (stats.mode & PERMISSIONS) === shippedMode ? undefined : {...folder, shippedMode};
  }
}

/** The files and links that are new or changed since they were shipped. In a copy with no manifest, all are. */
export async function* madeIn(cacheFolder: string, name: string): AsyncGenerator<Found> {
  const folder = copyPath(cacheFolder, name);
  for await (const change of new Survey(folder, readManifest(folder)).changes()) {
    const found = isMade(change) && describeEntry(change.source, change.path, change.stats);
    if (found) yield found;
  }
}
