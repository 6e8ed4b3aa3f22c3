import pLimit, {type LimitFunction} from 'p-limit';
import type {Host} from '../plan/hostfile.ts';
import type {Clock} from '../system/clock.ts';
import {ignore, unlessAborted} from '../system/promises.ts';
import {formatDuration} from '../text/quantities.ts';
import {Shell} from '../transport/shell.ts';
import {ConnectError, type Channel, type ConnectionSettings, type Transport} from '../transport/transport.ts';

const RETRY_MS = {first: 100, longest: 2000};

/** A shell that has run the opening commands, and the words of its first answer. */
export interface Login {
  readonly shell: Shell;
  readonly answer: readonly string[];
}

export interface DialRequest {
  readonly opening: (channel: Channel) => Promise<string> | string;
  readonly signal: AbortSignal;
  /** Until when to keep trying a host that is down. */
  readonly giveUpAt: number;
  /** For each try, in place of --connect-timeout. */
  readonly timeoutMs?: number;
}

export type TransportLoader = (connection: ConnectionSettings) => Promise<Transport>;

/** Gets a shell on a host: a bounded number of handshakes at a time, each with a deadline and retries. */
export class Dialer {
  readonly #handshakes: LimitFunction;
  readonly #entries = new Set<Promise<void>>();
  #transport: Promise<Transport> | undefined;

  constructor(
    private readonly connection: ConnectionSettings,
    private readonly load: TransportLoader,
    private readonly clock: Clock,
  ) {
    this.#handshakes = pLimit(connection.fanout);
  }

  async logIn(host: Host, request: DialRequest): Promise<Login> {
    const {clock} = this;
    const {signal, giveUpAt} = request;
    let busyUntil: number | undefined;
    for (let delayMs = RETRY_MS.first; ; delayMs = Math.min(2 * delayMs, RETRY_MS.longest)) {
      try {
        // A host that is down gives up its turn between tries.
        return await this.#handshakes(() => this.#tryOnce(host, request));
      } catch (error) {
        if (!(error instanceof ConnectError)) throw error;
        if (error.remedy && (await unlessAborted(signal, error.remedy()))) continue;
        busyUntil ??= clock.now() + this.connection.connectTimeoutMs;
        // A host that boots may refuse logins for a while, until its keys or its home folders are there.
        const until = {
          dropped: Math.max(busyUntil, giveUpAt),
          down: giveUpAt,
          login: giveUpAt,
          unsupported: 0,
          final: 0,
        };
        if (clock.now() + delayMs > until[error.failure]) throw error;
        // Jitter keeps the hosts that were dropped together from coming back together.
        await clock.sleep(delayMs * (0.5 + Math.random()), signal);
      }
    }
  }

  /** A container that is given up as it starts is ended through another login, which must not be cut short. */
  async waitForContainers(): Promise<void> {
    await Promise.allSettled(this.#entries);
  }

  close(): void {
    this.#transport?.then(transport => transport.close?.(), ignore);
  }

  async #tryOnce(host: Host, {opening, signal: outer, timeoutMs}: DialRequest): Promise<Login> {
    const {entrances, container} = this.connection;
    const connectTimeoutMs = timeoutMs ?? this.connection.connectTimeoutMs;
    let shell: Shell | undefined;
    const timedOut = (): Error => {
      const advice = shell?.channel.isLoggedIn
        ? 'The login worked. Check that no rc file there hangs, reads input or starts another shell, or raise --connect-timeout.'
        : 'Check that it is up, or raise --connect-timeout.';
      return new ConnectError(
        `no answer within ${formatDuration(connectTimeoutMs)}. ${advice}${shell?.quoteNoise() ?? ''}`,
        'down',
      );
    };
    try {
      return await this.clock.withDeadline(connectTimeoutMs, outer, timedOut, async signal => {
        const transport = await (this.#transport ??= this.load(this.connection));
        shell = new Shell(await transport.open(host, signal));
        const entrance = entrances?.get(host.name);
        if (entrance) shell.run(entrance.commands);
        if (container) {
          const {enterContainer} = await import('./container.ts');
          const open = (inner: AbortSignal): Promise<Channel> => transport.open(host, inner);
          const context = {timeoutMs: connectTimeoutMs, clock: this.clock, open};
          const entry = enterContainer(shell, container, context, signal);
          this.#entries.add(entry);
          await entry.finally(() => this.#entries.delete(entry));
        }
        shell.run(await opening(shell.channel));
        return {shell, answer: await shell.next(signal)};
      });
    } catch (error) {
      shell?.channel.destroy();
      throw error;
    }
  }
}
