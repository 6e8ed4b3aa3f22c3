import {execFileSync} from 'node:child_process';
import {existsSync, lstatSync, readFileSync, readdirSync, statSync, writeFileSync} from 'node:fs';
import {expect, onTestFinished, vi} from 'vitest';
import {clearShipped, trimCache} from '../../src/agent/files/eviction.ts';
import {serveFiles} from '../../src/agent/files/file-calls.ts';
import {madeIn} from '../../src/agent/files/survey.ts';
import type {Reporter} from '../../src/events/reporter.ts';
import {Hasher} from '../../src/shipping/hashing.ts';
import type {HostCall} from '../../src/shipping/host-calls.ts';
import {listTree} from '../../src/shipping/manifest.ts';
import {takeSnapshot} from '../../src/shipping/store.ts';
import {sendFiles} from '../../src/shipping/upload.ts';
import {Uploader} from '../../src/shipping/uploader.ts';
import {stampOf} from '../../src/system/files/tree.ts';
import {test, type Sandbox} from '../support/sandbox.ts';

const {signal} = new AbortController();
const reporter = {observer: {showProgress: () => () => {}}} as unknown as Reporter;
const FIRST = {name: 'first@host'};
const SECOND = {name: 'second@host'};
const PROJECT = 'mkdir -p lib/deep empty; echo a > a; echo b > lib/b; echo c > lib/deep/c; ln -s a link';

const sh = (folder: string, text: string) =>
  execFileSync('sh', ['-ec', text], {cwd: folder, encoding: 'utf8'});
const contentOf = (folder: string) => sh(folder, 'find . ! -type d | LC_ALL=C sort | xargs -r grep -H .');

/** An agent's file service, called in this process, and a project to ship to it. */
function setUp(box: Sandbox, project = PROJECT) {
  vi.stubEnv('XDG_CACHE_HOME', box.path('cache'));
  onTestFinished(() => void vi.unstubAllEnvs());
  const source = box.path('project');
  sh(box.dir, `mkdir project; cd project; ${project}`);
  const service = serveFiles(box.dir, '1');
  onTestFinished(() => service.close());
  const call = (async (method: string, request: unknown, body = Buffer.alloc(0)) =>
    service.handlers[method](request, {body, signal})) as HostCall;
  const uploader = new Uploader(reporter);
  const list = async () => new Hasher(signal).hash(await listTree(source, '', signal));
  const place = async (copy = FIRST) => (await uploader.placeTree(call, await list(), copy)).path;
  return {cache: box.path('cache/launch'), source, service, call, uploader, list, place};
}

test.for([
  ['a new file', 'echo new > lib/deep/new', 'lib/deep/new'],
  [
    'a rewrite at once, with the same size and time',
    'cp -p a ../.time; echo A > a; touch -r ../.time a',
    'a',
  ],
  ['a rename onto a shipped name', 'cp -p a twin; mv twin a', 'a'],
  ['a shipped file under another name', 'mv lib/b b', 'b'],
  ['a file in the place of a folder', 'rmdir empty; echo x > empty', 'empty'],
  ['a link that leads elsewhere', 'ln -sf lib/b link', 'link'],
  ['a file in a closed folder', 'mkdir shut; echo x > shut/x; chmod 0 shut', 'shut/x'],
])('%s is made, and a release leaves only that', async ([, change, path], {box}) => {
  const {cache, source, call, place} = setUp(box);
  const folder = await place();
  sh(folder, `mkdir -p hollow lib/__pycache__; touch lib/__pycache__/b.pyc; ${change}`);
  const made: string[] = [];
  for await (const entry of madeIn(cache, FIRST.name)) made.push(entry.path);
  expect(made).toEqual([path]);
  expect(await call('releaseCopy', {copy: FIRST})).toMatchObject({path: folder});
  expect(sh(folder, 'find . ! -type d -o -empty')).toBe(`./${path}\n`);
  expect(await call('findCopy', FIRST)).toBeUndefined();
  expect(contentOf(await place(SECOND))).toBe(contentOf(source));
});

test('a copy in which nothing was made serves the next job, and only what changed is written', async ({
  box,
}) => {
  const {source, call, uploader, place} = setUp(box);
  const {ino} = statSync(`${await place()}/lib/b`);
  expect(await call('releaseCopy', {copy: FIRST})).toBeUndefined();
  sh(source, 'echo edited > a; mv lib/deep/c c; rmdir lib/deep; echo file > lib/deep; chmod 700 lib/b empty');
  const folder = await place(SECOND);
  expect(contentOf(folder)).toBe(contentOf(source));
  expect(statSync(`${folder}/lib/b`)).toMatchObject({ino, mode: 0o100700});
  expect(uploader.sent.files).toBe(3 + 2);
  expect(await call('findCopies', {prefix: ''})).toEqual([{...SECOND, path: folder, bytes: 0}]);
});

