import {spawn} from 'node:child_process';
import {createServer} from 'node:net';
import {userInfo} from 'node:os';
import {describe, expect, onTestFinished} from 'vitest';
import {gpuList, gpuUuid, npuSmi} from '../support/devices.ts';
import {GpuTool, idleGpus, type Gpu} from '../support/gpus.ts';
import {CONDA_NODE_ENV, lacks} from '../support/needs.ts';
import {IDLE, test, waitForFile, type Sandbox} from '../support/sandbox.ts';

const ME = userInfo().username;
const MIB = 1024 ** 2;
const SHOW = 'echo ${HOST:-localhost} $CUDA_VISIBLE_DEVICES';
const HOSTS = '--transport local --hostfile hosts';
const COLLEAGUE: Gpu = {usedMib: 600, load: 97, processes: [{pid: process.pid, name: '/opt/train.py'}]};

function useGpus(box: Sandbox, gpus: Gpu[]) {
  const tool = new GpuTool(box.path('../bin'));
  tool.set(gpus);
  return tool;
}

/** Hosts that are played on this machine, each with GPUs of its own. */
function useHosts(box: Sandbox, hosts: Record<string, Gpu[]>) {
  const tool = new GpuTool(box.path('../bin'));
  for (const [host, gpus] of Object.entries(hosts)) tool.set(gpus, host);
  box.write(
    'hosts',
    Object.keys(hosts)
      .map(host => `${host} env.HOST=${host}\n`)
      .join(''),
  );
  return tool;
}

const detach = async (box: Sandbox, options: string, script: string) =>
  (await box.job(`--detach ${options}`, script).exits(0)).stdout.trim();

const devicesOf = async (box: Sandbox) => (await box.launch('devices --json').exits(0)).json[0].devices;

const jobsOn = async (box: Sandbox) => (await devicesOf(box)).map(({job}) => job);

