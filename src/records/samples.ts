import * as v from 'valibot';
import {Loss, TrainingProgress} from '../diagnosis/progress/report.ts';
import {replaceSmallFile} from '../system/files/disk.ts';
import {parseLine} from './journal.ts';
import type {Store} from './paths.ts';

// What changes by the second is kept out of the journal, in one file that is replaced whole. It may be absent or old.

const MAX_BYTES = 64 * 1024 ** 2;

export const RankSample = v.object({
  /** 100 is one core. */
  cpuPercent: v.optional(v.number()),
  memoryBytes: v.optional(v.number()),
  lastLine: v.optional(v.string()),
  deviceMemoryBytes: v.optional(v.number()),
  deviceUtilization: v.optional(v.number()),
});
export type RankSample = v.InferOutput<typeof RankSample>;

/** The times are dates. */
const Training = v.object({
  progress: TrainingProgress,
  losses: v.object({points: v.array(Loss), stride: v.number()}),
  /** Absent until a step has been made. */
  steps: v.optional(
    v.object({
      firstAt: v.number(),
      lastAt: v.number(),
      lastAttempt: v.number(),
      /** From the last step of each attempt to the first of a later one. */
      recoveringMs: v.number(),
    }),
  ),
});
export type Training = v.InferOutput<typeof Training>;

const Samples = v.object({
  training: v.optional(Training),
  /** Whose `ranks` and hosts these are. */
  attempt: v.optional(v.number()),
  ranks: v.optional(v.record(v.string(), RankSample)),
  /** For each host that does not answer, the date when it last did. */
  unheardSince: v.optional(v.record(v.string(), v.number())),
  /** The tasks that run, by index. */
  tasks: v.optional(v.record(v.string(), TrainingProgress)),
});
export type Samples = v.InferOutput<typeof Samples>;

export async function writeSamples(
  {paths, machine: {disk}}: Store,
  id: string,
  samples: Samples,
): Promise<void> {
  await replaceSmallFile(disk, paths.samples(id), JSON.stringify(samples));
}

export async function readSamples({paths, machine: {disk}}: Store, id: string): Promise<Samples> {
  const {size = 0} = (await disk.stat(paths.samples(id))) ?? {};
  if (size === 0) return {};
  // It may be replaced by a longer one in between.
  const bytes = await disk
    .read(paths.samples(id), 0, Math.min(2 * size + 64 * 1024, MAX_BYTES))
    .catch(() => '');
  const parsed = v.safeParse(Samples, parseLine(bytes.toString()));
  return parsed.success ? parsed.output : {};
}
