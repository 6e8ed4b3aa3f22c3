import type {ChalkInstance} from 'chalk';
import {SCHEDULER_RANK} from '../plan/rank-variables.ts';

const COLORS = ['cyan', 'green', 'magenta', 'blue', 'yellow'] as const;

export const rankName = (rank: number): string => (rank === SCHEDULER_RANK ? 'scheduler' : String(rank));

/** `[label] `, in a colour that tells it from its neighbours. */
export const coloredPrefix = (label: string, index: number, paint: ChalkInstance): string =>
  `${paint[COLORS[Math.abs(index) % COLORS.length] ?? 'cyan'](`[${label}]`)} `;

export const rankPrefix = (host: string, rank: number, paint: ChalkInstance): string =>
  coloredPrefix(`${host}:${rankName(rank)}`, rank, paint);

export const MPI_TAG_SIGN = ']<std';

/** Open MPI's `[1,5]<stdout>:` gains the host of that MPI rank, in the form that SageMaker's toolkit prints. */
export function addMpiHosts(lines: string, hostOf: (rank: number) => string | undefined): string {
  if (!lines.includes(MPI_TAG_SIGN)) return lines;
  return lines.replace(
    /\[(\d+),(\d+)\](<std(?:out|err)>:)/g,
    (tag, job: string, rank: string, stream: string) => {
      const host = hostOf(Number(rank));
      return host === undefined ? tag : `[${job},mpirank:${rank},${host}]${stream}`;
    },
  );
}
