import {describe, expect, test} from 'vitest';
import {FRAMEWORKS_ENV, lacks} from '../support/needs.ts';
import {useCluster} from '../support/use-cluster.ts';

const GATHER = `
import jax
from jax.experimental import multihost_utils
jax.distributed.initialize()
print("gathered", multihost_utils.process_allgather(10 * jax.process_index()).tolist())`;

describe.skipIf(lacks('cluster', 'frameworks'))('JAX', () => {
  test('gathers across hosts that know themselves as 127.0.1.1, once it has the option that its error names', async () => {
    const cluster = await useCluster({workers: 2, hasLoopbackNames: true});
    cluster.env.PATH = `${FRAMEWORKS_ENV}/bin:${cluster.env.PATH}`;
    cluster.write('gather.py', GATHER);
    cluster.write('wrapper.sh', 'python gather.py');
    expect((await cluster.launch('--host worker-0:1 gather.py').exits(1)).stderr).toContain(
      'Add --framework jax',
    );

    const {lines} = await cluster.launch('--host worker-0:2,worker-1:1 --framework jax wrapper.sh').exits(0);
    expect(lines.filter(line => line.includes('gathered'))).toEqual(
      ['worker-0:0', 'worker-0:1', 'worker-1:2'].map(rank => `[${rank}] gathered [0, 10, 20]`),
    );
  });
});
