import {appendFileSync, cpSync, readdirSync, utimesSync} from 'node:fs';
import {join} from 'node:path';
import {expect} from 'vitest';
import {nvidiaSmi} from '../support/devices.ts';
import {CHECKOUT} from '../support/folder.ts';
import {lacks} from '../support/needs.ts';
import {until} from '../support/run.ts';
import {IDLE, TWO_HOSTS, test, waitForFile} from '../support/sandbox.ts';

const journalOf = (id: string) => `../records/jobs/${id}/journal.jsonl`;

function changeLauncher(box, id: string, change: object) {
  const [first, ...rest] = box.read(journalOf(id)).split('\n');
  const header = JSON.parse(first);
  box.write(
    journalOf(id),
    [JSON.stringify({...header, launcher: {...header.launcher, ...change}}), ...rest].join('\n'),
  );
}

test('a failed job ends with one summary, and --report has the same answer', async ({box}) => {
  box.write(
    't.py',
    'import os, time\nprint("error rate 0")\nif os.environ["RANK"] == "2":\n    raise ValueError("bad shard")\ntime.sleep(1000)',
  );
  const {stderr} = await box.launch(`${TWO_HOSTS} --name bert --report report.json t.py`).exits(1);
  const summary = stderr.slice(stderr.search(/launch: Job \S+ failed/));
  expect(summary).toMatch(
    /rank 2 on b \(slot 0\) exited with code 1\n +\| Traceback[^]*\| ValueError: bad shard\n +ranks 0-1,3: stopped by launch\n +Log: .*rank-2.stderr\n$/,
  );
  const expected = {
    name: 'bert',
    state: 'failed',
    exitCode: 1,
    attempts: 1,
    failure: {kind: 'exception', host: 'b', rank: 2, message: 'ValueError: bad shard'},
  };
  expect(JSON.parse(box.read('report.json'))).toMatchObject(expected);
  expect(await box.status('bert')).toMatchObject(expected);
  expect((await box.launch('ps --json').exits(0)).json).toMatchObject([expected]);
});

test('a victim that ends first is not blamed', async ({box}) => {
  const script = `
    if [ $RANK = 0 ]; then echo "RuntimeError: Connection reset by peer" >&2; echo $$ > victim~; mv victim~ victim; exit 1; fi
    if [ $RANK = 3 ]; then ${waitForFile('victim')}; while kill -0 $(cat victim) 2>/dev/null; do sleep 0.1; done; sleep 0.3; exit 3; fi; ${IDLE}`;
  expect((await box.job(TWO_HOSTS, script).exits(3)).stderr).toContain('rank 0: connection reset');
});

test('--error-pattern names the cause, and means nothing in a job that succeeds', async ({box}) => {
  await box.job('--error-pattern FATAL.*', 'echo FATAL: no licence >&2; echo bye >&2; exit 4').exits(4);
  expect((await box.status()).failure.message).toBe('FATAL: no licence');
  expect((await box.job('-q --error-pattern FATAL', 'echo FATAL').exits(0)).stderr).toBe('');
});

test('a detached job can be listed, followed, stopped and cleaned', async ({box}) => {
  const {stdout} = await box
    .job(
      `${TWO_HOSTS} --detach --name long --env WORD=hello`,
      `echo $WORD $RANK; trap 'echo bye; exit' TERM; ${IDLE}`,
    )
    .exits(0);
  expect(stdout).toMatch(/^[\w-]+\n$/);
  const id = stdout.trim();
  expect((await box.launch('ps').exits(0)).stdout).toMatch(new RegExp(`${id} +running +- +4 .* long`));
  expect((await box.launch('status', id.slice(0, 7)).exits(0)).stdout).toMatch(
    /SILENT.*\n(.*\n){3}b +3 +1 +\d+ +running +- +\d+s/,
  );
  const follower = box.launch('logs long --follow --host b');
  const waiter = box.launch('wait long');
  const watcher = box.launch('status long --watch');
  await follower.waitFor('hello', 2);
  await watcher.waitFor('running');
  expect((await box.launch('clean long').exits(2)).stderr).toContain('still running');
  expect((await box.launch('clean --older-than 0').exits(0)).stdout).toBe('');

  await box.launch('stop long').exits(0);
  expect(
    box.processes().filter(({command}) => /sleep|rankrun-/.test(command.replaceAll(box.root, ''))),
  ).toEqual([]);
  await waiter.exits(143);
  expect((await follower.exits(0)).lines).toEqual([
    '[b:2] bye',
    '[b:2] hello 2',
    '[b:3] bye',
    '[b:3] hello 3',
  ]);
  expect((await watcher.exits(0)).stdout).toContain('canceled');
  expect((await box.launch('clean long --dry-run').exits(0)).stdout).toBe(`Would remove ${id}\n`);
  expect((await box.launch('clean --older-than 1h').exits(0)).stdout).toBe('');
  await box.launch('clean long').exits(0);
  await box.launch('status long').exits(2);
});

