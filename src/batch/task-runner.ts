import type {Exited} from '../protocol/messages.ts';
import {callsTo} from '../shipping/host-calls.ts';
import {UsageError, isBug, messageOf} from '../text/errors.ts';
import type {BatchHost} from './batch-host.ts';
import type {EngineContext} from './engine.ts';
import {judgeExit, timedOut, type Outcome} from './outcome.ts';
import type {Held} from './renewable.ts';
import type {TaskFolders} from './task-folders.ts';
import {describeTaskGang, type TaskSite} from './task-gang.ts';
import type {TaskAttempt} from './task-ledger.ts';
import {collectOutputs, findMissingPath, type Collected} from './task-outputs.ts';
import {TaskSetup} from './task-setup.ts';
import {isShared} from './task.ts';

/** What the engine has got ready for one attempt. */
interface Grant {
  readonly slots: readonly number[];
  readonly common: Held<void>;
}

/** What was shipped for an attempt. */
type Supplies = readonly Held<unknown>[];

/** A host that cannot be asked has lost nothing that is known of. */
async function findLoss(supplies: Supplies): Promise<string | undefined> {
  try {
    const losses = await Promise.all(supplies.map(held => held.findLoss()));
    return losses.find(loss => loss !== undefined);
  } catch (error) {
    if (isBug(error)) throw error;
    return undefined;
  }
}

/** Runs attempts at tasks on one host, from their inputs to their outputs, for as long as its link lasts. */
export class TaskRunner {
  readonly setup: TaskSetup;

  constructor(
    readonly host: BatchHost,
    private readonly folders: TaskFolders,
    private readonly context: Pick<EngineContext, 'spec' | 'run' | 'files' | 'packs' | 'hosts'>,
  ) {
    this.setup = new TaskSetup(host, context);
  }

  /** `onFinished` is told if a task with a folder of its own has exited 0, and only its files are left to see to. */
  async run(attempt: TaskAttempt, {slots, common}: Grant, onFinished: () => void): Promise<Outcome> {
    const {host, folders} = this;
    const supplies: Held<unknown>[] = [common];
    let site: TaskSite;
    try {
      const environment = await this.setup.holdEnvironment(attempt.task);
      if (environment) supplies.push(environment);
      const activation = environment?.value.activation ?? {};
      site = {host, slots, activation, folder: await folders.open(attempt, host)};
    } catch (error) {
      return {...this.#explain(error), loss: await findLoss(supplies)};
    }
    const {outcome, safe} = await this.#runAt(site, attempt, supplies, onFinished);
    const kept = await folders.close(host, site.folder, safe);
    return {...outcome, kept, hadOwnFolder: site.folder.copy !== undefined};
  }

  async #runAt(
    site: TaskSite,
    attempt: TaskAttempt,
    supplies: Supplies,
    onFinished: () => void,
  ): Promise<Collected> {
    const {link} = this.host;
    const {path, copy} = site.folder;
    const ended = await this.#checkAndExecute(attempt, site, supplies).catch((error: unknown) =>
      this.#explain(error),
    );
    const outcome = {...ended, loss: await findLoss(supplies)};
    const hasRun = outcome.runTimeMs !== undefined;
    if (!hasRun || outcome.reason === 'host lost') return {outcome, safe: []};
    if (copy && outcome.reason === undefined) onFinished();
    return collectOutputs(this.context, attempt, {link, folder: path, isOwn: copy !== undefined}, outcome);
  }

  /** For what keeps a task from starting. */
  #explain(error: unknown): Outcome {
    if (isBug(error)) throw error;
    if (this.context.run.controls.stopping.aborted) return {reason: 'stopped'};
    if (!this.host.link.isUp) return {reason: 'host lost', detail: messageOf(error)};
    return {
      reason: error instanceof UsageError ? 'input missing' : 'transfer failed',
      detail: messageOf(error),
    };
  }

  async #checkAndExecute(attempt: TaskAttempt, site: TaskSite, supplies: Supplies): Promise<Outcome> {
    const {stopping} = this.context.run.controls;
    const sharedInputs = attempt.task.inputs.map(({path}) => path).filter(isShared);
    const missing = await findMissingPath(callsTo(this.host.link, stopping), site.folder.path, sharedInputs);
    if (missing !== undefined) return {reason: 'input missing', detail: `there is no ${missing} on the host`};
    // Its set-up and its inputs may have taken minutes.
    const loss = await findLoss(supplies);
    if (loss !== undefined) return {reason: 'input missing', detail: loss};
    stopping.throwIfAborted();
    return this.#execute(attempt, site);
  }

  async #execute(attempt: TaskAttempt, site: TaskSite): Promise<Outcome> {
    const {spec, run} = this.context;
    const {timeoutMs = Infinity} = attempt.task;
    const startedAt = run.clock.now();
    const seen: {exit?: Exited; isOverdue?: boolean} = {};
    const gang = this.host.link.startGang(describeTaskGang(attempt, site, run.id, spec.setup.accelerator), {
      onOutput: (_rank, stream, chunk) => attempt.write(stream, chunk),
      onExit: report => (seen.exit = report),
    });
    const cancelTimer = run.clock.after(timeoutMs, () => {
      seen.isOverdue = true;
      gang.stop({graceMs: spec.graceMs});
    });
    const end = await gang.ended.finally(cancelTimer);
    const runTimeMs = run.clock.now() - startedAt;
    if (end.type === 'lost') return {reason: 'host lost', detail: end.reason, runTimeMs};
    const {exit, isOverdue} = seen;
    const used = {runTimeMs, peakMemoryBytes: end.peakMemoryBytes, exitCode: exit?.outcome.code};
    if (end.excess !== undefined) return {...used, reason: 'resources exceeded', detail: end.excess};
    if (exit && !exit.outcome.stoppedByUs) return {...used, ...judgeExit(exit)};
    if (run.controls.stopping.aborted) return {...used, reason: 'stopped'};
    if (isOverdue) return {...used, ...timedOut(timeoutMs)};
    return {...used, reason: 'host lost', detail: 'its agent was told to end'};
  }
}
