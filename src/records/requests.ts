import {join} from 'node:path';
import {writeSmallFile, type Disk} from '../system/files/disk.ts';
import {HostError, UsageError, messageOf} from '../text/errors.ts';
import {formatDuration} from '../text/quantities.ts';
import {PULSE_TIMEOUT_MS} from './liveness.ts';
import {newJobId, type Store} from './paths.ts';

// A command leaves an empty file in the job's folder, whose name says all, and the launcher takes it away. It answers
// `launch restart` in the journal, and `launch stacks` in a file.

type Question = {readonly kind: 'restart'} | {readonly kind: 'stacks'; readonly samples: number};

export type TakenRequest = Question & {readonly name: string};
export type StacksRequest = Extract<TakenRequest, {kind: 'stacks'}>;

interface PendingRequest {
  readonly name: string;
  /** Takes the request back and rejects, if the launcher has left it lying for too long. */
  checkDeadline(): Promise<void>;
  /** Takes it back, and rejects with these words. */
  withdraw(reason: string): Promise<never>;
}

export async function askLauncher(
  {paths, machine}: Store,
  id: string,
  question: Question,
  patienceMs = PULSE_TIMEOUT_MS,
): Promise<PendingRequest> {
  const {clock, disk} = machine;
  const prefix = question.kind === 'stacks' ? `stacks-${question.samples}` : question.kind;
  const name = `${prefix}-${newJobId(clock.date())}`;
  const path = join(paths.job(id), name);
  const giveUpAt = clock.now() + patienceMs;
  await writeSmallFile(disk, path, '').catch((error: unknown) => {
    const wish = question.kind === 'stacks' ? 'for stacks' : 'to restart';
    throw new UsageError(`Cannot ask the launcher ${wish}: ${messageOf(error)}.`);
  });
  const withdraw = async (reason: string): Promise<never> => {
    await disk.remove(path);
    throw new HostError(reason);
  };
  return {
    name,
    withdraw,
    async checkDeadline() {
      if (clock.now() < giveUpAt || !(await disk.stat(path))) return;
      await withdraw(
        `The launcher of job ${id} did not answer within ${formatDuration(patienceMs)}, so nothing was done.`,
      );
    },
  };
}

function readRequest(name: string): TakenRequest | [] {
  if (name.startsWith('restart-')) return {kind: 'restart', name};
  const samples = /^stacks-(\d+)-/.exec(name)?.[1];
  return samples === undefined ? [] : {kind: 'stacks', samples: Number(samples), name};
}

export async function takeRequests(disk: Disk, jobFolder: string): Promise<TakenRequest[]> {
  const requests = (await disk.list(jobFolder)).flatMap(readRequest);
  for (const {name} of requests) await disk.remove(join(jobFolder, name));
  return requests;
}
