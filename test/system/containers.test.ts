import {describe, expect, test} from 'vitest';
import {makeImage} from '../support/image.ts';
import {lacks} from '../support/needs.ts';
import {resetConnections} from '../support/sshd-faults.ts';
import {useCluster} from '../support/use-cluster.ts';

const HOSTS = '--host worker-0:2,worker-1:1';

const TRAIN = `
import os, shutil, signal, sys, time
def save(*_):
    open("result", "a").write("saved")
    sys.exit()
signal.signal(signal.SIGTERM, save)
signal.signal(signal.SIGUSR1, lambda *_: os.write(1, b"got USR1\\n"))
print("inside", os.path.exists("/in-image"), shutil.which("node"), sys.executable)
def train(): time.sleep(1000)
train()`;
const INSIDE = 'inside True None /usr/bin/python3';

describe.skipIf(lacks('cluster', 'apptainer'))('in an Apptainer container with no Node', () => {
  test('a job is shipped, shows its stacks, resumes, takes signals and brings its outputs back', async () => {
    const cluster = await useCluster({workers: 2});
    const container = makeImage(cluster);
    cluster.write('train.py', TRAIN);
    cluster.write('.launchignore', 'image');
    // The launcher's Python is in sight in the container, and must not take the place of the image's.
    cluster.write('env/bin/python3', '#!/bin/sh\necho outer Python');
    cluster.env.PATH = `${cluster.path('env/bin')}:${cluster.env.PATH}`;
    const run = cluster.launch(`${HOSTS} --sync --output result --container-command`, container, 'train.py');
    await run.waitFor(INSIDE, 3);

    expect((await cluster.launch('stacks last').exits(0)).stdout).toMatch(/ranks 0-2[^]*train\.py.* train/);
    resetConnections(cluster, 'worker-1');
    await run.waitFor('Resumed after');
    await cluster.signalLauncher('USR1');
    await run.waitFor('got USR1', 3);
    await cluster.signalLauncher('TERM');
    await run.exits(143);
    const {id} = await cluster.status();
    expect(cluster.read(`outputs/${id}/worker-0/result`)).toBe('savedsaved');
    expect(run.stderr).not.toContain('warning');
  });

  test('a killed launcher leaves nothing, also where the container has its own processes', async () => {
    const cluster = await useCluster({workers: 2, sharesHome: true});
    const plain = makeImage(cluster);
    cluster.write('daemon.sh', 'setsid sleep 1000 &\necho started\nsleep 1000');
    const ways = [
      ['worker-0', 'ssh2', plain],
      ['worker-1', 'openssh', plain.replace('exec', 'exec --pid')],
    ];
    const runs = ways.map(([host, transport, container]) => {
      const options = `--host ${host}:1 --name ${host} --transport ${transport} --heartbeat-timeout 5`;
      return cluster.launch(`${options} --container-command`, container, 'daemon.sh');
    });
    for (const run of runs) await run.waitFor('started');
    for (const host of cluster.workers) await cluster.signalLauncher('KILL', host);
    await expect.poll(() => cluster.processes()).toEqual([]);
    for (const host of cluster.workers) expect(cluster.asRoot(host, 'ls /tmp')).not.toContain('launch-');
  });

  test('check, exec and batch run there too, and a container that cannot start says why', async () => {
    const cluster = await useCluster({workers: 1});
    const container = makeImage(cluster);
    cluster.write('launch.yaml', `host: worker-0:1\ncontainer-command: ${container}`);
    cluster.write('tasks.yaml', '- {name: one, command: ls /in-image}');
    expect((await cluster.launch('exec ls /in-image').exits(0)).lines).toEqual(['worker-0: /in-image']);
    await cluster.launch('exec --container-command none ls /in-image').exits(2);
    expect((await cluster.launch('batch tasks.yaml').exits(0)).lines).toEqual(['[one] /in-image']);
    await cluster.launch('check --setup', 'ls /in-image').exits(0);

    const careless = container.replace(
      'exec',
      'exec --pid --no-init --writable-tmpfs --env XDG_CACHE_HOME=/cache',
    );
    const {stderr} = await cluster
      .launch('--input tasks.yaml --container-command', careless, 'true')
      .exits(0);
    expect(stderr).toMatch(/Add --init[^]*goes with the container/);

    const failed = await cluster.launch('--container-command', 'apptainer exec absent.sif', 'true').exits(69);
    expect(failed.stderr).toMatch(/worker-0: --container-command ended before[^]*\| FATAL.*absent\.sif/);
  });

  test('files that go with their container are never said to be safe', async () => {
    const cluster = await useCluster({workers: 1});
    const plain = makeImage(cluster);
    const ownHome = plain.replace('exec', `exec --contain --bind ${process.execPath}:/in-image`);
    cluster.write('launch.yaml', `host: worker-0:1\nremote-node: /in-image\ncontainer-command: ${ownHome}`);
    cluster.write('job.sh', 'touch made; echo ready; sleep 1000');

    const run = await cluster.launch('--input job.sh --outlive 1m job.sh').waitFor('ready');
    expect(run.stderr).toMatch(/goes with the container[^]*cannot take the ranks over/);
    expect((await cluster.launch('fetch last .').exits(69)).stderr).toContain('which no other can see');
    await cluster.signalLauncher('TERM');
    expect((await run.exits(143)).stderr).toContain('lost if its container has ended');
    expect((await cluster.status()).kept).toMatchObject([{host: 'worker-0', inContainer: true}]);
    expect((await cluster.launch('fetch last .').exits(69)).stderr).toContain('has gone with it');

    cluster.write('tasks.json', [{command: 'touch out.1 other; exit 1', outputs: 'out.*'}]);
    const {stderr} = await cluster.launch('batch tasks.json').exits(1);
    expect(stderr).toContain('goes with the container');
    expect(stderr).not.toContain('take the ranks over');
    expect((await cluster.status()).tasks[0].detail).toContain('but goes with its container');

    const options = `--input job.sh --outlive 1m --remote-node ${process.execPath} --container-command`;
    const inHome = await cluster
      .launch(options, plain.replace('exec', `exec --bind ${process.execPath}`), 'touch', 'made')
      .exits(0);
    expect(inHome.stderr).toContain('is kept');
    expect(inHome.stderr).not.toContain('container');
  });
});

test.skipIf(lacks('cluster'))('a runtime that hangs is ended at the timeout, and at Ctrl-C', async () => {
  const cluster = await useCluster({workers: 1});
  cluster.write('pull', '#!/bin/sh\ntrap "" TERM\nsleep 1000');
  const options = '--host worker-0:1 --container-command ./pull';
  const late = await cluster.launch(`${options} --transport openssh --connect-timeout 3 true`).exits(69);
  expect(late.stderr).toContain('Pull the image first');
  await expect.poll(() => cluster.processes()).toEqual([]);

  const run = cluster.launch(`${options} true`);
  await expect.poll(() => cluster.processes().join()).toContain('sleep 1000');
  await cluster.signalLauncher('INT');
  await run.exits(130);
  await expect.poll(() => cluster.processes()).toEqual([]);
});
