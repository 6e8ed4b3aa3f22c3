import {resolve} from 'node:path';
import type {AgentLink} from '../hosts/link.ts';
import type {SafeFile} from '../protocol/files.ts';
import {toFileName} from '../records/paths.ts';
import {fetchOutputs} from '../shipping/fetch.ts';
import {callsTo, type HostCall} from '../shipping/host-calls.ts';
import {listOnHost} from '../shipping/host-listing.ts';
import {isBug, messageOf} from '../text/errors.ts';
import {isGlob} from '../text/glob.ts';
import {withoutFullStop} from '../text/wording.ts';
import type {EngineContext} from './engine.ts';
import type {Outcome} from './outcome.ts';
import type {TaskAttempt} from './task-ledger.ts';
import {fetchedOutputs, ownFolderOutputs, type Task} from './task.ts';

/** The working folder of an attempt whose process has ended. */
interface OutputPlace {
  readonly link: AgentLink;
  readonly folder: string;
  /** No other task works there, so what `--output` names is this one's too. */
  readonly isOwn: boolean;
}

export interface Collected {
  readonly outcome: Outcome;
  /** What may now be deleted from the folder. */
  readonly safe: readonly SafeFile[];
}

type Context = Pick<EngineContext, 'spec' | 'run' | 'files'>;

/** The first of `paths` that the host lacks. */
export async function findMissingPath(
  call: HostCall,
  folder: string,
  paths: readonly string[],
): Promise<string | undefined> {
  if (paths.length === 0) return undefined;
  const absolute = paths.map(path => resolve(folder, path));
  const [missing] = await call('missingPaths', absolute);
  return missing === undefined ? undefined : paths[absolute.indexOf(missing)];
}

async function findMissingOutput(
  call: HostCall,
  folder: string,
  {outputs}: Task,
): Promise<string | undefined> {
  const globs = outputs.filter(isGlob);
  const names = outputs.filter(path => !isGlob(path));
  const missing = await findMissingPath(call, folder, names);
  if (missing !== undefined || globs.length === 0) return missing;
  return (await listOnHost(call, folder, globs)).missing[0];
}

export function failedTransfer(outcome: Outcome, problems: readonly string[]): Outcome {
  const [first = '', ...others] = problems;
  const more = others.length > 0 ? ', and it is not the only one' : '';
  return {...outcome, reason: 'transfer failed', detail: withoutFullStop(first) + more};
}

async function collect(
  {spec, run, files}: Context,
  attempt: TaskAttempt,
  {link, folder, isOwn}: OutputPlace,
  ended: Outcome,
): Promise<Collected> {
  const {task} = attempt;
  // A first order to stop still lets outputs come back.
  const signal = run.controls.hurrying;
  const missing =
    ended.reason === undefined ? await findMissingOutput(callsTo(link, signal), folder, task) : undefined;
  const outcome: Outcome =
    missing === undefined ? ended : {...ended, reason: 'output missing', detail: missing};
  const paths = isOwn ? ownFolderOutputs(task, spec.shipping) : fetchedOutputs(task);
  if (paths.length === 0 || attempt.runsAgainAfter(outcome)) return {outcome, safe: []};
  if (outcome.reason === undefined) attempt.noteFinished(folder);
  const destination = resolve(files.destination, toFileName(task.name));
  const fetched = await fetchOutputs(link, {folder, paths, destination, transfers: files.fetches, signal});
  const arrived = {...outcome, outputs: fetched.folder, detail: outcome.detail ?? fetched.notes[0]};
  const isWhole = fetched.problems.length === 0 || outcome.reason === 'stopped';
  return {outcome: isWhole ? arrived : failedTransfer(arrived, fetched.problems), safe: fetched.safe};
}

/** Brings back the outputs of a task that will not run again, and fails one that has not made them all. */
export async function collectOutputs(
  context: Context,
  attempt: TaskAttempt,
  place: OutputPlace,
  ended: Outcome,
): Promise<Collected> {
  try {
    return await collect(context, attempt, place, ended);
  } catch (error) {
    if (isBug(error)) throw error;
    if (context.run.controls.stopping.aborted) return {outcome: {...ended, reason: 'stopped'}, safe: []};
    if (!place.link.isUp) return {outcome: {reason: 'host lost', detail: messageOf(error)}, safe: []};
    return {outcome: failedTransfer(ended, [messageOf(error)]), safe: []};
  }
}
