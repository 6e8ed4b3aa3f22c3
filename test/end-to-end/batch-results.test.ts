import {existsSync, readdirSync, readFileSync, rmSync} from 'node:fs';
import {join} from 'node:path';
import {describe, expect} from 'vitest';
import {TASKVINE_ENV, lacks} from '../support/needs.ts';
import {until} from '../support/run.ts';
import {IDLE, TWO_HOSTS, test, waitForFile, type Sandbox} from '../support/sandbox.ts';

/** The texts of all the files that have this name, below any of the folders. */
function textsOf(name: string, ...folders: string[]) {
  return folders
    .flatMap(folder => readdirSync(folder, {recursive: true, withFileTypes: true}))
    .filter(entry => entry.isFile() && entry.name === name)
    .map(entry => readFileSync(join(entry.parentPath, name), 'utf8').trim())
    .sort();
}

const keptTexts = (name: string, {kept}) => textsOf(name, ...kept.map(({path}) => path).filter(existsSync));

const SWEEP_SCRIPT = `
import json, pathlib, sys
import helpers.scale
size = pathlib.Path("data/large.bin").stat().st_size
pathlib.Path("notes.txt").write_text("a task's")
here = pathlib.Path(__file__).resolve().parent
(here / "metrics.json").write_text(json.dumps([helpers.scale.BY * int(sys.argv[1]), size]))
pathlib.Path("results/score").write_text(sys.argv[1] + pathlib.Path("results/baseline").read_text())
`;

/** As on a busy host, TaskVine's monitor is held up before and after it first tells its child to go on. */
const LATE_MONITOR = `
#define _GNU_SOURCE
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>
static void lag(void) { for (clock_t end = clock() + CLOCKS_PER_SEC / 4; clock() < end;); }
int kill(pid_t pid, int number) {
  static int resumed;
  int isLate = number == SIGCONT && strstr(program_invocation_short_name, "monitor") && !resumed++;
  if (isLate) lag();
  int result = syscall(SYS_kill, pid, number);
  if (isLate) lag();
  return result;
}`;