describe.skipIf(lacks('linux'))('launch devices', () => {
  test('shows what keeps each device, and counts the free ones', async ({box}) => {
    useGpus(box, [
      {},
      COLLEAGUE,
      {usedMib: 8156},
      {usedMib: 8155, processes: [{pid: 1, type: 'G'}]},
      {usedMib: 'N/A'},
      {more: ['GPU Recovery Action : GPU Reset']},
      {},
    ]);
    const id = await detach(box, '--include localhost:6', IDLE);
    const devices = await devicesOf(box);
    expect(devices.map(({state}) => state).join()).toBe('free,busy,busy,free,unknown,unfit,busy');
    expect(devices[1]).toMatchObject({
      slot: 1,
      name: 'NVIDIA H100 80GB HBM3',
      free: false,
      memoryUsedBytes: 600 * MIB,
      memoryTotalBytes: 81_559 * MIB,
      utilization: 97,
      temperature: 31,
      users: [ME],
      job: null,
    });
    expect(devices[4]).toMatchObject({free: false, memoryUsedBytes: null});
    expect(devices[6]).toMatchObject({free: false, users: [ME], job: id, processes: []});
    const {stdout} = await box.launch('devices').exits(0);
    expect(stdout).toMatch(
      new RegExp(`localhost +1 +H100 80GB HBM3 +busy +600M/80G +97% +31C +OK +${ME} +train.py\n`),
    );
    expect(stdout).toMatch(/ 5 .* unfit .* needs gpu reset /);
    expect(stdout).toContain('2 of 7 devices free: localhost:0,3\n');
    await box.launch('stop', id).exits(0);
    expect((await devicesOf(box))[6].free).toBe(true);
  });

  test('a hung tool or a dead host is a problem of its own host alone', async ({box}) => {
    const tool = useHosts(box, {a: idleGpus(2), b: idleGpus(2), c: idleGpus(2)});
    tool.hang('-L', 'b');
    tool.hang('-q', 'c');
    const {json} = await box.launch(`devices --json --connect-timeout 8 ${HOSTS} --exclude a:0`).exits(69);
    expect(json.map(({host, devices}) => [host, devices.map(({slot}) => slot)])).toEqual([
      ['a', [1]],
      ['b', []],
      ['c', []],
    ]);
    expect(json.map(({problem}) => problem)).toEqual([
      undefined,
      ...Array(2).fill(expect.stringContaining('has not answered')),
    ]);
    const dead = await box.launch('devices --json --host 127.0.0.1 --ssh-port 1 --transport ssh2').exits(69);
    expect(dead.json[0].problem).toMatch(/refused/);
  });

  test('--watch prints each change, until it is told to stop', async ({box}) => {
    const tool = useGpus(box, [{}]);
    const watch = await box.launch('devices --watch --json').waitFor('"free":true');
    tool.set([COLLEAGUE]);
    await watch.waitFor('"free":false');
    watch.kill('SIGINT');
    expect((await watch.exits(130)).lines).toHaveLength(2);
  });

  test('--standalone sets the hosts of the config file aside', async ({box}) => {
    useHosts(box, {a: [{}]});
    box.write('launch.yaml', 'hostfile: hosts\ntransport: local\n');
    useGpus(box, [{}]);
    expect((await box.launch('devices --json --standalone').exits(0)).json).toMatchObject([
      {host: 'localhost'},
    ]);
  });

  test('an answer that is not understood is quoted', async ({box}) => {
    box.tool('nvidia-smi', `[ $1 = -L ] && echo '${gpuList(1)}' || printf '\\033[2JAsk your admin'`);
    const {stdout} = await box.launch('devices').exits(69);
    expect(stdout).toMatch(/not understood[^]*Ask your admin/);
    expect(stdout).not.toContain('\x1b');
  });

  test('a machine with no devices says so', async ({box}) => {
    expect((await box.launch('devices').exits(0)).stdout).toContain('localhost: no devices were found');
    expect((await box.launch('devices --json').exits(0)).json).toMatchObject([{devices: []}]);
    expect((await box.job('--devices 1', 'true').exits(69)).stderr).toContain('it shows no devices');
  });

  test('what a holder or a process calls itself never reaches the terminal as codes', async ({box}) => {
    useGpus(box, [{}, {processes: [{pid: 1, name: '\x1b[2Jtrain'}]}]);
    const address = `\0rankrun/device/${gpuUuid(0)}/0`.padEnd(108, '.');
    const holder = createServer(socket => socket.end(JSON.stringify({user: '\x1b[2Jeve', job: 'x'}))).listen(
      address,
    );
    onTestFinished(() => void holder.close());
    const outputs = [
      await box.launch('devices').exits(0),
      await box.job('', 'true').exits(0),
      await box.job('--devices 1', 'true').exits(69),
    ];
    for (const {stdout, stderr} of outputs) expect(stdout + stderr).not.toContain('\x1b');
    expect(outputs[2].stderr).toContain('localhost:0: held by a job that does not answer');
  });
});

