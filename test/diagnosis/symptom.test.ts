import {describe, expect, test} from 'vitest';
import {advise, type GivenOption, type Topic} from '../../src/diagnosis/advice.ts';
import {asPassages} from '../../src/diagnosis/output/lines.ts';
import {readSymptom} from '../../src/diagnosis/symptom.ts';
import type {RankOutcome} from '../../src/protocol/messages.ts';
import {abort, cppFrames, faulthandlerDump, repeat, traceback, watchdogTimeout} from './printing.ts';

const exited = (code: number): RankOutcome => ({kind: 'exited', code, stoppedByUs: false});
const killed = (signal: string, code: number, rest = {}): RankOutcome => ({
  kind: 'signalled',
  signal,
  code,
  stoppedByUs: false,
  ...rest,
});
const ABORTED = killed('SIGABRT', 134);
const read = (text: string, outcome = exited(1), errorFile?: string) =>
  readSymptom({outcome, output: asPassages(text), errorFile});
const during = (first: string, second: string) =>
  `${traceback(first)}\nDuring handling of the above exception, another exception occurred:\n\n${traceback(second)}`;
const nccl = (code: string, last: string) =>
  `RuntimeError: NCCL error in: /pytorch/c10d/NCCLUtils.hpp:275, NCCL version 2.21.5\n${code}: It failed.\nLast error:\n${last}`;
const follows = (name: string) => ({followOn: {name}});

test.each([
  ['my.pkg.Oops: no', {kind: 'exception', message: 'my.pkg.Oops: no'}],
  ['torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2 GiB', {kind: 'out-of-memory'}],
  ['RuntimeError: NPU out of memory.', {kind: 'out-of-memory'}],
  ['errors_impl.ResourceExhaustedError: OOM when allocating tensor', {kind: 'out-of-memory'}],
  ['RuntimeError: CUDA error: uncorrectable ECC error encountered', {kind: 'device-fault'}],
  ['RuntimeError: NPU function error: UCE ERROR., error code is 507053', {kind: 'device-fault'}],
  ["KeyError: 'uncorrectable ECC error'", {kind: 'exception'}],
  ["ModuleNotFoundError: No module named 'apex'", {topic: 'missing-module'}],
  ['ImportError: libgomp.so: cannot allocate memory in static TLS block', {kind: 'exception'}],
  ['jaxlib.XlaRuntimeError: INTERNAL', {topic: 'xla'}],
  ['smdebug.exceptions.TensorUnavailable: loss', {topic: 'smdebug'}],
  ['bdb.BdbQuit', {topic: 'no-input'}],
  [
    nccl('ncclUnhandledCudaError', "Cuda failure 'out of memory'"),
    {kind: 'out-of-memory', followOn: undefined},
  ],
  [
    nccl(
      'ncclSystemError',
      'Error while creating shared memory segment /dev/shm/nccl-x, error: No space left on device',
    ),
    {topic: 'shared-memory', message: expect.stringContaining('/dev/shm/nccl-x')},
  ],
  [
    nccl('ncclInternalError', 'Net : Call to recv from 192.0.2.2<1> failed : Connection refused'),
    follows('NCCL lost a peer'),
  ],
  ['RuntimeError: Connection closed by peer', follows('connection reset')],
  ['DistBackendError: NCCL error: remote process exited', follows('NCCL lost a peer')],
  ['RuntimeError: EI0002 wait timed out', follows('timed out on a peer')],
  [
    'RuntimeError: NPU function error: SUSPECT REMOTE ERROR, error code is 507057',
    follows('HCCL lost a peer'),
  ],
  ['DistNetworkError: failed to recv, got 0 bytes', follows("lost rank 0's store")],
  [
    'horovod.common.exceptions.HorovodInternalError: Horovod has been shut down.',
    follows('Horovod lost a peer'),
  ],
])('%s', (error, expected) => {
  expect(read(traceback(error))).toMatchObject(expected);
  for (const margin of ['[rank3]: ', '[1,3]<stderr>:', '(Worker pid=71) ERROR 03-14 09:41:07 [core.py:9] '])
    expect(read(traceback(error).replace(/^(?=.)/gm, margin))).toMatchObject(expected);
});

