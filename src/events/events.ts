import type {Failure} from '../diagnosis/failure.ts';
import type {Kept} from './kept.ts';
import type {TrainingProgress} from '../diagnosis/progress/report.ts';
import type {RecordedHost} from './recorded-host.ts';
import type {TaskStatus} from './task-status.ts';

// These shapes are public: the library yields them, and `--events` writes them. docs/library.md describes them.

export const END_STATES = ['succeeded', 'failed', 'timeout', 'canceled'] as const;
export type EndState = (typeof END_STATES)[number];

/** Whose output it is: a rank's, a task's, or under `exec` a host's. */
export interface OutputSource {
  readonly host: string;
  readonly stream: 'stdout' | 'stderr';
  readonly rank?: number;
  readonly task?: string;
  readonly attempt?: number;
}

/** An event that has a `message` is worth telling a person of, in those words. */
export type EventBody =
  /** The devices that it needs are not free. It comes again when what it waits for has changed. */
  | {type: 'waiting'; message: string}
  /** An attempt begins. A batch has one, with no master. */
  | {type: 'started'; attempt: number; master: string | null; hosts: RecordedHost[]; message: string}
  | {type: 'ranks-started'; attempt: number; host: string; pids: {rank: number; pid: number}[]}
  /** Every host has started its ranks, or a batch has begun to hand out its tasks. */
  | {type: 'running'; attempt: number}
  | {
      type: 'rank-exited';
      attempt: number;
      host: string;
      rank: number;
      code: number;
      signal: string | null;
      stoppedByUs: boolean;
      /** Under `--outlive`: how long ago it ended. */
      agoMs?: number;
    }
  /** It has no `failure` if it was stopped by `launch restart`, or for the job to grow. */
  | {type: 'restarting'; attempt: number; failure: Failure | null; message: string}
  /** This launcher has taken over an attempt that was unattended. What its ranks have done is told again. */
  | {type: 'attached'; attempt: number; message: string}
  | {type: 'host-joined'; host: string; message?: string}
  | {type: 'host-lost'; host: string; reason: string; message: string}
  | {type: 'task'; index: number; task: TaskStatus; message?: string}
  /** A working folder on a host is `made`, and later `removed`, or `kept` for the `bytes` that were not fetched. */
  | ({type: 'copy'; state: 'made' | 'kept' | 'removed'} & Kept)
  | {type: 'notice' | 'detail' | 'warning'; message: string}
  | {
      type: 'ended';
      state: EndState;
      exitCode: number;
      failure: Failure | null;
      summary: string | null;
      leftovers: string[];
      kept: Kept[];
      /** Present if the output of a job has told of any. */
      progress?: TrainingProgress;
    };

/** `at` is ISO 8601, and `job` is the id. */
export interface EventStamp {
  readonly at: string;
  readonly job: string;
}

export type StateEvent = EventStamp & EventBody;

/** One line, without its line end. */
export type OutputEvent = EventStamp & OutputSource & {type: 'output'; text: string};

export type RunEvent = StateEvent | OutputEvent;
