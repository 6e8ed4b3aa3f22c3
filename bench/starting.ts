import {TORCH_ENV} from '../test/support/needs.ts';
import {mpirun, onCluster, pdsh, race, timed} from './race.ts';

const TORCHRUN = `${TORCH_ENV}/bin/torchrun --no-python`;
const LAUNCH = 'launch --hostfile hosts true';

export const local = () =>
  onCluster(0, 0, async cluster => {
    race([
      timed(cluster, 'launch', 'launch --nproc-per-node 8 true'),
      timed(cluster, 'torchrun', `${TORCHRUN} --nproc-per-node 8 true`, 'torchrun'),
      timed(cluster, 'mpirun', 'mpirun --bind-to none --oversubscribe -n 8 true', 'mpirun'),
    ]);
  });

export const fourHosts = () =>
  onCluster(4, 2, async cluster => {
    const torchrun = `${TORCHRUN} --nnodes 4 --node-rank %n --master-addr worker-0 --nproc-per-node 2 true`;
    race([
      timed(cluster, 'launch', LAUNCH),
      timed(cluster, 'torchrun over pdsh', pdsh(cluster, torchrun), 'torchrun', 'pdsh'),
      timed(cluster, 'mpirun', mpirun('true'), 'mpirun'),
      timed(cluster, 'mpirun, curve25519', mpirun('true', true), 'mpirun'),
    ]);
  });

export const manyHosts = () =>
  onCluster(64, 8, async cluster => {
    race([
      timed(cluster, 'launch', LAUNCH),
      timed(cluster, 'mpirun', mpirun('true'), 'mpirun'),
      timed(cluster, 'pdsh, one process a host', pdsh(cluster, 'true'), 'pdsh'),
      timed(cluster, 'mpirun, curve25519', mpirun('true', true), 'mpirun'),
      timed(cluster, 'pdsh, one process a host, curve25519', pdsh(cluster, 'true', true), 'pdsh'),
    ]);
  });

export const exec = () =>
  onCluster(64, 1, async cluster => {
    race([
      timed(cluster, 'launch exec', 'launch exec --hostfile hosts true'),
      timed(cluster, 'pdsh', pdsh(cluster, 'true'), 'pdsh'),
      timed(cluster, 'pdsh, curve25519', pdsh(cluster, 'true', true), 'pdsh'),
    ]);
  });
