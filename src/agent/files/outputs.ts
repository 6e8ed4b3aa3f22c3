import type {Stats} from 'node:fs';
import {lstat, readdir, readlink, realpath} from 'node:fs/promises';
import {basename, dirname, join, normalize, relative, resolve} from 'node:path';
import type {OutputFinding} from '../../protocol/fetching.ts';
import {quoteRawPath, rawPathBytes, showRawPath, toRawPath} from '../../protocol/files.ts';
import {stateOf, systemWordsOf} from '../../system/files/file-state.ts';
import {PERMISSIONS, ancestorsOf, stampOf, under} from '../../system/files/tree.ts';
import {codeOf} from '../../text/errors.ts';
import {Glob, expandBraces, isGlob} from '../../text/glob.ts';
import {pagesOf} from '../../text/pages.ts';

const STATS_AT_A_TIME = 64;

/** A thing on this host, by its real path, and the name under which it is fetched. Both are raw. */
interface Place {
  readonly source: string;
  readonly path: string;
}

type Findings = AsyncGenerator<OutputFinding, void>;

const realPathOf = (path: string): Promise<string> => realpath(rawPathBytes(path), 'latin1');
const isAbsent = (error: unknown): boolean => ['ENOENT', 'ENOTDIR'].includes(codeOf(error) ?? '');
const show = (path: string): string => quoteRawPath(path || '.');
const childOf = ({source, path}: Place, name: string): Place => ({
  source: join(source, name),
  path: under(path, name),
});

/** An absolute path is fetched as if it began in the working folder. */
const nameOf = (path: string): string => normalize(path).replace(/^\/+|^\.\/?$|\/$/g, '');

/** The way from `folder` down to `path`, if there is one. */
function wayDown(folder: string, path: string): string | undefined {
  if (path === folder) return '';
  const start = folder.endsWith('/') ? folder : `${folder}/`;
  return path.startsWith(start) ? path.slice(start.length) : undefined;
}

/** An editor's or a trainer's temporary file may be gone by now, which is no problem. */
function* explain(path: string, error: unknown): Generator<OutputFinding, void> {
  if (!isAbsent(error))
    yield {kind: 'problem', text: `${show(path)} cannot be read: ${systemWordsOf(error)}`};
}

/** Finds what is to be fetched from one folder. It gives each name once, and nothing below a link or a file. */
export class OutputSearch {
  readonly #given = new Map<string, 'whole' | 'above' | 'leaf'>();
  /** What the links that were found lead to. */
  readonly #targets: Place[] = [];

  /** `folder` and `skipped` are real, raw paths. */
  constructor(
    readonly folder: string,
    private readonly skipped: string | undefined,
    private readonly signal: AbortSignal,
    /** Links are listed as they are, and what they lead to is not. */
    private readonly leavesLinks = false,
  ) {}

  async *matching(patterns: readonly string[]): Findings {
    // A folder goes before what is in it, so that a link in it stays a link.
    for (const pattern of patterns.toSorted((a, b) => nameOf(a).length - nameOf(b).length)) {
      let isFound = yield* this.#named(toRawPath(pattern));
      for (const alternative of isFound || !isGlob(pattern) ? [] : expandBraces(pattern))
        isFound =
          (yield* this.#named(toRawPath(alternative))) || (yield* this.#globbed(alternative)) || isFound;
      if (!isFound) yield {kind: 'missing', text: pattern};
    }
    yield* this.#linkTargets();
  }

  /** These files and links of the folder. */
  async *exactly(entries: AsyncIterable<{path: string; kind: string}>): Findings {
    const root = {source: this.folder, path: ''};
    for await (const {path, kind} of entries)
      if (kind !== 'folder') yield* this.#tree(childOf(root, path), root);
    yield* this.#linkTargets();
  }

  async *#linkTargets(): Findings {
    for (const target of this.#targets) yield* this.#tree(target, target);
  }

  /** A link that is named outright, as `latest` often is, is followed. Returns whether there is such a thing. */
  async *#named(name: string): AsyncGenerator<OutputFinding, boolean> {
    if (name === '') return false;
    const path = nameOf(name);
    const given = resolve(this.folder, name);
    try {
      const root = {source: await realPathOf(given), path};
      const stats = await lstat(rawPathBytes(given));
      if (stats.isSymbolicLink() && !name.startsWith('/'))
        yield {kind: 'followed', path, stamp: stampOf(stats)};
      yield* this.#tree(root, root);
      return true;
    } catch (error) {
      this.signal.throwIfAborted();
      if (isAbsent(error) || codeOf(error) === 'ENAMETOOLONG') return false;
      yield* explain(path, error);
      return true;
    }
  }

  /** Links are followed only up to the first wildcard, so no folder is searched twice. */
  async *#globbed(pattern: string): AsyncGenerator<OutputFinding, boolean> {
    const wildcard = pattern.search(/[*?[]/);
    if (wildcard === -1) return false;
    const start = pattern.slice(0, pattern.lastIndexOf('/', wildcard) + 1);
    const source = await realPathOf(resolve(this.folder, toRawPath(start))).catch(() => undefined);
    if (source === undefined) return false;
    const root = {source, path: nameOf(toRawPath(start))};
    return yield* this.#search(root, Glob.of(pattern.slice(start.length)), root);
  }

