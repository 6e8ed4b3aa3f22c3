import {parseAmdList, parseRocmJson} from '../../devices/amd.ts';
import {
  npuHealth,
  parseHccnAddress,
  parseHccnConf,
  parseNpuHealth,
  parseNpuListing,
} from '../../devices/ascend.ts';
import {XPU_QUERY, readXpuInventory} from '../../devices/intel.ts';
import {listedInventory, maskedInventory} from '../../devices/masks.ts';
import {
  NVIDIA_QUERY_FIELDS,
  parseNvidiaList,
  parseNvidiaQuery,
  reportsLostGpu,
} from '../../devices/nvidia.ts';
import type {HostSetup} from '../../protocol/calls.ts';
import type {Device, Inventory, Vendor} from '../../protocol/host-facts.ts';
import {readIfPossible} from '../../system/files/reading.ts';
import {findProgram} from '../../system/processes/programs.ts';
import {HostError} from '../../text/errors.ts';
import {describeFailure, runTool, type ExecContext, type ToolResult} from './run-tool.ts';
import {findPython} from './script.ts';

/** nvidia-smi needs several seconds on a large host whose driver is not kept loaded. */
const TOOL_TIMEOUT_MS = 20_000;
/** PyTorch can take minutes to load from a network disk. */
const TORCH_TIMEOUT_MS = 4 * 60_000;

interface Lister {
  readonly vendor: Vendor;
  readonly tool: string;
  /** The first of these that works is used. */
  readonly argumentLists: readonly (readonly string[])[];
  readonly parse: (output: string) => Device[] | undefined;
}

const LISTERS: readonly Lister[] = [
  {
    vendor: 'ascend',
    tool: 'npu-smi',
    argumentLists: [['info'], ['info', '-m'], ['info', '-l']],
    parse: parseNpuListing,
  },
  {vendor: 'cuda', tool: 'nvidia-smi', argumentLists: [['-L']], parse: parseNvidiaList},
  {vendor: 'rocm', tool: 'amd-smi', argumentLists: [['list', '-e'], ['list']], parse: parseAmdList},
  {
    vendor: 'rocm',
    tool: 'rocm-smi',
    argumentLists: [
      ['--showid', '--showbus', '--showproductname', '--json'],
      ['--showid', '--showbus', '--json'],
    ],
    parse: parseRocmJson,
  },
];

const locate = (tool: string, {env, cwd}: ExecContext, ...otherFolders: string[]): string | undefined =>
  findProgram([tool], [env.PATH ?? '', ...otherFolders].join(':'), cwd);

async function list(
  {tool, argumentLists, parse}: Lister,
  program: string,
  context: ExecContext,
): Promise<Device[]> {
  let firstFailure: string | undefined;
  for (const words of argumentLists) {
    const result = await runTool([program, ...words], context, TOOL_TIMEOUT_MS);
    const hasLostGpu = reportsLostGpu(result.stdout + result.stderr);
    const devices = parse(result.stdout);
    if (devices && !hasLostGpu && (result.code === 0 || devices.length === 0)) return devices;
    firstFailure ??= describeFailure(`\`${[tool, ...words].join(' ')}\``, result);
    if (result.code === undefined) break;
  }
  throw new HostError(
    `${firstFailure ?? tool}\nRepair the device or its driver. A job can run without, with --accelerator cpu.`,
  );
}

async function countXpus(python: string | undefined, context: ExecContext): Promise<Inventory> {
  const advice = 'Name a Python that has PyTorch with --python.';
  if (python === undefined) throw new HostError(`there is no Python to count its XPUs with. ${advice}`);
  const result = await runTool([python, '-'], context, TORCH_TIMEOUT_MS, XPU_QUERY);
  if (result.code !== 0) throw new HostError(`${describeFailure('Asking torch.xpu', result)}\n${advice}`);
  return readXpuInventory(result.stdout, context.env);
}

export async function takeInventory(setup: HostSetup, context: ExecContext): Promise<Inventory> {
  const {accelerator} = setup;
  if (accelerator === 'xpu') return countXpus(findPython(setup, context), context);
  if (accelerator === 'cpu') return {devices: [], masks: {}};
  const only = accelerator === 'auto' ? undefined : accelerator;
  let empty: Inventory | undefined;
  for (const lister of LISTERS.filter(({vendor}) => vendor === (only ?? vendor))) {
    const program = locate(lister.tool, context);
    if (program === undefined) continue;
    const devices = await list(lister, program, context);
    const inventory = listedInventory(lister.vendor, lister.tool, devices, context.env);
    if (devices.length > 0) return inventory;
    empty ??= inventory;
  }
  return empty ?? maskedInventory(only, context.env);
}

async function askTool(
  tool: string,
  words: readonly string[],
  context: ExecContext,
  ...otherFolders: string[]
): Promise<string> {
  const program = locate(tool, context, ...otherFolders);
  const result: ToolResult | undefined = program
    ? await runTool([program, ...words], context, TOOL_TIMEOUT_MS)
    : undefined;
  return result?.code === 0 ? result.stdout : '';
}

async function withNpuHealth(device: Device, context: ExecContext): Promise<Device> {
  if (device.health !== 'unknown' || device.card === undefined) return device;
  const words = ['info', '-t', 'health', '-i', String(device.card), '-c', String(device.chip ?? 0)];
  const status = parseNpuHealth(await askTool('npu-smi', words, context));
  return status === undefined ? device : {...device, ...npuHealth(status)};
}

/** Adds what counting does not need, where the tool will tell: bus ids and health. */
export async function addDetails(inventory: Inventory, context: ExecContext): Promise<Inventory> {
  if (inventory.tool === 'npu-smi') {
    return {
      ...inventory,
      devices: await Promise.all(inventory.devices.map(device => withNpuHealth(device, context))),
    };
  }
  if (inventory.tool !== 'nvidia-smi') return inventory;
  const query = [`--query-gpu=${NVIDIA_QUERY_FIELDS.join(',')}`, '--format=csv,noheader,nounits'];
  const gpus = parseNvidiaQuery(await askTool('nvidia-smi', query, context)) ?? [];
  const devices = inventory.devices.map(device => ({
    ...device,
    busId: gpus.find(({card}) => card === device.card)?.busId,
  }));
  return {...inventory, devices};
}

/** The address of each NPU's own network port. */
export async function findNpuAddresses(
  physicalIds: readonly number[],
  context: ExecContext,
): Promise<(string | null)[]> {
  const configured = parseHccnConf(readIfPossible('/etc/hccn.conf') ?? '');
  return Promise.all(
    physicalIds.map(async id => {
      const output = await askTool(
        'hccn_tool',
        ['-i', String(id), '-ip', '-g'],
        context,
        '/usr/local/Ascend/driver/tools',
      );
      return parseHccnAddress(output) ?? configured.get(id) ?? null;
    }),
  );
}
