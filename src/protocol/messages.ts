import * as v from 'valibot';
import {CALLS, type Method} from './calls.ts';
import {ResetSnapshot, Variables} from './host-facts.ts';
import {StopCause} from './outliving.ts';

// A gang is the processes that one host starts and stops together: its ranks of one attempt, or one task.

/** How long an agent waits for a process after SIGKILL before it calls it unkillable. */
export const KILL_WAIT_MS = 5000;

const ProcessSpec = v.object({
  rank: v.number(),
  argv: v.array(v.string()),
  variables: Variables,
  defaults: v.record(v.string(), v.string()),
  cpus: v.optional(v.array(v.number())),
  readsStdin: v.optional(v.boolean()),
  /** The gang does not wait for it: it is stopped when the others have ended. */
  isHelper: v.optional(v.boolean()),
});
export type ProcessSpec = v.InferOutput<typeof ProcessSpec>;

const Limits = v.object({memoryBytes: v.optional(v.number()), diskBytes: v.optional(v.number())});
export type Limits = v.InferOutput<typeof Limits>;

const GangSpec = v.object({
  gang: v.number(),
  processes: v.array(ProcessSpec),
  /** Its processes keep these held for as long as they live, even if their agent dies. */
  slots: v.optional(v.array(v.number())),
  /** In place of the host's working folder. */
  folder: v.optional(v.string()),
  /** A gang with these is measured, and killed if it goes past one. */
  limits: v.optional(Limits),
  /** Its last report has the kernel's log, unless all went well. */
  readsKernelLog: v.optional(v.boolean()),
});
export type GangSpec = v.InferOutput<typeof GangSpec>;

/** SIGTERM now and SIGKILL after `graceMs`; with 0, only SIGKILL. The `sooner` ranks get less time. */
const StopOrder = v.object({
  graceMs: v.number(),
  sooner: v.optional(v.object({ranks: v.array(v.number()), graceMs: v.number()})),
  /** For the next launcher, should this one die before the ranks do. */
  cause: v.optional(StopCause),
});
export type StopOrder = v.InferOutput<typeof StopOrder>;

export const RankOutcome = v.variant('kind', [
  v.object({kind: v.literal('exited'), code: v.number(), stoppedByUs: v.boolean()}),
  v.object({
    kind: v.literal('signalled'),
    signal: v.string(),
    /** 128 plus the signal's number on the host. */
    code: v.number(),
    stoppedByUs: v.boolean(),
    /** Whether the cgroup's count of OOM kills rose, where it can be read. */
    oomKilled: v.optional(v.boolean()),
  }),
]);
export type RankOutcome = v.InferOutput<typeof RankOutcome>;

const Stream = v.picklist(['stdout', 'stderr']);
export type Stream = v.InferOutput<typeof Stream>;

export const StreamLength = v.object({rank: v.number(), stream: Stream, bytes: v.number()});
export type StreamLength = v.InferOutput<typeof StreamLength>;

const PassedSignal = v.picklist(['SIGUSR1', 'SIGUSR2']);
export type PassedSignal = v.InferOutput<typeof PassedSignal>;

export const AgentSettings = v.object({
  mark: v.pipe(v.string(), v.digits()),
  heartbeatTimeoutMs: v.number(),
  graceMs: v.number(),
  /** The output that it may send before the launcher has logged any of it. */
  creditBytes: v.number(),
  isUnderSlurm: v.boolean(),
  /** With this secret the agent listens for relays, and greets each. */
  resumeToken: v.optional(v.string()),
  /** Its launcher's. One that takes over has a higher one. */
  epoch: v.number(),
  /** It is the launcher's child, so the end of its input is the end of the launcher. */
  isDirect: v.optional(v.boolean()),
  /** Its ranks may go on for this long with no launcher. */
  outliveMs: v.optional(v.number()),
});
export type AgentSettings = v.InferOutput<typeof AgentSettings>;