describe('a victim is told by where its error was raised', () => {
  const followOnIn = (file: string, error: string) =>
    read(traceback(error, ['train.py in <module>', `/env/lib/python3.12/${file} in call`])).followOn?.name;

  test.each([
    ['socket.py', 'ConnectionResetError: [Errno 104] Connection reset by peer', undefined],
    ['site-packages/wandb/sdk/lib/sock_client.py', 'BrokenPipeError: [Errno 32] Broken pipe', undefined],
    ['site-packages/huggingface_hub/file_download.py', 'RuntimeError: Connection reset by peer', undefined],
    ['site-packages/torch/distributed/distributed_c10d.py', 'RuntimeError: Broken pipe', 'connection reset'],
    ['site-packages/torch/autograd/graph.py', 'RuntimeError: Connection reset by peer', 'connection reset'],
    [
      'site-packages/torch/distributed/distributed_c10d.py',
      'TypeError: Invalid function argument',
      undefined,
    ],
  ])('%s: %s', (file, error, name) => expect(followOnIn(file, error)).toBe(name));

  test("and not by Gloo's greeting", () => {
    expect(read('[Gloo] Rank 0 is connected to 3 peer ranks.\n', exited(3))).toMatchObject({
      message: 'exited with code 3',
    });
  });
});

test('the innermost cause is the message, and a lost peer does not hide it', () => {
  expect(read(during('ValueError: bad shard', 'RuntimeError: Connection reset by peer'))).toMatchObject({
    message: 'ValueError: bad shard',
    followOn: undefined,
  });
  expect(
    read(during('RuntimeError: Connection reset by peer', 'Exception: step failed')).followOn,
  ).toBeDefined();
  expect(read(during('KeyError: 1', 'TypeError: wrapped')).message).toBe(
    'KeyError: 1, and then TypeError: wrapped',
  );
  expect(read(during('_queue.Empty', 'TypeError: wrapped')).message).toBe('TypeError: wrapped');
});

describe('an error is found under what follows it', () => {
  const ASSERT = 'CUDA error: device-side assert triggered';

  test('an abort with a long C++ stack', () => {
    expect(read(traceback(`RuntimeError: ${ASSERT}`) + abort(ASSERT) + cppFrames(48), ABORTED)).toMatchObject(
      {message: `RuntimeError: ${ASSERT}`, topic: 'late-error'},
    );
    const watchdog = `[PG ID 0 Rank 0] Process group watchdog thread terminated with exception: ${ASSERT}`;
    expect(read(abort(watchdog), ABORTED)).toMatchObject({message: ASSERT, excerpt: {length: 2}});
  });

  test("faulthandler's dump", () => {
    const ecc = abort('CUDA error: uncorrectable ECC error encountered');
    expect(read(ecc + faulthandlerDump(30), ABORTED).kind).toBe('device-fault');
    expect(read(abort(watchdogTimeout()) + faulthandlerDump(30), ABORTED).followOn?.isTimeout).toBe(true);
  });

  test("a traceback that a worker's death has torn", () => {
    const torn =
      'Traceback (most recent call last):\nobject refcount : 3\nobject repr     : EOFError()\nlost sys.stderr\n';
    expect(read(torn)).toMatchObject({message: 'EOFError()', topic: 'worker-died'});
    const warned = `ERROR: Unexpected bus error encountered in worker. This might be caused by insufficient shared memory (shm).\n\0${torn}`;
    expect(read(warned).topic).toBe('shared-memory');
  });
});

test("the excerpt keeps the user's frames before a library's", () => {
  const library = Array.from({length: 20}, (_, index) => `/env/site-packages/torch/nn/m${index}.py in call`);
  const {excerpt} = read(
    traceback('ValueError: no', ['train.py in <module>', ...library, 'model.py in forward', ...library]),
  );
  expect(excerpt.join('\n')).toMatch(/^Traceback[^]*train.py[^]*…[^]*model.py[^]*…[^]*ValueError: no$/);
  expect(excerpt.length).toBeLessThanOrEqual(15);
});

