import type {Duplex, Readable, Writable} from 'node:stream';
import {MARKER} from '../protocol/markers.ts';
import {
  NO_AGENT,
  RESUME_REQUEST_BYTES,
  RESUME_WAIT_MS,
  STREAM_IS_OVER,
  decodeResumeRequest,
  type ResumeRequest,
} from '../protocol/resuming.ts';
import type {Wire} from '../protocol/wire.ts';
import type {Clock} from '../system/clock.ts';
import {ignore, type Cancel} from '../system/promises.ts';

interface ConnectionListener {
  /** Nothing, once the stream is over. */
  wire(): Wire | undefined;
  onData(chunk: Buffer): void;
  /** It has ended, and another may take its place. */
  onBreak(): void;
  /** None has, in time. */
  onEnd(): void;
  /** A new stream begins, with another launcher. */
  onTakeover(): void;
}

/** What carries the agent's stream: at first its standard input and output, and later whichever relay came last. */
export class Connection {
  #streams: {readonly input: Readable; readonly output: Writable} | undefined;
  /** The bytes that a new connection starts with, and that the old one has brought since the greeting. */
  #repeatedBytes = 0;
  /** How long it waits for another connection. With nothing, none can come. */
  #patienceMs: number | undefined;
  #isFinished = false;
  #allowsTakeovers = true;
  /** Of the last request that it has obeyed. */
  #epoch = 0;
  #serial = 0;
  #stopWaiting: Cancel = ignore;

  constructor(
    input: Readable,
    output: Writable,
    private readonly clock: Clock,
    private readonly listener: ConnectionListener,
  ) {
    this.#attach(input, output);
  }

  write(buffers: readonly Buffer[]): void {
    const output = this.#streams?.output;
    if (!output) return;
    // Reports that come together leave together, which saves both ends a packet for each.
    if (output.writableCorked === 0) {
      output.cork();
      this.clock.after(0, () => output.uncork());
    }
    for (const buffer of buffers) output.write(buffer);
  }

  /** From now on, the end of a connection need not be the end of the stream. */
  expectRelays(epoch: number, isDirect: boolean | undefined): void {
    this.#epoch = epoch;
    this.#patienceMs = isDirect ? 0 : RESUME_WAIT_MS;
  }

  /** protocol/resuming.ts has the dialogue. */
  greet(relay: Duplex, token: string): void {
    const cancelDeadline = this.clock.after(RESUME_WAIT_MS, () => relay.destroy());
    relay.on('error', ignore);
    const greeting = {epoch: this.#epoch, received: this.listener.wire()?.received ?? STREAM_IS_OVER};
    const isGoing = this.#isFinished || (!this.#allowsTakeovers && greeting.received === STREAM_IS_OVER);
    if (isGoing) return void relay.write(`${MARKER} ${NO_AGENT}\n`);
    let unread = Buffer.alloc(0);
    const readRequest = (chunk: Buffer): void => {
      unread = Buffer.concat([unread, chunk]);
      if (unread.length < RESUME_REQUEST_BYTES) return;
      cancelDeadline();
      relay.off('data', readRequest).off('end', hangUp);
      const request = decodeResumeRequest(unread);
      if (!this.#accepts(request)) return hangUp();
      this.#switchTo(relay, request, request.epoch === greeting.epoch ? greeting.received : 0);
      this.#read(unread.subarray(RESUME_REQUEST_BYTES));
    };
    const hangUp = (): void => void relay.destroy();
    relay
      .on('data', readRequest)
      .on('end', hangUp)
      .write(`${MARKER} ${token} ${greeting.received} ${greeting.epoch}\n`);
  }

  /** The stream is over, which a launcher that wakes up learns from this. */
  hangUp(): void {
    this.#stopWaiting();
    this.#detach();
  }

  refuseTakeovers(): void {
    this.#allowsTakeovers = false;
  }

  /** No other takes its place. It stays open, since its end tells the launcher that the agent has cleaned up. */
  finish(): void {
    this.#isFinished = true;
    this.#stopWaiting();
  }

  #accepts({epoch, serial}: ResumeRequest): boolean {
    if (this.#isFinished || epoch < this.#epoch) return false;
    if (epoch > this.#epoch) return this.#allowsTakeovers;
    return serial > this.#serial && this.listener.wire() !== undefined;
  }

  /** The launcher sends its stream again from `sentFrom`. */
  #switchTo(relay: Duplex, {epoch, serial, received}: ResumeRequest, sentFrom: number): void {
    const wire = epoch > this.#epoch ? undefined : this.listener.wire();
    this.#epoch = epoch;
    this.#serial = serial;
    this.#repeatedBytes = (wire?.received ?? 0) - sentFrom;
    this.#detach();
    this.#attach(relay, relay);
    if (wire) wire.sendAgain(received);
    else this.listener.onTakeover();
  }

  #attach(input: Readable, output: Writable): void {
    const streams = {input, output};
    this.#streams = streams;
    this.#stopWaiting();
    const onEnd = (): void => {
      if (streams === this.#streams) this.#onStreamsEnd();
    };
    output.on('error', onEnd);
    input.on('error', onEnd).on('end', onEnd);
    input.on('data', (chunk: Buffer) => streams === this.#streams && this.#read(chunk));
  }

  #detach(): void {
    this.#streams?.input.destroy();
    this.#streams = undefined;
  }

  #read(chunk: Buffer): void {
    const repeated = Math.min(this.#repeatedBytes, chunk.length);
    this.#repeatedBytes -= repeated;
    if (repeated < chunk.length) this.listener.onData(chunk.subarray(repeated));
  }

  #onStreamsEnd(): void {
    if (this.#isFinished || this.#patienceMs === undefined) return this.listener.onEnd();
    this.#detach();
    this.#stopWaiting = this.clock.after(this.#patienceMs, () => this.listener.onEnd());
    this.listener.onBreak();
  }
}
