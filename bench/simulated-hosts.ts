// Takes the place of the local transport, with hosts that exist only as answers. All else is the real launcher.
import {PassThrough} from 'node:stream';
import {FrameDecoder, encodeFrame} from '../src/protocol/frames.ts';
import {GREETING, MARKER} from '../src/protocol/markers.ts';
import type {Order} from '../src/protocol/messages.ts';
import type {Transport} from '../src/transport/transport.ts';

const LINE = Buffer.from('step 1, loss 0.5\n');

const ANSWERS = {
  prepare: (name: string) => ({
    ...{hostname: name, networkId: name, addresses: [{interface: 'eth0', address: '192.0.2.1'}]},
    ...{cpus: 64, memoryBytes: 1e12, inventory: {devices: [], masks: {}}},
    ...{command: ['true'], shell: ['sh'], warnings: [], problems: []},
  }),
  listen: () => 29_500,
  reach: () => ({routes: [{address: '192.0.2.1', from: '192.0.2.1'}], ownNameIsUsable: true}),
};

function* reportsFor(order: Order, name: string): Generator<Buffer> {
  if (order.type === 'call')
    yield encodeFrame({type: 'answer', id: order.id, response: ANSWERS[order.method](name)});
  if (order.type !== 'start') return;
  const {gang, processes} = order.spec;
  yield encodeFrame({type: 'started', gang, pids: processes.map(({rank}) => ({rank, pid: 1000 + rank}))});
  for (const {rank} of processes) {
    if (process.env.RANKS_PRINT) yield encodeFrame({type: 'output', gang, rank, stream: 'stdout'}, LINE);
    yield encodeFrame({type: 'exited', gang, rank, outcome: {kind: 'exited', code: 0, stoppedByUs: false}});
  }
  yield encodeFrame({type: 'gone', gang, survivors: []});
}

export const localTransport: Transport = {
  async open({name}) {
    const [stdin, stdout, decoder] = [new PassThrough(), new PassThrough(), new FrameDecoder()];
    const greetings = [`${MARKER} starting\n`, `${MARKER} ${GREETING}\n`];
    stdin.on('data', chunk => {
      const replies =
        greetings.length > 0
          ? [greetings.shift()]
          : [...decoder.push(chunk)].flatMap(({header}) => [...reportsFor(header, name)]);
      setImmediate(() => replies.forEach(reply => stdout.write(reply)));
    });
    const ended = new Promise<object>(resolve => stdin.on('end', () => resolve({})));
    return {stdin, stdout, stderr: new PassThrough(), ended, destroy: () => undefined};
  },
};
