import * as v from 'valibot';

/** Variables to set. `null` removes one. */
export const Variables = v.record(v.string(), v.nullable(v.string()));
export type Variables = v.InferOutput<typeof Variables>;

const Vendor = v.picklist(['cuda', 'ascend', 'rocm', 'xpu']);
export type Vendor = v.InferOutput<typeof Vendor>;

export const ACCELERATORS = ['auto', 'cuda', 'ascend', 'rocm', 'xpu', 'cpu'] as const;
export type Accelerator = (typeof ACCELERATORS)[number];

const Device = v.object({
  /** What stands for the device in a mask. */
  id: v.string(),
  name: v.string(),
  health: v.picklist(['ok', 'warning', 'failed', 'unknown']),
  /** The health in the tool's own words. */
  status: v.string(),
  card: v.optional(v.number()),
  chip: v.optional(v.number()),
  physicalId: v.optional(v.number()),
  uuid: v.optional(v.string()),
  busId: v.optional(v.string()),
  isMigInstance: v.optional(v.boolean()),
});
export type Device = v.InferOutput<typeof Device>;

export const Inventory = v.object({
  vendor: v.optional(Vendor),
  /** The tool that listed the devices, if the host has one. */
  tool: v.optional(v.string()),
  /** The devices that the host can see. A slot is an index into these. */
  devices: v.array(Device),
  /** The masks that were already set on the host. */
  masks: v.record(Vendor, v.optional(v.array(v.string()))),
  /** HIP_VISIBLE_DEVICES was set, on a host with AMD's devices. */
  hasHipMask: v.optional(v.boolean()),
  /** A mask leaves fewer devices than it names. */
  maskProblem: v.optional(v.string()),
});
export type Inventory = v.InferOutput<typeof Inventory>;

/** What counts in a reset file. */
export const ResetSnapshot = v.object({
  faulty: v.array(v.number()),
  failed: v.array(v.number()),
  recovered: v.array(v.number()),
  updateTime: v.number(),
  retryTime: v.number(),
  isFlushing: v.boolean(),
  wantsExit: v.boolean(),
});
export type ResetSnapshot = v.InferOutput<typeof ResetSnapshot>;

/** One of the host's own has no source. The value is only for comparing hosts, and is never shown or kept. */
const TracedVariable = v.object({name: v.string(), value: v.string(), source: v.optional(v.string())});
export type TracedVariable = v.InferOutput<typeof TracedVariable>;

const PythonPlace = v.object({
  path: v.string(),
  /** Such as 3.12, where the name of its file tells. */
  version: v.optional(v.string()),
  /** The venv or conda environment that it is in. */
  environment: v.optional(v.string()),
});
export type PythonPlace = v.InferOutput<typeof PythonPlace>;

/** `isChosen` says that the user has asked for it, and that it is not just the first on the PATH. */
const HostPython = v.object({...PythonPlace.entries, isChosen: v.boolean()});
export type HostPython = v.InferOutput<typeof HostPython>;

export const HostFacts = v.object({
  hostname: v.string(),
  /** The same for hosts that share a loopback interface. */
  networkId: v.string(),
  /** The same for hosts that see the same processes, since the same boot. */
  processSpace: v.string(),
  addresses: v.array(v.object({interface: v.string(), address: v.string()})),
  /** The host's address that SSH came in on. */
  sshAddress: v.optional(v.string()),
  /** XDL_IP, which MindX sets to the node's address. */
  nodeAddress: v.optional(v.string()),
  cpus: v.number(),
  memoryBytes: v.number(),
  /** In the working folder. */
  freeDiskBytes: v.optional(v.number()),
  inventory: Inventory,
  /** The interpreter, if any, and the script. */
  command: v.array(v.string()),
  /** Absent if it has none, or the script has no use for one. */
  python: v.optional(HostPython),
  /** The words that start its bash, or else its sh. */
  shell: v.array(v.string()),
  variables: v.optional(v.array(TracedVariable)),
  warnings: v.array(
    v.object({topic: v.picklist(['network', 'variables', 'container', 'outliving']), reason: v.string()}),
  ),
  problems: v.array(
    v.object({topic: v.picklist(['folder', 'setup', 'script', 'devices']), reason: v.string()}),
  ),
});
export type HostFacts = v.InferOutput<typeof HostFacts>;

/** What `launch check` asks beyond the facts. */
export const Inspection = v.object({
  python: v.optional(v.string()),
  packages: v.record(v.string(), v.string()),
  inventory: Inventory,
  freeShmBytes: v.optional(v.number()),
  /** systemd ends the user's processes with the login that started them. */
  endsAtLogout: v.boolean(),
});
export type Inspection = v.InferOutput<typeof Inspection>;
