import type {Accelerator, Inventory, Variables} from '../protocol/host-facts.ts';
import {deviceRank, deviceVariables} from './device-mask.ts';
import type {Plan, PlannedHost} from './plan.ts';
import type {SlottedHost} from './selection.ts';
import {slurmRankVariables} from './slurm-variables.ts';

export type Framework = 'pytorch' | 'mindspore' | 'tensorflow' | 'jax';

/** MindSpore's scheduler is a process of the job, but no rank. It goes by this number. */
export const SCHEDULER_RANK = -1;

/** The part of the user's terminal that a rank's output gets. */
export interface Room {
  readonly columns: number;
  readonly rows: number;
}

/** What all ranks of an attempt share. */
export interface AttemptFacts {
  readonly plan: Plan;
  readonly jobId: string;
  readonly runId: string;
  readonly role: string;
  readonly attempt: number;
  readonly maxRestarts: number;
  readonly master: {readonly address: string; readonly port: number};
  readonly framework: Framework;
  readonly accelerator: Accelerator;
  /** Under Slurm, what its variables say of the whole job. */
  readonly slurm?: Variables;
  readonly room?: Room;
  /** For TensorFlow: each rank's address and port. */
  readonly workers?: readonly string[];
}

/** What the ranks of one host share. */
export interface HostPlacement {
  readonly host: PlannedHost;
  readonly inventory: Inventory;
  /** The host's own address on the route to the master. */
  readonly address: string;
  /** Set when Gloo, left alone, would tell its peers to dial a loopback address. */
  readonly glooInterface?: string;
  readonly rankTableFile?: string;
}

interface RankEnvironment {
  readonly variables: Variables;
  /** These give way to a value that the user or the host has set. */
  readonly defaults: Record<string, string>;
}

const spell = (value: string | number, ...names: string[]): Variables =>
  Object.fromEntries(names.map(name => [name, String(value)]));

export const withPort = (address: string, port: number): string =>
  `${address.includes(':') ? `[${address}]` : address}:${port}`;

export const isAscend = ({vendor}: Inventory, accelerator: Accelerator): boolean =>
  (accelerator === 'auto' ? vendor : accelerator) === 'ascend';

function torchVariables(job: AttemptFacts, host: PlannedHost, rank: number, localRank: number): Variables {
  return {
    ...spell(rank, 'RANK', 'RANK_ID', 'ROLE_RANK'),
    ...spell(job.plan.worldSize, 'WORLD_SIZE', 'RANK_SIZE', 'ROLE_WORLD_SIZE'),
    ...spell(localRank, 'LOCAL_RANK'),
    ...spell(host.ranks.length, 'LOCAL_WORLD_SIZE', 'LOCAL_SIZE'),
    ...spell(host.nodeRank, 'GROUP_RANK', 'NODE_RANK', 'CROSS_RANK'),
    ...spell(job.plan.nodeCount, 'GROUP_WORLD_SIZE', 'CROSS_SIZE'),
    ...spell(job.attempt, 'LAUNCH_ATTEMPT', 'TORCHELASTIC_RESTART_COUNT'),
    LAUNCH_JOB_ID: job.jobId,
    MASTER_ADDR: job.master.address,
    MASTER_PORT: String(job.master.port),
    ROLE_NAME: job.role,
    TORCHELASTIC_RUN_ID: job.runId,
    TORCHELASTIC_MAX_RESTARTS: String(job.maxRestarts),
    TORCHELASTIC_SIGNALS_TO_HANDLE: 'SIGTERM,SIGINT,SIGHUP,SIGQUIT',
    // Rank 0 hosts the store, so each attempt has a new one, free of the last attempt's keys.
    TORCHELASTIC_USE_AGENT_STORE: 'False',
  };
}

const torchDefaults = ({slots}: SlottedHost): Record<string, string> => ({
  TORCH_NCCL_ASYNC_ERROR_HANDLING: '1',
  ...(slots.length > 1 && {OMP_NUM_THREADS: '1'}),
});

const mindsporeCluster = ({master, plan}: AttemptFacts, {address}: HostPlacement): Variables => ({
  MS_SCHED_HOST: master.address,
  MS_SCHED_PORT: String(master.port),
  MS_WORKER_NUM: String(plan.worldSize),
  ...(address.includes(':') && {MS_WORKER_IP: address}),
});