  async *#search(folder: Place, glob: Glob, root: Place): AsyncGenerator<OutputFinding, boolean> {
    let isFound = false;
    for await (const {place, stats} of this.#children(
      folder,
      name => glob.after(showRawPath(name)) !== undefined,
    )) {
      if (stats instanceof Error) {
        yield* explain(place.path, stats);
        continue;
      }
      const inner = glob.after(showRawPath(basename(place.source)));
      if (inner?.isMatched) {
        yield* this.#tree(place, root, stats);
        isFound = true;
      } else if (inner && stats.isDirectory()) isFound = (yield* this.#search(place, inner, root)) || isFound;
    }
    return isFound;
  }

  /** What cannot be looked at comes with the error, and that may be the folder itself. */
  async *#children(
    folder: Place,
    isWanted: (name: string) => boolean = () => true,
  ): AsyncGenerator<{place: Place; stats: Stats | Error}, void, undefined> {
    const names = await readdir(rawPathBytes(folder.source), 'latin1').catch(
      (error: unknown) => error as Error,
    );
    if (names instanceof Error) {
      yield {place: folder, stats: names};
      return;
    }
    const places = names
      .filter(isWanted)
      .sort()
      .map(name => childOf(folder, name))
      .filter(({source}) => source !== this.skipped);
    for (const some of pagesOf(places, STATS_AT_A_TIME)) {
      this.signal.throwIfAborted();
      yield* await Promise.all(some.map(async place => ({place, stats: await lookAt(place)})));
    }
  }

  /** Sockets, pipes and devices have no content to carry, and are passed over. */
  async *#tree(place: Place, root: Place, known?: Stats | Error): Findings {
    const stats = known ?? (await lookAt(place));
    if (stats instanceof Error) {
      yield* explain(place.path, stats);
      return;
    }
    if (!this.#claim(place.path, stats.isDirectory())) return;
    if (stats.isFile()) yield {kind: 'file', ...this.#describe(place), ...stateOf(stats)};
    if (stats.isSymbolicLink()) yield* this.#link(place, root, stats);
    if (!stats.isDirectory()) return;
    if (place.path !== '') yield {kind: 'folder', ...this.#describe(place), mode: stats.mode & PERMISSIONS};
    for await (const child of this.#children(place)) yield* this.#tree(child.place, root, child.stats);
  }

  #claim(path: string, isFolder: boolean): boolean {
    const above = ancestorsOf(path);
    const earlier = this.#given.get(path);
    if (earlier !== undefined && !(earlier === 'above' && isFolder)) return false;
    if (above.some(folder => this.#given.get(folder) === 'leaf')) return false;
    for (const folder of above) if (!this.#given.has(folder)) this.#given.set(folder, 'above');
    this.#given.set(path, isFolder ? 'whole' : 'leaf');
    return true;
  }

  #describe({source, path}: Place): {path: string; source?: string} {
    const inside = wayDown(this.folder, source);
    return inside === path ? {path} : {path, source: inside ?? source};
  }

  /** A link whose target comes too is made to lead to where that will be. */
  async *#link(place: Place, root: Place, stats: Stats): Findings {
    let target: string;
    try {
      target = await readlink(rawPathBytes(place.source), 'latin1');
    } catch (error) {
      yield* explain(place.path, error);
      return;
    }
    if (this.leavesLinks) {
      yield {kind: 'link', ...this.#describe(place), target, stamp: stampOf(stats)};
      return;
    }
    const source = await findTarget(place.source, target);
    const path = source === undefined ? undefined : this.#nameFor(source, root);
    if (source !== undefined && path !== undefined) {
      this.#targets.push({source, path});
      if (target.startsWith('/') || nameOf(join(dirname(place.path), target)) !== path)
        target = relative(`/${dirname(place.path)}`, `/${path}`) || '.';
    } else {
      const why =
        source === undefined ? 'does not exist' : 'is not inside the working folder, and was not fetched';
      yield {kind: 'note', text: `${show(place.path)} is a link to ${show(target)}, which ${why}`};
    }
    yield {kind: 'link', ...this.#describe(place), target, stamp: stampOf(stats)};
  }

  /** Nothing for what is elsewhere, or for the working folder as a whole. */
  #nameFor(source: string, root: Place): string | undefined {
    const belowRoot = wayDown(root.source, source);
    return (
      (belowRoot === undefined ? wayDown(this.folder, source) : under(root.path, belowRoot)) || undefined
    );
  }
}

const lookAt = ({source}: Place): Promise<Stats | Error> =>
  lstat(rawPathBytes(source)).catch((error: unknown) => error as Error);

/** The real path of what a link leads to, which may be another link. */
async function findTarget(link: string, target: string): Promise<string | undefined> {
  // Not `resolve`, which would take `a/..` out even where `a` is a link.
  const path = target.startsWith('/') ? target : `${dirname(link)}/${target}`;
  try {
    const source = join(await realPathOf(dirname(path)), basename(path));
    await lstat(rawPathBytes(source));
    return source;
  } catch {
    return undefined;
  }
}