/** From the launcher to an agent. */
export const Order = v.variant('type', [
  v.object({type: v.literal('configure'), settings: AgentSettings}),
  v.object({
    type: v.literal('call'),
    id: v.number(),
    method: v.picklist(Object.keys(CALLS) as Method[]),
    request: v.unknown(),
  }),
  /** No one waits for the answer to this call any more. */
  v.object({type: v.literal('cancel'), id: v.number()}),
  v.object({type: v.literal('start'), spec: GangSpec}),
  v.object({type: v.literal('stop'), gang: v.number(), order: StopOrder}),
  v.object({type: v.literal('signal'), signal: PassedSignal}),
  /** The frame's body is the input. An empty body ends it. */
  v.object({type: v.literal('stdin'), gang: v.number()}),
  v.object({type: v.literal('credit'), bytes: v.number()}),
  /** Under `--outlive`: so many more bytes are in their log, and no later launcher needs them. */
  v.object({type: v.literal('logged'), gang: v.number(), ...StreamLength.entries}),
  /** From a launcher that has taken over: send the gang's reports from the first, less what the logs hold. */
  v.object({type: v.literal('replay'), logged: v.array(StreamLength)}),
]);
export type Order = v.InferOutput<typeof Order>;

/** Output that arrived together, this long before the report. */
const Passage = v.object({stream: Stream, text: v.string(), ageMs: v.number()});
export type Passage = v.InferOutput<typeof Passage>;

/** What the device driver has logged while a gang ran, and the address of each slot's device. */
const KernelLog = v.object({lines: v.array(v.string()), busIds: v.array(v.nullable(v.string()))});
export type KernelLog = v.InferOutput<typeof KernelLog>;

const Exited = v.object({
  type: v.literal('exited'),
  gang: v.number(),
  rank: v.number(),
  outcome: RankOutcome,
  /** Its last errors and the end of each stream, up to our signal. Absent if it neither failed nor printed an error. */
  output: v.optional(v.array(Passage)),
  /** What torch's flight recorder had when it timed out. */
  collectives: v.optional(v.string()),
  /** What torch's `@record` wrote. */
  errorFile: v.optional(v.string()),
  /** Under `--outlive`: how long this report has waited to be sent. */
  agoMs: v.optional(v.number()),
});
export type Exited = v.InferOutput<typeof Exited>;

/** From an agent to the launcher. */
export const Report = v.variant('type', [
  v.object({type: v.literal('answer'), id: v.number(), response: v.optional(v.unknown())}),
  /** An answer that is the frame's body. */
  v.object({type: v.literal('bytes'), id: v.number()}),
  v.object({type: v.literal('refusal'), id: v.number(), reason: v.string()}),
  v.object({
    type: v.literal('started'),
    gang: v.number(),
    pids: v.array(v.object({rank: v.number(), pid: v.number()})),
  }),
  /** The frame's body is the output. */
  v.object({type: v.literal('output'), gang: v.number(), rank: v.number(), stream: Stream}),
  Exited,
  /** The gang's last report. Its processes have all ended, except the `survivors` of SIGKILL. */
  v.object({
    type: v.literal('gone'),
    gang: v.number(),
    survivors: v.array(v.number()),
    peakMemoryBytes: v.optional(v.number()),
    /** Which of its limits it went past, in words. */
    excess: v.optional(v.string()),
    kernelLog: v.optional(KernelLog),
  }),
  v.object({type: v.literal('stdinTaken'), gang: v.number()}),
  /** Where a relay finds the agent. */
  v.object({type: v.literal('listening'), path: v.string()}),
  v.object({type: v.literal('reset'), snapshot: ResetSnapshot}),
  /** The agent was told to end, and is stopping its gangs. */
  v.object({type: v.literal('terminated'), signal: v.string()}),
  v.object({type: v.literal('warning'), message: v.string()}),
]);
export type Report = v.InferOutput<typeof Report>;
