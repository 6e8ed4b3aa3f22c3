import type {Duplex, Readable, Writable} from 'node:stream';
import type {CallExtras, CallResponse, ServiceMethod} from '../protocol/calls.ts';
import type {AgentSettings, Exited, GangSpec, KernelLog, ProcessSpec, Report} from '../protocol/messages.ts';
import type {HostSample, ProcessUse} from '../protocol/samples.ts';
import type {Clock} from '../system/clock.ts';
import type {ProcessTable} from '../system/processes/table.ts';

// What the agent's logic needs of its host. host/services.ts gives the real thing, and the simulation its own.

export type Exit = {readonly code: number} | {readonly signal: NodeJS.Signals};

/** A process that leads a session of its own. */
export interface RankProcess {
  /** Absent if it could not start. Then its stderr says why. */
  readonly pid?: number;
  readonly exit: Promise<Exit>;
  readonly stdin?: Writable;
  readonly stdout: Readable;
  readonly stderr: Readable;
  /** The files in which it has told of its failure. */
  readRemains(): Pick<Exited, 'errorFile' | 'collectives'>;
}

/** The shell that runs guard.sh. */
export interface GuardProcess {
  readonly pid?: number;
  readonly exited: Promise<unknown>;
  tell(line: string): void;
  /** With its timer. */
  kill(): void;
}

/** What a gang with limits has used. */
export interface Measurement {
  finish(): Promise<{peakMemoryBytes?: number; excess?: string}>;
}

export type StackDump = Omit<CallResponse<'stacks'>[number], 'rank'>;
export type StackSamples = Omit<CallResponse<'sampleStacks'>[number], 'rank'>;

/** What is in use on the host. */
export interface Gauges {
  readProcesses(pids: readonly number[]): ProcessUse;
  readHost(withDevices: boolean, signal: AbortSignal): Promise<Pick<HostSample, 'rooms' | 'devices'>>;
}

export interface HostServices {
  readonly gauges: Gauges;
  answer(method: ServiceMethod, request: unknown, extras: CallExtras): unknown;
  /** Returns the path of the socket, if the host allows one. */
  listenForRelays(onRelay: (relay: Duplex) => void): string | undefined;
  startGuard(onEcho: () => void): GuardProcess;
  /** In the order of the spec. */
  startRanks(spec: GangSpec): Promise<{spec: ProcessSpec; process: RankProcess}[]>;
  measure(spec: GangSpec, session: number, onExcess: () => void): Measurement | undefined;
  /** Whether the ranks still lack a signal, which under Slurm they may have had already. */
  needsSignal(signal: NodeJS.Signals): Promise<boolean>;
  countOomKills(): number | undefined;
  checkResetFile(): Promise<void>;
  readKernelLog(withinMs: number): Promise<KernelLog | undefined>;
  /** `pids` are a rank's processes, oldest first. */
  dumpStacks(pids: readonly number[], signal: AbortSignal): Promise<StackDump>;
  sampleStacks(pids: readonly number[], samples: number, signal: AbortSignal): Promise<StackSamples>;
  /** Removes the temporary files at once, and then lets go of the copies. */
  close(): Promise<void>;
}

/** How the hosts of a crew reach their hub: one line there, and one back. */
export interface CrewNetwork {
  /** On a free port. A line that has no answer ends its connection. */
  serve(answer: (line: string) => string | undefined): Promise<{readonly port: number; close(): void}>;
  /** Resolves to nothing if no answer comes. */
  ask(question: {
    readonly address: string;
    readonly port: number;
    readonly line: string;
    readonly timeoutMs: number;
    readonly signal: AbortSignal;
  }): Promise<string | undefined>;
}

/** The files that agents leave when they end with no launcher, by their marks. */
export interface SavedSpools {
  /** It does not reject. */
  write(mark: string, chunks: readonly Buffer[]): Promise<void>;
  read(mark: string): Promise<Buffer | undefined>;
  /** Given a mark's first digits, all that start so. */
  remove(mark: string): Promise<void>;
}

export interface AgentSystem {
  readonly pid: number;
  readonly clock: Clock;
  readonly processes: ProcessTable;
  readonly crewNetwork: CrewNetwork;
  /** Few jobs need them. */
  loadSavedSpools(): Promise<SavedSpools>;
  describeBoot(): {processSpace: string; uptimeMs: number};
  serveToken(port: number, token: string): Promise<{close(): void}>;
  openHost(settings: AgentSettings, report: (report: Report) => void): HostServices;
}
