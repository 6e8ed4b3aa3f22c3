import {rmSync} from 'node:fs';
import {expect} from 'vitest';
import type {Cluster} from './cluster.ts';
import {until} from './run.ts';

export const TWO_HOSTS = '--host worker-0:1,worker-1:1';

/** Counts aloud until there is a file to say that it may stop, and not while there is one that says to pause. */
const COUNTER = `
count=0
until [ -e stop ]; do
  if [ -e pause ]; then echo $((count - 1)) > paused-$RANK; while [ -e pause ]; do sleep 0.02; done; fi
  seq $count $((count + 99)); count=$((count + 100)); sleep 0.05
done
echo $count > count-$RANK`;

export function expectEveryLineOnce(cluster: Cluster, stdout: string) {
  const lines = stdout.split('\n');
  for (const rank of [0, 1]) {
    const prefix = `[worker-${rank}:${rank}] `;
    const heard = lines
      .filter(line => line.startsWith(prefix))
      .map(line => Number(line.slice(prefix.length)));
    expect(heard.length).toBe(Number(cluster.read(`count-${rank}`)));
    expect(heard.findIndex((number, index) => number !== index)).toBe(-1);
  }
}

export async function startCounting(cluster: Cluster, options: string) {
  cluster.write('count.sh', COUNTER);
  return cluster.launch(`${TWO_HOSTS} ${options} count.sh`).waitFor(/\] 0$/, 2);
}

/** Acts once the ranks have paused, and all that they have said is in the logs. */
export async function whileSilent(cluster: Cluster, act: () => Promise<void>) {
  cluster.write('pause', '');
  for (const rank of [0, 1]) {
    const last = await until(() => cluster.has(`paused-${rank}`) && cluster.read(`paused-${rank}`));
    await until(async () => (await cluster.launch('logs').exits(0)).stdout.includes(`:${rank}] ${last}`));
  }
  await act();
  rmSync(cluster.path('pause'));
}
