import type {HostFacts, HostPython, PythonPlace} from '../protocol/host-facts.ts';
import {groupBy} from '../text/group-by.ts';
import {printable} from '../text/wording.ts';
import {foldHosts} from './host-names.ts';
import type {HostProblem} from './host-problems.ts';

export interface PythonHost {
  readonly name: string;
  readonly facts: Pick<HostFacts, 'python'>;
}

interface Found extends HostPython {
  readonly host: string;
}

const describe = ({path, version}: PythonPlace): string =>
  printable(version === undefined || path.endsWith(version) ? path : `${path} (${version})`);

const differInVersion = (a: PythonPlace, b: PythonPlace): boolean =>
  a.version !== undefined && b.version !== undefined && a.version !== b.version;

const placeOf = ({environment, path}: PythonPlace): string => environment ?? path;

/** The advice is pasted into a shell. */
const asWord = (path: string): string =>
  /^[\w./+@-]+$/.test(path) ? path : `'${path.replaceAll("'", `'\\''`)}'`;

function findLoss(python: HostPython, active: PythonPlace | undefined): string | undefined {
  if (python.isChosen || active?.environment === undefined) return undefined;
  const environment = printable(active.environment);
  if (python.environment !== active.environment)
    return `the active environment ${environment} is missing or broken there, so its Python is ${describe(python)}. Ship it with --env-pack ${asWord(environment)}, or choose a Python with --python or --setup.`;
  return differInVersion(python, active)
    ? `the active environment ${environment} is for Python ${active.version ?? ''}, and leads to ${python.version ?? ''} there, which does not see its packages. Make it from a Python that all hosts have.`
    : undefined;
}

/** One that the user chose may well be in another place on each host, as a shipped one is. */
const differ = (a: HostPython, b: HostPython): boolean =>
  differInVersion(a, b) || (!a.isChosen && !b.isChosen && placeOf(a) !== placeOf(b));

function findOddOnes(pythons: readonly Found[]): HostProblem[] {
  const kinds = groupBy(
    pythons,
    python => `${python.version ?? ''} ${python.isChosen ? '' : placeOf(python)}`,
  );
  const [usual] = [...kinds.values()].sort((a, b) => b.length - a.length);
  if (!usual) return [];
  const others = `${foldHosts(usual.map(({host}) => host))} is ${describe(usual[0])}`;
  return pythons
    .filter(python => differ(python, usual[0]))
    .map(python => ({
      host: python.host,
      reason: `its Python is ${describe(python)}, and that of ${others}. Choose one with --python or --setup, or ship one with --env-pack.`,
    }));
}

/** The hosts that have lost the launcher's `active` environment, and those whose Python is not that of the rest. */
export function comparePythons(hosts: readonly PythonHost[], active: PythonPlace | undefined): HostProblem[] {
  const losses: HostProblem[] = [];
  const rest: Found[] = [];
  for (const {name: host, facts} of hosts) {
    if (!facts.python) continue;
    const reason = findLoss(facts.python, active);
    if (reason === undefined) rest.push({...facts.python, host});
    else losses.push({host, reason});
  }
  return [...losses, ...findOddOnes(rest)];
}