test('a traceback that was only logged is not the cause', () => {
  expect(read(traceback('IOError: slow') + repeat(60, () => 'step'))).toMatchObject({kind: 'exit'});
  expect(read(traceback('IOError: retrying'), killed('SIGSEGV', 139)).message).toBe(
    'killed by SIGSEGV (segmentation fault)',
  );
});

test("a thread's abort gets advice if it is the last word, and no error came before it", () => {
  const ended = 'terminate called without an active exception\n';
  expect(read(`saved\n${ended}`, ABORTED)).toMatchObject({kind: 'signal', topic: 'loose-thread'});
  expect(read(`${ended}free(): double free detected\n`, ABORTED).topic).toBeUndefined();
  expect(read(traceback('KeyError: 1') + ended, ABORTED)).toMatchObject({
    message: 'KeyError: 1',
    topic: undefined,
  });
});

describe('a traceback that the top of a script caught', () => {
  const segfault = killed('SIGSEGV', 139);
  const stderr = (text: string, ageMs: number) => ({stream: 'stderr' as const, text, ageMs});
  const stdout = (text: string, ageMs: number) => ({stream: 'stdout' as const, text, ageMs});
  const OLD = traceback('OSError: no cache');

  test.each([
    ['it is of an import', [stderr(traceback("ModuleNotFoundError: No module named 'apex'"), 5000)]],
    ['it is hours old', [stderr(OLD, 7_200_000)]],
    ['the other stream says that the script goes on', [stderr(OLD, 5000), stdout('falling back\n', 4999)]],
  ])('is not the cause of a crash if %s', (_, output) => {
    expect(readSymptom({outcome: segfault, output})).toMatchObject({kind: 'signal', topic: 'segfault'});
  });

  test('is told with the last word, if the script gave up a while later', () => {
    const output = [stderr(traceback('ImportError: No module named apex'), 5000), stderr('no shards\n', 9)];
    expect(readSymptom({outcome: exited(1), output})).toMatchObject({
      message: 'ImportError: No module named apex, and then no shards',
      topic: undefined,
    });
  });

  test('is not in the excerpt once steps have followed', () => {
    const output = [
      stderr(OLD, 9000),
      stdout('step 1\n', 8000),
      stdout('step 2\n', 7000),
      stderr('too few samples\n', 9),
    ];
    expect(readSymptom({outcome: exited(1), output})).toMatchObject({
      message: 'exited with code 1: too few samples',
      excerpt: ['too few samples'],
    });
  });
});

test('a metric is no complaint', () => {
  expect(read('val error: 0.6\nval error: 0.5\n', exited(7)).message).toBe('exited with code 7');
});

test('a crash whose stack is shown needs no advice on getting one', () => {
  const dump = 'Current thread 0x7f (most recent call first):\n  File "train.py", line 5 in decode\n';
  expect(read(dump, killed('SIGSEGV', 139)).topic).toBeUndefined();
});

const HYDRA_HINT = 'Set the environment variable HYDRA_FULL_ERROR=1 for a complete stack trace.';
const RICH_RECORD = [
  '╭─ Traceback (most recent call last) ──╮',
  '│ train.py:6 in <module>               │',
  '│ ❱ 6 load()                           │',
  '╰──────────────────────────────────────╯',
  'FileNotFoundError: [Errno 2] No such',
  'file or directory:',
  "'/data/shards/part-00001.bin'",
];

