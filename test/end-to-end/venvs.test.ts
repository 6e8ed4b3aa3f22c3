import {readdirSync, rmSync, symlinkSync, truncateSync} from 'node:fs';
import {describe, expect} from 'vitest';
import {UV_ENV, lacks} from '../support/needs.ts';
import {test} from '../support/sandbox.ts';
import {makeUvProject, makeVenv} from '../support/venvs.ts';

const HOSTS = '--transport local --host a:1,b:1 --no-prefix';
const ENVIRONMENTS = '../home/.cache/launch/environments';

test('a venv is packed until its files change, and works with the original gone', async ({box}) => {
  const packages = makeVenv(box, '.venv');
  box.write('../elsewhere/linked.py', 'WORD = "linked"');
  symlinkSync(box.path('../elsewhere/linked.py'), box.path(`${packages}/linked.py`));
  box.write('show.py', 'import os, sys, linked\nprint(linked.WORD, sys.prefix == os.environ["VIRTUAL_ENV"])');
  const launch = (script: string) => box.launch(`${HOSTS} --env-pack .venv ${script}`).exits(0);

  const first = await launch('say-word');
  expect(first.lines).toEqual(['installed', 'installed']);
  expect(first.stderr).toContain('Packing');
  expect(first.stderr).not.toContain('warning');

  rmSync(box.path('../elsewhere'), {recursive: true});
  box.write(`${packages}/__pycache__/other.pyc`, '');
  const second = await launch('show.py');
  expect(second.lines).toEqual(['linked True', 'linked True']);
  expect(second.stderr).not.toMatch(/Packing|Sent/);

  box.write(`${packages}/word.py`, 'WORD = "edited"');
  expect((await launch('say-word')).lines).toEqual(['edited', 'edited']);
});

test('a path into the venv means the shipped program, and a link may lead above the venv', async ({box}) => {
  const packages = makeVenv(box, 'my project/env');
  symlinkSync(box.path('my project'), box.path(`${packages}/project`));
  box.write('.gitignore', 'my project');
  box.write('show.py', 'import sys, word\nprint("/environments/" in sys.prefix)');
  for (const words of [['my project/env/bin/python'], ['--python', box.path('my project/env/bin/python3')]]) {
    const run = box.launch('--no-prefix --sync --env-pack', 'my project/env', ...words, 'show.py');
    expect((await run.exits(0)).lines).toEqual(['True']);
  }
  await box.shell(`set -- ${ENVIRONMENTS}/*/lib/*/site-packages/project/env; test -L "$1"`).exits(0);
});

test('a venv that holds a copy of its Python is tied to the original', async ({box}) => {
  await box.shell('python3 -m venv --without-pip --copies env').exits(0);
  await box.launch('--env-pack env true').exits(0);
  rmSync(box.path('env'), {recursive: true});
  await box
    .shell(`for python in ${ENVIRONMENTS}/*/bin/python; do "$python" -c 'import ssl' || exit; done`)
    .exits(0);
});

test('a launcher that is killed as it packs leaves no packer and no draft', async ({box}) => {
  const packages = makeVenv(box, 'env');
  box.write(`${packages}/weights`, '');
  truncateSync(box.path(`${packages}/weights`), 64 * 1024 ** 3);
  const packs = box.path('../home/.cache/launch/packs');
  const run = await box.launch('--env-pack env true').waitFor('Packing');
  await expect.poll(() => readdirSync(packs, {recursive: true})).toHaveLength(2);
  run.kill('SIGKILL');
  await expect.poll(() => readdirSync(packs)).toEqual([]);
});

test('a shipped venv that has lost its Python gets another, and is not sent again', async ({box}) => {
  makeVenv(box, 'env');
  await box.launch('--env-pack env say-word').exits(0);
  const hash = readdirSync(box.path(ENVIRONMENTS)).find(name => /^\w{64}$/.test(name));
  const python = box.path(`${ENVIRONMENTS}/${hash}/bin/python`);
  rmSync(python);
  symlinkSync('/removed/python3', python);
  const {lines, stderr} = await box.launch('--env-pack env --no-prefix say-word').exits(0);
  expect(lines).toEqual(['installed']);
  expect(stderr).not.toContain('Sent');
});

test.for([
  ['lib/*/site-packages/word.py', true],
  ['pyvenv.cfg', true],
  ['launch-contents.json', true],
  ['bin/python3', false],
] as const)('a shipped venv that has lost %s is whole for the next job', async ([file, isSent], {box}) => {
  makeVenv(box, 'env');
  const launch = () =>
    box.launch('--env-pack env --no-prefix --no-python python3 -c', 'import word').exits(0);
  await launch();
  await box.shell(`rm ${ENVIRONMENTS}/*-*/${file}`).exits(0);
  expect((await launch()).stderr.includes('Sent')).toBe(isSent);
  expect((await launch()).stderr).not.toContain('Sent');
});

