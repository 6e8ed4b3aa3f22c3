import type {Stats} from 'node:fs';
import {lstat, mkdir, readFile, readlink, rename, writeFile} from 'node:fs/promises';
import {basename, dirname, join} from 'node:path';
import pMap from 'p-map';
import * as v from 'valibot';
import {quoteRawPath, rawPathBytes, toRawPath} from '../protocol/files.ts';
import {formatLine, parseLine} from '../records/journal.ts';
import {uniqueName} from '../system/files/cache-folder.ts';
import {digestOf} from '../system/files/file-state.ts';
import {stampOf, under} from '../system/files/tree.ts';
import {pagesOf} from '../text/pages.ts';
import type {HostCall} from './host-calls.ts';
import type {HostEntry} from './host-listing.ts';
import {mergeTrees} from './manifest.ts';

const RECEIPTS_FOLDER = '.fetched';
const FILES_AT_A_TIME = 8;
const DIGESTS_IN_CALL = 1000;

/** That a file here came from a file of the host, and how both were then. */
const Receipt = v.object({
  path: v.string(),
  source: v.string(),
  stampThere: v.string(),
  stampHere: v.string(),
  /** The job was over, so whatever has that name on the host later is no newer version of it. */
  isFinal: v.boolean(),
});
type Receipt = v.InferOutput<typeof Receipt>;

type Leaf = HostEntry & {readonly kind: 'file' | 'link'};

/** Of the name that a file would get here: it may be written, has that file, has one of its size, or has another. */
type Verdict = 'free' | 'same' | 'alike' | 'taken';

/** What a fetch into a folder that is not empty has to do. */
interface Refresh {
  /** With the names under which they may be written. */
  readonly wanted: HostEntry[];
  /** These are here already. */
  readonly present: HostEntry[];
  readonly notes: string[];
}

const receiptsOf = (folder: string): string => join(dirname(folder), RECEIPTS_FOLDER, basename(folder));

/** `a`, `a.from-host`, `a.from-host.2` and so on. */
const besideName = (path: string, count: number): string =>
  count === 0 ? path : `${path}.from-host${count === 1 ? '' : `.${count}`}`;

/**
 * What `launch fetch` has put in a folder. A file there is replaced only if it is as it was fetched, and the job has
 * written a newer one since. Without a receipt nothing is replaced, so one that is lost does no harm.
 */
export class Receipts {
  readonly #arrivals: Leaf[] = [];

  private constructor(
    private readonly folder: string,
    private readonly known: Map<string, Receipt>,
  ) {}

  static async exist(folder: string): Promise<boolean> {
    return (await lstat(receiptsOf(folder)).catch(() => undefined)) !== undefined;
  }

  static async open(folder: string): Promise<Receipts> {
    const text = await readFile(receiptsOf(folder), 'utf8').catch(() => '');
    const parsed = text.split('\n').map(line => v.safeParse(Receipt, parseLine(line)));
    const known = parsed.flatMap(({success, output}) => (success ? [[output.path, output] as const] : []));
    return new Receipts(folder, new Map(known));
  }

  async plan(call: HostCall, entries: readonly HostEntry[], signal: AbortSignal): Promise<Refresh> {
    if (!(await this.#lookAt('.'))) return {wanted: [...entries], present: [], notes: []};
    const folders = mergeTrees(entries).filter(({kind}) => kind === 'folder');
    const refresh: Refresh = {wanted: folders, present: [], notes: []};
    const names = new Set(entries.map(({path}) => path));
    let open = entries.filter(entry => entry.kind !== 'folder');
    for (let count = 0; open.length > 0; count++) {
      const tried = open.map(entry => ({entry, placed: {...entry, path: besideName(entry.path, count)}}));
      const verdicts = await this.#judgeAll(
        call,
        tried.map(({placed}) => placed),
        signal,
      );
      open = [];
      for (const {entry, placed} of tried) {
        const verdict = count > 0 && names.has(placed.path) ? 'taken' : verdicts.get(placed);
        if (verdict === 'free') refresh.wanted.push(placed);
        else if (verdict === 'same') refresh.present.push(placed);
        else open.push(entry);
        if (count > 0 && verdict === 'free')
          refresh.notes.push(
            `${quoteRawPath(entry.path)} is different here, and stays. The host's is ${quoteRawPath(placed.path)}`,
          );
      }
    }
    for (const entry of refresh.present) this.add(entry);
    return refresh;
  }

  readonly add = (entry: HostEntry): void => {
    if (entry.kind !== 'folder') this.#arrivals.push(entry);
  };

  async save(isFinal: boolean): Promise<void> {
    const note = async ({path, source, stamp}: Leaf): Promise<void> => {
      const here = await this.#lookAt(path);
      if (here) this.known.set(path, {path, source, stampThere: stamp, stampHere: stampOf(here), isFinal});
    };
    await pMap(this.#arrivals.splice(0), note, {concurrency: FILES_AT_A_TIME});
    const path = receiptsOf(this.folder);
    const draft = `${path}.${uniqueName()}`;
    await mkdir(dirname(path), {recursive: true});
    await writeFile(draft, [...this.known.values()].map(formatLine).join(''));
    await rename(draft, path);
  }

  /** Where no receipt tells, files of one size are compared by their digests. */
  async #judgeAll(
    call: HostCall,
    entries: readonly Leaf[],
    signal: AbortSignal,
  ): Promise<Map<Leaf, Verdict>> {
    const judge = async (entry: Leaf): Promise<[Leaf, Verdict]> => [entry, await this.#judge(entry)];
    const verdicts = new Map(await pMap(entries, judge, {concurrency: FILES_AT_A_TIME, signal}));
    const alike = entries.filter(entry => verdicts.get(entry) === 'alike');
    const digestHere = ({path}: Leaf): Promise<string | undefined> => digestOf(this.#pathOf(path), signal);
    for (const some of pagesOf(alike, DIGESTS_IN_CALL)) {
      const [there, here] = await Promise.all([
        call(
          'digestFiles',
          some.map(({source}) => source),
        ),
        pMap(some, digestHere, {concurrency: FILES_AT_A_TIME}),
      ]);
      for (const [index, entry] of some.entries())
        if (there[index] === here[index]) verdicts.set(entry, 'same');
    }
    return verdicts;
  }

  async #judge(entry: Leaf): Promise<Verdict> {
    const here = await this.#lookAt(entry.path);
    if (!here) return 'free';
    // Through a link and a shared disk, the file here could be the host's own.
    if (stampOf(here) === entry.stamp) return 'taken';
    const receipt = this.known.get(entry.path);
    if (receipt?.stampHere === stampOf(here) && receipt.source === entry.source) {
      if (receipt.stampThere === entry.stamp) return 'same';
      if (!receipt.isFinal) return 'free';
    }
    if (entry.kind === 'file') return here.isFile() && here.size === entry.size ? 'alike' : 'taken';
    const target = await readlink(rawPathBytes(this.#pathOf(entry.path)), 'latin1').catch(() => undefined);
    return target === entry.target ? 'same' : 'taken';
  }

  #pathOf(path: string): string {
    return under(toRawPath(this.folder), path);
  }

  #lookAt(path: string): Promise<Stats | undefined> {
    return lstat(rawPathBytes(this.#pathOf(path))).catch(() => undefined);
  }
}
