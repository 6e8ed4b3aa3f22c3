// Stand-ins for the device tools, written from the formats that the vendors document.

const print = (text: string) => `cat <<'END'\n${text}\nEND`;

/** Jobs hold devices for the whole machine, so test files that run at once each have devices of their own. */
const OWN = (process.pid % 0x10000).toString(16).padStart(4, '0');

export const gpuUuid = (index: number) => `GPU-${index}abc-${OWN}`;

export const gpuList = (count: number) =>
  Array.from(
    {length: count},
    (_, index) => `GPU ${index}: NVIDIA A100-SXM4-80GB (UUID: ${gpuUuid(index)})`,
  ).join('\n');

export const nvidiaSmi = (count: number) => print(gpuList(count));

export function npuOverview(chips: {card: number; health?: string}[], busyCards: number[] = []) {
  const rule = '+===================+==============+================================+';
  return [
    '| npu-smi 24.1.0                    Version: 24.1.0                 |',
    '| NPU   Name        | Health       | Power(W)   Temp(C)             |',
    '| Chip              | Bus-Id       | AICore(%)  HBM-Usage(MB)       |',
    ...chips.flatMap(({card, health = 'OK'}) => [
      rule,
      `| ${card}     910B2       | ${health}     | 91.0       40                  |`,
      `| 0                 | ${OWN}:${card}1:00.0 | 0          3000/ 65536         |`,
    ]),
    rule,
    '| NPU     Chip      | Process id   | Process name | Process memory(MB) |',
    ...busyCards.map(card => `| ${card}       0         | 4242         | python       | 900 |`),
  ].join('\n');
}

export const npuSmi = (...parameters: Parameters<typeof npuOverview>) => print(npuOverview(...parameters));

export const resetFile = (statuses: Record<number, string>, rest: object = {}) => ({
  RankList: Object.entries(statuses).map(([rank, Status]) => ({
    RankId: Number(rank),
    LogicId: 0,
    Status,
    Policy: 'reset',
    ErrorCode: null,
  })),
  UpdateTime: 1,
  RetryTime: 0,
  ...rest,
});

/** Each server's id, with the physical ids of its devices. */
export function rankTable(servers: [id: string, devices: number[]][]) {
  let rank = 0;
  const server_list = servers.map(([server_id, devices]) => ({
    server_id,
    device: devices.map(id => ({device_id: String(id), device_ip: '', rank_id: String(rank++)})),
  }));
  return {version: '1.0', status: 'completed', server_count: String(servers.length), server_list};
}

/** `amd-smi list -e`, for GPUs with these nodes in the kernel's topology. */
export const amdList = (nodes: (number | 'N/A')[]) =>
  nodes
    .map(
      (node, gpu) =>
        `GPU: ${gpu}\n    BDF: 0000:${gpu}3:00.0\n    NODE_ID: ${node}\n    HIP_UUID: GPU-${gpu}abc\n`,
    )
    .join('\n');

export const amdSmi = (nodes: number[]) => print(amdList(nodes));
