import {spawn} from 'node:child_process';
import {processChannel} from './process-channel.ts';
import type {Transport} from './transport.ts';

/** This machine. */
export const localTransport: Transport = {
  open: async () => ({
    ...(await processChannel(spawn('/bin/sh', {detached: true}), true)),
    node: process.execPath,
  }),
};
