import {readdirSync} from 'node:fs';
import {expect} from 'vitest';
import {until} from '../support/run.ts';
import {test, waitForFile} from '../support/sandbox.ts';

const OPTIONS = '--transport local --outlive 1h --sync --checkpoint ck --max-restarts 2';

test('a launcher that dies in mid-restore leaves the last whole snapshot to the next', async ({box}) => {
  const script = `
    if [ $LAUNCH_ATTEMPT != 0 ]; then echo "starts with $(cat ck/config) $(head -c 3 ck/model) $(ls -A ck | wc -l)"; exit; fi
    mkdir ck; echo config > ck/config; (echo one; head -c 80M /dev/zero) > model; mv model ck/model
    ${waitForFile(`${box.root}/tear`)}
    exec 3> ck/model; echo torn >&3; sleep 0.3; kill -9 $$`;
  const run = box.job(`${OPTIONS} --host a:1 --checkpoint-interval 1s --verbose`, script);
  await run.waitFor(/Took a snapshot of ck \(2 files/);
  run.child.stderr.on('data', () => run.stderr.includes('that no snapshot has') && run.kill('SIGKILL'));
  box.write('../tear', '');
  await run.exits(137);

  await box.launch('attach').exits(0);
  expect((await box.launch('logs last').exits(0)).stdout).toContain('starts with config one 2');
  const {id} = await box.status();
  expect(readdirSync(`${box.dir}/outputs/${id}/checkpoint/ck`).sort()).toEqual(['config', 'model']);
});

test('a torn save does not spoil the whole ones that were made with no launcher', async ({box}) => {
  // The folders come first. An agent that finds one late cannot tell that its files were renamed into it.
  const script = `
    if [ $LAUNCH_ATTEMPT != 0 ]; then echo starts with ck/*/*; exit; fi
    mkdir -p ck/step-1 ck/step-2
    save() { mkdir -p ck/step-$1; echo $1 > part; mv part ck/step-$1/shard-$RANK; }
    echo ready; ${waitForFile(`${box.root}/go`)}
    save 1; save 2; touch ${box.root}/saved-$RANK
    ${waitForFile(`${box.root}/tear`)}
    if [ $RANK = 0 ]; then save 3; touch ${box.root}/ahead; exit 1; fi
    ${waitForFile(`${box.root}/ahead`)}; kill -9 $$`;
  const run = await box.job(`${OPTIONS} --host a:1,b:1`, script).waitFor('ready', 2);
  run.kill('SIGKILL');
  await run.exits(137);
  box.write('../go', '');
  await until(() => box.has('../saved-0') && box.has('../saved-1'));
  box.write('../tear', '');
  await until(() => box.has('../ahead'));

  const attached = await box.launch('attach').exits(0);
  const whole = 'ck/step-1/shard-0 ck/step-1/shard-1 ck/step-2/shard-0 ck/step-2/shard-1';
  expect(attached.lines).toEqual([`[a:0] starts with ${whole}`, `[b:1] starts with ${whole}`]);
  expect(attached.stderr).toContain('The snapshot goes as far as step 2.');
});
