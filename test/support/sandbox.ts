import {execFileSync} from 'node:child_process';
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  readdirSync,
  realpathSync,
  rmSync,
  symlinkSync,
} from 'node:fs';
import {tmpdir} from 'node:os';
import {basename, join} from 'node:path';
import {expect, test as base} from 'vitest';
import {CHECKOUT, Folder} from './folder.ts';
import {Run, toWords} from './run.ts';

export const LAUNCH = join(CHECKOUT, 'bin/launch');
const PYTHON = execFileSync('python3', ['-c', 'import sys; print(sys.executable)'], {
  encoding: 'utf8',
}).trim();
const DEVICE_TOOLS = ['nvidia-smi', 'npu-smi', 'amd-smi', 'rocm-smi'];

function readProc(pid: string, file: string) {
  try {
    return readFileSync(`/proc/${pid}/${file}`, 'utf8');
  } catch {
    return '';
  }
}

/** The system's programs, less its device tools, so that the tests pass on a machine with GPUs too. */
function systemPath(root: string) {
  return ['/usr/bin', '/bin', '/usr/sbin'].map((folder, index) => {
    if (!DEVICE_TOOLS.some(tool => existsSync(join(folder, tool)))) return folder;
    const links = join(root, `system-${index}`);
    mkdirSync(links);
    for (const name of readdirSync(folder))
      if (!DEVICE_TOOLS.includes(name)) symlinkSync(join(folder, name), join(links, name));
    return links;
  });
}

/** A folder, a home and an environment of its own, in which the built command runs for real. */
export class Sandbox extends Folder {
  readonly root: string;
  readonly env: Record<string, string>;

  constructor() {
    const root = realpathSync(mkdtempSync(join(tmpdir(), 'rankrun-')));
    super(join(root, 'work'));
    this.root = root;
    for (const name of ['work', 'home', 'tmp', 'bin']) mkdirSync(join(root, name));
    symlinkSync(process.execPath, join(root, 'bin/node'));
    symlinkSync(LAUNCH, join(root, 'bin/launch'));
    this.write('../bin/python3', `#!/bin/sh\nexec '${PYTHON}' "$@"\n`);
    this.env = {
      PATH: [join(root, 'bin'), ...systemPath(root)].join(':'),
      HOME: join(root, 'home'),
      TMPDIR: join(root, 'tmp'),
      LAUNCH_HOME: join(root, 'records'),
      LANG: 'C.UTF-8',
    };
    this.write('hosts', 'a:2\nb:2\n');
  }

  start(argv: string[]) {
    return new Run(argv, {cwd: this.dir, env: this.env});
  }

  launch(options: string, ...rest: string[]) {
    return this.start([LAUNCH, ...toWords(options, rest)]);
  }

  /** Runs `script` as a shell script on each rank. */
  job(options: string, script: string) {
    const name = `script-${readdirSync(this.dir).length}.sh`;
    this.write(name, script);
    return this.launch(options, name);
  }

  shell(text: string) {
    return this.start(['bash', '-c', text]);
  }

  /** Stands in for a device tool. */
  tool(name: string, script: string) {
    this.write(`../bin/${name}`, `#!/bin/sh\n${script}\n`);
  }

  async status(job = 'last') {
    return (await this.launch('status --json', job).exits(0)).json;
  }

  /** Whatever was started here carries the sandbox's name in its environment or its arguments. */
  processes() {
    return (existsSync('/proc/self') ? readdirSync('/proc') : [])
      .filter(
        pid =>
          /^\d+$/.test(pid) &&
          (readProc(pid, 'environ') + readProc(pid, 'cmdline')).includes(basename(this.root)),
      )
      .map(pid => ({pid: Number(pid), command: readProc(pid, 'cmdline').replaceAll('\0', ' ')}));
  }

  /** An agent is the parent of its ranks. */
  async agentOf(rank: number) {
    await expect.poll(async () => (await this.status()).ranks[rank]?.state).toBe('running');
    const {pid} = (await this.status()).ranks[rank];
    return Number(/^PPid:\s+(\d+)/m.exec(readProc(pid, 'status'))![1]);
  }

  async close() {
    try {
      await expect.poll(() => this.processes(), {timeout: 15_000}).toEqual([]);
      expect(readdirSync(this.env.TMPDIR).filter(name => /^launch-\w{6}$/.test(name))).toEqual([]);
    } finally {
      for (const {pid} of this.processes()) process.kill(pid, 'SIGKILL');
      rmSync(this.root, {recursive: true, force: true, maxRetries: 3});
    }
  }
}

/** Every test that takes `box` also fails if it leaves a process or a temporary folder behind. */
export const test = base.extend<{box: Sandbox}>({
  // eslint-disable-next-line no-empty-pattern
  box: async ({}, use) => {
    const box = new Sandbox();
    await use(box);
    await box.close();
  },
});

/** Two hosts of two slots, played on this machine. */
export const TWO_HOSTS = '--transport local --hostfile hosts';

/** Shell text that waits for a file. */
export const waitForFile = (name: string) => `until [ -e ${name} ]; do sleep 0.05; done`;

/** Shell text that idles, and still runs its traps at once. */
export const IDLE = 'while :; do sleep 1000 & wait $!; done';
