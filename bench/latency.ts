import {mpirun, onCluster, race, run, startFarLink, type Entrant} from './race.ts';

const ROUND_TRIP_MS = 100;
const FIRST_PORT = 2200;
const NOW = 'date +%s.%N';

/** Only the launch machine is far from the hosts, as a laptop is. */
export const latency = () =>
  onCluster(4, 2, async cluster => {
    for (const [index, worker] of cluster.workers.entries()) {
      await startFarLink(cluster, FIRST_PORT + index, worker, ROUND_TRIP_MS);
      run(
        cluster,
        `printf 'Host ${worker}\\nHostName 127.0.0.1\\nPort ${FIRST_PORT + index}\\n' >>~/.ssh/config`,
      );
    }
    const entrant = (name: string, command: string, ...needs: string[]): Entrant => ({
      name,
      needs,
      measure() {
        const [start, ...ranks] = run(cluster, `${NOW}; ${command}`).trim().split('\n').map(Number);
        return Math.min(...ranks) - start;
      },
    });
    race([
      entrant('launch', `launch --hostfile hosts --no-prefix ${NOW}`),
      entrant('ssh, to one host', `ssh worker-0 ${NOW}`),
      entrant('ssh, to one host, curve25519', `~/fast-ssh worker-0 ${NOW}`),
      entrant('mpirun', mpirun(NOW), 'mpirun'),
      entrant('mpirun, curve25519', mpirun(NOW, true), 'mpirun'),
    ]);
  });
