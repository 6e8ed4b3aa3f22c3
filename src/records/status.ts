import type {Failure} from '../diagnosis/failure.ts';
import type {TrainingProgress} from '../diagnosis/progress/report.ts';
import type {Kept} from '../events/kept.ts';
import type {RecordedHost} from '../events/recorded-host.ts';
import type {TaskStatus} from '../events/task-status.ts';
import {LIVE_STATES, type JobState, type LiveState} from './journal.ts';
import type {RankSample} from './samples.ts';

// These are the shapes of `launch status --json`. Times are ISO 8601, by the launcher's clock.

/** It has what was sampled only while it runs. */
export interface RankStatus extends RankSample {
  rank: number;
  host: string;
  slot: number | null;
  /** `lost` means that its end was never heard of. */
  state: 'starting' | 'running' | 'succeeded' | 'failed' | 'stopped' | 'lost';
  pid: number | null;
  exitCode: number | null;
  signal: string | null;
  startedAt: string | null;
  endedAt: string | null;
  silentSeconds?: number;
}

export interface AttemptStatus {
  attempt: number;
  master: string;
  startedAt: string;
  endedAt: string | null;
  failure: Failure | null;
  hosts: RecordedHost[];
  ranks: RankStatus[];
}

export interface Unattended {
  since: string;
  until: string | null;
}

export interface JobStatus {
  id: string;
  name: string | null;
  state: JobState;
  /** Only while it waits for devices: which it needs, and who has them. */
  waitingFor?: string;
  exitCode: number | null;
  attempts: number;
  failure: Failure | null;
  summary: string | null;
  leftovers: string[];
  /** While the job runs, its working folders are not among these. */
  kept: Kept[];
  command: string[];
  cwd: string;
  variables: string[];
  launcher: {host: string; pid: number};
  /** Only under `--outlive`, while it has no launcher. `until` is null for `forever`, and past once it is `lost`. */
  unattended?: Unattended;
  rerunOf: string | null;
  resumeOf: string | null;
  logs: string;
  /** The output that the logs lack, as their disk was full or had stalled. Absent if they are whole. */
  missingLogBytes?: number;
  createdAt: string;
  endedAt: string | null;
  progress: TrainingProgress;
  /** The hosts and ranks of the latest attempt. */
  hosts: RecordedHost[];
  ranks: RankStatus[];
  earlierAttempts: AttemptStatus[];
  /** Only in a batch. */
  tasks?: TaskStatus[];
}

export const hasLauncher = (state: JobState): state is LiveState =>
  (LIVE_STATES as readonly string[]).includes(state);

export const isLive = (state: JobState): boolean => hasLauncher(state) || state === 'unattended';

/** What the two ends of a journal tell. */
export type StatusOutline = Omit<JobStatus, 'attempts' | 'hosts' | 'ranks' | 'earlierAttempts' | 'tasks'>;
