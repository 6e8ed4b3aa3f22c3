import {Readable} from 'node:stream';
import type {BatchSpec} from '../../../src/batch/spec.ts';
import type {Task} from '../../../src/batch/task.ts';
import type {JobSpec} from '../../../src/job/spec.ts';
import type {Caller} from '../../../src/system/caller.ts';
import {upTo} from '../../../src/text/number-list.ts';
import {BAD_LINE, FATAL_CODE, type TaskPlan} from './scenario.ts';
import type {World} from './world.ts';

export const FOLDER = '/home/user/project';

const DEVICE_WAIT_MS = 5 * 60_000;

export const caller: Caller = {cwd: FOLDER, env: {}, stdin: () => Readable.from([])};

type Common = Pick<
  JobSpec,
  'hosts' | 'selection' | 'devices' | 'connection' | 'setup' | 'shipping' | 'graceMs' | 'timeoutMs'
>;

function commonSpec({scenario, hosts}: World): Common {
  const {heartbeatTimeoutMs, connectTimeoutMs, waitForHostsMs, graceMs, timeoutMs, spares} = scenario;
  return {
    hosts: hosts.map(({name}) => ({name, slots: upTo(scenario.slotsPerHost)})),
    selection: {spares, isLocal: false},
    devices: scenario.devices && {
      waitMs: DEVICE_WAIT_MS,
      pick: scenario.devices.picks ? {count: scenario.wantedHosts * scenario.slotsPerHost} : undefined,
    },
    connection: {
      transport: 'ssh2',
      ssh: {},
      caller,
      fanout: 2,
      connectTimeoutMs,
      waitForHostsMs,
      heartbeatTimeoutMs,
      isUnderSlurm: false,
    },
    setup: {
      workdir: FOLDER,
      forwarded: {},
      overrides: {},
      accelerator: 'auto',
      resetFile: scenario.kind === 'job' ? 'reset.json' : undefined,
    },
    shipping: {root: FOLDER, syncs: false, syncLimitBytes: 0, skipped: [], inputs: [], outputs: []},
    graceMs,
    timeoutMs,
  };
}

export function jobSpecOf(world: World): JobSpec {
  const {masterPort, hangTimeoutMs, maxRestarts, minHosts, growAfterMs, outliveMs, reset} = world.scenario;
  const {watchesOutput, progressTimeoutMs} = world.scenario;
  return {
    ...commonSpec(world),
    scriptArguments: [],
    addsLocalRankArgument: false,
    master: {port: masterPort},
    framework: 'pytorch',
    role: 'default',
    preload: [],
    hangTimeoutMs,
    maxRestarts,
    fatalExitCodes: [FATAL_CODE],
    minNodes: minHosts,
    growAfterMs,
    outliveMs,
    reset,
    errorPatterns: [],
    watch: {
      failOn: watchesOutput ? [new RegExp(BAD_LINE)] : [],
      failsOnNan: watchesOutput,
      progressTimeoutMs,
    },
    output: {hasPrefix: true},
  };
}

const taskOf = ({name, devices, retries, timeoutMs}: TaskPlan, index: number): Task => ({
  index,
  name,
  key: name,
  place: `tasks.yaml:${index + 1}`,
  work: {kind: 'command', argv: ['python3', 'task.py']},
  needs: {devices, cores: devices === 0 ? 1 : 0, memory: 0, disk: 0},
  priority: 0,
  retries,
  timeoutMs,
  env: {},
  inputs: [],
  outputs: [],
});

export function batchSpecOf(world: World, succeeded: BatchSpec['succeeded']): BatchSpec {
  const {tasks, minHosts} = world.scenario;
  return {...commonSpec(world), tasks: tasks.map(taskOf), succeeded, minHosts, output: 'prefixed'};
}