test.each([
  [
    'Node',
    `TypeError: no weights\n${repeat(9, index => `    at load (/job/train.js:${index}:3)`)}\nNode.js v20.20.2\n`,
    'TypeError: no weights',
  ],
  [
    'Java',
    'Exception in thread "main" java.lang.RuntimeException: no start\n\tat M.main(M.java:1)\nCaused by: java.io.IOException: torn file\n\t... 1 more\n',
    'java.io.IOException: torn file',
  ],
  [
    'Go',
    'panic: index out of range\n\ngoroutine 1 [running]:\nmain.main()\n\t/src/main.go:8 +0x1d\n',
    'panic: index out of range',
  ],
  [
    'a JSON logger',
    `${JSON.stringify({level: 'error', stack: traceback(`KeyError: "lr"`, Array(200).fill('train.py in step'))})}\n`,
    'KeyError: "lr"',
  ],
  [
    "Hydra's configuration",
    `train.py:3: UserWarning:\nNo version_base.\n  @hydra.main()\nCould not override 'lr'.\n    full_key: lr\n\n${HYDRA_HINT}\n`,
    "Could not override 'lr'.",
  ],
  [
    "rich's log handler",
    [
      ...RICH_RECORD,
      'The above exception was the direct cause',
      'of the following exception:',
      ...RICH_RECORD.slice(0, 4),
      'OSError: no data',
    ]
      .map(line => `${' '.repeat(29)}${line}\n`)
      .join(''),
    "FileNotFoundError: [Errno 2] No such file or directory: '/data/shards/part-00001.bin'",
  ],
])('the error of %s is the message', (_, text, message) => {
  expect(read(text)).toMatchObject({kind: 'exception', message});
});

test.each([
  'health: uncorrectable ECC errors: 0',
  'ERROR counters: ECC_UNCORRECTABLE = 0',
  'probe ECC_UNCORRECTABLE passed',
  'CUDA self-test found no uncorrectable ECC error',
  traceback(
    "subprocess.CalledProcessError: Command '['grep', 'fallen off the bus']' returned non-zero exit status 1.",
  ),
])('a health check is no hardware error: %s', text => {
  expect(read(`${text}\n`, exited(3)).kind).not.toBe('device-fault');
});

test.each([
  'Unable to determine the device handle for GPU 0000:05:00.0: GPU is lost. Reboot the system',
  "node:7:7 [0] enqueue.cc:100 NCCL WARN Cuda failure 'uncorrectable ECC error encountered'",
  'CUDA error at step.cu:41: uncorrectable ECC error encountered',
])("a driver's bare line is one: %s", text => {
  expect(read(`${text}\n`, exited(3)).kind).toBe('device-fault');
});

test("torch's error file is read where stderr has nothing", () => {
  const file = JSON.stringify({message: {message: 'x', extraInfo: {py_callstack: traceback('KeyError: 7')}}});
  expect(read('', exited(1), file).message).toBe('KeyError: 7');
});

test('SIGKILL suggests the OOM killer, and the cgroup settles it', () => {
  expect(read('', killed('SIGKILL', 137))).toMatchObject({kind: 'signal', topic: 'killed'});
  expect(read('', killed('SIGKILL', 137, {oomKilled: true})).kind).toBe('out-of-memory');
});

test('an MPI abort is recognised', () => {
  expect(read('MPI_ABORT was invoked on rank 5\n---\n').topic).toBe('mpi');
});

test('advice fits the vendor, and never suggests what was given', () => {
  const bare = {variables: new Set<string>(), options: new Set<GivenOption>()};
  expect(advise('late-error', {...bare, vendor: 'ascend'})).toContain('ASCEND_LAUNCH_BLOCKING');
  expect(advise('lost-peer', {...bare, vendor: 'ascend'})).not.toContain('NCCL');
  expect(advise('late-error', {...bare, variables: new Set(['CUDA_LAUNCH_BLOCKING'])})).toBeUndefined();
  const topics: Topic[] = [
    'hardware',
    'lost-host',
    'too-few-hosts',
    'all-hosts-lost',
    'no-input',
    'missing-module',
    'straggler',
  ];
  const options: GivenOption[] = [
    '--exclude',
    '--hang-timeout',
    '--max-restarts',
    '--min-nodes',
    '--python',
    '--spares',
    '--stdin-rank',
    '--outlive',
    '--wait-for-hosts',
  ];
  for (const option of options) {
    expect(topics.map(topic => advise(topic, bare)).join()).toContain(option);
    expect(topics.map(topic => advise(topic, {...bare, options: new Set([option])})).join()).not.toContain(
      option,
    );
  }
});
