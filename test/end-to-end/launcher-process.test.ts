import {execFileSync} from 'node:child_process';
import {describe, expect} from 'vitest';
import {lacks} from '../support/needs.ts';
import {until} from '../support/run.ts';
import {IDLE, LAUNCH, test, waitForFile, type Sandbox} from '../support/sandbox.ts';

const FLOOD = `yes ${'x'.repeat(99)} | head -c 20000000`;

/** Starts the launcher with both of its streams in a pipe that nobody reads. */
function launchStalled(box: Sandbox, options: string) {
  execFileSync('mkfifo', [box.path('console')]);
  return box.shell(`exec 3<> console; exec launch ${options} >&3 2>&3`);
}

/** Has the launcher, and no other program, run this text before its own code. */
function plant(box: Sandbox, text: string) {
  box.write('planted.cjs', `delete process.env.NODE_OPTIONS;\n${text}`);
  return (...words: string[]) =>
    box.start(['env', `NODE_OPTIONS=--require ${box.path('planted.cjs')}`, LAUNCH, ...words]);
}

describe('a console that takes nothing', () => {
  test('does not keep the launcher past --timeout', async ({box}) => {
    box.write('flood.sh', `${FLOOD}; ${IDLE}`);
    await launchStalled(box, '--timeout 2 flood.sh').exits(124);
  });

  test('does not keep exec past --timeout', async ({box}) => {
    box.write('flood.sh', `${FLOOD}; ${IDLE}`);
    await launchStalled(box, 'exec --timeout 1 sh flood.sh').exits(124);
  });

  test('is waited for after a job has ended, until Ctrl-C', async ({box}) => {
    box.write('flood.sh', `${FLOOD}; touch done; exit 5`);
    const run = launchStalled(box, 'flood.sh');
    await until(() => box.has('done'));
    await box.launch('wait last').exits(5);
    expect(run.code).toBeUndefined();
    run.kill('SIGINT');
    await run.exits(5);
  });
});

describe.skipIf(lacks('linux'))('a thread that is stuck, as on a dead disk,', () => {
  /** Opening a pipe that has no writer never returns. */
  const STICK = `require('node:fs').open('stuck', 'r', () => {});`;

  test.for([
    ['SIGINT', 130],
    ['SIGTERM', 143],
  ] as const)('does not keep the launcher after %s', async ([signal, code], {box}) => {
    execFileSync('mkfifo', [box.path('stuck')]);
    box.write('idle.sh', `echo up; ${IDLE}`);
    const run = await plant(box, STICK)('idle.sh').waitFor(':0] up');
    run.kill(signal);
    await run.exits(code);
    expect(await box.status()).toMatchObject({state: 'canceled', exitCode: code});
  });

  test('does not keep the launcher if its call follows from one that is answered during the exit', async ({
    box,
  }) => {
    const chain = `
const fs = require('node:fs'), list = process._getActiveRequests;
fs.open('slow', 'r', () => { ${STICK} });
process._getActiveRequests = () => (fs.openSync('slow', 'r+'), list.call(process));`;
    execFileSync('mkfifo', [box.path('slow'), box.path('stuck')]);
    box.write('idle.sh', `echo up; ${IDLE}`);
    const run = await plant(box, chain)('idle.sh').waitFor(':0] up');
    run.kill('SIGINT');
    await run.exits(130);
  });

  test('does not keep Ctrl-C from working while the options are read', async ({box}) => {
    execFileSync('mkfifo', [box.path('slow-hosts')]);
    const run = box.launch('--hostfile slow-hosts /bin/true');
    const writer = box.shell(`exec 3> slow-hosts; echo open; ${waitForFile('done')}`);
    await writer.waitFor('open');
    run.kill('SIGINT');
    await run.exits(130);
    box.write('done', '');
    await writer.exits(0);
  });

  test('in a write to standard output does not hold up the job', async ({box}) => {
    const stall = `
const fs = require('node:fs');
for (const name of ['write', 'writev', 'writeSync']) {
  const real = fs[name];
  fs[name] = (fd, ...rest) => fd !== 1 ? real(fd, ...rest) : name === 'writeSync' ? fs.openSync('stuck', 'r') : fs.open('stuck', 'r', () => {});
}`;
    execFileSync('mkfifo', [box.path('stuck')]);
    box.write('planted.cjs', `delete process.env.NODE_OPTIONS;\n${stall}`);
    box.write('flood.sh', `${FLOOD}; touch done`);
    const run = box.shell(`NODE_OPTIONS='--require ./planted.cjs' exec launch flood.sh > out`);
    await until(() => box.has('done'));
    await box.launch('wait last').exits(0);
    expect(box.read('out')).toBe('');
    run.kill('SIGTERM');
    await run.exits(143);
  });
});

