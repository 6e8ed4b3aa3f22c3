import {expect} from 'vitest';
import {test} from './store.ts';

const bytes = (text: string) => Buffer.from(text);

test('chunks that arrive together go out in one write, and each learns its offset', async ({store}) => {
  const {record} = store.startJob();
  await record.flush();
  const path = `${record.logs}/a/log`;
  const log = record.openLog(path);
  const {writes} = store.disk.counts;
  expect(record.hasLog(path)).toBe(false);
  expect(await Promise.all(['one ', 'two ', 'three'].map(text => log.append(bytes(text))))).toEqual([
    0, 4, 8,
  ]);
  expect(store.disk.counts.writes - writes).toBe(1);
  expect(record.hasLog(path)).toBe(true);
  await log.close();
  expect(store.disk.counts.open).toBe(0);
  expect(await log.append(bytes('!'))).toBe(13);
  expect(String(await log.read(4, 100))).toBe('two three!');
});

test('a log counts as there while its first write is under way, and not once that has failed', async ({
  store,
}) => {
  const {record} = store.startJob({logDir: '/logs'});
  await record.flush();
  store.disk.room = 0;
  const written = record.openLog('/logs/log').append(bytes('one\n'));
  expect(record.hasLog('/logs/log')).toBe(true);
  await written;
  expect(record.hasLog('/logs/log')).toBe(false);
});

test('any number of logs takes few descriptors', async ({store}) => {
  const job = store.startJob();
  const logs = Array.from({length: 500}, (_, index) => job.record.openLog(`/logs/${index}`));
  for (const text of ['a', 'b']) await Promise.all(logs.map(log => log.append(bytes(text))));
  await job.end();
  expect(logs.map((_, index) => store.disk.text(`/logs/${index}`))).toEqual(Array(500).fill('ab'));
  expect(store.disk.counts.mostOpen).toBeLessThan(40);
  expect(store.disk.counts.open).toBe(0);
});

test('a disk that is full for a while loses nothing', async ({store}) => {
  const job = store.startJob({logDir: '/logs'});
  const log = job.record.openLog('/logs/log');
  await job.record.flush();
  store.disk.room = 6;
  expect(await Promise.all([log.append(bytes('one\n')), log.append(bytes('two\n'))])).toEqual([0, undefined]);
  await store.pass(3000);
  expect(await log.append(bytes('three\n'))).toBeUndefined();
  store.disk.room = Infinity;
  await store.pass(1000);
  expect(await log.append(bytes('four\n'))).toBe(14);
  expect(store.disk.text('/logs/log')).toBe('one\ntwo\nthree\nfour\n');
  expect(job.warnings()).toEqual([expect.stringContaining('Free some space')]);
});

test('a disk that hangs holds writers back for 5 s once, and takes three threads at most', async ({
  store,
}) => {
  const job = store.startJob();
  await job.record.flush();
  store.disk.stall(/./);
  let released = 0;
  for (let rank = 0; rank < 50; rank++)
    void job.record
      .openLog(`/logs/${rank}`)
      .append(bytes('a'))
      .then(() => released++);
  await store.pass(4999);
  expect(released).toBe(0);
  await store.pass(1);
  expect(released).toBe(50);

  const late = job.record.openLog('/logs/late');
  expect(await late.append(bytes('b'))).toBeUndefined();
  expect(await late.read(0, 1)).toHaveLength(0);
  await late.close();
  await store.pass(60_000);
  expect(store.disk.counts.hanging).toBe(3);
  store.disk.stall(undefined);
  await store.pass();
  expect(await late.append(bytes('c'))).toBe(1);
  expect([store.disk.text('/logs/49'), store.disk.text('/logs/late')]).toEqual(['a', 'bc']);
  expect(job.warnings()).toEqual([expect.stringContaining('does not answer')]);
});

test('one log that hangs does not hold up another', async ({store}) => {
  const {record} = store.startJob();
  store.disk.stall(/stuck/);
  void record.openLog('/logs/stuck').append(bytes('a'));
  await store.pass(5000);
  expect(await record.openLog('/logs/fine').append(bytes('a'))).toBe(0);
});

test('what cannot be held is counted, in its place in the log', async ({store}) => {
  const {record} = store.startJob();
  const log = record.openLog('/logs/log');
  store.disk.stall(/logs\/log/);
  const megabyte = Buffer.alloc(1024 ** 2, 'x');
  void log.append(megabyte);
  await store.pass(5000);
  for (let count = 1; count < 40; count++) await log.append(megabyte);
  store.disk.stall(undefined);
  await store.pass();
  await log.append(bytes('after\n'));
  const text = store.disk.text('/logs/log')!;
  expect(text.indexOf('\n')).toBe(32 * 1024 ** 2);
  expect(text.slice(32 * 1024 ** 2)).toMatch(/^\n\[launch: 8388608 bytes missing here.*\]\nafter\n$/);
});
