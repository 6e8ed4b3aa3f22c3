import {UnfitHostsError} from '../plan/host-problems.ts';
import type {CallRequest} from '../protocol/calls.ts';
import {isLoopback} from '../system/network/addresses.ts';
import {unlessAborted} from '../system/promises.ts';
import {HostError, isBug, messageOf} from '../text/errors.ts';
import type {LiveHost} from './choose-hosts.ts';
import {holdPort, type EarlyPort, type HeldPort} from './early-port.ts';
import type {JobSpec} from './spec.ts';

const LOOPBACK = '127.0.0.1';
const IP_ADDRESS = /:|^[\d.]+$/;
const VIRTUAL_INTERFACE = /^(docker|br-|virbr|veth|cni|flannel|cali|kube|lxc|lxd|podman|tun|tap)/;

/** The first is the master. */
export type Members = readonly [LiveHost, ...LiveHost[]];

export interface HostNetwork {
  /** Its own address on the way to the master. */
  readonly address: string;
  /** The interface to tell Gloo of, if it needs telling. */
  readonly glooInterface?: string;
  /** It did not reach the address that the user gave. */
  readonly isCutOff?: boolean;
}

/** Where the ranks of an attempt meet. */
export interface Rendezvous {
  readonly address: string;
  readonly port: number;
  networkOf(live: LiveHost): HostNetwork;
}

/** Runs `work` on each host, and reports all that fail together. */
export async function onEach<Member extends LiveHost, Result>(
  hosts: readonly Member[],
  work: (live: Member) => Promise<Result>,
): Promise<Result[]> {
  const problems = new Map<Member, string>();
  const tries = hosts.map(live =>
    work(live).then(
      result => [result],
      (error: unknown) => {
        if (isBug(error)) throw error;
        problems.set(live, messageOf(error));
        return [];
      },
    ),
  );
  const results = await Promise.all(tries);
  if (problems.size === 0) return results.flat(1);
  throw new UnfitHostsError(
    hosts.flatMap(live => {
      const reason = problems.get(live);
      return reason === undefined ? [] : {host: live.host.name, reason};
    }),
  );
}

/** The master's addresses, likeliest first. */
function candidateAddresses({host, facts}: LiveHost): string[] {
  const rank = (entry: {interface: string; address: string}): number =>
    (entry.address === host.name ? 0 : 8) +
    (VIRTUAL_INTERFACE.test(entry.interface) ? 4 : 0) +
    (entry.address === facts.sshAddress ? 0 : 2) +
    (entry.address.includes(':') ? 1 : 0);
  const own = facts.addresses.toSorted((a, b) => rank(a) - rank(b)).map(({address}) => address);
  // Behind NAT, the address in the hostfile is on none of the host's interfaces.
  return IP_ADDRESS.test(host.name) && !own.includes(host.name) && !isLoopback(host.name)
    ? [...own, host.name]
    : own;
}

const ownAddress = (live: LiveHost): string => candidateAddresses(live)[0] ?? LOOPBACK;

/** Has every host try some addresses of the master. Returns how a host fared with one of them. */
async function tryAddresses(
  hosts: Members,
  request: CallRequest<'reach'>,
  signal: AbortSignal,
): Promise<(live: LiveHost, address: string) => HostNetwork> {
  const answers = new Map(
    await onEach(
      hosts,
      async ({host, link}) => [host.name, await link.call('reach', request, {signal})] as const,
    ),
  );
  return (live, address) => {
    const answer = answers.get(live.host.name);
    const route = answer?.routes.find(known => known.address === address);
    if (!answer || !route) return {address: ownAddress(live), isCutOff: true};
    return {address: route.from, glooInterface: answer.ownNameIsUsable ? undefined : route.interface};
  };
}

