import {setTimeout as sleep} from 'node:timers/promises';
import type {Cluster} from '../test/support/cluster.ts';
import {TORCH_ENV} from '../test/support/needs.ts';
import {isInstalled, median, onCluster, report, run} from './race.ts';

const IDLE_SECONDS = 60;

/** Prints the seconds, the peak kilobytes and the processor seconds of the command that follows. */
const METER = `python3 -c '
import resource, subprocess, sys, time
start = time.time()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.time() - start, used.ru_maxrss, used.ru_utime + used.ru_stime)'`;

export function meter(cluster: Cluster, command: string, rounds = 3) {
  const results = Array.from({length: rounds}, () =>
    run(cluster, `${METER} ${command}`).split(' ').map(Number),
  );
  return {
    seconds: median(results.map(([seconds]) => seconds)),
    megabytes: median(results.map(([, peak]) => peak)) / 1024,
    cpuSeconds: median(results.map(([, , used]) => used)),
  };
}

const megabytesOf = (cluster: Cluster, host: string, pid: number) =>
  Number(/VmRSS:\s+(\d+)/.exec(cluster.asRoot(host, `cat /proc/${pid}/status`))![1]) / 1024;

const cpuSecondsOf = (cluster: Cluster, host: string, pid: number) =>
  cluster
    .asRoot(host, `cat /proc/${pid}/task/*/schedstat`)
    .split('\n')
    .reduce((sum, line) => sum + Number(line.split(' ')[0]), 0) / 1e9;

export async function scale() {
  const results: ReturnType<typeof meter>[] = [];
  for (const hosts of [20, 64, 200]) {
    await onCluster(hosts, 8, async cluster => {
      const result = meter(cluster, 'launch --hostfile hosts true');
      results.push(result);
      const perHost = `${((1000 * result.cpuSeconds) / hosts).toFixed(1)} ms of a processor for each host`;
      report(
        `${hosts} hosts x 8`,
        `${result.seconds.toFixed(2)} s, launcher ${result.megabytes.toFixed(0)} MB and ${perHost}`,
      );
    });
  }
  const [few, , many] = results;
  report(
    'growth',
    `time ${(many.seconds / few.seconds).toFixed(1)}x, memory ${(many.megabytes / few.megabytes).toFixed(1)}x`,
  );
}

export const idle = () =>
  onCluster(1, 8, async cluster => {
    cluster.write('idle.sh', '#!/bin/sh\necho parent $PPID; exec sleep 1000');
    const parentIn = ({stdout}: {stdout: string}) => Number(/parent (\d+)/.exec(stdout)![1]);
    const job = await cluster.launch('--hostfile hosts idle.sh').waitFor('parent', 8);
    await sleep(15_000);
    const before = cpuSecondsOf(cluster, 'worker-0', parentIn(job));
    await sleep(IDLE_SECONDS * 1000);
    const share = (cpuSecondsOf(cluster, 'worker-0', parentIn(job)) - before) / IDLE_SECONDS;
    report(
      'agent',
      `${megabytesOf(cluster, 'worker-0', parentIn(job)).toFixed(0)} MB, ${(100 * share).toFixed(2)}% of a core`,
    );
    if (!isInstalled('torchrun')) return;
    const peer = await cluster
      .on('worker-0', `${TORCH_ENV}/bin/torchrun --no-python --nproc-per-node 8 ./idle.sh`)
      .waitFor('parent', 8);
    report('torchrun', `${megabytesOf(cluster, 'worker-0', parentIn(peer)).toFixed(0)} MB`);
  });

export const stalled = () =>
  onCluster(2, 1, async cluster => {
    const rank = `while :; do head -c 20000000 /dev/zero | tr '\\0' x | fold -w 99; sleep 0.5; done`;
    cluster.write('chatty.sh', rank);
    cluster.on('head', 'launch --hostfile hosts chatty.sh | sleep 1000');
    for (const seconds of [20, 40, 60, 80]) {
      await sleep(20_000);
      const {launcher, logs} = await cluster.status();
      const logged = cluster.asRoot('head', `du -sm ${logs}`).split('\t')[0];
      report(
        `after ${seconds} s, with ${logged} MB logged`,
        `launcher ${megabytesOf(cluster, 'head', launcher.pid).toFixed(0)} MB`,
      );
    }
  });
