import type {Device} from '../../protocol/host-facts.ts';
import type {DeviceProcess, Reading} from '../../protocol/sharing.ts';
import {HEALTHY, MIB, UNREAD, amountOf} from './amounts.ts';

/** A line of `nvidia-smi -q`, with the lines that are indented below it. */
interface Entry {
  readonly label: string;
  readonly value: string;
  readonly below: Entry[];
}

function parseOutline(output: string): Entry[] {
  const top: Entry[] = [];
  const open: {depth: number; entry: Entry}[] = [];
  for (const line of output.split('\n').filter(text => text.trim() !== '')) {
    const depth = line.search(/\S/);
    const [label = '', ...value] = line.split(' : ');
    const entry = {label: label.trim(), value: value.join(' : ').trim(), below: []};
    while ((open.at(-1)?.depth ?? -1) >= depth) open.pop();
    (open.at(-1)?.entry.below ?? top).push(entry);
    open.push({depth, entry});
  }
  return top;
}

/** Drivers differ in their capitals, and newer ones call a MIG instance's memory shared. */
const isLabelled = ({label}: Entry, wanted: string): boolean =>
  label.replace(/^Shared /, '').toLowerCase() === wanted.toLowerCase();

function find(entry: Entry | undefined, ...[label, ...rest]: string[]): Entry | undefined {
  if (label === undefined) return entry;
  return find(
    entry?.below.find(candidate => isLabelled(candidate, label)),
    ...rest,
  );
}

const valueAt = (entry: Entry | undefined, ...path: string[]): string | undefined =>
  find(entry, ...path)?.value;

function readHealth(gpu: Entry): Pick<Reading, 'health' | 'status'> {
  const action = valueAt(gpu, 'GPU Recovery Action') ?? '';
  const isSo = (...path: string[]): boolean => /^(Yes|[1-9])/.test(valueAt(gpu, ...path) ?? '');
  const isSplitIntoNothing = valueAt(gpu, 'MIG Mode', 'Current') === 'Enabled' && !hasInstances(gpu);
  const failure =
    (/reset|reboot|drain/i.test(action) && `needs ${action.toLowerCase()}`) ||
    (isSo('GPU Reset Status', 'Reset Required') && 'needs reset') ||
    (isSo('Remapped Rows', 'Remapping Failure Occurred') && 'memory repair failed') ||
    (valueAt(gpu, 'Compute Mode') === 'Prohibited' && 'compute prohibited') ||
    (isSplitIntoNothing && 'no MIG instance');
  if (failure) return {health: 'failed', status: failure};
  const isRepairDue = isSo('Remapped Rows', 'Pending') || isSo('Retired Pages', 'Pending Page Blacklist');
  return isRepairDue ? {health: 'warning', status: 'memory repair pending'} : HEALTHY;
}

const hasInstances = (gpu: Entry): boolean => find(gpu, 'MIG Device', 'Index') !== undefined;

/** Some compositors count as computing too, with less memory than a CUDA context takes. */
const DESKTOP_MIB = 100;

function isDesktop(process: Entry): boolean {
  const type = valueAt(process, 'Type');
  const usedMib = amountOf(valueAt(process, 'Used GPU Memory')) ?? Infinity;
  return type === 'G' || (type === 'C+G' && usedMib < DESKTOP_MIB);
}

/** Each process follows the ids of its MIG instance. Instances that share their memory count as one. */
function readProcesses(gpu: Entry, gpuInstance: string | undefined): DeviceProcess[] | undefined {
  const list = find(gpu, 'Processes');
  if (!list || !['', 'None'].includes(list.value)) return undefined;
  let instance: string | undefined;
  return list.below.flatMap(entry => {
    if (isLabelled(entry, 'GPU instance ID')) instance = entry.value;
    const isElsewhere = gpuInstance !== undefined && instance !== gpuInstance;
    if (!isLabelled(entry, 'Process ID') || isDesktop(entry) || isElsewhere) return [];
    return {pid: amountOf(entry.value) ?? 0, name: valueAt(entry, 'Name')};
  });
}

function readDevice(gpu: Entry | undefined, {isMigInstance, chip}: Device): Reading {
  const instance = gpu?.below.find(
    entry => isLabelled(entry, 'MIG Device') && valueAt(entry, 'Index') === String(chip),
  );
  const own = isMigInstance ? instance : gpu;
  if (!gpu || !own) return UNREAD;
  return {
    ...readHealth(gpu),
    memoryUsedBytes: amountOf(valueAt(own, 'FB Memory Usage', 'Used'), MIB),
    memoryTotalBytes: amountOf(valueAt(own, 'FB Memory Usage', 'Total'), MIB),
    utilization: amountOf(valueAt(own, 'Utilization', 'GPU')),
    temperature: amountOf(valueAt(gpu, 'Temperature', 'GPU Current Temp')),
    processes: readProcesses(gpu, valueAt(own, 'GPU Instance ID')),
  };
}

/** `nvidia-smi -q`, which alone tells of memory, processes, health and MIG instances in one run. */
export function parseNvidiaReport(output: string, devices: readonly Device[]): Reading[] | undefined {
  const gpus = parseOutline(output).filter(entry => find(entry, 'GPU UUID'));
  if (!gpus.some(gpu => find(gpu, 'FB Memory Usage'))) return undefined;
  return devices.map(device =>
    readDevice(
      device.isMigInstance
        ? gpus[device.card ?? -1]
        : gpus.find(gpu => valueAt(gpu, 'GPU UUID') === device.uuid),
      device,
    ),
  );
}

const CSV = '--format=csv,noheader,nounits';

export const NVIDIA_QUERIES = [
  ['--query-gpu=uuid,memory.used,memory.total,utilization.gpu,temperature.gpu', CSV],
  ['--query-compute-apps=gpu_uuid,pid,process_name', CSV],
];

/** The answers to `NVIDIA_QUERIES`. They keep their form when a driver rewords its report, but know only whole GPUs. */
export function parseNvidiaQueries(
  [gpuTable = '', processTable]: readonly (string | undefined)[],
  devices: readonly Device[],
): Reading[] | undefined {
  const rowsOf = (table: string, uuid: string | undefined): string[][] =>
    table
      .split('\n')
      .map(line => line.trim().split(', '))
      .filter(([first]) => first === uuid);
  const readings = devices.map(({uuid}): Reading => {
    const [[, used, total, load, temperature] = []] = rowsOf(gpuTable, uuid);
    if (used === undefined) return UNREAD;
    const rows = processTable === undefined ? undefined : rowsOf(processTable, uuid);
    return {
      ...HEALTHY,
      memoryUsedBytes: amountOf(used, MIB),
      memoryTotalBytes: amountOf(total, MIB),
      utilization: amountOf(load),
      temperature: amountOf(temperature),
      processes: rows?.map(([, pid, name]) => ({pid: amountOf(pid) ?? 0, name})),
    };
  });
  return readings.every(reading => reading === UNREAD) ? undefined : readings;
}
