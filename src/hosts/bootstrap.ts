import {LOAD_REQUEST, MARKER} from '../protocol/markers.ts';
import {markVariable} from '../protocol/marks.ts';
import type {Clock} from '../system/clock.ts';
import {HostError} from '../text/errors.ts';
import {homePathWord, shellWord, withoutComments} from '../transport/shell.ts';
import {isCutOff, type Channel, type ConnectionSettings} from '../transport/transport.ts';
import type {KeptProgram} from './agent-payload.ts';
import type {DialRequest, Login} from './dialer.ts';
import findNode from './find-node.sh';
import {loaderFor} from './loader.ts';

const MAX_LOGINS = 5;

/** What a host's shell is to become: an agent, or a relay to one. */
export interface Program {
  readonly label: string;
  /** Called once a host has answered, so that no login waits for it. */
  readonly payload: () => Buffer;
  /** For one that is large enough to keep. */
  readonly kept?: () => Promise<KeptProgram>;
  /** The word on its first marked line. */
  readonly greeting: string;
}

export interface BootstrapContext {
  readonly connection: ConnectionSettings;
  readonly clock: Clock;
  readonly signal: AbortSignal;
  readonly program: Program;
  /** What the agent's processes will be known by. */
  readonly mark: string;
  readonly logIn: (opening: DialRequest['opening']) => Promise<Login>;
}

function candidatesFor({remoteNode, nodeBinary}: ConnectionSettings): string[] {
  if (remoteNode !== undefined) return [homePathWord(remoteNode)];
  // Ours may be on a shared disk, in an environment that no login activates. --node-binary says that it does not suit.
  return nodeBinary === undefined ? [shellWord(process.execPath), 'node'] : ['node'];
}

/** The first commands for a host's shell: become the agent under some Node, or say that there is none. */
async function findNodeCommands(
  context: BootstrapContext,
  channel: Channel,
  doubts: boolean,
): Promise<string> {
  const {connection, mark, program} = context;
  const tries = candidatesFor(connection).map(node => `try_node ${node}; `);
  const known = connection.container ? undefined : channel.node;
  // With no network in between, sending it costs less than checking a kept one would.
  const loader = loaderFor(channel.isDirect ? undefined : await program.kept?.());
  return [
    `marker=${MARKER} loader=${shellWord(loader)} doubts=${doubts ? 'yes' : ''}`,
    `mark=${mark} label=${markVariable(mark)}=${program.label}`,
    withoutComments(findNode),
    known === undefined ? `${tries.join('')}no_node` : `become_agent ${shellWord(known)}`,
  ].join('\n');
}

/** Goes on from the answer to `findNodeCommands` until the program has greeted, and returns its words. */
async function loadProgram({shell, answer}: Login, context: BootstrapContext): Promise<string[]> {
  const {connection, clock, signal, program} = context;
  if (answer[0] === 'no-node') {
    if (connection.remoteNode !== undefined) {
      throw new HostError(
        `--remote-node ${connection.remoteNode} is not Node 20 or later there. Check the path, or leave it out.`,
      );
    }
    await (await import('./node-binary.ts')).supplyNode(shell, answer.slice(1), connection, clock, signal);
  }
  let greeting = await shell.nextResult(connection.connectTimeoutMs, clock, signal);
  if (greeting[0] === LOAD_REQUEST) {
    shell.channel.stdin.write(program.payload());
    greeting = await shell.nextResult(connection.connectTimeoutMs, clock, signal);
  }
  if (greeting[0] !== program.greeting) throw new HostError(`the agent did not start.${shell.quoteNoise()}`);
  signal.throwIfAborted();
  return greeting;
}

/**
 * Returns a shell that has become the program, and its greeting. A host whose first Node turns out to be old or broken
 * takes two logins. Nothing can resume yet, so a connection that breaks is followed by a new beginning.
 */
export async function startProgram(context: BootstrapContext): Promise<Login> {
  let doubts = false;
  for (let logins = 1; ; logins++) {
    const login = await context.logIn(channel => findNodeCommands(context, channel, doubts));
    const {shell, answer} = login;
    try {
      return {shell, answer: await loadProgram(login, context)};
    } catch (error) {
      const mayBeItsNode = answer[1] === 'unchecked' && shell.hasEnded && !doubts;
      const wasCutOff = shell.hasEnded && isCutOff(await shell.channel.ended);
      const isWorthAnother = mayBeItsNode || (wasCutOff && logins < MAX_LOGINS);
      shell.channel.destroy();
      if (!isWorthAnother || context.signal.aborted) throw error;
      doubts = true;
    }
  }
}
