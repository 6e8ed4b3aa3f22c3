import {execFileSync} from 'node:child_process';
import {copyFileSync, readdirSync, rmSync, statSync, symlinkSync} from 'node:fs';
import {describe, expect} from 'vitest';
import {lacks} from '../support/needs.ts';
import {until} from '../support/run.ts';
import {IDLE, test} from '../support/sandbox.ts';
import {SshServer, closedPort, makeKey} from '../support/ssh-server.ts';

describe.skipIf(lacks('openssh')).for(['ssh2', 'openssh', 'auto'])('over %s', transport => {
  const job = (box, server: SshServer, options = '', script = 'touch ran; echo hello') =>
    box.job(`${server.options} --transport ${transport} ${options}`, script);

  test('a job runs through login noise, with forwarded variables only', async ({box}) => {
    const server = await SshServer.start(box, {
      loginScript: 'echo; echo Welcome >&2; printf "no newline"; export CUDA_VISIBLE_DEVICES=4,5,6',
    });
    Object.assign(box.env, {
      NCCL_DEBUG: 'a "b" $c',
      PRIVATE: 'x',
      CUDA_VISIBLE_DEVICES: '0',
      LD_LIBRARY_PATH: `/no/such:${box.dir}`,
    });
    const {lines, stderr} = await job(
      box,
      server,
      '--exclude a@b:0',
      'echo "$NCCL_DEBUG|$PRIVATE|$CUDA_VISIBLE_DEVICES|$LD_LIBRARY_PATH"',
    ).exits(0);
    expect(lines).toEqual([`[b:0] a "b" $c||5|${box.dir}`]);
    expect(stderr).not.toContain('Welcome');
  });

  test('an unknown host key is refused, with the option that accepts it', async ({box}) => {
    const server = await SshServer.start(box);
    box.write('known_hosts', '# no newline');
    expect((await job(box, server).exits(69)).stderr).toMatch(
      /a,b: its host key is not in known_hosts.*--host-key-policy accept-new/,
    );
    await job(box, server, '--host-key-policy accept-new').exits(0);
    await job(box, server, '--host-key-policy strict').exits(0);
  });

  test.for(['changed', 'revoked'])('a %s host key is refused, whatever the policy', async (kind, {box}) => {
    const server = await SshServer.start(box);
    server.configure('StrictHostKeyChecking no');
    box.write(
      'known_hosts',
      kind === 'changed'
        ? `${server.name} ${makeKey(box.path('other'))}\n`
        : `@revoked * ${server.hostKeys[0]}\n${box.read('known_hosts')}`,
    );
    expect((await job(box, server).exits(69)).stderr).toContain(kind);
    expect([server.logins, box.has('ran')]).toEqual([0, false]);
  });

  test('a hashed entry for a host’s second key type is enough', async ({box}) => {
    const server = await SshServer.start(box, {hostKeyTypes: ['ed25519', 'ecdsa']});
    execFileSync('ssh-keygen', ['-H', '-f', box.path('known_hosts')], {stdio: 'ignore'});
    expect((await job(box, server).exits(0)).lines).toHaveLength(4);
  });

  test('every failed host is listed with its reason, and no rank starts', async ({box}) => {
    const server = await SshServer.start(box);
    box.write('hosts', `a:1\nb:1 port=${await closedPort()}\n`);
    expect((await job(box, server).exits(69)).stderr).toMatch(/b: connection refused on port/);
    server.authorizedKey = makeKey(box.path('other'));
    expect((await job(box, server).exits(69)).stderr).toMatch(
      /a: permission denied.*\n.*b: connection refused/,
    );
    expect(box.has('ran')).toBe(false);
  });

  test('dropped handshakes are tried again', async ({box}) => {
    expect((await job(box, await SshServer.start(box, {drops: 5})).exits(0)).lines).toHaveLength(4);
  });

  test('a dropped connection and a refused login give 69, and the agents end their ranks', async ({box}) => {
    const server = await SshServer.start(box);
    const options = '--heartbeat-timeout 5 --grace 0';
    const run = await job(box, server, options, `echo ready; ${IDLE}`).waitFor('ready', 4);
    server.authorizedKey = makeKey(box.path('other'));
    server.dropConnections();
    expect((await run.exits(69)).stderr).toContain('a new login failed: permission denied');
    await expect.poll(() => box.processes()).toEqual([]);
  });

  test('an encrypted key is used from the ssh-agent', async ({box}) => {
    const server = await SshServer.start(box);
    server.authorizedKey = makeKey(box.path('locked'), 'ed25519', 'sesame');
    server.configure(`IdentityFile ${box.path('locked')}\nIdentitiesOnly yes`);
    box.env.SSH_AUTH_SOCK = box.path('../agent');
    const agent = box.start(['ssh-agent', '-D', '-a', box.env.SSH_AUTH_SOCK]);
    await until(() => box.has('../agent'));
    box.write('askpass', '#!/bin/sh\necho sesame');
    await box.shell('SSH_ASKPASS=./askpass SSH_ASKPASS_REQUIRE=force ssh-add locked').exits(0);
    const {code} = await job(box, server).ended;
    agent.kill('SIGTERM');
    expect(code).toBe(0);
  });

  test('exec passes output and exit codes', async ({box}) => {
    const server = await SshServer.start(box, {loginScript: 'echo banner; PATH=/usr/bin:/bin'});
    expect(
      (await box.launch(`exec ${server.options} --transport ${transport}`, 'echo hi; exit 3').exits(3)).lines,
    ).toEqual(['a: hi', 'b: hi']);
  });
});

