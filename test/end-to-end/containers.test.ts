import {expect} from 'vitest';
import {test} from '../support/sandbox.ts';

// `env` stands for the container: it too is given a shell to run. test/system/containers.test.ts has a real one.

test.for([
  ['local', ['--transport', 'local']],
  ['a command', ['--transport-command', 'env HOST={host}']],
] as const)(
  'the words come before the shell, unread by any, when the transport is %s',
  async ([, transport], {box}) => {
    box.write('../home/enter', '#!/bin/sh\nexport WORD="$1"; shift; exec "$@"');
    const options = [
      ...transport,
      '--host',
      'a:1',
      '--no-prefix',
      '--container-command',
      `~/enter 'a b;$(c)*'`,
    ];
    for (const command of ['run', 'exec'])
      expect((await box.launch(command, ...options, 'printenv', 'WORD').exits(0)).lines).toEqual([
        'a b;$(c)*',
      ]);
  },
);

test('a container that is missing, deaf or slow is told from a host that is down', async ({box}) => {
  const failure = async (container: string, options = '') =>
    (await box.launch(`${options} --container-command`, container, 'true').exits(69)).stderr;
  expect(await failure('absent-runtime run')).toMatch(
    /--container-command ended .* answered\. It said:\n.*absent-runtime.*not found/,
  );
  box.tool('terminal', `exec python3 -c 'import pty, sys; pty.spawn(sys.argv[1:])' "$@"`);
  expect(await failure('terminal')).toMatch(/gives the container a terminal\. .*no -t\)\.\n$/);
  box.tool('deaf', '"$@" </dev/null');
  expect(await failure('deaf')).toContain('docker: -i');
  box.tool('slow', 'echo Pulling >&2; sleep 1000');
  expect(await failure('slow', '--connect-timeout 2')).toMatch(/Pull the image first[^]*\| Pulling/);
});

test('shell code in the words is refused, with the way to have it', async ({box}) => {
  const refusal = async (container: string) =>
    (await box.launch('--container-command', container, 'true').exits(2)).stderr;
  expect(await refusal('docker run --user $(id -u) image')).toContain('no shell reads "$(id"');
  expect(await refusal('module load apptainer && apptainer exec image')).toContain('no shell reads "&&"');
  expect(await refusal('A=1 apptainer exec image')).toContain('must start with a program');
  expect(await refusal('apptainer exec "image')).toContain('Write it like');
});
