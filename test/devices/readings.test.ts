import {expect, test} from 'vitest';
import {parseAmdList} from '../../src/devices/amd.ts';
import {parseNpuListing} from '../../src/devices/ascend.ts';
import {deviceKey} from '../../src/devices/identity.ts';
import {parseNvidiaList} from '../../src/devices/nvidia.ts';
import {findObstacle} from '../../src/devices/obstacles.ts';
import {parseAmdQueries, parseRocmReport} from '../../src/devices/readings/amd.ts';
import {parseNpuReadings} from '../../src/devices/readings/ascend.ts';
import {parseNvidiaQueries, parseNvidiaReport} from '../../src/devices/readings/nvidia.ts';
import type {Reading} from '../../src/protocol/sharing.ts';
import {amdList, gpuUuid, npuOverview} from '../support/devices.ts';
import {idleGpus, nvidiaList, nvidiaReport, type Gpu} from '../support/gpus.ts';

const MIB = 1024 ** 2;

const verdicts = (readings: Reading[] | undefined) =>
  readings?.map(reading => findObstacle({...reading, holders: []})?.kind ?? 'free');

const readGpus = (gpus: Gpu[], isOld = false) =>
  parseNvidiaReport(nvidiaReport(gpus, {isOld}), parseNvidiaList(nvidiaList(gpus))!);

test.for<[string, Gpu, string]>([
  ['idle', {}, 'free'],
  ['with only a desktop on it', {usedMib: 400, processes: [{pid: 9, type: 'G'}]}, 'free'],
  ['with a compositor that computes a little', {processes: [{pid: 9, type: 'C+G', usedMib: 25}]}, 'free'],
  ['with a simulator that draws', {processes: [{pid: 9, type: 'C+G'}]}, 'process'],
  ['with a small process', {usedMib: 400, processes: [{pid: 9}]}, 'process'],
  ['under MPS', {processes: [{pid: 9, type: 'M+C'}]}, 'process'],
  ['loaded from outside a container, which hides the process', {usedMib: 30_000, load: 100}, 'memory'],
  ['whose memory is not told', {usedMib: 'N/A'}, 'unknown'],
  ['whose memory is closed to the user', {usedMib: 'Insufficient Permissions'}, 'unknown'],
  ['whose processes are not told', {processes: 'N/A'}, 'unknown'],
  ['whose load is not told', {load: 'N/A'}, 'free'],
  ['with no recovery due', {more: ['GPU Recovery Action : None', 'Remapped Rows : N/A']}, 'free'],
  ['that needs a reset', {more: ['GPU Reset Status', '    Reset Required : Yes']}, 'unhealthy'],
  ['with a repair pending', {more: ['Remapped Rows', '    Pending : Yes']}, 'unhealthy'],
  ['that may not compute', {more: ['Compute Mode : Prohibited']}, 'unhealthy'],
])('a GPU %s', ([, gpu, verdict]) => {
  for (const isOld of [false, true]) expect(verdicts(readGpus([{}, gpu], isOld))).toEqual(['free', verdict]);
});

test('an old driver gives the same figures', () => {
  const gpus = [{usedMib: 2000, load: 85, processes: [{pid: 41, name: 'python'}]}];
  const reading = {
    memoryUsedBytes: 2000 * MIB,
    utilization: 85,
    temperature: 30,
    processes: gpus[0].processes,
  };
  for (const isOld of [false, true]) expect(readGpus(gpus, isOld)).toMatchObject([reading]);
});

test('each MIG instance is judged by itself, and a split GPU with none is unfit', () => {
  const instances = [1, 1, 2, 3].map(instance => ({instance, usedMib: instance === 2 ? 5000 : 9}));
  const readings = readGpus([
    {instances: []},
    {usedMib: 9000, instances, processes: [{pid: 7, instance: 1}]},
  ]);
  expect(verdicts(readings)).toEqual(['unhealthy', 'process', 'process', 'memory', 'free']);
  expect(readings![4]).toMatchObject({memoryTotalBytes: 9984 * MIB, utilization: undefined, temperature: 31});
});

test('a GPU that has left the report is unknown, and a report of another form is not read', () => {
  const devices = parseNvidiaList(nvidiaList(idleGpus(2)))!;
  expect(verdicts(parseNvidiaReport(nvidiaReport([{}]), devices))).toEqual(['free', 'unknown']);
  expect(parseNvidiaReport(nvidiaReport([{}]).replace('FB Memory', 'Frame Buffer'), devices)).toBeUndefined();
});

