import {readFileSync, readdirSync, rmSync} from 'node:fs';
import {expect} from 'vitest';
import {IDLE, test, waitForFile, type Sandbox} from '../support/sandbox.ts';

const CACHE = '../home/.cache/launch';
const namesIn = (box: Sandbox, folder: string) => readdirSync(box.path(`${CACHE}/${folder}`));
const ONCE = `[ $LAUNCH_ATTEMPT = 1 ] || { echo idle; ${IDLE}; }`;

test('an edit or a deletion after the start does not shut out a host that has lost its cache', async ({
  box,
}) => {
  box.write('edited', 'first');
  box.write('deleted', 'second');
  const run = await box
    .job('--sync --max-restarts 1 --no-prefix', `echo $(cat edited) $(cat deleted); ${ONCE}`)
    .waitFor('idle');
  const agent = await box.agentOf(0);
  box.write('edited', 'later');
  rmSync(box.path('deleted'));
  rmSync(box.path(CACHE), {recursive: true});
  process.kill(agent, 'SIGKILL');
  expect((await run.exits(0)).stdout).toBe('first second\nidle\nfirst second\n');
});

test('a job goes on in the copy that its agent released as it ended', async ({box}) => {
  box.write('data', 'shipped');
  const run = await box
    .job(
      '--sync --max-restarts 1 --no-prefix --heartbeat-timeout 3',
      `echo $(cat data) $(cat mark 2>/dev/null); echo kept > mark; ${ONCE}`,
    )
    .waitFor('idle');
  run.kill('SIGSTOP');
  await expect.poll(() => namesIn(box, `copies/${namesIn(box, 'copies').join()}`)).toEqual(['mark']);
  run.kill('SIGCONT');
  expect((await run.exits(0)).stdout).toBe('shipped\nidle\nshipped kept\n');
  expect(namesIn(box, 'copies')).toHaveLength(1);
});

test('when the launcher dies, only what was made stays in the copy', async ({box}) => {
  const run = await box.job('--sync --no-prefix', `echo saved > model; pwd; ${IDLE}`).waitFor(/copies.*\n/);
  run.kill('SIGKILL');
  await expect.poll(() => box.processes()).toEqual([]);
  expect(readdirSync(run.stdout.trim())).toEqual(['model']);
  expect(readFileSync(`${run.stdout.trim()}/model`, 'utf8')).toBe('saved\n');
});

test('an unchanged file is not read again, and an edit that keeps its size and time is seen', async ({
  box,
}) => {
  box.write('data', 'one\n');
  const run = async () => (await box.launch('--sync --no-prefix cat data').exits(0)).stdout;
  const readIndex = () =>
    box.read(`${CACHE}/store/${namesIn(box, 'store').find(name => name.endsWith('.index'))}`);
  // A file that has only just been written is not trusted to the index.
  await expect.poll(async () => (await run()) && readIndex()).toMatch(/"data","[^"]/);
  const stored = namesIn(box, 'store');
  await run();
  expect(namesIn(box, 'store')).toEqual(stored);
  await box.shell('cp -p data ../time; echo two > data; touch -r ../time data').exits(0);
  expect(await run()).toBe('two\n');
});

test('LAUNCH_CACHE_LIMIT bounds the cache, and what does not fit is shipped all the same', async ({box}) => {
  box.write('large', Buffer.alloc(50_000, 'x'));
  box.env.LAUNCH_CACHE_LIMIT = '10K';
  expect((await box.job('--sync --no-prefix', 'wc -c < large; echo saved > model').exits(0)).stdout).toBe(
    '50000\n',
  );
  const found = await box.shell(`find ${CACHE} -type f -size +10k; cat ${CACHE}/copies/*/model`).exits(0);
  expect(found.stdout).toBe('saved\n');
  box.env.LAUNCH_CACHE_LIMIT = 'lots';
  expect((await box.launch('--sync true').exits(2)).stderr).toContain('LAUNCH_CACHE_LIMIT must be a size');
});

test.for(['/dev/null', '/proc/none/deeper'])(
  'a cache that cannot be in %s is in TMPDIR',
  async (place, {box}) => {
    box.env.XDG_CACHE_HOME = place;
    const {stdout} = await box.job('--sync --no-prefix', 'pwd').exits(0);
    expect(stdout).toContain(`${box.env.TMPDIR}/launch-cache-`);
  },
);

test('a task whose working folder is gone says so', async ({box}) => {
  box.write('tasks.txt', 'rm -rf "$PWD"\ntrue\n');
  box.write('shared/file', '');
  const {stdout, stderr} = await box
    .launch('batch --transport local --host a:1 --workdir shared tasks.txt')
    .exits(1);
  expect(stdout + stderr).toMatch(/its working folder \S+ is gone/);
});

test('a host whose copy is deleted gets the last snapshot in a new one', async ({box}) => {
  const script = `
    if [ $LAUNCH_ATTEMPT = 1 ]; then echo ck/*; exit; fi
    mkdir ck; echo $RANK > part; mv part ck/shard-$RANK
    if [ $RANK = 1 ]; then ${waitForFile(`${box.root}/purge`)}; rm -rf "$PWD"; exit 3; fi
    ${IDLE}`;
  const options = '--sync --checkpoint ck --checkpoint-interval 1s --max-restarts 1 --verbose --no-prefix';
  const run = box.job(`--transport local --host a:1,b:1 ${options}`, script);
  await run.waitFor('Took a snapshot of ck (2 files');
  box.write('../purge', '');
  expect((await run.exits(0)).lines).toEqual(Array(2).fill('ck/shard-0 ck/shard-1'));
});
