import {NO_PROGRESS} from '../diagnosis/progress/report.ts';
import type {CommandLine} from '../options/options.ts';
import type {JobStatus} from '../records/status.ts';
import {thisMachine} from '../system/machine.ts';

type Ending = Pick<JobStatus, 'state' | 'exitCode' | 'failure' | 'summary'>;

/** A job that ended while its options were read has no record, and no logs. */
export function unrecordedStatus(
  {state, exitCode, failure, summary}: Ending,
  {id, line, cwd}: {id: string; line: CommandLine; cwd: string},
): JobStatus {
  const {hostname, pid, clock} = thisMachine();
  const now = new Date(clock.date()).toISOString();
  return {
    id,
    name: line.options.name?.at(-1) ?? null,
    state,
    exitCode,
    attempts: 0,
    failure,
    summary,
    leftovers: [],
    kept: [],
    command: line.words,
    cwd,
    variables: [],
    launcher: {host: hostname, pid},
    rerunOf: null,
    resumeOf: null,
    logs: '',
    createdAt: now,
    endedAt: now,
    hosts: [],
    ranks: [],
    earlierAttempts: [],
    progress: NO_PROGRESS,
  };
}