/** JAX takes its place in the job only from a launcher that it knows, and Open MPI is the one that needs no service. */
const jaxVariables = ({master, plan}: AttemptFacts, rank: number, localRank: number): Variables => ({
  JAX_COORDINATOR_ADDRESS: withPort(master.address, master.port),
  // Once it has the coordinator's address, it only looks whether this is set.
  OMPI_MCA_orte_hnp_uri: '',
  OMPI_COMM_WORLD_SIZE: String(plan.worldSize),
  OMPI_COMM_WORLD_RANK: String(rank),
  OMPI_COMM_WORLD_LOCAL_RANK: String(localRank),
});

const tensorflowConfig = (workers: readonly string[], index: number): string =>
  JSON.stringify({cluster: {worker: workers}, task: {type: 'worker', index}});

function frameworkVariables(job: AttemptFacts, place: HostPlacement, rank: number): Variables {
  const tensorflow = job.framework === 'tensorflow' && {JOB_ID: job.jobId, DEVICE_INDEX: String(rank)};
  if (place.rankTableFile !== undefined) return {...tensorflow, RANK_TABLE_FILE: place.rankTableFile};
  switch (job.framework) {
    case 'pytorch':
    case 'jax':
      return {};
    case 'mindspore':
      return {...mindsporeCluster(job, place), MS_ROLE: 'MS_WORKER', MS_NODE_ID: String(rank)};
    case 'tensorflow':
      return {
        ...tensorflow,
        CM_CHIEF_IP: job.master.address,
        CM_CHIEF_PORT: String(job.master.port),
        CM_CHIEF_DEVICE: '0',
        CM_WORKER_SIZE: String(job.plan.worldSize),
        CM_WORKER_IP: place.address,
        // HCCL refuses the CM_ variables beside these.
        RANK_ID: null,
        RANK_SIZE: null,
        RANK_TABLE_FILE: null,
      };
  }
}

export function rankEnvironment(job: AttemptFacts, place: HostPlacement, localRank: number): RankEnvironment {
  const {host, inventory, glooInterface} = place;
  const rank = host.ranks[localRank];
  if (rank === undefined) throw new RangeError(`${host.name} has no local rank ${localRank}`);
  const devices = deviceVariables(host, host.slots[localRank], inventory, job.accelerator);
  const device = deviceRank(host, localRank, inventory);
  return {
    variables: {
      ...torchVariables(job, host, rank, device),
      ...(job.slurm && {...job.slurm, ...slurmRankVariables(host, rank, localRank)}),
      ...devices.variables,
      ...frameworkVariables(job, place, rank),
      ...(job.framework === 'jax' && jaxVariables(job, rank, device)),
    },
    defaults: {
      ...devices.defaults,
      ...torchDefaults(host),
      ...(glooInterface !== undefined && {GLOO_SOCKET_IFNAME: glooInterface}),
      ...(job.workers && {TF_CONFIG: tensorflowConfig(job.workers, rank)}),
      // tqdm takes neither without the other.
      ...(job.room && {COLUMNS: String(job.room.columns), LINES: String(job.room.rows)}),
    },
  };
}

/** What must be set before a preloaded module is imported: the masks and the thread counts. */
export function preloadEnvironment(
  host: SlottedHost,
  inventory: Inventory,
  accelerator: Accelerator,
): RankEnvironment {
  const {variables, defaults} = deviceVariables(host, undefined, inventory, accelerator);
  return {variables, defaults: {...defaults, ...torchDefaults(host)}};
}

/** Without a rank table, MindSpore wants the script run once more, as its scheduler, beside rank 0. */
export function schedulerEnvironment(job: AttemptFacts, place: HostPlacement): RankEnvironment | undefined {
  if (job.framework !== 'mindspore' || place.rankTableFile !== undefined || place.host.nodeRank !== 0)
    return undefined;
  const {variables, defaults} = deviceVariables(place.host, undefined, place.inventory, job.accelerator);
  return {
    variables: {
      ...variables,
      ...mindsporeCluster(job, place),
      MS_ROLE: 'MS_SCHED',
      RANK_ID: '0',
      RANK_SIZE: String(job.plan.worldSize),
      LAUNCH_JOB_ID: job.jobId,
      LAUNCH_ATTEMPT: String(job.attempt),
    },
    defaults,
  };
}
