import * as v from 'valibot';
import type {Device} from '../../protocol/host-facts.ts';
import type {Reading} from '../../protocol/sharing.ts';
import {HEALTHY, MIB, UNREAD, amountOf} from './amounts.ts';

/** Any part of amd-smi's answer may be the text "N/A". */
const lenient = <Schema extends v.GenericSchema>(
  schema: Schema,
): v.GenericSchema<unknown, v.InferOutput<Schema> | undefined> => v.fallback(v.optional(schema), undefined);

/** Older versions give no unit. */
const Amount = lenient(
  v.union([
    v.number(),
    v.pipe(
      v.object({value: v.number()}),
      v.transform(({value}) => value),
    ),
  ]),
);

const Metrics = v.object({
  gpu: v.number(),
  usage: lenient(v.object({gfx_activity: Amount})),
  mem_usage: lenient(v.object({used_vram: Amount, total_vram: Amount})),
  temperature: lenient(v.object({edge: Amount, hotspot: Amount})),
  ecc: lenient(v.object({total_uncorrectable_count: Amount})),
});

/** Another user's process has no name to one who may not read it. */
const Name = lenient(v.pipe(v.string(), v.notValue('N/A')));

/** An idle GPU has one entry, whose `process_info` is a sentence. */
const Processes = v.object({
  gpu: v.number(),
  process_list: lenient(v.array(v.object({process_info: lenient(v.object({pid: v.number(), name: Name}))}))),
});

/** Notices may come before the JSON. Since ROCm 7, the list is inside an object. */
function parseGpus<Gpu extends v.GenericSchema>(Gpu: Gpu, output = ''): v.InferOutput<Gpu>[] {
  try {
    const json = JSON.parse(output.slice(output.search(/^[[{]/m))) as {gpu_data?: unknown};
    return v.parse(v.array(Gpu), json.gpu_data ?? json);
  } catch {
    return [];
  }
}

export const AMD_QUERIES = [
  ['metric', '--usage', '--mem-usage', '--temperature', '--ecc', '--json'],
  ['process', '--json'],
];

/** amd-smi's answers to `AMD_QUERIES`. */
export function parseAmdQueries(
  [metricOutput, processOutput]: readonly (string | undefined)[],
  devices: readonly Device[],
): Reading[] | undefined {
  const metrics = parseGpus(Metrics, metricOutput);
  const lists = parseGpus(Processes, processOutput);
  if (metrics.length === 0) return undefined;
  const inBytes = (mib: number | undefined): number | undefined => mib && mib * MIB;
  return devices.map(({card}) => {
    const found = metrics.find(({gpu}) => gpu === card);
    if (!found) return UNREAD;
    return {
      ...(found.ecc?.total_uncorrectable_count ? {health: 'warning', status: 'memory errors'} : HEALTHY),
      memoryUsedBytes: inBytes(found.mem_usage?.used_vram),
      memoryTotalBytes: inBytes(found.mem_usage?.total_vram),
      utilization: found.usage?.gfx_activity,
      temperature: found.temperature?.edge ?? found.temperature?.hotspot,
      processes: lists
        .find(({gpu}) => gpu === card)
        ?.process_list?.flatMap(entry => entry.process_info ?? []),
    };
  });
}

/** With `--json`, it would not say which GPUs a process has. */
export const ROCM_QUERY = ['--showmeminfo', 'vram', '--showuse', '--showtemp', '--showpidgpus'];

/** rocm-smi's answer to `ROCM_QUERY`. */
export function parseRocmReport(output: string, devices: readonly Device[]): Reading[] | undefined {
  const figures = [...output.matchAll(/^GPU\[(\d+)\]\s*: (.*): (.*)$/gm)];
  if (figures.length === 0) return undefined;
  const users = [...output.matchAll(/^PID (\d+) is using \d+ DRM device\(s\):\n([\d \n]*)/gm)];
  return devices.map(({card}) => {
    const own = figures.filter(([, gpu]) => Number(gpu) === card);
    if (own.length === 0) return UNREAD;
    const figure = (label: string): number | undefined =>
      amountOf(own.find(([, , name]) => name === label)?.[3]);
    const processes = users
      .filter(([, , gpus = '']) => gpus.split(/\s+/).includes(String(card)))
      .map(([, pid]) => ({pid: Number(pid)}));
    return {
      ...HEALTHY,
      memoryUsedBytes: figure('VRAM Total Used Memory (B)'),
      memoryTotalBytes: figure('VRAM Total Memory (B)'),
      utilization: figure('GPU use (%)'),
      temperature: figure('Temperature (Sensor edge) (C)') ?? figure('Temperature (Sensor junction) (C)'),
      processes: output.includes('GPUs Indexed by PID') ? processes : undefined,
    };
  });
}
