import {execFileSync} from 'node:child_process';
import {mkdirSync, symlinkSync} from 'node:fs';
import type {Cluster} from './cluster.ts';
import {APPTAINER_ENV} from './needs.ts';

/** Where a system keeps its Node, other than in a home or in /opt. */
const NODE_PLACES = ['/usr/bin/node', '/usr/local/bin/node'];

/**
 * Makes the folder `image`, a container with the system's own programs, a file /in-image and no Node.
 * Returns the words that start it.
 */
export function makeImage(cluster: Cluster, options = '') {
  for (const folder of ['usr', 'etc', 'tmp', 'var/tmp', 'home', 'proc', 'sys', 'dev'])
    mkdirSync(cluster.path(`image/${folder}`), {recursive: true});
  for (const folder of ['bin', 'sbin', 'lib', 'lib64'])
    symlinkSync(`usr/${folder}`, cluster.path(`image/${folder}`));
  for (const file of ['in-image', 'etc/passwd', 'etc/group', 'etc/hosts', 'etc/resolv.conf', 'etc/localtime'])
    cluster.write(`image/${file}`, '');
  const hidden = execFileSync(
    'sh',
    ['-c', 'readlink -e "$@" | sort -u', '-', ...NODE_PLACES, process.execPath],
    {encoding: 'utf8'},
  )
    .split('\n')
    .filter(path => path.startsWith('/usr/'));
  cluster.env.PATH += `:${APPTAINER_ENV}/bin`;
  const binds = ['/usr', ...hidden.map(path => `/dev/null:${path}`)];
  return `apptainer --silent exec --bind ${binds.join(',')} ${options} image`;
}
