import {existsSync, readFileSync} from 'node:fs';
import {join} from 'node:path';
import {describe, expect, test} from 'vitest';
import {parseAmdList, parseRocmJson} from '../../src/devices/amd.ts';
import {parseHccnAddress, parseNpuHealth, parseNpuListing} from '../../src/devices/ascend.ts';
import {listedInventory} from '../../src/devices/masks.ts';
import {parseNvidiaList, parseNvidiaQuery, reportsLostGpu} from '../../src/devices/nvidia.ts';
import {parseRankTable} from '../../src/plan/rank-table.ts';
import {parseResetFile} from '../../src/reset/reset-file.ts';
import {gpuList, npuOverview} from '../support/devices.ts';
import {CHECKOUT} from '../support/folder.ts';

test("npu-smi's overview gives each chip's numbers, health and use", () => {
  expect(parseNpuListing(npuOverview([{card: 2}, {card: 5, health: 'Critical'}], [2]))).toMatchObject([
    {id: '0', physicalId: 2, health: 'ok'},
    {id: '1', physicalId: 5, health: 'failed'},
  ]);
});

test("npu-smi's mapping leaves out controller chips", () => {
  const rows = [
    'NPU ID  Chip ID  Chip Logic ID  Chip Name',
    '4  0  0  Ascend 310P3',
    '4  1  1  Ascend 310P3',
    '4  2  -  Mcu',
  ];
  expect(parseNpuListing(rows.join('\n'))).toMatchObject([
    {card: 4, chip: 0},
    {card: 4, chip: 1},
  ]);
});

test('a split GPU counts as its MIG instances', () => {
  const instances = ['a', 'b'].map((id, index) => `\n  MIG 1g.10gb     Device  ${index}: (UUID: MIG-${id})`);
  expect(parseNvidiaList(gpuList(2) + instances.join(''))!.map(({id}) => id)).toEqual([
    '0',
    'MIG-a',
    'MIG-b',
  ]);
});

test.each([
  ['3,1', ['3', '1']],
  ['GPU-2abc', ['GPU-2abc']],
  ['1,9,2', ['1']],
  ['', []],
])('the mask %j leaves %j', (mask, ids) => {
  const {devices} = listedInventory('cuda', 'nvidia-smi', parseNvidiaList(gpuList(4))!, {
    CUDA_VISIBLE_DEVICES: mask,
  });
  expect(devices.map(({id}) => id)).toEqual(ids);
});

// Captured outputs of the real tools are not ours to ship. Where a folder of them is given, they are checked too.
const SAMPLES = process.env.RANKRUN_SAMPLES ?? join(CHECKOUT, '../shared/samples');
const read = (name: string) => readFileSync(join(SAMPLES, name), 'utf8');
const samples = existsSync(SAMPLES) ? Object.entries(JSON.parse(read('expected.json'))) : [];

function answerFor(name: string, command: string, text: string) {
  if (command === 'reset.json') return {reset: parseResetFile(text)};
  if (command === 'hccl.json') {
    const servers = parseRankTable({name, text})!;
    const ranks = servers.map(({id, devices}) => [id, devices.map(({rank}) => rank)] as const);
    return {ranksByServer: Object.fromEntries(ranks), rankSize: ranks.flatMap(([, own]) => own).length};
  }
  if (command.includes('health')) return {health: parseNpuHealth(text)};
  if (command.startsWith('hccn_tool')) return {ip: parseHccnAddress(text)};
  const parsers = {'npu-smi': parseNpuListing, 'amd-smi': parseAmdList, 'rocm-smi': parseRocmJson};
  const devices = (
    parsers[command.split(' ')[0]] ?? (command.includes('--query') ? parseNvidiaQuery : parseNvidiaList)
  )(text);
  if (!devices) return {error: true};
  const cards = [...new Set(devices.map(({card}) => card))];
  const ailing = devices.filter(({health}) => health === 'warning' || health === 'failed');
  return {
    ...{cards, indices: cards, isLost: reportsLostGpu(text)},
    count: command.startsWith('npu') ? devices.length : cards.length,
    logical: devices.map(({id}) => Number(id)),
    physical: devices.map(({physicalId}) => physicalId),
    unhealthy: Object.fromEntries(ailing.map(({id, status}) => [id, status])),
    migDevices: devices.filter(({isMigInstance}) => isMigInstance).length,
  };
}

describe.runIf(samples.length > 0)('captured outputs', () => {
  test.each(samples)('%s', (name, {command, answer, note = ''}) => {
    const actual = answerFor(name, command, read(name));
    const {unrecovered, fault, recovered, retryTime = 0, lost, count, ...rest} = answer;
    if (unrecovered)
      return expect(actual.reset).toMatchObject({
        faulty: [...unrecovered, ...fault].sort((a, b) => a - b),
        recovered,
        retryTime,
      });
    expect([actual.count, actual.isLost ?? false]).toEqual([count, lost !== undefined]);
    for (const [key, value] of note.includes('counting only') ? [] : Object.entries(rest))
      if (value !== null && key !== 'exitCode' && key !== 'version') expect(actual[key], key).toEqual(value);
  });
});
