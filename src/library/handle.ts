import {launchFailure} from '../diagnosis/failure.ts';
import type {EventBody, EventStamp, RunEvent} from '../events/events.ts';
import type {Options} from '../options/options.ts';
import {stateAfterStop, Stopped} from '../run/controls.ts';
import type {Run} from '../run/run.ts';
import {systemClock} from '../system/clock.ts';
import {onAbort} from '../system/promises.ts';
import {EXIT_BUG, EXIT_CANCELED, LaunchError, UsageError, describeBug} from '../text/errors.ts';
import {EventQueue} from './event-queue.ts';
import {newRun} from './new-run.ts';
import {readProgramCall, type ProgramCall} from './program.ts';

/** Work that has been started. */
export interface Handle<Result> {
  /** For a job or a batch, the id that `launch status` takes. */
  readonly id: string;
  /** Everything from the start, for one reader. The last event is `ended`. */
  readonly events: AsyncIterable<RunEvent>;
  /** A failure is a result. Only bad input rejects, with a `UsageError`. */
  readonly result: Promise<Result>;
  /** Resolves when the work is gone. Ranks get their `grace`, unless they are to be killed `atOnce`. */
  stop(options?: {readonly atOnce?: boolean}): Promise<void>;
}

export type EndedBody = Extract<EventBody, {type: 'ended'}>;

export interface OperationContext extends ProgramCall {
  readonly run: Run;
  /** To be called with the options in force, as soon as they are known. */
  readonly onOptions: (options: Options) => void;
}

/** What is particular to one of the library's functions. */
export interface Operation<Result> {
  readonly command: 'run' | 'batch' | 'check' | 'exec';
  /** It emits `ended`, unless it throws. */
  perform(context: OperationContext): Promise<Result>;
  /** The result of work that was stopped or failed before it had one. */
  cutShort(ended: EndedBody, context: OperationContext): Result;
}

export function endingOf(exitCode: number, summary: string | null): EndedBody {
  const state = exitCode === 0 ? 'succeeded' : 'failed';
  return {type: 'ended', state, exitCode, failure: null, summary, leftovers: [], kept: []};
}

function endingOfError(error: unknown): EndedBody {
  if (error instanceof Stopped)
    return {...endingOf(error.exitCode, error.message), state: stateAfterStop(error)};
  const isForeseen = error instanceof LaunchError;
  const summary = isForeseen ? error.message : describeBug(error);
  const failure = launchFailure(summary);
  return {...endingOf(isForeseen ? error.exitCode : EXIT_BUG, summary), failure};
}

async function carryOut<Result>(
  operation: Operation<Result>,
  given: unknown,
  run: Run,
  queue: EventQueue,
): Promise<Result> {
  const context: OperationContext = {
    ...readProgramCall(operation.command, given),
    run,
    onOptions: options => (queue.wantsDetail = options.has('verbose')),
  };
  const stopListening = onAbort(context.signal, () =>
    run.controls.cancel({exitCode: EXIT_CANCELED, reason: "the program's signal aborted", atOnce: false}),
  );
  try {
    return await operation.perform(context);
  } catch (error) {
    if (error instanceof UsageError) throw error;
    const ended = endingOfError(run.controls.bug ?? error);
    run.reporter.emit(ended);
    return operation.cutShort(ended, context);
  } finally {
    stopListening();
  }
}

export function startOperation<Result>(operation: Operation<Result>, given: unknown): Handle<Result> {
  const stamp = (): EventStamp => ({at: new Date(systemClock.date()).toISOString(), job: run.id});
  const queue = new EventQueue(systemClock, stamp, operation.command !== 'exec');
  const run = newRun(queue);
  const result = carryOut(operation, given, run, queue).finally(() => run.close());
  // This also handles the rejection, which a program that only reads the events would otherwise die of.
  const settled = result.then(
    () => queue.close(),
    (error: unknown) => queue.close(error as Error),
  );
  return {
    id: run.id,
    events: queue.read(),
    result,
    stop({atOnce = false} = {}) {
      run.controls.cancel({exitCode: EXIT_CANCELED, reason: 'the program called stop()', atOnce});
      return settled;
    },
  };
}