/** The likeliest address is tried alone, so that a dead one among the rest costs no time in the usual case. */
async function findAddress(
  hosts: Members,
  port: number,
  token: string,
  signal: AbortSignal,
): Promise<Rendezvous> {
  const [master] = hosts;
  const candidates = candidateAddresses(master);
  let fewestCutOff: readonly LiveHost[] = hosts;
  // The likeliest gets a second try too, as the master may have been busy for a few seconds.
  for (const addresses of [candidates.slice(0, 1), candidates].filter(({length}) => length > 0)) {
    const networkOf = await tryAddresses(hosts, {addresses, port, token}, signal);
    for (const address of addresses) {
      const cutOff = hosts.filter(live => networkOf(live, address).isCutOff);
      if (cutOff.length === 0) return {address, port, networkOf: live => networkOf(live, address)};
      if (cutOff.length < fewestCutOff.length) fewestCutOff = cutOff;
    }
  }
  const tried = `(tried ${candidates.join(', ') || 'no address'}, port ${port}). Open the firewall, or give --master-addr and --master-port.`;
  // When no other host reaches the master, the master is the one to replace.
  throw new UnfitHostsError(
    fewestCutOff.length >= hosts.length - 1
      ? [{host: master.host.name, reason: `no other host can reach it ${tried}`}]
      : fewestCutOff.map(({host}) => ({
          host: host.name,
          reason: `it cannot reach ${master.host.name} ${tried}`,
        })),
  );
}

async function claimPort({host, link}: LiveHost, spec: JobSpec, signal: AbortSignal): Promise<HeldPort> {
  const {port} = spec.master;
  try {
    if (!spec.share || port === undefined) return await holdPort(link, port, signal);
    // The port is not held, since other launchers' ranks may be dialling it, and would take us for rank 0.
    return {port: spec.share.nodeRank === 0 ? await link.call('checkPort', port, {signal}) : port, token: ''};
  } catch (error) {
    throw isBug(error) ? error : new UnfitHostsError([{host: host.name, reason: messageOf(error)}]);
  }
}

/** MindSpore's scheduler and HCCL's chief must be given as an IP address. PyTorch and JAX resolve a name. */
async function readGivenAddress(
  hosts: Members,
  spec: JobSpec,
  signal: AbortSignal,
): Promise<string | undefined> {
  const {address: name} = spec.master;
  const takesNames = spec.framework === 'pytorch' || spec.framework === 'jax' || spec.rankTable !== undefined;
  if (name === undefined || IP_ADDRESS.test(name) || takesNames) return name;
  if (name === 'localhost') return LOOPBACK;
  // Debian resolves a host's own name to a loopback address, so another host is asked where there is one.
  const [address] = await onEach(hosts.slice(-1), async ({link}) => {
    const found = await link.call('resolve', name, {signal});
    if (found !== undefined) return found;
    throw new HostError(
      `it cannot resolve ${name}, and ${spec.framework} needs an address. Give one with --master-addr.`,
    );
  });
  const isForOthers = (spec.share?.nodeCount ?? new Set(hosts.map(({facts}) => facts.networkId)).size) > 1;
  const isMasterHere = (spec.share?.nodeRank ?? 0) === 0;
  return isForOthers && isMasterHere && isLoopback(address ?? '') ? ownAddress(hosts[0]) : address;
}

/** Takes a free port on the first host, and an address of it that every host is shown to reach. */
export async function arrangeRendezvous(
  hosts: Members,
  spec: JobSpec,
  signal: AbortSignal,
  early?: EarlyPort,
): Promise<Rendezvous> {
  const [master] = hosts;
  const held = early && (await unlessAborted(signal, early.takeFrom(master.link)));
  const {port, token} = held ?? (await claimPort(master, spec, signal));
  const given = await readGivenAddress(hosts, spec, signal);
  const address = given ?? LOOPBACK;
  if (spec.share) return {address, port, networkOf: live => ({address: ownAddress(live)})};
  if (new Set(hosts.map(({facts}) => facts.networkId)).size === 1)
    return {address, port, networkOf: () => ({address})};
  if (given === undefined) return findAddress(hosts, port, token, signal);
  // The user's address stands whatever the answer. It is tried only to learn each host's interface.
  const networkOf = await tryAddresses(hosts, {addresses: [address], port, token}, signal);
  return {address, port, networkOf: live => networkOf(live, address)};
}
