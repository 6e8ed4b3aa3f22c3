import type {Writable} from 'node:stream';
import type {Clock} from '../system/clock.ts';
import type {SharedInput} from './shared-input.ts';

/** exec.sh has room for a piece of twice the most. */
const PIECE_BYTES = {least: 16 * 1024, most: 1024 ** 2};
/** Each host has a piece on its way. */
const ALL_PIECES_BYTES = 64 * 1024 ** 2;

interface FeedTerms {
  readonly host: string;
  readonly hostCount: number;
  readonly heartbeatTimeoutMs: number;
  readonly clock: Clock;
}

/** Gives one host its input, a piece each time that exec.sh asks for more. */
export class InputFeed {
  #pieceBytes = PIECE_BYTES.least;
  #sentAt = -Infinity;
  #holdsBackSince: number | undefined;
  #isClosed = false;

  constructor(
    private readonly input: SharedInput,
    private readonly terms: FeedTerms,
  ) {}

  async sendMore(channel: Writable): Promise<void> {
    const {host, clock} = this.terms;
    this.#holdsBackSince = undefined;
    this.#resizePiece();
    const piece = await this.input.read(host, this.#pieceBytes);
    if (this.#isClosed) return;
    this.#sentAt = clock.now();
    channel.write(piece ? `${piece.length}\n` : '.\n');
    if (piece) channel.write(piece);
  }

  /** Whether the host has taken nothing, while others waited for it, at every call for a whole timeout. */
  hasStalled(): boolean {
    const {host, clock, heartbeatTimeoutMs} = this.terms;
    if (this.input.isHeldBackBy(host)) this.#holdsBackSince ??= clock.now();
    else this.#holdsBackSince = undefined;
    return clock.now() - (this.#holdsBackSince ?? Infinity) > heartbeatTimeoutMs;
  }

  /** The wait so far was not the host's doing. */
  excuse(): void {
    this.#holdsBackSince = undefined;
  }

  close(): void {
    this.#isClosed = true;
    this.input.leave(this.terms.host);
  }

  /** No heartbeat passes a piece, so even on a slow link it must take a small part of the timeout. */
  #resizePiece(): void {
    const {clock, heartbeatTimeoutMs, hostCount} = this.terms;
    const wasQuick = clock.now() - this.#sentAt < heartbeatTimeoutMs / 10;
    const wanted = this.#pieceBytes * (wasQuick ? 2 : 0.5);
    const allowed = Math.min(wanted, PIECE_BYTES.most, ALL_PIECES_BYTES / hostCount);
    this.#pieceBytes = Math.floor(Math.max(PIECE_BYTES.least, allowed));
  }
}
