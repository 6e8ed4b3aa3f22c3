import {groupBy} from '../../text/group-by.ts';
import {isFooter, isProgressBar, isStackLine, shapeOf, type Line} from './lines.ts';
import type {PrintedError} from './printed-error.ts';

// Whether a process went on working after an error. Much follows a fatal one too: footers, uploads, stacks, a bar's
// last redraw, and what a buffer had held back. But work repeats one kind of line.

const PROGRESS = /\b(steps?|iter|iteration|epoch|batch|loss|global_step|samples|tokens)\b/i;
const CLEANING_UP = /upload|sync|wait|flush|shut|clos|clean|exit|abort|terminat|destroy|warn|error|fail/i;
const GOES_ON =
  /\b(retrying|will retry|trying again|skipping|ignoring|falling back|continuing|recovered|reconnecting)\b/i;

/** Lines further apart than this were not written at once. Nor can the order of two streams be told within it. */
const MOMENT_MS = 50;
const REPEATS = {progress: 2, other: 3};

const countOfBar = ({text}: Line): string | undefined => /\d+(?=\/\d+ \[|it \[)/.exec(text)?.[0];

function countMoments(lines: readonly Line[]): number {
  let count = 0;
  let ageMs = Infinity;
  for (const line of lines)
    if (ageMs - line.ageMs > MOMENT_MS) {
      count++;
      ageMs = line.ageMs;
    }
  return count;
}

const countAll = ({length}: readonly Line[]): number => length;

/** A bar that a dying process draws again stands still, and one that counts bytes is an upload. */
function hasMovingBar(lines: readonly Line[]): boolean {
  const bars = lines.filter(({text}) => isProgressBar(text) && !CLEANING_UP.test(text));
  const moves = bars.filter((line, index) => countOfBar(line) !== countOfBar(bars[index - 1] ?? line));
  return countMoments(moves) >= REPEATS.progress;
}

/** `count` says how many times a kind of line was printed. Unless it `isStrict`, any kind will do. */
function showsWork(
  lines: readonly Line[],
  count: (alike: readonly Line[]) => number,
  isStrict: boolean,
): boolean {
  const said = lines.filter(({text}) => !isFooter(text) && !isStackLine(text));
  const kinds = groupBy(
    said.filter(({text}) => !isProgressBar(text)),
    shapeOf,
  );
  const isWork = (alike: readonly [Line, ...Line[]]): boolean => {
    const {text} = alike[0];
    if (PROGRESS.test(text.replaceAll('_', ' '))) return count(alike) >= REPEATS.progress;
    return !isStrict && /^\S/.test(text) && !CLEANING_UP.test(text) && countMoments(alike) >= REPEATS.other;
  };
  return hasMovingBar(said) || [...kinds.values()].some(isWork);
}

/** What a process printed after an error, less its other errors. */
interface Sequel {
  readonly sameStream: readonly Line[];
  readonly otherStream: readonly Line[];
}

/** `isExplained` says that the process ended as this error would have made it end. */
export function wentOnWorking({first}: PrintedError, sequel: Sequel, isExplained: boolean): boolean {
  const {ageMs, isFromExceptHook} = first;
  if (showsWork(sequel.sameStream, countAll, isFromExceptHook)) return true;
  if (isFromExceptHook && isExplained) return false;
  const later = sequel.otherStream.filter(line => line.ageMs < ageMs - (isExplained ? MOMENT_MS : 0));
  return showsWork(later, isExplained ? countMoments : countAll, isFromExceptHook);
}

/** Whether the program said, just before or after an error, that it would go on. */
export function saysItGoesOn(
  {start, end, first}: PrintedError,
  lines: readonly Line[],
  otherStream: readonly Line[],
): boolean {
  const next = otherStream.find(({ageMs}) => ageMs <= first.ageMs);
  const near = [start - 1, end - 1, end, end + 1].flatMap(index => lines[index]?.text ?? []);
  if (next && first.ageMs - next.ageMs < MOMENT_MS) near.push(next.text);
  return near.some(text => GOES_ON.test(text) && !isFooter(text));
}
