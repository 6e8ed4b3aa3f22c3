import type {EventBody} from '../events/events.ts';
import type {TaskChange, TaskStatus} from '../events/task-status.ts';
import type {Change} from './journal.ts';

/** The journal leaves out what a reader fills in by itself. */
const toProgress = (task: TaskStatus): TaskChange =>
  Object.fromEntries(
    Object.entries(task).filter(([key, value]) => key !== 'name' && (value !== null || key === 'result')),
  );

/** What the journal keeps of an event, if anything. */
export function changeOf(event: EventBody): Change | undefined {
  switch (event.type) {
    case 'waiting':
      return {type: 'waiting', message: event.message};
    case 'started': {
      const {attempt, master, hosts} = event;
      return master === null ? undefined : {type: 'attempt', attempt, master, hosts};
    }
    case 'ranks-started':
      return {type: 'started', attempt: event.attempt, pids: event.pids};
    case 'rank-exited': {
      const {attempt, rank, code, signal, stoppedByUs, agoMs} = event;
      return {type: 'exited', attempt, rank, code, signal: signal ?? undefined, stoppedByUs, agoMs};
    }
    case 'restarting': {
      const {attempt, failure} = event;
      return failure ? {type: 'restarting', attempt, failure} : {type: 'replaced', attempt};
    }
    case 'task':
      return {type: 'task', index: event.index, progress: toProgress(event.task)};
    case 'copy': {
      const {state, host, path, bytes, inContainer} = event;
      return {type: 'copy', state, host, path, bytes, inContainer};
    }
    case 'ended': {
      const {state, exitCode, failure, summary, leftovers, kept, progress} = event;
      return {
        type: 'ended',
        state,
        exitCode,
        failure: failure ?? undefined,
        summary: summary ?? undefined,
        leftovers,
        kept: kept.length > 0 ? kept : undefined,
        progress,
      };
    }
    default:
      return undefined;
  }
}