describe.skipIf(lacks('linux'))('--devices', () => {
  test('takes free devices, on one host if it can and else evenly on the fewest', async ({box}) => {
    useHosts(box, {a: [COLLEAGUE, {}, {}, {}], b: [{}, COLLEAGUE, {}], c: [{}, COLLEAGUE]});
    const run = async (options: string) => [
      ...new Set((await box.job(`${HOSTS} ${options}`, SHOW).exits(0)).lines),
    ];
    expect(await run('--devices 2')).toEqual(['[b:0] b 0,2', '[b:1] b 0,2']);
    expect(await run('--no-prefix --devices 4')).toEqual(['a 1,2', 'b 0,2']);
    expect(await run('--no-prefix --devices 3 --nproc-per-node 1')).toEqual(['a 1', 'b 0', 'c 0']);
    expect(await run('--no-prefix --devices 2 --include a:0,3@c')).toEqual(['a 3', 'c 0']);
    const plan = await box.launch(`${HOSTS} --devices 3 --dry-run --json`).exits(0);
    expect(plan.json.hosts).toEqual([{name: 'a', slots: [1, 2, 3], ranks: [0, 1, 2]}]);
  });

  test('with too few free it exits 69, and says who has the rest', async ({box}) => {
    useGpus(box, [{}, COLLEAGUE, {}, {usedMib: 40_000}]);
    const id = await detach(box, '--devices 1', IDLE);
    const {stderr} = await box.job('--devices 2', 'touch ran').exits(69);
    expect(stderr).toContain('localhost:2: free');
    expect(stderr).toContain(`localhost:0: held by job ${id} of ${ME}`);
    expect(stderr).toContain(`localhost:1: in use by train.py of ${ME}`);
    expect(stderr).toContain('localhost:3: a tenth or more of the memory is in use');
    expect((await box.job('--devices 5 --wait-for-devices forever', 'touch ran').exits(69)).stderr).toContain(
      'do not have so many',
    );
    expect(box.has('ran')).toBe(false);
    await box.launch('stop', id).exits(0);
  });

  test('check names who has the devices, and says whether enough are left', async ({box}) => {
    useGpus(box, [{}, COLLEAGUE]);
    const {stdout} = await box.launch('check --devices 1').exits(0);
    expect(stdout).toContain(`slot 1: in use by train.py of ${ME}. The job would pick others.`);
    expect((await box.launch('check').exits(0)).stdout).toContain('--devices N picks free ones.');
    expect((await box.launch('check --devices 2').exits(69)).stdout).toContain('needs 2 free devices');
    await box.launch('check --devices 2 --wait-for-devices 1h').exits(0);
    await box.launch('check --devices 3 --wait-for-devices 1h').exits(69);
  });

  test('jobs that start together each get devices of their own, with no need to wait', async ({box}) => {
    useGpus(box, idleGpus(4));
    const jobs = [1, 1, 2].map(count =>
      box.job(`--no-prefix --devices ${count}`, `${SHOW}; ${waitForFile('go')}`),
    );
    const masks = await Promise.all(
      jobs.map(async job => (await job.waitFor(/^localhost \d/)).lines[0].split(' ')[1]),
    );
    box.write('go', '');
    await Promise.all(jobs.map(job => job.exits(0)));
    expect(masks.join().split(',').sort()).toEqual(['0', '1', '2', '3']);
  });

  test('it picks within a mask, and knows a device under any mask or name of its host', async ({box}) => {
    useGpus(box, idleGpus(4));
    const id = await detach(box, '--include localhost:3', IDLE);
    box.env.CUDA_VISIBLE_DEVICES = '3,1';
    expect((await box.job('--devices 1', SHOW).exits(0)).lines).toEqual(['[localhost:0] localhost 1']);
    await box.job('--devices 2', 'true').exits(69);
    await box.job('--transport local --host a,b --devices 2', 'true').exits(69);
    await box.launch('stop', id).exits(0);
  });

  test('MIG instances and NPUs are picked too', async ({box}) => {
    const instances = [
      {usedMib: 5000, instance: 1},
      {usedMib: 10, instance: 2},
      {usedMib: 10, instance: 3},
    ];
    useGpus(box, [{usedMib: 5020, instances, processes: [{pid: 1, instance: 2}]}]);
    expect((await box.job('--devices 1', SHOW).exits(0)).stdout).toMatch(/ MIG-2-0abc/);
    box.tool('npu-smi', npuSmi([{card: 2}, {card: 3, health: 'Critical'}, {card: 5}], [2]));
    expect((await box.job('--devices 1', 'echo $ASCEND_RT_VISIBLE_DEVICES').exits(0)).lines).toEqual([
      '[localhost:0] 2',
    ]);
  });

  test('a launch inside a job picks among the devices of that job', async ({box}) => {
    useGpus(box, idleGpus(3));
    box.write('inner.sh', SHOW);
    const outer = box.job(
      '--no-prefix --include localhost:1,2',
      '[ $RANK = 1 ] || launch --no-prefix --devices 1 inner.sh',
    );
    expect((await outer.exits(0)).lines).toEqual(['localhost 1']);
  });

  test('the hosts that are not picked keep no agent and no copy', async ({box}) => {
    useHosts(box, {a: [COLLEAGUE], b: [{}]});
    const job = await box
      .job(`${HOSTS} --devices 1 --sync`, `echo up; ${waitForFile(box.path('go'))}`)
      .waitFor('up');
    await expect
      .poll(() =>
        box
          .processes()
          .filter(({command}) => command.includes('rankrun-guard'))
          .map(({command}) => command.split(' ')[6])
          .filter((mark, index, all) => all.indexOf(mark) === index),
      )
      .toHaveLength(1);
    box.write('go', '');
    expect((await job.exits(0)).stderr).not.toMatch(/warning|lost/i);
    expect((await box.status()).kept).toEqual([]);
  });

  test.for([
    ['--devices 0', 'from 1'],
    ['--devices 0,1', '--include HOST:0,1'],
    ['--devices 1 --accelerator cpu', 'on cpu'],
    ['--devices 1 --spares 1', 'with --spares'],
    ['--devices 1 --node-rank 0', '--devices cannot be used with'],
    ['--wait-for-devices soon', 'duration'],
  ])('%s is refused', async ([options, cause], {box}) => {
    expect((await box.job(options, 'true').exits(2)).stderr).toContain(cause);
  });
});

