// npm run bench [-- NAME...]. It needs what the system tests need, and compares with the peers that are installed.
// ROUNDS=N sets the repeats, and ALONE=1 leaves the peers out. AGAINST=CHECKOUT/bin/launch is for `against`.
import {cpus} from 'node:os';
import {lacks} from '../test/support/needs.ts';
import {against} from './against.ts';
import {batch, records} from './batches.ts';
import {controller} from './controller.ts';
import {copying} from './copying.ts';
import {deadHost} from './dead-host.ts';
import {fetching} from './fetching.ts';
import {idle, scale, stalled} from './footprint.ts';
import {growth} from './growth.ts';
import {latency} from './latency.ts';
import {ROUNDS} from './race.ts';
import {recovery} from './recovery.ts';
import {relay} from './relay.ts';
import {shipping} from './shipping.ts';
import {exec, fourHosts, local, manyHosts} from './starting.ts';
import {training} from './training.ts';
import {waiting} from './waiting.ts';
import {wheel} from './wheel.ts';

const BENCHMARKS = {
  local: ['No-op, local, 8 ranks', local],
  four: ['No-op, 4 hosts x 2', fourHosts],
  many: ['No-op, 64 hosts x 8', manyHosts],
  exec: ['A command on 64 hosts', exec],
  latency: ['To the first rank on 4 hosts, at a round trip of 100 ms', latency],
  waiting: ['From free devices to the first rank of a job that waits', waiting],
  wheel: ['Starting from the wheel', wheel],
  relay: ['Relay 166 MB from 4 hosts', relay],
  shipping: ['--sync to 4 hosts', shipping],
  copy: ['launch copy to 4 hosts', copying],
  fetch: ['Fetching at a round trip of 100 ms', fetching],
  recovery: ['From a crash to the next all-reduce, 4 ranks', recovery],
  spare: ['From a dead host to the next all-reduce, with a spare', deadHost],
  scale: ['From 20 to 200 hosts', scale],
  idle: ['An idle job of 8 ranks', idle],
  training: ['A training loop that is watched', training],
  stalled: ['A console that takes nothing', stalled],
  batch: ['No-op tasks on 4 hosts x 4', batch],
  records: ['Listing jobs', records],
  controller: ['The controller alone, with simulated hosts', controller],
  growth: ['Processor time for ten times the work', growth],
  against: ['Starting, beside another build', against],
} as const;

const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(BENCHMARKS);
const problem = names.some(name => !(name in BENCHMARKS))
  ? `The benchmarks are ${Object.keys(BENCHMARKS).join(', ')}.`
  : names.some(name => name !== 'growth') &&
    lacks('cluster') &&
    'All but `growth` make their own hosts, and so need root, sshd and network namespaces.';
if (problem) {
  console.error(problem);
  process.exit(2);
}

console.log(
  `${cpus().length} cores (${cpus()[0].model}), Node ${process.version}, medians of up to ${ROUNDS} rounds`,
);
for (const name of names) {
  const [title, run] = BENCHMARKS[name];
  console.log(`\n${title} (${name})`);
  await run();
}
