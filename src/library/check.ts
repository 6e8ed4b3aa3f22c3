import type {Finding} from '../check/findings.ts';
import {examine, type Checkup} from '../check/probe.ts';
import {readJobSpec} from '../options/job-spec.ts';
import type {CommandLine, Options} from '../options/options.ts';
import type {Run} from '../run/run.ts';
import type {Caller} from '../system/caller.ts';
import {unlessAborted} from '../system/promises.ts';
import {groupBy} from '../text/group-by.ts';

/** What `launch check --json` prints. */
export interface CheckResult {
  /** Whether the job can run. */
  readonly ok: boolean;
  readonly hosts: CheckedHost[];
}

interface CheckedHost {
  readonly name: string;
  readonly ok: boolean;
  readonly checks: {
    check: Finding['topic'];
    level: Finding['level'];
    value: string;
    problem: string | null;
  }[];
  /** Where each comes from. No value is given. */
  readonly variables: {name: string; source: string}[];
}

export async function checkHosts(
  run: Run,
  options: Options,
  line: CommandLine,
  caller: Caller,
): Promise<Checkup> {
  run.limitTime(options.get('timeout'));
  return examine(run, await unlessAborted(run.controls.stopping, readJobSpec(options, line, {caller, run})));
}

export function toCheckResult({hosts, findings, variables, canRun}: Checkup): CheckResult {
  const byHost = groupBy(findings, ({host}) => host);
  const variablesOn = new Map(variables.hosts.map(survey => [survey.host, survey.variables]));
  const describe = (name: string): CheckedHost => {
    const own = byHost.get(name) ?? [];
    const checks = own.map(({topic, level, value, problem = null}) => ({
      check: topic,
      level,
      value,
      problem,
    }));
    return {
      name,
      ok: checks.every(({level}) => level !== 'error'),
      checks,
      variables: [...(variablesOn.get(name) ?? [])],
    };
  };
  return {ok: canRun, hosts: hosts.map(describe)};
}
