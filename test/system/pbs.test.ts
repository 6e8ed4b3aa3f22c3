import {describe, expect, test} from 'vitest';
import {gpuUuid, nvidiaSmi} from '../support/devices.ts';
import {lacks} from '../support/needs.ts';
import {useCluster} from '../support/use-cluster.ts';

/** PBS is stood in for by the files and variables that its cgroups hook leaves. Each worker has 4 GPUs. */
async function usePbsJob(repeats: number, masks: Record<string, string> = {}) {
  const cluster = await useCluster({workers: 2});
  cluster.write('../rankrun/bin/nvidia-smi', `#!/bin/sh\n${nvidiaSmi(4)}\n`);
  cluster.asRoot('head', 'chmod +x ../rankrun/bin/nvidia-smi');
  cluster.write('show.sh', 'echo $(hostname) [$CUDA_VISIBLE_DEVICES]');
  const nodes = cluster.workers.map(name => `${name}\\n`.repeat(repeats)).join('');
  cluster.asRoot('worker-0', `printf '${nodes}' >/srv/7.pbs`);
  for (const [name, mask] of Object.entries(masks)) {
    const text = mask && `CUDA_VISIBLE_DEVICES=${mask}\\nCUDA_DEVICE_ORDER=PCI_BUS_ID`;
    cluster.asRoot(name, `printf '${text}' >/srv/7.pbs.env`);
  }
  const mask = 'worker-0' in masks ? `CUDA_VISIBLE_DEVICES=${masks['worker-0']}` : '';
  return (words: string) => cluster.on('worker-0', `PBS_NODEFILE=/srv/7.pbs ${mask} launch ${words}`);
}

const OWN = `${gpuUuid(2)},${gpuUuid(3)}`;
const OTHER = gpuUuid(1);

describe.skipIf(lacks('cluster'))('in a PBS job', () => {
  test('each node has a rank on each of its own GPUs, whatever its MPI processes', async () => {
    const launch = await usePbsJob(16, {'worker-0': OWN, 'worker-1': OTHER});
    expect((await launch('--no-prefix show.sh').exits(0)).lines).toEqual([
      `worker-0 [${OWN}]`,
      `worker-0 [${OWN}]`,
      `worker-1 [${OTHER}]`,
    ]);
    expect((await launch('--no-prefix --host worker-1 show.sh').exits(0)).lines).toEqual([
      `worker-1 [${OTHER}]`,
    ]);
    expect((await launch('exec printenv CUDA_VISIBLE_DEVICES').exits(0)).stdout).toContain(OTHER);
  });

  test('fewer MPI processes than GPUs are as many ranks', async () => {
    const launch = await usePbsJob(2, {'worker-0': `${OTHER},${OWN}`, 'worker-1': `${OWN},${OTHER}`});
    expect((await launch('--no-prefix show.sh').exits(0)).lines).toEqual(
      [`worker-0 [${OTHER},${gpuUuid(2)}]`, `worker-1 [${OWN}]`].flatMap(line => [line, line]),
    );
  });

  test('a node that was given no GPU uses none', async () => {
    const launch = await usePbsJob(2, {'worker-0': '', 'worker-1': ''});
    expect((await launch('--no-prefix show.sh').exits(0)).lines).toEqual(
      ['worker-0 []', 'worker-1 []'].flatMap(line => [line, line]),
    );
  });

  test("a node that does not say which GPUs are the job's is refused", async () => {
    const launch = await usePbsJob(1, {'worker-0': OWN});
    expect((await launch('show.sh').exits(69)).stderr).toMatch(/worker-1: it shows 4 GPUs.*PBS/);
  });

  test('with no masks, the repeats are cut down to the devices', async () => {
    const launch = await usePbsJob(16);
    expect((await launch('show.sh').exits(0)).lines).toHaveLength(8);
  });
});
