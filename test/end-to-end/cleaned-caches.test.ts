import {rmSync} from 'node:fs';
import {describe, expect} from 'vitest';
import {test, type Sandbox} from '../support/sandbox.ts';
import {makeVenv} from '../support/venvs.ts';

const OWN = {'env-pack': '../env'};
const DELETE_VENV = 'rm -rf "$VIRTUAL_ENV"';
const DELETE_CACHE = 'rm -rf ~/.cache/launch';
/** As a running program does that writes a log by its full path. */
const REMAKE_COPY = 'rm -rf "$PWD"; mkdir -p "$PWD/logs"; echo kept >"$PWD/logs/made"';

function batch(box: Sandbox, options: string, tasks: object[], setup = 'true') {
  makeVenv(box, '../env');
  box.write('tasks.json', tasks);
  return box.launch(`batch --transport local --no-prefix ${options} --setup`, setup, 'tasks.json');
}

describe('in the middle of a batch', () => {
  test.for([
    ["the batch's venv", '--env-pack ../env', {}, DELETE_VENV],
    ["a venv's pyvenv.cfg", '--env-pack ../env', {}, 'rm "$VIRTUAL_ENV/pyvenv.cfg"'],
    ["a task's venv", '', OWN, DELETE_VENV],
    ['the whole cache', '--sync --env-pack ../env', {}, DELETE_CACHE],
    ["the whole cache, with a task's venv in it,", '--sync', OWN, DELETE_CACHE],
  ] as const)('%s is made anew, once, when it is gone', async ([, options, key, damage], {box}) => {
    // The damage takes both slots, so the two tasks after it find the loss together.
    const tasks = [
      {command: damage, devices: 2, ...key},
      ...[1, 2].map(() => ({command: 'say-word', devices: 1, ...key})),
    ];
    const {stdout, stderr} = await batch(box, `--host a:2 ${options}`, tasks).exits(0);
    expect(stdout.match(/installed/g)).toHaveLength(2);
    expect(stderr.match(/It is (set up anew|sent again)/g)).toHaveLength(1);
    expect(stderr.match(/Task \S+ exited 0 on a, but check its result/g)).toHaveLength(1);
    expect(stderr).toMatch(/3 tasks succeeded\.\s+Check the results of task-1:/);
    expect((await box.status()).tasks).toMatchObject([
      {detail: expect.stringContaining('check its result')},
      {attempts: 1, detail: null},
      {attempts: 1, detail: null},
    ]);
  });

  test('a copy whose folder a task has made again is filled, and keeps what is in it', async ({box}) => {
    box.write('shipped', 'shipped\n');
    box.write('logs/made', 'replaced\n');
    const tasks = [{command: REMAKE_COPY}, {command: 'cat shipped logs/made generated'}];
    const {stdout} = await batch(box, '--host a:1 --sync', tasks, 'echo set up >generated').exits(0);
    expect(stdout).toContain('shipped\nkept\nset up\n');
  });

  test('tasks and --setup may use up all the shipped files', async ({box}) => {
    const tasks = [{command: 'rm -r ./*'}, {command: 'test -z "$(ls)"'}];
    const {stderr} = await batch(box, '--host a:1 --sync', tasks, 'rm tasks.json').exits(0);
    expect(stderr).not.toContain('warning');
  });

  test('a task that fails after the loss spends no retry, and only its last outputs come back', async ({
    box,
  }) => {
    const command = `echo $LAUNCH_ATTEMPT >out-$LAUNCH_ATTEMPT; [ $LAUNCH_ATTEMPT = 1 ] || ${DELETE_VENV}; say-word`;
    await batch(box, '--host a:1 --env-pack ../env', [{command, outputs: ['out-*']}]).exits(0);
    const [{attempts, outputs}] = (await box.status()).tasks;
    expect([attempts, (await box.shell(`ls ${outputs}`).exits(0)).lines]).toEqual([2, ['out-1']]);
  });

  test('a task that always deletes its venv is given up', async ({box}) => {
    await batch(box, '--host a:1 --env-pack ../env', [{command: `${DELETE_VENV}; exit 3`}]).exits(1);
    expect((await box.status()).tasks).toMatchObject([{attempts: 5, reason: 'exit code', exitCode: 3}]);
  });

  test('no task starts in a venv that has gone again during its --setup', async ({box}) => {
    const setup = `if [ -e again ]; then rm again; ${DELETE_VENV}; fi`;
    const tasks = [{command: `${DELETE_VENV}; touch again`}, {command: 'say-word || echo astray'}];
    const {stdout} = await batch(box, '--host a:1 --env-pack ../env', tasks, setup).exits(0);
    expect(stdout).toContain('installed');
    expect(stdout).not.toContain('astray');
  });
});

