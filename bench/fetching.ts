import assert from 'node:assert/strict';
import type {Cluster} from '../test/support/cluster.ts';
import {onFarCluster, race, run, time, type Entrant} from './race.ts';

const SSH = '~/fast-ssh worker-0';
const JOB = 'launch --host worker-0:1 --workdir /tmp/there';

const TREES = {
  '1,000 files of 1 KB': 'head -c 1000K /dev/urandom | split -b 1K -a 3',
  'one file of 100 MB': 'head -c 100M /dev/urandom > model',
};

const CHECKSUM = 'find . -type f -exec cksum {} + | sort | cksum';

/** What arrives is compared with what the host has. */
function entrantsFor(cluster: Cluster, title: string, checksum: string): Entrant[] {
  const bring = (command: string, arrived: string) => {
    run(cluster, 'rm -rf /tmp/here/outputs /tmp/here/out');
    const seconds = time(cluster, `cd /tmp/here && ${command}`);
    assert.equal(run(cluster, `cd /tmp/here/${arrived} && ${CHECKSUM}`), checksum);
    return seconds;
  };
  return [
    {
      name: `--output adds to a job, ${title}`,
      measure: () =>
        bring(`${JOB} --output out true`, 'outputs/*/*/out') - time(cluster, `cd /tmp/here && ${JOB} true`),
    },
    {name: 'launch fetch, with its login', measure: () => bring('launch fetch last out', 'outputs/*/*/out')},
    {
      name: 'tar over ssh, with its login',
      needs: ['tar'],
      measure: () => bring(`${SSH} tar -C /tmp/there -c out | tar -x`, 'out'),
    },
  ];
}

export const fetching = () =>
  onFarCluster(1, 1, cluster => {
    run(cluster, `mkdir /tmp/here; ${SSH} mkdir /tmp/there`);
    for (const [title, make] of Object.entries(TREES)) {
      const script = `cd /tmp/there; rm -rf out; mkdir out; cd out; ${make}; ${CHECKSUM}`;
      race(entrantsFor(cluster, title, run(cluster, `${SSH} '${script}'`)));
    }
  });