test('start-up errors of a detached job reach the caller', async ({box}) => {
  expect(await box.launch('--detach missing.py').exits(69)).toMatchObject({
    stdout: '',
    stderr: expect.stringContaining('missing.py'),
  });
  await box.launch('--detach --grace x true').exits(2);
});

test('logs keeps each attempt, and --follow goes through restarts', async ({box}) => {
  await box
    .job(
      '--detach --max-restarts 1',
      `echo try $LAUNCH_ATTEMPT; ${waitForFile('go')}; [ $LAUNCH_ATTEMPT = 1 ]`,
    )
    .exits(0);
  const follower = await box.launch('logs last -f --no-prefix').waitFor('try 0');
  box.write('go', '');
  expect((await follower.exits(0)).stdout).toBe('try 0\ntry 1\n');
  expect((await box.launch('logs last --attempt 0').exits(0)).stdout).toBe('[localhost:0] try 0\n');
  await box.launch('logs last --rank 5').exits(2);
});

test('rerun repeats the command in its folder, and names a value that it lacks', async ({box}) => {
  box.write('show.sh', 'echo $TOKEN $1');
  await box.shell('echo x:1 | launch --transport local --hostfile - --env TOKEN=one show.sh "a b"').exits(0);
  const {id} = await box.status();
  expect((await box.launch('rerun last').exits(2)).stderr).toContain('TOKEN');
  expect((await box.shell('cd / && TOKEN=two launch rerun last').exits(0)).stdout).toBe('[x:0] two a b\n');
  expect((await box.status()).rerunOf).toBe(id);
});

test('a second job on held devices is warned, until the first ends', async ({box}) => {
  box.tool('nvidia-smi', nvidiaSmi(4));
  const id = (await box.job('--detach --include localhost:0,1', IDLE).exits(0)).stdout.trim();
  // A job does not wait for the other records to be read, and so a short one can end unwarned.
  const second = box.job('--include localhost:1,2', waitForFile('warned'));
  await second.waitFor(`Job ${id} holds devices that this job uses too (localhost: 1)`);
  box.write('warned', '');
  await second.exits(0);
  expect((await box.job('--include localhost:2,3', 'true').exits(0)).stderr).not.toContain('holds');
  await box.launch('stop', id).exits(0);
  expect((await box.job('', 'true').exits(0)).stderr).not.toContain('holds');
});

test('records are private, and many jobs can write at once', async ({box}) => {
  await Promise.all(Array.from({length: 6}, () => box.launch('echo hi').exits(0)));
  expect((await box.launch('ps --json').exits(0)).json.map(({state}) => state)).toEqual(
    Array(6).fill('succeeded'),
  );
  expect((await box.launch('ps --json --limit 2').exits(0)).json).toHaveLength(2);
  expect((await box.shell('find ../records -perm -g+r -o -perm -o+r').exits(0)).stdout).toBe('');
});

test('the record opens whenever the launcher is killed', async ({box}) => {
  const jobs = () =>
    box.has('../records/jobs')
      ? readdirSync(box.path('../records/jobs')).filter(name => !name.startsWith('.'))
      : [];
  let seed = 7;
  for (let round = 0; round < 12; round++) {
    const run = box.job(`${TWO_HOSTS} --max-restarts 50`, 'seq 1000; exit 1');
    await until(() => jobs().length > round);
    await new Promise(resolve => setTimeout(resolve, (seed = (seed * 48_271) % 2_147_483_647) % 500));
    run.kill('SIGKILL');
    await run.ended;
  }
  appendFileSync(box.path(journalOf(jobs()[0])), '{"type":"ended","sta');
  const {json, stderr} = await box.launch('ps --json').exits(0);
  expect([json.map(({state}) => state), stderr]).toEqual([Array(12).fill('lost'), '']);
});

