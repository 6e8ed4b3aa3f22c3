import {existsSync, readdirSync, readFileSync, rmSync, utimesSync} from 'node:fs';
import {describe, expect} from 'vitest';
import {lacks} from '../support/needs.ts';
import {IDLE, TWO_HOSTS, test, waitForFile, type Sandbox} from '../support/sandbox.ts';

const CACHE = '../home/.cache/launch';
const SAVES = 'mkdir -p checkpoints; [ $RANK != 0 ] || printf weights > checkpoints/model.pt';

/** A job whose only checkpoint is not fetched. */
async function strand(box: Sandbox) {
  const run = await box.job(`${TWO_HOSTS} --sync --output checkpoint`, SAVES).exits(0);
  const {id, kept} = await box.status();
  return {run, id, kept, model: `${kept[0].path}/checkpoints/model.pt`};
}

test('a mistyped --output loses nothing, and every ending says where it is', async ({box}) => {
  const {run, id, kept, model} = await strand(box);
  expect(kept).toEqual([{host: 'a', path: expect.stringContaining(`copies/${id}@a`), bytes: 7}]);
  expect(readFileSync(model, 'utf8')).toBe('weights');
  expect(run.stderr).toContain('The output checkpoint is missing on a,b');
  const wait = await box.launch('wait last').exits(0);
  const status = await box.launch('status last').exits(0);
  for (const text of [run.stderr, wait.stderr, status.stdout]) {
    expect(text).toContain(`a:${kept[0].path} (7B)`);
    expect(text).toContain(`launch fetch ${id} .`);
  }
  await box.launch(`fetch ${id} .`).exits(0);
  expect(box.read(`outputs/${id}/a/checkpoints/model.pt`)).toBe('weights');
  expect([(await box.status()).kept, existsSync(kept[0].path)]).toEqual([[], false]);
});

test('an output that only rank 0 writes is normal, and caches of Python are not worth keeping', async ({
  box,
}) => {
  const script = `${SAVES}; [ $RANK = 0 ] || rmdir checkpoints; mkdir -p __pycache__; touch __pycache__/a.pyc`;
  const {stderr} = await box
    .job('--transport local --host a:1,b:1 --sync --output checkpoints', script)
    .exits(0);
  expect(stderr).not.toMatch(/warning|kept/);
  expect([(await box.status()).kept, readdirSync(box.path(`${CACHE}/copies`))]).toEqual([[], []]);
});

test('what --setup made on a host where nothing ran is not kept', async ({box}) => {
  await box.launch('check --sync', '--setup=touch made', 'true').exits(0);
  await box
    .launch('--transport local --host a:1,b:1 --spares 1 --sync', '--setup=touch made', 'rm', 'made')
    .exits(0);
  expect(readdirSync(box.path(`${CACHE}/copies`))).toEqual([]);
});

describe('clean', () => {
  test('passes over what was never fetched, and names it', async ({box}) => {
    const {id, model} = await strand(box);
    expect((await box.launch('clean --caches').exits(0)).stdout).toContain(`Kept what job ${id} wrote: 7B`);
    expect((await box.launch('clean --older-than 0').exits(0)).stderr).toContain(`Job ${id} stays`);
    for (const line of ['--caches --force', '--older-than 0 --force', id])
      expect((await box.launch(`clean --dry-run ${line}`).exits(0)).stdout).toContain('Would remove what');
    expect([existsSync(model), (await box.status()).kept.length]).toEqual([true, 1]);
  });

  test.for(['last', '--older-than 0 --force'])(
    '%s removes it with the record, and says so',
    async (line, {box}) => {
      const {id, kept} = await strand(box);
      const {stdout} = await box.launch(`clean ${line}`).exits(0);
      expect(stdout).toMatch(new RegExp(`^Removed what ${id} wrote: 7B on a\nRemoved ${id}\n$`));
      expect(existsSync(kept[0].path)).toBe(false);
    },
  );

  test('--caches --force removes it, and the record no longer names it', async ({box}) => {
    const {model} = await strand(box);
    await box.launch('clean --caches --force').exits(0);
    expect([existsSync(model), (await box.status()).kept]).toEqual([false, []]);
  });

  test('only warns of a host that is out of reach', async ({box}) => {
    box.write('link.sh', '[ -e cut ] && exit 255; shift; exec "$@"');
    box.write('save.sh', SAVES);
    const link = `--transport-command=sh ${box.path('link.sh')} {host}`;
    await box.launch('--host a:1 --sync --connect-timeout 1', link, 'save.sh').exits(0);
    const {id, kept} = await box.status();
    box.write('cut', '');
    const {stdout, stderr} = await box.launch('clean last').exits(0);
    expect([stdout, existsSync(kept[0].path)]).toEqual([`Removed ${id}\n`, true]);
    expect(stderr).toContain('stays there');
  });

  test('warns of a copy in a cache that the host no longer uses', async ({box}) => {
    const {model} = await strand(box);
    box.env.XDG_CACHE_HOME = box.path('../moved');
    expect((await box.launch('clean last').exits(0)).stderr).toMatch(/no longer uses[^]*stays there/);
    expect(existsSync(model)).toBe(true);
  });

  test('--caches keeps a copy of the first release, which has no manifest', async ({box}) => {
    box.write(`${CACHE}/copies/my2ukioa-yzs4@a/ck/model.pt`, 'weights');
    expect((await box.launch('clean --caches').exits(0)).stdout).toContain(
      'Kept what job my2ukioa-yzs4 wrote',
    );
    expect(box.read(`${CACHE}/copies/my2ukioa-yzs4@a/ck/model.pt`)).toBe('weights');
  });
});

