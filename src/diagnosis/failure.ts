import type {Stream} from '../protocol/messages.ts';
import {firstLine} from '../text/wording.ts';
import type {Topic} from './advice.ts';

export const FAILURE_KINDS = [
  'exception',
  'exit',
  'signal',
  'out-of-memory',
  'device-fault',
  'hang',
  'host-lost',
  'launch',
  'output',
  'diverged',
] as const;
export type FailureKind = (typeof FAILURE_KINDS)[number];

/** Why an attempt or a job failed, as the status JSON has it. */
export interface Failure {
  readonly kind: FailureKind;
  readonly host: string | null;
  readonly rank: number | null;
  readonly message: string;
}

/** Of work that could not start, or met a bug of ours. */
export const launchFailure = (message: string): Failure => ({
  kind: 'launch',
  host: null,
  rank: null,
  message: firstLine(message),
});

/** A failure, with the exit code that it gives the job and the words that explain it to a person. */
export interface Diagnosis {
  readonly failure: Failure;
  readonly exitCode: number;
  readonly headline: string;
  readonly details: readonly string[];
  readonly advice?: string;
  /** The stream of the failed rank that has the error. */
  readonly stream?: Stream;
}

/** A diagnosis whose advice is not yet fitted to the job's options. */
export interface Verdict extends Omit<Diagnosis, 'advice'> {
  readonly topic?: Topic;
}