for (const engine of ['builtin', 'taskvine']) {
  describe.skipIf(engine === 'taskvine' && lacks('taskvine'))(`the ${engine} engine`, () => {
    function batch(box: Sandbox, options: string) {
      if (engine === 'taskvine' && !box.env.CATALOG_HOST) {
        box.env.PATH = `${TASKVINE_ENV}/bin:${box.env.PATH}`;
        box.env.CATALOG_HOST = '127.0.0.1:9';
      }
      return box.launch(`batch --engine ${engine} ${TWO_HOSTS} --grace 1 ${options}`);
    }

    test("runs a plain sweep in a shared folder, and leaves the user's files alone", async ({box}) => {
      const own = {'metrics.json': 'old', 'notes.txt': 'mine', 'results/score': 'old'};
      for (const [name, text] of Object.entries(own)) box.write(name, text);
      box.write('sw.py', SWEEP_SCRIPT);
      box.write('helpers/scale.py', 'BY = 10');
      box.write('data/large.bin', Buffer.alloc(2_000_000));
      box.write('results/baseline', '!');
      const outputs = ['metrics.json', 'results/score'];
      box.write('tasks.json', [
        {name: 'n{n}', command: ['python3', 'sw.py', '{n}'], matrix: {n: [1, 2, 3]}, outputs},
        {name: 'idle', command: 'true', outputs},
      ]);
      expect((await batch(box, 'tasks.json').exits(1)).stderr).toContain('too large to copy: "data"');
      const status = await box.status();
      for (const n of [1, 2, 3]) {
        expect(JSON.parse(box.read(`outputs/${status.id}/n${n}/metrics.json`))).toEqual([10 * n, 2_000_000]);
        expect(box.read(`outputs/${status.id}/n${n}/results/score`)).toBe(`${n}!`);
      }
      expect(status.tasks[3]).toMatchObject({reason: 'output missing', detail: 'metrics.json'});
      for (const [name, text] of Object.entries(own)) expect(box.read(name)).toBe(text);
      expect(keptTexts('notes.txt', status)).toEqual(Array(3).fill("a task's"));
      expect(keptTexts('sw.py', status)).toEqual([]);
    });

    test('names --sync when a task misses its script, and that mends it', async ({box}) => {
      box.write('sw.py', 'open("out", "w")');
      box.write('tasks.yaml', '- {command: [python3, sw.py], inputs: hosts, outputs: out}');
      const {stderr} = await batch(box, 'tasks.yaml').exits(1);
      const {id} = await box.status();
      expect(stderr).toContain(`launch batch --resume ${id} --sync`);
      await batch(box, `--resume ${id} --sync`).exits(0);
      expect((await box.status()).kept).toEqual([]);
    });

    test('takes globs, and keeps what no output names, however an attempt ends', async ({box}) => {
      const write = 'echo $LAUNCH_TASK$LAUNCH_ATTEMPT > state';
      box.write('old.pt', 'of an earlier run');
      box.write('tasks.json', [
        {name: 'glob', command: 'mkdir -p a/b; echo 1 > a/b/x.pt; echo 2 > y.pt', outputs: '**/*.pt'},
        {name: 'none', command: write, outputs: '*.pt'},
        {name: 'retried', command: `${write}; [ $LAUNCH_ATTEMPT = 1 ]`, outputs: 'state', retries: 1},
        {name: 'slow', command: `${write}; sleep 1000`, outputs: '*.pt', timeout: '1s'},
        {name: 'failed', command: `${write}; exit 3`, outputs: 'state'},
      ]);
      const {stderr} = await batch(box, 'tasks.json').exits(1);
      const status = await box.status();
      const {id, tasks} = status;
      expect(tasks.map(({reason}) => reason)).toEqual([
        null,
        'output missing',
        null,
        'time limit',
        'exit code',
      ]);
      expect(readdirSync(tasks[0].outputs, {recursive: true}).sort()).toEqual([
        'a',
        'a/b',
        'a/b/x.pt',
        'y.pt',
      ]);
      expect(textsOf('state', box.path('outputs'))).toEqual(['failed0', 'retried1']);
      expect(keptTexts('state', status)).toEqual(['none0', 'retried0', 'slow0']);
      for (const text of [tasks[1].detail, tasks[3].detail, stderr])
        expect(text).toContain(`launch fetch ${id}`);
      await box.launch(`fetch ${id} .`).exits(0);
      expect(textsOf('state', box.path('outputs'))).toHaveLength(5);
      expect((await box.status()).kept).toEqual([]);
    });

    /** Two tasks finish while a file stands where the folder of their outputs belongs. */
    async function blockOutputs(box: Sandbox) {
      const command = `${waitForFile(box.path('go'))}; mkdir ck; echo {n} > ck/model; echo {n} >> ${box.path('../ran')}`;
      box.write('tasks.json', [{name: 'n{n}', command, matrix: {n: [1, 2]}, outputs: 'ck', retries: 1}]);
      const run = await batch(box, 'tasks.json').waitFor('2 tasks');
      await until(async () => (await box.status()).tasks.every(({state}) => state === 'running'));
      rmSync(box.path('outputs'), {recursive: true, force: true});
      box.write('outputs', '');
      box.write('go', '');
      const {stderr} = await run.exits(1);
      rmSync(box.path('outputs'));
      const status = await box.status();
      expect(stderr).toContain(`2 finished tasks wait on the hosts: launch fetch ${status.id}`);
      const detail = expect.stringContaining(`launch fetch ${status.id}`);
      expect(status.tasks).toMatchObject(Array(2).fill({reason: 'transfer failed', attempts: 1, detail}));
      expect(keptTexts('model', status)).toEqual(['1', '2']);
      return status.id;
    }

    test('keeps outputs that cannot be fetched, and --resume fetches them and runs nothing', async ({
      box,
    }) => {
      const id = await blockOutputs(box);
      await batch(box, `--resume ${id}`).exits(0);
      expect((await box.status()).tasks).toMatchObject(Array(2).fill({state: 'succeeded', ranIn: id}));
      expect([1, 2].map(n => box.read(`outputs/${id}/n${n}/ck/model`))).toEqual(['1\n', '2\n']);
      expect(box.read('../ran')).toHaveLength(4);
      expect((await box.status(id)).kept).toEqual([]);
    });

    test('does not run again a task whose outputs `launch fetch` has brought', async ({box}) => {
      const id = await blockOutputs(box);
      await box.launch(`fetch ${id}`).exits(0);
      expect(textsOf('model', box.path('outputs'))).toEqual(['1', '2']);
      await batch(box, `--resume ${id}`).exits(0);
      expect(box.read('../ran')).toHaveLength(4);
    });

    test('says so when it runs again a task whose outputs are gone', async ({box}) => {
      const id = await blockOutputs(box);
      for (const {path} of (await box.status()).kept) rmSync(path, {recursive: true});
      expect((await batch(box, `--resume ${id}`).exits(0)).stderr).toContain(
        'Running again what had finished',
      );
      expect(box.read('../ran')).toHaveLength(8);
    });

    test.for(['SIGKILL', 'SIGTERM'] as const)(
      'keeps what running tasks wrote, at %s',
      async (signal, {box}) => {
        const command = `mkdir ck; echo {n} > ck/model; echo {n} > other; touch ${box.path('../wrote-{n}')}; ${IDLE}`;
        box.write('tasks.json', [{command, matrix: {n: [1, 2]}, outputs: 'ck'}]);
        const run = batch(box, '--sync --output ck tasks.json');
        await until(() => box.has('../wrote-1') && box.has('../wrote-2'));
        await until(async () => (await box.status()).tasks.every(({state}) => state === 'running'));
        run.kill(signal);
        await run.ended;
        await expect.poll(() => box.processes(), {timeout: 15_000}).toEqual([]);
        const status = await box.status();
        expect(keptTexts('other', status)).toEqual(['1', '2']);
        await box.launch(`fetch ${status.id} .`).exits(0);
        for (const name of ['model', 'other']) expect(textsOf(name, box.path('outputs'))).toEqual(['1', '2']);
      },
    );

    test.runIf(engine === 'taskvine')('keeps what a function writes', async ({box}) => {
      box.write(
        'model.py',
        'def save(*names):\n    for name in names: open(name, "w").write(name)\n    return 7',
      );
      box.write('tasks.json', [
        {name: 'files', function: 'model:save', args: ['out', 'extra'], inputs: 'hosts', outputs: 'out'},
        {name: 'plain', function: 'model:save', args: ['stray']},
      ]);
      await batch(box, 'tasks.json').exits(0);
      const status = await box.status();
      expect(status.tasks.map(({result}) => result)).toEqual([7, 7]);
      expect(box.read(`outputs/${status.id}/files/out`)).toBe('out');
      const names = ['out', 'extra', 'stray', 'hosts', 'model.py'];
      expect(names.flatMap(name => keptTexts(name, status))).toEqual(['extra', 'stray']);
    });

    test.runIf(engine === 'taskvine' && !lacks('compiler'))(
      'sees the end of a task that is quicker than its monitor',
      async ({box}) => {
        box.write('late.c', LATE_MONITOR);
        await box.shell('cc -shared -fPIC -o late.so late.c').exits(0);
        box.env.LD_PRELOAD = box.path('late.so');
        box.write('tasks.json', [{command: 'exit 3', memory: '100M'}]);
        const {stderr} = await batch(box, '--env LD_PRELOAD --timeout 30 tasks.json').exits(1);
        expect(stderr).not.toContain('memory is not measured');
        expect((await box.status()).tasks).toMatchObject([{exitCode: 3}]);
      },
    );

    test.runIf(engine === 'taskvine')(
      "keeps every attempt's outputs that an outside worker sends",
      async ({box}) => {
        const command = 'mkdir ck; echo $LAUNCH_ATTEMPT > ck/model; [ $LAUNCH_ATTEMPT = 1 ]';
        box.write('password', 'open sesame');
        box.write('tasks.json', [{name: 'far', command, outputs: 'ck/*', retries: 1}]);
        const run = await batch(box, '--vine-no-workers --vine-password-file password tasks.json').waitFor(
          /password \S+ \d+\n/,
        );
        const port = /password \S+ (\d+)\n/.exec(run.stderr)![1];
        box.shell(`exec vine_worker --gpus 1 --single-shot -P password 127.0.0.1 ${port}`);
        await run.exits(0);
        const {id} = await box.status();
        expect(readdirSync(box.path(`outputs/${id}`))).toEqual(['far', 'far.attempt-0']);
        expect(textsOf('model', box.path('outputs'))).toEqual(['0', '1']);
      },
    );
  });
}

