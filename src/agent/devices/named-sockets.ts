import {connect, createServer, type Server} from 'node:net';
import {readIfPossible} from '../../system/files/reading.ts';
import {systemClock} from '../../system/clock.ts';
import {ignore} from '../../system/promises.ts';
import {HostError, codeOf} from '../../text/errors.ts';
import type {NamedSockets} from './register.ts';

// Abstract Unix sockets: binding one is atomic, works between users, needs no file, and ends with the last process
// that has it open. The names are a format, which later releases must keep to.

const PREFIX = 'rankrun/';
/** Node 20 fills a shorter name with zero bytes, and later versions do not, so they would not meet. */
const ADDRESS_LENGTH = 108;
/** The flag is that of a socket which listens. */
const LISTED = new RegExp(` 00010000 \\w+ \\w+ +(\\d+) @${PREFIX}([\\w:/-]+)\\.*$`, 'gm');
const ANSWER_TIMEOUT_MS = 1000;
const MAX_ANSWER_LENGTH = 128 * 1024;

const addressOf = (name: string): string => `\0${PREFIX}${name}`.padEnd(ADDRESS_LENGTH, '.');

/** Node has no public way to this, and its own `spawn` reads the same field. */
const descriptorOf = (server: Server): number => (server as Server & {_handle: {fd: number}})._handle.fd;

export const namedSockets: NamedSockets = {
  listen: (name, answer) =>
    new Promise((resolve, reject) => {
      const server = createServer(socket => socket.on('error', ignore).end(answer, () => socket.destroy()));
      server.on('error', error => {
        if (codeOf(error) === 'EADDRINUSE') resolve(undefined);
        else
          reject(
            new HostError(`it cannot hold devices (${codeOf(error) ?? ''}). That takes Linux and Node 20.8.`),
          );
      });
      server
        .listen(addressOf(name), () =>
          resolve({descriptor: descriptorOf(server), close: () => void server.close()}),
        )
        .unref();
    }),

  list: () =>
    [...(readIfPossible('/proc/net/unix') ?? '').matchAll(LISTED)].map(([, id = '', name = '']) => ({
      id,
      name,
    })),

  ask: name =>
    new Promise(resolve => {
      let answer: string | undefined = '';
      const socket = connect(addressOf(name)).setEncoding('utf8');
      const cancelTimer = systemClock.after(ANSWER_TIMEOUT_MS, () => socket.destroy());
      socket.on('data', (text: string) => {
        answer = `${answer ?? ''}${text}`;
        if (answer.length > MAX_ANSWER_LENGTH) socket.destroy();
      });
      socket.on('error', error => {
        if (codeOf(error) === 'ECONNREFUSED') answer = undefined;
      });
      socket.on('close', () => {
        cancelTimer();
        resolve(answer);
      });
    }),
};