describe('a bug of the launcher', () => {
  test.for([
    ['an exception', `throw new Error('planted')`],
    ['a rejection', `Promise.reject(new Error('planted'))`],
  ])('as %s stops the ranks, is recorded, and exits 70', async ([, bug], {box}) => {
    box.write('idle.sh', `trap 'touch saved; exit' TERM; echo up; ${IDLE}`);
    const run = await plant(box, `process.on('SIGWINCH', () => { ${bug}; });`)('idle.sh').waitFor(':0] up');
    run.kill('SIGWINCH');
    const {stderr} = await run.exits(70);
    expect(stderr.match(/This is a bug in rankrun .*\n\s*Error: planted/g)).toHaveLength(1);
    expect(box.has('saved')).toBe(true);
    expect(await box.status()).toMatchObject({state: 'failed', exitCode: 70});
  });

  test.for([[['exec', `echo up; ${IDLE}`]], [['logs', '-f', 'last']]])(
    'exits 70 from %j',
    async ([words], {box}) => {
      const job = await box.job('', `echo up; ${waitForFile('go')}`).waitFor(':0] up');
      const launch = plant(box, `process.on('SIGWINCH', () => { throw new Error('planted'); });`);
      const run = await launch(...words).waitFor('up');
      run.kill('SIGWINCH');
      expect((await run.exits(70)).stderr).toMatch(/This is a bug in rankrun .*\n\s*Error: planted/);
      box.write('go', '');
      await job.exits(0);
    },
  );
});

test.skipIf(lacks('tmux'))(
  'on a terminal a wait has a spinner, and Ctrl-S does not hold up the job',
  async ({box}) => {
    const tmux = async (...words: string[]) =>
      (await box.start(['tmux', '-S', box.path('../tmux'), ...words]).exits(0)).stdout;
    const screen = () => tmux('capture-pane', '-p');
    box.write('slow-login', `#!/bin/sh\n${waitForFile('connect')}; shift; exec "$@"`);
    box.write('flood.sh', `echo up; ${waitForFile('go')}; ${FLOOD}`);
    await tmux(
      'new-session',
      '-d',
      '-x',
      '80',
      '-y',
      '24',
      `launch --host a:1 --transport-command './slow-login {host}' flood.sh`,
    );
    await expect.poll(screen).toMatch(/^\S Connected to 0 of 1 hosts/m);
    box.write('connect', '');
    await expect.poll(screen).toContain('[a:0] up');
    expect(await screen()).not.toContain('Connected to');
    await tmux('send-keys', 'C-s');
    box.write('go', '');
    await box.launch('wait last').exits(0);
    expect(await screen()).not.toContain('xxx');
    await tmux('kill-server');
  },
);

test('in a deleted folder, a job is refused in words, and the records can be read', async ({box}) => {
  await box.job('', 'true').exits(0);
  const inDeletedFolder = (command: string) =>
    box.shell(`mkdir gone; cd gone; rmdir ../gone; launch ${command}`);
  const {stderr} = await inDeletedFolder('/bin/true').exits(2);
  expect(stderr).toMatch(/launch: The current folder has been deleted\. Change to one that exists\.\n$/);
  for (const command of ['ps', 'status last', 'logs last', 'wait last', '--version', 'rerun last'])
    await inDeletedFolder(command).exits(0);
});

test("a rank's terminal codes do not reach the launcher's own words", async ({box}) => {
  const run = await box.job('', String.raw`printf 'Error: bad\302\2332Jshard\n' >&2; exit 1`).exits(1);
  const summary = run.stderr.slice(run.stderr.lastIndexOf('launch: '));
  const waited = await box.launch('wait last').exits(1);
  for (const text of [summary, waited.stderr]) expect(text).toContain('Error: badshard');
  expect(summary + waited.stderr + (await box.launch('status last').exits(0)).stdout).not.toContain('\x9b');
});
