import {execFileSync} from 'node:child_process';
import {describe, expect, test} from 'vitest';
import {activateTorch, lacks} from '../support/needs.ts';
import {hideNode, useCluster} from '../support/use-cluster.ts';

const ALL_REDUCE = '--hostfile hosts --nproc-per-node 1 examples/allreduce.py';
const cachedOn = (cluster: {asRoot(name: string, script: string): string}, host: string) =>
  cluster.asRoot(host, 'ls -I agents /home/trainer/.cache/launch').trim().split('\n');

describe.skipIf(lacks('cluster'))('on real sshd hosts', () => {
  test.skipIf(lacks('torch'))(
    'PyTorch runs through a jump host, with no Node, a noisy .bashrc and 127.0.1.1 names',
    async () => {
      const cluster = await useCluster({
        workers: 3,
        hasLoopbackNames: true,
        home: {
          '.bashrc': 'echo Welcome; printf "no newline"; echo Disk quota at 91% >&2',
          '.ssh/config':
            'Host gpu-a\nHostName worker-1\nHost gpu-b\nHostName worker-2\nHost gpu-*\nProxyJump worker-0\n',
        },
      });
      activateTorch(cluster);
      hideNode(cluster);
      for (const behind of ['worker-1', 'worker-2'])
        cluster.asRoot('head', `ip route add unreachable ${cluster.address(behind)}`);
      cluster.write('hosts', 'gpu-a:1\ngpu-b:1\n');

      const run = await cluster.launch('--hostfile hosts examples/torch_allreduce.py').exits(0);
      expect(run.lines).toEqual([
        '[gpu-a:0] rank 0 of 2: the ranks add up to 1',
        '[gpu-b:1] rank 1 of 2: the ranks add up to 1',
      ]);
      expect(cachedOn(cluster, 'worker-1')).toEqual([expect.stringMatching(/^node-[\da-f]{64}$/)]);
      expect(cluster.read('../sshd.worker-0.log').match(/Accepted publickey/g)).toHaveLength(1);
    },
  );

  test.skipIf(lacks('shells')).each(['/usr/bin/tcsh', '/usr/bin/fish'])(
    'a login shell of %s changes nothing',
    async shell => {
      const cluster = await useCluster({workers: 2, shell});
      expect((await cluster.launch(ALL_REDUCE).exits(0)).lines).toHaveLength(2);
      const {stdout} = await cluster
        .launch('exec --hostfile hosts --fold', 'for word in a b; do printf $word; done')
        .exits(0);
      expect(stdout).toBe('worker-[0-1]: ab\n');
    },
  );

  test('the master is not sought on a docker bridge that every host has', async () => {
    const cluster = await useCluster({workers: 2});
    for (const worker of cluster.workers)
      cluster.asRoot(
        worker,
        'ip link add a0 up type veth peer name a1; ip link set a1 up; ip address add 172.17.0.1/16 dev a0',
      );
    // The launcher comes in on an address that the other host has no route to.
    cluster.asRoot('worker-0', 'ip address add 10.214.0.2/24 dev eth0');
    cluster.asRoot('head', 'ip address add 10.214.0.1/24 dev eth0');
    const run = await cluster.launch('--host 10.214.0.2:1,worker-1:1 examples/allreduce.py').exits(0);
    expect(run.stderr).toContain(`master ${cluster.address('worker-0')}:`);
  });

  test('hosts that share a home get one whole copy of Node', async () => {
    const cluster = await useCluster({workers: 6, sharesHome: true});
    hideNode(cluster);
    expect((await cluster.launch(ALL_REDUCE).exits(0)).lines).toHaveLength(6);
    expect(cachedOn(cluster, 'worker-3')).toEqual([expect.stringMatching(/^node-[\da-f]{64}$/)]);
  });

  test.each(['ssh2', 'openssh'])('%s retries the handshakes that MaxStartups drops', async transport => {
    const cluster = await useCluster({
      workers: 1,
      sshdConfig: 'MaxStartups 2',
      home: {'.ssh/config': 'Host alias*\nHostName worker-0\n'},
    });
    expect(
      (await cluster.launch(`exec --transport ${transport} --host alias[1-8] hostname`).exits(0)).lines,
    ).toHaveLength(8);
    expect(cluster.read('../sshd.worker-0.log')).toContain('MaxStartups');
  });

  test('a user certificate logs in, with no option', async () => {
    const cluster = await useCluster({
      workers: 2,
      sharesHome: true,
      sshdConfig: 'AuthorizedKeysFile none\nTrustedUserCAKeys /home/trainer/ca.pub',
    });
    expect((await cluster.launch(ALL_REDUCE).exits(69)).stderr).toContain(
      'worker-[0-1]: permission denied for trainer',
    );
    await cluster
      .on(
        'head',
        'cd; ssh-keygen -q -t ed25519 -N "" -f ca; ssh-keygen -q -s ca -I test -n trainer .ssh/id_ed25519.pub',
      )
      .exits(0);
    expect((await cluster.launch(ALL_REDUCE).exits(0)).lines).toHaveLength(2);
  });

  test.each(['auto', 'ssh2', 'openssh'])(
    'a changed host key is refused by %s, also with accept-new',
    async transport => {
      const cluster = await useCluster({workers: 1, sharesHome: true});
      execFileSync('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-f', cluster.path('other')]);
      cluster.write('../home/.ssh/known_hosts', `worker-0 ${cluster.read('other.pub')}`);
      const run = await cluster
        .launch(`--transport ${transport} --host-key-policy accept-new --hostfile hosts touch ran`)
        .exits(69);
      expect([run.stderr, cluster.has('ran')]).toEqual([
        expect.stringContaining('its host key has changed'),
        false,
      ]);
    },
  );

  test('check names the one host that differs', async () => {
    const cluster = await useCluster({workers: 3});
    for (const worker of ['worker-0', 'worker-2']) cluster.asRoot(worker, 'echo pass > /srv/train.py');
    const {stdout} = await cluster.launch('check --hostfile hosts /srv/train.py').exits(69);
    expect(stdout).toMatch(
      /script +worker-\[0,2\] +ok\n +worker-1 +error[^]*worker-1: there is no \/srv\/train.py/,
    );
  });

  test('a job that another machine launched can be seen and stopped through a shared home', async () => {
    const cluster = await useCluster({workers: 2, sharesHome: true});
    await cluster.launch('--detach --host worker-0:1 sleep 1000').exits(0);
    expect((await cluster.on('worker-1', 'launch status --json').exits(0)).json.state).toBe('running');
    await cluster.on('worker-1', 'launch stop last').exits(0);
    expect(await cluster.status()).toMatchObject({state: 'canceled', exitCode: 143});
  });

  test('a cut host is back for the next attempt, and its old ranks are dead by then', async () => {
    const cluster = await useCluster({workers: 2});
    cluster.write(
      'job.sh',
      'trap "" TERM; exec 9>"lock-$RANK"; flock -n 9 || exit 42; echo ready; [ "$LAUNCH_ATTEMPT" = 1 ] || sleep 1000',
    );
    const run = await cluster
      .launch('--hostfile hosts --nproc-per-node 1 --max-restarts 1 --heartbeat-timeout 2 --grace 2 job.sh')
      .waitFor('ready', 2);
    cluster.cut('worker-1');
    await run.waitFor('worker-1 is lost');
    cluster.heal('worker-1');
    expect((await run.exits(0)).stderr).toContain('worker-1 is back');
  });

  test("launch reset refuses another user's process", async () => {
    const cluster = await useCluster({workers: 0});
    const sshd = cluster.asRoot('head', 'pgrep -o sshd').trim();
    expect((await cluster.launch('reset -p', sshd).exits(2)).stderr).toContain('belongs to another user');
  });
});
