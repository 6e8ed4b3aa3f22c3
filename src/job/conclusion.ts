import {advise} from '../diagnosis/advice.ts';
import {launchFailure, type Diagnosis, type Verdict} from '../diagnosis/failure.ts';
import {diagnoseHang} from '../diagnosis/hang.ts';
import {foldEnds, nameRanks, type Evidence} from '../diagnosis/ranks.ts';
import {findRootCause, findUnheededCause} from '../diagnosis/root-cause.ts';
import type {EndState} from '../events/events.ts';
import {UnfitHostsError, foldProblems} from '../plan/host-problems.ts';
import type {Vendor} from '../protocol/host-facts.ts';
import {stateAfterStop} from '../run/controls.ts';
import type {Interruption} from '../run/recorded.ts';
import {EXIT_CANCELED, EXIT_UNAVAILABLE, type Cancellation, type LaunchError} from '../text/errors.ts';
import {plural, withoutQuotation} from '../text/wording.ts';
import type {Cause, Ending, Job, Outage} from './machine/state.ts';
import {situationOf} from './situation.ts';
import type {JobSpec} from './spec.ts';

const MAX_OUTAGE_LINES = 20;
const COULD_NOT_START = 'it could not start';

/** How a job ended, ready to be recorded and told. */
export interface Conclusion {
  readonly state: EndState;
  readonly exitCode: number;
  readonly diagnosis?: Diagnosis;
  /** Why it was stopped, if it was. */
  readonly reason?: string;
}

/** What the latest attempt left to go by. */
export interface AttemptEvidence extends Evidence {
  readonly vendor?: Vendor;
  readonly watch?: {readonly printedFault?: Verdict; readonly stall?: string};
}

const withAdvice = ({topic, ...verdict}: Verdict, spec: JobSpec, vendor?: Vendor): Diagnosis => ({
  ...verdict,
  advice: advise(topic, situationOf(spec, vendor)),
});

function diagnoseOutages(outages: readonly Outage[], headline: string): Diagnosis {
  const lines = foldProblems(outages).join('\n').split('\n');
  const {kind = 'launch', host = null, reason = headline} = outages.at(-1) ?? {};
  return {
    failure: {kind, host, rank: null, message: withoutQuotation(reason)},
    exitCode: EXIT_UNAVAILABLE,
    headline,
    details:
      lines.length > MAX_OUTAGE_LINES
        ? [...lines.slice(0, MAX_OUTAGE_LINES), '… `launch check` lists them all.']
        : lines,
  };
}

/** Spares would not have helped such a job. */
const hasLostAll = ({outages, roster}: Job): boolean =>
  outages.size > 1 &&
  roster.counts.usable === 0 &&
  [...outages.values()].every(({kind}) => kind === 'host-lost');

export function diagnose(cause: Cause, job: Job, evidence: AttemptEvidence, spec: JobSpec): Diagnosis {
  const {trouble} = job;
  const {fault, loss = trouble.stranded} = trouble;
  if (cause === 'loss' && loss) {
    return {
      failure: {kind: 'host-lost', host: loss.host, rank: null, message: loss.reason},
      exitCode: EXIT_UNAVAILABLE,
      headline: `${loss.host} was lost: ${loss.reason}`,
      details: foldEnds(evidence.ends),
      advice: advise(hasLostAll(job) ? 'all-hosts-lost' : 'lost-host', situationOf(spec, evidence.vendor)),
    };
  }
  if (cause === 'fault' && fault) {
    const message =
      fault.ranks.length === 0
        ? 'the reset file asked for a restart'
        : `a device fault on ${nameRanks(fault.ranks)}`;
    return {
      failure: {kind: 'device-fault', host: fault.host, rank: fault.ranks[0] ?? null, message},
      exitCode: EXIT_UNAVAILABLE,
      headline: `${message} (${fault.host})`,
      details: [],
      advice: `All of --max-resets ${spec.reset.maxResets} are spent. Raise it, or leave the device out with --exclude.`,
    };
  }
  const {printedFault, stall} = evidence.watch ?? {};
  const crash = cause === 'crash' ? (printedFault ?? findRootCause(evidence)) : undefined;
  const silentMs = spec.hangTimeoutMs ?? spec.watch.progressTimeoutMs ?? 0;
  return withAdvice(crash ?? diagnoseHang(evidence, silentMs, stall), spec, evidence.vendor);
}