test.skipIf(lacks('linux'))(
  'a reused pid does not revive a job, and another machine’s job lives by its pulse',
  async ({box}) => {
    const run = await box.job('', `echo ready; ${IDLE}`).waitFor('ready');
    const {id} = await box.status();
    run.kill('SIGKILL');
    await run.ended;
    changeLauncher(box, id, {pid: process.pid});
    expect((await box.status()).state).toBe('lost');
    changeLauncher(box, id, {processSpace: 'another machine'});
    expect((await box.status()).state).not.toBe('lost');
    utimesSync(box.path(`../records/running/${id}`), 0, 0);
    expect((await box.status()).state).toBe('lost');
  },
);

test('a record of format version 1 opens whole', async ({box}) => {
  cpSync(join(CHECKOUT, 'test/fixtures/records/version-1'), box.env.LAUNCH_HOME, {recursive: true});
  expect(await box.status('bert')).toMatchObject({
    state: 'failed',
    exitCode: 1,
    attempts: 2,
    command: ['train.py', '--lr', '1e-3'],
    failure: {kind: 'exception', host: 'worker-1', rank: 2, message: 'ValueError: bad shard'},
    ranks: [{state: 'stopped'}, {state: 'stopped'}, {state: 'failed', host: 'worker-1', slot: 2}],
    earlierAttempts: [{attempt: 0, failure: {rank: 2}}],
  });
  expect((await box.launch('logs bert --rank 2 --attempt 0 --no-prefix').exits(0)).stdout).toBe(
    'attempt 0\n',
  );
  expect((await box.status('sweep')).tasks).toMatchObject([
    {name: 'lr-1e-3', state: 'succeeded', host: 'worker-1', attempts: 1},
    {name: 'lr-3e-4', state: 'failed', exitCode: 1, reason: 'exit code'},
  ]);
  expect((await box.launch('logs sweep --task lr-3e-4').exits(0)).stdout).toBe('[lr-3e-4] 3e-4\n');
});

test('so does one of a job that a second launcher has taken over', async ({box}) => {
  cpSync(join(CHECKOUT, 'test/fixtures/records/version-1-attached'), box.env.LAUNCH_HOME, {recursive: true});
  const {id, ...status} = await box.status('week');
  expect(status).toMatchObject({
    state: 'failed',
    exitCode: 3,
    launcher: {host: 'login-1'},
    ranks: [{state: 'stopped'}, {state: 'failed', exitCode: 3}],
  });
  expect((await box.launch('logs week --rank 1 --no-prefix').exits(0)).stdout).toBe('attended\nunattended\n');

  // A launcher that was replaced has no say.
  const lines = box.read(journalOf(id)).split('\n');
  const stale = {type: 'ended', state: 'canceled', exitCode: 143, leftovers: [], at: 0};
  lines.splice(lines.findIndex(line => line.includes('"attached"')) + 1, 0, JSON.stringify(stale));
  box.write(journalOf(id), lines.join('\n'));
  expect((await box.status('week')).exitCode).toBe(3);
});

test('a record from a later release, or a damaged one, is named and hides no other', async ({box}) => {
  await box.launch('true').exits(0);
  box.write(journalOf('00000000-aaaa'), {type: 'created', version: 99});
  box.write(journalOf('00000000-bbbb'), 'garbage');
  const {json, stderr} = await box.launch('ps --json').exits(0);
  expect(json).toHaveLength(1);
  expect(stderr).toMatch(/damaged[^]*format version 99/);
  await box.launch('clean 00000000-b').exits(0);
});

test('terminal codes in a record do not reach the terminal', async ({box}) => {
  cpSync(join(CHECKOUT, 'test/fixtures/records/version-1'), box.env.LAUNCH_HOME, {recursive: true});
  const {id} = await box.status('bert');
  box.write(journalOf(id), box.read(journalOf(id)).replaceAll('bad shard', 'bad \u009b2Jshard'));
  for (const run of [box.launch('status bert'), box.launch('wait bert')]) {
    const {stdout, stderr} = await run.ended;
    expect(stdout + stderr).toContain('bad shard');
    expect(stdout + stderr).not.toContain('\u009b');
  }
});
