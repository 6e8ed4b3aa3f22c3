import {readFileSync} from 'node:fs';
import {HostError} from '../input/errors.ts';
import {formatDuration} from '../input/quantities.ts';
import {GREETING, MARKER} from '../protocol/markers.ts';
import {withDeadline, type Login} from './dialer.ts';
import findNode from './find-node.sh';
import {shellWord, withoutComments, type Shell} from './shell.ts';
import type {Access, Channel} from './transport.ts';

/** Reads exactly the agent's code from standard input, leaves the rest for the agent, and runs it. */
const LOADER = `
const code = Buffer.alloc(+process.argv[1]);
for (let read = 0; read < code.length; )
  try { read += fs.readSync(0, code, read, code.length - read) || process.exit(1) }
  catch (error) { if (error.code !== "EAGAIN") throw error }
vm.compileFunction(String(code), ["require"], {filename: "agent"})(require)`.replace(/\n */g, ' ');

let agentCode: Buffer | undefined;
const loadAgent = (): Buffer => (agentCode ??= readFileSync(new URL('agent.cjs', import.meta.url)));

/** The first commands for a host's shell: become the agent under a Node that works, or say that there is none. */
export function findNodeCommands({remoteNode}: Access, channel: Channel): string {
  const candidates =
    remoteNode !== undefined
      ? `try_node ${remoteNode.startsWith('~/') ? `"$HOME"${shellWord(remoteNode.slice(1))}` : shellWord(remoteNode)}`
      : 'try_node node';
  return [
    `marker=${MARKER} loader=${shellWord(LOADER)} agent_bytes=${loadAgent().length}`,
    withoutComments(findNode),
    channel.node === undefined ? `${candidates}; no_node` : `become_agent ${shellWord(channel.node)}`,
  ].join('\n');
}

/** The next answer of a shell that has already logged in. */
export function nextAnswer(shell: Shell, timeoutMs: number, signal: AbortSignal): Promise<string[]> {
  const timedOut = (): Error =>
    new HostError(`it fell silent for ${formatDuration(timeoutMs)} during set-up.${shell.quoteNoise()}`);
  return withDeadline(timeoutMs, signal, timedOut, inner => shell.next(inner));
}

/** Goes on from the answer to `findNodeCommands` until the agent has greeted. */
export async function startAgent({shell, answer}: Login, access: Access, signal: AbortSignal): Promise<void> {
  const [verdict, ...system] = answer;
  if (verdict === 'no-node') {
    if (access.remoteNode !== undefined) {
      throw new HostError(
        `--remote-node ${access.remoteNode} is not Node 20 or later there. Check the path, or leave it out.`,
      );
    }
    await (await import('./node-binary.ts')).supplyNode(shell, system, access, signal);
  }
  shell.channel.stdin.write(loadAgent());
  const [greeting] = await nextAnswer(shell, access.connectTimeoutMs, signal);
  if (greeting !== GREETING) throw new HostError(`the agent did not start.${shell.quoteNoise()}`);
}
