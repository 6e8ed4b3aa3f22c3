import {expect, onTestFinished} from 'vitest';
import {Cluster, type ClusterOptions} from './cluster.ts';

/** A cluster for one test, which fails if a process is left on a worker. */
export async function useCluster(options: ClusterOptions) {
  const cluster = await Cluster.start(options);
  onTestFinished(async () => {
    try {
      await expect.poll(() => cluster.processes(), {timeout: 15_000}).toEqual([]);
    } finally {
      await cluster.stop();
    }
  });
  return cluster;
}

export function hideNode(cluster: Cluster) {
  const script = 'for node in $(type -ap node); do mount --bind /dev/null "$(readlink -f "$node")"; done';
  for (const worker of cluster.workers)
    cluster.asRoot(worker, `PATH=${cluster.env.PATH}:/usr/local/bin; ${script}`);
}
