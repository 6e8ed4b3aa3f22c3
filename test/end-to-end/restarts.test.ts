import {once} from 'node:events';
import {existsSync, mkdirSync, renameSync, symlinkSync} from 'node:fs';
import {createServer, type AddressInfo} from 'node:net';
import {describe, expect} from 'vitest';
import {gpuList, resetFile} from '../support/devices.ts';
import {lacks} from '../support/needs.ts';
import {until} from '../support/run.ts';
import {IDLE, TWO_HOSTS, test, waitForFile} from '../support/sandbox.ts';

async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const {port} = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}

/** The first attempt idles, and any later one succeeds. */
const SECOND_TRY = `echo attempt $LAUNCH_ATTEMPT of $WORLD_SIZE; [ $LAUNCH_ATTEMPT = 0 ] || exit 0; ${IDLE}`;

test('a crash restarts every host, once the old ranks are gone', async ({box}) => {
  const script = `
    if [ $LAUNCH_ATTEMPT = 1 ]; then for pid in $(cat pid-*); do kill -0 $pid 2>/dev/null && exit 9; done; echo port $MASTER_PORT; exit; fi
    trap 'sleep 0.3; exit' TERM; echo $$ > pid-$RANK
    if [ $RANK = 3 ]; then ${[0, 1, 2].map(rank => waitForFile(`pid-${rank}`)).join(';')}; exit 1; fi; ${IDLE}`;
  expect((await box.job(`${TWO_HOSTS} --max-restarts 1`, script).exits(0)).lines).toHaveLength(4);
  expect(await box.status()).toMatchObject({
    attempts: 2,
    failure: null,
    earlierAttempts: [{failure: {rank: 3, kind: 'exit'}}],
  });
});

test('--max-restarts is one budget, quick repeats back off, and fatal codes never restart', async ({box}) => {
  const {stderr} = await box.job(`${TWO_HOSTS} --max-restarts 2`, 'exit 3').exits(3);
  expect([(await box.status()).attempts, stderr.match(/keeps failing/g)?.length]).toEqual([3, 1]);
  await box.job('--max-restarts 5 --fatal-exit-codes 2,42', 'exit 42').exits(42);
  expect((await box.status()).attempts).toBe(1);
});

test.skipIf(lacks('linux'))('a job that loses all its hosts is not told to keep spares', async ({box}) => {
  const client = box.write('client', '#!/bin/sh\n[ ! -e cut ] || exit 255\nexec sh\n');
  box.write('job.sh', `echo ready; ${IDLE}`);
  const options =
    '--host a:1,b:1 --master-addr 127.0.0.1 --max-restarts 1 --connect-timeout 5 --heartbeat-timeout 5 --grace 0';
  const run = await box
    .launch(options, '--transport-command', `${client} {host}`, 'job.sh')
    .waitFor('ready', 2);
  const agents = [await box.agentOf(0), await box.agentOf(1)];
  box.write('cut', '');
  // On a busy machine, the launcher could otherwise end the job between the two signals.
  run.kill('SIGSTOP');
  for (const agent of agents) process.kill(agent, 'SIGTERM');
  run.kill('SIGCONT');
  const {stderr} = await run.exits(69);
  expect(stderr).toMatch(/Try: All hosts were lost.*add --wait-for-hosts\. With --outlive/);
  expect(stderr).not.toContain('--spares');
});

