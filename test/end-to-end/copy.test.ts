import {randomBytes} from 'node:crypto';
import {chmodSync, mkdirSync, readdirSync, readlinkSync, statSync, symlinkSync, writeFileSync} from 'node:fs';
import {describe, expect} from 'vitest';
import {splitSource} from '../../src/copy/paths.ts';
import {until} from '../support/run.ts';
import {test, TWO_HOSTS, type Sandbox} from '../support/sandbox.ts';

/** Each host logs in to a folder of its own, `on/HOST`, with its home in there. The host `down` is. */
function privateHosts(box: Sandbox, hosts = 'a,b') {
  const login = 'mkdir -p on/$1/home; cd on/$1; export HOME=$PWD/home';
  const client = box.write('client', `#!/bin/sh\n[ $1 != down ] || exit 255\n${login}; shift; exec "$@"\n`);
  return (options: string, ...paths: string[]) =>
    box.launch(`copy --host ${hosts} ${options} --transport-command`, `${client} {host}`, ...paths);
}

function writeTree(box: Sandbox, folder: string) {
  box.write(`${folder}/sub/a b\n*.txt`, 'odd');
  box.write(`${folder}/empty`, '');
  chmodSync(box.write(`${folder}/secret`, 'mine'), 0o600);
  writeFileSync(box.path(`${folder}/large`), randomBytes(3_000_000));
  writeFileSync(Buffer.concat([Buffer.from(box.path(`${folder}/latin`)), Buffer.of(0xe9)]), 'not UTF-8');
  mkdirSync(box.path(`${folder}/hollow`), 0o750);
  symlinkSync('../secret', box.path(`${folder}/sub/near`));
  symlinkSync(box.write('outside', 'stays'), box.path(`${folder}/far`));
  symlinkSync('nowhere', box.path(`${folder}/broken`));
}

/** Kinds, modes, targets, times and content. */
async function describeTree(box: Sandbox, folder: string) {
  const find = `find . -mindepth 1 -printf '%p %y %m %l' -type f -printf ' %Ts ' -exec cksum {} \\; -o -printf '\\n'`;
  return (await box.shell(`cd ${folder} && ${find}`).exits(0)).lines;
}

