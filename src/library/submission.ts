import {gatherOptions} from '../options/load.ts';
import type {CommandLine, Options} from '../options/options.ts';
import {readRecording, resumeRequest, withStdinHostfile, type Request} from '../options/request.ts';
import type {Host} from '../plan/hostfile.ts';
import type {HostSetup} from '../protocol/calls.ts';
import {openRecords, type Records} from '../records/records.ts';
import type {Recording} from '../run/recorded.ts';
import type {Run} from '../run/run.ts';
import {inFolder, type Caller} from '../system/caller.ts';

/** A request for a job or a batch, with the options that are in force for it. */
export interface Submission {
  readonly request: Request;
  readonly options: Options;
  /** Stands in the request's folder. */
  readonly caller: Caller;
  readonly records: Records;
  /** The launcher is part of another program, which `launch stop` must not signal. */
  readonly isEmbedded: boolean;
  readonly isDetached?: boolean;
  readonly onRunning?: Recording['onRunning'];
}

/** A batch with `--resume` is the earlier batch's request, under what is asked now. */
export async function toRequest(
  command: 'run' | 'batch',
  line: CommandLine,
  caller: Caller,
): Promise<Request> {
  const resumed = line.options.resume?.at(-1);
  if (resumed === undefined) return {invocation: {command, ...line}, cwd: caller.cwd};
  const records = openRecords(caller);
  return resumeRequest({header: await records.readHeader(await records.findId(resumed))}, line, caller);
}

export async function submit(
  asked: Request,
  asker: Caller,
  {isEmbedded}: {isEmbedded: boolean},
): Promise<Submission> {
  const caller = inFolder(asker, asked.cwd);
  const options = await gatherOptions(asked.invocation.command, asked.invocation, caller);
  const request = await withStdinHostfile(asked, options, caller);
  // A relative LAUNCH_HOME means the asker's folder, also for a job that is repeated in another.
  return {request, options, caller, records: openRecords(asker), isEmbedded};
}

export function recordingOf(
  run: Run,
  submission: Submission,
  spec: {setup: HostSetup; hosts: readonly Host[]},
): Recording {
  const {options, request, isDetached, onRunning, ...context} = submission;
  return {...readRecording(options, request, spec, {...context, run}), isDetached, onRunning};
}
