import * as v from 'valibot';
import type {Inventory} from '../protocol/host-facts.ts';
import {UsageError, messageOf} from '../text/errors.ts';
import {groupBy} from '../text/group-by.ts';
import {foldNumbers} from '../text/number-list.ts';
import {at, type TextFile} from '../text/text-file.ts';
import {quote} from '../text/wording.ts';

/** One host of Ascend's hccl.json. */
export interface Server {
  readonly id: string;
  /** Everything that the host may be known by. The best one to connect to comes first. */
  readonly names: readonly string[];
  /** Where its ranks are reached. A pod has an address of its own, which is not its node's. */
  readonly address: string;
  /** In rank order. */
  readonly devices: readonly {readonly rank: number; readonly physicalId: number}[];
}

// The format writes every number as a string, and people who write it by hand do not.
const Scalar = v.pipe(v.union([v.string(), v.number()]), v.transform(String));
const Id = v.pipe(Scalar, v.regex(/^\d{1,7}$/, 'Expected a whole number'), v.transform(Number));
const Table = v.object({
  server_list: v.pipe(
    v.array(
      v.object({
        server_id: Scalar,
        host_ip: v.optional(v.string()),
        container_ip: v.optional(v.string()),
        device: v.pipe(v.array(v.object({device_id: Id, rank_id: Id})), v.nonEmpty('Expected a device')),
      }),
    ),
    v.nonEmpty('Expected a server'),
  ),
});

/** The form before 1.0 has no rank ids: its devices are the ranks, in order. */
const OldTable = v.pipe(
  v.object({
    group_list: v.array(
      v.object({
        instance_list: v.array(
          v.object({server_id: Scalar, devices: v.array(v.object({device_id: Scalar}))}),
        ),
      }),
    ),
  }),
  v.transform(({group_list}): v.InferInput<typeof Table> => {
    const instances = group_list.flatMap(group => group.instance_list);
    const ranks = instances.flatMap(({server_id, devices}) =>
      devices.map(({device_id}) => ({server_id, device_id})),
    );
    const byServer = groupBy(
      ranks.map((rank, rank_id) => ({...rank, rank_id})),
      ({server_id}) => server_id,
    );
    return {server_list: [...byServer].map(([server_id, device]) => ({server_id, device}))};
  }),
  Table,
);

function parseJson(text: string): object {
  try {
    return Object(JSON.parse(text)) as object;
  } catch (error) {
    throw new UsageError(`This is not valid JSON (${messageOf(error).replace(/\s+/g, ' ')}).`);
  }
}

function checkRanks(servers: readonly Server[]): void {
  let expected = 0;
  for (const {id, devices} of servers) {
    if (devices.some(({rank}) => rank !== expected++)) {
      throw new UsageError(
        `Server ${quote(id)} has ranks ${devices.map(({rank}) => rank).join(',')}. ` +
          'Ranks must start at 0, be unique, and form one unbroken block on each server.',
      );
    }
    if (new Set(devices.map(({physicalId}) => physicalId)).size < devices.length) {
      throw new UsageError(
        `Server ${quote(id)} lists a device_id twice. Give each rank a device of its own.`,
      );
    }
  }
}

const isInitializing = (json: object): boolean => 'status' in json && json.status === 'initializing';

/** MindX writes a table in place, so it may be caught half-way. */
export function isUnfinished(text: string): boolean {
  try {
    return isInitializing(parseJson(text));
  } catch {
    return true;
  }
}

/** The servers in rank order, or nothing while the table is still being made. */
export const parseRankTable = ({name, text}: TextFile): Server[] | undefined =>
  at(name, () => {
    if (text.trim() === '') return undefined;
    const json = parseJson(text);
    if (isInitializing(json)) return undefined;
    if ('rank_list' in json)
      throw new UsageError('Rank tables of version 2.0 cannot be read. Try --rank-table auto.');
    const table = v.safeParse('group_list' in json ? OldTable : Table, json);
    if (!table.success)
      throw new UsageError(`${v.getDotPath(table.issues[0]) ?? 'top'}: ${table.issues[0].message}.`);
    const servers = table.output.server_list
      .map(server => ({
        id: server.server_id,
        names: [server.host_ip, server.server_id, server.container_ip].flatMap(known => known || []),
        address: server.container_ip || server.host_ip || server.server_id,
        devices: server.device
          .map(device => ({rank: device.rank_id, physicalId: device.device_id}))
          .sort((a, b) => a.rank - b.rank),
      }))
      .sort((a, b) => (a.devices[0]?.rank ?? 0) - (b.devices[0]?.rank ?? 0));
    checkRanks(servers);
    return servers;
  });

/** The servers that a host which goes by `names` may be. Pods on one node differ only in their own addresses. */
export function findServers(servers: readonly Server[], names: readonly string[]): Server[] {
  const known = servers.filter(server => server.names.some(name => names.includes(name)));
  const exact = known.filter(({address}) => names.includes(address));
  return exact.length > 0 ? exact : known;
}

/** Why a launcher cannot go on with a table that has changed. With `own`, the other servers are not its to start. */
export function findMisfit(
  before: readonly Server[],
  after: readonly Server[],
  own?: number,
): string | undefined {
  const countsOf = (servers: readonly Server[]): string => servers.map(({devices}) => devices.length).join();
  if (countsOf(before) !== countsOf(after)) return 'it has other numbers of servers or ranks';
  const idsOf = ({devices}: Server): string => devices.map(({physicalId}) => physicalId).join();
  const changed = before.find((server, index) => {
    const now = after[index];
    if (!now || index !== (own ?? index)) return false;
    return now.names[0] !== server.names[0] || idsOf(now) !== idsOf(server);
  });
  return changed && `server ${quote(changed.id)} has another host or other devices`;
}

/** A table's device ids are physical, and slots count the devices that the host can see. */
export function slotsOfServer({devices}: Server, inventory: Inventory): number[] | {missing: string} {
  const physicalIds = devices.map(({physicalId}) => physicalId);
  if (inventory.tool === undefined) return physicalIds;
  const visible = inventory.devices.map(({id, physicalId}) => physicalId ?? Number(id));
  const missing = physicalIds.filter(id => !visible.includes(id));
  return missing.length > 0 ? {missing: foldNumbers(missing)} : physicalIds.map(id => visible.indexOf(id));
}

interface TableHost {
  readonly address: string;
  readonly devices: readonly {readonly rank: number; readonly physicalId: number; readonly address: string}[];
}

export function formatRankTable(hosts: readonly TableHost[]): string {
  const servers = hosts.map(({address, devices}, index) => ({
    // MindSpore wants ranks to follow the string order of these ids, which addresses would not.
    server_id: `node_${String(index).padStart(5, '0')}`,
    host_ip: address,
    host_nic_ip: 'reserve',
    device: devices.map(device => ({
      device_id: String(device.physicalId),
      device_ip: device.address,
      rank_id: String(device.rank),
    })),
  }));
  const table = {
    version: '1.0',
    status: 'completed',
    server_count: String(hosts.length),
    server_list: servers,
  };
  return `${JSON.stringify(table, undefined, 2)}\n`;
}