test.for([
  ['rm -rf ~/.cache/launch', /its copy \S+ is gone/],
  ['rm "$VIRTUAL_ENV/pyvenv.cfg"', /its environment has lost files/],
] as const)('a restart after `%s` runs in the shipped venv again', async ([damage, warning], {box}) => {
  makeVenv(box, '../env');
  const script = `python3 -c 'import word; print(word.WORD)'; [ $LAUNCH_ATTEMPT = 1 ] || { ${damage}; exit 3; }`;
  const {lines, stderr} = await box
    .job('--sync --env-pack ../env --max-restarts 1 --no-prefix', script)
    .exits(0);
  expect(lines).toEqual(['installed', 'installed']);
  expect(stderr).toMatch(warning);
});

test('a cache may be named by a relative path, but not by one that PATH cannot hold', async ({box}) => {
  makeVenv(box, 'env');
  box.env.XDG_CACHE_HOME = 'relative/cache';
  await box.launch('--env-pack env say-word').exits(0);
  box.env.XDG_CACHE_HOME = box.path('../co:lon');
  expect((await box.launch('--env-pack env say-word').exits(69)).stderr).toContain('cannot be on the PATH');
});

test('editable installs come from the copy, and those from outside the folder are named', async ({box}) => {
  const packages = makeVenv(box, '.venv');
  box.write('.gitignore', '.venv');
  box.write('src/model.py', '');
  box.write('../library/other.py', '');
  box.write(`${packages}/model.pth`, `${box.path('src')}\n${box.path('../library')}\n`);
  box.write('show.py', 'import model\nprint(model.__file__)');
  const {stdout, stderr} = await box.launch('--sync --env-pack .venv show.py').exits(0);
  expect(stdout).toMatch(/\.cache\/launch\/copies\/.*src\/model\.py/);
  expect(stderr.match(/editable install from \S+/g)).toEqual([`editable install from ${box.root}/library,`]);
});

test('a folder that is no environment, and a broken venv, get the true reason', async ({box}) => {
  box.write('venv/readme', '');
  const refusal = async () => (await box.launch('--env-pack venv true').exits(2)).stderr;
  expect(await refusal()).toContain('neither a venv nor a conda environment');
  box.write('venv/pyvenv.cfg', 'home = /removed');
  expect(await refusal()).toContain('leads to no Python');
  box.write('requirements.txt', 'torch');
  expect((await box.launch('--env-pack requirements.txt true').exits(2)).stderr).toContain(
    'is not a tarball',
  );
});

test('a host with no uv is told to install it', async ({box}) => {
  const {stderr} = await box.launch('--sync absent-uv run train.py').exits(69);
  expect(stderr).toContain('no absent-uv on the PATH. Check the name, install it there');
});

describe.skipIf(lacks('uv'))('uv', () => {
  const TRAIN = `
import os, signal, sys, time, word
signal.signal(signal.SIGTERM, lambda *_: (signal.signal(signal.SIGTERM, signal.SIG_IGN), sys.exit(print("saved"))))
print(os.environ["RANK"], word.WORD, "/copies/" in sys.prefix, flush=True)
if sys.argv[1:]: time.sleep(1000)`;

  test('`--sync uv run` builds the venv on each host, and keeps none of it', async ({box}) => {
    box.env.PATH += `:${UV_ENV}/bin`;
    makeUvProject(box, '.');
    box.write('train.py', TRAIN);
    await box.shell('uv sync').exits(0);
    const command = '--transport local --host a:2,b:1 --no-prefix --sync uv run train.py';
    const {lines} = await box.launch(command).exits(0);
    expect(lines).toEqual(['0 installed True', '1 installed True', '2 installed True']);
    expect((await box.status()).kept).toEqual([]);

    const run = await box.launch(`${command} wait`).waitFor('installed', 3);
    expect((await box.launch('stacks last').exits(0)).stdout).toContain('train.py');
    run.kill('SIGTERM');
    expect((await run.exits(143)).stdout.match(/saved/g)).toHaveLength(3);
  });

  test('what a rank saves in that venv is kept', async ({box}) => {
    box.env.PATH += `:${UV_ENV}/bin`;
    makeUvProject(box, '.');
    await box.shell('uv lock').exits(0);
    await box.launch('--sync uv run sh -c', 'printf 12345 > .venv/result').exits(0);
    expect((await box.status()).kept).toMatchObject([{bytes: 5}]);
  });

  test("uv's venv is shipped, also where its files are links into uv's cache", async ({box}) => {
    box.env.PATH += `:${UV_ENV}/bin`;
    makeUvProject(box, '.');
    await box.shell('uv sync --link-mode symlink').exits(0);
    await box.launch('--env-pack .venv true').exits(0);
    rmSync(box.path('../home/.cache/uv'), {recursive: true});
    expect((await box.launch('--no-prefix --env-pack .venv say-word').exits(0)).lines).toEqual(['installed']);
  });
});
