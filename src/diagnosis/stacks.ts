import {groupBy} from '../text/group-by.ts';
import {isLibraryFile} from './output/excerpt.ts';
import {nameRanks, quoteLines, type RankStack} from './ranks.ts';

const MAX_GROUPS = 3;
const FRAMES_SHOWN = 5;

export interface PythonFrame {
  readonly file: string;
  readonly line: number;
  readonly name: string;
}

interface Frame {
  /** As `file:line in function`. */
  readonly text: string;
  readonly isLibrary: boolean;
}

export interface ReadStack extends RankStack {
  /** The main thread's, innermost first. */
  readonly frames: readonly Frame[];
}

/** The main thread's, from what py-spy or faulthandler wrote. */
export function readFrames(dump: string): PythonFrame[] {
  const threads = dump
    .split(/^(?=(?:Current thread|Thread) )/m)
    .filter(text => /^(Current thread|Thread) /.test(text));
  // py-spy names the main thread, and faulthandler lists it last.
  const main = threads.find(text => /^.*"MainThread"/.test(text)) ?? threads.at(-1) ?? '';
  return main.split('\n').flatMap(text => {
    const frame =
      /^\s+File "(?<file>.*)", line (?<line>\S+) in (?<name>.*)$/.exec(text) ??
      /^\s+(?<name>\S+) \((?<file>.*):(?<line>\d+)\)$/.exec(text);
    const {file = '', line, name = ''} = frame?.groups ?? {};
    return frame ? {file, line: Number(line) || 0, name} : [];
  });
}

/** The frames that --preload adds below a script are not the user's. */
export const isUsersFrame = ({file}: PythonFrame): boolean => !file.endsWith('/fork_server.py');

export const describeFrame = ({file, line, name}: PythonFrame): string =>
  `${file.replace(/^.*\/(site|dist)-packages\//, '')}:${line} in ${name}`;

/** Each host may have the code in a folder of its own. */
export const likenessOf = (stack: readonly string[]): string =>
  stack.map(text => text.replace(/.*\//, '')).join();

export const readStack = (stack: RankStack): ReadStack => ({
  ...stack,
  frames: readFrames(stack.dump ?? '')
    .filter(isUsersFrame)
    .map(frame => ({text: describeFrame(frame), isLibrary: isLibraryFile(frame.file)})),
});

export const isWaitingForPeers = ({frames}: ReadStack): boolean =>
  frames[0]?.text.includes('distributed') === true;

/** Its script has not returned, so any error that it printed was caught. */
export const isInScript = ({frames}: ReadStack): boolean =>
  frames.at(-1)?.text.endsWith(' in <module>') === true;

/** The innermost frames. Where those are all a library's, the last place goes to the user's own. */
export function showFrames({frames}: ReadStack): string[] {
  const shown = frames.slice(0, FRAMES_SHOWN).map(({text}) => text);
  const own = frames.findIndex(({isLibrary}) => !isLibrary);
  return quoteLines(own < FRAMES_SHOWN ? shown : [...shown.slice(0, -1), '…', frames[own]?.text ?? '']);
}

type StackGroup = readonly [ReadStack, ...ReadStack[]];

/** Groups like stacks, the rarest first. The odd rank is in a group that is smaller than any other, or does not wait. */
export function compareStacks(stacks: readonly ReadStack[]): {groups: StackGroup[]; odd?: ReadStack} {
  const likeness = ({frames}: ReadStack): string => likenessOf(frames.map(({text}) => text));
  const compare = (a: StackGroup, b: StackGroup): number =>
    a.length - b.length || Number(isWaitingForPeers(a[0])) - Number(isWaitingForPeers(b[0]));
  const groups = [...groupBy(stacks, likeness).values()].sort(compare);
  const [first, second] = groups;
  return {groups, odd: first && second && compare(first, second) < 0 ? first[0] : undefined};
}

export function showGroups(groups: readonly StackGroup[]): string[] {
  const shown = groups.slice(0, MAX_GROUPS).flatMap(group => {
    const ranks = nameRanks(group.map(({rank}) => rank));
    return group[0].frames.length === 0
      ? [`${ranks}: no Python stack`]
      : [`${ranks}:`, ...showFrames(group[0])];
  });
  return groups.length > MAX_GROUPS ? [...shown, `and ${groups.length - MAX_GROUPS} other stacks`] : shown;
}