test('an idle tree that was tampered with is mended', async ({box}) => {
  const {cache, source, call, place} = setUp(box);
  await place();
  await call('releaseCopy', {copy: FIRST});
  sh(cache, 'cd trees/*; echo A > a; rm lib/b; echo stray > lib/stray');
  expect(contentOf(await place(SECOND))).toBe(contentOf(source));
});

test('a live copy lends only its unchanged files, and shares none', async ({box}) => {
  const {source, uploader, place} = setUp(box, `${PROJECT}; seq 400000 > large; cp large twin`);
  sh(await place(), 'echo A > a');
  const folder = await place(SECOND);
  expect(sh(folder, 'cksum a lib/b large twin')).toBe(sh(source, 'cksum a lib/b large twin'));
  expect(sh(folder, 'find . -type f -links +1')).toBe('');
  expect(uploader.sent.files).toBe(4 + 1);
});

test('a copy that was released with files kept is filled up again around them', async ({box}) => {
  const {call, uploader, list, place} = setUp(box);
  const folder = await place();
  sh(folder, 'echo changed > a; echo saved > lib/model');
  const before = contentOf(folder);
  await call('releaseCopy', {copy: FIRST});
  expect(await uploader.findTree(call, await list(), FIRST)).toBe(folder);
  expect(contentOf(folder)).toBe(before);
  expect(await call('releaseCopy', {copy: FIRST})).toEqual({path: folder, bytes: 14});
  expect(await uploader.findTree(call, await list(), SECOND)).toBeUndefined();
});

test('only a file that still has its stamp is dropped, and none through a link out of the copy', async ({
  box,
}) => {
  const {call, place} = setUp(box);
  const folder = await place();
  box.write('shared/model', 'outside');
  sh(folder, `echo 1 > safe; ln safe again; echo 2 > rewritten; ln -s ${box.path('shared')} out`);
  const paths = ['safe', 'again', 'rewritten', 'out/model', 'out'];
  const files = paths.map(path => ({path, stamp: stampOf(lstatSync(`${folder}/${path}`))}));
  writeFileSync(`${folder}/rewritten`, 'newer');
  await call('dropSafe', {copy: FIRST, files});
  await call('releaseCopy', {copy: FIRST});
  expect(readdirSync(folder)).toEqual(['rewritten']);
  expect(box.read('shared/model')).toBe('outside');
});

test.for([
  ['lost', 'rm manifests/*'],
  ['torn', 'truncate -s 99 manifests/*'],
])('all of a copy whose manifest is %s is kept', async ([, damage], {box}) => {
  const {cache, source, place} = setUp(box);
  const folder = await place();
  sh(cache, damage);
  const other = serveFiles(box.dir, '2');
  const extras = {body: Buffer.alloc(0), signal};
  expect(await other.handlers.releaseCopy({copy: FIRST}, extras)).toEqual({path: folder, bytes: 6});
  expect(contentOf(folder)).toBe(contentOf(source));
});

test('content that differs from its hash makes no copy', async ({box}) => {
  const {source, call, uploader, list} = setUp(box);
  const tree = await list();
  sh(source, 'cp -p a ../time; echo A > a; touch -r ../time a');
  await expect(uploader.placeTree(call, tree, FIRST)).rejects.toThrow('checksum');
  expect(await call('findCopies', {prefix: ''})).toEqual([]);
});

/** Ships the project as a job does, and tells what the host was sent of the list. */
function setUpJobs(box: Sandbox) {
  const {cache, source, call} = setUp(box, `${PROJECT}; for n in $(seq 50); do echo $n > lib/file-$n; done`);
  // Files then count as settled as soon as they are written.
  const {now} = Date;
  const clock = vi.spyOn(Date, 'now').mockImplementation(() => now() + 5000);
  const closing = new AbortController();
  onTestFinished(() => {
    clock.mockRestore();
    closing.abort();
  });
  const run = {controls: {stopping: signal}, closed: closing.signal} as never;
  const snapshot = async () => takeSnapshot(await listTree(source, '', signal), 'key', run, process.env);
  async function job(inCopy = 'true') {
    const copy = {name: `job-${performance.now()}@host`};
    let listed = 0;
    const counting = ((method, request, body) => {
      if (method === 'listCopy') listed += JSON.parse(String(body)).filter(item => 'path' in item).length;
      return call(method, request, body);
    }) as HostCall;
    const {path: folder} = await new Uploader(reporter).placeTree(counting, await snapshot(), copy);
    const describe = (root: string) =>
      contentOf(root) + sh(root, 'find . -mindepth 1 -printf "%p %y %m\\n" | sort');
    expect(describe(folder)).toBe(describe(source));
    sh(folder, inCopy);
    await call('releaseCopy', {copy});
    return listed;
  }
  return {cache, source, snapshot, job};
}

