import type {Device} from '../protocol/host-facts.ts';

const GPU_LINE = /^GPU (\d+): (.*?)(?: \(UUID: ([^)]+)\))?\s*$/;
const MIG_LINE = /^\s+MIG (\S+)\s+Device\s+(\d+): \(UUID: ([^)]+)\)/;
const HEALTHY = {health: 'ok', status: 'OK'} as const;

/** nvidia-smi can list the good GPUs beside a lost one and still exit 0, so the text must be read too. */
export const reportsLostGpu = (output: string): boolean =>
  /unable to determine the device handle for gpu|gpu is lost|fallen off the bus/i.test(output);

/** `nvidia-smi -L`. A GPU that is split counts as its MIG instances. */
export function parseNvidiaList(output: string): Device[] | undefined {
  const gpus: {whole: Device; instances: Device[]}[] = [];
  for (const line of output.split(/\r?\n/)) {
    const [, index, name = '', uuid] = GPU_LINE.exec(line) ?? [];
    if (index !== undefined)
      gpus.push({whole: {id: index, card: Number(index), name, uuid, ...HEALTHY}, instances: []});
    const [, profile, place, instance] = MIG_LINE.exec(line) ?? [];
    const gpu = gpus.at(-1);
    if (gpu && profile !== undefined && instance !== undefined) {
      const instanceName = `${gpu.whole.name} MIG ${profile}`;
      gpu.instances.push({
        ...gpu.whole,
        id: instance,
        uuid: instance,
        name: instanceName,
        chip: Number(place),
        isMigInstance: true,
      });
    }
  }
  return gpus.length === 0
    ? undefined
    : gpus.flatMap(({whole, instances}) => (instances.length > 0 ? instances : [whole]));
}

export const NVIDIA_QUERY_FIELDS = ['index', 'name', 'uuid', 'pci.bus_id'];

/** `nvidia-smi --query-gpu --format=csv`. Without a header, the columns are `NVIDIA_QUERY_FIELDS`. */
export function parseNvidiaQuery(output: string): Device[] | undefined {
  const rows = output.split(/\r?\n/).map(line => line.split(', '));
  const header = rows.find(cells => cells.includes('index'))?.map(cell => cell.replace(/ \[.*/, ''));
  const columns = header ?? NVIDIA_QUERY_FIELDS;
  const devices = rows.flatMap((cells): Device[] => {
    const [index = '', name = '', uuid, busId] = NVIDIA_QUERY_FIELDS.map(
      field => cells[columns.indexOf(field)],
    );
    if (cells.length < 2 || !/^\d+$/.test(index)) return [];
    return [{id: index, card: Number(index), name, uuid, busId, ...HEALTHY}];
  });
  return devices.length === 0 ? undefined : devices;
}
