import {expect} from 'vitest';
import {nvidiaSmi} from '../support/devices.ts';
import {until} from '../support/run.ts';
import {IDLE, TWO_HOSTS, test, waitForFile} from '../support/sandbox.ts';
import {closedPort, SshServer} from '../support/ssh-server.ts';
import {EVERY_ENDING, EVERY_ENDING_RESULTS} from '../support/tasks.ts';

const BATCH = `batch ${TWO_HOSTS}`;
const statesOf = ({tasks}) => tasks.map(({state}) => state);

test('each task ends with its reason, and one summary folds them', async ({box}) => {
  box.write('tasks.yaml', EVERY_ENDING);
  box.write('data/in.txt', 'x\n');
  const {stderr} = await box.launch(`${BATCH} --grace 1 --report report.json tasks.yaml`).exits(1);
  const {id, tasks} = JSON.parse(box.read('report.json'));
  expect(tasks).toMatchObject(EVERY_ENDING_RESULTS);
  expect(tasks[8].peakMemoryBytes).toBeGreaterThan(100 * 1024 ** 2);
  expect(tasks[7].runTimeSeconds).toBeGreaterThanOrEqual(1);
  expect(stderr).toMatch(/8 of 13 tasks did not succeed\n +exits: exited with code 3\n +\| why\n/);
  expect(box.has('hacked')).toBe(false);
  expect((await box.launch('status').exits(0)).stdout).toMatch(
    /5 succeeded, 8 failed[^]*hopeless +failed +[ab] +3 .*retries used up/,
  );
  expect((await box.launch(`logs ${id} --task reads --no-prefix`).exits(0)).stdout).toBe('x\n');
  expect((await box.launch('logs --task raeds').exits(2)).stderr).toContain('Did you mean reads?');
});

test('the failure of a batch is that of the first task to fail', async ({box}) => {
  box.write('tasks.json', [
    {name: 'exits', command: 'exit 3'},
    {name: 'crashes', command: 'kill -s SEGV $$'},
  ]);
  await box.launch('batch --transport local --host a:1 --report report.json tasks.json').exits(1);
  const {failure} = JSON.parse(box.read('report.json'));
  expect(failure).toMatchObject({kind: 'exit', message: 'exits: exited with code 3'});
});

test('tasks get devices of their own, within the selection', async ({box}) => {
  box.tool('nvidia-smi', nvidiaSmi(4));
  const hold = `echo $CUDA_VISIBLE_DEVICES; ${waitForFile('go')}`;
  box.write('tasks.json', [
    {command: hold, devices: 2},
    {command: hold},
    {command: `echo "none:\${CUDA_VISIBLE_DEVICES-unset}"`, devices: 0},
  ]);
  const run = await box
    .launch('batch --no-prefix --exclude localhost:1 tasks.json')
    .waitFor(/^(0,2|3|none:)$/, 3);
  box.write('go', '');
  expect((await run.exits(0)).lines).toEqual(['0,2', '3', 'none:']);
});

test('a task that no host could fit stops the batch before anything runs', async ({box}) => {
  box.write('wide.yaml', '- command: touch ran\n- command: touch ran\n  devices: 3');
  expect((await box.launch(`${BATCH} wide.yaml`).exits(2)).stderr).toContain(
    'wide.yaml:2: task "task-2" needs 3 devices, and no host has more than 2',
  );
  box.write('large.yaml', '- command: touch ran\n- {command: touch ran, memory: 900T}');
  expect((await box.launch(`${BATCH} large.yaml`).exits(2)).stderr).toContain(
    'large.yaml:2: task "task-2" needs 900T of memory',
  );
  box.write('call.yaml', '- function: model:score');
  expect((await box.launch(`${BATCH} call.yaml`).exits(2)).stderr).toContain('needs --engine taskvine');
  expect(box.has('ran')).toBe(false);
});

test('without TaskVine, it says how to install it', async ({box}) => {
  box.write('tasks.txt', 'true');
  box.tool('bare-python', 'exec python3 -S "$@"');
  const run = await box.launch('batch --engine taskvine --python bare-python tasks.txt').exits(2);
  expect(run.stderr).toContain('conda install -c conda-forge ndcctools');
});