test.for([
  ['nothing', 'true', 0],
  ['an edit', 'echo more >> lib/b', 1],
  ['a removal', 'rm lib/file-7', 0],
  ['a new folder', 'mkdir -p b/c; echo d > b/c/d', 3],
  ['a file that became a folder', 'rm lib/b; mkdir lib/b; echo x > lib/b/x', 2],
  ['other modes', 'chmod 700 lib a', 2],
  ['a link that leads elsewhere', 'ln -sf lib/b link', 1],
] as const)('after %s, a host is told only what differs', async ([, change, entries], {box}) => {
  const {source, job} = setUpJobs(box);
  expect(await job('echo result > lib/result')).toBe(57);
  sh(source, change);
  expect(await job()).toBe(entries);
  expect(await job()).toBe(0);
});

test.for([
  ['has lost a file of its idle tree', 'rm trees/*/lib/b; echo x >> trees/*/a', 0],
  ['has a torn manifest', 'truncate -s 100 manifests/*', 57],
  ['has a wrong name in its manifest', 'sed -i s/file-7/fild-7/ manifests/*', 57],
  ['has lost its idle tree', 'rm -r trees', 57],
] as const)('a host that %s still gets the whole copy', async ([, damage, entries], {box}) => {
  const {cache, job} = setUpJobs(box);
  await job();
  execFileSync('bash', ['-ec', damage], {cwd: cache});
  expect(await job()).toBe(entries);
});

test('a host that has missed a job, or whose ranks changed a shipped file, gets the whole list', async ({
  box,
}) => {
  const {source, snapshot, job} = setUpJobs(box);
  await job();
  sh(source, 'echo more >> a');
  await snapshot();
  expect(await job('echo changed >> lib/b')).toBe(57);
  expect(await job()).toBe(57);
});

test('an index that has gone bad is not believed', async ({box}) => {
  const {cache, source, job} = setUpJobs(box);
  await job();
  // It now says that the last list had a folder which is new.
  sh(source, 'mv lib lob');
  sh(cache, `sed -i 's/"lib"/"lob"/' store/*.index`);
  expect(await job()).toBe(57);
});

test('stored content that has gone bad makes no copy, and is read again the next time', async ({box}) => {
  const {cache, snapshot, job} = setUpJobs(box);
  await snapshot();
  sh(cache, 'printf X | dd of=$(ls store/*.bundle) conv=notrunc status=none');
  await expect(job()).rejects.toThrow('checksum');
  await job();
});

test('eviction takes the least recently used, and nothing that is made or in use', async ({box}) => {
  const {cache, source, call, place} = setUp(box, 'true');
  const ship = (name: string) => {
    sh(source, `rm -f *; yes ${name} | head -c 1000 > ${name}`);
    return place({name});
  };
  const live = await ship('live');
  for (const name of ['old', 'new']) {
    sh(await ship(name), 'echo saved > model');
    await call('releaseCopy', {copy: {name}});
  }
  await trimCache(cache, 1500);
  expect(sh(cache, 'ls trees/*')).toBe('new\n');
  expect(await clearShipped(cache, true)).toBe(1000);
  expect(await clearShipped(cache, false)).toBe(1000);
  expect(sh(cache, 'ls trees; cat copies/*/model')).toBe('saved\nsaved\n');
  expect(existsSync(`${live}/live`)).toBe(true);
});

test('sendFiles replaces files whole, and leaves no part of one that fails', async ({box}) => {
  const {source, call} = setUp(box, `${PROJECT}; seq 400000 > large; : > zero`);
  const folder = box.path('there');
  box.write('there/a', 'old');
  await sendFiles(call, await listTree(source, '', signal), folder, () => {});
  expect(() => sh(box.dir, 'diff -r project there')).not.toThrow();

  const entries = await listTree(source, '', signal);
  const large = readFileSync(`${source}/large`);
  sh(source, 'seq 2 400001 > large');
  await expect(sendFiles(call, entries, folder, () => {})).rejects.toThrow('changed before it could be sent');
  expect(readFileSync(`${folder}/large`).equals(large)).toBe(true);
  expect(readdirSync(folder)).toEqual(readdirSync(source));
});
