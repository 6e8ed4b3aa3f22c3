import {describe, expect, test} from 'vitest';
import {nvidiaSmi} from '../support/devices.ts';
import {FRAMEWORKS_ENV, lacks} from '../support/needs.ts';
import {shareSlurm} from '../support/slurm.ts';

const SHOW = 'echo $(hostname) $RANK/$WORLD_SIZE $SLURM_PROCID/$SLURM_TASKS_PER_NODE [$CUDA_VISIBLE_DEVICES]';

describe.skipIf(lacks('cluster', 'slurm'))('in a Slurm allocation', () => {
  const slurm = shareSlurm({workers: 4, sharesHome: true});
  const run = (command: string) => {
    slurm().write('show.sh', SHOW);
    slurm().write('launch.yaml', 'no-prefix: true\n');
    return slurm().on('head', `${command} </dev/null`);
  };
  const linesOf = async (command: string) => (await run(command).exits(0)).lines;

  const TWO_BY_TWO = [
    'worker-0 0/4 0/2(x2) [0,1]',
    'worker-0 1/4 1/2(x2) [0,1]',
    'worker-1 2/4 2/2(x2) [0,1]',
    'worker-1 3/4 3/2(x2) [0,1]',
  ];

  describe('`srun launch` is one job, with a launcher on each node', () => {
    test.each([
      'srun -N2 --gpus-per-node=2 launch show.sh',
      'salloc -N2 --ntasks-per-node=1 --gpus-per-task=2 srun launch show.sh',
      'salloc -N2 --gpus=8 srun --gres=gpu:2 launch --nnodes 1:4 show.sh',
      'srun -N2 --gres=gpu:2 launch --nnodes 2 --nproc_per_node 2 --rdzv_id 7 --rdzv_backend c10d --rdzv_endpoint worker-0:29500 show.sh',
      "srun -N2 --gres=gpu:2 sh -c 'launch --nnodes 2 --node-rank $SLURM_NODEID --master-addr worker-0 show.sh'",
    ])('%s', async command => expect(await linesOf(command)).toEqual(TWO_BY_TWO));

    test('on nodes with unequal GPUs', async () => {
      expect(await linesOf('srun -N2 --gpus=5 launch show.sh')).toEqual([
        ...[0, 1, 2, 3].map(rank => `worker-0 ${rank}/5 ${rank}/4,1 [0,1,2,3]`),
        'worker-1 4/5 4/4,1 [0]',
      ]);
    });

    test('on whole nodes that are unequal', async () => {
      const lines = await linesOf('srun -w worker-[2-3] --exclusive launch show.sh');
      expect(lines.map(line => line.split(' ')[1])).toEqual(['0/5', '1/5', '2/5', '3/5', '4/5']);
    });

    test('whose ranks meet, beside those of another job on the same nodes', async () => {
      slurm().write('meet.sh', 'touch at.$MASTER_PORT.$RANK; exec python3 examples/allreduce.py');
      const job = 'srun -N2 launch --nproc-per-node 2 meet.sh';
      const [first, second] = await Promise.all([linesOf(job), linesOf(job)]);
      expect([first.length, second.length]).toEqual([4, 4]);
      expect(await linesOf('ls at.*.0')).toHaveLength(2);
    });

    test('even if the batch shell has made every --node-rank 0', async () => {
      const job = await run(
        'srun -N2 --gres=gpu:2 launch --nnodes 2 --node-rank 0 --master-addr worker-0 show.sh',
      ).exits(0);
      expect(job.lines).toEqual(TWO_BY_TWO);
      expect(job.stderr).toContain('--node-rank is 0 on node 1');
    });

    test('and under --pty it runs once', async () => {
      slurm().write('once.sh', 'echo $RANK >>once');
      await run("script -qec 'srun -N2 --gres=gpu:2 --pty launch once.sh' /dev/null").exits(0);
      expect(await linesOf('cat once')).toEqual(['0', '1', '2', '3']);
    });

    test.each([
      ['srun -N2 --ntasks-per-node=2 launch show.sh', 'a job takes one on each node'],
      ['srun -N2 launch --nnodes 3 show.sh', 'asks for 3 hosts'],
      ['srun -N2 launch --spares 1 show.sh', '--spares needs one for all hosts'],
      ['salloc -N2 --gpus=8 srun --gpus=4 launch show.sh', 'does not say how many on each node'],
      ['srun -w worker-0 launch show.sh : -w worker-1 launch show.sh', 'heterogeneous job'],
    ])('but not %s', async (command, reason) => {
      const refused = await run(command).exits(2);
      expect(refused.stderr).toContain(reason);
      expect(refused.stdout).toBe('');
    });
  });

  test('a step on one node keeps to its own GPUs', async () => {
    const step = 'srun -N1 -n1 -w worker-1 --gpus=1 launch show.sh';
    expect(await linesOf(`salloc -N2 --gpus=8 ${step}`)).toEqual(['worker-1 0/1 0/1 [0]']);
    // There it inherits the variable that marks a step under --pty.
    const shell = `srun --interactive --preserve-env --pty sh -c "${step} >from-shell"`;
    await run(`script -qec 'salloc -N2 --gpus=8 ${shell}' /dev/null`).exits(0);
    expect(slurm().read('from-shell')).toBe('worker-1 0/1 0/1 [0]\n');
  });

  test("a lone task that has its node's whole share starts the whole job, unless told not to", async () => {
    const lone = 'salloc -N2 --gpus-per-node=2 srun -N1 -n1 -w worker-1 launch';
    const whole = await run(`${lone} show.sh`).exits(0);
    expect(whole.lines).toEqual(TWO_BY_TWO);
    expect(whole.stderr).toContain('Add --nnodes 1 to keep to worker-1');
    const onOne = (node: string) => [0, 1].map(rank => `${node} ${rank}/2 ${rank}/2 [0,1]`);
    expect(await linesOf(`${lone} --nnodes 1 show.sh`)).toEqual(onOne('worker-1'));
    expect(await linesOf(`${lone} --include worker-0 show.sh`)).toEqual(onOne('worker-0'));
    const packed = 'salloc -N2 --gpus=8 srun -N1 -n1 -w worker-1 --gpus=4 launch show.sh';
    expect(await linesOf(packed)).toHaveLength(4);
  });

  test.each([
    ['srun -w worker-3', 'sbatch'],
    ['srun -w worker-0', 'sbatch'],
    ['srun -w worker-0', 'salloc'],
  ])('a job that is submitted in the step of another is whole: %s, %s', async (outer, way) => {
    const command = way === 'sbatch' ? '--wait -o /dev/null --wrap' : 'sh -c';
    await run(`${outer} ${way} -N2 --gpus-per-node=2 ${command} 'launch show.sh >inner'`).exits(0);
    expect(await linesOf('cat inner; rm inner')).toEqual(TWO_BY_TWO);
  });

  test.each([
    'salloc -N2 --gpus-per-node=4',
    'salloc -N2 --exclusive',
    'srun -N2 --gpus-per-node=4',
    'srun -N2 --exclusive',
    'srun -w worker-1 --gpus=4',
  ])('a node that has lost a GPU is unfit: %s', async way => {
    slurm().write('lost/nvidia-smi', `#!/bin/sh\n${nvidiaSmi(3)}\n`);
    const lose = "--setup 'chmod +x lost/nvidia-smi; [ $(hostname) = worker-0 ] || PATH=$PWD/lost:$PATH'";
    const refused = await run(`${way} launch ${lose} show.sh`).exits(69);
    expect(refused.stderr).toContain('worker-1: it shows 3 GPUs, but Slurm gave this job 4');
  });

  test('GPUs that were not asked for are hidden, unless Slurm does not hand them out', async () => {
    for (const way of ['salloc', 'srun']) {
      expect(await linesOf(`${way} -w worker-0 launch show.sh`)).toEqual(['worker-0 0/1 0/1 []']);
      expect(await linesOf(`${way} -w worker-3 launch show.sh`)).toHaveLength(4);
    }
  });

  test('--exclusive brings every GPU, and a smaller --gpus is shared out evenly', async () => {
    for (const way of ['salloc', 'srun'])
      expect(await linesOf(`${way} -w worker-[1-2] --exclusive launch show.sh`)).toHaveLength(8);
    expect(await linesOf('salloc -N2 --exclusive --gpus=4 launch show.sh')).toEqual(TWO_BY_TWO);
  });

  test('options choose among what was allocated', async () => {
    const inJob = 'salloc -N3 --ntasks-per-node=3 --gpus-per-task=1 launch';
    expect(await linesOf(`${inJob} --num-nodes 2 --nproc-per-node 2 show.sh`)).toEqual(TWO_BY_TWO);
    expect(await linesOf(`${inJob} --host worker-[0-1]:2 show.sh`)).toEqual(TWO_BY_TWO);
    expect((await run(`${inJob} --nproc-per-node 4 show.sh`).exits(69)).stderr).toContain('3 devices');
    const narrowed = await run(`${inJob} --nnodes 2 --setup 'export CUDA_VISIBLE_DEVICES=0,1' show.sh`).exits(
      0,
    );
    expect(narrowed.lines).toEqual(TWO_BY_TWO);
    expect(narrowed.stderr).toContain('its mask leaves 2 of the 3 GPUs that Slurm gave this job');
    const reversed = '--host worker-2:1,worker-0:1,worker-1:1 --no-python printenv SLURM_STEP_NODELIST';
    expect(new Set(await linesOf(`${inJob} ${reversed}`))).toEqual(new Set(['worker-[2,0-1]']));
  });

  test('batches, exec and check have the same GPUs and variables', async () => {
    const show = 'echo $(hostname) $CUDA_VISIBLE_DEVICES $SLURM_CPUS_PER_TASK $SLURM_JOB_NAME';
    slurm().write(
      'tasks.txt',
      `${show}; touch up.$$.$(hostname); until [ $(ls up.* | wc -l) = 6 ]; do sleep 0.1; done\n`.repeat(6),
    );
    slurm().write('exec.sh', show);
    const inJob = 'salloc -n6 --gpus-per-task=1 -c2 --job-name="it\'s" launch';
    expect(await linesOf(`${inJob} batch tasks.txt`)).toEqual([
      ...[0, 1, 2, 3].map(gpu => `worker-0 ${gpu} 2 it's`),
      ...[0, 1].map(gpu => `worker-1 ${gpu} 2 it's`),
    ]);
    expect((await run(`${inJob} exec sh exec.sh`).exits(0)).stdout).toMatch(/worker-0 0,1,2,3 2 it's/);
    expect((await run(`${inJob} check`).exits(0)).stdout).toMatch(/4 x NVIDIA.*2 x NVIDIA/s);
  });

  test("a mask of the caller's own, which Slurm replaces, gets a warning", async () => {
    const script = 'launch show.sh 2>plain; CUDA_VISIBLE_DEVICES=1 launch show.sh 2>masked';
    for (const way of ['sbatch --wait -o /dev/null --gpus=2 --wrap', 'salloc --gpus=2 sh -c']) {
      await run(`${way} '${script}'`).exits(0);
      expect(slurm().read('plain')).not.toContain('warning');
      expect(slurm().read('masked')).toContain("This shell's CUDA_VISIBLE_DEVICES is not used");
    }
  });

  test("the caller's defaults for Slurm's commands change nothing", async () => {
    const defaults =
      'SLURM_LABELIO=1 SRUN_OUTPUT=out SLURM_DEBUG=1 SLURM_EXACT=1 SLURM_HINT=nomultithread SLURM_GRES=gpu:1';
    expect(await linesOf(`salloc -N2 --gpus-per-node=2 env ${defaults} launch show.sh`)).toEqual(TWO_BY_TWO);
  });

  test('over SSH, which Slurm does not confine, a shared node is refused', async () => {
    const refused = await run('salloc -N2 --gpus-per-node=2 launch --transport ssh2 show.sh').exits(69);
    expect(refused.stderr).toContain('no CUDA_VISIBLE_DEVICES says which of them Slurm gave this job');
    expect(await linesOf('salloc -N2 --gpus-per-node=4 launch --transport ssh2 show.sh')).toHaveLength(8);
  });

  test('when scontrol fails, only a job that cannot do without it is refused', async () => {
    slurm().write('broken/scontrol', '#!/bin/sh\necho "Socket timed out" >&2; exit 1');
    const launch = "sh -c 'chmod +x broken/scontrol; PATH=broken:$PATH launch show.sh'";
    const job = await run(`salloc -N2 --gres=gpu:2 ${launch}`).exits(0);
    expect(job.lines).toEqual(TWO_BY_TWO);
    expect(job.stderr).toContain('Socket timed out');
    const refused = await run(`salloc -N2 -n4 --gpus-per-task=1 ${launch}`).exits(69);
    expect(refused.stderr).toContain('with --gpus-per-task');
  });

  describe.skipIf(lacks('frameworks'))('frameworks find each other by its variables', () => {
    const launch = `launch --python ${FRAMEWORKS_ENV}/bin/python`;

    test.each([`salloc -n3 -N2 ${launch}`, `srun -N2 --gpus-per-node=1 ${launch}`])(
      'JAX: %s',
      async command => {
        slurm().write(
          'gather.py',
          `
import os, jax
from jax.experimental.multihost_utils import process_allgather
jax.distributed.initialize()
ranks = process_allgather(jax.numpy.array(int(os.environ["RANK"]))).tolist()
print("gathered", ranks == list(range(int(os.environ["WORLD_SIZE"]))), jax.process_count())`,
        );
        const count = command.startsWith('salloc') ? 3 : 2;
        const lines = await linesOf(`${command} gather.py`);
        expect(lines.filter(line => line.startsWith('gathered'))).toEqual(
          Array(count).fill(`gathered True ${count}`),
        );
      },
    );

    test("Lightning's SLURMEnvironment, on some of the nodes", async () => {
      // Lightning frees only an NCCL group. A Gloo thread that is left can abort Python's exit.
      slurm().write(
        'fit.py',
        `
import torch.distributed as dist
from lightning.fabric import Fabric
from lightning.fabric.plugins.environments import SLURMEnvironment
slurm = SLURMEnvironment(auto_requeue=False)
fabric = Fabric(accelerator="cpu", strategy="ddp", devices=1, num_nodes=2, plugins=slurm)
fabric.launch()
print("fitted", slurm.job_name(), fabric.global_rank, int(fabric.all_reduce(1.0, reduce_op="sum")))
dist.destroy_process_group()`,
      );
      const lines = await linesOf(`salloc -N3 -n3 --job-name=fit ${launch} --exclude worker-0 fit.py`);
      expect(lines.filter(line => line.startsWith('fitted'))).toEqual(['fitted fit 0 2', 'fitted fit 1 2']);
    });
  });
});
