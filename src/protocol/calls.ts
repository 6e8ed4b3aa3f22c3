import * as v from 'valibot';
import {CheckpointPlace, Write} from './checkpoint.ts';
import {ComparedEntry, Difference} from './copying.ts';
import {ListingPage, WantedPiece} from './fetching.ts';
import {Content, Copy, KeptCopy, ListName, SafeFile, SentEntry} from './files.ts';
import {ACCELERATORS, HostFacts, Inspection, Inventory, Variables} from './host-facts.ts';
import {Account, CrewTerms} from './outliving.ts';
import {RankSamples} from './stacks.ts';
import {HostSample} from './samples.ts';
import {DeviceView, HoldRequest, Turn} from './sharing.ts';

const Strings = v.record(v.string(), v.string());
const Nothing = v.object({});
const Done = v.void();
const Mark = v.pipe(v.string(), v.digits());

const Script = v.object({name: v.string(), kind: v.picklist(['guess', 'module', 'executable'])});
export type Script = v.InferOutput<typeof Script>;

/** A variable whose value is put together on the host, from texts and other variables. */
const Expansion = v.object({
  name: v.string(),
  parts: v.array(v.union([v.string(), v.object({variable: v.string()})])),
});
export type Expansion = v.InferOutput<typeof Expansion>;

const HostSetup = v.object({
  workdir: v.string(),
  script: v.optional(Script),
  python: v.optional(v.string()),
  /** Takes the place of `python` on this host, with no say in which scripts are Python's. */
  hostPython: v.optional(v.string()),
  forwarded: Strings,
  /** An unpacked environment to run in. */
  environment: v.optional(v.string()),
  setup: v.optional(v.string()),
  /** The lines of .deepspeed_env, if any of them refers to a variable. `overrides` go over them. */
  expansions: v.optional(v.array(Expansion)),
  overrides: Strings,
  /** The file or the option that each of those two came from. */
  sources: v.optional(Strings),
  /** The facts are to list the variables. */
  tracesVariables: v.optional(v.boolean()),
  accelerator: v.picklist(ACCELERATORS),
  resetFile: v.optional(v.string()),
  /** Every Python of a rank can be asked for its stacks, and not only one that is the rank itself. */
  collectsStacks: v.optional(v.boolean()),
  /** A Python gets launch_hook.py also when a wrapper starts it. */
  hooksPython: v.optional(v.boolean()),
  /** Report each problem among the facts, where a job would stop at the first. */
  isLenient: v.optional(v.boolean()),
});
export type HostSetup = v.InferOutput<typeof HostSetup>;

const Route = v.object({address: v.string(), from: v.string(), interface: v.optional(v.string())});
export type Route = v.InferOutput<typeof Route>;

/** Each is beyond the agent's own limit for that work, so that its own words about a failure arrive first. */
const DEADLINES_MS = {quick: 2 * 60_000, tools: 5 * 60_000, long: 40 * 60_000, setUp: 70 * 60_000};

const call = <Asked, Answered>(
  request: Asked,
  response: Answered,
  deadline: keyof typeof DEADLINES_MS,
): {request: Asked; response: Answered; deadlineMs: number} => ({
  request,
  response,
  deadlineMs: DEADLINES_MS[deadline],
});

// The questions that a launcher can put to an agent, each with the shape of its answer.

/** About the processes and the port that the agent itself keeps. */
const AGENT_CALLS = {
  /** Holds a port (a free one, unless given) until ranks start, and answers each connection with the token. */
  listen: call(v.object({port: v.optional(v.number()), token: v.string()}), v.number(), 'quick'),
  /** Holds so many more, which are free, for the ranks' own servers. */
  holdPorts: call(v.number(), v.array(v.number()), 'quick'),
  stacks: call(
    v.object({gang: v.number()}),
    v.array(v.object({rank: v.number(), dump: v.optional(v.string()), collectives: v.optional(v.string())})),
    'quick',
  ),
  /** For `launch stacks`. Unlike `stacks`, it sends the ranks nothing. With no samples, each is looked at once. */
  sampleStacks: call(v.object({gang: v.number(), samples: v.number()}), v.array(RankSamples), 'quick'),
  sample: call(v.object({gang: v.optional(v.number()), withDevices: v.boolean()}), HostSample, 'quick'),
  /** Ends what earlier agents have left: those whose mark starts with these digits. Its caller sets the deadline. */
  sweep: call(
    v.object({mark: Mark, graceMs: v.number(), removesSpool: v.optional(v.boolean())}),
    v.object({survivors: v.array(v.number()), processSpace: v.string(), uptimeMs: v.number()}),
    'long',
  ),
  /** Lets the next gang outlive its launcher. The hub answers with its port. */
  joinCrew: call(CrewTerms, v.optional(v.number()), 'quick'),
  /** The answer is its word that it will never vouch for the others again. */
  leaveCrew: call(Nothing, Done, 'quick'),
  /** How an attempt has fared under the agent with this mark, if it got as far as its ranks. */
  recall: call(v.object({mark: Mark, attempt: v.number()}), v.optional(Account), 'tools'),
};

