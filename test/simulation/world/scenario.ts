import type {ResetPolicy} from '../../../src/job/machine/stop-policy.ts';
import {upTo} from '../../../src/text/number-list.ts';
import type {Random} from './random.ts';

export const FATAL_CODE = 42;
/** What `--fail-on` looks for. */
export const BAD_LINE = 'bad batch';

export interface TaskPlan {
  readonly name: string;
  readonly devices: number;
  readonly retries: number;
  readonly timeoutMs?: number;
}

/** What the user asks for, and how the user's program behaves. */
export interface Scenario {
  readonly kind: 'job' | 'batch';
  readonly wantedHosts: number;
  readonly minHosts: number;
  readonly spares: number;
  readonly slotsPerHost: number;
  readonly tasks: readonly TaskPlan[];

  readonly heartbeatTimeoutMs: number;
  readonly graceMs: number;
  readonly connectTimeoutMs: number;
  readonly waitForHostsMs: number;
  readonly timeoutMs?: number;
  readonly hangTimeoutMs?: number;
  readonly progressTimeoutMs?: number;
  /** With `--fail-on` and `--fail-on-nan`. */
  readonly watchesOutput?: boolean;
  readonly maxRestarts: number;
  readonly growAfterMs?: number;
  readonly outliveMs?: number;
  /** With `--wait-for-devices`, and with `--devices` if it picks. */
  readonly devices?: {readonly picks: boolean};
  readonly masterPort?: number;
  readonly reset: ResetPolicy;
  /** How often it is followed by `rerun` or `--resume`. */
  readonly sequels: number;

  readonly workMs: number;
  /** The share of ranks that write on after SIGTERM. */
  readonly slowShare: number;
  readonly exitLagMs: number;
  readonly onLostPeer: 'fail' | 'block' | 'go on';
  readonly hasDaemons: boolean;
  readonly isChatty: boolean;
  /** The ranks of the first host have little to do. */
  readonly hasEarlyFinisher?: boolean;
}

const drawTask = (random: Random, index: number, slotsPerHost: number): TaskPlan => ({
  name: `task-${index}`,
  devices: random.integer(random.chance(0.1) ? 0 : 1, slotsPerHost),
  retries: random.pick([0, 0, 1, 2]),
  timeoutMs: random.chance(0.08) ? random.between(2000, 15_000) : undefined,
});

export function drawScenario(random: Random, kind: Scenario['kind']): Scenario {
  const wantedHosts = random.integer(1, 3);
  const slotsPerHost = random.integer(1, 2);
  const taskCount = kind === 'batch' ? random.integer(1, 3 * wantedHosts + 2) : 0;
  const hasDefaults = random.chance(0.08);
  return {
    kind,
    wantedHosts,
    minHosts: kind === 'job' ? random.integer(1, wantedHosts) : 1,
    spares: kind === 'job' ? random.pick([0, 0, 1, 2]) : 0,
    slotsPerHost,
    tasks: upTo(taskCount).map(index => drawTask(random, index, slotsPerHost)),

    heartbeatTimeoutMs: hasDefaults ? 60_000 : random.pick([4000, 6000, 10_000, 20_000]),
    graceMs: hasDefaults ? 30_000 : random.pick([0, 3000, 12_000, 12_000]),
    connectTimeoutMs: hasDefaults ? 30_000 : random.pick([5000, 10_000]),
    waitForHostsMs: random.pick([0, 0, 20_000]),
    maxRestarts: random.pick([0, 1, 2, 3]),
    growAfterMs: random.pick([undefined, undefined, 0, 4000]),
    masterPort: random.chance(0.3) ? 29_500 : undefined,
    reset: {
      mode: random.pick(['common', 'elastic']),
      killTimeMs: 5000,
      timeoutMs: 30_000,
      maxResets: random.integer(0, 2),
    },
    sequels: random.pick([0, 0, 0, 1]),

    workMs: random.between(8000, 30_000) * (hasDefaults ? 4 : 1),
    slowShare: random.pick([0, 0.5, 1, 1]),
    exitLagMs: random.pick([100, 700]),
    onLostPeer: random.pick(['fail', 'block', 'go on']),
    hasDaemons: random.chance(0.3),
    isChatty: false,
  };
}
