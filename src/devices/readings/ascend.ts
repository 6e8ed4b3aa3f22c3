import type {Device} from '../../protocol/host-facts.ts';
import type {Reading} from '../../protocol/sharing.ts';
import {parseOverview} from '../ascend.ts';
import {MIB, UNREAD, amountOf} from './amounts.ts';

/** `npu-smi info`. */
export function parseNpuReadings(output: string, devices: readonly Device[]): Reading[] | undefined {
  const chips = parseOverview(output);
  if (chips.length === 0) return undefined;
  return devices.map(({card, chip = 0}) => {
    const found = chips.find(candidate => candidate.card === card && (candidate.chip ?? 0) === chip);
    if (!found) return UNREAD;
    const {health, status, processes, figures} = found;
    // The second row ends with used and total memory: first of its DDR, then of any HBM.
    const [, used, total] = /(\d+) ?\/ ?(\d+)$/.exec(figures[1].join(' ')) ?? [];
    return {
      health,
      status,
      processes,
      memoryUsedBytes: amountOf(used, MIB),
      memoryTotalBytes: amountOf(total, MIB),
      utilization: amountOf(figures[1][0]),
      temperature: amountOf(figures[0][1]),
    };
  });
}