describe.skipIf(lacks('linux'))('a lost host', () => {
  async function loseFirstHost(box, options: string, signal: string) {
    const run = await box
      .job(`--transport local --max-restarts 1 ${options}`, SECOND_TRY)
      .waitFor('attempt 0', 2);
    process.kill(await box.agentOf(0), signal);
    await run.ended;
    return {code: run.code, lines: run.lines.filter(line => line.includes('attempt 1'))};
  }

  test('is replaced by a spare, even when it held rank 0', async ({box}) => {
    expect(await loseFirstHost(box, '--host a:1,b:1,c:1 --spares 1', 'SIGKILL')).toEqual({
      code: 0,
      lines: ['[b:0] attempt 1 of 2', '[c:1] attempt 1 of 2'],
    });
  });

  test('is reconnected when there is no spare', async ({box}) => {
    expect(await loseFirstHost(box, '--host a:1,b:1', 'SIGKILL')).toEqual({
      code: 0,
      lines: ['[a:0] attempt 1 of 2', '[b:1] attempt 1 of 2'],
    });
  });

  test('that is going away lets the job shrink to --min-nodes, and no further', async ({box}) => {
    expect(await loseFirstHost(box, '--host a:1,b:1 --min-nodes 1', 'SIGTERM')).toEqual({
      code: 0,
      lines: ['[b:0] attempt 1 of 1'],
    });
    expect(await loseFirstHost(box, '--host a:1,b:1', 'SIGTERM')).toEqual({code: 69, lines: []});
  });
});

test.skipIf(lacks('linux'))(
  'a round that was overtaken leaves the master port to the running attempt',
  async ({box}) => {
    // Between the attempts, a is slow to list its devices. b has listed its own, and is then lost.
    box.write('gpus', gpuList(1));
    box.tool(
      'nvidia-smi',
      `cd ${box.dir}
    if [ -e failed ] && grep -qx $PPID agent-0 && mkdir slow 2>/dev/null; then
      echo $$ > slow/pid; ${waitForFile('answer')}
    fi; cat gpus; [ ! -e failed ] || touch listed-$PPID`,
    );
    box.write(
      'train.py',
      `import os, socket, sys, time
rank = os.environ["RANK"]
def wait_for(name):
    while not os.path.exists(name): time.sleep(0.02)
if os.environ["LAUNCH_ATTEMPT"] == "0":
    open(f"agent-{rank}", "w").write(f"{os.getppid()}\\n")
    print("first", flush=True)
    wait_for("failed")
    sys.exit(1)
print("second", flush=True)
wait_for("bind")
if rank == "0": socket.create_server(("", int(os.environ["MASTER_PORT"])))
`,
    );
    const port = await freePort();
    const run = await box
      .launch(
        `--transport local --accelerator cuda --host a:1,b:1,c:1 --spares 1 --max-restarts 1 --master-port ${port} train.py`,
      )
      .waitFor('] first', 2);
    box.write('failed', '');
    const slowTool = await until(() => box.has('slow/pid') && box.read('slow/pid').trim());
    const agentOfB = Number(box.read('agent-1'));
    await until(() => box.has(`listed-${agentOfB}`));
    await expect.poll(async () => (await box.status()).state).toBe('restarting');
    process.kill(agentOfB, 'SIGKILL');
    await run.waitFor('] second', 2);
    box.write('answer', '');
    await until(() => !existsSync(`/proc/${slowTool}`));
    // A status takes a process to start, by when a late round would have come for the port.
    await box.status();
    box.write('bind', '');
    await run.exits(0);
  },
);

test('Ctrl-C in the grace period after a crash keeps the cause', async ({box}) => {
  const script = `
    if [ $RANK = 1 ]; then ${waitForFile('ready')}; echo 'no such shard' >&2; exit 7; fi
    trap 'echo saving' TERM; touch ready; ${IDLE}`;
  const run = await box.job('--nproc-per-node 2 --grace 1000', script).waitFor('saving');
  run.kill('SIGINT');
  await run.waitFor('Stopping on SIGINT');
  run.kill('SIGQUIT');
  expect((await run.exits(130)).stderr).toMatch(
    /was stopped: .*SIGINT.*rank 1 .* exited with code 7\n +\| no such shard/,
  );
  expect(await box.status()).toMatchObject({state: 'canceled', failure: {kind: 'exit', rank: 1}});
});

