import {readExecSpec} from '../options/exec-spec.ts';
import {gatherOptions} from '../options/load.ts';
import type {Options} from '../options/options.ts';
import type {JobStatus} from '../records/status.ts';
import {unlessAborted} from '../system/promises.ts';
import {EXIT_UNAVAILABLE, UsageError} from '../text/errors.ts';
import type {CheckResult} from './check.ts';
import type {ExecSummary} from './exec.ts';
import {endingOf, type EndedBody, type Operation, type OperationContext} from './handle.ts';
import {submit, toRequest, type Submission} from './submission.ts';
import {unrecordedStatus} from './unrecorded-status.ts';

// Each operation loads its own code, so that a program pays only for those that it uses.

async function submitCall(command: 'run' | 'batch', context: OperationContext): Promise<Submission> {
  const {run, line, caller} = context;
  const submitted = toRequest(command, line, caller).then(request =>
    submit(request, caller, {isEmbedded: true}),
  );
  const submission = await unlessAborted(run.controls.stopping, submitted);
  const {options} = submission;
  // A config file can ask for it, and a real run must never take its place.
  if (options.has('dry-run'))
    throw new UsageError(
      `${options.sourceOf('dry-run')} is only for the command line. Take it out, or use check().`,
    );
  context.onOptions(options);
  return submission;
}

async function gatherCall(command: 'check' | 'exec', context: OperationContext): Promise<Options> {
  const {run, line, caller} = context;
  const options = await unlessAborted(run.controls.stopping, gatherOptions(command, line, caller));
  context.onOptions(options);
  return options;
}

const cutShortJob = (ended: EndedBody, {run, line, caller}: OperationContext): JobStatus =>
  unrecordedStatus(ended, {id: run.id, line, cwd: caller.cwd});

export const LAUNCH: Operation<JobStatus> = {
  command: 'run',
  async perform(context) {
    const {specifyJob, startJob} = await import('./job.ts');
    const submission = await submitCall('run', context);
    return startJob(context.run, submission, await specifyJob(context.run, submission));
  },
  cutShort: cutShortJob,
};

export const BATCH: Operation<JobStatus> = {
  command: 'batch',
  async perform(context) {
    const {specifyBatch, startBatch} = await import('./batch.ts');
    const submission = await submitCall('batch', context);
    return startBatch(context.run, submission, await specifyBatch(context.run, submission));
  },
  cutShort: (ended, context) => ({...cutShortJob(ended, context), tasks: []}),
};

export const CHECK: Operation<CheckResult> = {
  command: 'check',
  async perform(context) {
    const {run, line, caller} = context;
    const {checkHosts, toCheckResult} = await import('./check.ts');
    const result = toCheckResult(await checkHosts(run, await gatherCall('check', context), line, caller));
    run.reporter.emit(result.ok ? endingOf(0, null) : endingOf(EXIT_UNAVAILABLE, 'The job cannot run.'));
    return result;
  },
  cutShort: () => ({ok: false, hosts: []}),
};

export const EXEC: Operation<ExecSummary> = {
  command: 'exec',
  async perform(context) {
    const {run, line, caller} = context;
    const {describeFailures, execOnHosts} = await import('./exec.ts');
    const spec = await readExecSpec(await gatherCall('exec', context), line, {caller, run});
    const result = await execOnHosts(run, {...spec, capturesOutput: true});
    run.reporter.emit(endingOf(result.exitCode, describeFailures(result).join('\n') || null));
    return result;
  },
  cutShort: ({exitCode}) => ({exitCode, hosts: []}),
};