const stopped = (cancellation: Cancellation): Conclusion => ({
  state: stateAfterStop(cancellation),
  exitCode: cancellation.exitCode,
  reason: cancellation.reason,
});

function diagnoseRefusal(refusal: LaunchError): Diagnosis {
  if (refusal instanceof UnfitHostsError) {
    const outages = refusal.problems.map((problem): Outage => ({...problem, kind: 'launch'}));
    return diagnoseOutages(outages, COULD_NOT_START);
  }
  return {
    failure: launchFailure(refusal.message),
    exitCode: refusal.exitCode,
    headline: COULD_NOT_START,
    details: [refusal.message],
  };
}

/** For a job that ended before its state machine did. */
export function concludeEarly({cancellation, refusal}: Interruption): Conclusion {
  if (cancellation) return stopped(cancellation);
  if (!refusal) throw new Error('the job ended for no reason');
  return {state: 'failed', exitCode: refusal.exitCode, diagnosis: diagnoseRefusal(refusal)};
}

function diagnoseTooFewHosts(job: Job, spec: JobSpec): Diagnosis {
  const {attempts, outages, policy} = job;
  if (attempts === 0) return diagnoseOutages([...outages.values()], COULD_NOT_START);
  return {
    ...diagnoseOutages(
      [...outages.values()],
      `it needs ${plural(policy.minHosts, 'host')}, and too few are left`,
    ),
    advice: advise(hasLostAll(job) ? 'all-hosts-lost' : 'too-few-hosts', situationOf(spec, undefined)),
  };
}

export function conclude(ending: Ending, job: Job, evidence: AttemptEvidence, spec: JobSpec): Conclusion {
  switch (ending.kind) {
    case 'succeeded':
      return {state: 'succeeded', exitCode: 0};
    case 'canceled': {
      if (!ending.cause) {
        const printed = findUnheededCause(evidence);
        return {
          ...stopped(ending.cancellation),
          diagnosis: printed && withAdvice(printed, spec, evidence.vendor),
        };
      }
      const diagnosis = diagnose(ending.cause, job, evidence, spec);
      // A scheduler's SIGTERM can reach the ranks before it reaches us. Their deaths are then no failure.
      const isOwnFailure = diagnosis.exitCode !== EXIT_CANCELED;
      return {
        ...stopped(ending.cancellation),
        diagnosis: isOwnFailure ? {...diagnosis, advice: undefined} : undefined,
      };
    }
    case 'tooFewHosts':
      return {state: 'failed', exitCode: EXIT_UNAVAILABLE, diagnosis: diagnoseTooFewHosts(job, spec)};
    case 'trouble': {
      const diagnosis = diagnose(ending.cause, job, evidence, spec);
      return {state: ending.cause === 'hang' ? 'timeout' : 'failed', exitCode: diagnosis.exitCode, diagnosis};
    }
  }
}

/** The words that end a job which did not succeed. `log` is the file most worth reading. */
export function summarize(
  {state, diagnosis, reason}: Conclusion,
  id: string,
  attempts: number,
  log: string | undefined,
): string | undefined {
  if (state === 'succeeded') return undefined;
  const stop = `Job ${id} was stopped: ${reason ?? state}.`;
  if (!diagnosis) return stop;
  const failed = `Job ${id} failed${attempts > 1 ? ` after ${attempts} attempts` : ''}`;
  return [
    `${reason === undefined ? failed : `${stop} Before that, it had failed`}: ${diagnosis.headline}`,
    ...diagnosis.details,
    ...(log === undefined ? [] : [`Log: ${log}`]),
    ...(diagnosis.advice === undefined ? [] : [`Try: ${diagnosis.advice}`]),
  ].join('\n');
}
