import {describe, expect, test} from 'vitest';
import type {Cluster} from '../support/cluster.ts';
import {TWO_HOSTS, expectEveryLineOnce, startCounting, whileSilent} from '../support/counting.ts';
import {heldTraining} from '../support/held-training.ts';
import {activateTorch, lacks} from '../support/needs.ts';
import {until} from '../support/run.ts';
import {useCluster} from '../support/use-cluster.ts';

const HEARTBEAT_SECONDS = 4;
const OUTLIVE = `--outlive 1h --heartbeat-timeout ${HEARTBEAT_SECONDS} --connect-timeout 4`;

/** Each rank notes when it writes, also after SIGTERM, until it is killed or there is a file to stop it. */
const WRITER = `
trap '' TERM; echo ready $LAUNCH_ATTEMPT
until [ -e stop ]; do echo $LAUNCH_ATTEMPT >> writes; sleep 0.02; done`;

/** Lets several heartbeat timeouts pass, by the clock of a host. */
const outlastLeases = (cluster: Cluster) => cluster.on('worker-0', `sleep ${3 * HEARTBEAT_SECONDS}`).exits(0);

const logsOf = async (cluster: Cluster) => (await cluster.launch('logs').exits(0)).stdout;

function expectNoOverlap(cluster: Cluster, attempts: string[]) {
  const writes = cluster.read('writes').trim().split('\n');
  expect(writes.filter((attempt, index) => attempt !== writes[index - 1])).toEqual(attempts);
}

