import pMap from 'p-map';
import type {Remark} from '../protocol/fetching.ts';
import {contentBytes, quoteRawPath, type SafeFile} from '../protocol/files.ts';
import {systemWordsOf} from '../system/files/file-state.ts';
import {HostError, codeOf} from '../text/errors.ts';
import {printable} from '../text/wording.ts';
import type {HostCall} from './host-calls.ts';
import {checkFetchedPath, type HostEntry, type HostFile} from './host-listing.ts';
import {Landing} from './landing.ts';
import {mergeTrees} from './manifest.ts';
import {piecesOf, streamParcels, type ArrivedPiece, type FilePiece} from './parcels.ts';
import type {Transfers} from './transfers.ts';

const FILES_AT_A_TIME = 16;
/** A file that has changed can be taken as it is by then only if the host can read all of it in one go. */
const LATEST_BYTES = {least: 64 * 1024, most: 16 * 1024 ** 2};

export interface DownloadOptions {
  readonly transfers: Pick<Transfers, 'track'>;
  readonly signal: AbortSignal;
  /** A small file that has changed since it was listed, as a growing log has, is taken as it is by then. */
  readonly takesLatest?: boolean;
  /** Told of each file and link that has got its name, also if the download then fails. */
  readonly onArrival?: (entry: HostEntry) => void;
}

interface Downloaded {
  /** What has arrived, of the things that are inside the folder that was listed. */
  readonly safe: SafeFile[];
  /** One for each file or folder that has not arrived, with its name. */
  readonly problems: string[];
}

export const safeFileOf = (entry: HostEntry): SafeFile[] =>
  entry.kind === 'folder' || entry.inFolder === undefined ? [] : [{path: entry.inFolder, stamp: entry.stamp}];

class Download {
  readonly safe: SafeFile[] = [];
  readonly failures = new Map<HostEntry, Remark>();

  constructor(
    private readonly call: HostCall,
    private readonly landing: Landing,
    private readonly options: DownloadOptions,
  ) {}

  /** Links come last, so that no name can turn into one while files are written. */
  async bring(tree: readonly HostEntry[]): Promise<void> {
    const {landing} = this;
    for (const entry of tree)
      if (entry.kind === 'folder' && landing.hasFolderFor(entry.path))
        await this.#write(entry, () => landing.addFolder(entry.path, entry.mode));
    const placeable = tree.filter(({path}) => landing.hasFolderFor(path));
    const files = placeable.filter(entry => entry.kind === 'file');
    const bytes = contentBytes(files);
    await this.options.transfers.track(bytes, async onMoved => {
      await this.#receive(
        piecesOf(files, file => this.failures.has(file)),
        onMoved,
      );
      if (this.options.takesLatest) await this.#receive(this.#takeChanged(files), onMoved);
    });
    for (const entry of placeable) {
      if (entry.kind !== 'link') continue;
      await this.#write(entry, async () => {
        await landing.addLink(entry.path, entry.target);
        this.#noteArrival(entry);
      });
    }
  }

  *#takeChanged(files: readonly HostFile[]): Generator<FilePiece> {
    for (const file of files) {
      if (!this.failures.get(file)?.hasChanged || file.size > LATEST_BYTES.most) continue;
      this.failures.delete(file);
      yield {file, offset: 0, length: Math.min(2 * file.size + LATEST_BYTES.least, LATEST_BYTES.most)};
    }
  }

  async #receive(pieces: Iterable<FilePiece>, onMoved: (bytes: number) => void): Promise<void> {
    const {signal} = this.options;
    const take = async (piece: ArrivedPiece): Promise<void> => {
      if (signal.aborted || this.failures.has(piece.file)) return;
      await this.#take(piece);
      if (this.failures.has(piece.file)) await this.landing.discard(piece.file.path);
      onMoved(piece.bytes.length);
    };
    for await (const parcel of streamParcels(this.call, pieces)) {
      await pMap(parcel, take, {concurrency: FILES_AT_A_TIME});
      signal.throwIfAborted();
    }
  }

  async #take({file, stamp, offset, length, bytes, state, problem, hasChanged}: ArrivedPiece): Promise<void> {
    const read = {...file, ...state};
    if (problem !== undefined) return void this.failures.set(file, {problem: printable(problem), hasChanged});
    if (bytes.length !== (stamp === undefined ? read.size : length))
      return void this.failures.set(file, {problem: 'cannot be read to its end'});
    await this.#write(file, async () => {
      await this.landing.append(file.path, bytes);
      if (offset + bytes.length < read.size) return;
      await this.landing.finish(file.path, read);
      this.#noteArrival(read);
    });
  }

  /** One thing that cannot be written does not keep the others from coming. */
  async #write(entry: HostEntry, write: () => Promise<void>): Promise<void> {
    if (entry.kind !== 'file') this.options.signal.throwIfAborted();
    await write().catch((error: unknown) =>
      this.failures.set(entry, {problem: `cannot be written on the launch machine: ${systemWordsOf(error)}`}),
    );
  }

  #noteArrival(entry: HostEntry): void {
    this.safe.push(...safeFileOf(entry));
    this.options.onArrival?.(entry);
  }
}

/**
 * Brings listed entries into `root`, a folder of this machine, in place of the files that have their names. A file
 * gets its name only when it is whole, unchanged since it was listed, and synced. It throws only if the whole cannot
 * go on: the link is lost, the signal aborts, or `root` cannot be written.
 */
export async function download(
  call: HostCall,
  entries: readonly HostEntry[],
  root: string,
  options: DownloadOptions,
): Promise<Downloaded> {
  for (const {path} of entries) checkFetchedPath(path);
  const tree = mergeTrees(entries);
  const landing = new Landing(root);
  const transfer = new Download(call, landing, options);
  try {
    await landing.open();
    await transfer.bring(tree).finally(() => landing.close());
    await landing.sync();
  } catch (error) {
    if (codeOf(error) === undefined || options.signal.aborted) throw error;
    throw new HostError(`${root} cannot be written on the launch machine: ${systemWordsOf(error)}.`);
  }
  const problems = [...transfer.failures].map(
    ([{path}, {problem = ''}]) => `${quoteRawPath(path)} ${problem}`,
  );
  return {safe: transfer.safe, problems};
}
