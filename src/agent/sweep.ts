import type {CallRequest, CallResponse} from '../protocol/calls.ts';
import {LABELS} from '../protocol/marks.ts';
import {KILL_WAIT_MS} from '../protocol/messages.ts';
import type {ProcessInfo} from '../system/processes/table.ts';
import {ignore} from '../system/promises.ts';
import {MarkedProcesses} from './marked.ts';
import type {AgentSystem} from './system.ts';

const POLL_MS = {first: 10, longest: 250};
const REMOVAL_DEADLINE_MS = 5000;

/** Kills what `find` finds, until it finds nothing. Returns the pids that outlive even that. */
export async function killAll(
  find: () => {pid: number}[],
  {processes, clock}: AgentSystem,
): Promise<number[]> {
  const giveUpAt = clock.now() + KILL_WAIT_MS;
  for (let pollMs = POLL_MS.first; ; pollMs = Math.min(2 * pollMs, POLL_MS.longest)) {
    const pids = find().map(({pid}) => pid);
    if (pids.length === 0 || clock.now() > giveUpAt) return pids;
    for (const pid of pids) processes.signal(pid, 'SIGKILL');
    await clock.sleep(pollMs);
  }
}

/**
 * Ends what earlier agents have left on this host. One that still lives is told to end, and so gives its ranks their
 * grace. Processes with no agent are killed at once, as their guard would have done.
 */
export async function sweep(
  {mark, graceMs, removesSpool}: CallRequest<'sweep'>,
  system: AgentSystem,
  signal: AbortSignal,
): Promise<CallResponse<'sweep'>> {
  const {processes, clock} = system;
  const marked = new MarkedProcesses(processes, mark);
  const killAt = clock.now() + graceMs;
  const agents = marked.list().filter(process => marked.labelOf(process) === LABELS.agent);
  for (const {pid} of agents) {
    processes.signal(pid, 'SIGTERM');
    processes.signal(pid, 'SIGCONT');
  }
  const isRunning = ({pid, startTime}: ProcessInfo): boolean => {
    const now = processes.read(pid);
    return now?.startTime === startTime && !now.isZombie;
  };
  while (agents.some(isRunning) && clock.now() < killAt) await clock.sleep(POLL_MS.longest / 5, signal);
  const survivors = await killAll(() => marked.list(), system);
  if (removesSpool) {
    const spools = await system.loadSavedSpools();
    await clock.isDoneWithin(REMOVAL_DEADLINE_MS, spools.remove(mark).catch(ignore));
  }
  return {survivors, ...system.describeBoot()};
}