describe.skipIf(lacks('cluster'))('under --outlive', () => {
  test.for(['ssh2', 'openssh'])('a killed launcher costs no line under %s', async transport => {
    const cluster = await useCluster({workers: 2});
    await startCounting(cluster, `${OUTLIVE} --transport ${transport}`);
    await cluster.signalLauncher('KILL');
    await outlastLeases(cluster);
    const attached = await cluster.launch('attach').waitFor('Took over attempt 0');
    cluster.write('stop', '');
    await attached.exits(0);
    expectEveryLineOnce(cluster, await logsOf(cluster));
  });

  test.skipIf(lacks('torch'))(
    'DDP ends in its first attempt after attach, with the same weights',
    async () => {
      const cluster = await useCluster({workers: 2});
      activateTorch(cluster);
      cluster.write('held.py', heldTraining('finish'));
      const trainingOf = (text: string) =>
        text
          .split('\n')
          .filter(line => /step|weights/.test(line))
          .sort();
      const calm = await cluster
        .launch(`${TWO_HOSTS} examples/checkpointing.py --steps 30 --pause 0 --checkpoint calm.pt`)
        .exits(0);
      const run = await cluster
        .launch(`${TWO_HOSTS} --outlive 1h --heartbeat-timeout 8 held.py --steps 30`)
        .waitFor('held', 2);
      await cluster.signalLauncher('KILL');
      await outlastLeases(cluster);
      await outlastLeases(cluster);
      const attached = await cluster.launch('attach').waitFor('Took over attempt 0');
      cluster.write('finish', '');
      await attached.exits(0);
      expect(calm.stdout.match(/weights \w+/g)).toHaveLength(2);
      expect(trainingOf(run.stdout + attached.stdout)).toEqual(trainingOf(calm.stdout));
      expect((await cluster.status()).attempts).toBe(1);
    },
  );

  test('a launcher that is cut off from all hosts takes them over again when it is back', async () => {
    const cluster = await useCluster({workers: 2});
    const run = await startCounting(cluster, `${OUTLIVE} --max-restarts 1`);
    cluster.cut('head');
    await run.waitFor('may still run. Dialling on.');
    cluster.heal('head');
    await run.waitFor('Took over attempt 0');
    cluster.write('stop', '');
    expectEveryLineOnce(cluster, (await run.exits(0)).stdout);
    expect((await cluster.status()).attempts).toBe(1);
  });

  test('a launcher whose network comes back host by host finds that the ranks have finished', async () => {
    const cluster = await useCluster({workers: 2});
    const run = await startCounting(
      cluster,
      `--outlive 1h --heartbeat-timeout ${HEARTBEAT_SECONDS} --connect-timeout 15`,
    );
    const routes = cluster.workers.map(host => `unreachable ${cluster.address(host)}`);
    for (const route of routes) cluster.asRoot('head', `ip route add ${route}`);
    await run.waitFor('Dialling the hosts again');
    cluster.write('stop', '');
    await run.waitFor('may still run. Dialling on.');
    await until(() => cluster.processes().length === 0);
    cluster.asRoot('head', `ip route del ${routes[0]}`);
    await until(() => cluster.processes(['worker-0']).length > 0);
    await cluster.on('worker-0', 'sleep 2').exits(0);
    cluster.asRoot('head', `ip route del ${routes[1]}`);
    expectEveryLineOnce(cluster, (await run.exits(0)).stdout);
  });

  test('a job can be stopped when the disk of its record is full', async () => {
    const cluster = await useCluster({workers: 2});
    cluster.asRoot('head', 'mkdir /srv/records; mount -t tmpfs -o size=1m,mode=777 none /srv/records');
    cluster.env.LAUNCH_HOME = '/srv/records';
    await cluster.launch(`${TWO_HOSTS} ${OUTLIVE} sh -c`, 'echo ready; sleep 1000').waitFor('ready', 2);
    await cluster.signalLauncher('KILL');
    cluster.asRoot('head', 'cat /dev/zero > /srv/records/filler 2> /dev/null || true');
    await cluster.launch('stop last').exits(0);
    expect([cluster.processes(), (await cluster.status()).state]).toEqual([[], 'canceled']);
  });

  test.for(['worker-0', 'worker-1'])('a spare replaces %s only once its ranks are dead', async host => {
    const cluster = await useCluster({workers: 3});
    cluster.write('write.sh', WRITER);
    const options = `--host worker-0:1,worker-1:1,worker-2:1 --num-nodes 2 --spares 1 --max-restarts 1 --grace 2`;
    const run = await cluster.launch(`${options} ${OUTLIVE} write.sh`).waitFor('ready 0', 2);
    cluster.cut(host);
    await run.waitFor('ready 1', 2);
    await until(() => cluster.processes([host]).length === 0);
    cluster.write('stop', '');
    await run.exits(0);
    expectNoOverlap(cluster, ['0', '1']);
  });

  test('the other hosts stop when one crashes, and attach restarts on a spare', async () => {
    const cluster = await useCluster({workers: 3});
    cluster.write('write.sh', WRITER);
    const options = `--host worker-0:1,worker-1:1,worker-2:1 --num-nodes 2 --spares 1 --max-restarts 1 --grace 0`;
    await cluster.launch(`${options} ${OUTLIVE} write.sh`).waitFor('ready 0', 2);
    await cluster.signalLauncher('KILL');
    await cluster.crash('worker-0');
    await until(() => cluster.processes().length === 0);
    const attached = await cluster.launch('attach').waitFor('ready 1', 2);
    cluster.write('stop', '');
    expect((await attached.exits(0)).stderr).toContain('Attempt 0 failed: worker-0 was lost');
    expectNoOverlap(cluster, ['0', '1']);
  });

  test('attach does not end a job for a host that only it cannot reach', async () => {
    const cluster = await useCluster({workers: 2});
    await startCounting(cluster, OUTLIVE);
    await cluster.signalLauncher('KILL');
    const route = `unreachable ${cluster.address('worker-1')}`;
    cluster.asRoot('head', `ip route add ${route}`);
    const attached = await cluster.launch('attach').waitFor('The ranks on worker-1 may still run');
    cluster.asRoot('head', `ip route del ${route}`);
    await attached.waitFor('Took over attempt 0');
    cluster.write('stop', '');
    await attached.exits(0);
    expectEveryLineOnce(cluster, await logsOf(cluster));
  });

  test('attach and stop leave a job unattended if they reach none of its hosts', async () => {
    const cluster = await useCluster({workers: 2});
    await startCounting(cluster, OUTLIVE);
    await cluster.signalLauncher('KILL');
    cluster.cut('head');
    for (const command of ['attach', 'stop last']) {
      expect((await cluster.launch(command).exits(69)).stderr).toContain('stays unattended');
      expect((await cluster.status()).state).toBe('unattended');
    }
    cluster.heal('head');
    await cluster.launch('stop last').exits(0);
    expect([cluster.processes(), (await cluster.status()).state]).toEqual([[], 'canceled']);
  });

  test('another machine with the same home takes over after SIGHUP', async () => {
    const cluster = await useCluster({workers: 3, sharesHome: true});
    const run = await startCounting(cluster, OUTLIVE);
    await cluster.signalLauncher('HUP');
    await run.exits(129);
    const attached = await cluster.on('worker-2', 'launch attach').waitFor('Took over attempt 0');
    cluster.write('stop', '');
    await attached.exits(0);
    expectEveryLineOnce(cluster, await logsOf(cluster));
  });

  test('a launcher that was only frozen gives way to the one that has taken over', async () => {
    const cluster = await useCluster({workers: 3, sharesHome: true});
    const run = await startCounting(cluster, `${OUTLIVE} --max-restarts 1`);
    const {launcher} = await cluster.status();
    // A write that it had begun would be made when it wakes, and repeat those lines.
    await whileSilent(cluster, () => cluster.signalLauncher('STOP'));
    await outlastLeases(cluster);
    await cluster.on('head', 'touch -d "-5 minutes" ~/.local/state/launch/running/*').exits(0);
    const attached = await cluster.on('worker-2', 'launch attach').waitFor('Took over attempt 0');
    cluster.asRoot('head', `kill -s CONT ${launcher.pid}`);
    run.kill('SIGCONT');
    expect((await run.exits(69)).stderr).toContain('Another launcher has taken job');
    cluster.write('stop', '');
    await attached.exits(0);
    expectEveryLineOnce(cluster, await logsOf(cluster));
    expect(await cluster.status()).toMatchObject({state: 'succeeded', attempts: 1});
  });

  test('check warns of a host that ends processes at logout', async () => {
    const cluster = await useCluster({workers: 2});
    cluster.asRoot(
      'worker-1',
      `mkdir -p /etc/systemd; mount -t tmpfs none /etc/systemd; mkdir /etc/systemd/logind.conf.d
       printf '[Login]\\nKillUserProcesses=yes\\n' > /etc/systemd/logind.conf.d/site.conf`,
    );
    const {stdout} = await cluster.launch(`check ${TWO_HOSTS}`).exits(0);
    expect(stdout).toMatch(/warning: worker-1: systemd's KillUserProcesses/);
  });
});