const HOST_CALLS = {
  /** Makes the ranks' environment, finds the script and counts the devices. */
  prepare: call(HostSetup, HostFacts, 'setUp'),
  /** Reports what the reset file says from now on, as `prepare` would. It does nothing on a host that does so already. */
  watchResetFile: call(v.object({workdir: v.string(), resetFile: v.string()}), Done, 'quick'),
  inventory: call(Nothing, Inventory, 'tools'),
  inspect: call(Nothing, Inspection, 'tools'),
  clock: call(Nothing, v.number(), 'quick'),
  /** Fails if the port is taken. Unlike `listen`, it lets nobody connect. */
  checkPort: call(v.number(), v.number(), 'quick'),
  /** Tries the master's addresses, and returns those that answer with the token. */
  reach: call(
    v.object({addresses: v.array(v.string()), port: v.number(), token: v.string()}),
    v.object({routes: v.array(Route), ownNameIsUsable: v.boolean()}),
    'quick',
  ),
  /** The address of a name, as the host resolves it. */
  resolve: call(v.string(), v.optional(v.string()), 'quick'),
  npuAddresses: call(v.array(v.number()), v.array(v.nullable(v.string())), 'tools'),
  /** Returns a path that holds the text: `path` if it does already, else a copy's. */
  placeRankTable: call(v.object({path: v.optional(v.string()), text: v.string()}), v.string(), 'long'),
  /** The CPUs for the rank on each slot. Nothing where the system cannot pin. */
  chooseCpus: call(
    v.object({mode: v.picklist(['numa', 'split']), slots: v.array(v.number())}),
    v.optional(v.array(v.object({cpus: v.array(v.number()), isNear: v.boolean()}))),
    'tools',
  ),
  /** Starts the Python that ranks are forked from. The answer is why that is unsafe, if it is. */
  preload: call(
    v.object({modules: v.array(v.string()), variables: Variables, defaults: Strings}),
    v.optional(v.string()),
    'long',
  ),
  /** What activating this prefix changes in the host's environment. */
  activate: call(v.string(), Strings, 'long'),
  /** A new, private folder that goes with the agent. */
  makeScratch: call(Nothing, v.string(), 'quick'),
  findProgram: call(v.string(), v.optional(v.string()), 'quick'),
};

const Slots = v.array(v.number());

const DEVICE_CALLS = {
  /** What the tool said may be two seconds old, and is left out if it takes longer than `patienceMs`. */
  viewDevices: call(v.object({patienceMs: v.optional(v.number())}), DeviceView, 'quick'),
  /** Until `releaseDevices`, or until the agent and its ranks are gone. The answer is whether they are held. */
  holdDevices: call(HoldRequest, v.boolean(), 'quick'),
  releaseDevices: call(Slots, Done, 'quick'),
  /** In place of any earlier turn. With no slots, the job leaves the line. */
  standInLine: call(v.object({...Turn.entries, slots: Slots}), Done, 'quick'),
};