describe('copy', () => {
  test('keeps modes, times, links and odd names, and fills no cache', async ({box}) => {
    writeTree(box, 'data');
    await box.shell('touch -d 2001-02-03 data/large').exits(0);
    const {stderr} = await privateHosts(box)('', 'data/', 'outside', 'new/place').exits(0);
    expect(stderr).toMatch(/a: copied 9 files .* to \S+\/on\/a\/new\/place\n/);
    for (const host of ['a', 'b']) {
      expect(await describeTree(box, `on/${host}/new/place/data`)).toEqual(await describeTree(box, 'data'));
      expect(box.read(`on/${host}/new/place/outside`)).toBe('stays');
      expect((await box.shell(`find on/${host}/home -type f -size +1 ! -name agent`).exits(0)).stdout).toBe(
        '',
      );
    }
  });

  test('sends only what differs, and deletes nothing', async ({box}) => {
    const copy = privateHosts(box);
    for (let index = 0; index < 3000; index++) box.write(`data/${index % 7}/${index}`, 'old');
    await copy('', 'data/.', '~/in').exits(0);
    const inodeOf = (name: string) => statSync(box.path(`on/a/home/in/${name}`)).ino;
    const before = [inodeOf('0/0'), inodeOf('1/1')];
    box.write('data/6/2995', 'new');
    chmodSync(box.path('data/1/1'), 0o400);
    box.write('on/a/home/in/own', 'theirs');

    expect((await copy('--dry-run', 'data/.', '~/in').exits(0)).lines).toEqual(['a,b: 1/1', 'a,b: 6/2995']);
    expect(box.read('on/a/home/in/6/2995')).toBe('old');
    expect((await copy('', 'data/.', '~/in').exits(0)).stderr).toMatch(
      /copied 2 files \(3B.*2998 up to date/,
    );
    expect([inodeOf('0/0'), inodeOf('1/1')]).toEqual(before);
    expect(statSync(box.path('on/b/home/in/1/1')).mode & 0o777).toBe(0o400);
    expect([box.read('on/a/home/in/6/2995'), box.read('on/a/home/in/own')]).toEqual(['new', 'theirs']);
  });

  test('writes through no link, and goes on past what is in its way and past hosts that fail', async ({
    box,
  }) => {
    for (const name of ['sub/x', 'file', 'taken', 'z']) box.write(`data/${name}`, 'new');
    box.write('elsewhere/x', 'old!');
    box.write('on/a/in/data/taken/inner', 'old');
    symlinkSync(box.path('elsewhere'), box.path('on/a/in/data/sub'));
    symlinkSync(box.path('elsewhere/x'), box.path('on/a/in/data/file'));
    box.write('on/c/in', 'a file');
    const {stderr} = await privateHosts(box, 'a,down,b,c')('', 'data', 'in').exits(69);
    for (const said of [
      'a: "data/sub" was not',
      'a: "data/taken" was not',
      'down: ',
      'b: copied 4',
      'in is a file',
    ])
      expect(stderr).toContain(said);
    expect([box.read('elsewhere/x'), box.read('on/a/in/data/taken/inner')]).toEqual(['old!', 'old']);
    expect([box.read('on/a/in/data/file'), box.read('on/a/in/data/z')]).toEqual(['new', 'new']);
  });

  test('is safe where hosts share the folder, and where that holds the source', async ({box}) => {
    writeTree(box, 'data');
    symlinkSync('data/large', box.path('latest'));
    const tree = await describeTree(box, 'data');
    const {ino} = statSync(box.path('data/large'));
    await box.launch(`copy ${TWO_HOSTS} data shared`).exits(0);
    expect(await describeTree(box, 'shared/data')).toEqual(tree);
    expect((await box.launch(`copy ${TWO_HOSTS} data latest .`).exits(0)).stderr).toContain('copied 0 files');
    expect([await describeTree(box, 'data'), statSync(box.path('data/large')).ino]).toEqual([tree, ino]);
    expect(readlinkSync(box.path('latest'))).toBe('data/large');
  });

  test.for(['.', 'in'])('into %s leaves out only the files that change meanwhile', async (folder, {box}) => {
    box.write('data/empty', '');
    for (const name of ['a', 'log', 'z']) box.write(`data/${name}`, 'old');
    const grow = 'sleep 1; echo more >> data/log; echo more >> data/empty';
    const client = box.write('client', `#!/bin/sh\n${grow}; shift; exec "$@"\n`);
    const run = box.launch('copy --host a --transport-command', `${client} {host}`, 'data', folder);
    expect((await run.exits(69)).stderr.match(/\w+(?=" was not copied, as it changed)/g)).toEqual([
      'empty',
      'log',
    ]);
    expect([box.read('data/empty'), box.read('data/log')]).toEqual(['more\n', 'oldmore\n']);
    expect([box.read(`${folder}/data/a`), box.read(`${folder}/data/z`)]).toEqual(['old', 'old']);
  });

  test('refuses bad input before it copies anything', async ({box}) => {
    box.write('one/x', '');
    box.write('two/x', '');
    const refusal = async (paths: string) => (await box.launch(`copy ${paths}`).exits(2)).stderr;
    expect(await refusal('one')).toContain('Name what to copy');
    expect(await refusal('one nothing in')).toContain('There is no "nothing" here');
    expect(await refusal('one/x two/x in')).toContain('would both be copied as "x"');
    expect(await refusal('one ~other/in')).toContain('only your own home');
    expect(await refusal('--from-hosts one two/x')).toContain('Cannot copy into');
    expect(box.has('in')).toBe(false);
  });
});

test.for([
  ['', 'in'],
  ['--from-hosts', 'in/localhost'],
])('Ctrl-C stops copy %s, and leaves the old file and no part of the new', async ([way, folder], {box}) => {
  await box.shell('truncate -s 20G huge').exits(0);
  box.write(`${folder}/huge`, 'old');
  const run = box.launch(`copy ${way} huge in`);
  await until(() => readdirSync(box.path(folder)).length > 1 || run.code !== undefined);
  run.kill('SIGINT');
  await run.exits(130);
  expect([readdirSync(box.path(folder)), box.read(`${folder}/huge`)]).toEqual([['huge'], 'old']);
});

describe('copy --from-hosts', () => {
  test('brings each host’s files into its own folder, once', async ({box}) => {
    writeTree(box, 'on/a/data');
    box.write('on/b/data/other', 'b');
    for (const name of [
      'a/home/runs/1/m.json',
      'a/home/runs/2/m.json',
      'b/home/runs/1/m.json',
      'b/home/runs/1/x',
    ])
      box.write(`on/${name}`, name);
    const copy = (options = '') =>
      privateHosts(box)(`--from-hosts ${options}`, 'data', '~/runs/*/m.json', 'back');
    expect((await copy('--dry-run').exits(0)).lines).toContain('b: data/other');
    expect(box.has('back')).toBe(false);
    await copy().exits(0);
    expect(await describeTree(box, 'back/a/data')).toEqual(await describeTree(box, 'on/a/data'));
    expect(box.read('back/a/2/m.json')).toBe('a/home/runs/2/m.json');
    expect((await box.shell('ls -A back back/b/1').exits(0)).stdout).toBe(
      'back:\na\nb\n\nback/b/1:\nm.json\n',
    );
    box.write('on/b/data/other', 'longer');
    expect((await copy().exits(0)).stderr).toMatch(/a: copied 0 files[^]*b: copied 1 file /);
    expect(box.read('back/b/data/other')).toBe('longer');
  });

  test('names what a host lacks, and writes through no link', async ({box}) => {
    for (const name of ['a/one', 'b/one', 'b/two', 'c/one', 'c/two']) box.write(`on/${name}`, name);
    for (const folder of ['elsewhere', 'back']) mkdirSync(box.path(folder));
    symlinkSync('../elsewhere', box.path('back/c'));
    const {stderr} = await privateHosts(box, 'a,b,c')('--from-hosts', 'one', 'two', 'back').exits(69);
    expect(stderr).toMatch(/a: nothing is named "two"/);
    expect(stderr).toMatch(/c: \S+ is a link/);
    expect([box.read('back/a/one'), box.read('back/b/two')]).toEqual(['a/one', 'b/two']);
    expect(readdirSync(box.path('elsewhere'))).toEqual([]);
  });

  test('does not copy a shared destination into itself', async ({box}) => {
    box.write('data/x', '');
    for (let round = 0; round < 2; round++)
      await box.launch(`copy ${TWO_HOSTS} --from-hosts data/. data/back`).exits(0);
    expect((await box.shell('find data -type f').exits(0)).lines).toEqual([
      'data/back/a/x',
      'data/back/b/x',
      'data/x',
    ]);
  });

  test.for([
    ['/var/log/x.log', '/var/log/', 'x.log'],
    ['logs/', '', 'logs'],
    ['logs/.', 'logs/.', '.'],
    ['~', '~', '.'],
    ['~/runs/*/a.json', '~/runs/', '*/a.json'],
  ])('looks for %s in %s', ([source, folder, pattern]) =>
    expect(splitSource(source)).toEqual({folder, pattern}),
  );
});
