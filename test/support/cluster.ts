import {execFileSync} from 'node:child_process';
import {appendFileSync, chmodSync, cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync} from 'node:fs';
import {dirname, join} from 'node:path';
import {CHECKOUT, Folder} from './folder.ts';
import {Run, toWords} from './run.ts';

const UID = 61_234;
const SYSTEM_PATH = '/usr/sbin:/usr/bin:/sbin:/bin';

export interface ClusterOptions {
  workers: number;
  shell?: string;
  /** Files for the user's home, such as `.bashrc`. */
  home?: Record<string, string>;
  sharesHome?: boolean;
  /** Each host resolves its own name to 127.0.1.1. */
  hasLoopbackNames?: boolean;
  sshdConfig?: string;
}

/**
 * A launch machine `head` and hosts `worker-N`, each in its own namespaces with a real sshd, joined by a bridge that
 * leads nowhere else. They share the working folder. /home, /tmp and /srv are each host's own. It needs root.
 */
export class Cluster extends Folder {
  readonly names: string[];
  readonly workers: string[];
  readonly env: Record<string, string>;
  readonly #hosts = new Map<string, {run: Run; init: number}>();
  readonly #switch = new Run(['unshare', '--net', 'sh', '-c', 'echo up; read -r _']);

  private constructor(
    readonly root: string,
    private readonly options: ClusterOptions,
  ) {
    super(join(root, 'work'));
    this.workers = Array.from({length: options.workers}, (_, index) => `worker-${index}`);
    this.names = ['head', ...this.workers];
    const path = [join(root, 'rankrun/bin'), dirname(process.execPath), SYSTEM_PATH];
    this.env = {HOME: '/home/trainer', USER: 'trainer', LANG: 'C.UTF-8', PATH: path.join(':')};
  }

