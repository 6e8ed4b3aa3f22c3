import {execFileSync} from 'node:child_process';
import {CHECKOUT} from '../test/support/folder.ts';
import {meter} from './footprint.ts';
import {onCluster, report} from './race.ts';

export const controller = () =>
  onCluster(0, 0, async cluster => {
    const swap = [`${cluster.root}/rankrun/dist`, `${CHECKOUT}/bench/simulated-hosts.ts`];
    execFileSync(process.execPath, ['scripts/build.js', ...swap], {cwd: CHECKOUT});
    for (const [hosts, prints] of [
      [1024, ''],
      [4096, ''],
      [4096, '1'],
      [16_384, ''],
    ] as const) {
      cluster.write('hosts', `node[1-${hosts}]:8`);
      const {seconds, megabytes} = meter(
        cluster,
        `env RANKS_PRINT=${prints} launch --transport local --hostfile hosts true`,
      );
      report(
        `${hosts} hosts x 8${prints && ', each rank with a log'}`,
        `${seconds.toFixed(2)} s, ${megabytes.toFixed(0)} MB`,
      );
    }
  });
