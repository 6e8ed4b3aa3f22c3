// Takes the place of the local transport, with hosts that exist only as answers. All else is the real launcher.
//   RANKS_PRINT=1    each rank prints a line
//   END_TOGETHER=N   no gang ends until N have started. The processor time from then on goes to the file `ending`
import {writeFileSync} from 'node:fs';
import {PassThrough} from 'node:stream';
import {GREETING, MARKER} from '../src/protocol/markers.ts';
import type {GangSpec, Order, Report} from '../src/protocol/messages.ts';
import {Wire} from '../src/protocol/wire.ts';
import {systemClock} from '../src/system/clock.ts';
import type {Channel, Transport} from '../src/transport/transport.ts';

const LINE = Buffer.from('step 1, loss 0.5\n');
const ADDRESS = '192.0.2.1';
const END_TOGETHER = Number(process.env.END_TOGETHER ?? 0);

const ANSWERS = {
  prepare: (name: string) => ({
    hostname: name,
    networkId: name,
    processSpace: name,
    addresses: [{interface: 'eth0', address: ADDRESS}],
    cpus: 64,
    memoryBytes: 1e12,
    inventory: {devices: [], masks: {}},
    command: ['true'],
    shell: ['sh'],
    warnings: [],
    problems: [],
  }),
  sample: () => ({ranks: [], costMs: 0, rooms: []}),
  listen: () => 29_500,
  reach: () => ({routes: [{address: ADDRESS, from: ADDRESS}], ownNameIsUsable: true}),
};

const endings: (() => void)[] = [];

function endInTurn(end: () => void) {
  if (END_TOGETHER === 0) return end();
  if (endings.push(end) < END_TOGETHER) return;
  const before = process.cpuUsage();
  process.on('exit', () => {
    const {user, system} = process.cpuUsage(before);
    writeFileSync('ending', String((user + system) / 1e6));
  });
  for (const waiting of endings) waiting();
}

class SimulatedHost implements Channel {
  readonly stdin = new PassThrough();
  readonly stdout = new PassThrough();
  readonly stderr = new PassThrough();
  readonly ended = new Promise<object>(resolve => this.stdin.on('end', () => resolve({})));
  #hasGreeted = false;
  readonly #wire = new Wire(systemClock, {
    write: buffers => this.#reply(Buffer.concat(buffers)),
    onFrame: ({header}) => this.#obey(header as Order),
  });
  readonly #heartbeat = setInterval(() => this.#wire.ping(), 5000).unref();

  constructor(private readonly name: string) {
    this.stdin.on('data', chunk => {
      if (this.#hasGreeted) this.#wire.receive(chunk);
      else this.#reply(`${MARKER} starting\n${MARKER} ${GREETING}\n`);
      this.#hasGreeted = true;
    });
  }

  destroy() {
    clearInterval(this.#heartbeat);
  }

  #reply(bytes: Buffer | string) {
    setImmediate(() => this.stdout.write(bytes));
  }

  #report(report: Report, body?: Buffer) {
    this.#wire.send(report, body);
  }

  #obey(order: Order) {
    if (order.type === 'call')
      this.#report({type: 'answer', id: order.id, response: ANSWERS[order.method](this.name)});
    if (order.type !== 'start') return;
    const {gang, processes} = order.spec;
    this.#report({type: 'started', gang, pids: processes.map(({rank}) => ({rank, pid: 1000 + rank}))});
    endInTurn(() => this.#end(order.spec));
  }

  #end({gang, processes}: GangSpec) {
    for (const {rank} of processes) {
      if (process.env.RANKS_PRINT) this.#report({type: 'output', gang, rank, stream: 'stdout'}, LINE);
      this.#report({type: 'exited', gang, rank, outcome: {kind: 'exited', code: 0, stoppedByUs: false}});
    }
    this.#report({type: 'gone', gang, survivors: []});
  }
}

export const localTransport = (): Transport => ({open: async ({name}) => new SimulatedHost(name)});
