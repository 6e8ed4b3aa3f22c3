import {optionsFromLine} from '../../options/options.ts';
import {openRecords} from '../../records/records.ts';
import {EXIT_OUTPUT_FAILED} from '../../text/errors.ts';
import type {Handler} from '../handler.ts';
import {openLogs, type LogPrinter} from '../logs/printer.ts';
import {describeLogGap} from '../views/job-format.ts';
import {jobArgument} from './job-argument.ts';

export default (async (line, {screen, caller}) => {
  const options = optionsFromLine(line, caller);
  const records = openRecords(caller);
  const id = await jobArgument(line, records);
  let printer: LogPrinter | undefined;
  let wasUnattended = false;
  let gap: string | undefined;
  for await (const {status} of records.follow(id)) {
    gap = describeLogGap(status);
    printer ??= openLogs(status, records, options, screen);
    const mayHaveMore = await printer.printNew(status);
    if (status.unattended && !wasUnattended)
      screen.say(
        `Job ${id} has no launcher, so newer output waits on its hosts. To get it: launch attach ${id}`,
      );
    wasUnattended = status.unattended !== undefined;
    if (!mayHaveMore || !options.has('follow') || screen.stdout.isClosed) break;
  }
  if (gap !== undefined) screen.error(gap);
  // Half of what the ranks wrote goes there.
  await screen.flush([screen.stderr]);
  return screen.stderr.hasFailed ? EXIT_OUTPUT_FAILED : 0;
}) satisfies Handler;