test('an --error-pattern that backtracks without end is left out, and the others still count', async ({
  box,
}) => {
  box.write(
    'fail.sh',
    `echo 'disk trouble' >&2; echo '${'the loader gave up after many tries '.repeat(3)}!' >&2; exit 3`,
  );
  const {stderr} = await box
    .launch(
      '--nproc-per-node 4 --error-pattern',
      '^(\\w+\\s*)+ failed',
      '--error-pattern',
      'trouble',
      'fail.sh',
    )
    .exits(3);
  expect(stderr.match(/takes too long to match/g)).toHaveLength(1);
  expect((await box.status()).failure.message).toBe('disk trouble');
});

test('a GPU that vanishes makes its host unfit', async ({box}) => {
  box.write('gpus', gpuList(3));
  box.tool('nvidia-smi', `cat ${box.path('gpus')}`);
  await box.job('--num-gpus 1 --max-restarts 3', 'sed -i.old 1d gpus; exit 1').exits(69);
  expect(await box.status()).toMatchObject({
    attempts: 1,
    failure: {kind: 'device-fault', message: expect.stringContaining('vanished')},
  });
});

describe('the reset file', () => {
  const options = `${TWO_HOSTS} --reset-file reset.json`;
  const GRACEFUL = `trap 'echo saved; exit 0' TERM; echo attempt $LAUNCH_ATTEMPT; [ $LAUNCH_ATTEMPT = 0 ] && ${IDLE}; ${waitForFile('go')}`;

  test('in common mode kills at once, and one fault makes one restart', async ({box}) => {
    const run = await box.job(options, GRACEFUL).waitFor('attempt 0', 4);
    box.write('reset.json', resetFile({1: 'unrecovered'}, {RetryTime: 1}));
    await expect.poll(async () => (await box.status()).state).toBe('restarting');
    box.write('reset.json', resetFile({1: 'recovered'}, {RetryTime: 2, UpdateTime: 2}));
    await run.waitFor('attempt 1', 4);
    box.write('go', '');
    expect((await run.exits(0)).stdout).not.toContain('saved');
    expect(await box.status()).toMatchObject({
      attempts: 2,
      earlierAttempts: [{failure: {kind: 'device-fault', rank: 1, host: 'a'}}],
    });
  });

  test('is no news while it is half written', async ({box}) => {
    // Each host reads the file before its ranks start, and again when one of them fails.
    box.write('reset.json', '{"RankList": [{"RankId": 1, "Status": "unrecovered"}, {"Ran');
    await box.job(options, 'exit 5').exits(5);
    expect(await box.status()).toMatchObject({attempts: 1, failure: {kind: 'exit'}});
  });

  test("in elastic mode lets ranks save, takes no exit 0 for the end, and follows a ConfigMap's swap", async ({
    box,
  }) => {
    const publish = (version: string, content: object) => {
      box.write(`${version}/reset.json`, content);
      symlinkSync(version, box.path('..next'));
      renameSync(box.path('..next'), box.path('..data'));
    };
    publish('v1', {status: 'initializing'});
    symlinkSync('..data/reset.json', box.path('reset.json'));
    const run = await box
      .job(`${options} --reset-mode elastic --kill-time 3000`, GRACEFUL)
      .waitFor('attempt 0', 4);
    publish('v2', resetFile({2: 'fault'}));
    await run.waitFor('saved', 4);
    box.write('go', '');
    publish('v3', {RankList: null, UpdateTime: 2});
    await (await run.exits(0)).waitFor('attempt 1', 4);
  });

  test('in elastic mode kills a faulty rank before the others', async ({box}) => {
    const run = await box
      .job(`${options} --reset-mode elastic --kill-time 3000`, `trap '' TERM; ${SECOND_TRY}`)
      .waitFor('attempt 0', 4);
    box.write('reset.json', resetFile({2: 'unrecovered'}));
    await expect
      .poll(async () => (await box.status()).ranks.map(({state}) => state))
      .toEqual(['running', 'running', 'stopped', 'running']);
    run.kill('SIGQUIT');
    await run.exits(131);
  });

  test('delays the first attempt for a fault that is there already', async ({box}) => {
    box.write('reset.json', resetFile({0: 'unrecovered'}));
    const run = await box
      .job(`${options} --max-resets 0`, 'grep -q \\"recovered reset.json')
      .waitFor('reports a device fault');
    box.write('reset.json', resetFile({0: 'recovered'}));
    await run.exits(0);
  });

  test('restarts on a rise of RetryTime, and waits out FaultFlushing', async ({box}) => {
    box.write('reset.json', resetFile({}));
    const run = await box
      .job(options, `! grep -q true reset.json && { ${SECOND_TRY}; }`)
      .waitFor('attempt 0', 4);
    box.write('reset.json', resetFile({}, {RetryTime: 1, FaultFlushing: true}));
    await run.waitFor('Attempt 0 failed');
    box.write('reset.json', resetFile({}, {RetryTime: 1, FaultFlushing: false}));
    await run.exits(0);
    expect((await box.status()).attempts).toBe(2);
  });

  test('gives a failed device’s host up for a spare, which is not blamed in turn', async ({box}) => {
    const run = await box
      .job('--transport local --host a:1,b:1,c:1 --spares 1 --reset-file reset.json', SECOND_TRY)
      .waitFor('attempt 0', 2);
    box.write('reset.json', resetFile({1: 'failed'}));
    expect((await run.exits(0)).lines).toContain('[c:1] attempt 1 of 2');
  });

  test.for([
    ['', resetFile({}, {GracefulExit: 1}), 143, 'GracefulExit'],
    ['--reset-timeout 200ms', resetFile({3: 'unrecovered'}), 69, "b: rank 3's device did not recover"],
    ['--max-resets 0', resetFile({3: 'unrecovered'}), 69, '--max-resets 0'],
  ] as const)('can end the job: %s %j', async ([more, content, code, message], {box}) => {
    const run = await box.job(`${options} ${more}`, SECOND_TRY).waitFor('attempt 0', 4);
    box.write('reset.json', content);
    expect((await run.exits(code)).stderr).toContain(message);
  });

  test('is ignored when it is too large or no file', async ({box}) => {
    box.write('reset.json', JSON.stringify(resetFile({0: 'fault'})).padEnd(9 * 2 ** 20));
    expect((await box.job('--reset-file reset.json', 'true').exits(0)).stderr).toContain('is over 8M');
    mkdirSync(box.path('folder'));
    await box.job('--reset-file folder', 'true').exits(0);
  });
});

