import {mkdtempSync, rmSync} from 'node:fs';
import {tmpdir} from 'node:os';
import {join} from 'node:path';
import {beforeAll, describe, expect} from 'vitest';
import {CHECKOUT} from '../support/folder.ts';
import {activateTorch, lacks} from '../support/needs.ts';
import {Run} from '../support/run.ts';
import {test} from '../support/sandbox.ts';
import {SshServer} from '../support/ssh-server.ts';
import {useCluster} from '../support/use-cluster.ts';

// A copy is packed, as packing rebuilds dist/, which the other tests are running from.
const COPY = `
mkdir source && (cd "$CHECKOUT" && git ls-files -z --cached --others --exclude-standard | tar -c --null -T - --ignore-failed-read) | tar -x -C source`;

const SOURCES = {
  'a tarball': 'package=$TARBALL',
  'a git URL': `${COPY}; (cd source && git init -q && git add . && git -c user.name=test -c user.email=test@localhost commit -qm copy); package=git+file://$PWD/source`,
};

let tarball = '';

const runIn = (cwd: string, script: string) =>
  new Run(['bash', '--norc', '-ec', script], {cwd, env: {...process.env, CHECKOUT, TARBALL: tarball}}).exits(
    0,
  );

beforeAll(async () => {
  if (lacks('packaging')) return undefined;
  const folder = mkdtempSync(join(tmpdir(), 'rankrun-tarball-'));
  const pack = 'ln -s "$CHECKOUT/node_modules" source; (cd source && npm pack); mv source/*.tgz rankrun.tgz';
  await runIn(folder, `${COPY}\n${pack}; rm -rf source`);
  tarball = join(folder, 'rankrun.tgz');
  return () => rmSync(folder, {recursive: true});
}, 400_000);

describe.skipIf(lacks('packaging', 'openssh'))('installed outside the checkout', () => {
  test.for(Object.entries(SOURCES))(
    'from %s, launch runs a job over SSH',
    {timeout: 400_000},
    async ([, prepare], {box}) => {
      const script = `${prepare}\nmkdir user; npm install --prefix user --no-audit --no-fund "$package"; rm -rf source`;
      await runIn(box.dir, script);
      const server = await SshServer.start(box);
      const run = await box
        .shell(
          `user/node_modules/.bin/launch ${server.options} user/node_modules/rankrun/examples/allreduce.py`,
        )
        .exits(0);
      expect([run.lines.length, server.logins]).toEqual([4, 2]);
    },
  );

  test('a fresh clone can be put on the PATH', {timeout: 400_000}, async ({box}) => {
    const script = `${COPY}\ncd source; npm install --global --prefix ../user --no-audit --no-fund .`;
    await runIn(box.dir, script);
    const run = await box.shell('user/bin/launch --no-prefix --no-python echo ready').exits(0);
    expect(run.lines).toEqual(['ready']);
  });
});

const CONSUMER = `
import {launch, UsageError, type JobStatus, type LaunchOptions} from 'rankrun';

const options: LaunchOptions = {script: 'examples/torch_allreduce.py', hostfile: 'hosts', include: 'worker-0@worker-1:0,2'};
const job = launch({...options, signal: new AbortController().signal});
for await (const event of job.events) {
  if (event.type === 'output' && event.stream === 'stdout') console.log(event.host, event.rank, event.text);
}
const status: JobStatus = await job.result;
console.log(status.state, new UsageError('') instanceof Error);

export function misuse(): void {
  // @ts-expect-error: the option is nprocPerNode.
  launch({script: 'train.py', nproc: 2});
  // @ts-expect-error: a switch is a boolean.
  launch({script: 'train.py', sync: 3});
  // @ts-expect-error: a job needs a script.
  launch({hostfile: 'hosts'});
}`;

describe.skipIf(lacks('packaging', 'cluster', 'torch'))('the library, installed out of a tarball,', () => {
  test(
    'type-checks in a strict program, and completes an all-reduce on real sshd hosts',
    {timeout: 400_000},
    async ({box}) => {
      const cluster = await useCluster({workers: 2});
      activateTorch(cluster);
      box.write('user/package.json', '{"type": "module"}');
      box.write('user/train.ts', CONSUMER);
      const compile = '"$CHECKOUT/node_modules/.bin/tsc" --strict --module nodenext --target es2022 train.ts';
      const install = `cd user; npm install --no-audit --no-fund "$TARBALL"; ${compile}`;
      await runIn(box.dir, `${install}; cp -r . '${cluster.path('user')}'`);
      const {lines, stderr} = await cluster.on('head', 'node user/train.js').exits(0);
      const ranks = [0, 1, 2, 3, 4, 5].map(
        rank => `worker-${rank >> 2} ${rank} rank ${rank} of 6: the ranks add up to 15`,
      );
      expect([lines, stderr]).toEqual([['succeeded true', ...ranks], '']);
    },
  );
});