test("nvidia-smi's queries say the same, as far as they go", () => {
  const devices = parseNvidiaList(nvidiaList(idleGpus(4)))!;
  const gpus = ['1, 81559, 0, 30', '500, 81559, 99, 61', '[N/A], [N/A], [N/A], 30']
    .map((row, index) => `${gpuUuid(index)}, ${row}\n`)
    .join('');
  expect(verdicts(parseNvidiaQueries([gpus, `${gpuUuid(1)}, 77, python\n`], devices))).toEqual([
    'free',
    'process',
    'unknown',
    'unknown',
  ]);
  expect(verdicts(parseNvidiaQueries([gpus, undefined], devices))![0]).toBe('unknown');
});

test('an NPU is free only if it is OK and its tool lists processes', () => {
  const table = npuOverview([{card: 1}, {card: 2}, {card: 4, health: 'Warning'}], [2]);
  const devices = parseNpuListing(table)!;
  const readings = parseNpuReadings(table, devices);
  expect(verdicts(readings)).toEqual(['free', 'process', 'unhealthy']);
  expect(readings![1]).toMatchObject({
    memoryUsedBytes: 3000 * MIB,
    temperature: 40,
    processes: [{pid: 4242, name: 'python'}],
  });
  expect(verdicts(parseNpuReadings(table.split(/.*Process id/)[0], devices))![0]).toBe('unknown');
});

test("amd-smi's answers are read in their old and new forms", () => {
  const devices = parseAmdList(amdList([2, 3, 4, 5]))!;
  const mb = (value: number) => ({value, unit: 'MB'});
  const metrics = [
    {
      gpu: 0,
      usage: {gfx_activity: {value: 3}},
      mem_usage: {used_vram: mb(283), total_vram: mb(65_520)},
      temperature: {edge: 'N/A', hotspot: {value: 41}},
    },
    {gpu: 1, usage: 'N/A', mem_usage: {used_vram: 0, total_vram: 65_520}},
    {gpu: 2, mem_usage: 'N/A'},
    {gpu: 3, mem_usage: {used_vram: mb(283), total_vram: mb(65_520)}, ecc: {total_uncorrectable_count: 2}},
  ];
  const processes = metrics.map(({gpu}) => ({
    gpu,
    process_list: [{process_info: gpu === 1 ? {pid: 8, name: 'python3'} : 'No running processes detected'}],
  }));
  for (const output of [JSON.stringify(metrics), `A notice.\n${JSON.stringify({gpu_data: metrics})}`]) {
    const readings = parseAmdQueries([output, JSON.stringify(processes)], devices);
    expect(verdicts(readings)).toEqual(['free', 'process', 'unknown', 'unhealthy']);
    expect(readings![0]).toMatchObject({memoryUsedBytes: 283 * MIB, utilization: 3, temperature: 41});
  }
  expect(verdicts(parseAmdQueries([JSON.stringify(metrics), undefined], devices))![0]).toBe('unknown');
  const nameless = JSON.stringify(processes).replace('python3', 'N/A');
  expect(parseAmdQueries([JSON.stringify(metrics), nameless], devices)![1].processes).toEqual([{pid: 8}]);
  expect(parseAmdQueries(['Error: no driver'], devices)).toBeUndefined();
});

test("rocm-smi's report says which GPUs each process has", () => {
  const figures = [0, 1, 2].flatMap(gpu =>
    [
      'Temperature (Sensor edge) (C): 35.0',
      'GPU use (%): 7',
      'VRAM Total Memory (B): 1000',
      'VRAM Total Used Memory (B): 10',
    ].map(line => `GPU[${gpu}]\t\t: ${line}`),
  );
  const users = [
    '==== GPUs Indexed by PID ====',
    'PID 5 is using 0 DRM device(s)',
    'PID 6 is using 2 DRM device(s):',
    '0 2 ',
    '====',
  ];
  const devices = parseAmdList(amdList([2, 3, 4]))!;
  const readings = parseRocmReport([...figures, ...users].join('\n'), devices);
  expect(verdicts(readings)).toEqual(['process', 'free', 'process']);
  expect(readings![2]).toMatchObject({utilization: 7, temperature: 35, processes: [{pid: 6}]});
});

test('a device has one key under any number, and no two have the same', () => {
  const npus = parseNpuListing(npuOverview([{card: 1}, {card: 2}]))!;
  const [alone] = parseNpuListing(npuOverview([{card: 2}]))!;
  expect(deviceKey('ascend', alone)).toBe(deviceKey('ascend', npus[1]));
  const keys = [...npus, {...alone, chip: 1}].map(device => deviceKey('ascend', device));
  expect(new Set(keys).size).toBe(3);
});