describe.skipIf(lacks('openssh'))('SSH', () => {
  test('hosts behind a jump host share one connection to it, with Include and Match', async ({box}) => {
    const server = await SshServer.start(box);
    box.write('included', 'Match originalhost a,b\nProxyJump gate\n');
    server.configure(`Include ${box.path('included')}`);
    await box.job(`${server.options} --transport ssh2`, 'true').exits(0);
    expect(server.logins).toBe(3);
  });

  test('auto leaves a ProxyCommand to OpenSSH, and ssh2 alone says so', async ({box}) => {
    const server = await SshServer.start(box);
    server.configure(`Host a b\nProxyCommand ssh -F ${box.path('ssh_config')} -W %h:%p gate`);
    await box.job(server.options, 'true').exits(0);
    expect((await box.job(`${server.options} --transport ssh2`, 'true').exits(69)).stderr).toContain(
      'needs ProxyCommand',
    );
  });

  test('a passphrase is asked for once, for all hosts', async ({box}) => {
    const server = await SshServer.start(box);
    server.authorizedKey = makeKey(box.path('locked'), 'rsa', 'sesame');
    const options = `${server.options} --transport ssh2 --ssh-key locked`;
    expect((await box.job(options, 'true').exits(69)).stderr).toContain('needs its passphrase');
    Object.assign(box.env, {
      SSH_ASKPASS: box.write('askpass', '#!/bin/sh\necho asked >> asked; echo sesame'),
      SSH_ASKPASS_REQUIRE: 'force',
    });
    await box.job(options, 'true').exits(0);
    expect(box.read('asked')).toBe('asked\n');
  });

  test('a login that never answers times out, and is quoted', async ({box}) => {
    const server = await SshServer.start(box, {loginScript: 'echo Enter your code; cat >/dev/null'});
    expect((await box.job(`${server.options} --connect-timeout 3`, 'true').exits(69)).stderr).toMatch(
      /no answer within 3s. The login worked[^]*Enter your code/,
    );
  });

  test('--wait-for-hosts waits for a host that is not ready', async ({box}) => {
    const server = await SshServer.start(box, {loginScript: '[ -e booted ] || { touch tried; exit 1; }'});
    const run = box.job(`${server.options} --wait-for-hosts 60`, 'true');
    await until(() => box.has('../home/tried'));
    box.write('../home/booted', '');
    await run.exits(0);
  });

  test('an unreachable spare only warns', async ({box}) => {
    const server = await SshServer.start(box);
    box.write('hosts', `a:1\nb:1 port=${await closedPort()}\n`);
    expect((await box.job(`${server.options} --spares 1`, 'true').exits(0)).stderr).toContain(
      'warning: b: connection refused',
    );
  });
});

