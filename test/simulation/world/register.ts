import {DeviceRegister, type NamedSockets} from '../../../src/agent/devices/register.ts';
import {upTo} from '../../../src/text/number-list.ts';
import type {Host} from './host.ts';
import type {Process} from './processes.ts';

const GIB = 1024 ** 3;
const ANSWER_TIMEOUT_MS = 1000;
const TOOL_MS = 20;

let socketCount = 0;

function socketsOf({kernel}: Host, process: Process): NamedSockets {
  const find = (name: string) => {
    const socket = kernel.sockets.get(name);
    return socket?.owners.some(({exit}) => !exit) ? socket : undefined;
  };
  return {
    async listen(name, answer) {
      if (find(name)) return undefined;
      const socket = {id: String(socketCount++), answer, binder: process, owners: [process]};
      kernel.sockets.set(name, socket);
      return {
        descriptor: Number(socket.id),
        close: () => void socket.owners.splice(socket.owners.indexOf(process), 1),
      };
    },
    list: () => [...kernel.sockets].flatMap(([name, {id}]) => (find(name) ? {name, id} : [])),
    async ask(name) {
      const socket = find(name);
      if (!socket || (socket.owners[0] === socket.binder && socket.binder.thread.state === 'running'))
        return socket?.answer;
      await process.thread.wait(ANSWER_TIMEOUT_MS);
      return '';
    },
  };
}

/** The real register, for a process on a simulated host. The tool never shows a rank, as if each were still importing. */
export const openRegister = (host: Host, process: Process, user: string, mark: string) =>
  new DeviceRegister({
    sockets: socketsOf(host, process),
    clock: process.thread.clock,
    user,
    mark,
    listKeys: () => upTo(host.deviceCount).map(slot => `gpu-${slot}`),
    async read() {
      await process.thread.wait(TOOL_MS);
      const devices = upTo(host.deviceCount).map(() => ({
        health: 'ok' as const,
        status: 'OK',
        memoryUsedBytes: 0,
        memoryTotalBytes: 80 * GIB,
        processes: [],
      }));
      return {devices};
    },
  });
