import {copyFileSync} from 'node:fs';
import {setTimeout as sleep} from 'node:timers/promises';
import type {Cluster} from '../test/support/cluster.ts';
import {CHECKOUT} from '../test/support/folder.ts';
import {activateTorch} from '../test/support/needs.ts';
import {ROUNDS, isInstalled, median, onCluster, report} from './race.ts';

const PATIENCE_MS = 180_000;
/** Both launchers send a heartbeat at least this often, so where in that span a host dies makes a difference. */
const HEARTBEAT_MS = 5000;

const LAUNCH = 'launch --hostfile hosts --num-nodes 2 --spares 1 --max-restarts 3';
const LIKE_TORCHRUN = '--heartbeat-timeout 15s --grace 1s';
const TORCHRUN =
  'TORCH_DISABLE_SHARE_RDZV_TCP_STORE=1 torchrun --nnodes 2 --max-restarts 3 --rdzv-backend c10d --rdzv-endpoint worker-0:29400';

type Start = (cluster: Cluster) => Promise<{stdout: string}[]>;

const launchWith =
  (options: string): Start =>
  async cluster => [await cluster.on('head', `${LAUNCH} ${options} steps.py`).waitFor('training')];

/** The third agent comes once the job is full, and so waits as its spare. */
const torchrun: Start = async cluster => {
  const startOn = (host: string) => cluster.on(host, `${TORCHRUN} steps.py`);
  const [first, second] = ['worker-0', 'worker-1'].map(startOn);
  await first.waitFor('training');
  return [first, second, startOn('worker-2')];
};

/** The seconds from the death of worker-1 to the first all-reduce with worker-2. */
async function measure(start: Start, phase: number) {
  let seconds = Infinity;
  await onCluster(3, 1, async cluster => {
    activateTorch(cluster);
    copyFileSync(`${CHECKOUT}/bench/steps.py`, cluster.path('steps.py'));
    const runs = await start(cluster);
    await sleep(HEARTBEAT_MS * (2 + phase));
    const diedAt = Date.now();
    await cluster.crash('worker-1');
    while (seconds === Infinity && Date.now() < diedAt + PATIENCE_MS) {
      await sleep(100);
      const recovered = /training (\S+) \S*worker-2/.exec(runs.map(({stdout}) => stdout).join(''));
      if (recovered) seconds = Number(recovered[1]) - diedAt / 1000;
    }
  });
  return seconds;
}

export async function deadHost() {
  if (!isInstalled('torchrun')) return report('not run', 'it needs PyTorch');
  const entrants: Record<string, Start> = {
    [`launch ${LIKE_TORCHRUN}`]: launchWith(LIKE_TORCHRUN),
    'the same, with --preload torch': launchWith(`${LIKE_TORCHRUN} --preload torch`),
    'launch, at its defaults': launchWith(''),
    ...(process.env.ALONE ? {} : {'torchrun, at its defaults': torchrun}),
  };
  const rounds = Math.min(ROUNDS, 3);
  for (const [name, start] of Object.entries(entrants)) {
    const times: number[] = [];
    for (let round = 0; round < rounds; round++) times.push(await measure(start, round / rounds));
    report(name, `${median(times).toFixed(1)} s, of ${times.map(time => time.toFixed(1)).join(', ')}`);
  }
}
