import {spawn} from 'node:child_process';
import {closeSync, openSync} from 'node:fs';
import type {StopOrder} from '../protocol/messages.ts';
import {systemClock} from '../system/clock.ts';
import {KillSchedule, LEFTOVER_GRACE_MS} from '../system/processes/kill-schedule.ts';
import {
  exitCodeOfChild,
  exitCodeOfZombie,
  readProcess,
  sendSignal,
  systemProcesses,
  type ProcessInfo,
} from '../system/processes/table.ts';
import {ProcessTree, type TreeMember} from '../system/processes/tree.ts';
import type {ProcessCommand} from './command-line.ts';

const POLL_MS = {watching: 500, stopping: 50};

const MARK = `LAUNCH_MARK_${process.pid}_reset`;

export interface Supervised extends ProcessCommand {
  /** Known with `-r`. */
  readonly rank?: number;
}

/** The exit code of a process that is not our child can be read only while it is a zombie. */
export interface Ended {
  readonly subject: Supervised;
  readonly code: number | undefined;
}

interface Started {
  readonly subject: Supervised;
  readonly process: Pick<ProcessInfo, 'pid' | 'startTime'> | undefined;
  readonly isOurChild: boolean;
  ended?: Ended;
}

/** One start of all the supervised processes, by their own script or by us, with their descendants. */
export class ProcessSet {
  readonly #schedule = new KillSchedule();
  readonly #tree = new ProcessTree(systemProcesses, candidate => this.#claim(candidate));

  private constructor(private readonly runs: readonly Started[]) {}

  static adopt(subjects: readonly Supervised[]): ProcessSet {
    return new ProcessSet(subjects.map(subject => ({subject, process: subject.original, isOurChild: false})));
  }

  static start(
    subjects: readonly Supervised[],
    attempt: number,
    logOf: (subject: Supervised) => string,
  ): ProcessSet {
    const runs = subjects.map((subject, index) => {
      const {program, argv, cwd} = subject;
      const log = openSync(logOf(subject), 'a', 0o600);
      const env = {...subject.env, LAUNCH_ATTEMPT: String(attempt), [MARK]: String(index)};
      const child = spawn(program, argv.slice(1), {
        argv0: argv[0]?.includes('/') ? program : argv[0],
        cwd,
        env,
        detached: true,
        stdio: ['ignore', log, log],
      });
      closeSync(log);
      const run: Started = {
        subject,
        process: child.pid === undefined ? undefined : readProcess(child.pid),
        isOurChild: true,
      };
      child.on('error', () => (run.ended = {subject, code: 127}));
      child.on('exit', (code, signal) => (run.ended = {subject, code: exitCodeOfChild(code, signal)}));
      return run;
    });
    return new ProcessSet(runs);
  }

  get isStopping(): boolean {
    return this.#schedule.last < Infinity;
  }

  stop(order: StopOrder): void {
    const isFirst = !this.isStopping;
    this.#schedule.add(order, performance.now());
    if (isFirst && order.graceMs > 0) for (const {pid} of this.#tree.scan()) sendSignal(pid, 'SIGTERM');
    this.#killDue(this.#tree.scan());
  }

  /** Tells of each process that ends unasked. Resolves once they and their descendants are all gone. */
  async watch(onEnd: (ended: Ended) => void): Promise<void> {
    const told = new Set<Started>();
    for (;;) {
      // Scanning all along keeps hold of children that lose their parent before a stop.
      const members = this.#tree.scan();
      for (const run of this.runs) {
        run.ended ??= this.#findEnd(run);
        if (run.ended && !told.has(run) && !this.isStopping) onEnd(run.ended);
        if (run.ended) told.add(run);
      }
      if (told.size === this.runs.length && members.length === 0) return;
      if (told.size === this.runs.length && !this.isStopping) this.stop({graceMs: LEFTOVER_GRACE_MS});
      this.#killDue(members);
      await systemClock.sleep(this.isStopping ? POLL_MS.stopping : POLL_MS.watching);
    }
  }

  #killDue(members: readonly TreeMember<Started>[]): void {
    const now = performance.now();
    for (const {pid, owner} of members)
      if (this.#schedule.timeFor(owner.subject.rank ?? -1) <= now) sendSignal(pid, 'SIGKILL');
  }

  #findEnd({subject, process, isOurChild}: Started): Ended | undefined {
    if (isOurChild || !process) return undefined;
    const found = readProcess(process.pid);
    if (found?.startTime !== process.startTime) return {subject, code: undefined};
    return found.isZombie ? {subject, code: exitCodeOfZombie(found)} : undefined;
  }

  #claim(candidate: ProcessInfo): Started | undefined {
    const own = this.runs.find(
      ({process}) => process?.pid === candidate.pid && process.startTime === candidate.startTime,
    );
    return own ?? this.runs[Number(systemProcesses.readVariable(candidate, `${MARK}=`) ?? NaN)];
  }
}
