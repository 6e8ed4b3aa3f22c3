import {onCluster, race, report, run, timed} from './race.ts';

const SLOTS = 4;

export const batch = () =>
  onCluster(4, SLOTS, async cluster => {
    for (const count of [200, 1000, 10_000]) cluster.write(`${count}.txt`, 'true\n'.repeat(count));
    cluster.write('logins', cluster.workers.map(name => `${SLOTS}/${name}\n`).join(''));
    const launch = (count: number) =>
      timed(cluster, `launch batch, ${count} tasks`, `launch batch --hostfile hosts ${count}.txt`);
    const parallel = (name: string, options = '') =>
      timed(cluster, name, `parallel ${options} --sshloginfile logins <200.txt`, 'parallel');
    const medians = race(
      [launch(200), parallel('GNU parallel'), parallel('GNU parallel --controlmaster', '--controlmaster')],
      3,
    );
    report('tasks a second', medians.map(seconds => (200 / seconds).toFixed(1)).join(', '));
    const [thousand] = race([launch(1000), launch(10_000)], 3);
    report('tasks a second, of 1000', (1000 / thousand).toFixed(0));
  });

export const records = () =>
  onCluster(0, 0, async cluster => {
    const fill = `
      LAUNCH_HOME=/tmp/first launch --nproc-per-node 8 true
      for count in 10 1000; do
        mkdir -p /tmp/$count/jobs
        for id in $(seq -f %08g-copy $count); do cp -r /tmp/first/jobs/* /tmp/$count/jobs/$id; done
      done`;
    run(cluster, fill);
    race(
      [10, 1000].map(count =>
        timed(cluster, `launch ps, ${count} records`, `LAUNCH_HOME=/tmp/${count} launch ps`),
      ),
      11,
    );
  });
