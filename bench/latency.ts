import {mpirun, onFarCluster, race, run, timed, type Entrant} from './race.ts';

const NOW = 'date +%s.%N';
const LAUNCH = `launch --hostfile hosts --no-prefix ${NOW}`;

export const latency = () =>
  onFarCluster(4, 2, cluster => {
    const entrant = (name: string, command: string, ...needs: string[]): Entrant => ({
      name,
      needs,
      measure() {
        const [start, ...ranks] = run(cluster, `${NOW}; ${command}`).trim().split('\n').map(Number);
        return Math.min(...ranks) - start;
      },
    });
    const firstTime = {
      name: 'launch, to hosts that have not kept its agent',
      measure() {
        for (const worker of cluster.workers) cluster.asRoot(worker, 'rm -rf /home/trainer/.cache');
        return entrant('', LAUNCH).measure();
      },
    };
    race([
      entrant('launch', LAUNCH),
      firstTime,
      timed(cluster, 'ssh HOST true, to its end', 'ssh worker-0 true'),
      timed(cluster, 'ssh HOST true, to its end, curve25519', '~/fast-ssh worker-0 true'),
      entrant('mpirun', mpirun(NOW), 'mpirun'),
      entrant('mpirun, curve25519', mpirun(NOW, true), 'mpirun'),
    ]);
  });
