import {join} from 'node:path';
import {describe, expect, test} from 'vitest';
import type {Cluster} from '../support/cluster.ts';
import {GpuTool, idleGpus} from '../support/gpus.ts';
import {lacks} from '../support/needs.ts';
import type {Run} from '../support/run.ts';
import {useCluster} from '../support/use-cluster.ts';

/** The tool shows no rank, as if each were still importing. A lock on each device shows any two that share it. */
const RANK = `device=$(echo $CUDA_VISIBLE_DEVICES | cut -d, -f$((LOCAL_RANK + 1)))
exec 9</srv/gpus/$device
flock -n 9 || { echo "SHARED $device"; exit 42; }
echo "rank $RANK of attempt $LAUNCH_ATTEMPT on $(hostname) under $PPID"
[ "$1" = stay ] && [ $LAUNCH_ATTEMPT = 0 ] && exec sleep 1000
sleep 0.3
`;

async function useLab() {
  const cluster = await useCluster({workers: 3});
  const tool = new GpuTool(join(cluster.root, 'tools'));
  cluster.env.PATH = `${tool.folder}:${cluster.env.PATH}`;
  for (const worker of cluster.workers) {
    tool.set(idleGpus(4), worker);
    cluster.asRoot(worker, `mkdir /srv/gpus; cd /srv/gpus; touch 0 1 2 3`);
  }
  cluster.write('rank.sh', RANK);
  return {cluster, tool, launchAsColleague: cluster.addUser('colleague')};
}

async function killAgentOf(job: Run, cluster: Cluster) {
  const firstRank = /rank 0 of attempt 0 on (\S+) under (\d+)/;
  const [, host, agent] = firstRank.exec((await job.waitFor(firstRank)).stdout)!;
  cluster.asRoot(host, `kill -s KILL ${agent}`);
}

const killLauncher = (name: string, cluster: Cluster) =>
  cluster.asRoot('head', `kill -s KILL $(pgrep -f -- '^[^ ]*node .*--name ${name} ')`);

describe.skipIf(lacks('cluster'))('a lab with no scheduler', () => {
  test(
    '20 jobs of two users race for 12 devices, and none is shared, whoever is killed',
    {timeout: 300_000},
    async () => {
      const {cluster, launchAsColleague} = await useLab();
      const start = (count: number, index: number, argument = 'go') => {
        const options = `-H hosts --devices ${count} --wait-for-devices 10m --max-restarts 1 --fatal-exit-codes 42 --name job-${index} rank.sh ${argument}`;
        return index % 2 === 0 ? cluster.launch(options) : launchAsColleague(options);
      };
      const doomed = [start(2, 20, 'stay'), start(1, 21, 'stay')];
      const restarted = [start(5, 0, 'stay'), start(1, 1, 'stay')];
      await Promise.all([...doomed, ...restarted].map(job => job.waitFor('rank 0 of attempt 0')));
      const waiter = await start(8, 22).waitFor('Waiting');
      const others = [8, 1, 3, 6, 2, 7, 4, 1, 5, 2, 8, 1, 3, 4, 1, 6, 2, 1].map((count, index) =>
        start(count, index + 2),
      );
      for (const index of [20, 21, 22]) killLauncher(`job-${index}`, cluster);
      await Promise.all(others.map(job => job.waitFor(/Waiting|rank 0/)));
      for (const job of restarted) await killAgentOf(job, cluster);

      for (const job of [...restarted, ...others]) await job.exits(0);
      await Promise.all([...doomed, waiter].map(job => job.ended));
      for (const job of restarted) expect(job.stdout).toContain('rank 0 of attempt 1');
      for (const job of [...doomed, ...restarted, ...others]) expect(job.stdout).not.toContain('SHARED');
    },
  );

  test("a user sees a colleague's job and process, and a host that is cut off stops neither the table nor a job", async () => {
    const {cluster, tool, launchAsColleague} = await useLab();
    const id = (
      await launchAsColleague('-H hosts --include worker-0:1,2 --detach rank.sh stay').exits(0)
    ).stdout.trim();
    tool.set([{}, {}, {}, {processes: [{pid: 1}]}], 'worker-0');
    cluster.cut('worker-2');
    const {json} = await cluster.launch('devices -H hosts --json --connect-timeout 10').exits(69);
    expect(json[0].devices.map(({users, job}) => [users.join(), job])).toEqual([
      ['', null],
      ['colleague', id],
      ['colleague', id],
      ['root', null],
    ]);
    expect(json.map(({problem}) => problem !== undefined)).toEqual([false, false, true]);
    await cluster.launch('-H hosts --devices 5 rank.sh').exits(0);
    expect((await cluster.status()).hosts.map(({slots}) => slots)).toEqual([[0], [0, 1, 2, 3]]);
    const sharer = await cluster.launch('-H hosts --include worker-0:1 true').exits(0);
    expect(sharer.stderr).toContain(
      `Job ${id} of colleague holds devices that this job uses too (worker-0: 1)`,
    );

    const wide = await cluster
      .launch('-H hosts --devices 8 --wait-for-devices 5m --connect-timeout 5 rank.sh')
      .waitFor(/ worker-2: /);
    cluster.heal('worker-2');
    await wide.exits(0);
    await launchAsColleague('stop', id).exits(0);
  });

  test('a stopped job that waits for a silent host has freed its devices on the others', async () => {
    const {cluster, launchAsColleague} = await useLab();
    const stopped = await cluster
      .launch('--host worker-0:4,worker-1:4 --heartbeat-timeout 10m rank.sh stay')
      .waitFor('of attempt 0', 8);
    cluster.cut('worker-1');
    await cluster.signalLauncher('TERM');
    await launchAsColleague('--host worker-0:4 --wait-for-devices 5m rank.sh').exits(0);
    expect(stopped.code).toBeUndefined();
    cluster.heal('worker-1');
    await stopped.exits(143);
  });
});
