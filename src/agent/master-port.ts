import type {CallRequest} from '../protocol/calls.ts';
import {HostError, codeOf, messageOf} from '../text/errors.ts';
import type {AgentSystem} from './system.ts';

// Below the range that the kernel gives to outgoing connections, one of which could take the port before rank 0 does.
const FREE_PORTS = {first: 20_000, count: 9000};
const PORT_TRIES = 50;

export const isPortBusy = (error: unknown): boolean => codeOf(error) === 'EADDRINUSE';

export function unusablePort(port: number, error: unknown): HostError {
  const problem = isPortBusy(error) ? 'is in use' : `cannot be opened (${messageOf(error)})`;
  return new HostError(
    `the master port ${port} ${problem}. Give another --master-port, or leave it out for a free one.`,
  );
}

/** Holds the master's port, and any that ranks need, until they start. Other hosts prove that they reach the master's. */
export class MasterPort {
  readonly #servers: {close(): void}[] = [];
  #turn: Promise<unknown> = Promise.resolve();

  constructor(private readonly system: Pick<AgentSystem, 'serveToken'>) {}

  listen({port, token}: CallRequest<'listen'>, signal: AbortSignal): Promise<number> {
    return this.#inTurn(() => {
      this.release();
      return this.#hold(port, token, signal);
    });
  }

  /** Free ports, beside any that it holds already. */
  holdMore(count: number, signal: AbortSignal): Promise<number[]> {
    return this.#inTurn(async () => {
      const ports: number[] = [];
      while (ports.length < count) ports.push(await this.#hold(undefined, '', signal));
      return ports;
    });
  }

  release(): void {
    for (const server of this.#servers.splice(0)) server.close();
  }

  /** So that a canceled call has let go before the next one asks. */
  #inTurn<Result>(work: () => Promise<Result>): Promise<Result> {
    const result = this.#turn.then(work);
    this.#turn = result.catch(() => this.release());
    return result;
  }

  async #hold(given: number | undefined, token: string, signal: AbortSignal): Promise<number> {
    for (let tries = 1; ; tries++) {
      const port = given ?? FREE_PORTS.first + Math.floor(Math.random() * FREE_PORTS.count);
      try {
        this.#servers.push(await this.system.serveToken(port, token));
      } catch (error) {
        if (isPortBusy(error) && given === undefined && tries < PORT_TRIES) continue;
        throw unusablePort(port, error);
      }
      signal.throwIfAborted();
      return port;
    }
  }
}
