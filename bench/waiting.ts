import {join} from 'node:path';
import {setTimeout as sleep} from 'node:timers/promises';
import {GpuTool, idleGpus} from '../test/support/gpus.ts';
import {median, onCluster, report, ROUNDS} from './race.ts';

const READING_MS = 2000;
const WAITER = '--hostfile hosts --devices 8 --wait-for-devices 5m --no-prefix date +%s%3N';

const summarize = (seconds: number[]) =>
  `${median(seconds).toFixed(2)} s, at most ${Math.max(...seconds).toFixed(2)} s`;

/** The rounds let go at moments that are spread over the time between two readings. */
export const waiting = () =>
  onCluster(2, 4, async cluster => {
    const tool = new GpuTool(join(cluster.root, 'tools'));
    cluster.env.PATH = `${tool.folder}:${cluster.env.PATH}`;
    for (const worker of cluster.workers) tool.set(idleGpus(4), worker);
    const measure = async (round: number, letGo: () => void) => {
      const waiter = await cluster.launch(WAITER).waitFor('Waiting');
      await sleep((READING_MS * round) / ROUNDS);
      const freedAt = Date.now();
      letGo();
      return (Number((await waiter.exits(0)).lines[0]) - freedAt) / 1000;
    };
    const times = {process: [] as number[], job: [] as number[]};
    for (let round = 0; round < ROUNDS; round++) {
      tool.set([{processes: [{pid: 1}]}, ...idleGpus(3)], 'worker-0');
      times.process.push(await measure(round, () => tool.set(idleGpus(4), 'worker-0')));
      cluster.write('hold.sh', `echo up; until [ -e go-${round} ]; do sleep 0.02; done`);
      const holder = await cluster.launch('--hostfile hosts --devices 1 hold.sh').waitFor('] up');
      times.job.push(await measure(round, () => cluster.write(`go-${round}`, '')));
      await holder.exits(0);
    }
    report('after a process that the tool showed', summarize(times.process));
    report('after a job that it did not show', summarize(times.job));
  });