describe.skipIf(lacks('linux'))('a host without Node', () => {
  /** Its `node` is too old. */
  function bareHost(box, first = '') {
    box.write('old/node', '#!/bin/sh\necho v12.22.9');
    box.write('enter', `#!/bin/sh\n${first}\nPATH=${box.path('old')}:$PATH exec sh`);
    return ['--hostfile', 'hosts', '--transport-command', './enter {host}'];
  }
  const cached = box => readdirSync(box.path('../home/.cache/launch')).filter(name => name !== 'agents');

  test('gets --node-binary once, into a private cache that hosts can share', async ({box}) => {
    box.write('my-node', `#!/bin/sh\nexec ${process.execPath} "$@"`);
    const options = [...bareHost(box), '--node-binary', 'my-node', 'true'];
    await box.launch('', ...options).exits(0);
    const [name, other] = cached(box);
    const before = statSync(box.path(`../home/.cache/launch/${name}`));
    await box.launch('', ...options).exits(0);
    expect([name, other]).toEqual([expect.stringMatching(/^node-[\da-f]{64}$/), undefined]);
    expect(statSync(box.path(`../home/.cache/launch/${name}`)).ino).toBe(before.ino);
    expect(statSync(box.path('../home/.cache/launch')).mode & 0o777).toBe(0o700);
  });

  test.for([
    ['head', '#!/bin/sh\nprintf cut', /SHA-256/],
    ['unused', '', /does not run on it[^]*GLIBC/],
  ] as const)('keeps no copy that is cut or does not run (%#)', async ([tool, script, message], {box}) => {
    box.write(`old/${tool}`, script);
    box.write('my-node', '#!/bin/sh\necho GLIBC_2.28 not found >&2; exit 1');
    expect(
      (await box.launch('--num-nodes 1', ...bareHost(box), '--node-binary', 'my-node', 'true').exits(69))
        .stderr,
    ).toMatch(message);
    await expect.poll(() => cached(box)).toEqual([]);
  });

  test('mends a copy of Node that has lost a library', async ({box}) => {
    box.tool('ldd', `echo "libmine.so.1 => ${box.write('library', 'code')} (0x1)"`);
    box.write(
      'my-node',
      `#!/bin/sh\ngrep -q code "$LD_LIBRARY_PATH/libmine.so.1" && exec ${process.execPath} "$@"`,
    );
    const options = ['--num-nodes', '1', ...bareHost(box), '--node-binary', 'my-node', 'true'];
    await box.launch('', ...options).exits(0);
    const [name] = cached(box);
    rmSync(box.path(`../home/.cache/launch/${name}.files/libmine.so.1`));
    await box.launch('', ...options).exits(0);
    expect(cached(box)).toEqual([name, `${name}.files`]);
  });

  test('of another processor is told the two options', async ({box}) => {
    box.write('old/uname', '#!/bin/sh\necho Linux riscv64');
    // The launcher's Node is gone from its path by the time that the host looks for it.
    copyFileSync(process.execPath, box.path('own-node'));
    rmSync(box.path('../bin/node'));
    symlinkSync(box.path('own-node'), box.path('../bin/node'));
    expect((await box.launch('', ...bareHost(box, 'rm -f own-node'), 'true').exits(69)).stderr).toMatch(
      /not Linux riscv64.*--node-binary.*--remote-node/,
    );
  });

  test('is told that the launcher’s own Node is gone', async ({box}) => {
    copyFileSync(process.execPath, box.path('own-node'));
    rmSync(box.path('../bin/node'));
    symlinkSync(box.path('own-node'), box.path('../bin/node'));
    expect((await box.launch('', ...bareHost(box, 'rm -f own-node'), 'true').exits(69)).stderr).toMatch(
      /ours cannot be read.*own-node.*--node-binary/,
    );
  });

  test('runs the launcher’s Node from the same path, and is sent none', async ({box}) => {
    await box.launch('', ...bareHost(box), 'true').exits(0);
    expect(cached(box)).toEqual([]);
  });

  test('a Node that works is started once, and not asked for its version', async ({box}) => {
    box.write('my-node', `#!/bin/sh\necho "$1" >> starts; exec ${process.execPath} "$@"`);
    await box.launch('--num-nodes 1 --remote-node ./my-node', ...bareHost(box), 'true').exits(0);
    expect(box.read('starts')).toBe('--v8-pool-size=1\n');
  });

  test.for([
    ['says that it is old', '#!/bin/sh\necho v12.22.9'],
    [
      'is old',
      `#!/bin/sh\n[ "$1" = --version ] && echo v18.0.0 || exec ${process.execPath} -r ./old.cjs "$@"`,
    ],
    ['crashes', '#!/bin/sh\nkill -s ILL $$'],
    ['cannot be started', '#!/no/such/loader'],
  ])('a Node that %s is passed over, at the cost of one login', async ([, script], {box}) => {
    const options = ['--num-nodes', '1', ...bareHost(box, 'echo >> logins')];
    box.write('old/node', script);
    box.write('old.cjs', 'Object.defineProperty(process.versions, "node", {value: "18.0.0"})');
    expect((await box.launch('--remote-node old/node', ...options, 'true').exits(69)).stderr).toContain(
      'old/node is not Node 20 or later there',
    );
    box.write('my-node', `#!/bin/sh\nexec ${process.execPath} "$@"`);
    await box.launch('--node-binary my-node', ...options, 'true').exits(0);
    box.write('logins', '');
    await box.launch('--node-binary my-node', ...options, 'true').exits(0);
    expect(box.read('logins')).toBe('\n');
  });
});
