import * as v from 'valibot';
import {FAILURE_KINDS} from '../diagnosis/failure.ts';
import {TrainingProgress} from '../diagnosis/progress/report.ts';
import {END_STATES, type EndState} from '../events/events.ts';
import {Kept} from '../events/kept.ts';
import {RecordedHost} from '../events/recorded-host.ts';
import {TaskProgress} from '../events/task-status.ts';

// docs/jobs.md describes this format. What a release has written, every later one must read.

export const JOURNAL_VERSION = 1;

export const LIVE_STATES = ['waiting', 'running', 'restarting'] as const;

export type LiveState = (typeof LIVE_STATES)[number];

/** The last two are never written: they are how a live state reads once the launcher is gone. */
export type JobState = LiveState | EndState | 'lost' | 'unattended';

const Strings = v.array(v.string());

const Failure = v.object({
  kind: v.picklist(FAILURE_KINDS),
  host: v.nullable(v.string()),
  rank: v.nullable(v.number()),
  message: v.string(),
});

/** What was typed, less the values of variables. */
const Invocation = v.object({
  command: v.picklist(['run', 'batch']),
  options: v.record(v.string(), Strings),
  words: Strings,
  /** What `--hostfile -` read. */
  hostfileText: v.optional(v.string()),
});
export type Invocation = v.InferOutput<typeof Invocation>;

export const Launcher = v.object({
  hostname: v.string(),
  processSpace: v.string(),
  pid: v.number(),
  startTime: v.number(),
  /** The process is another program, which uses the library. */
  isEmbedded: v.optional(v.boolean()),
  /** Without this it knows only SIGTERM, and `STOP_SIGNAL` would kill it. */
  takesStopSignal: v.optional(v.boolean()),
});
export type Launcher = v.InferOutput<typeof Launcher>;

export const Header = v.object({
  type: v.literal('created'),
  at: v.number(),
  version: v.number(),
  id: v.string(),
  name: v.optional(v.string()),
  cwd: v.string(),
  invocation: Invocation,
  /** Names only. */
  variables: v.object({named: Strings, forwarded: Strings}),
  /** The hosts that their list gave a user or a port, which `launch fetch` needs when that list is gone. */
  logins: v.optional(
    v.array(v.object({name: v.string(), user: v.optional(v.string()), port: v.optional(v.number())})),
  ),
  launcher: Launcher,
  /** The terms of its agents' leases. The last two are there only under `--outlive`. */
  terms: v.optional(
    v.object({
      heartbeatTimeoutMs: v.number(),
      graceMs: v.number(),
      outliveMs: v.optional(v.number()),
      timeoutMs: v.optional(v.number()),
    }),
  ),
  logDir: v.optional(v.string()),
  rerunOf: v.optional(v.string()),
  resumeOf: v.optional(v.string()),
});
export type Header = v.InferOutput<typeof Header>;

/** A fence whose times are dates. */
const RecordedFence = v.object({
  host: v.string(),
  mark: v.pipe(v.string(), v.regex(/^\d{13,}$/)),
  graceMs: v.number(),
  processSpace: v.optional(v.string()),
  seenAt: v.number(),
  agentKillsAt: v.number(),
  deadAt: v.number(),
});

/** What all the lines before it add up to, so that a reader in a hurry can start from here. */
const Tally = v.object({
  type: v.literal('tally'),
  state: v.picklist(LIVE_STATES),
  ranks: v.number(),
  tasks: v.number(),
  succeededTasks: v.number(),
  /** Folded, or counted if that is long. */
  hosts: v.optional(v.string()),
});
export type Tally = v.InferOutput<typeof Tally>;

/** A journal has tallies once it is longer than this. */
export const SMALL_JOURNAL_BYTES = 64 * 1024;