const FILE_CALLS = {
  /** The answer is the same from hosts that share their cache. */
  cacheId: call(v.object({limitBytes: v.optional(v.number())}), v.string(), 'quick'),
  /** The frame's body is a page of `ListItem`s, as JSON. The answer is false if the host lacks the list `base`. */
  listCopy: call(
    v.object({copy: Copy, isFirst: v.boolean(), name: v.optional(ListName), base: v.optional(ListName)}),
    v.boolean(),
    'long',
  ),
  /** Puts in what the host has. `missing` are places in the list. With none, the copy is made, and has its path. */
  fillCopy: call(
    Copy,
    v.object({
      missing: v.array(v.number()),
      path: v.optional(v.string()),
      inContainer: v.optional(v.boolean()),
    }),
    'long',
  ),
  /** The frame's body is the next part of the missing files' content. */
  putContent: call(Copy, Done, 'long'),
  finishCopy: call(Copy, v.string(), 'long'),
  /** Writes into any folder. The frame's body goes on with the content of the stream's entries so far. */
  putFiles: call(
    v.object({stream: v.string(), folder: v.string(), entries: v.array(SentEntry), isLast: v.boolean()}),
    Done,
    'long',
  ),
  /** The path of a copy that is whole, be it this agent's or one that an earlier agent of the job left. */
  findCopy: call(Copy, v.optional(v.string()), 'quick'),
  /** Deletes those of the files that still have their stamp. */
  dropSafe: call(v.object({copy: Copy, files: v.array(SafeFile)}), Done, 'long'),
  /** Ends the use of a copy. What was made in it stays, and the answer says where. */
  releaseCopy: call(v.object({copy: Copy}), v.optional(KeptCopy), 'long'),
  /** Removes a copy whatever it holds. */
  removeCopy: call(v.object({copy: Copy}), Done, 'long'),
  /** The copies whose names start so, in use or not. */
  findCopies: call(
    v.object({prefix: v.string()}),
    v.array(v.object({...Copy.entries, ...KeptCopy.entries})),
    'long',
  ),
  /** The prefix of the environment that was unpacked from this content, or else the folder to send that to. */
  findEnvironment: call(
    Content,
    v.union([v.object({prefix: v.string()}), v.object({inbox: v.string()})]),
    'quick',
  ),
  unpackEnvironment: call(Content, v.string(), 'setUp'),
  /** `bytes` are of what can be sent again. The `kept` copies go too, if that `isForced`. */
  clearCaches: call(
    v.object({isDryRun: v.boolean(), isForced: v.boolean()}),
    v.object({bytes: v.number(), kept: v.array(v.object({...Copy.entries, ...KeptCopy.entries}))}),
    'long',
  ),
  /** Begins to note how the files of a checkpoint folder are written, in place of any earlier notes. */
  watchWrites: call(CheckpointPlace, Done, 'quick'),
  listWrites: call(Nothing, v.array(Write), 'tools'),
  /** Copies files to a temporary folder, in place of those that it held, and returns its path. */
  stageFiles: call(v.object({folder: v.string(), paths: v.array(v.string())}), v.string(), 'long'),
  /** Deletes the files that have their `safeStamp`, and moves the others into `aside`. Returns those that it moved. */
  clearCheckpoint: call(
    v.object({
      folder: v.string(),
      files: v.array(v.object({path: v.string(), safeStamp: v.optional(v.string())})),
      folders: v.array(v.string()),
      aside: v.string(),
    }),
    v.array(v.string()),
    'long',
  ),
  /** Where the host's shell started, and its `~`. */
  findFolders: call(Nothing, v.object({login: v.string(), home: v.string()}), 'quick'),
  openDestination: call(v.object({folder: v.string(), isDryRun: v.boolean()}), Done, 'tools'),
  /** The folder of these two is raw. */
  findDifferences: call(
    v.object({folder: v.string(), entries: v.array(ComparedEntry)}),
    v.array(Difference),
    'long',
  ),
  setModes: call(
    v.object({folder: v.string(), files: v.array(v.object({path: v.string(), mode: v.number()}))}),
    Done,
    'long',
  ),
  /** The paths among these that do not exist. */
  missingPaths: call(v.array(v.string()), v.array(v.string()), 'tools'),
  /** What these paths and globs name. `skipped` is a folder to pass over. */
  listFiles: call(
    v.object({
      folder: v.string(),
      patterns: v.array(v.string()),
      skipped: v.optional(v.string()),
      leavesLinks: v.optional(v.boolean()),
    }),
    ListingPage,
    'long',
  ),
  listMade: call(Copy, ListingPage, 'long'),
  listMore: call(v.number(), ListingPage, 'long'),
  /** The answer is a parcel. A source that is not absolute is in `folder`. */
  readFiles: call(v.object({folder: v.string(), pieces: v.array(WantedPiece)}), v.instance(Buffer), 'long'),
  /** The SHA-256 of each, or null if it cannot be read. */
  digestFiles: call(v.array(v.string()), v.array(v.nullable(v.string())), 'long'),
};

export const CALLS = {...AGENT_CALLS, ...HOST_CALLS, ...DEVICE_CALLS, ...FILE_CALLS};

export const isDeviceMethod = (method: string): method is DeviceMethod => method in DEVICE_CALLS;

export type AgentMethod = keyof typeof AGENT_CALLS;
export type HostMethod = keyof typeof HOST_CALLS;
export type DeviceMethod = keyof typeof DEVICE_CALLS;
export type FileMethod = keyof typeof FILE_CALLS;
export type Method = keyof typeof CALLS;
export type ServiceMethod = Exclude<Method, AgentMethod>;
export type CallRequest<Name extends Method> = v.InferOutput<(typeof CALLS)[Name]['request']>;
export type CallResponse<Name extends Method> = v.InferOutput<(typeof CALLS)[Name]['response']>;

/** What comes with a request. The signal aborts when the call is canceled. */
export interface CallExtras {
  readonly body: Buffer;
  readonly signal: AbortSignal;
}

export type Handlers<Names extends Method> = {
  [Name in Names]: (
    request: CallRequest<Name>,
    extras: CallExtras,
  ) => CallResponse<Name> | Promise<CallResponse<Name>>;
};
