import {spawn} from 'node:child_process';
import {once} from 'node:events';
import type {Readable} from 'node:stream';
import {systemClock} from '../../system/clock.ts';
import {exitCodeOfChild, sendSignal} from '../../system/processes/table.ts';
import {ignore, unlessAborted} from '../../system/promises.ts';
import {Tail} from '../../system/tail.ts';
import {explainError} from '../../text/errors.ts';
import {formatDuration} from '../../text/quantities.ts';
import {indent, lastLines} from '../../text/wording.ts';

const MAX_OUTPUT_BYTES = 4 * 1024 ** 2;
const DRAIN_MS = 200;
const QUOTED_LINES = 8;

/** Where the agent runs things. */
export interface ExecContext {
  readonly cwd: string;
  readonly env: Readonly<Record<string, string>>;
  /** Aborts when no one waits for the result any more. */
  readonly signal?: AbortSignal;
}

export interface ToolResult {
  /** Absent if it had to be killed. */
  readonly code: number | undefined;
  readonly stdout: string;
  readonly stderr: string;
  readonly timeoutMs: number;
}

/** Runs a short-lived program in a group of its own, which is killed at the deadline or when canceled. */
export async function runTool(
  argv: readonly string[],
  context: ExecContext,
  timeoutMs: number,
  input = '',
): Promise<ToolResult> {
  context.signal?.throwIfAborted();
  const [program = '', ...rest] = argv;
  const child = spawn(program, rest, {cwd: context.cwd, env: context.env, detached: true});
  if (child.pid === undefined)
    return {code: 127, stdout: '', stderr: explainError((await once(child, 'error'))[0]), timeoutMs};
  const stdout = new Tail(MAX_OUTPUT_BYTES);
  const stderr = new Tail(MAX_OUTPUT_BYTES);
  const collect = (stream: Readable, tail: Tail): Promise<unknown> =>
    new Promise(resolve => stream.on('data', tail.push).on('close', resolve));
  const drained = Promise.all([collect(child.stdout, stdout), collect(child.stderr, stderr)]);
  child.stdin.on('error', ignore).end(input);
  const exited = new Promise<number>(resolve => {
    child.on('exit', (code, signal) => resolve(exitCodeOfChild(code, signal)));
  });
  const code = await systemClock
    .within(timeoutMs, unlessAborted(context.signal, exited))
    .catch(() => undefined);
  if (code === undefined) sendSignal(-child.pid, 'SIGKILL');
  context.signal?.throwIfAborted();
  // Something that it left in the background may hold the pipes open for good.
  await systemClock.isDoneWithin(DRAIN_MS, drained);
  return {code, stdout: stdout.toString(), stderr: stderr.toString(), timeoutMs};
}

/** How a tool failed, in its own words. */
export function describeFailure(name: string, {code, stdout, stderr, timeoutMs}: ToolResult): string {
  const ending =
    code === undefined ? `did not end within ${formatDuration(timeoutMs)}` : `exited with code ${code}`;
  const output = lastLines(`${stdout.trim()}\n${stderr.trim()}`.trim(), QUOTED_LINES).slice(-2000);
  return output === '' ? `${name} ${ending}.` : `${name} ${ending} and said:\n${indent(output, '  | ')}`;
}
