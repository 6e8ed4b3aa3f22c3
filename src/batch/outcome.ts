import {describeOutcome} from '../diagnosis/outcome.ts';
import {readSymptom, type Ending, type Symptom} from '../diagnosis/symptom.ts';
import type {Kept} from '../events/kept.ts';
import {describeReason, type TaskReason} from '../events/task-status.ts';
import {formatDuration} from '../text/quantities.ts';
import type {Task} from './task.ts';

/** A task may be what takes its hosts down or deletes their files, so even that does not go on for ever. */
const MAX_MISHAPS = 5;

/** How one attempt at a task ended. It succeeded if there is no reason. */
export interface Outcome {
  readonly reason?: TaskReason;
  readonly detail?: string;
  readonly symptom?: Symptom;
  readonly exitCode?: number;
  readonly runTimeMs?: number;
  readonly peakMemoryBytes?: number;
  readonly outputs?: string;
  readonly result?: unknown;
  /** What stays on its host, of a folder of its own. */
  readonly kept?: Kept;
  /** It had such a folder, and so may have missed a file of the working folder. */
  readonly hadOwnFolder?: boolean;
  /** What went meanwhile, of the environment or the copy that was shipped for it. In words. */
  readonly loss?: string;
  /** The earlier job in which it did its work. */
  readonly ranIn?: string;
}

/** What a task has spent so far. */
export interface Tally {
  readonly failures: number;
  /** The attempts that spent no retry. */
  readonly mishaps: number;
}

export const timedOut = (timeoutMs: number): Outcome => ({
  reason: 'time limit',
  detail: `it ran past its timeout of ${formatDuration(timeoutMs)}`,
});

/** For a process that ended by itself. */
export function judgeExit(end: Ending): Outcome {
  const {outcome} = end;
  if (outcome.code === 0) return {exitCode: 0};
  const symptom = readSymptom(end);
  const isOutOfMemory = outcome.kind === 'signalled' && outcome.oomKilled === true;
  const ending = describeOutcome(outcome).replace(/^was /, '');
  const {message} = symptom;
  return {
    reason: isOutOfMemory ? 'resources exceeded' : outcome.kind === 'exited' ? 'exit code' : 'signal',
    detail: message.startsWith(ending) ? message : `${ending}: ${message}`,
    symptom,
    exitCode: outcome.code,
  };
}

/**
 * A lost host is not the task's fault, nor is a failure after the loss of what was shipped, so they spend no retry. A
 * missing input would be missing again. Work that is done is not done again because its outputs could not be fetched.
 */
export function judgeAttempt(task: Task, tally: Tally, outcome: Outcome): {tally: Tally; final?: Outcome} {
  const {reason, loss} = outcome;
  const isDone = reason === 'transfer failed' && outcome.exitCode === 0;
  if (reason === undefined || reason === 'stopped' || isDone) return {tally, final: outcome};
  if (reason === 'host lost' || loss !== undefined) {
    const mishaps = tally.mishaps + 1;
    return {tally: {...tally, mishaps}, final: mishaps < MAX_MISHAPS ? undefined : outcome};
  }
  if (reason === 'input missing') return {tally, final: outcome};
  const spent = {...tally, failures: tally.failures + 1};
  if (spent.failures <= task.retries) return {tally: spent};
  return {
    tally: spent,
    final:
      task.retries === 0 ? outcome : {...outcome, reason: 'retries used up', detail: describeReason(outcome)},
  };
}
