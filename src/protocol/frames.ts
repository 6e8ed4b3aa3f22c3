// A frame is two 32-bit lengths, a JSON header and a binary body.

export const MAX_FRAME_BYTES = 32 * 1024 ** 2;
const LENGTHS_BYTES = 8;
const NO_BODY = Buffer.alloc(0);

export interface Frame {
  readonly header: unknown;
  readonly body: Buffer;
}

/** All of a frame but its body, which can then be written without a copy. */
export function encodeHead(header: object, bodyBytes: number): Buffer {
  const json = JSON.stringify(header);
  const head = Buffer.allocUnsafe(LENGTHS_BYTES + Buffer.byteLength(json));
  head.writeUInt32BE(head.length - LENGTHS_BYTES, 0);
  head.writeUInt32BE(bodyBytes, 4);
  head.write(json, LENGTHS_BYTES);
  return head;
}

export const encodeFrame = (header: object, body?: Buffer): Buffer =>
  body ? Buffer.concat([encodeHead(header, body.length), body]) : encodeHead(header, 0);

/** Turns a byte stream, cut anywhere, back into frames. It throws on bytes that are no frame. */
export class FrameDecoder {
  #chunks: Buffer[] = [];
  #buffered = 0;
  #lengths: {header: number; body: number} | undefined;

  *push(chunk: Buffer): Generator<Frame> {
    this.#chunks.push(chunk);
    this.#buffered += chunk.length;
    for (;;) {
      if (!this.#lengths && this.#buffered < LENGTHS_BYTES) return;
      const {header, body} = (this.#lengths ??= this.#takeLengths());
      if (this.#buffered < header + body) return;
      this.#lengths = undefined;
      const frame = this.#take(header + body);
      yield {header: JSON.parse(frame.toString('utf8', 0, header)), body: frame.subarray(header)};
    }
  }

  #takeLengths(): {header: number; body: number} {
    const lengths = this.#take(LENGTHS_BYTES);
    const [header, body] = [lengths.readUInt32BE(0), lengths.readUInt32BE(4)];
    if (header + body > MAX_FRAME_BYTES)
      throw new Error(`a frame of ${header + body} bytes is over the limit`);
    return {header, body};
  }

  /** Copies only when the bytes span chunks. */
  #take(count: number): Buffer {
    const parts: Buffer[] = [];
    for (let missing = count; missing > 0;) {
      const chunk = this.#chunks.shift() ?? NO_BODY;
      if (chunk.length > missing) this.#chunks.unshift(chunk.subarray(missing));
      parts.push(chunk.subarray(0, missing));
      missing -= chunk.length;
    }
    this.#buffered -= count;
    return parts.length === 1 ? (parts[0] ?? NO_BODY) : Buffer.concat(parts, count);
  }
}
