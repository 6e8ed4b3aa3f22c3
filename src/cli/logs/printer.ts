import type {Screen} from '../../console/screen.ts';
import type {Options} from '../../options/options.ts';
import type {Records} from '../../records/records.ts';
import {isLive, type JobStatus} from '../../records/status.ts';
import {ArrivalOrder} from './arrival-order.ts';
import {FileOrder} from './file-order.ts';
import {RankLogs} from './rank-logs.ts';
import type {LogOrder, LogSelection} from './source.ts';
import {TaskLogs} from './task-logs.ts';

function chooseOrder(options: Options, screen: Screen): LogOrder {
  const isAsked = options.has('tail') || options.has('timestamps') || options.has('merge');
  if (!isAsked && !screen.stdout.isTerminal) return new FileOrder(screen);
  const style = {
    showsTimes: options.has('timestamps'),
    joinsStreams: options.has('merge'),
    follows: options.has('follow'),
    needsLines: isAsked,
  };
  return new ArrivalOrder(screen, style, options.get('tail'));
}

export interface LogPrinter {
  /** Returns whether more may come. */
  printNew(status: JobStatus): Promise<boolean>;
}

export function openLogs(first: JobStatus, records: Records, options: Options, screen: Screen): LogPrinter {
  const order = chooseOrder(options, screen);
  const selection: LogSelection = first.tasks
    ? new TaskLogs(first, records, options, screen)
    : new RankLogs(first, options, screen);
  return {
    async printNew(status) {
      const {sources, mayHaveMore} = await selection.next(status);
      await order.print(sources, status, !mayHaveMore || !options.has('follow') || !isLive(status.state));
      return mayHaveMore;
    },
  };
}