test('what a task wrote on a lost host stays there, and an empty folder does not', async ({box}) => {
  const first = `[ {n} = 2 ] || echo early > state; echo agent $PPID; ${IDLE}`;
  const command = `[ $LAUNCH_ATTEMPT = 1 ] || { ${first}; }; echo late > state`;
  box.write('tasks.json', [{command, matrix: {n: [1, 2]}, outputs: 'state'}]);
  const run = await box.launch('batch --transport local --host a:2 tasks.json').waitFor(/agent \d+\n/, 2);
  process.kill(Number(/agent (\d+)/.exec(run.stdout)![1]), 'SIGKILL');
  await run.exits(0);
  const status = await box.status();
  expect(status.kept).toHaveLength(1);
  expect(keptTexts('state', status)).toEqual(['early']);
  expect(textsOf('state', box.path('outputs'))).toEqual(['late', 'late']);
});

test('outputs that have come from a copy that tasks share are not kept there', async ({box}) => {
  box.write('tasks.json', [{command: 'echo > out-{n}', matrix: {n: [1, 2, 3]}, outputs: 'out-{n}'}]);
  await box.launch(`batch ${TWO_HOSTS} --sync tasks.json`).exits(0);
  expect((await box.status()).kept).toEqual([]);
  expect(readdirSync(join(box.env.HOME, '.cache/launch/copies'))).toEqual([]);
});

test('many folders that are kept take few closing lines', async ({box}) => {
  const matrix = {n: Array.from({length: 40}, (_, index) => index)};
  box.write('tasks.json', [{command: 'echo > out; echo > extra', matrix, outputs: 'out'}]);
  const {stderr} = await box.launch(`batch ${TWO_HOSTS} tasks.json`).exits(0);
  expect((await box.status()).kept).toHaveLength(40);
  expect(stderr.split('\n').length).toBeLessThan(20);
});
