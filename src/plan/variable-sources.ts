import type {TracedVariable} from '../protocol/host-facts.ts';
import {groupBy} from '../text/group-by.ts';
import type {Environment} from '../text/variables.ts';
import {isForwarded} from './forwarding.ts';
import {foldHosts} from './host-names.ts';

// Where the hosts' variables come from. Values are compared here, and none leaves this file.

/** What any login, desktop or scheduler sets. These differ between hosts, and nobody means them for a job. */
const SESSION_PATTERNS = Object.values({
  shell:
    '_.*|SHELL|SHLVL|(OLD)?PWD|HOME|USER(NAME)?|LOGNAME|HOST(NAME)?|MAIL|TMPDIR|PS\\d|PROMPT.*|HIST.*|BASH.*|ZSH.*|ENV',
  terminal:
    '(COLOR)?TERM.*|LS_?COLORS|LESS.*|PAGER|EDITOR|VISUAL|LINES|COLUMNS|TMUX.*|STY|WINDOW.*|NO_COLOR|MANPATH|INFOPATH',
  login:
    'LANG(UAGE)?|LC_.*|SSH_.*|SUDO_.*|XDG_.*|DBUS_.*|DISPLAY|XAUTHORITY|MOTD_SHOWN|KRB5CCNAME|GPG_.*|VSCODE_.*|GIT_ASKPASS',
  environments: 'CONDA_.*|MAMBA_.*|VIRTUAL_ENV_PROMPT|LMOD_.*|MODULE.*|LOADEDMODULES|NVM_.*|npm_.*',
  launchers: 'LAUNCH_.*|PET_.*|SLURM.*|SRUN_.*|PBS_.*',
});
const SESSION_VARIABLE = new RegExp(`^(${SESSION_PATTERNS.join('|')})$`);

const INHERITED = 'inherited from this shell';
const OWN = "the host's own";

interface SourcedVariable {
  readonly name: string;
  readonly source: string;
}

interface HostVariables {
  readonly host: string;
  /** Those that the user gave, and those of the host's own that steer training. By name. */
  readonly variables: readonly SourcedVariable[];
  /** It has these of the launcher's variables, which are not forwarded, and some other host has not. */
  readonly unshared: readonly string[];
}

export interface VariableSurvey {
  readonly hosts: readonly HostVariables[];
  /** Set for the launcher, and on no host. */
  readonly leftBehind: readonly string[];
}

interface TracedHost {
  readonly name: string;
  readonly facts: {readonly variables?: readonly TracedVariable[]};
}

const isTelling = (name: string): boolean => /^[\w.-]+$/.test(name) && !SESSION_VARIABLE.test(name);

function sourceOf({name, value, source}: TracedVariable, launcher: Environment): string | undefined {
  if (source !== undefined) return /^[\w.-]+$/.test(name) && !name.startsWith('_') ? source : undefined;
  if (!isTelling(name)) return undefined;
  if (launcher[name] === value) return INHERITED;
  return isForwarded(name) || launcher[name] !== undefined ? OWN : undefined;
}

export function surveyVariables(traced: readonly TracedHost[], launcher: Environment): VariableSurvey {
  const hosts = traced.map(({name: host, facts}) => ({
    host,
    variables: (facts.variables ?? [])
      .flatMap(variable => {
        const source = sourceOf(variable, launcher);
        return source === undefined ? [] : {name: variable.name, source};
      })
      .sort((a, b) => (a.name < b.name ? -1 : 1)),
  }));
  const byName = groupBy(
    hosts.flatMap(({variables}) => variables),
    ({name}) => name,
  );
  // A host for which the user has set a variable does not lack it.
  const everywhere = new Set(
    [...byName].flatMap(([name, alike]) =>
      alike.filter(({source}) => source !== OWN).length === hosts.length ? name : [],
    ),
  );
  const isUnshared = ({name, source}: SourcedVariable): boolean =>
    source === INHERITED && !everywhere.has(name);
  return {
    hosts: hosts.map(host => ({...host, unshared: host.variables.filter(isUnshared).map(({name}) => name)})),
    leftBehind: Object.keys(launcher)
      .filter(name => isTelling(name) && !byName.has(name))
      .sort(),
  };
}

export const describeUnshared = (names: readonly string[]): string =>
  `it inherits ${names.join(', ')} from this shell, and other hosts do not. Add --env NAME for each that the job needs.`;

/** A line for each source, and for each set of hosts that differs in it. */
export function describeSources({hosts, leftBehind}: VariableSurvey): string {
  const entries = hosts.flatMap(({host, variables}) => variables.map(variable => ({host, ...variable})));
  const lines = [...groupBy(entries, ({source}) => source)].flatMap(([source, sameSource]) => {
    const placed = [...groupBy(sameSource, ({name}) => name)].map(([name, alike]) => ({
      name,
      where: alike.length === hosts.length ? '' : `, on ${foldHosts(alike.map(({host}) => host))}`,
    }));
    return [...groupBy(placed, ({where}) => where)].map(
      ([where, alike]) => `${source}${where}: ${alike.map(({name}) => name).join(', ')}`,
    );
  });
  if (leftBehind.length > 0) lines.push(`set here, and on no host: ${leftBehind.join(', ')}`);
  return ['Variables, by source:', ...lines.sort()].join('\n  ');
}