const Change = v.variant('type', [
  v.object({type: v.literal('task'), index: v.number(), progress: TaskProgress}),
  Tally,
  /** Written before the agent may start anything, and again once all that it started is dead. */
  v.object({type: v.literal('agent'), host: v.string(), processSpace: v.string(), isGone: v.boolean()}),
  v.object({
    type: v.literal('attempt'),
    attempt: v.number(),
    master: v.string(),
    hosts: v.array(RecordedHost),
  }),
  v.object({
    type: v.literal('started'),
    attempt: v.number(),
    pids: v.array(v.object({rank: v.number(), pid: v.number()})),
  }),
  v.object({
    type: v.literal('exited'),
    attempt: v.number(),
    rank: v.number(),
    code: v.number(),
    signal: v.optional(v.string()),
    stoppedByUs: v.boolean(),
    /** How long before this entry, if the job had no launcher then. */
    agoMs: v.optional(v.number()),
  }),
  /** Another launcher has taken the job over. */
  v.object({type: v.literal('attached'), launcher: Launcher}),
  /** For devices, until the next attempt or task. */
  v.object({type: v.literal('waiting'), message: v.string()}),
  /** It has been told to stop. */
  v.object({type: v.literal('stopping'), exitCode: v.optional(v.number()), reason: v.optional(v.string())}),
  v.object({type: v.literal('restarting'), attempt: v.number(), failure: Failure}),
  /** As `restarting`, for an attempt that has not failed. */
  v.object({type: v.literal('replaced'), attempt: v.number()}),
  /** To a `launch restart`: which attempt is the first to follow it, or why none will. */
  v.object({
    type: v.literal('answer'),
    request: v.string(),
    nextAttempt: v.optional(v.number()),
    refusal: v.optional(v.string()),
    /** Those that came before that attempt. The answer is repeated to bring them. */
    warnings: v.optional(v.array(v.string())),
  }),
  /** A batch's tasks. Those that have `progress` succeeded in the job that it resumes. */
  v.object({
    type: v.literal('tasks'),
    tasks: v.array(
      v.object({
        name: v.string(),
        key: v.string(),
        matrix: v.optional(v.record(v.string(), v.string())),
        progress: v.optional(TaskProgress),
      }),
    ),
  }),
  v.object({type: v.literal('joined'), host: RecordedHost}),
  /** All the output so far that no log will ever hold. */
  v.object({type: v.literal('gap'), missingLogBytes: v.number()}),
  v.object({type: v.literal('copy'), state: v.picklist(['made', 'kept', 'removed']), ...Kept.entries}),
  v.object({
    type: v.literal('ended'),
    state: v.picklist(END_STATES),
    exitCode: v.number(),
    failure: v.optional(Failure),
    summary: v.optional(v.string()),
    /** Processes that may still be there, in words. */
    leftovers: Strings,
    /** Those that still stood. The last of the leftovers say the same in words, one for each. */
    fences: v.optional(v.array(RecordedFence)),
    missingLogBytes: v.optional(v.number()),
    kept: v.optional(v.array(Kept)),
    progress: v.optional(TrainingProgress),
  }),
]);
export type Change = v.InferInput<typeof Change>;

/** `by` is the number of the launcher that wrote it, unless that is the first. */
export type Entry = Change & {at: number; by?: number};
export type RestartAnswer = Extract<Entry, {type: 'answer'}>;
export type EndEntry = Extract<Entry, {type: 'ended'}>;

/** The state after a change, or nothing if the change is not legal in this state. */
export function stateAfter(state: LiveState | EndState, change: Change): LiveState | EndState | undefined {
  if (!(LIVE_STATES as readonly string[]).includes(state)) return undefined;
  switch (change.type) {
    case 'agent':
    case 'answer':
    case 'attached':
    case 'stopping':
    case 'copy':
    case 'gap':
    case 'tally':
    case 'waiting':
      return state;
    case 'attempt':
      return state === 'running' ? undefined : 'running';
    case 'started':
    case 'exited':
      return state === 'running' ? state : undefined;
    case 'restarting':
    case 'replaced':
      return state === 'running' ? 'restarting' : undefined;
    case 'tasks':
      if (state !== 'waiting') return undefined;
      return change.tasks.some(({progress}) => progress) ? 'running' : state;
    case 'joined':
    case 'task':
      return 'running';
    case 'ended':
      return change.state === 'succeeded' && state !== 'running' ? undefined : change.state;
  }
}

export function parseLine(line: string): unknown {
  try {
    return JSON.parse(line);
  } catch {
    return undefined;
  }
}

/** A line that was torn by a crash or a full disk is passed over, and so is an entry of an unknown type. */
export function parseEntry(line: string): Entry | undefined {
  const json = parseLine(line);
  const parsed = v.safeParse(Change, json);
  if (!parsed.success) return undefined;
  const {at, by} = json as {at?: unknown; by?: unknown};
  if (typeof at !== 'number') return undefined;
  return Object.assign(parsed.output, typeof by === 'number' ? {at, by} : {at});
}

export const formatLine = (value: object): string => `${JSON.stringify(value)}\n`;