test('a detached batch can be followed, stopped and resumed', async ({box}) => {
  box.write('tasks.txt', `echo one >> ran\n[ -e go ] || { echo waiting; ${IDLE}; }\necho three >> ran\n`);
  const id = (await box.launch('batch --detach --name sweep tasks.txt').exits(0)).stdout.trim();
  const follower = await box.launch('logs sweep --follow --task task-2').waitFor('[task-2] waiting');
  expect((await box.launch('batch --resume sweep').exits(2)).stderr).toContain('still running');
  await box.launch('stop sweep').exits(0);
  await follower.exits(0);
  const stopped = await box.status();
  expect([stopped.state, stopped.exitCode, statesOf(stopped)]).toEqual([
    'canceled',
    143,
    ['succeeded', 'canceled', 'canceled'],
  ]);

  box.write('go', '');
  box.write('tasks.txt', `echo zero >> ran\n${box.read('tasks.txt')}`);
  await box.launch('batch --resume sweep').exits(0);
  expect(await box.status()).toMatchObject({
    resumeOf: id,
    name: 'sweep',
    tasks: [{ranIn: null}, {ranIn: id}, {}, {}],
  });
  await box.launch('batch --resume', id).exits(0);
  expect(box.read('ran')).toBe('one\nzero\nthree\n');
  await box.launch('rerun last').exits(0);
  expect(box.read('ran').split('\n')).toHaveLength(7);
});

test('a task on a lost host runs again elsewhere, and spends no retry', async ({box}) => {
  box.write('tasks.txt', `[ $LAUNCH_ATTEMPT = 1 ] || { echo agent $PPID; ${IDLE}; }`);
  const run = await box.launch(`${BATCH} tasks.txt`).waitFor(/agent \d+\n/);
  process.kill(Number(/agent (\d+)/.exec(run.stdout)![1]), 'SIGKILL');
  await run.exits(0);
  expect((await box.status()).tasks).toMatchObject([{state: 'succeeded', attempts: 2}]);
});

test('it starts without a host that is down, unless --min-nodes needs it', async ({box}) => {
  const server = await SshServer.start(box);
  server.configure(`Host b\nPort ${await closedPort()}`);
  box.write('tasks.txt', 'true\ntrue\ntrue');
  expect((await box.launch(`batch ${server.options} tasks.txt`).exits(0)).stderr).toContain(
    'warning: b: connection refused',
  );
  await box.launch(`batch ${server.options} --min-nodes 2 tasks.txt`).exits(69);
});

test('a host that comes late joins in', async ({box}) => {
  box.tool('enter', `[ "$1" = a ] || ${waitForFile('booted')}; exec sh`);
  box.write(
    'tasks.yaml',
    `- {command: "touch $LAUNCH_HOST booted; ${waitForFile('b')}", matrix: {n: [1, 2, 3]}}`,
  );
  await box.launch('batch --hostfile hosts tasks.yaml --transport-command', 'enter {host}').exits(0);
  expect((await box.status()).tasks.map(({host}) => host)).toEqual(['a', 'a', 'b']);
});

test('tasks that name the same output each get a folder, which Ctrl-C does not lose', async ({box}) => {
  box.write(
    'tasks.yaml',
    `- {name: "a/{n}", command: "echo {n} > out; echo ready; [ {n} = 1 ] || sleep 1000", matrix: {n: [1, 2]}, outputs: out}`,
  );
  const run = await box.launch(`${BATCH} tasks.yaml`).waitFor('ready', 2);
  await until(async () => statesOf(await box.status())[0] === 'succeeded');
  run.kill('SIGINT');
  await run.exits(130);
  const {id} = await box.status();
  expect([1, 2].map(n => box.read(`outputs/${id}/a%2F${n}/out`))).toEqual(['1\n', '2\n']);
});

test('--timeout stops the whole batch', async ({box}) => {
  box.write('tasks.txt', 'sleep 1000\nsleep 1000');
  await box.launch('batch --timeout 1 tasks.txt').exits(124);
  expect(await box.status()).toMatchObject({state: 'timeout', tasks: [{reason: 'stopped'}, {attempts: 0}]});
});

test('a task that fills its own folder past its disk is stopped', async ({box}) => {
  box.write('tasks.yaml', '- {command: head -c 3000000 /dev/zero > big, disk: 1M, inputs: hosts}');
  await box.launch('batch tasks.yaml').exits(1);
  expect((await box.status()).tasks[0]).toMatchObject({
    reason: 'resources exceeded',
    detail: expect.stringContaining('of disk'),
  });
});

test("no value of a task's variables reaches the record", async ({box}) => {
  box.env.TOKEN = 'from-the-shell';
  box.write('tasks.yaml', '- {command: echo $KEY $TOKEN > seen, env: [KEY=from-the-file, TOKEN]}');
  await box.launch('batch tasks.yaml').exits(0);
  expect(box.read('seen')).toBe('from-the-file from-the-shell\n');
  await box.shell('grep -r from-the ../records').exits(1);
});
