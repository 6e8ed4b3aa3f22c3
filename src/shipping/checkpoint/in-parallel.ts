import pMap from 'p-map';
import {HostError} from '../../text/errors.ts';

/** After a failure it starts no more, and waits for what is under way, so that nothing is written later. */
export async function doForEach<Item>(
  items: Iterable<Item>,
  work: (item: Item) => Promise<void>,
  concurrency: number,
): Promise<void> {
  const failures: unknown[] = [];
  const tryOne = async (item: Item): Promise<void> => {
    if (failures.length === 0) await work(item).catch((error: unknown) => failures.push(error));
  };
  await pMap(items, tryOne, {concurrency});
  if (failures.length > 0) throw failures[0];
}

/** A failure names its host. */
export const mapHosts = <Host extends {host: string}, Result>(
  hosts: readonly Host[],
  work: (host: Host) => Promise<Result>,
): Promise<Result[]> =>
  pMap(hosts, host =>
    work(host).catch((error: unknown) => {
      throw error instanceof HostError ? new HostError(`${host.host}: ${error.message}`) : error;
    }),
  );