describe.skipIf(lacks('linux'))('holding', () => {
  test('a job holds its devices through a restart, and its death frees them', async ({box}) => {
    useGpus(box, idleGpus(2));
    const script = `[ $LAUNCH_ATTEMPT = 2 ] || exit 1; touch third; ${IDLE}`;
    const id = await detach(box, '--devices 1 --max-restarts 2', script);
    while (!box.has('third')) expect(await jobsOn(box)).toEqual([id, null]);
    process.kill((await box.status(id)).launcher.pid, 'SIGKILL');
    await expect.poll(() => jobsOn(box)).toEqual([null, null]);
  });

  test('ranks that outlive their launcher, agent and guard keep their devices', async ({box}) => {
    useGpus(box, idleGpus(2));
    const id = await detach(box, '--devices 1', 'exec sleep 1000');
    await box.agentOf(0);
    const rank = (await box.status(id)).ranks[0].pid;
    const others = box.processes().filter(({pid}) => pid !== rank);
    // One that has just ended is no longer there to be signalled.
    await box.shell(
      ['STOP', 'KILL'].map(signal => `kill -s ${signal} ${others.map(({pid}) => pid).join(' ')}`).join(';'),
    ).ended;
    expect((await devicesOf(box)).map(({free}) => free)).toEqual([false, true]);
    process.kill(rank, 'SIGKILL');
    await expect.poll(async () => (await devicesOf(box))[0].free).toBe(true);
    await box.shell('rm -r $TMPDIR/launch-*').exits(0);
  });

  test('an unattended job holds them, and so does its next attempt after a takeover', async ({box}) => {
    useHosts(box, {a: [COLLEAGUE, {}], b: [{}, {}]});
    const script = `echo $LAUNCH_ATTEMPT $CUDA_VISIBLE_DEVICES; ${IDLE}`;
    const id = await detach(box, `${HOSTS} --devices 1 --outlive 5m`, script);
    process.kill((await box.status(id)).launcher.pid, 'SIGKILL');
    await expect.poll(async () => (await box.status(id)).state).toBe('unattended');
    await box.job(`${HOSTS} --include a --devices 1`, 'true').exits(69);
    const attach = box.launch('attach', id);
    await attach.waitFor('Took over');
    await box.launch('restart', id).exits(0);
    await attach.waitFor('[a:0] 1 1');
    await box.job(`${HOSTS} --include a --devices 1`, 'true').exits(69);
    await box.launch('stop', id).exits(0);
    await attach.ended;
  });

  test('a job whose agent was killed does not go back to a device that another has taken', async ({box}) => {
    const tool = useGpus(box, [{}]);
    const job = box.job(
      '--devices 1 --max-restarts 1 --wait-for-devices 5m',
      `echo run $LAUNCH_ATTEMPT; [ $LAUNCH_ATTEMPT = 1 ] || ${IDLE}`,
    );
    await job.waitFor('run 0');
    tool.set([COLLEAGUE]);
    process.kill(await box.agentOf(0), 'SIGKILL');
    await job.waitFor('localhost:0: in use by train.py');
    expect(job.stdout).not.toContain('run 1');
    tool.set([{}]);
    expect((await job.exits(0)).stdout).toContain('run 1');
  });

  test('one that gives up for that is not told to add options that --devices rules out', async ({box}) => {
    const tool = useGpus(box, [{}]);
    const job = await box.job('--devices 1 --max-restarts 1', `echo up; ${IDLE}`).waitFor('] up');
    tool.set([COLLEAGUE]);
    process.kill(await box.agentOf(0), 'SIGKILL');
    const {stderr} = await job.exits(69);
    expect(stderr).toContain('`launch rerun` picks');
    expect(stderr).not.toMatch(/--spares|--min-nodes/);
  });

  test('a job that restarts does not wait for an earlier one, which waits for what it still holds', async ({
    box,
  }) => {
    const tool = useHosts(box, {a: [{}], b: [{}], c: [{more: ['GPU Recovery Action : GPU Reset']}]});
    const wide = await detach(box, `${HOSTS} --devices 3 --wait-for-devices forever`, 'true');
    const options = `${HOSTS} --devices 2 --max-restarts 1 --wait-for-devices forever`;
    const job = await box.job(options, `echo up; [ $LAUNCH_ATTEMPT = 1 ] || ${IDLE}`).waitFor('] up', 2);
    tool.set([{}], 'c');
    const line = async () => (await box.launch(`devices --json ${HOSTS}`).exits(0)).json[1].waiting;
    await expect.poll(line).toMatchObject([{job: wide}]);
    process.kill(await box.agentOf(1), 'SIGKILL');
    await Promise.all([job.exits(0), box.launch('wait', wide).exits(0)]);
  });

  test('a job on given slots warns and starts, and holds them once the first has gone', async ({box}) => {
    useGpus(box, [{}, COLLEAGUE, {}]);
    const first = await detach(box, '--include localhost:0', IDLE);
    const second = await box.job('--include localhost:0,1', `echo up; ${IDLE}`).waitFor('up');
    expect(second.stderr).toContain(`Job ${first} holds devices that this job uses too (localhost: 0)`);
    expect(second.stderr).toContain(`not free (localhost: 1): in use by train.py of ${ME}`);
    await box.launch('stop', first).exits(0);
    const {id} = await box.status();
    expect(await jobsOn(box)).toEqual([id, id, null]);
    second.kill('SIGTERM');
    await second.exits(143);
  });

  test("a tool that answers only after the start still brings a warning, of other users' work", async ({
    box,
  }) => {
    const stranger = process.getuid!() === 0 ? spawn('sleep', ['1000'], {uid: 65_534}) : undefined;
    onTestFinished(() => void stranger?.kill());
    const theirs = (name: string): Gpu => ({processes: [{pid: stranger?.pid ?? 1, name}]});
    const answer = useGpus(box, [{...COLLEAGUE, usedMib: 40_000}, theirs('first'), theirs('second')]).stall();
    const job = await box.job('', `echo up; ${waitForFile('go')}`).waitFor('] up');
    answer();
    await job.waitFor('(localhost: 2): in use by second');
    box.write('go', '');
    const {stderr} = await job.exits(0);
    expect(stderr).toContain('(localhost: 1): in use by first');
    expect(stderr).not.toContain('(localhost: 0)');
    expect(stderr.match(/picks free ones/g)).toHaveLength(1);
  });

  test('of two jobs that start together on one device, at least one warns', async ({box}) => {
    useGpus(box, [{}]);
    for (const round of [0, 1, 2]) {
      const jobs = [0, 1].map(() => box.job('', `echo up; ${waitForFile(`go-${round}`)}`));
      await Promise.all(jobs.map(job => job.waitFor('up')));
      box.write(`go-${round}`, '');
      await Promise.all(jobs.map(job => job.exits(0)));
      expect(jobs.map(({stderr}) => stderr).join()).toContain('holds devices');
    }
  });

  test('hosts with no devices have nothing to warn of, or to wait for', async ({box}) => {
    const options = '--transport local --accelerator auto --hostfile hosts';
    const id = await detach(box, options, IDLE);
    expect((await box.job(`${options} --wait-for-devices 1h`, 'true').exits(0)).stderr).not.toMatch(
      /devices/,
    );
    expect((await box.job(options, 'true').exits(0)).stderr).not.toMatch(/devices/);
    await box.launch('stop', id).exits(0);
  });

  test.skipIf(lacks('condaNode'))('agents on different versions of Node see each other', async ({box}) => {
    useGpus(box, [{}]);
    const id = await detach(box, '--devices 1', IDLE);
    const other = box.shell(`PATH=${CONDA_NODE_ENV}/bin:$PATH launch --devices 1 true`);
    expect((await other.exits(69)).stderr).toContain(`held by job ${id}`);
    await box.launch('stop', id).exits(0);
  });
});