describe.skipIf(lacks('linux'))('while a job runs, clean --caches --force', () => {
  test('spares it under any name of the host, with no record of it, and its spare too', async ({box}) => {
    box.write('data', 'shipped');
    const script = `cat data; echo; [ $LAUNCH_ATTEMPT = 1 ] || { ${IDLE}; }`;
    const run = await box
      .job('--transport local --host a:1,b:1 --spares 1 --max-restarts 1 --sync', script)
      .waitFor('[a:0] shipped');
    const elsewhere = 'LAUNCH_HOME=$PWD/../other launch clean --caches --force --transport local --host c';
    expect((await box.shell(elsewhere).exits(69)).stderr).toContain(
      `job ${(await box.status()).id} is running`,
    );
    process.kill(await box.agentOf(0), 'SIGTERM');
    expect((await run.exits(0)).lines).toContain('[b:0] shipped');
  });

  test('spares it during its set-up', async ({box}) => {
    const setup = `--setup=touch ${box.path('setting-up')}; ${waitForFile(box.path('go'))}`;
    box.write('data', 'shipped');
    const run = box.launch('--sync', setup, 'cat', 'data');
    await expect.poll(() => box.has('setting-up')).toBe(true);
    await box.launch('clean --caches --force').exits(69);
    box.write('go', '');
    expect((await run.exits(0)).stdout).toContain('shipped');
  });

  test('goes by the pulse of an agent on another host with the same home', async ({box}) => {
    const agent = `${CACHE}/in-use/7-abc`;
    box.write(`${agent}/.pulse`, {processSpace: 'another host', pid: 7, startTime: 1});
    box.write(`${agent}/@copies%2Fmy2ukioa-yzs4%40b`, '');
    expect((await box.launch('clean --caches').exits(69)).stderr).toContain('job my2ukioa-yzs4 is running');
    const longAgo = new Date(Date.now() - 600_000);
    utimesSync(box.path(`${agent}/.pulse`), longAgo, longAgo);
    await box.launch('clean --caches').exits(0);
    expect(box.has(agent)).toBe(false);
  });
});

test.skipIf(lacks('linux'))('a lost job names its copies, with no --output', async ({box}) => {
  const run = await box.job('--sync', `printf weights > model.pt; echo saved; ${IDLE}`).waitFor('saved');
  await box.agentOf(0);
  expect((await box.status()).kept).toEqual([]);
  run.kill('SIGKILL');
  await expect.poll(() => box.processes()).toEqual([]);
  const {id, kept} = await box.status();
  expect(kept).toEqual([{host: 'localhost', path: expect.any(String), bytes: null}]);
  expect(readFileSync(`${kept[0].path}/model.pt`, 'utf8')).toBe('weights');
  expect((await box.launch('wait last').exits(69)).stderr).toContain(kept[0].path);
  await box.launch('clean --older-than 0').exits(0);
  rmSync(box.path('hosts'));
  await box.launch(`fetch ${id}`).exits(0);
  expect(box.read(`outputs/${id}/localhost/model.pt`)).toBe('weights');
});
