import type {Reporter} from '../events/reporter.ts';
import type {PoolHost} from '../hosts/host-keeper.ts';
import {foldProblems} from '../plan/host-problems.ts';
import {describeSources, describeUnshared, surveyVariables} from '../plan/variable-sources.ts';
import type {Environment} from '../text/variables.ts';
import {findOtherPythons} from './pythons.ts';

/** Warns where the hosts' PATH leads to another Python. `--verbose` also has the source of each variable. */
export function tellOfVariables(hosts: readonly PoolHost[], launcher: Environment, reporter: Reporter): void {
  const named = hosts.map(({listed, facts}) => ({name: listed.name, facts}));
  for (const warning of foldProblems(findOtherPythons(named, launcher))) reporter.warn(warning);
  if (!reporter.observer.wantsDetail || hosts.length === 0) return;
  const survey = surveyVariables(named, launcher);
  reporter.detail(describeSources(survey));
  const uneven = survey.hosts.filter(({unshared}) => unshared.length > 0);
  const problems = uneven.map(({host, unshared}) => ({host, reason: describeUnshared(unshared)}));
  for (const line of foldProblems(problems)) reporter.detail(line);
}
