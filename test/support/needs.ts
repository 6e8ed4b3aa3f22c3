import {spawnSync} from 'node:child_process';
import {existsSync} from 'node:fs';

/** Conda environments with the real frameworks. `.ci/run` makes them. */
export const TORCH_ENV = process.env.RANKRUN_TORCH_ENV ?? '';
export const FRAMEWORKS_ENV = process.env.RANKRUN_FRAMEWORKS_ENV ?? '';
export const TASKVINE_ENV = process.env.RANKRUN_TASKVINE_ENV ?? '';
export const CONDA_NODE_ENV = process.env.RANKRUN_NODE_ENV ?? '';
export const LOGGERS_ENV = process.env.RANKRUN_LOGGERS_ENV ?? '';
export const APPTAINER_ENV = process.env.RANKRUN_APPTAINER_ENV ?? '';
export const UV_ENV = process.env.RANKRUN_UV_ENV ?? '';

const works = (command: string) => spawnSync('sh', ['-c', `PATH=$PATH:/usr/sbin; ${command}`]).status === 0;

const NEEDS = {
  linux: ['Linux', () => existsSync('/proc/self/stat')],
  openssh: [
    "OpenSSH's client",
    () => works('command -v ssh && command -v ssh-keygen && command -v ssh-agent'),
  ],
  cluster: [
    'root, sshd and network namespaces',
    () => works('command -v sshd && command -v ip && unshare --net --pid --mount --fork true'),
  ],
  mounts: ['root, to mount small disks', () => works('[ "$(id -u)" = 0 ] && unshare --mount true')],
  shells: ['tcsh and fish', () => works('command -v tcsh && command -v fish')],
  slurm: ['Slurm', () => works('command -v slurmctld && command -v slurmd && command -v munged')],
  compiler: ['a C compiler', () => works('command -v cc')],
  curl: ['curl', () => works('command -v curl')],
  tmux: ['tmux', () => works('command -v tmux')],
  torch: ['PyTorch (RANKRUN_TORCH_ENV)', () => existsSync(`${TORCH_ENV}/bin/accelerate`) && TORCH_ENV !== ''],
  frameworks: [
    'JAX, Lightning and Transformers (RANKRUN_FRAMEWORKS_ENV)',
    () => FRAMEWORKS_ENV !== '' && existsSync(`${FRAMEWORKS_ENV}/bin/transformers`),
  ],
  taskvine: [
    'TaskVine, conda-pack and micromamba (RANKRUN_TASKVINE_ENV)',
    () =>
      TASKVINE_ENV !== '' && existsSync(`${TASKVINE_ENV}/bin/vine_worker`) && works('command -v micromamba'),
  ],
  condaNode: [
    "conda's Node (RANKRUN_NODE_ENV)",
    () => CONDA_NODE_ENV !== '' && existsSync(`${CONDA_NODE_ENV}/bin/node`),
  ],
  loggers: [
    'rich, loguru and Hydra (RANKRUN_LOGGERS_ENV)',
    () => LOGGERS_ENV !== '' && existsSync(`${LOGGERS_ENV}/bin/python`),
  ],
  apptainer: [
    'Apptainer (RANKRUN_APPTAINER_ENV)',
    () => APPTAINER_ENV !== '' && existsSync(`${APPTAINER_ENV}/bin/apptainer`),
  ],
  uv: ['uv (RANKRUN_UV_ENV)', () => UV_ENV !== '' && existsSync(`${UV_ENV}/bin/uv`)],
  packaging: ['the npm registry (RANKRUN_TEST_INSTALL=1)', () => process.env.RANKRUN_TEST_INSTALL === '1'],
} as const;

export const lacks = (...needs: (keyof typeof NEEDS)[]) => needs.some(need => !NEEDS[need][1]());

export const unmetNeeds = () => Object.values(NEEDS).flatMap(([name, isMet]) => (isMet() ? [] : name));

/** As after `conda activate` on the launch machine alone. */
export function activateTorch(cluster: {env: Record<string, string>}) {
  cluster.env.PATH = `${TORCH_ENV}/bin:${cluster.env.PATH}`;
}
