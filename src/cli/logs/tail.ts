import {systemClock} from '../../system/clock.ts';
import {formatSize} from '../../text/quantities.ts';
import {History, untimed, type Piece} from './history.ts';
import type {LogCursor} from './log-cursor.ts';
import {readRange} from './read-range.ts';
import type {TimesFile} from './times-file.ts';

const BLOCK_BYTES = 256 * 1024;
/** Only bytes with no marks can need so long a search. */
const MAX_SEARCH_BYTES = 256 * 1024 ** 2;
/** A file's time may come from the clock of a file server. */
const CLOCK_SKEW_MS = 60_000;
const NEWLINE = 0x0a;

/** Lines that follow each other in a log, and arrived together. */
interface Lines {
  readonly log: LogCursor;
  /** Where the last byte of the first line is. */
  readonly first: number;
  readonly end: number;
  readonly at: number | undefined;
}

/** Finds the last lines of some logs, from their pieces in the reverse order of arrival. */
class TailSearch {
  readonly #found: Lines[] = [];
  /** By log, the offset from which on it has been searched. */
  readonly #searched = new Map<LogCursor, number>();

  constructor(
    private wanted: number,
    private readonly warn: (text: string) => void,
  ) {}

  get isFull(): boolean {
    return this.wanted === 0;
  }

  /** The oldest come first. */
  get lines(): Lines[] {
    return this.#found.toReversed();
  }

  add(piece: Piece): void {
    const {log, start, end} = piece;
    if (this.isFull || end <= start) return;
    if (!this.#searched.has(log)) this.#addUnfinishedLine(piece);
    this.#search(untimed(log, end, Infinity));
    this.#search(piece);
  }

  /** What comes before the first mark of each log. */
  addRest(): void {
    for (const log of this.#searched.keys()) this.#search(untimed(log, 0, Infinity));
  }

  #addUnfinishedLine({log, end, at}: Piece): void {
    this.#searched.set(log, end);
    if ((readRange(log.source.path, end - 1, end)[0] ?? NEWLINE) === NEWLINE) return;
    this.#found.push({log, first: end - 1, end, at});
    this.wanted--;
  }

  #search({log, start, end: pieceEnd, at, mayHaveNewline}: Piece): void {
    const searched = this.#searched.get(log) ?? 0;
    if (start >= searched) return;
    this.#searched.set(log, start);
    if (!mayHaveNewline) return;
    let foundAt = Math.min(pieceEnd, searched);
    for (let end = foundAt; end > start && !this.isFull; end -= BLOCK_BYTES) {
      if (foundAt - end >= MAX_SEARCH_BYTES) return this.#giveUp(log);
      if (this.#searchBlock(log, Math.max(start, end - BLOCK_BYTES), end, at)) foundAt = end;
    }
  }

  /** Returns whether a line ends there. */
  #searchBlock(log: LogCursor, start: number, end: number, at: number | undefined): boolean {
    const block = readRange(log.source.path, start, end);
    const last = block.lastIndexOf(NEWLINE);
    if (last === -1) return false;
    let first = last;
    for (this.wanted--; this.wanted > 0 && first > 0; this.wanted--) {
      const earlier = block.lastIndexOf(NEWLINE, first - 1);
      if (earlier === -1) break;
      first = earlier;
    }
    this.#found.push({log, first: start + first, end: start + last + 1, at});
    return true;
  }

  #giveUp(log: LogCursor): void {
    this.#searched.set(log, 0);
    this.warn(
      `${log.source.path} has a line of over ${formatSize(MAX_SEARCH_BYTES)}, and --tail does not look before it.`,
    );
  }
}

/**
 * The last `count` lines, the oldest first. `ends` says how far each log counts where it goes on after its last mark.
 * Such bytes are taken for the latest, in the order in which their files were changed.
 */
export function findTail(
  files: readonly TimesFile[],
  ends: ReadonlyMap<LogCursor, number>,
  count: number,
  warn: (text: string) => void,
): Lines[] {
  const logs = [...ends.keys()];
  const search = (unmarked: readonly Piece[]): TailSearch => {
    const tail = new TailSearch(count, warn);
    for (const piece of unmarked) tail.add(piece);
    for (const {pieces} of new History(files, logs).chaptersFromEnd()) {
      for (const piece of pieces.toReversed()) tail.add(piece);
      if (tail.isFull) break;
    }
    tail.addRest();
    return tail;
  };
  const {lines, isFull} = search([]);
  const [oldest = {at: systemClock.date()}] = lines;
  const since = isFull ? (oldest.at ?? -Infinity) : -Infinity;
  // The last mark of a log that has long been quiet is far back, and is not needed.
  const recent = logs.filter(({modifiedMs}) => modifiedMs >= since - CLOCK_SKEW_MS);
  new History(files, recent).findLastMarks();
  const unmarked = recent
    .toSorted((one, other) => one.modifiedMs - other.modifiedMs)
    .map(log => untimed(log, log.markedSize, ends.get(log) ?? 0))
    .filter(({start, end}) => start < end);
  return unmarked.length === 0 ? lines : search(unmarked.reverse()).lines;
}
