import type {HostProblem} from '../plan/host-problems.ts';
import {comparePythons, type PythonHost} from '../plan/pythons.ts';
import {locateActivePython} from '../system/processes/python.ts';
import type {Environment} from '../text/variables.ts';

/** The hosts that are not on the launcher's Python, or on that of the other hosts. */
export const findOtherPythons = (hosts: readonly PythonHost[], launcher: Environment): HostProblem[] =>
  comparePythons(hosts, locateActivePython(launcher.PATH));
