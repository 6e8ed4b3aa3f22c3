import {execFileSync, spawnSync} from 'node:child_process';
import {join} from 'node:path';
import {Cluster} from '../test/support/cluster.ts';
import {CHECKOUT} from '../test/support/folder.ts';
import {TORCH_ENV} from '../test/support/needs.ts';

export const ROUNDS = Number(process.env.ROUNDS ?? 5);

const ROUND_TRIP_MS = 100;

export const median = (values: number[]) => values.toSorted((a, b) => a - b)[values.length >> 1];

export const report = (label: string, figure: string) => console.log(`  ${label.padEnd(48)}${figure}`);

export const isInstalled = (program: string) =>
  spawnSync('sh', ['-c', `PATH=$PATH:${TORCH_ENV}/bin; command -v ${program}`]).status === 0;

/** Hosts with `slots` each. With `curve25519`, ssh skips its slow default key exchange, which ssh2 does not have. */
export async function onCluster(workers: number, slots: number, work: (cluster: Cluster) => Promise<void>) {
  const home = {
    '.parallel/will-cite': '',
    'fast-ssh': '#!/bin/sh\nexec ssh -o KexAlgorithms=curve25519-sha256 "$@"\n',
  };
  const cluster = await Cluster.start({workers, home, sshdConfig: 'MaxStartups 200'});
  cluster.write('hosts', cluster.workers.map(name => `${name} slots=${slots}\n`).join(''));
  cluster.env.PATH += `:${TORCH_ENV}/bin`;
  try {
    await work(cluster);
  } finally {
    await cluster.stop();
  }
}

/** Only the launch machine is far from the hosts, as a laptop is. Every packet is delayed, so TCP starts slowly too. */
export const onFarCluster = (workers: number, slots: number, work: (cluster: Cluster) => void) =>
  onCluster(workers, slots, async cluster => {
    const link = await cluster.interpose('head', (near, far) => [
      'python3',
      join(CHECKOUT, 'bench/far_link.py'),
      near,
      far,
      String(ROUND_TRIP_MS / 2),
    ]);
    try {
      work(cluster);
    } finally {
      link.child.stdin.end();
    }
  });

/** Runs shell text on the launch machine, which must succeed, and returns its output. */
export function run(cluster: Cluster, script: string) {
  const [program, ...words] = cluster.asUser('head', ['bash', '--norc', '-c', script]);
  return execFileSync(program, words, {
    encoding: 'utf8',
    stdio: ['ignore', 'pipe', 'pipe'],
    maxBuffer: 1 << 26,
  });
}

/** The seconds that a command takes, by the clock of the shell that starts it. */
export function time(cluster: Cluster, command: string) {
  const script = `start=$EPOCHREALTIME; { ${command}; } >/tmp/output || exit; echo $start $EPOCHREALTIME`;
  const [start, end] = run(cluster, script).split(' ').map(Number);
  return end - start;
}

export interface Entrant {
  name: string;
  /** The programs that it needs. */
  needs?: string[];
  measure: () => number;
}

/** Each round runs every entrant once, so that a slow spell hits them alike. The first round only warms caches. */
export function race(entrants: Entrant[], rounds = ROUNDS) {
  const present = entrants.filter(({needs = []}) =>
    needs.every(program => !process.env.ALONE && isInstalled(program)),
  );
  const times = new Map(present.map(entrant => [entrant, [] as number[]]));
  for (let round = 0; round <= rounds; round++) for (const [{measure}, list] of times) list.push(measure());
  const medianOf = (entrant: Entrant) => median(times.get(entrant)?.slice(1) ?? []);
  for (const entrant of entrants) {
    const seconds = medianOf(entrant);
    const ratio = entrant === entrants[0] ? '' : `   ${(seconds / medianOf(entrants[0])).toFixed(2)}x ours`;
    report(entrant.name, times.has(entrant) ? `${seconds.toFixed(3)} s${ratio}` : 'not run');
  }
  return present.map(medianOf);
}

export const timed = (cluster: Cluster, name: string, command: string, ...needs: string[]): Entrant => ({
  name,
  needs,
  measure: () => time(cluster, command),
});

const FAST_SSH = '/home/trainer/fast-ssh';

export const mpirun = (words: string, isFast = false) =>
  `mpirun --bind-to none --oversubscribe --hostfile hosts ${isFast ? `--mca plm_rsh_agent ${FAST_SSH} ` : ''}${words}`;

export const pdsh = ({workers}: Cluster, words: string, isFast = false) =>
  `${isFast ? 'PDSH_SSH_ARGS_APPEND=-oKexAlgorithms=curve25519-sha256 ' : ''}pdsh -S -R ssh -f 64 -w ${workers} ${words}`;
