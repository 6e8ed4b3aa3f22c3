import type {Exited, RankOutcome} from '../protocol/messages.ts';
import {
  SIGABRT_CODE,
  SIGKILL_CODE,
  failedByItself,
  findComplaint,
  readOutcome,
  type Reading,
} from './outcome.ts';
import {readOutput, type Output} from './output/errors.ts';
import {clip, excerptOf} from './output/excerpt.ts';
import {asPassages} from './output/lines.ts';
import type {PrintedError, Raised} from './output/printed-error.ts';
import {readErrorFile} from './output/tracebacks.ts';
import {findPattern, matchesAPattern} from './patterns.ts';
import {hasPeerWords, readFollowOn, type FollowOn} from './peers.ts';
import {causeOf, findCause, findLastError, findUnheededError, isTraceback} from './telling-error.ts';

/** What one process tells of itself. Its size is bounded. */
export interface Symptom extends Reading {
  /**
   * - `uncaught`: torch's hook printed it, so it was surely the end of the rank.
   * - `fatal`: it reads as the end.
   * - `caught`: it was logged, or ended only a thread or a child.
   * - `none`: there is no error, only the way that the process ended.
   */
  readonly error: 'uncaught' | 'fatal' | 'caught' | 'none';
  /** How long before the report the error was printed. */
  readonly ageMs?: number;
  /** Set if it only follows from a peer. */
  readonly followOn?: FollowOn;
  /** The rank whose error this one passes on. */
  readonly raisedBy?: number;
}

const APART_MS = 1000;

export type Ending = Pick<Exited, 'outcome' | 'output' | 'errorFile'>;
/** Applies `--error-pattern`. The line that it finds is taken as the cause. */
type FindUserLine = (lines: readonly string[]) => string | undefined;

/** The first line, and the one that says what happened if that comes later. */
function messageOf(raised: Raised): string {
  const [first = '', ...rest] = raised.lines.map(line => line.trim());
  const head = first.replace(/^(\[[^\]]*\] )*Process group watchdog thread terminated with exception: /, '');
  const known = findPattern([raised]);
  const lastError = rest.indexOf('Last error:');
  // Hydra prints a paragraph in place of a traceback.
  const hydra = raised.files.length === 0 ? rest.findIndex(line => line.includes('HYDRA_FULL_ERROR')) : -1;
  const detail =
    (hydra > 0 ? rest.slice(0, hydra).join(' ') : undefined) ??
    (known && !known.isBroad ? known.line.trim() : undefined) ??
    (lastError === -1 ? undefined : rest[lastError + 1]) ??
    (/:$|^Error in call to target/.test(head) ? rest[0] : undefined);
  if (detail === undefined || detail === first) return clip(head);
  return `${head.length > 120 ? `${head.slice(0, 120)}…` : head} ${clip(detail)}`;
}

function fromError(error: PrintedError): Symptom {
  const cause = causeOf(error);
  const followOn = readFollowOn(cause);
  const known = followOn ? undefined : findPattern(error.chain);
  // A handler's own bug, or an error that the program expects and handles, makes the last one worth telling too.
  const last = error.chain.at(-1) ?? cause;
  const isNews = last !== cause && last.isInHandler === true && !followOn && !readFollowOn(last);
  const [inner, outer] = [messageOf(cause), messageOf(last)];
  const isRepeated = outer.includes(inner.replace(/^\S+: /, ''));
  return {
    kind: known?.kind ?? (error.form === 'line' ? 'exit' : 'exception'),
    message: isNews && !isRepeated ? `${inner}, and then ${outer}` : inner,
    excerpt: excerptOf(error.text),
    error: error.form !== 'fatal' ? 'caught' : error.first.isFromExceptHook ? 'uncaught' : 'fatal',
    ageMs: error.first.ageMs,
    stream: error.first.stream,
    followOn,
    raisedBy: cause.rank,
    topic: known?.topic,
  };
}

function read(passages: Ending['output'], outcome: RankOutcome): Output {
  // Python ends with 1 after an exception, or aborts on its way there.
  const explains = ({form}: PrintedError): boolean =>
    outcome.code === 1 || (form === 'fatal' && outcome.code === SIGABRT_CODE);
  return readOutput(passages ?? [], line => matchesAPattern(line) || hasPeerWords(line), explains);
}

function fromOutput({errors}: Output, outcome: RankOutcome): Symptom | undefined {
  const last = (failedByItself(outcome) ? findLastError : findUnheededError)(errors, outcome);
  if (!last) return undefined;
  const symptom = fromError(findCause(errors, last));
  const isNative = !isTraceback(last) && symptom.kind === 'exit' && outcome.kind === 'signalled';
  return {...symptom, error: fromError(last).error, kind: isNative ? 'signal' : symptom.kind};
}

/** An error that was caught may be why the program gave up a while later, or may have been got over. Both are told. */
function withLastWord(symptom: Symptom, output: Output, outcome: RankOutcome): Symptom {
  const complaint = findComplaint(output, outcome);
  if (symptom.error !== 'caught' || symptom.followOn || !complaint) return symptom;
  if ((symptom.ageMs ?? 0) - complaint.ageMs < APART_MS) return symptom;
  const said = clip(complaint.text.trim());
  return {
    ...symptom,
    message: `${symptom.message}, and then ${said}`,
    excerpt: [...symptom.excerpt, '  …', said],
    // The script went on without the module.
    topic: symptom.topic === 'missing-module' ? undefined : symptom.topic,
  };
}

/** What torch's `@record` wrote, for a process whose own output has no error. */
function fromErrorFile(errorFile: string | undefined, outcome: RankOutcome): Symptom | undefined {
  const recorded = readErrorFile(errorFile ?? '');
  if (!recorded?.trim()) return undefined;
  const output = read(asPassages(recorded), outcome);
  const texts = output.lines.stderr.map(({text}) => text);
  const traceback = output.errors.findLast(isTraceback);
  return traceback
    ? {...fromError(traceback), error: 'uncaught'}
    : {kind: 'exception', message: clip(texts[0] ?? ''), excerpt: excerptOf(texts), error: 'uncaught'};
}

/** For a process that failed by itself. */
export function readSymptom(
  {outcome, output: passages, errorFile}: Ending,
  findUserLine?: FindUserLine,
): Symptom {
  const output = read(passages, outcome);
  const plain: Symptom = {...readOutcome(outcome, output), error: 'none'};
  const printed = fromOutput(output, outcome);
  const isFinal = printed?.error === 'uncaught' || printed?.error === 'fatal';
  // A SIGKILL comes from outside, unless the process was dying anyway.
  if (outcome.code === SIGKILL_CODE && (plain.kind === 'out-of-memory' || !isFinal)) return plain;
  const recorded = isFinal ? undefined : fromErrorFile(errorFile, outcome);
  const symptom = withLastWord(recorded ?? printed ?? plain, output, outcome);
  const userLine = findUserLine?.([...output.lines.stdout, ...output.lines.stderr].map(({text}) => text));
  if (userLine === undefined) return symptom;
  const kind = symptom.kind === 'exit' || symptom.kind === 'signal' ? 'exception' : symptom.kind;
  return {
    kind,
    message: clip(userLine.trim()),
    excerpt: symptom.excerpt,
    error: 'fatal',
    topic: kind === 'device-fault' ? 'hardware' : undefined,
  };
}

/** The error that a process printed and did not recover from, though it exited 0 or we stopped it. */
export function readUnheededError({outcome, output}: Ending): Symptom | undefined {
  return output && fromOutput(read(output, outcome), outcome);
}
