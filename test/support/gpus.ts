import {chmodSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync} from 'node:fs';
import {join} from 'node:path';
import {gpuUuid} from './devices.ts';

// A stand-in for nvidia-smi whose GPUs a test can change, written from the layout of the real tool's report.

export interface Gpu {
  /** A text stands as it is, as "N/A" does. */
  usedMib?: number | string;
  load?: number | string;
  processes?: {pid: number; name?: string; type?: string; instance?: number; usedMib?: number}[] | 'N/A';
  /** The memory that each MIG instance has in use, and the GPU instance that it is a part of. */
  instances?: {usedMib: number; instance: number}[];
  /** More lines of its block. */
  more?: string[];
}

const TOTAL_MIB = 81_559;
const INSTANCE_MIB = 9984;

const field = (depth: number, label: string, value?: number | string) =>
  `${' '.repeat(4 * depth)}${label}`.padEnd(value === undefined ? 0 : 42) +
  (value === undefined ? '' : `: ${value}`);

const withUnit = (amount: number | string, unit: string) =>
  typeof amount === 'number' ? `${amount} ${unit}` : amount;

const migUuid = (gpu: number, place: number) => gpuUuid(gpu).replace('GPU-', `MIG-${place}-`);

export const nvidiaList = (gpus: Gpu[]) =>
  gpus
    .flatMap(({instances = []}, index) => [
      `GPU ${index}: NVIDIA H100 80GB HBM3 (UUID: ${gpuUuid(index)})`,
      ...instances.map((_, place) => `  MIG 1g.10gb     Device  ${place}: (UUID: ${migUuid(index, place)})`),
    ])
    .join('\n');

function describeProcesses({processes = []}: Gpu, isOld: boolean) {
  if (processes === 'N/A' || processes.length === 0)
    return [field(1, 'Processes', processes === 'N/A' ? 'N/A' : 'None')];
  return [
    field(1, 'Processes'),
    ...processes.flatMap(({pid, name = '/usr/bin/python3', type = 'C', instance = 'N/A', usedMib = 500}) => [
      ...(isOld ? [] : [field(2, 'GPU instance ID', instance), field(2, 'Compute instance ID', 'N/A')]),
      field(2, 'Process ID', pid),
      field(3, 'Type', type),
      field(3, 'Name', name),
      field(3, 'Used GPU Memory', `${usedMib} MiB`),
    ]),
  ];
}

/** `nvidia-smi -q`. An old driver knows no MIG and no recovery action, and spells its load otherwise. */
export function nvidiaReport(gpus: Gpu[], {isOld = false} = {}) {
  const blocks = gpus.flatMap((gpu, index) => {
    const {usedMib = 1, instances = [], load = instances.length > 0 ? 'N/A' : 0, more = []} = gpu;
    return [
      `GPU 00000000:${index}8:00.0`,
      field(1, 'Product Name', 'NVIDIA H100 80GB HBM3'),
      ...(isOld ? [] : [field(1, 'MIG Mode'), field(2, 'Current', gpu.instances ? 'Enabled' : 'Disabled')]),
      ...instances.flatMap(({usedMib, instance}, place) => [
        field(1, 'MIG Device'),
        field(2, 'Index', place),
        field(2, 'GPU Instance ID', instance),
        field(2, 'Shared FB Memory Usage'),
        field(3, 'Total', `${INSTANCE_MIB} MiB`),
        field(3, 'Used', `${usedMib} MiB`),
      ]),
      field(1, 'GPU UUID', gpuUuid(index)),
      ...more.map(line => `    ${line}`),
      field(1, 'FB Memory Usage'),
      field(2, 'Total', `${TOTAL_MIB} MiB`),
      field(2, 'Used', withUnit(usedMib, 'MiB')),
      field(1, 'BAR1 Memory Usage'),
      field(2, 'Total', '131072 MiB'),
      field(2, 'Used', '90000 MiB'),
      field(1, 'Utilization'),
      field(2, isOld ? 'Gpu' : 'GPU', withUnit(load, '%')),
      field(1, 'Temperature'),
      field(2, 'GPU Current Temp', `${30 + index} C`),
      ...describeProcesses(gpu, isOld),
      '',
    ];
  });
  return [
    '',
    '==============NVSMI LOG==============',
    '',
    field(0, 'Attached GPUs', gpus.length),
    ...blocks,
  ].join('\n');
}

export const idleGpus = (count: number): Gpu[] => Array.from({length: count}, () => ({}));

/** The tool is `FOLDER/nvidia-smi`. Each host, by `HOST` or else its hostname, has GPUs of its own. */
export class GpuTool {
  constructor(readonly folder: string) {
    mkdirSync(folder, {recursive: true});
    const script = `#!/bin/sh
own='${folder}'/\${HOST:-$(hostname)}
[ -e "$own-L" ] || own='${folder}'/any
echo "$(date +%s%3N) $1" >>'${folder}/runs'
[ ! -e "$own$1.hangs" ] || exec sleep 1000
while [ -e "$own$1.stalls" ]; do sleep 0.1; done
exec cat "$own$1"
`;
    writeFileSync(join(folder, 'nvidia-smi'), script, {mode: 0o755});
    writeFileSync(join(folder, 'runs'), '');
    chmodSync(join(folder, 'runs'), 0o666);
  }

  set(gpus: Gpu[], host = 'any') {
    const own = (text: string) =>
      text.replace(/abc-\w+/g, uuid => (host === 'any' ? uuid : `${uuid}-${host}`));
    for (const [option, text] of [
      ['-L', nvidiaList(gpus)],
      ['-q', nvidiaReport(gpus)],
    ]) {
      writeFileSync(join(this.folder, 'draft'), `${own(text)}\n`);
      renameSync(join(this.folder, 'draft'), join(this.folder, host + option));
    }
  }

  hang(option: string, host = 'any') {
    writeFileSync(join(this.folder, `${host}${option}.hangs`), '');
  }

  /** It gives no report until the function that this returns is called. */
  stall() {
    const path = join(this.folder, 'any-q.stalls');
    writeFileSync(path, '');
    return () => rmSync(path);
  }

  /** The times of its reports, in milliseconds. */
  get reportTimes() {
    return readFileSync(join(this.folder, 'runs'), 'utf8')
      .split('\n')
      .filter(line => line.endsWith(' -q'))
      .map(line => parseInt(line));
  }
}
