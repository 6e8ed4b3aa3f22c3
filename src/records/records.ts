import type {Kept} from '../events/kept.ts';
import type {TaskStatus} from '../events/task-status.ts';
import type {Caller} from '../system/caller.ts';
import {writeSmallFile} from '../system/files/disk.ts';
import {thisMachine, type Machine} from '../system/machine.ts';
import {UsageError, codeOf, messageOf} from '../text/errors.ts';
import {quote} from '../text/wording.ts';
import {JobReader, type JobOutline, type StoredJob} from './job-reader.ts';
import type {Header} from './journal.ts';
import {writeKeptFile} from './kept-file.ts';
import {hasPulse, isNearby, STOP_SIGNAL} from './liveness.ts';
import {JOB_ID, RecordPaths, storeHome, type Store} from './paths.ts';
import {hasLauncher, isLive} from './status.ts';

const POLL_MS = 200;
/** The random part of an id. Less of it would let a slip of the hand name a job. */
const SHORTEST_ENDING = 4;

/** The tasks that a batch which resumes these jobs need not run again, by their keys. */
export function succeededIn(jobs: readonly StoredJob[]): Map<string, TaskStatus> {
  const succeeded = new Map<string, TaskStatus>();
  for (const {status, taskKeys} of jobs)
    for (const [index, task] of (status.tasks ?? []).entries())
      if (task.state === 'succeeded')
        succeeded.set(taskKeys[index] ?? '', {...task, ranIn: task.ranIn ?? status.id});
  return succeeded;
}

/** The reading side of a folder of records. */
export class Records implements Store {
  readonly paths: RecordPaths;

  constructor(
    readonly home: string,
    readonly machine: Machine,
  ) {
    this.paths = new RecordPaths(home);
  }

  /** Newest first. */
  listIds(): Promise<string[]> {
    return this.#idsIn(this.paths.jobs);
  }

  /** The jobs that run, and those that have lately stopped and may have left processes. Newest first. */
  listPulses(): Promise<string[]> {
    return this.#idsIn(this.paths.pulses);
  }

  async readHeader(id: string): Promise<Header> {
    return (await JobReader.open(this, id)).header;
  }

  async readOutline(id: string): Promise<JobOutline> {
    return (await JobReader.open(this, id)).readOutline();
  }

  async read(id: string): Promise<StoredJob> {
    return (await JobReader.open(this, id)).read();
  }

  async readLive(): Promise<StoredJob[]> {
    const live: StoredJob[] = [];
    for (const id of await this.listPulses()) {
      const job = await this.read(id).catch(() => undefined);
      if (job && isLive(job.status.state)) live.push(job);
    }
    return live;
  }

  /** JOB is an id, `last`, a name, the start of one id, or the end of one, tried in that order. */
  async findId(job: string): Promise<string> {
    const ids = await this.listIds();
    if (ids.includes(job)) return job;
    if (job === 'last' && ids[0] !== undefined) return ids[0];
    for (const id of ids) if ((await this.readHeader(id).catch(() => undefined))?.name === job) return id;
    const starting = job === '' ? [] : ids.filter(id => id.startsWith(job));
    const ending = job.length < SHORTEST_ENDING ? [] : ids.filter(id => id.endsWith(job));
    const [match, other] = starting.length > 0 ? starting : ending;
    if (match === undefined)
      throw new UsageError(`There is no job ${quote(job)} in ${this.home}. \`launch ps\` lists the jobs.`);
    if (other !== undefined)
      throw new UsageError(
        `${quote(job)} ${starting.length > 0 ? 'starts' : 'ends'} the ids of several jobs, such as ${match} and ${other}. Give more of it.`,
      );
    return match;
  }

  async find(job: string): Promise<StoredJob> {
    return this.read(await this.findId(job));
  }

  /** Yields the job now and after every poll, the last time once it has ended. */
  async *follow(id: string, intervalMs = POLL_MS): AsyncGenerator<StoredJob> {
    const reader = await JobReader.open(this, id);
    for (;;) {
      const job = await reader.read();
      yield job;
      if (!isLive(job.status.state)) return;
      await this.machine.clock.sleep(intervalMs);
    }
  }

