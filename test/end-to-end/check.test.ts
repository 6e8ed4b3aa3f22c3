import {expect} from 'vitest';
import {npuSmi} from '../support/devices.ts';
import {TWO_HOSTS, test} from '../support/sandbox.ts';

test('like hosts fold into one row, and nothing runs', async ({box}) => {
  box.write('t.py', 'open("ran", "w")');
  const {stdout} = await box.launch('check --transport local --host gpu[01-03]:2 t.py').exits(0);
  expect(stdout).toMatch(
    /login +gpu\[01-03\] +ok\n[^]*python +gpu\[01-03\] +ok +3\.[^]*master .*127.0.0.1[^]*The job can run/,
  );
  expect(box.has('ran')).toBe(false);
});

test('every problem is found at once, each with its fix', async ({box}) => {
  box.tool('npu-smi', npuSmi([{card: 0, health: 'Warning'}, {card: 1}], [1]));
  const {json} = await box
    .launch(
      'check --json --transport local --accelerator auto --host a:2,b:3 --env NCCL_SOCKET_IFNAME=nonesuch missing.py',
    )
    .exits(69);
  const problemsOf = ({checks}) =>
    Object.fromEntries(
      checks.filter(({problem}) => problem).map(({check, level, problem}) => [check, `${level}: ${problem}`]),
    );
  expect(problemsOf(json.hosts[0])).toMatchObject({
    script: expect.stringMatching(/^error.*--sync/),
    devices: expect.stringMatching(/^warning: slot 0 reports Warning.*slot 1: in use by python/),
    network: expect.stringContaining('NCCL_SOCKET_IFNAME'),
  });
  expect(problemsOf(json.hosts[1]).devices).toMatch(/^error.*none for slot 2/);
});

test('the odd host stands out', async ({box}) => {
  box.write('odd/python3', '#!/bin/sh\necho \'{"python": "3.6.0", "packages": {}}\'');
  box.write('enter', `#!/bin/sh\n[ $1 = n3 ] && export ODD=${box.path('odd')}:\nexec $2`);
  const {stdout} = await box
    .launch('check --host n[1-3]:1 --transport-command', './enter {host}', '--setup', 'PATH=$ODD$PATH')
    .exits(0);
  expect(stdout).toMatch(
    /python +n\[1-2\] +ok .*\n +n3 +warning +3\.6\.0[^]*warning: n3: its Python differs/,
  );
});

test('exec prefixes each line, and exits with the largest code', async ({box}) => {
  box.write('enter', '#!/bin/sh\necho banner; echo noise >&2; CODE=${1#n} exec $2');
  const run = await box
    .launch(
      "exec --host n3,n0,n5 --env WORD=it's --transport-command",
      './enter {host}',
      'echo $WORD;',
      'echo e >&2; exit $CODE',
    )
    .exits(5);
  expect(run.lines).toEqual(["n0: it's", "n3: it's", "n5: it's"]);
  expect(run.stderr).toContain('n3: exited with code 3');
  expect(run.stderr).not.toContain('noise');
});

test('exec --fold prints identical output once', async ({box}) => {
  box.write('enter', '#!/bin/sh\nNAME=$1 exec $2');
  const {stdout} = await box
    .launch(
      'exec --fold --host n[1-4] --transport-command',
      './enter {host}',
      '[ $NAME = n3 ] && echo odd || seq 2',
    )
    .exits(0);
  expect(stdout).toBe('n[1-2,4]: 1\nn[1-2,4]: 2\nn3: odd\n');
});

test('exec ends its commands at --timeout, and when the launcher is stopped or killed', async ({box}) => {
  const command = 'trap "" TERM; sleep 1000 & echo ready; wait';
  await box.launch(`exec ${TWO_HOSTS} --timeout 300ms`, command).exits(124);
  for (const [signal, code] of [
    ['SIGINT', 130],
    ['SIGKILL', 137],
  ] as const) {
    const run = await box.launch(`exec ${TWO_HOSTS}`, command).waitFor('ready', 2);
    run.kill(signal);
    await run.exits(code);
  }
  await expect.poll(() => box.processes()).toEqual([]);
});

test('exec loses nothing to a slow reader', async ({box}) => {
  const {stdout} = await box.shell(`launch exec ${TWO_HOSTS} seq 400000 | { sleep 2; wc -l; }`).exits(0);
  expect(Number(stdout)).toBe(800_000);
});
