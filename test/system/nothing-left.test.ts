import {describe, expect, test} from 'vitest';
import type {Cluster} from '../support/cluster.ts';
import {lacks} from '../support/needs.ts';
import {IDLE, waitForFile} from '../support/sandbox.ts';
import {useCluster} from '../support/use-cluster.ts';

const JOB = `
setsid sleep 7001 </dev/null >/dev/null 2>&1 &
(sleep 7002 &)
echo "ready $PPID"
if [ "$RANK" = 3 ]; then ${waitForFile('fail')}; exit 7; fi
${IDLE}`;

const agentOn = (host: string, output: string) =>
  new RegExp(`\\[${host}:\\d+\\] ready (\\d+)`).exec(output)![1];

const ENDINGS: [string, number, (cluster: Cluster, output: string) => unknown][] = [
  ["a rank's failure", 7, cluster => cluster.write('fail', '')],
  ['Ctrl-C', 130, cluster => cluster.signalLauncher('INT', 'victim')],
  ['SIGKILL of the launcher', 137, cluster => cluster.signalLauncher('KILL', 'victim')],
  [
    'SIGKILL of an agent',
    69,
    (cluster, output) => cluster.asRoot('worker-1', `kill -s KILL ${agentOn('worker-1', output)}`),
  ],
  [
    'a frozen agent',
    69,
    (cluster, output) => cluster.asRoot('worker-1', `kill -s STOP ${agentOn('worker-1', output)}`),
  ],
  ['a cut link', 69, cluster => cluster.cut('worker-1')],
];

describe.skipIf(lacks('cluster')).each(['ssh2', 'openssh'])('over %s', transport => {
  test.each(ENDINGS)('nothing is left after %s, and a second job is unharmed', async (_, code, end) => {
    const cluster = await useCluster({workers: 2});
    cluster.write('job.sh', JOB);
    cluster.write('bystander.sh', `echo ready; ${waitForFile('done')}; echo unharmed`);
    const options = `--hostfile hosts --transport ${transport}`;
    const bystander = await cluster
      .launch(`${options} --nproc-per-node 1 --heartbeat-timeout 600 bystander.sh`)
      .waitFor('ready', 2);
    const victim = await cluster
      .launch(`${options} --nproc-per-node 2 --name victim --heartbeat-timeout 3 --grace 1 job.sh`)
      .waitFor('ready', 4);

    await end(cluster, victim.stdout);
    await victim.exits(code);
    await expect
      .poll(() => cluster.processes().filter(line => /job\.sh|sleep (700|1000)/.test(line)))
      .toEqual([]);

    cluster.heal('worker-1');
    cluster.write('done', '');
    expect((await bystander.exits(0)).lines.filter(line => line.endsWith('unharmed'))).toHaveLength(2);
    for (const worker of cluster.workers) await expect.poll(() => cluster.asRoot(worker, 'ls /tmp')).toBe('');
  });
});
