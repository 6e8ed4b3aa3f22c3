import {spawn} from 'node:child_process';
import {processChannel} from './process-channel.ts';
import type {Transport} from './transport.ts';

/** This machine. It does without execa, whose loading would be a good part of a local start. */
export const localTransport: Transport = {
  open: async () => ({
    ...(await processChannel(spawn('/bin/sh', {detached: true}), true)),
    node: process.execPath,
  }),
};