describe('a host that cannot be set up anew', () => {
  const GREET = {command: 'echo $GREETING $(say-word) on $LAUNCH_HOST'};
  const BREAK = {command: `${DELETE_VENV}; touch broken`};
  const setupThat = (onFailure: string) =>
    `if [ -e broken ]; then ${onFailure}; echo no licence >&2; exit 1; fi; export GREETING=hello`;

  test('comes back once it can, and no task has failed for it', async ({box}) => {
    const options = '--host a:1 --env-pack ../env';
    const {stdout, stderr} = await batch(box, options, [BREAK, GREET, GREET], setupThat('rm broken')).exits(
      0,
    );
    expect(stdout.match(/hello installed/g)).toHaveLength(2);
    expect(stderr).toMatch(/a takes no tasks until it can be set up[^]*no licence[^]*a is set up again/);
    expect((await box.status()).tasks.map(({attempts}) => attempts)).toEqual([1, 1, 1]);
  });

  test('leaves the queue to the other hosts', async ({box}) => {
    // Host b is busy until a has failed. Each has a copy of its own, and a loses its.
    const marks = box.path('../marks');
    const setup = `if [ -e ${marks}/broken ]; then touch ${marks}/failed; exit 1; fi`;
    const tasks = [
      {command: `mkdir ${marks}; touch ${marks}/broken; rm -rf "$PWD"`},
      {command: `until [ -e ${marks}/failed ]; do sleep 0.05; done`},
      ...[1, 2, 3].map(() => ({command: 'true'})),
    ];
    await batch(box, '--host a:1,b:1 --min-nodes 2 --sync', tasks, setup).exits(0);
    const [, busy, ...rest] = (await box.status()).tasks;
    expect(rest).toMatchObject(Array(3).fill({host: busy.host, attempts: 1}));
  });

  test("rests too if it is a task's own venv that finds no room", async ({box}) => {
    const folder = box.path('../home/.cache/launch/environments');
    const tasks = [`rm -rf ${folder}; touch ${folder}`, 'say-word'].map(command => ({command, ...OWN}));
    const run = await batch(box, '--host a:1', tasks).waitFor('takes no tasks');
    rmSync(folder);
    expect((await run.exits(0)).stdout).toContain('installed');
    expect((await box.status()).tasks[1].attempts).toBe(1);
  });

  test('is not waited for without end', async ({box}) => {
    const options = '--host a:1 --env-pack ../env --connect-timeout 3';
    await batch(box, options, [BREAK, GREET], setupThat('true')).exits(1);
    expect((await box.status()).tasks[1]).toMatchObject({reason: 'host lost', attempts: 0});
  });

  test('does not hold up a stop', async ({box}) => {
    const options = '--host a:1 --env-pack ../env --wait-for-hosts 1h';
    const run = await batch(box, options, [BREAK, GREET], setupThat('true')).waitFor('takes no tasks');
    run.kill('SIGINT');
    await run.exits(130);
    expect((await box.status()).tasks[1]).toMatchObject({state: 'canceled', attempts: 0});
  });
});

test('a restart fills a copy whose folder a rank has made again', async ({box}) => {
  box.write('shipped', 'shipped\n');
  const script = `[ $LAUNCH_ATTEMPT = 1 ] || { ${REMAKE_COPY}; exit 3; }; cat shipped logs/made`;
  const {lines} = await box.job('--sync --max-restarts 1 --no-prefix', script).exits(0);
  expect(lines).toEqual(['kept', 'shipped']);
});