describe.skipIf(lacks('linux'))('--wait-for-devices', () => {
  test('a detached job says what it waits for, and starts when that is free', async ({box}) => {
    const tool = useGpus(box, [{}, COLLEAGUE]);
    const id = await detach(box, '--devices 2 --wait-for-devices 1h', 'true');
    const status = await box.status(id);
    expect(status).toMatchObject({state: 'waiting', attempts: 0});
    expect(status.waitingFor).toMatch(
      /^Waiting up to 1h for 2 free devices[^]*localhost:1: in use by train.py/,
    );
    expect((await box.launch('status', id).exits(0)).stdout).toContain('localhost:1: in use by');
    expect((await box.launch('restart', id).exits(2)).stderr).toContain('waiting for devices');
    await expect.poll(() => tool.reportTimes.length).toBeGreaterThan(2);
    tool.set([{}, {}]);
    await box.launch('wait', id).exits(0);
    expect(await box.status(id)).not.toHaveProperty('waitingFor');
    const times = tool.reportTimes;
    for (const [index, time] of times.slice(1).entries())
      expect(time - times[index]).toBeGreaterThanOrEqual(2000);
  });

  test.for(['--devices 1', '--include localhost:0'])(
    'with %s, it ends on stop, on --timeout and at its own limit',
    async (choice, {box}) => {
      useGpus(box, [COLLEAGUE]);
      const id = await detach(box, `${choice} --wait-for-devices forever`, 'touch ran');
      expect((await box.launch('devices').exits(0)).stdout).toContain(
        `Job ${id} of ${ME} waits for localhost`,
      );
      await box.launch('stop', id).exits(0);
      expect(await box.status(id)).toMatchObject({state: 'canceled', exitCode: 143});
      await box.job(`${choice} --wait-for-devices 1h --timeout 1`, 'touch ran').exits(124);
      expect((await box.job(`${choice} --wait-for-devices 1`, 'touch ran').exits(69)).stderr).toMatch(
        /--wait-for-devices[^]*train.py/,
      );
      expect(box.has('ran')).toBe(false);
    },
  );

  test('a slip is told at once, and not after the wait', async ({box}) => {
    useGpus(box, [COLLEAGUE]);
    expect((await box.launch('--devices 1 --wait-for-devices forever absent.py').exits(69)).stderr).toContain(
      'absent.py',
    );
  });

  test('jobs get their turns in order, and narrow ones do not pass a wide one', async ({box}) => {
    const tool = useGpus(box, [{}, COLLEAGUE]);
    const wait = (name: string, choice: string) =>
      detach(box, `${choice} --wait-for-devices 1h`, `[ $RANK = 1 ] || echo ${name} >>order`);
    const ids = [
      await wait('wide', '--devices 2'),
      await wait('own', '--include localhost:0,1'),
      await wait('narrow', '--devices 1'),
    ];
    expect((await box.job('--devices 1', 'true').exits(69)).stderr).toContain(
      `localhost:0: promised to job ${ids[0]}`,
    );
    tool.set([{}, {}]);
    for (const id of ids) await box.launch('wait', id).exits(0);
    expect(box.read('order')).toBe('wide\nown\nnarrow\n');
  });

  test('a job that waits for a broken device keeps the others from nobody', async ({box}) => {
    useGpus(box, [{}, {more: ['GPU Recovery Action : Node Reboot']}]);
    const id = await detach(box, '--devices 2 --wait-for-devices 1h', 'true');
    await box.job('--devices 1 --wait-for-devices 1m', 'true').exits(0);
    await box.launch('stop', id).exits(0);
  });
});

