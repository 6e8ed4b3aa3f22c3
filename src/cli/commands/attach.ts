import {optionsFromLine} from '../../options/options.ts';
import {ageOf} from '../../records/liveness.ts';
import {openRecords} from '../../records/records.ts';
import {hasLauncher} from '../../records/status.ts';
import {formatDuration} from '../../text/quantities.ts';
import {becomeLauncher} from '../attach.ts';
import {detach} from '../detach.ts';
import type {Handler} from '../handler.ts';
import {openLogs, type LogPrinter} from '../logs/printer.ts';
import {tellOutcome} from '../views/ending.ts';
import {jobArgument} from './job-argument.ts';

const SUSPECT_SILENCE_MS = 30_000;

export default (async (line, context) => {
  const {screen, caller} = context;
  const records = openRecords(caller);
  const id = await jobArgument(line, records);
  const detaches = optionsFromLine(line, caller).has('detach');
  const following = optionsFromLine({words: [], options: {follow: ['true']}}, caller);
  let printer: LogPrinter | undefined;
  for (;;) {
    for await (const job of records.follow(id)) {
      const {status} = job;
      const isAttended = hasLauncher(status.state);
      if (status.unattended && detaches) return detach({attach: id}, screen);
      if (status.unattended) {
        await printer?.printNew({...status, state: 'running'});
        const exitCode = await becomeLauncher(records, job, context);
        if (exitCode !== undefined) return exitCode;
        break;
      }
      if (isAttended && !printer) {
        const {host, pid} = status.launcher;
        const silentMs = (await ageOf(records, records.paths.pulse(id))) ?? 0;
        if (silentMs > SUSPECT_SILENCE_MS)
          screen.warn(
            `The launcher has shown no life for ${formatDuration(silentMs)}. If it is suspended, wake it or kill it.`,
          );
        screen.say(
          `Job ${id} has a launcher (pid ${pid} on ${host}).${detaches ? '' : ' Following its output.'}`,
        );
      }
      if (isAttended && detaches) {
        screen.print(id);
        return 0;
      }
      if (!detaches) await (printer ??= openLogs(status, records, following, screen)).printNew(status);
      if (isAttended) continue;
      await screen.flush([screen.stderr]);
      return tellOutcome(status, screen);
    }
  }
}) satisfies Handler;
