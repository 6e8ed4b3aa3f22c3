import {describe, expect} from 'vitest';
import {LOGGERS_ENV, TORCH_ENV, lacks} from '../support/needs.ts';
import {test, type Sandbox} from '../support/sandbox.ts';

/** Runs a Python script, and returns the summary with the failure. */
async function run(box: Sandbox, options: string, script: string, code = 1) {
  box.write('train.py', script);
  const {stderr} = await box.launch(`${options} --report report.json train.py`).exits(code);
  const summary = stderr.slice(stderr.search(/launch: Job \S+ (failed|was stopped)/));
  return {summary, ...JSON.parse(box.read('report.json')).failure};
}

describe('a rank that raised and cannot exit', () => {
  const ZOMBIE = `
import os, threading, time
if os.environ["RANK"] == "1":
    threading.Thread(target=time.sleep, args=(1000,)).start()
    raise ValueError("bad shard")
time.sleep(1000)`;
  const CAUSE = {
    rank: 1,
    message: 'ValueError: bad shard',
    summary: expect.stringContaining('| ValueError: bad shard'),
  };

  test.for(['--timeout 5', '--hang-timeout 3'])('is blamed after %s', async (option, {box}) => {
    expect(await run(box, `--nproc-per-node 2 ${option}`, ZOMBIE, 124)).toMatchObject(CAUSE);
  });

  test('is blamed after Ctrl-C', async ({box}) => {
    box.write('train.py', ZOMBIE);
    const job = await box.launch('--nproc-per-node 2 train.py').waitFor('ValueError: bad shard');
    job.kill('SIGINT');
    expect((await job.exits(130)).stderr).toContain('Before that, it had failed: rank 1');
    expect(await box.status()).toMatchObject({state: 'canceled', failure: {rank: 1}});
  });
});

test('what a rank raises because we stop it is no cause', async ({box}) => {
  box.write(
    'train.py',
    'import signal, time\nsignal.signal(signal.SIGTERM, lambda *_: 1 / 0)\nprint("ready")\ntime.sleep(1000)',
  );
  const job = await box.launch('train.py').waitFor('ready');
  job.kill('SIGINT');
  expect((await job.exits(130)).stderr).toContain('ZeroDivisionError');
  expect((await box.status()).failure).toBeNull();
});

test('an error that was logged to stdout is found, for a task too', async ({box}) => {
  const script = `
import logging, sys, warnings
logging.basicConfig(stream=sys.stdout)
warnings.warn("an old option")
try: open("/missing/words.json")
except OSError: logging.exception("no start"); sys.exit(1)`;
  expect(await run(box, '', script)).toMatchObject({
    message: expect.stringMatching(/^FileNotFoundError.*words.json/),
    summary: expect.stringMatching(/Log: .*rank-0.stdout/),
  });
  box.write('tasks.txt', 'python3 train.py\n');
  expect((await box.launch('batch tasks.txt').exits(1)).stderr).toMatch(
    /exited with code 1: FileNotFoundError[^]*Log: .*stdout/,
  );
});

test("a child's traceback does not hide its parent's", async ({box}) => {
  const script = `
import atexit, multiprocessing
def listen(pipe): pipe.recv()
if __name__ == "__main__":
    near, far = multiprocessing.Pipe()
    child = multiprocessing.get_context("spawn").Process(target=listen, args=(far,))
    child.start()
    atexit.register(lambda: (near.close(), child.join()))
    raise RuntimeError("NPU out of memory.")`;
  expect(await run(box, '', script)).toMatchObject({kind: 'out-of-memory'});
});

test('breakpoint() leads to --stdin-rank', async ({box}) => {
  expect((await run(box, '', 'breakpoint()\nprint(1)')).summary).toMatch(/Try: .*--stdin-rank/);
});

describe('the hook that reads stacks', () => {
  test.for(['site', '.'])(
    "hides from a script, and runs the user's sitecustomize in %s",
    async (at, {box}) => {
      box.write('site/other.py', '');
      box.write(`${at}/sitecustomize.py`, 'NAME = "theirs"');
      box.env.PYTHONPATH = box.path('site');
      box.write(
        'train.py',
        'import os, sys, sitecustomize as s\nprint(s.NAME, os.environ["PYTHONPATH"], "stacks" in str(sys.path))',
      );
      for (const options of ['', '--preload json'])
        expect((await box.launch(`--no-prefix ${options} train.py`).exits(0)).stdout).toBe(
          `theirs ${box.dir}:${box.path('site')} False\n`,
        );
    },
  );

  test('leaves PYTHONPATH unset if it was', async ({box}) => {
    box.write('train.py', 'import os\nprint("PYTHONPATH" in os.environ)');
    for (const options of ['', '--preload json']) {
      const job = box.launch(`--no-prefix ${options} --setup`, 'unset PYTHONPATH', 'train.py');
      expect((await job.exits(0)).stdout).toBe('False\n');
    }
  });

  test.skipIf(lacks('linux'))('writes nothing into a file that took its descriptor', async ({box}) => {
    const script = `
import os, time
os.closerange(3, 100)
results = [open("results", "a") for _ in range(20)]
print("ready")
time.sleep(1000)`;
    await run(box, '--hang-timeout 2', script, 124);
    expect(box.read('results')).toBe('');
  });

  test.skipIf(lacks('linux'))('takes no signal that the script waits for', async ({box}) => {
    box.write('torch/distributed.py', '');
    box.write('torch/__init__.py', '');
    box.write(
      'train.py',
      `
import glob, os, signal, time, torch.distributed
while not glob.glob(f"{os.path.dirname(os.environ['TORCHELASTIC_ERROR_FILE'])}/stacks/{os.getpid()}.requests"):
    time.sleep(0.01)
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
os.kill(os.getpid(), signal.SIGTERM)
print(signal.sigwait([signal.SIGTERM]).name)`,
    );
    expect((await box.launch('--no-prefix --nproc-per-node 2 train.py').exits(0)).stdout).toBe(
      'SIGTERM\nSIGTERM\n',
    );
  });
});

