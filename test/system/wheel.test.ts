import {cpSync, mkdtempSync, readdirSync, readFileSync, readlinkSync, rmSync} from 'node:fs';
import {tmpdir} from 'node:os';
import {basename, join} from 'node:path';
import {beforeAll, describe, expect} from 'vitest';
import {CHECKOUT} from '../support/folder.ts';
import {CONDA_NODE_ENV, lacks, TORCH_ENV, UV_ENV} from '../support/needs.ts';
import {Run} from '../support/run.ts';
import {IDLE, test, type Sandbox} from '../support/sandbox.ts';
import {hideNode, useCluster} from '../support/use-cluster.ts';

const PYTHON = `${TORCH_ENV}/bin/python`;
const UV = `${UV_ENV}/bin/uv`;
const BUNDLED_PIP = `${TORCH_ENV}/lib/python3.12/ensurepip/_bundled`;
const ELF_MACHINE_OFFSET = 18;

const [OURS, OTHER] = [
  {arch: 'x64', tag: 'manylinux_2_28_x86_64', machine: 62},
  {arch: 'arm64', tag: 'manylinux_2_28_aarch64', machine: 183},
].sort(({arch}) => (arch === process.arch ? -1 : 1));

const build = (cwd: string, ...words: string[]) =>
  new Run(['npm', 'run', '--silent', '--prefix', CHECKOUT, 'wheel', '--', ...words], {cwd});

/** The `wheel` package checks each file against RECORD, and that RECORD misses none. */
async function unpack(box: Sandbox, wheel: string) {
  await box.start([PYTHON, '-m', 'wheel', 'unpack', '--dest', 'unpacked', wheel]).exits(0);
  const [release] = readdirSync(box.path('unpacked'));
  return {
    readInfo: (name: string) => box.read(`unpacked/${release}/${release}.dist-info/${name}`),
    files: box.path(`unpacked/${release}/${release}.data/data/libexec/rankrun`),
  };
}

const bytecodeIn = (files: string) =>
  readdirSync(join(files, 'dist')).filter(name => name.endsWith('.bytecode'));

/** A copy of our Node with other text, of the same length, wherever `text` was. */
function editedNode(box: Sandbox, text: string, replacement: string) {
  const program = readFileSync(process.execPath);
  for (let at = program.indexOf(text); at !== -1; at = program.indexOf(text, at + 1))
    program.write(replacement, at);
  return box.write('node', program);
}

const INSTALLERS = {
  'pip install': `"$python" -m venv --without-pip ~/venv; "$python" -m pip --python ~/venv install "$wheel"; . ~/venv/bin/activate`,
  'pip install --user': '"$python" -m pip install --user "$wheel"',
  'uv tool install': `${UV} tool install --offline --python "$python" "$wheel"`,
  // pipx first installs a pip of its own, which Python's copy can serve.
  'pipx install': `PIP_FIND_LINKS=${BUNDLED_PIP} "$python" -m pipx install "$wheel"`,
};

