import {MARKER} from '../protocol/markers.ts';
import {LABELS} from '../protocol/marks.ts';
import {NO_AGENT} from '../protocol/resuming.ts';
import type {Clock} from '../system/clock.ts';
import {isBug} from '../text/errors.ts';
import {withoutFullStop} from '../text/wording.ts';
import type {Shell} from '../transport/shell.ts';
import {ConnectError, isUnreachable} from '../transport/transport.ts';
import {packProgram} from './agent-payload.ts';
import type {Program} from './bootstrap.ts';
import type {Login} from './dialer.ts';

const RETRY_MS = {first: 100, longest: 1000};

/**
 * Joins its standard streams to the agent's socket. The wire bounds what it holds, and a connection that takes no more
 * does not keep it for long once the agent has hung up. The whole path may be too long for a socket.
 */
const relayTo = (path: string): string => `(function (exports, module, require) {
  const {stdin, stdout} = process;
  const {dir, base} = require("path").parse(${JSON.stringify(path)});
  try { process.chdir(dir) } catch { return stdout.write("${MARKER} ${NO_AGENT}\\n") }
  const agent = require("net").connect(base);
  const leave = () => process.exit();
  stdin.on("error", leave).pipe(agent);
  stdout.on("error", leave);
  agent.on("data", chunk => stdout.write(chunk));
  agent.on("error", () => agent.bytesRead || stdout.write("${MARKER} ${NO_AGENT}\\n"));
  agent.on("close", () => { stdout.write("", leave); setTimeout(leave, 5000) });
})`;

const describeRefusal = (error: unknown): string =>
  error instanceof ConnectError
    ? `a new login failed: ${withoutFullStop(error.message)}`
    : 'a new login did not find its agent, as after a reboot';

/** A new connection, on which the agent has greeted. */
export interface Relay {
  readonly shell: Shell;
  /** How many bytes of the launcher's stream the agent had then. */
  readonly received: number;
  /** That of the launcher which it obeyed. */
  readonly epoch: number;
}

/** Finds a new way to an agent that listens for relays. */
export class Redialer {
  constructor(
    private readonly agent: {readonly path: string; readonly token: string},
    private readonly clock: Clock,
    private readonly start: (program: Program, signal: AbortSignal) => Promise<Login>,
  ) {}

  /**
   * Keeps trying while the host is out of reach, and rejects when the signal aborts. It returns why not, if the host
   * answers, but refuses the login or has no such agent.
   */
  async dial(signal: AbortSignal): Promise<Relay | string> {
    for (let delayMs = RETRY_MS.first; ; delayMs = Math.min(2 * delayMs, RETRY_MS.longest)) {
      try {
        return await this.tryOnce(signal);
      } catch (error) {
        if (signal.aborted || isBug(error)) throw error;
        if (!isUnreachable(error)) return describeRefusal(error);
      }
      await this.clock.sleep(delayMs, signal);
    }
  }

  async tryOnce(signal: AbortSignal): Promise<Relay> {
    const {path, token} = this.agent;
    const payload = (): Buffer => packProgram(Buffer.from(relayTo(path)));
    const {shell, answer} = await this.start({label: LABELS.relay, payload, greeting: token}, signal);
    return {shell, received: Number(answer[1]), epoch: Number(answer[2])};
  }
}