describe.skipIf(lacks('loggers'))('the message is found in the layout of', () => {
  const LONG = `the labels of this shard ${'and of the next '.repeat(5)}are missing`;

  test.for([
    [
      'rich',
      `import rich.traceback\nrich.traceback.install(show_locals=True)\ndef load(): raise ValueError("${LONG}")\nload()`,
    ],
    [
      'loguru',
      `from loguru import logger\n@logger.catch(onerror=lambda _: exit(1))\ndef main(): raise ValueError("${LONG}")\nmain()`,
    ],
    [
      'Hydra',
      `import hydra\n@hydra.main(version_base=None)\ndef main(config): raise ValueError("${LONG}")\nmain()`,
    ],
    [
      'an exception group',
      `import asyncio\nasync def load(): raise ValueError("${LONG}")\nasync def main():\n    async with asyncio.TaskGroup() as group: group.create_task(load())\nasyncio.run(main())`,
    ],
  ])('%s', async ([, script], {box}) => {
    expect(await run(box, `--python ${LOGGERS_ENV}/bin/python`, script)).toMatchObject({
      kind: 'exception',
      message: `ValueError: ${LONG}`,
      summary: expect.stringMatching(/\n +\| (Exception Group )?Traceback[^]*train\.py/),
    });
  });
});

describe.skipIf(lacks('torch'))('with real PyTorch', () => {
  const PYTHON = `--python ${TORCH_ENV}/bin/python`;
  const ranks = (count: number) => `${PYTHON} --preload torch --nproc-per-node ${count}`;
  const GROUP = `
import atexit, datetime, logging, time, torch, torch.distributed as dist
dist.init_process_group("gloo")
rank = dist.get_rank()
dist.barrier()`;
  const loader = (statement: string) => `
import os, signal, torch
class Images(torch.utils.data.Dataset):
    def __len__(self): return 4
    def __getitem__(self, index): ${statement}
list(torch.utils.data.DataLoader(Images(), num_workers=1))`;

  test.for([
    [
      "a loader's own error is the message",
      loader('open("/missing/0.jpg")'),
      /FileNotFoundError: \[Errno 2\].*0\.jpg'\n/,
    ],
    [
      "a loader's bus error leads to /dev/shm",
      loader('os.kill(os.getpid(), signal.SIGBUS)'),
      /Try: \/dev\/shm/,
    ],
    [
      "a loader's SIGKILL leads to host memory",
      loader('os.kill(os.getpid(), signal.SIGKILL)'),
      /Try: .*OOM killer/,
    ],
    [
      'a failed save leads to the disk',
      'import torch\ntorch.save(torch.zeros(1 << 20), "/dev/full")',
      /Try: .*disk may be full/,
    ],
  ] as const)('%s', async ([, script, expected], {box}) => {
    expect((await run(box, PYTHON, script)).summary).toMatch(expected);
  });

  test.for([
    ['is slow to exit', 'atexit.register(time.sleep, 1000); raise KeyError("boxes")', "KeyError: 'boxes'"],
    [
      'logs its error and exits 0',
      'try: {}["boxes"]\n        except KeyError: logging.exception("no"); exit()',
      "KeyError: 'boxes'",
    ],
    [
      'has a socket of its own cut',
      'import socket; near, far = socket.socketpair(); far.close(); atexit.register(time.sleep, 0.5); near.send(b"1")',
      'BrokenPipeError: [Errno 32] Broken pipe',
    ],
  ])('a culprit that %s is blamed, and not its victim', async ([, statement, message], {box}) => {
    const script = `${GROUP}
try:
    if rank == 1:
        ${statement}
    dist.all_reduce(torch.ones(1))
finally:
    dist.destroy_process_group()`;
    expect(await run(box, ranks(2), script)).toMatchObject({rank: 1, message});
  });

  test('a distributed checkpoint is blamed on the rank that could not write', async ({box}) => {
    const script = `${GROUP}
import torch.distributed.checkpoint as checkpoint
class Full(checkpoint.FileSystemWriter):
    def write_data(self, *work):
        if rank == 1: raise OSError(28, "No space left on device")
        return super().write_data(*work)
checkpoint.save({str(rank): torch.ones(2)}, storage_writer=Full("saved"))`;
    expect(await run(box, ranks(2), script)).toMatchObject({
      rank: 1,
      message: 'OSError: [Errno 28] No space left on device',
      summary: expect.stringContaining('Try: A disk is full'),
    });
  });

  test('a timeout names the rank that the others waited for, its stack and the collective', async ({box}) => {
    const script = `${GROUP}
def read_shard(): time.sleep(1000)
if rank == 1: read_shard()
options = dist.AllreduceOptions()
options.timeout = datetime.timedelta(seconds=2)
dist.group.WORLD.allreduce([torch.ones(3)], options).wait()`;
    expect(await run(box, `${PYTHON} --nproc-per-node 3`, script)).toMatchObject({
      kind: 'hang',
      rank: 1,
      summary: expect.stringMatching(
        /in read_shard[^]*rank 1 did not call collective 2 \(all_reduce of Float \[3\]\)/,
      ),
    });
  });
});