describe.skipIf(lacks('packaging', 'cluster', 'torch', 'uv', 'condaNode'))('the wheel', () => {
  let wheel: string;

  beforeAll(async () => {
    const folder = mkdtempSync(join(tmpdir(), 'rankrun-wheel-'));
    wheel = (await build(folder, '--out', '.').exits(0)).stdout.trim();
    return () => rmSync(folder, {recursive: true});
  });

  /** No host has Node, nor any `launch`. The wheel is in the shared folder. */
  async function useBareCluster(workers: number) {
    const cluster = await useCluster({workers});
    hideNode(cluster);
    cluster.env.PATH = '/usr/bin:/bin';
    cluster.asRoot('head', 'for node in $(type -ap node); do mount --bind /dev/null "$node"; done');
    for (const name of cluster.names) await cluster.on(name, 'node --version || launch --version').exits(127);
    Object.assign(cluster.env, {wheel: cluster.path(basename(wheel)), python: PYTHON, PIP_NO_INDEX: '1'});
    cpSync(wheel, cluster.env.wheel);
    return cluster;
  }

  /** Its `launch` is alone in the folder `bin`. */
  async function install(box: Sandbox) {
    await box
      .start([PYTHON, '-m', 'pip', 'install', '--no-index', '--ignore-installed', '--prefix', '.', wheel])
      .exits(0);
    return box.path('bin/launch');
  }

  test('is valid and under 60 MB, and has the licences and bytecode for its Node', async ({box}) => {
    const {version} = JSON.parse(readFileSync(join(CHECKOUT, 'package.json'), 'utf8'));
    expect(basename(wheel)).toBe(`rankrun-${version}-py3-none-${OURS.tag}.whl`);
    expect(readFileSync(wheel).length).toBeLessThan(60e6);
    const {readInfo, files} = await unpack(box, wheel);
    expect(readInfo('WHEEL')).toContain(`Root-Is-Purelib: false\nTag: py3-none-${OURS.tag}\n`);
    expect(readInfo('METADATA')).toContain(`Name: rankrun\nVersion: ${version}\n`);
    const licenses = [...readInfo('METADATA').matchAll(/^License-File: (.*)/gm)];
    expect(licenses.map(([, name]) => readInfo(`licenses/${name}`))).toEqual([
      expect.stringContaining('The rankrun authors'),
      expect.stringContaining('Node.js is licensed'),
      expect.stringContaining('== ssh2'),
    ]);
    expect(bytecodeIn(files)).toContain(`launch.${process.version}-linux-${OURS.arch}.bytecode`);
  });

  test('in a fresh venv on a host with no Node, runs an all-reduce on others that have none', async () => {
    const cluster = await useBareCluster(2);
    await cluster.on('head', '"$python" -m venv ~/venv && ~/venv/bin/pip install "$wheel"').exits(0);
    cluster.env.PATH = `${TORCH_ENV}/bin:/home/trainer/venv/bin:${cluster.env.PATH}`;
    const run = await cluster
      .launch('--hostfile hosts --nproc-per-node 1 examples/torch_allreduce.py')
      .exits(0);
    expect(run.lines).toEqual(
      [0, 1].map(rank => `[worker-${rank}:${rank}] rank ${rank} of 2: the ranks add up to 1`),
    );
    for (const worker of cluster.workers) await cluster.on(worker, 'ls ~/.cache/launch/node-*').exits(0);

    await cluster.on('head', '~/venv/bin/pip uninstall --yes rankrun').exits(0);
    expect(
      (await cluster.on('head', "find ~/venv -ipath '*rankrun*' -o -name launch").exits(0)).lines,
    ).toEqual([]);
  });

  test.for(Object.entries(INSTALLERS))(
    'is on the PATH after %s in a home with a space, and serves hosts that share that',
    async ([, installer]) => {
      const cluster = await useBareCluster(1);
      const home = cluster.path('my home');
      cluster.write('job.sh', 'readlink /proc/$PPID/exe');
      const script = `set -e; export HOME='${home}' PATH='${home}/.local/bin':$PATH
        { ${installer}; } >&2
        launch --host worker-0:1 --no-prefix job.sh`;
      const {lines} = await cluster.on('head', script).exits(0);
      expect(lines).toEqual([expect.stringMatching(/\/my home\/.*\/libexec\/rankrun\/node$/)]);
    },
  );

  test('becomes its own Node, so that signals and exit codes are exact', async ({box}) => {
    const launch = await install(box);
    box.write('idle.sh', `echo ready; ${IDLE}`);
    for (const [signal, code] of Object.entries({SIGINT: 130, SIGTERM: 143, SIGKILL: 137})) {
      const run = await box.start([launch, 'idle.sh']).waitFor('ready');
      expect(readlinkSync(`/proc/${run.child.pid}/exe`)).toBe(box.path('libexec/rankrun/node'));
      expect((await box.status()).launcher.pid).toBe(run.child.pid);
      run.kill(signal as NodeJS.Signals);
      await run.exits(code);
    }
    box.write('fail.sh', 'exit 37');
    await box.start([launch, 'fail.sh']).exits(37);
    await box.shell('bin/launch wait "$(bin/launch --detach fail.sh)"').exits(37);
  });

  test('passes arguments and variables on unchanged, through links to it or to its folder', async ({box}) => {
    await install(box);
    box.write('package.json', {type: 'module'});
    box.write('show.sh', 'printf "<%s>" "$@" "$NODE_EXTRA_CA_CERTS" "${LAUNCH_CA_CERTS-unset}"; echo');
    box.env.NODE_EXTRA_CA_CERTS = '/no/such.pem';
    await box.shell('mkdir -p a/b; ln -s ../../bin a/b/folder; ln -s b/folder/launch a/link').exits(0);
    for (const launch of ['a/link', 'a/b/folder/launch', 'cd bin; sh launch --workdir ..']) {
      const run = await box
        .shell(`${launch} --no-prefix ${box.path('show.sh')} '' 'a b' '*' --env-file=x`)
        .exits(0);
      expect(run.lines).toEqual(['<><a b><*><--env-file=x></no/such.pem><unset>']);
    }
    expect((await box.shell('cp bin/launch a/b; a/b/launch').exits(70)).stderr).toContain('link to it');
  });

  test('for another processor is made without running its Node, and has no bytecode', async ({box}) => {
    const program = readFileSync(process.execPath);
    program.writeUInt16LE(OTHER.machine, ELF_MACHINE_OFFSET);
    box.write('other/bin/node', program);
    expect((await build(box.dir, '--node', 'other/bin/node').exits(1)).stderr).toContain(
      '--node-license FILE',
    );

    box.write('other/LICENSE', 'Node.js is licensed for use as follows: the other');
    const run = await build(box.dir, '--node', 'other/bin/node', '--out', 'wheels').exits(0);
    expect(run.stderr).toContain('no bytecode');
    const [name] = readdirSync(box.path('wheels'));
    expect(name).toContain(`-py3-none-${OTHER.tag}.whl`);
    const {readInfo, files} = await unpack(box, `wheels/${name}`);
    expect(readInfo('licenses/LICENSE.node')).toBe(box.read('other/LICENSE'));
    expect(readFileSync(join(files, 'node')).equals(program)).toBe(true);
    expect(bytecodeIn(files)).toEqual([]);
    await box.start(['node', join(files, 'bin/launch'), '--no-python', 'true']).exits(0);
  });

  const UNFIT_NODES: Record<string, [(box: Sandbox) => string, RegExp]> = {
    'conda’s Node': [() => `${CONDA_NODE_ENV}/bin/node`, /not self-contained: it needs .*libnode/],
    'a Node for a newer C library': [
      box => editedNode(box, 'GLIBC_2.28', 'GLIBC_2.38'),
      /needs GLIBC_2.38, which/,
    ],
    'an old Node': [box => editedNode(box, `node-${process.version}`, 'node-v18'), /is Node 18\./],
    'a version manager’s script': [box => box.write('node', '#!/bin/sh'), /not a program for Linux/],
    'half a download': [
      box => box.write('node', readFileSync(process.execPath).subarray(0, 1e6)),
      /not a program/,
    ],
    'another program': [() => '/bin/true', /not a release of Node/],
  };

  test.for(Object.entries(UNFIT_NODES))('is not made of %s', async ([, [makeNode, problem]], {box}) => {
    const {stderr} = await build(box.dir, '--node', makeNode(box), '--out', 'wheels').exits(1);
    expect(stderr.split('\n')).toEqual([
      expect.stringMatching(problem),
      expect.stringContaining('nodejs.org'),
      '',
    ]);
    expect(box.has('wheels')).toBe(false);
  });

  test.for([
    ['--node missing', /^Cannot read .*missing: no such file or directory\.\n$/],
    ['--node-license hosts', /^\S*hosts is not Node's licence.*\n$/],
    ['--arm64', /^Unknown option '--arm64'.*\nUsage: .*\n$/],
  ] as const)('is refused in words with %s', async ([words, message], {box}) => {
    expect((await build(box.dir, ...words.split(' ')).exits(1)).stderr).toMatch(message);
  });
});
