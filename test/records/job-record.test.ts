import {expect} from 'vitest';
import {test} from './store.ts';

const host = (name: string, devices: string[] = []) => ({
  name,
  hostname: name,
  slots: [0],
  ranks: [0],
  devices,
});
const STARTED = {
  type: 'started',
  attempt: 0,
  master: 'a:1',
  hosts: [host('a')],
  message: 'Started.',
} as const;
const started = (hosts = [host('a')]) => ({...STARTED, hosts});

const parseLines = (text = '') =>
  text
    .trimEnd()
    .split('\n')
    .map(line => JSON.parse(line));

test('events become the journal, the log, the events file and the report', async ({store}) => {
  const job = store.startJob({eventsPath: '/home/events', reportPath: '/home/report'});
  await job.record.flush();
  job.reporter.emit(started());
  job.reporter.emit({type: 'ranks-started', attempt: 0, host: 'a', pids: [{rank: 0, pid: 7}]});
  job.reporter.emit({
    type: 'rank-exited',
    attempt: 0,
    host: 'a',
    rank: 0,
    code: 1,
    signal: null,
    stoppedByUs: false,
  });
  await job.end();

  const {status} = await store.records.read(job.id);
  expect(status).toMatchObject({state: 'failed', ranks: [{pid: 7, state: 'failed', exitCode: 1}]});
  expect(JSON.parse(store.disk.text('/home/report')!)).toEqual(status);
  const types = parseLines(store.disk.text('/home/events')).map(({type}) => type);
  expect(types).toEqual(['started', 'ranks-started', 'rank-exited', 'ended']);
  expect(store.disk.text(`${status.logs}/launcher.log`)).toMatch(/^\S+Z Started.\n\S+Z It failed.\n$/);
  expect(await store.records.listPulses()).toEqual([]);
  expect([job.warnings(), store.time.timerCount, store.disk.counts.open]).toEqual([[], 0, 0]);
});

test('a record that cannot be made appears later, whole', async ({store}) => {
  store.disk.room = 0;
  const job = store.startJob();
  job.reporter.emit(started());
  await job.record.noteAgent('a', 'far');
  await store.pass(3000);
  expect(await store.records.listIds()).toEqual([]);
  store.disk.room = Infinity;
  await store.pass(2000);
  const {status, agents} = await store.records.read(job.id);
  expect([status.state, [...agents]]).toEqual(['running', [['a', 'far']]]);
  expect(store.disk.text(`${status.logs}/launcher.log`)).toMatch(/Started[^]*may be incomplete/);
  expect([job.warnings().length, job.record.isIntact]).toEqual([1, false]);
});

test('a line that a full disk tore is written again', async ({store}) => {
  const job = store.startJob();
  await job.record.flush();
  store.disk.room = 20;
  job.reporter.emit(started());
  await store.pass(2000);
  expect((await store.records.read(job.id)).status.state).toBe('waiting');
  store.disk.room = Infinity;
  await job.end();
  expect((await store.records.read(job.id)).status).toMatchObject({state: 'failed', attempts: 1});
});

test('the agents of many hosts are noted in one write', async ({store}) => {
  const {record, id} = store.startJob();
  await record.flush();
  const {writes} = store.disk.counts;
  await Promise.all(Array.from({length: 100}, (_, index) => record.noteAgent(`h${index}`, 'far')));
  expect(store.disk.counts.writes - writes).toBe(1);
  expect((await store.records.read(id)).agents.size).toBe(100);
});

test('a disk that hangs from the start keeps no job from starting or, once told to, from ending', async ({
  store,
}) => {
  store.disk.stall(/./);
  const job = store.startJob({eventsPath: '/home/events', reportPath: '/home/report'});
  job.reporter.emit(started());
  const ready = Promise.all([job.record.findInheritance(), job.record.noteAgent('a', 'far')]);
  await store.pass(5000);
  expect((await ready)[0].fences).toEqual([]);
  expect(store.disk.counts.hanging).toBeLessThanOrEqual(3);
  job.stopping.abort();
  const ended = job.end();
  await store.pass(1000);
  await ended;
  expect(job.warnings().join('\n')).toMatch(/does not answer[^]*Cannot write the report/);
});

test('the end of a job waits for a disk that comes back', async ({store}) => {
  const job = store.startJob();
  await job.record.flush();
  store.disk.stall(/./);
  let isClosed = false;
  const ended = job.end().then(() => (isClosed = true));
  await store.pass(20_000);
  expect(isClosed).toBe(false);
  store.disk.stall(undefined);
  await ended;
  expect((await store.records.read(job.id)).status.state).toBe('failed');
});

test.for([
  ['on another machine', {machine: 'there'}],
  ['that is part of another program', {isEmbedded: true}],
] as const)('a launcher %s is stopped by a file, and hears of it once', async ([, options], {store}) => {
  const job = store.startJob(options);
  await job.record.flush();
  await store.records.requestStop(await store.records.readHeader(job.id));
  await store.pass(5000);
  expect([job.stopRequests, store.signals]).toEqual([[1000], []]);
});

test('a job whose end could not be written does not live on with the program that embeds it', async ({
  store,
}) => {
  const job = store.startJob({isEmbedded: true});
  await job.record.flush();
  expect((await store.records.read(job.id)).status.state).toBe('waiting');
  store.disk.open = () => Promise.reject(new Error('read-only file system'));
  await job.end();
  expect((await store.records.read(job.id)).status.state).toBe('lost');
});

test('a disk with no room for a byte still learns how the job ended, and what its logs lack', async ({
  store,
}) => {
  const job = store.startJob();
  await job.record.flush();
  store.disk.room = 0;
  await job.record.openLog(`${job.record.logs}/log`).append(Buffer.from('12345'));
  await job.record.settleLogs();
  await job.end();
  job.kill();
  const {status} = await store.records.waitForEnd(job.id);
  expect(status).toMatchObject({state: 'failed', exitCode: 1, missingLogBytes: 5});
});
