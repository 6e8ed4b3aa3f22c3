import type {Host} from '../plan/hostfile.ts';
import type {Share} from '../plan/plan.ts';
import type {Server} from '../plan/rank-table.ts';
import type {Framework, Room} from '../plan/rank-variables.ts';
import type {Selection} from '../plan/selection.ts';
import type {HostSetup} from '../protocol/calls.ts';
import type {DeviceTerms} from '../run/devices/terms.ts';
import type {CheckpointSpec} from '../shipping/checkpoint/spec.ts';
import type {Shipping} from '../shipping/spec.ts';
import type {ConnectionSettings} from '../transport/transport.ts';
import type {WatchSpec} from '../watch/output-watch.ts';
import type {ResetPolicy} from './machine/stop-policy.ts';

export interface GivenRankTable {
  readonly path: string;
  readonly text: string;
  /** The servers that this launcher starts. */
  readonly servers: readonly Server[];
}

export interface OutputOptions {
  readonly hasPrefix: boolean;
  /** The ranks that the console shows. All, if absent. */
  readonly shownRanks?: ReadonlySet<number>;
  /** The same, by their place on their host. */
  readonly shownLocalRanks?: readonly number[];
  readonly stdinRank?: number;
  /** Set if the output is shown on a terminal. */
  readonly room?: Room;
}

/** All that the user asked of one job, checked. */
export interface JobSpec {
  readonly hosts: readonly Host[];
  readonly selection: Selection;
  readonly devices?: DeviceTerms;
  readonly share?: Share;
  readonly rankTable?: GivenRankTable | 'auto';
  readonly connection: ConnectionSettings;
  readonly setup: HostSetup;
  readonly shipping: Shipping;
  readonly checkpoint?: CheckpointSpec;

  readonly scriptArguments: readonly string[];
  readonly addsLocalRankArgument: boolean;
  readonly master: {readonly address?: string; readonly port?: number};
  readonly framework: Framework;
  readonly runId?: string;
  readonly role: string;
  readonly preload: readonly string[];
  readonly bindCpus?: 'numa' | 'split';

  readonly graceMs: number;
  readonly timeoutMs?: number;
  readonly outliveMs?: number;
  readonly hangTimeoutMs?: number;
  readonly maxRestarts: number;
  readonly fatalExitCodes: readonly number[];
  readonly minNodes?: number;
  readonly growAfterMs?: number;
  readonly reset: ResetPolicy;

  readonly watch: WatchSpec;
  readonly errorPatterns: readonly RegExp[];
  readonly output: OutputOptions;
}