describe.skipIf(lacks('linux'))('a hang', () => {
  const HANGS = `
import os, time
def wait_for_peers(): time.sleep(1000)
def load_data(): time.sleep(1000)
print("step", os.environ.get("CHAINED"))
if os.environ["LAUNCH_ATTEMPT"] == "0":
    (load_data if os.environ["RANK"] == "2" else wait_for_peers)()
`;

  test('points at the odd rank, below a wrapper script too, and keeps the user’s sitecustomize', async ({
    box,
  }) => {
    box.write('hang.py', HANGS);
    box.write('site/sitecustomize.py', 'import os; os.environ["CHAINED"] = "yes"');
    box.env.PYTHONPATH = box.path('site');
    const {stdout, stderr} = await box
      .job(`${TWO_HOSTS} --hang-timeout 3`, 'python3 -u hang.py; true')
      .exits(124);
    expect(stdout).toContain('step yes');
    expect(stderr).toMatch(
      /rank 2 on b.* is the odd one out\n +rank 2:\n.*hang.py:4 in load_data[^]*ranks 0-1,3:\n.*wait_for_peers/,
    );
    expect((await box.status()).failure).toMatchObject({kind: 'hang', rank: 2});
  });

  test('restarts the job when there is budget, with forked ranks too', async ({box}) => {
    box.write('hang.py', HANGS);
    expect(
      (await box.launch(`${TWO_HOSTS} --hang-timeout 3 --max-restarts 1 --preload json hang.py`).exits(0))
        .stderr,
    ).toContain('in load_data');
  });
});
