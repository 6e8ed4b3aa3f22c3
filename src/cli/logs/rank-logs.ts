import {rankPrefix} from '../../console/prefixes.ts';
import type {Screen} from '../../console/screen.ts';
import type {Options} from '../../options/options.ts';
import {foldHosts} from '../../plan/host-names.ts';
import {SCHEDULER_RANK} from '../../plan/rank-variables.ts';
import {rankLogPath} from '../../records/paths.ts';
import {isLive, type JobStatus} from '../../records/status.ts';
import {UsageError} from '../../text/errors.ts';
import {foldNumbers} from '../../text/number-list.ts';
import {paintsOf, type LogSelection, type LogSource, type Selected} from './source.ts';

function selectRanks(status: JobStatus, attempt: number, options: Options): {rank: number; host: string}[] {
  const all = status.earlierAttempts[attempt]?.ranks ?? status.ranks;
  if (!options.has('rank') && !options.has('host'))
    return [...all.slice(0, 1).map(({host}) => ({rank: SCHEDULER_RANK, host})), ...all];
  const ranks = new Set(options.get('rank') ?? all.map(({rank}) => rank));
  const hosts = new Set(options.get('host')?.map(({name}) => name) ?? all.map(({host}) => host));
  const selected = all.filter(({rank, host}) => ranks.has(rank) && hosts.has(host));
  if (selected.length > 0) return selected;
  const has = `ranks ${foldNumbers(all.map(({rank}) => rank))} on ${foldHosts(all.map(({host}) => host))}`;
  throw new UsageError(`No rank matches. Attempt ${attempt} of job ${status.id} has ${has}.`);
}

function listLogs(
  status: JobStatus,
  attempt: number,
  options: Options,
  screen: Screen,
): Omit<LogSource, 'isOver'>[] {
  const selected = selectRanks(status, attempt, options);
  // The lines of several ranks must be kept whole, even with no prefix.
  const bare = selected.filter(({rank}) => rank !== SCHEDULER_RANK).length === 1 ? undefined : '';
  const paints = paintsOf(options, screen);
  return selected.flatMap(({rank, host}) =>
    (['stdout', 'stderr'] as const).map(stream => {
      const prefix = options.has('no-prefix') ? bare : rankPrefix(host, rank, paints[stream]);
      return {
        job: status.id,
        folder: status.logs,
        path: rankLogPath(status.logs, attempt, rank, stream),
        stream,
        prefix,
      };
    }),
  );
}

/** `launch logs` for a job. With `--follow` it goes on through restarts, unless one attempt was asked for. */
export class RankLogs implements LogSelection {
  #attempt: number;
  #logs: Omit<LogSource, 'isOver'>[] | undefined;

  constructor(
    {id, attempts}: JobStatus,
    private readonly options: Options,
    private readonly screen: Screen,
  ) {
    if (options.has('task')) throw new UsageError(`Job ${id} is not a batch, and has no tasks. Use --rank.`);
    const latest = Math.max(0, attempts - 1);
    this.#attempt = options.get('attempt') ?? latest;
    if (this.#attempt > latest)
      throw new UsageError(
        `Job ${id} has no attempt ${this.#attempt}. Give --attempt a number from 0 to ${latest}.`,
      );
    if (attempts === 0 && !options.has('follow'))
      screen.say(`Job ${id} has started no rank. See: launch status ${id}`);
  }

  next(status: JobStatus): Selected {
    const {options, screen} = this;
    let sources: LogSource[] = [];
    for (; this.#attempt < status.attempts; this.#attempt++) {
      this.#logs ??= listLogs(status, this.#attempt, options, screen);
      const isOver = !options.has('follow') || this.#attempt < status.attempts - 1 || !isLive(status.state);
      sources = sources.concat(this.#logs.map(log => ({...log, isOver})));
      if (!isOver) break;
      if (options.has('attempt')) return {sources, mayHaveMore: false};
      this.#logs = undefined;
    }
    return {sources, mayHaveMore: true};
  }
}