  /** It also returns a job that is unattended, which would never end in its record. */
  async waitForEnd(id: string): Promise<JobOutline> {
    const reader = await JobReader.open(this, id);
    for (;;) {
      const job = await reader.readOutline();
      // Only the whole journal tells what a lost job has left on its hosts.
      if (job.status.state === 'lost') return this.read(id);
      if (!hasLauncher(job.status.state)) return job;
      await this.machine.clock.sleep(POLL_MS);
    }
  }

  async requestStop({id, launcher}: Header): Promise<void> {
    const {processes, disk} = this.machine;
    if (isNearby(launcher, this.machine) && !launcher.isEmbedded) {
      processes.signal(launcher.pid, launcher.takesStopSignal ? STOP_SIGNAL : 'SIGTERM');
      // A launcher that was suspended could not act on it.
      processes.signal(launcher.pid, 'SIGCONT');
      return;
    }
    await writeSmallFile(disk, this.paths.stopRequest(id), '').catch((error: unknown) => {
      const fix = launcher.isEmbedded
        ? `Stop it from the program that started it: pid ${launcher.pid}`
        : 'Run this';
      throw new UsageError(
        `Cannot ask the launcher to stop: ${messageOf(error)}. ${fix} on ${launcher.hostname}.`,
      );
    });
  }

  /** For a job with no launcher whose processes have all been ended. It reads as lost from then on. */
  async forgetRanks(id: string): Promise<void> {
    await this.machine.disk.remove(this.paths.launchers(id));
    await this.machine.disk.remove(this.paths.pulse(id));
  }

  /** For a job that is over. */
  setKept(id: string, kept: readonly Kept[]): Promise<void> {
    return writeKeptFile(this, id, kept);
  }

  /** All that can be known of a job whose journal cannot be read. */
  hasPulse(id: string): Promise<boolean> {
    return hasPulse(this, id);
  }

  /** For whichever launcher has the job, or gets it. */
  async leaveStopRequest(id: string): Promise<void> {
    await writeSmallFile(this.machine.disk, this.paths.stopRequest(id), '').catch((error: unknown) => {
      throw new UsageError(`Cannot ask the launcher to stop: ${messageOf(error)}.`);
    });
  }

  /** Stops a job whose journal cannot be read. Its launcher takes its pulse away as it ends. */
  async stopUnreadable(id: string): Promise<void> {
    await this.leaveStopRequest(id);
    while (await this.hasPulse(id)) await this.machine.clock.sleep(POLL_MS);
  }

  async remove(id: string): Promise<void> {
    const isReadable = await this.readHeader(id).then(
      () => true,
      () => false,
    );
    if (!isReadable && (await this.hasPulse(id)))
      throw new UsageError(`it seems to be running. Stop it first with \`launch stop ${id}\``);
    await this.machine.disk.remove(this.paths.job(id));
    await this.machine.disk.remove(this.paths.pulse(id));
  }

  /** The jobs that a batch which resumes this one carries on from, oldest first. */
  async readResumed(id: string): Promise<StoredJob[]> {
    const job = await this.read(id);
    const {resumeOf} = job.header;
    // A launcher that died before it listed its tasks had not yet written down the earlier successes.
    if (job.taskKeys.length === 0 && resumeOf !== undefined) return this.readResumed(resumeOf);
    const jobs = await this.#readWithResumers(job);
    const live = jobs.find(({status}) => isLive(status.state))?.status.id;
    if (live === undefined) return jobs;
    throw new UsageError(`Job ${live} is still running. Wait for it, or stop it first: launch stop ${live}`);
  }

  /** The job, and those that have resumed it since, oldest first. */
  async #readWithResumers(first: StoredJob): Promise<StoredJob[]> {
    const line = [first];
    const laterIds = (await this.listIds()).filter(id => id > first.header.id).reverse();
    for (const id of laterIds) {
      const later = await this.readHeader(id).catch(() => undefined);
      if (line.some(({header}) => header.id === later?.resumeOf)) line.push(await this.read(id));
    }
    return line;
  }

  async #idsIn(folder: string): Promise<string[]> {
    try {
      const names = await this.machine.disk.list(folder);
      return names
        .filter(name => JOB_ID.test(name))
        .sort()
        .reverse();
    } catch (error) {
      if (codeOf(error) === 'ENOENT') return [];
      throw new UsageError(`Cannot read the job records: ${messageOf(error)}. Check LAUNCH_HOME.`);
    }
  }
}

export const openRecords = (caller: Caller): Records => new Records(storeHome(caller), thisMachine());
