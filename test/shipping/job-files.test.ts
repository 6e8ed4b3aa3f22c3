import {expect, test} from 'vitest';
import {Controls} from '../../src/run/controls.ts';
import {JobFiles} from '../../src/shipping/job-files.ts';
import {systemClock} from '../../src/system/clock.ts';

const {signal} = new AbortController();

/** A host's copies, by name, and a job that ships one folder to it. */
function setUpHost() {
  const host = {copies: new Map<string, string>(), isDiskHidden: false, losesLink: false};
  const link = {
    async call(method: string, request) {
      if (method === 'findCopy')
        return host.copies.has(request.name) && !host.isDiskHidden ? request.name : undefined;
      if (method === 'findCopies') return [];
      if (method === 'fillCopy') host.copies.set(request.name, host.losesLink ? 'half' : 'whole');
      if (method === 'cacheId' || method === 'listCopy') return 'cache';
      if (host.losesLink) throw new Error('lost');
      if (method === 'fillCopy') return {missing: [], path: request.name};
      host.copies.delete(request.copy.name);
    },
  };
  const payload = {tree: [{kind: 'folder', path: 'code', mode: 0o755, source: ''}], setup: {}, cwd: '/'};
  const files = new JobFiles(payload, {
    run: {id: 'job', clock: systemClock, controls: new Controls(), reporter: {emit() {}}},
    outputs: [],
  });
  const join = async () => (await files.setUp(link, 'a', signal)).workdir;
  return {host, files, join};
}

test('a host that does not join loses its new copy, and never one that it has worked in', async () => {
  const {host, files, join} = setUpHost();
  await join();
  await files.withdraw('a');
  expect(host.copies.size).toBe(0);

  host.copies.set(await join(), 'checkpoints');
  await join();
  await files.withdraw('a');
  expect(host.copies.get(await join())).toBe('checkpoints');
});

test('half a copy is never taken for a whole one', async () => {
  const {host, files, join} = setUpHost();
  await join();
  host.copies.clear();
  host.losesLink = true;
  await expect(join()).rejects.toThrow('lost');
  await files.withdraw('a');
  host.losesLink = false;
  expect(host.copies.get(await join())).toBe('whole');
});

test('a copy that is out of sight for a while is not made anew', async () => {
  const {host, join} = setUpHost();
  const first = await join();
  host.copies.set(first, 'checkpoints');
  host.isDiskHidden = true;
  expect(await join()).not.toBe(first);
  expect(host.copies.get(first)).toBe('checkpoints');
});
