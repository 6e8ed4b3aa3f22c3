import {Duplex} from 'node:stream';
import {MARKER} from '../../../src/protocol/markers.ts';
import {NO_AGENT} from '../../../src/protocol/resuming.ts';
import {ignore} from '../../../src/system/promises.ts';
import type {AgentProcess} from './agent.ts';
import type {Host} from './host.ts';
import type {Launcher} from './launcher.ts';
import {ASKING, STARTING, readPayload} from './loader.ts';
import type {Connection} from './network.ts';

/** The relay of src/hosts/redialer.ts: it joins a connection to the socket that its source names. */
export function runRelay(host: Host, connection: Connection, launcher: Launcher): void {
  const {world, kernel} = host;
  const leave = (): void => connection.finish({exit: 'exited with code 0'});
  connection.write('stdout', Buffer.from(STARTING + ASKING));
  const take = readPayload(payload => {
    connection.reader = ignore;
    const agent = host.agents.find(
      ({relayPath, process}) => !process.exit && payload.includes(JSON.stringify(relayPath)),
    );
    if (agent?.kernel === kernel) return join(agent, connection, launcher, leave);
    world.mark('a relay finds no agent');
    connection.write('stdout', Buffer.from(`${MARKER} ${NO_AGENT}\n`));
    leave();
  });
  connection.reader = packet => (packet ? take(packet) : leave());
}

function join(agent: AgentProcess, connection: Connection, launcher: Launcher, leave: () => void): void {
  const {process, world, host} = agent;
  const joinedAt = world.time.now;
  let hasGreeted = false;
  const socket = new Duplex({
    read: ignore,
    writev(writes, done) {
      if (hasGreeted) agent.obey(launcher);
      hasGreeted = true;
      connection.write('stdout', Buffer.concat(writes.map(({chunk}) => chunk)));
      done();
    },
  });
  socket.on('close', leave);
  process.onExit(leave);
  agent.connections.push(connection);
  process.thread.post(() => agent.onRelay(socket), world.random.between(20, 100));
  connection.reader = packet =>
    process.thread.take(() => {
      if (socket.destroyed) return;
      if (packet) agent.hear(world.time.now > joinedAt + 500);
      socket.push(packet);
    });
  world.trace(`a relay reaches ${agent}`);
  world.reach('a relay connects', host);
}
