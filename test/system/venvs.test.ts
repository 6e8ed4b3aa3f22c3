import {describe, expect, test} from 'vitest';
import {TASKVINE_ENV, TORCH_ENV, lacks} from '../support/needs.ts';
import {useCluster} from '../support/use-cluster.ts';
import {makeVenv} from '../support/venvs.ts';

const HOSTS = '--host worker-0:1,worker-1:1';
const SYSTEM_PYTHON = '/usr/bin/python3';

describe.skipIf(lacks('cluster', 'torch', 'taskvine'))(
  'a venv on the private disk of the launch machine',
  () => {
    test('is never dropped in silence, and runs on the hosts once it is shipped', async () => {
      const cluster = await useCluster({workers: 2});
      cluster.env.PATH += `:${TASKVINE_ENV}/bin`;
      makeVenv(cluster, 'project/env', SYSTEM_PYTHON);
      cluster.write('project/.launchignore', 'env');
      cluster.write('project/plain.py', 'print("ran")');
      cluster.write('project/train.py', 'import sys, word\nprint(word.WORD, sys.prefix.rsplit("/", 1)[0])');
      cluster.write('project/tasks.yaml', '- {name: one, command: say-word, env-pack: env}');
      for (const host of ['head', 'worker-0']) await cluster.on(host, 'cp -a project /srv').exits(0);
      cluster.asRoot('head', 'rm -r project');
      const launch = (words: string) =>
        cluster.on('head', `cd /srv/project; PATH=$PWD/env/bin:$PATH launch ${words}`).exits(0);

      const lost = /worker-1: the active environment \/srv\/project\/env is missing.* \/usr\/bin\/python3/;
      expect((await launch(`${HOSTS} --sync plain.py`)).stderr).toMatch(lost);
      expect((await launch(`check ${HOSTS} --sync plain.py`)).stdout).toMatch(lost);
      for (const words of [`--python ${SYSTEM_PYTHON} plain.py`, 'hostname'])
        expect((await launch(`${HOSTS} --sync ${words}`)).stderr).not.toContain('warning');

      const shipped = await launch(`${HOSTS} --no-prefix --sync --env-pack env train.py`);
      expect(shipped.lines).toEqual(Array(2).fill('installed /home/trainer/.cache/launch/environments'));
      expect(shipped.stderr).not.toContain('warning');
      for (const engine of ['builtin', 'taskvine'])
        expect((await launch(`batch --engine ${engine} --host worker-1:1 --sync tasks.yaml`)).lines).toEqual([
          '[one] installed',
        ]);
    });

    test('needs a Python of its version on each host, wherever that is', async () => {
      const cluster = await useCluster({workers: 1});
      makeVenv(cluster, 'env', `${TORCH_ENV}/bin/python`);
      cluster.asRoot('worker-0', `mkdir /srv/moved; mount --bind ${TORCH_ENV} /srv/moved`);
      cluster.asRoot('worker-0', `mount -t tmpfs none ${TORCH_ENV}`);
      const launch = () => cluster.launch('--host worker-0:1 --no-prefix --env-pack env say-word');
      expect((await launch().exits(69)).stderr).toMatch(/needs Python 3\.12 .* has cpython-3\d+/);

      await cluster
        .on('worker-0', 'mkdir -p ~/.local/bin; ln -s /srv/moved/bin/python3.12 ~/.local/bin')
        .exits(0);
      const {lines, stderr} = await launch().exits(0);
      expect(lines).toEqual(['installed']);
      expect(stderr).not.toContain('Sent');
    });
  },
);
