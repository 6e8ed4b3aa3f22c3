import type {TaskStatus} from '../events/task-status.ts';
import type {Host} from '../plan/hostfile.ts';
import type {Selection} from '../plan/selection.ts';
import type {HostSetup} from '../protocol/calls.ts';
import type {DeviceTerms} from '../run/devices/terms.ts';
import type {Shipping} from '../shipping/spec.ts';
import type {ConnectionSettings} from '../transport/transport.ts';
import type {Task} from './task.ts';

export const AUTOLABEL_MODES = ['max', 'max-throughput', 'bucketing', 'min-waste'] as const;

export interface VineOptions {
  /** The Python that has TaskVine. */
  readonly python: string;
  readonly port?: number;
  readonly address?: string;
  readonly project?: string;
  readonly passwordFile?: string;
  readonly waitForWorkers?: number;
  readonly allowsPeers: boolean;
  readonly autolabel?: (typeof AUTOLABEL_MODES)[number];
  readonly autolabelWindow?: number;
  readonly initCommand?: string;
  readonly isSharedFileSystem: boolean;
}

/** What an earlier job says of a task that has finished, and whose outputs wait on a host. */
export interface Unfetched {
  readonly job: string;
  readonly host: string;
  readonly folder: string;
  /** Where a part of them has arrived. */
  readonly outputs?: string;
}

/** All that the user asked of one batch, checked. */
export interface BatchSpec {
  readonly tasks: readonly Task[];
  /** The tasks that the job being resumed has finished, by their keys. */
  readonly succeeded: ReadonlyMap<string, TaskStatus>;
  /** And those that lack only their outputs. */
  readonly unfetched?: ReadonlyMap<string, Unfetched>;
  /** The jobs before this one that have left files on hosts. */
  readonly keepers?: readonly string[];
  /** After the filter and `--num-nodes`. None, if all of TaskVine's workers come from outside. */
  readonly hosts: readonly Host[];
  readonly selection: Selection;
  readonly devices?: DeviceTerms;
  readonly minHosts: number;
  readonly connection: ConnectionSettings;
  readonly setup: HostSetup;
  readonly shipping: Shipping;
  readonly graceMs: number;
  readonly timeoutMs?: number;
  readonly progressPattern?: RegExp;
  readonly output: 'prefixed' | 'bare';
  /** Absent for the built-in engine. */
  readonly vine?: VineOptions;
}

/** Whether the options show that the user means to start workers too. */
export const expectsOutsiders = ({vine, hosts}: BatchSpec): boolean =>
  vine !== undefined &&
  (hosts.length === 0 ||
    (vine.port ?? vine.project ?? vine.passwordFile) !== undefined ||
    (vine.waitForWorkers ?? 0) > hosts.length);