describe.skipIf(lacks('linux'))('a batch', () => {
  const TASK = 'echo $CUDA_VISIBLE_DEVICES\n';

  test('gives its tasks only free slots, and waits while there are none', async ({box}) => {
    const tool = useGpus(box, [COLLEAGUE, COLLEAGUE]);
    box.write('tasks', `echo a $CUDA_VISIBLE_DEVICES\necho b $CUDA_VISIBLE_DEVICES\n`);
    const batch = await box
      .launch('batch --no-prefix --wait-for-devices 1h tasks')
      .waitFor('Waiting up to 1h for 1 free device');
    await expect.poll(async () => (await box.status()).state).toBe('waiting');
    tool.set([COLLEAGUE, {}]);
    expect((await batch.exits(0)).lines).toEqual(['a 1', 'b 1']);
  });

  test('gives up after the wait, and can be resumed', async ({box}) => {
    const tool = useGpus(box, [COLLEAGUE]);
    box.write('tasks', TASK);
    expect((await box.launch('batch --wait-for-devices 1 tasks').exits(69)).stderr).toContain(
      'in use by train.py',
    );
    tool.set([{}]);
    await box.launch('batch --resume last').exits(0);
  });

  test('lets a job that waits go between its tasks', async ({box}) => {
    useGpus(box, [{}]);
    box.write('tasks', `echo up; ${waitForFile('go')}\necho second >>order\necho third >>order\n`);
    const batch = await box.launch('batch --wait-for-devices 1h tasks').waitFor('] up');
    const id = await detach(box, '--devices 1 --wait-for-devices 1h', 'echo job >>order');
    box.write('go', '');
    await Promise.all([batch.exits(0), box.launch('wait', id).exits(0)]);
    expect(box.read('order')).toMatch(/job\n(second\n)?third\n$/);
  });

  test('with --devices it keeps to what it has picked, where its widest task fits', async ({box}) => {
    useHosts(box, {a: [{}, {}], b: [COLLEAGUE, {}, {}, {}]});
    box.write('tasks.yaml', {tasks: [{name: 'wide', command: SHOW, devices: 3}]});
    expect((await box.launch(`batch ${HOSTS} --no-prefix --devices 4 tasks.yaml`).exits(0)).lines).toEqual([
      'b 1,2,3',
    ]);
    expect((await box.status()).hosts.map(({slots}) => slots)).toEqual([[0], [1, 2, 3]]);
    expect((await box.launch(`batch ${HOSTS} --devices 2 tasks.yaml`).exits(2)).stderr).toContain(
      'needs 3 devices',
    );
  });

  test('with neither option it warns, and holds all its slots', async ({box}) => {
    useGpus(box, [{}, COLLEAGUE]);
    box.write('tasks', `echo up; ${waitForFile('go')}\n`);
    const batch = await box.launch('batch tasks').waitFor('] up');
    const {id} = await box.status();
    expect(await jobsOn(box)).toEqual([id, id]);
    box.write('go', '');
    expect((await batch.exits(0)).stderr).toContain('in use by train.py');
  });
});
