import {Chalk} from 'chalk';
import stringWidth from 'string-width';
import {expect, test} from 'vitest';
import {describeStatus} from '../../src/cli/views/status/screen.ts';
import {parseNpuUse} from '../../src/devices/use.ts';
import {Shortages} from '../../src/diagnosis/shortages.ts';

const GIB = 1024 ** 3;
const HOUR = 3_600_000;
const ago = (ms: number) => new Date(Date.now() - ms).toISOString();

function largeJob(isOdd: (rank: number) => boolean) {
  const ranks = Array.from({length: 512}, (_, rank) => ({
    ...{rank, host: `gpu-node-${String(rank >> 3).padStart(3, '0')}`, slot: rank % 8, pid: 400_000 + rank},
    ...{state: 'running', exitCode: null, signal: null, startedAt: ago(5 * HOUR), silentSeconds: 2},
    ...{cpuPercent: 100 + (rank % 7), memoryBytes: 12 * GIB, deviceMemoryBytes: 70 * GIB},
    deviceUtilization: isOdd(rank) ? 20 : 95,
    lastLine: `step 410 ${'a long line '.repeat(20)}`,
  }));
  const progress = {step: 410, totalSteps: 3177, loss: 0.6104, secondsPerStep: 4.5, etaSeconds: 12_451};
  const failure = {kind: 'host-lost', host: 'gpu-node-007', message: 'no heartbeat '.repeat(20)};
  const status = {
    ...{id: 'abcdefgh-1234', name: 'big', state: 'running', exitCode: null, rerunOf: null, resumeOf: null},
    ...{command: ['train.py'], launcher: {host: 'head'}, logs: '/logs', leftovers: [], kept: []},
    ...{createdAt: ago(10 * HOUR), endedAt: null, attempts: 2, progress, ranks},
    earlierAttempts: [{attempt: 0, failure, endedAt: ago(5 * HOUR)}],
  };
  const steps = {firstAt: Date.now() - 9 * HOUR, lastAt: Date.now(), lastAttempt: 1, recoveringMs: HOUR / 2};
  const points = Array.from({length: 200}, (_, index) => 10 / (index + 1));
  return {status, training: {progress, steps, losses: {points, stride: 1}}};
}

const draw = (job, width: number, height: number) =>
  describeStatus(job, false, {width, height}, new Chalk({level: 0}));

test('like hosts share a row, the odd rank has its own, and the time is accounted for', () => {
  const screen = draw(
    largeJob(rank => rank === 77),
    80,
    24,
  );
  expect(screen).toMatch(/\ngpu-node-\[000-063\] +0-76,78-511 .* 95% .*\ngpu-node-009 +77 .* 20%\* /);
  expect(screen).toContain('training 8h30m (85%), starting 1h, recovering 30m');
  expect(screen).toContain('step 410/3177, 4.5s a step, 3h27m left');
  expect(
    [
      screen,
      draw(
        largeJob(() => false),
        180,
        50,
      ),
    ].map(text => text.includes('LAST LINE')),
  ).toEqual([false, true]);
});

test.for([
  [80, 24],
  [180, 50],
])('512 ranks fit %i by %i, however many are odd', ([width, height]) => {
  for (const every of [1000, 60, 9, 3]) {
    const lines = draw(
      largeJob(rank => rank % every === 1),
      width,
      height,
    ).split('\n');
    expect(Math.max(...lines.map(line => stringWidth(line)))).toBeLessThanOrEqual(width);
    expect(lines.length).toBeLessThan(height);
  }
});

test("an NPU's use is read from its second row, with or without HBM", () => {
  const table = [
    '| NPU   Name      | Health        | Power(W)    Temp(C)                                |',
    '| 4     910B3     | OK            | 90.0        40                0    / 0             |',
    '| 0               | 0000:11:00.0  | 85          0    / 0          2048 / 65536         |',
    '+=================+===============+====================================================+',
    '| 6       310P3   | OK            | NA           40                0     / 0           |',
    '| 1       1       | 0000:22:00.0  | 5            1024 / 21000                          |',
  ].join('\n');
  const devices = [
    {id: '0', card: 4, chip: 0},
    {id: '1', card: 6, chip: 1},
  ];
  expect(parseNpuUse(table, devices as never)).toEqual([
    {id: '0', memoryBytes: 2 * GIB, utilization: 85},
    {id: '1', memoryBytes: GIB, utilization: 5},
  ]);
});

test('a shortage warns once, and again after there has been room', () => {
  const shortages = new Shortages();
  const warnings = [50, 4, 3, 6, 4, 20, 4].map(
    free => shortages.take('a', [{kind: 'memory', freeBytes: free * GIB, totalBytes: 100 * GIB}]).length,
  );
  expect(warnings).toEqual([0, 1, 0, 0, 0, 0, 1]);
  expect(shortages.take('a', [{kind: 'disk', freeBytes: 1000 * GIB, totalBytes: 100_000 * GIB}])).toEqual([]);
});
