import type {Exit} from '../../../src/agent/system.ts';
import type {ProcessInfo, ProcessTable} from '../../../src/system/processes/table.ts';
import {Thread, type Crystal} from './thread.ts';
import type {Timeline} from './timeline.ts';

const INIT_PID = 1;
/** The unit of a process's start time. */
export const TICK_MS = 10;

export interface Birth {
  readonly parent?: Process;
  /** Without this, it is in its parent's group and session. */
  readonly leads?: 'session' | 'group';
  /** These two are its parent's, unless given. */
  readonly variables?: Readonly<Record<string, string>>;
  readonly lockLimit?: string;
  /** In place of the machine's. */
  readonly crystal?: Crystal;
}

export class Process {
  readonly thread: Thread;
  readonly group: number;
  readonly session: number;
  readonly startTime: number;
  readonly variables: Readonly<Record<string, string>>;
  lockLimit: string | undefined;
  /** From SIGKILL until it is gone. It runs no more in that time, but holds its device. */
  exitLagMs = 0;
  /** Without a handler, SIGTERM ends it. */
  onTerm: (() => void) | undefined;
  onSignal: ((signal: NodeJS.Signals) => void) | undefined;
  exit: Exit | undefined;
  readonly #parent: Process | undefined;
  readonly #exitListeners: ((exit: Exit) => void)[] = [];

  constructor(
    readonly pid: number,
    {parent, leads, variables, lockLimit, crystal}: Birth,
    private readonly kernel: Kernel,
  ) {
    this.thread = new Thread(kernel.time, crystal ?? kernel.crystal);
    this.#parent = parent;
    this.group = leads || !parent ? pid : parent.group;
    this.session = leads === 'session' || !parent ? pid : parent.session;
    this.startTime = Math.floor(kernel.uptimeMs / TICK_MS);
    this.variables = variables ?? parent?.variables ?? {};
    this.lockLimit = lockLimit ?? parent?.lockLimit;
  }

  get info(): ProcessInfo {
    const {pid, group, session, startTime} = this;
    const parent = this.#parent && !this.#parent.exit ? this.#parent.pid : INIT_PID;
    const isStuck = this.thread.state === 'ended';
    return {pid, parent, group, session, startTime, isZombie: false, isStuck, waitStatus: 0};
  }

  onExit(listener: (exit: Exit) => void): void {
    this.#exitListeners.push(listener);
  }

  signal(signal: NodeJS.Signals): void {
    if (this.thread.state === 'ended') return;
    this.onSignal?.(signal);
    if (signal === 'SIGSTOP') this.thread.freeze();
    else if (signal === 'SIGCONT') this.thread.wake();
    else if (signal === 'SIGKILL') this.#kill();
    else if (signal === 'SIGTERM') this.thread.post(() => (this.onTerm ? this.onTerm() : this.end({signal})));
  }

  end(exit: Exit): void {
    if (this.exit) return;
    this.exit = exit;
    this.thread.end();
    this.kernel.processes.delete(this.pid);
    for (const listener of this.#exitListeners) listener(exit);
  }

  #kill(): void {
    this.thread.end();
    if (this.exitLagMs < Infinity)
      this.kernel.time.after(this.exitLagMs, () => this.end({signal: 'SIGKILL'}));
  }
}

/** The processes and ports of one machine, from one boot to the next. */
export class Kernel implements ProcessTable {
  readonly processes = new Map<number, Process>();
  /** Abstract sockets. One lasts for as long as its process, or any that has inherited it. */
  readonly sockets = new Map<string, {id: string; answer: string; binder: Process; owners: Process[]}>();
  readonly #ports = new Map<number, {holder: Process; token?: string}>();
  #lastPid = 100;

  constructor(
    readonly time: Timeline,
    readonly crystal: Crystal,
    readonly processSpace: string,
    private readonly bootedAt: number,
  ) {}

  get uptimeMs(): number {
    return (this.time.now - this.bootedAt) * this.crystal.rate;
  }

  spawn(birth: Birth): Process {
    const process = new Process(++this.#lastPid, birth, this);
    this.processes.set(process.pid, process);
    return process;
  }

  list(): ProcessInfo[] {
    return [...this.processes.values()].map(({info}) => info);
  }

  read(pid: number): ProcessInfo | undefined {
    return this.processes.get(pid)?.info;
  }

  signal(id: number, signal: NodeJS.Signals | 0): boolean {
    const targets = [...this.processes.values()].filter(({pid, group}) => pid === id || group === -id);
    if (signal !== 0) for (const target of targets) target.signal(signal);
    return targets.length > 0;
  }

  readVariable({pid, isStuck}: ProcessInfo, name: string): string | undefined {
    const variables = (!isStuck && this.processes.get(pid)?.variables) || {};
    for (const key in variables) if (key.startsWith(name)) return variables[key];
    return undefined;
  }

  readLockLimit(pid: number): string | undefined {
    return this.processes.get(pid)?.lockLimit;
  }

  listenerOn(port: number): {holder: Process; token?: string} | undefined {
    const listener = this.#ports.get(port);
    return listener?.holder.exit ? undefined : listener;
  }

  /** Nothing if the port is taken. */
  listen(port: number, holder: Process, token?: string): {close(): void} | undefined {
    if (this.listenerOn(port)) return undefined;
    const listener = {holder, token};
    this.#ports.set(port, listener);
    return {close: () => void (this.#ports.get(port) === listener && this.#ports.delete(port))};
  }
}
