import type {RankOutcome, Stream} from '../protocol/messages.ts';
import type {Topic} from './advice.ts';
import type {FailureKind} from './failure.ts';
import {tellsOfTrouble} from './output/error-lines.ts';
import type {Output} from './output/errors.ts';
import {clip, lastWordsOf} from './output/excerpt.ts';
import {isFooter, isProgressBar, isLogLine, isStackLine, shapeOf, type Line} from './output/lines.ts';

// What the way that a process ended says by itself.

const SIGNALS: Record<string, {name: string; topic?: Topic}> = {
  SIGSEGV: {name: 'segmentation fault', topic: 'segfault'},
  SIGBUS: {name: 'bus error', topic: 'bus-error'},
  SIGILL: {name: 'illegal instruction', topic: 'other-processor'},
  SIGABRT: {name: 'aborted'},
  SIGFPE: {name: 'arithmetic fault'},
  SIGXCPU: {name: 'CPU time limit'},
  SIGUSR1: {name: 'no handler', topic: 'unhandled-signal'},
  SIGUSR2: {name: 'no handler', topic: 'unhandled-signal'},
};
export const SIGABRT_CODE = 134;
export const SIGKILL_CODE = 137;
/** What a wrapper script exits with when its child crashes. */
const CRASH_CODES: Record<number, string> = {132: 'SIGILL', 135: 'SIGBUS', 136: 'SIGFPE', 139: 'SIGSEGV'};

/** An exception that was got over, a metric, or what a crash handler says of the signal. */
const NO_NEWS = /^[\w.]+Error: |error rate|_error|^Fatal Python|\*\*\*/;
const ROUTINE = /Warning: |upload|sync|flush|shut|clos|clean|finish|done/i;
/** What C++ says of a thread that is not joined, or that Python ends at its exit. */
const THREAD_ENDED = 'terminate called without an active exception';
/** The order of two streams cannot be told within this. */
const TOGETHER_MS = 50;
const EXITING_MS = 5000;
/** No error but a fatal one explains an end that comes later than this. */
export const RECENT_MS = 5 * 60_000;

export function describeOutcome(outcome: RankOutcome): string {
  if (outcome.kind === 'exited') return `exited with code ${outcome.code}`;
  const name = SIGNALS[outcome.signal]?.name;
  return `was killed by ${outcome.signal}${name === undefined ? '' : ` (${name})`}`;
}

export const failedByItself = ({code, stoppedByUs}: RankOutcome): boolean => code !== 0 && !stoppedByUs;

/** It was struck down, and did not give up by itself as an abort does. */
export const isCrash = ({kind, code}: RankOutcome): boolean =>
  (kind === 'signalled' && code !== SIGABRT_CODE) || code in CRASH_CODES;

/** What `sys.exit("no shards")` prints. It can have any words. */
const isExitMessage = ({stream, text, ageMs}: Line, {code}: RankOutcome): boolean =>
  code === 1 &&
  stream === 'stderr' &&
  ageMs < EXITING_MS &&
  /^\p{L}/u.test(text) &&
  !isLogLine(text) &&
  !ROUTINE.test(text);

/** The very last line of a process may say why it ended, though it is no error in form. Steps come in series. */
export function findComplaint({lines}: Output, outcome: RankOutcome): Line | undefined {
  const lasts = [lines.stderr, lines.stdout].flatMap(
    stream =>
      stream.findLast(({text}) => !isStackLine(text) && !isFooter(text) && !isProgressBar(text)) ?? [],
  );
  const limitMs = Math.min(RECENT_MS, ...lasts.map(({ageMs}) => ageMs + TOGETHER_MS));
  const isStep = (line: Line): boolean => {
    const before = lines[line.stream].at(-2);
    return (
      !!before && before.text !== line.text && shapeOf(before) === shapeOf(line) && /\d\.\d/.test(line.text)
    );
  };
  const news = lasts.filter(line => line.ageMs < limitMs && !NO_NEWS.test(line.text) && !isStep(line));
  return news.find(({text}) => tellsOfTrouble(text)) ?? news.find(line => isExitMessage(line, outcome));
}

export interface Reading {
  readonly kind: FailureKind;
  readonly message: string;
  readonly excerpt: readonly string[];
  /** The stream that the message is from. */
  readonly stream?: Stream;
  readonly topic?: Topic;
}

/** In which of a failed process's logs to look, the best first. */
export const streamsToRead = (reading: Pick<Reading, 'stream'> | undefined): Stream[] =>
  reading?.stream === 'stdout' ? ['stdout', 'stderr'] : ['stderr', 'stdout'];

/** For a process that failed and printed no error. */
export function readOutcome(outcome: RankOutcome, output: Output): Reading {
  const {stdout, stderr} = output.sinceRecovery;
  const complaint = findComplaint(output, outcome);
  // A warning from the start says less than the last steps.
  const isStale = stdout.length > 0 && (stderr.at(-1)?.ageMs ?? Infinity) > RECENT_MS;
  const excerpt = lastWordsOf(output.sinceRecovery[complaint?.stream ?? (isStale ? 'stdout' : 'stderr')]);
  const ending = describeOutcome(outcome).replace(/^was /, '');
  const kind = outcome.kind === 'exited' ? 'exit' : 'signal';
  const {signal = CRASH_CODES[outcome.code], oomKilled} = outcome.kind === 'signalled' ? outcome : {};
  if (oomKilled)
    return {
      kind: 'out-of-memory',
      message: "killed by the kernel's OOM killer",
      excerpt,
      topic: 'host-memory',
    };
  if (outcome.code === SIGKILL_CODE)
    return {kind, message: ending, excerpt, topic: oomKilled === false ? 'killed-by-other' : 'killed'};
  const message = complaint ? `${ending}: ${clip(complaint.text.trim())}` : ending;
  const isLooseThread = outcome.code === SIGABRT_CODE && complaint?.text.endsWith(THREAD_ENDED);
  const topic = isLooseThread ? 'loose-thread' : SIGNALS[signal ?? '']?.topic;
  // The advice for a segmentation fault is how to get the stack.
  const hasStack = topic === 'segfault' && excerpt[0]?.startsWith('Current thread');
  return {kind, message, excerpt, stream: complaint?.stream, topic: hasStack ? undefined : topic};
}