  static async start(options: ClusterOptions) {
    const cluster = new Cluster(mkdtempSync('/var/tmp/rankrun-cluster-'), options);
    cluster.#writeFiles();
    await cluster.#switch.waitFor('up');
    cluster.#onSwitch('link add hub up type bridge');
    await Promise.all(cluster.names.map(name => cluster.#boot(name)));
    return cluster;
  }

  address(name: string) {
    const index = this.names.indexOf(name);
    return `10.213.${Math.floor(index / 250)}.${(index % 250) + 1}`;
  }

  /** The words that run `argv` on a host as the ordinary user, in the shared folder. */
  asUser(name: string, argv: string[], uid = UID) {
    const variables = Object.entries(this.env).map(([key, value]) => `${key}=${value}`);
    return [...this.#enter(name), `--setuid=${uid}`, `--setgid=${UID}`, 'env', '-i', ...variables, ...argv];
  }

  on(name: string, script: string) {
    return new Run(this.asUser(name, ['bash', '-c', script]));
  }

  launch(options: string, ...rest: string[]) {
    return new Run(this.asUser('head', ['launch', ...toWords(options, rest)]));
  }

  /** A second user, with the same keys. Returns how to run `launch` as that user. */
  addUser(user: string) {
    const uid = UID + 1;
    appendFileSync(join(this.root, 'etc/passwd'), `${user}:*:${uid}:${UID}::/home/${user}:/bin/bash\n`);
    for (const name of this.names)
      this.asRoot(name, `cp -a /home/trainer /home/${user}; chown -R ${uid} /home/${user}`);
    return (options: string, ...rest: string[]) =>
      new Run(
        this.asUser(
          'head',
          ['env', `HOME=/home/${user}`, `USER=${user}`, 'launch', ...toWords(options, rest)],
          uid,
        ),
      );
  }

  asRoot(name: string, script: string) {
    const [program, ...words] = [...this.#enter(name), 'bash', '--norc', '-ec', script];
    return execFileSync(program, words, {encoding: 'utf8', env: {PATH: SYSTEM_PATH}});
  }

  async status(job = 'last') {
    return (await this.launch('status --json', job).exits(0)).json;
  }

  async signalLauncher(signal: string, job = 'last') {
    this.asRoot('head', `kill -s ${signal} ${(await this.status(job)).launcher.pid}`);
  }

  /** What the user runs on the hosts, sshd's own processes aside. */
  processes(names = this.workers) {
    return names
      .filter(name => this.#hosts.has(name))
      .flatMap(name =>
        this.asRoot(name, `ps -U ${UID},${UID + 1} -o stat=,args= || true`)
          .split('\n')
          .map(line => `${name} ${line}`),
      )
      .filter(line => /^\S+ [^Z]/.test(line) && !line.includes('sshd'));
  }

  cut(name: string) {
    this.#onSwitch(`link set ${name} nomaster`);
  }

  heal(name: string) {
    this.#onSwitch(`link set ${name} master hub`);
  }

  /** Has a program carry the frames between this host and the others. It gets the two interfaces, and says `up`. */
  async interpose(name: string, program: (near: string, far: string) => string[]) {
    this.cut(name);
    this.#onSwitch('link add far-port up master hub type veth peer name far');
    this.#onSwitch('link set far up');
    const run = new Run(['nsenter', `--target=${this.#switch.child.pid}`, '--net', ...program(name, 'far')]);
    return run.waitFor('up');
  }

  /** As in a power cut, its peers hear nothing. */
  async crash(name: string) {
    this.cut(name);
    await this.#halt(name);
  }

  async stop() {
    await Promise.all([...this.#hosts.keys()].map(name => this.#halt(name)));
    this.#switch.child.stdin.end();
    await this.#switch.ended;
    rmSync(this.root, {recursive: true, force: true});
  }

  async #halt(name: string) {
    const {run, init} = this.#hosts.get(name)!;
    this.#hosts.delete(name);
    process.kill(init, 'SIGKILL');
    await run.ended;
  }

  #enter(name: string) {
    return [
      'nsenter',
      `--target=${this.#hosts.get(name)!.init}`,
      '--net',
      '--uts',
      '--pid',
      '--mount',
      `--wdns=${this.dir}`,
    ];
  }

  #onSwitch(command: string) {
    execFileSync('nsenter', [`--target=${this.#switch.child.pid}`, '--net', 'ip', ...command.split(' ')], {
      env: {PATH: SYSTEM_PATH},
    });
  }

  async #boot(name: string) {
    const namespaces = ['--net', '--uts', '--pid', '--mount', '--mount-proc', '--fork', '--kill-child'];
    const run = new Run(
      ['unshare', ...namespaces, 'bash', '--norc', join(this.root, 'host-init.sh'), this.root, name],
      {env: {PATH: SYSTEM_PATH}},
    );
    await run.waitFor('up\n');
    const init = Number(execFileSync('pgrep', ['-P', String(run.child.pid)], {encoding: 'utf8'}));
    this.#hosts.set(name, {run, init});
    this.#onSwitch(`link add ${name} up master hub type veth peer name eth0 netns ${init}`);
    this.asRoot(name, `ip address add ${this.address(name)}/16 dev eth0; ip link set eth0 up`);
  }

  #writeFiles() {
    const {shell = '/bin/bash', home = {}, sharesHome, hasLoopbackNames, sshdConfig = ''} = this.options;
    const root = new Folder(this.root);
    const makeKey = (name: string) => {
      mkdirSync(dirname(root.path(name)), {recursive: true});
      execFileSync('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-C', '', '-f', root.path(name)]);
      return root.read(`${name}.pub`);
    };
    root.write('home/.ssh/known_hosts', `* ${makeKey('etc/host_key')}`);
    root.write('home/.ssh/authorized_keys', makeKey('home/.ssh/id_ed25519'));
    for (const [name, text] of Object.entries(home)) root.write(`home/${name}`, text);
    if (sharesHome) root.write('etc/share-home', '');
    root.write(
      'etc/passwd',
      `${readFileSync('/etc/passwd')}trainer:*:${UID}:${UID}::/home/trainer:${shell}\n`,
    );
    root.write('etc/group', `${readFileSync('/etc/group')}trainer:x:${UID}:\n`);
    root.write(
      'etc/sshd_config',
      `${sshdConfig}\nHostKey ${root.path('etc/host_key')}\nPidFile none\nPasswordAuthentication no\nKbdInteractiveAuthentication no\n`,
    );
    for (const own of this.names) {
      const lines = this.names.map(
        name => `${hasLoopbackNames && name === own ? '127.0.1.1' : this.address(name)} ${name}\n`,
      );
      root.write(`etc/hosts.${own}`, `127.0.0.1 localhost\n${lines.join('')}`);
    }
    // The checkout may be in a folder that is closed to the user.
    for (const part of ['bin', 'dist', 'package.json'])
      cpSync(join(CHECKOUT, part), root.path(`rankrun/${part}`), {recursive: true});
    cpSync(join(CHECKOUT, 'examples'), this.path('examples'), {recursive: true});
    cpSync(join(CHECKOUT, 'test/support/host-init.sh'), root.path('host-init.sh'));
    this.write('hosts', this.workers.map(name => `${name}:4\n`).join(''));
    chmodSync(this.root, 0o755);
    execFileSync('chown', ['-R', `${UID}:${UID}`, root.path('home'), this.dir]);
  }
}
