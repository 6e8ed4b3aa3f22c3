import {execFileSync} from 'node:child_process';
import {existsSync, readFileSync, readdirSync, statSync, truncateSync, writeFileSync} from 'node:fs';
import {join} from 'node:path';
import {expect} from 'vitest';
import {TWO_HOSTS, test, type Sandbox} from '../support/sandbox.ts';

const ORDERS_BYTES = 50_000;

const folderOf = (box: Sandbox) => join(box.env.HOME, '.cache/launch/agents');

/** Runs a job on a host at the end of a pipe, and returns how many bytes went there. */
async function bytesSent(box: Sandbox) {
  box.write('host.sh', 'tee sent | sh');
  const run = await box
    .launch('--host=a:1', '--transport-command=sh host.sh {host}', '--no-prefix', 'echo', 'ran')
    .exits(0);
  expect(run.stdout).toBe('ran\n');
  return statSync(box.path('sent')).size;
}

test('a host is sent the agent once', async ({box}) => {
  expect(await bytesSent(box)).toBeGreaterThan(ORDERS_BYTES);
  expect(await bytesSent(box)).toBeLessThan(ORDERS_BYTES);
  expect(readdirSync(folderOf(box))).toEqual(['lean-agent']);
});

test.for<[string, (path: string) => void]>([
  ['now a pipe', path => execFileSync('sh', ['-c', 'rm "$0" && mkfifo "$0"', path])],
  ['cut short', path => truncateSync(path, 1000)],
  [
    'changed in one bit',
    path => {
      const bytes = readFileSync(path);
      bytes[bytes.length >> 1] ^= 1;
      writeFileSync(path, bytes);
    },
  ],
])('a kept agent that is %s is not run, and is replaced', async ([, damage], {box}) => {
  await bytesSent(box);
  const path = join(folderOf(box), 'lean-agent');
  const whole = readFileSync(path);
  damage(path);
  expect(await bytesSent(box)).toBeGreaterThan(whole.length);
  expect(readFileSync(path).equals(whole)).toBe(true);
});

test.for(['/dev/null', '/proc/none'])(
  'a host whose cache is in %s is sent it every time',
  async (place, {box}) => {
    box.env.XDG_CACHE_HOME = place;
    await bytesSent(box);
    expect(await bytesSent(box)).toBeGreaterThan(ORDERS_BYTES);
  },
);

test('a local job keeps nothing', async ({box}) => {
  await box.job(TWO_HOSTS, 'true').exits(0);
  expect(existsSync(folderOf(box))).toBe(false);
});
