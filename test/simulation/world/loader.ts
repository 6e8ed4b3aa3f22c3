import {LOAD_REQUEST, MARKER} from '../../../src/protocol/markers.ts';

export const STARTING = `${MARKER} starting simulated\n`;
export const ASKING = `${MARKER} ${LOAD_REQUEST}\n`;

/** Whether a program's bytecode and its source, which follow their two lengths, have both arrived. */
const isWhole = (bytes: Buffer): boolean =>
  bytes.length >= 8 && bytes.length >= 8 + bytes.readUInt32BE() + bytes.readUInt32BE(4);

/** Returns what takes the packets, until they make a whole program. */
export function readPayload(onWhole: (payload: Buffer) => void): (packet: Buffer) => void {
  let payload = Buffer.alloc(0);
  return packet => {
    payload = Buffer.concat([payload, packet]);
    if (isWhole(payload)) onWhole(payload);
  };
}
