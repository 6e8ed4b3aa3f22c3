import {launchFailure} from '../diagnosis/failure.ts';
import type {Screen} from '../console/screen.ts';
import {unrecordedStatus} from '../library/unrecorded-status.ts';
import {optionsFromLine, type Options} from '../options/options.ts';
import type {Request} from '../options/request.ts';
import {ResultFile} from '../records/result-file.ts';
import type {JobStatus} from '../records/status.ts';
import {stateAfterStop, Stopped} from '../run/controls.ts';
import {inFolder} from '../system/caller.ts';
import {thisMachine} from '../system/machine.ts';
import {LaunchError, messageOf} from '../text/errors.ts';
import type {CommandContext} from './handler.ts';

/** The status of a job that never came to be, and so has no id and no logs. */
type Refusal = Omit<JobStatus, 'id' | 'logs'> & {readonly id: null; readonly logs: null};

function describeRefusal(error: LaunchError, {invocation, cwd}: Request): Refusal {
  const {exitCode, message: summary} = error;
  const outcome =
    error instanceof Stopped
      ? {state: stateAfterStop(error), failure: null}
      : {state: 'failed' as const, failure: launchFailure(summary)};
  const status = unrecordedStatus({...outcome, exitCode, summary}, {id: '', line: invocation, cwd});
  return {...status, id: null, logs: null, ...(invocation.command === 'batch' && {tasks: []})};
}

function findReportPath(readOptions: () => Options): string | undefined {
  try {
    const options = readOptions();
    return options.has('dry-run') ? undefined : options.get('report');
  } catch (error) {
    // One error is enough, and it may be this one.
    if (error instanceof LaunchError) return undefined;
    throw error;
  }
}

async function write(path: string, refusal: Refusal, screen: Screen): Promise<void> {
  const {disk, clock} = thisMachine();
  const never = new AbortController().signal;
  const onError = (error: unknown): void => screen.warn(`Cannot write the report: ${messageOf(error)}.`);
  // It gives up by itself on a disk or a pipe that takes nothing.
  const file = new ResultFile(path, 'replace', {disk, clock, stopping: never, onError});
  await file.close(`${JSON.stringify(refusal, undefined, 2)}\n`, never);
}

/** Writes `--report` for a request that ended before it had a record. Without `options`, only the line is asked. */
export async function reportRefusal(
  error: LaunchError,
  request: Request,
  {screen, caller}: CommandContext,
  options?: Options,
): Promise<void> {
  const {invocation, cwd} = request;
  // In `launch --report train.py`, the file was meant as the script.
  if (invocation.words.length === 0 && !invocation.options.resume) return;
  const {report = [], 'dry-run': dryRun = []} = invocation.options;
  const typed = {words: [], options: {report, 'dry-run': dryRun}};
  const path = findReportPath(() => options ?? optionsFromLine(typed, inFolder(caller, cwd)));
  if (path !== undefined) await write(path, describeRefusal(error, request), screen);
}
