import {asFinal, type TrainingProgress} from '../diagnosis/progress/report.ts';
import {rankLogPath, type Store} from './paths.ts';
import {readSamples, type Samples, type Training} from './samples.ts';
import {isLive, type JobStatus, type RankStatus, type StatusOutline} from './status.ts';

/** A status with what the journal does not hold. */
export interface Inside {
  readonly status: JobStatus;
  readonly training: Training | undefined;
  readonly unheardSince?: Samples['unheardSince'];
}

/** How long a running rank has written nothing, which its logs show. */
async function withSilence(rank: RankStatus, job: JobStatus, {machine}: Store): Promise<RankStatus> {
  if (rank.state !== 'running' || rank.startedAt === null) return rank;
  let lastAt = Date.parse(rank.startedAt);
  for (const stream of ['stdout', 'stderr'] as const) {
    const log = await machine.disk.stat(rankLogPath(job.logs, job.attempts - 1, rank.rank, stream));
    lastAt = Math.max(lastAt, log?.mtimeMs ?? 0);
  }
  return {...rank, silentSeconds: Math.max(0, Math.floor((machine.clock.date() - lastAt) / 1000))};
}

function progressOf(
  {state, endedAt, progress}: StatusOutline,
  training: Training | undefined,
): TrainingProgress {
  const latest = endedAt === null ? (training?.progress ?? progress) : progress;
  return state === 'running' ? latest : asFinal(latest);
}

export async function readLatestProgress(job: StatusOutline, store: Store): Promise<TrainingProgress> {
  return progressOf(job, job.endedAt === null ? (await readSamples(store, job.id)).training : undefined);
}

/** With no launcher, nobody keeps those of an attempt up to date. */
function withoutStale({state, attempts}: JobStatus, samples: Samples): Samples {
  const {training, attempt, tasks} = samples;
  return state === 'running' && attempt === attempts - 1 ? samples : {training, tasks};
}

function withSamples(job: JobStatus, {training, ranks, tasks}: Samples): JobStatus {
  return {
    ...job,
    progress: progressOf(job, training),
    ranks: job.ranks.map(rank => (rank.state === 'running' ? {...rank, ...ranks?.[rank.rank]} : rank)),
    ...(job.tasks && {
      tasks: job.tasks.map((task, index) =>
        task.state === 'running' ? {...task, progress: tasks?.[index] ?? task.progress} : task,
      ),
    }),
  };
}

export async function lookInside(job: JobStatus, store: Store): Promise<Inside> {
  const samples = withoutStale(job, await readSamples(store, job.id));
  const status = withSamples(job, samples);
  if (isLive(status.state))
    status.ranks = await Promise.all(status.ranks.map(rank => withSilence(rank, job, store)));
  return {status, training: samples.training, unheardSince: samples.unheardSince};
}
