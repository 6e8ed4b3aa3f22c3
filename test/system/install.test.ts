import {describe, expect} from 'vitest';
import {CHECKOUT} from '../support/folder.ts';
import {lacks} from '../support/needs.ts';
import {Run} from '../support/run.ts';
import {test} from '../support/sandbox.ts';
import {SshServer} from '../support/ssh-server.ts';

// A copy is packed, as packing rebuilds dist/, which the other tests are running from.
const COPY = `
mkdir source && (cd "$CHECKOUT" && git ls-files -z --cached --others --exclude-standard | tar -c --null -T - --ignore-failed-read) | tar -x -C source`;

const SOURCES = {
  'a tarball': `ln -s "$CHECKOUT/node_modules" source/node_modules; (cd source && npm pack); package=$(echo "$PWD"/source/*.tgz)`,
  'a git URL': `(cd source && git init -q && git add . && git -c user.name=test -c user.email=test@localhost commit -qm copy); package=git+file://$PWD/source`,
};

const runIn = (cwd: string, script: string) =>
  new Run(['bash', '--norc', '-ec', script], {cwd, env: {...process.env, CHECKOUT}}).exits(0);

describe.skipIf(lacks('packaging', 'openssh'))('installed outside the checkout', () => {
  test.for(Object.entries(SOURCES))(
    'from %s, launch runs a job over SSH',
    {timeout: 400_000},
    async ([, prepare], {box}) => {
      const script = `${COPY}\n${prepare}\nmkdir user; npm install --prefix user --no-audit --no-fund "$package"; rm -rf source`;
      await runIn(box.dir, script);
      const server = await SshServer.start(box);
      const run = await box
        .shell(
          `user/node_modules/.bin/launch ${server.options} user/node_modules/rankrun/examples/allreduce.py`,
        )
        .exits(0);
      expect([run.lines.length, server.logins]).toEqual([4, 2]);
    },
  );

  test('a fresh clone can be put on the PATH', {timeout: 400_000}, async ({box}) => {
    const script = `${COPY}\ncd source; npm install --global --prefix ../user --no-audit --no-fund .`;
    await runIn(box.dir, script);
    const run = await box.shell('user/bin/launch --no-prefix --no-python echo ready').exits(0);
    expect(run.lines).toEqual(['ready']);
  });
});
