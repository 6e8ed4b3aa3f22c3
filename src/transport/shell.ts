import {MARKER} from '../protocol/markers.ts';
import type {Clock} from '../system/clock.ts';
import {Changes, unlessAborted} from '../system/promises.ts';
import {Tail} from '../system/tail.ts';
import {formatDuration} from '../text/quantities.ts';
import {indent, lastLines} from '../text/wording.ts';
import {ConnectError, type Channel} from './transport.ts';

const NOISE_BYTES = 4096;
const NEWLINE = 0x0a;

/** One word for `sh`, whatever the text. */
export const shellWord = (text: string): string => `'${text.replaceAll("'", `'\\''`)}'`;

/** The same, except that a leading `~/` is the home on that host. */
export const homePathWord = (text: string): string =>
  text.startsWith('~/') ? `"$HOME"${shellWord(text.slice(1))}` : shellWord(text);

export const withoutComments = (script: string): string => script.replace(/^\s*(#.*\n)?/gm, '');

/** The last of what a program has said, ready to end an error message. */
export function quote(text: string): string {
  const said = lastLines(text.trim(), 6).replace(/[^\P{C}\n]/gu, '');
  return said === '' ? '' : ` It said:\n${indent(said, '  | ')}`;
}

/** A conversation with the `sh` at the end of a channel. No byte is trusted but the lines that carry the marker. */
export class Shell {
  readonly #noise = new Tail(NOISE_BYTES);
  #stderr = new Tail(NOISE_BYTES);
  #unread: Buffer = Buffer.alloc(0);
  readonly #arrivals = new Changes();
  #hasEnded = false;
  #hasAnswered = false;

  constructor(readonly channel: Channel) {
    channel.stdout.on('data', this.#receive);
    channel.stderr.on('data', (chunk: Buffer) => this.#stderr.push(chunk));
    void channel.ended.then(() => {
      this.#hasEnded = true;
      this.#arrivals.notify();
    });
  }

  /** `sh` reads ahead, so nothing that is meant for another reader may follow until the shell has answered. */
  run(commands: string): void {
    this.channel.stdin.write(`${commands}\n`);
  }

  /** The words of the next marked line. */
  async next(signal: AbortSignal): Promise<string[]> {
    for (;;) {
      const start = this.#unread.indexOf(MARKER);
      const end = start === -1 ? -1 : this.#unread.indexOf(NEWLINE, start);
      if (end !== -1) {
        const line = this.#unread.toString('utf8', start + MARKER.length, end);
        this.#noise.push(this.#unread.subarray(0, start));
        this.#unread = this.#unread.subarray(end + 1);
        this.#hasAnswered = true;
        return line.trim().split(/\s+/);
      }
      if (this.#hasEnded) throw this.#explainEnd();
      this.#noise.push(this.#unread.subarray(0, -NOISE_BYTES));
      this.#unread = this.#unread.subarray(-NOISE_BYTES);

      this.channel.stdout.resume();
      await unlessAborted(signal, this.#arrivals.next());
    }
  }

  /** The next answer other than "waiting", from a shell that has already logged in. Each has the time anew. */
  async nextResult(timeoutMs: number, clock: Clock, signal: AbortSignal): Promise<string[]> {
    const timedOut = (): Error =>
      new ConnectError(
        `it fell silent for ${formatDuration(timeoutMs)} during set-up.${this.quoteNoise()}`,
        'down',
      );
    for (;;) {
      const words = await clock.withDeadline(timeoutMs, signal, timedOut, inner => this.next(inner));
      if (words[0] !== 'waiting') return words;
    }
  }

  /** Ends the conversation. All that follows the last marked line goes to `receive`. */
  handOver(receive: (chunk: Buffer) => void): void {
    this.#stderr = new Tail(NOISE_BYTES);
    this.channel.stdout.off('data', this.#receive).on('data', receive).resume();
    if (this.#unread.length > 0) receive(this.#unread);
  }

  get hasEnded(): boolean {
    return this.#hasEnded;
  }

  get stderr(): string {
    return this.#stderr.toString().replaceAll('\r', '');
  }

  /** What the host has said outside the conversation, ready to end an error message. */
  quoteNoise(): string {
    const stdout = this.#noise.toString() + this.#unread.toString();
    return quote(`${stdout.trim()}\n${this.stderr.trim()}`);
  }

  readonly #receive = (chunk: Buffer): void => {
    this.#unread = Buffer.concat([this.#unread, chunk]);
    if (this.#unread.length > 16 * NOISE_BYTES) this.channel.stdout.pause();
    this.#arrivals.notify();
  };

  #explainEnd(): ConnectError {
    const known = this.#hasAnswered ? undefined : this.channel.explain?.(this.stderr);
    const what = this.#hasAnswered
      ? 'the connection ended during set-up.'
      : 'the connection ended before a shell answered.';
    return known ?? new ConnectError(what + this.quoteNoise(), 'down');
  }
}
