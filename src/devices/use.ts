import type {Device} from '../protocol/host-facts.ts';
import type {DeviceUse} from '../protocol/samples.ts';
import {MIB, amountOf} from './readings/amounts.ts';
import {parseNpuReadings} from './readings/ascend.ts';

export const NVIDIA_USE_QUERY = [
  '--query-gpu=index,memory.used,utilization.gpu',
  '--format=csv,noheader,nounits',
];

/** The tool tells only of whole GPUs. */
export function parseNvidiaUse(output: string, devices: readonly Device[]): DeviceUse[] {
  const rows = output.split('\n').map(line => line.trim().split(', '));
  return devices.flatMap(({id, card, isMigInstance}) => {
    const row = rows.find(cells => cells.length === 3 && cells[0] === String(card));
    return row && !isMigInstance
      ? {id, memoryBytes: amountOf(row[1], MIB), utilization: amountOf(row[2])}
      : [];
  });
}

/** `npu-smi info`. */
export function parseNpuUse(output: string, devices: readonly Device[]): DeviceUse[] {
  const readings = parseNpuReadings(output, devices) ?? [];
  return devices.flatMap(({id}, slot) => {
    const {memoryUsedBytes: memoryBytes, utilization} = readings[slot] ?? {};
    return memoryBytes === undefined ? [] : {id, memoryBytes, utilization};
  });
}
