import {closeSync} from 'node:fs';
import {isatty} from 'node:tty';
import {systemClock} from '../system/clock.ts';
import {exitCodeOfSignal} from '../system/processes/table.ts';

/** A disk that works has answered by then. */
const STUCK_MS = 60;
const POLL_MS = 2;
/** An answer may lead to the next call, as from `open` to `read`. Work that goes on past so many is not stuck. */
const MAX_FOLLOW_UPS = 16;
const TERMINALS = [0, 1, 2].filter(isatty);
const STOP_SIGNALS = ['SIGHUP', 'SIGINT', 'SIGTERM'] as const;

/** The calls to a disk or a name server that are under way. The public list has only their kinds. */
function threadCalls(): object[] {
  const {_getActiveRequests: list} = process as {_getActiveRequests?: () => object[]};
  return (list?.() ?? []).filter(call => /^(FSReq|Get\w+InfoReq)/.test(call.constructor.name));
}

async function untilAnswered(calls: ReadonlySet<object>): Promise<void> {
  while (threadCalls().some(call => calls.has(call))) await systemClock.sleep(POLL_MS);
}

async function staysStuck(calls: ReadonlySet<object>, impatience: Promise<unknown>): Promise<boolean> {
  const answered = untilAnswered(calls);
  await Promise.race([answered, impatience]);
  return !(await systemClock.isDoneWithin(STUCK_MS, answered));
}

async function isAnyThreadStuck(impatience: Promise<unknown>): Promise<boolean> {
  for (let round = 0; round <= MAX_FOLLOW_UPS; round++) {
    const calls = new Set(threadCalls());
    if (calls.size === 0) return false;
    if (await staysStuck(calls, impatience)) return true;
  }
  return false;
}

/**
 * `process.exit` waits for Node's threads, and is deaf meanwhile. So if one is stuck, as on a dead NFS server, we wait
 * here until `impatience`, and then die by a signal: the one that a shell reports as this code, if there is one.
 */
export async function exit(code: number, impatience: Promise<unknown>): Promise<never> {
  const isStuck = await isAnyThreadStuck(impatience);
  for (const signal of STOP_SIGNALS) process.removeAllListeners(signal);
  if (isStuck)
    process.kill(process.pid, STOP_SIGNALS.find(signal => exitCodeOfSignal(signal) === code) ?? 'SIGTERM');
  // Node aborts if it cannot put back the settings of a terminal that has hung up.
  for (const descriptor of TERMINALS) if (!isatty(descriptor)) closeSync(descriptor);
  process.exit(code);
}
