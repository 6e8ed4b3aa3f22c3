import {TimesDecoder, namesInSection, type Mark} from '../../records/log-times.ts';
import type {LogCursor} from './log-cursor.ts';
import type {Section, TimesFile} from './times-file.ts';

/** Some bytes of a log, by their place in the file as it is now. */
export interface Piece {
  readonly log: LogCursor;
  readonly start: number;
  readonly end: number;
  /** When they arrived, if that is known. */
  readonly at: number | undefined;
  readonly mayHaveNewline: boolean;
}

export const untimed = (log: LogCursor, start: number, end: number): Piece => ({
  log,
  start,
  end,
  at: undefined,
  mayHaveNewline: true,
});

/** `shift` is how many bytes have been cut from the front of the log since the mark was made. */
export const pieceOf = (log: LogCursor, {start, end, at, hasNewline}: Mark, shift: number): Piece => ({
  log,
  start: Math.max(0, start - shift),
  end: Math.max(0, end - shift),
  at,
  mayHaveNewline: hasNewline,
});

/** How far back a log's marks have been followed. */
interface Trail {
  readonly log: LogCursor;
  /** The bytes from here on belong to later marks. */
  ceiling: number;
  shift: number;
}

/** A section that tells of some of the logs. */
interface Chapter {
  readonly pieces: Piece[];
  /** The same again, for a caller that cannot keep them all. */
  readonly reread: () => Piece[];
}

/**
 * Fits the marks of some logs to the files. It works from the end, since what is left of a truncated log is the last
 * that was written to it.
 */
export class History {
  /** By folder, and then by name. A log is taken out once its first byte has been reached. */
  readonly #trails = new Map<string, Map<string, Trail>>();

  /** The oldest of the `files` comes first. */
  constructor(
    private readonly files: readonly TimesFile[],
    logs: readonly LogCursor[],
  ) {
    for (const log of logs.filter(({size}) => size > 0)) {
      const trails = this.#trails.get(log.source.folder) ?? new Map<string, Trail>();
      this.#trails.set(log.source.folder, trails.set(log.name, {log, ceiling: log.size, shift: 0}));
    }
  }

  /** Tells each log of its last mark, and reads no further back than that takes. */
  findLastMarks(): void {
    for (const {pieces} of this.chaptersFromEnd())
      for (const {log} of pieces) this.#trails.get(log.source.folder)?.delete(log.name);
  }

  *chaptersFromEnd(): Generator<Chapter, void> {
    for (const file of this.files.toReversed()) {
      const trails = this.#trails.get(file.folder) ?? new Map<string, Trail>();
      for (const {text, ...section} of file.sectionsFromEnd()) {
        if (trails.size === 0) break;
        if (!namesInSection(text).some(name => trails.has(name))) continue;
        const marks = new TimesDecoder().decode(text);
        yield toChapter(file, section, marks, fit(marks, trails));
      }
    }
  }
}

type Fits = ReadonlyMap<string, Pick<Trail, 'log' | 'shift'>>;

function fit(marks: readonly Mark[], trails: Map<string, Trail>): Fits {
  const fits = new Map<string, Trail>();
  for (const {name, start, end} of marks.toReversed()) {
    const trail = trails.get(name);
    if (!trail) continue;
    if (!fits.has(name)) {
      trail.shift = Math.max(trail.shift, end - trail.ceiling);
      trail.log.noteLastMark(end, trail.shift);
      fits.set(name, {...trail});
    }
    trail.ceiling = start - trail.shift;
    if (trail.ceiling <= 0) trails.delete(name);
  }
  return fits;
}

function toPieces(marks: readonly Mark[], fits: Fits): Piece[] {
  const pieces: Piece[] = [];
  for (const mark of marks) {
    const found = fits.get(mark.name);
    if (found && mark.end > found.shift) pieces.push(pieceOf(found.log, mark, found.shift));
  }
  return pieces;
}

const rereader = (file: TimesFile, section: Section, fits: Fits) => (): Piece[] =>
  toPieces(file.marksIn(section), fits);

const toChapter = (file: TimesFile, section: Section, marks: readonly Mark[], fits: Fits): Chapter => ({
  pieces: toPieces(marks, fits),
  reread: rereader(file, section, fits),
});
