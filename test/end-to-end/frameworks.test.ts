import {describe, expect} from 'vitest';
import {npuSmi} from '../support/devices.ts';
import {lacks} from '../support/needs.ts';
import {TWO_HOSTS, test} from '../support/sandbox.ts';

describe('--framework tensorflow', () => {
  const OPTIONS = `${TWO_HOSTS} --no-prefix --framework tensorflow`;
  const SHOW = 'echo "${TF_CONFIG-unset}"';

  test('gives each rank a port that it can take, and the same list of all', async ({box}) => {
    box.write(
      'serve.py',
      `import json, os, socket
config = json.loads(os.environ["TF_CONFIG"])
host, port = config["cluster"]["worker"][config["task"]["index"]].split(":")
socket.create_server((host, int(port)))
print(json.dumps([int(os.environ["RANK"]), config]))`,
    );
    const ranks = (await box.launch(`${OPTIONS} serve.py`).exits(0)).lines.map(line => JSON.parse(line));
    const {cluster} = ranks[0][1];
    expect(new Set(cluster.worker).size).toBe(4);
    expect(ranks).toEqual([0, 1, 2, 3].map(index => [index, {cluster, task: {type: 'worker', index}}]));
  });

  test("leaves Ascend's hosts, and a TF_CONFIG of the user's own, as they are", async ({box}) => {
    expect(new Set((await box.job(`${OPTIONS} --env TF_CONFIG=mine`, SHOW).exits(0)).lines)).toEqual(
      new Set(['mine']),
    );
    box.tool('npu-smi', npuSmi([{card: 0}, {card: 1}]));
    const {lines} = await box.job('--no-prefix --framework tensorflow', `${SHOW} $CM_WORKER_SIZE`).exits(0);
    expect(lines).toEqual(['unset 2', 'unset 2']);
  });

  test("warns of a TF_CONFIG in the launcher's shell, which names one task for all", async ({box}) => {
    box.env.TF_CONFIG = '{}';
    expect((await box.job(OPTIONS, SHOW).exits(0)).stderr).toContain('this shell has a TF_CONFIG');
  });

  test('says so where one launcher of several cannot know the list', async ({box}) => {
    const share = '--nnodes 2 --node-rank 1 --master-addr 127.0.0.1 --framework tensorflow';
    expect((await box.job(share, SHOW).exits(0)).stderr).toContain('TF_CONFIG is not set');
  });
});

test("Open MPI's names, which other libraries read too, are set only for JAX", async ({box}) => {
  const show = 'echo ${JAX_COORDINATOR_ADDRESS%:$MASTER_PORT} $OMPI_COMM_WORLD_{SIZE,RANK,LOCAL_RANK}';
  const options = '--transport local --host a:1,b:1 --no-prefix';
  expect((await box.job(options, show).exits(0)).lines).toEqual(['', '']);
  const {lines} = await box.job(`${options} --framework jax --master-addr ::1`, show).exits(0);
  expect(lines).toEqual(['[::1] 2 0 0', '[::1] 2 1 0']);
});

describe('an MPI program', () => {
  const WARNING = /warning: .* uses MPI.*mpirun/g;
  const MPI4PY = {'mpi4py/__init__.py': '', 'mpi4py/MPI.py': ''};

  test.skipIf(lacks('compiler'))('gets one warning, however it is started', async ({box}) => {
    const files = {
      ...MPI4PY,
      'solver.py': 'from mpi4py import MPI',
      'main.py': 'import solver',
      'wrapper.sh': 'python3 solver.py "$@"',
      'native.c': 'int MPI_Init(void); int main(void) { return MPI_Init(); }',
      'mpi.c': 'int MPI_Init(void) { return 0; }',
    };
    for (const [name, text] of Object.entries(files)) box.write(name, text);
    await box.shell('cc -shared -o libmpi.so mpi.c && cc -o native native.c "$PWD/libmpi.so"').exits(0);
    for (const script of [
      'main.py',
      '--preload solver main.py',
      'python3 -u solver.py',
      'wrapper.sh',
      'native',
    ]) {
      const {stderr} = await box.launch(`${TWO_HOSTS} ${script}`).exits(0);
      expect(stderr.match(WARNING), script).toHaveLength(1);
    }
  });

  test('is not a job of one rank, a mere mention, or a PyTorch library that looks for mpirun', async ({
    box,
  }) => {
    const files = {
      ...MPI4PY,
      'solver.py': 'from mpi4py import MPI',
      'torch.py': '',
      'site-packages/trainer.py': 'import torch\nfrom mpi4py import MPI',
      'train.py':
        'import sys\nsys.path.append("./site-packages")\nimport trainer\nif False:\n    import mpi4py.MPI',
    };
    for (const [name, text] of Object.entries(files)) box.write(name, text);
    for (const words of ['solver.py', `${TWO_HOSTS} train.py`, `${TWO_HOSTS} python3 train.py`])
      expect((await box.launch(words).exits(0)).stderr, words).not.toMatch(WARNING);
  });
});
