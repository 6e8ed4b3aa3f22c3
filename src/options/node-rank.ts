import type {JobSpec} from '../job/spec.ts';
import {foldHosts} from '../plan/host-names.ts';
import type {Share} from '../plan/plan.ts';
import {needsCapacity, select, shortlist, type Selection} from '../plan/selection.ts';
import {UsageError} from '../text/errors.ts';
import {upTo} from '../text/number-list.ts';
import type {HostSource} from './allocation.ts';
import type {SpecContext} from './context.ts';
import {THIS_MACHINE, readSelection} from './hosts.ts';
import type {Options} from './options.ts';
import {findOwnServer} from './rank-table.ts';
import {mendNodeRank, readSrunShare, type SrunShare} from './srun-launchers.ts';
import {parseAddress} from './value-types.ts';

const SHARED_PORT = 29_500;

/** Which hosts this launcher starts, and what part of the job they are. */
interface Placement extends Pick<JobSpec, 'selection' | 'share' | 'master' | 'rankTable'> {
  readonly source: HostSource;
}

function readMaster(options: Options): JobSpec['master'] {
  const rendezvous = options.get('rdzv-endpoint');
  return {
    address: options.get('master-addr') ?? rendezvous?.address,
    port: options.get('master-port') ?? rendezvous?.port,
  };
}

function shareOf(nodeRank: number, hosts: readonly {slots: readonly number[]}[]): Share {
  if (nodeRank >= hosts.length)
    throw new UsageError(`--node-rank ${nodeRank} is past the last host, which is ${hosts.length - 1}.`);
  return {nodeRank, nodeCount: hosts.length, counts: hosts.map(({slots}) => slots.length)};
}

/** The launchers of one job cannot agree on a free port, so it is fixed. */
function withSharedMaster(placement: Placement, firstHost: string | undefined): Placement {
  if (placement.share?.nodeCount === 1) return placement;
  const {address = firstHost, port = SHARED_PORT} = placement.master;
  if (address === undefined)
    throw new UsageError('--node-rank needs --master-addr: the address of the host with --node-rank 0.');
  return {...placement, master: {address, port}};
}

function placeShare(nodeRank: number, whole: Placement): Placement {
  const {source, selection, rankTable} = whole;
  const alone: Selection = {spares: 0, isLocal: false};
  if (typeof rankTable === 'object') {
    const {servers} = rankTable;
    const share = shareOf(
      nodeRank,
      servers.map(({devices}) => ({slots: devices.map(({physicalId}) => physicalId)})),
    );
    const own = {...rankTable, servers: servers.slice(nodeRank, nodeRank + 1)};
    return withSharedMaster(
      {...whole, source: THIS_MACHINE, selection: alone, share, rankTable: own},
      servers[0]?.address,
    );
  }
  if (source.kind === 'local') {
    const {count = 1, atMost = false} = selection.nodes ?? {};
    if (atMost)
      throw new UsageError(
        '--node-rank needs a fixed --nnodes. For a range, run one launcher with --hostfile and --min-nodes.',
      );
    if (nodeRank >= count)
      throw new UsageError(`--node-rank ${nodeRank} needs --nnodes of ${nodeRank + 1} or more.`);
    // Trimming to this host's devices would make it disagree with the others about the ranks.
    const isLocal = count === 1 || typeof selection.perNode !== 'number';
    return withSharedMaster(
      {...whole, selection: {...selection, nodes: undefined, isLocal}, share: {nodeRank, nodeCount: count}},
      undefined,
    );
  }
  const listed = shortlist(source.hosts, selection);
  const uncounted = listed.filter(host => needsCapacity(host, selection)).map(({name}) => name);
  if (uncounted.length > 0)
    throw new UsageError(
      `--node-rank needs the slot count of ${foldHosts(uncounted)}. List it, or add --nproc-per-node.`,
    );
  const {hosts} = select(listed, selection);
  const own: HostSource = {kind: 'local', hosts: hosts.slice(nodeRank, nodeRank + 1)};
  return withSharedMaster(
    {...whole, source: own, selection: alone, share: shareOf(nodeRank, hosts)},
    hosts[0]?.name,
  );
}

function placeUnderSrun({share, master}: SrunShare, whole: Placement): Placement {
  const {source, selection} = whole;
  const count = share.counts?.[share.nodeRank];
  const {address = master.address, port = master.port} = whole.master;
  return {
    ...whole,
    source: {
      ...source,
      hosts: source.hosts.map(host => ({...host, slots: count === undefined ? undefined : upTo(count)})),
    },
    selection: {...selection, nodes: undefined, isLocal: typeof selection.perNode !== 'number'},
    share,
    master: {address, port},
  };
}

export async function readPlacement(
  options: Options,
  source: HostSource,
  rankTable: JobSpec['rankTable'],
  context: SpecContext,
): Promise<Placement> {
  // Both backends are handled alike, and reading it refuses any other.
  options.get('rdzv-backend');
  const whole = {source, rankTable, selection: readSelection(options, source), master: readMaster(options)};
  const nodeRank = options.get('node-rank') ?? findOwnServer(whole, context.caller.env);
  if (nodeRank !== undefined) {
    const refused = (['spares', 'min-nodes'] as const).find(name => options.has(name));
    if (refused)
      throw new UsageError(
        `${options.sourceOf(refused)} needs one launcher for all hosts. Use --hostfile without --node-rank.`,
      );
    return placeShare(mendNodeRank(nodeRank, whole.master.address, options, context), whole);
  }
  if (options.has('no-ssh'))
    throw new UsageError("--no-ssh needs --node-rank: this host's place in the hostfile, from 0.");
  const underSrun = await readSrunShare(options, context);
  if (underSrun) return placeUnderSrun(underSrun, whole);
  if (source.kind !== 'local') return whole;
  if (typeof rankTable === 'object' && rankTable.servers.length > 1) {
    const hosts = rankTable.servers.map(({names}) => ({name: parseAddress(names[0] ?? '', rankTable.path)}));
    return {...whole, source: {kind: 'listed', hosts}};
  }
  const {count = 1, atMost = false} = whole.selection.nodes ?? {};
  if (count === 1 || (atMost && !options.has('rdzv-endpoint'))) return whole;
  throw new UsageError(
    `${options.sourceOf('num-nodes')} asks for ${count} hosts, but none are listed. Add --hostfile to start them all from here, ` +
      'or give each host its own --node-rank and the same --master-addr.',
  );
}
