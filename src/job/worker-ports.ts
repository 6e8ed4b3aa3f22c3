import {isAscend, withPort} from '../plan/rank-variables.ts';
import type {LiveHost} from './choose-hosts.ts';
import {onEach, type Rendezvous} from './rendezvous.ts';
import type {JobSpec} from './spec.ts';

const SHARE_WARNING =
  "TF_CONFIG is not set, since a launcher that runs one host's share does not know the other hosts' addresses. Start one launcher for all hosts, or set TF_CONFIG yourself.";
const INHERITED_WARNING =
  'this shell has a TF_CONFIG, which ranks on this machine keep in place of ours, and those behind SSH do not get. Unset it.';

/** Where each rank's TensorFlow server is to listen, in rank order. Ascend's ranks meet through HCCL, and need none. */
export async function placeWorkers(
  hosts: readonly LiveHost[],
  {rankTable, setup, share, connection}: JobSpec,
  rendezvous: Rendezvous,
  signal: AbortSignal,
): Promise<{workers?: string[]; warning?: string}> {
  if (rankTable || hosts.some(({facts}) => isAscend(facts.inventory, setup.accelerator))) return {};
  if ((share?.nodeCount ?? 1) > 1)
    return (setup.overrides.TF_CONFIG ?? connection.caller.env.TF_CONFIG) ? {} : {warning: SHARE_WARNING};
  const workers = await onEach(hosts, async live => {
    const ports = await live.link.call('holdPorts', live.host.slots.length, {signal});
    return ports.map(port => withPort(rendezvous.networkOf(live).address, port));
  });
  const isInherited =
    connection.caller.env.TF_CONFIG !== undefined && setup.overrides.TF_CONFIG === undefined;
  return {
    workers: workers.flat(),
    ...(isInherited && workers.flat().length > 1 && {warning: INHERITED_WARNING}),
  };
}
