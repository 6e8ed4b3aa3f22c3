import {runJob} from '../job.ts';
import {decodeHandover, specOf} from './handover.ts';
import type {Arrival} from './outliving-job.ts';
import type {Values} from './values.ts';
import type {JobSpec} from '../spec.ts';
import {JobReader, type JobOutline} from '../../records/job-reader.ts';
import type {EarlierRecord} from '../../records/job-record.ts';
import {claimJob, readHandover, readSuccession} from '../../records/launchers.ts';
import {PULSE_TIMEOUT_MS, ageOf, describeLauncher, isNearby} from '../../records/liveness.ts';
import type {Records} from '../../records/records.ts';
import type {JobStatus} from '../../records/status.ts';
import {hookOf} from '../../run/hooks/hook.ts';
import {STOP_REQUEST} from '../../run/controls.ts';
import type {Recording} from '../../run/recorded.ts';
import type {Run, Takeover} from '../../run/run.ts';
import {shipsAnything} from '../../shipping/spec.ts';
import {inFolder, type Caller} from '../../system/caller.ts';
import {UsageError, messageOf, type Cancellation} from '../../text/errors.ts';

/** A launcher on another machine may have woken just now. It looks for a claim every second, and then stops writing. */
const NOTICE_MS = 3000;

/** A job whose only launcher this process is from now on. */
interface Claim extends Takeover {
  readonly spec: JobSpec;
  readonly recording: Recording & {readonly earlier: EarlierRecord};
  readonly arrival: Omit<Arrival, 'rereadValues'>;
  /** An order to stop that no launcher has carried out. */
  readonly cancellation: Cancellation | undefined;
}

/** It rejects if no launcher of this release can use it. The job's ranks can still be stopped. */
export async function loadHandover(records: Records, id: string, path: string | undefined): Promise<Buffer> {
  try {
    const bytes = await readHandover(records, path ?? '');
    decodeHandover(bytes);
    return bytes;
  } catch (error) {
    throw new UsageError(`Job ${id} cannot be taken over: ${messageOf(error)}. To end it: launch stop ${id}`);
  }
}

/** Ranks that were started with no login can only be reached from the same machine. */
function checkMachine({connection}: JobSpec, {id, launcher}: JobOutline['header'], {machine}: Records): void {
  if (connection.transport === 'local' && launcher.hostname !== machine.hostname)
    throw new UsageError(`Job ${id} runs on ${launcher.hostname} itself. Run this there.`);
}

/** For a job that has no launcher. Returns nothing if another has been quicker. */
export async function claim(records: Records, job: JobOutline, asker: Caller): Promise<Claim | undefined> {
  const {paths, machine} = records;
  const {clock, disk} = machine;
  const {id} = job.header;
  const caller = inFolder(asker, (await disk.stat(job.header.cwd)) ? job.header.cwd : asker.cwd);
  const isAskedToStop = (await disk.stat(paths.stopRequest(id))) !== undefined;
  const launcherNumber = (job.succession?.number ?? 0) + 1;
  const spec = specOf(decodeHandover(await loadHandover(records, id, job.succession?.handoverPath)), caller);
  checkMachine(spec, job.header, records);
  if (caller.cwd !== job.header.cwd && shipsAnything(spec.shipping) && !isAskedToStop)
    throw new UsageError(
      `Job ${id} ships from ${job.header.cwd} and brings its results there, and that folder is gone. Put it back, or make an empty one.`,
    );
  // A launcher whose disk had stalled may have lived for longer than its pulse.
  const silentMs = ((await ageOf(records, paths.pulse(id))) ?? 0) - PULSE_TIMEOUT_MS;
  if (!(await claimJob(records, id, launcherNumber, describeLauncher(machine, false)))) return undefined;
  if (job.succession?.leftAt === undefined && !isNearby(job.header.launcher, machine))
    await clock.sleep(NOTICE_MS);

  // All is read after the claim, since a launcher that was only taken for dead may have gone on until then.
  const bytes = await loadHandover(records, id, (await readSuccession(records, job.header)).handoverPath);
  const handover = decodeHandover(bytes);
  const reader = await JobReader.open(records, id);
  const {header, end} = await reader.read();
  if (end) return undefined;
  const earlier = {header, status: reader.builder, launcherNumber};
  const {hookText, ...results} = handover.results;
  const hook = hookOf(hookText, caller, records);
  return {
    id,
    launcherNumber,
    spec: specOf(handover, caller),
    recording: {records, description: {...header, isEmbedded: false}, ...results, hook, earlier},
    arrival: {
      handover: bytes,
      heardAt: clock.now() - Math.max(0, silentMs),
      since: Date.parse(job.status.unattended?.since ?? ''),
      ageMs: clock.date() - header.at,
      isLate: job.status.state === 'lost',
    },
    cancellation: reader.builder.cancellation ?? (isAskedToStop ? STOP_REQUEST : undefined),
  };
}

/** The run must have been made for the claim. */
export function takeOver(
  run: Run,
  {spec, recording, arrival, cancellation}: Claim,
  {rereadValues, onRunning}: Pick<Recording, 'onRunning'> & {readonly rereadValues: () => Promise<Values>},
): Promise<JobStatus> {
  if (cancellation) run.controls.cancel(cancellation);
  return runJob(run, spec, {...recording, onRunning}, {...arrival, rereadValues});
}
