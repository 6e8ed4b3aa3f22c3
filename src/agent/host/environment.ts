import {existsSync, statSync} from 'node:fs';
import {resolve} from 'node:path';
import {isInContainer} from '../../protocol/containers.ts';
import {findProgram, isExecutable} from '../../system/processes/programs.ts';
import {isVenv} from '../../system/processes/python.ts';
import {HostError, codeOf, messageOf} from '../../text/errors.ts';
import {definedVariables, parseAssignments} from '../../text/variables.ts';
import {describeFailure, runTool, type ExecContext} from './run-tool.ts';

const SETUP_TIMEOUT_MS = 30 * 60_000;

// The user's text comes on standard input, where `ps` does not show it. What it prints goes to stderr, which
// leaves stdout for the environment. The trap also catches a text that ends with `exit`.
const SETUP_SHELL = `
exec 9>&1 >&2
trap 'launch_status=$?; /usr/bin/env -0 >&9; exit $launch_status' EXIT
eval "$(cat)"
`;

const ACTIVATION = `for script in "$CONDA_PREFIX"/etc/conda/activate.d/*.sh; do [ ! -f "$script" ] || . "$script"; done; true`;

export function findShell({env}: ExecContext): string[] {
  const bash = findProgram(['bash'], `${env.PATH ?? ''}:/bin`);
  return bash === undefined ? ['/bin/sh'] : [bash, '--norc'];
}

export async function runSetup(
  name: string,
  text: string,
  context: ExecContext,
): Promise<Record<string, string>> {
  const result = await runTool([...findShell(context), '-c', SETUP_SHELL], context, SETUP_TIMEOUT_MS, text);
  if (result.code !== 0) throw new HostError(describeFailure(name, {...result, stdout: ''}));
  if (result.stdout === '')
    throw new HostError(`${name} replaced its shell or its EXIT trap, so its environment is lost.`);
  return parseAssignments(result.stdout.split('\0'));
}

function findFolderProblem(path: string): string | undefined {
  try {
    // The dot asks for the right to enter it.
    statSync(`${path}/.`);
    return undefined;
  } catch (error) {
    if (codeOf(error) === 'ENOENT') return 'is missing';
    if (codeOf(error) === 'ENOTDIR') return 'is not a folder';
    if (codeOf(error) === 'EACCES') return 'cannot be entered: permission denied';
    return `cannot be entered: ${messageOf(error)}`;
  }
}

export function checkWorkdir(workdir: string): string {
  const cwd = resolve(workdir);
  const problem = findFolderProblem(cwd);
  if (problem === undefined) return cwd;
  const fix = isInContainer(process.env) ? 'Mount it in the container, add' : 'Add';
  throw new HostError(
    `the working folder ${cwd} ${problem}. ${fix} --sync to copy it there, or use --workdir.`,
  );
}

/** What `conda activate` or a venv's `activate` does, on a host that need not have conda. */
export async function activate(prefix: string, context: ExecContext): Promise<Record<string, string>> {
  const {env} = context;
  if (isVenv(prefix) && !isExecutable(`${prefix}/bin/python`))
    throw new HostError(
      "the venv leads to no Python there. Give --env-pack the venv's folder, and not a tarball.",
    );
  const named = isVenv(prefix) ? {VIRTUAL_ENV: prefix} : {CONDA_PREFIX: prefix, VIRTUAL_ENV: null};
  const active = definedVariables({
    ...env,
    ...named,
    PATH: `${prefix}/bin:${env.PATH ?? ''}`,
    PYTHONHOME: null,
  });
  return existsSync(`${prefix}/etc/conda/activate.d`)
    ? runSetup("The environment's activation", ACTIVATION, {...context, env: active})
    : active;
}

export const moveTo = (cwd: string, {env}: ExecContext): ExecContext => ({
  cwd,
  env: {...env, PWD: cwd, PYTHONPATH: [cwd, env.PYTHONPATH ?? []].flat().join(':')},
});

/** A forwarded interface name is often right for the launcher's machine alone. */
export function findMissingInterfaces({env}: ExecContext, interfaces: readonly string[]): string[] {
  return ['NCCL_SOCKET_IFNAME', 'GLOO_SOCKET_IFNAME', 'HCCL_SOCKET_IFNAME'].flatMap(name => {
    const value = env[name];
    if (!value || value.startsWith('^')) return [];
    const prefixes = value.replace(/^=/, '').split(',');
    if (['lo', ...interfaces].some(known => prefixes.some(prefix => known.startsWith(prefix)))) return [];
    return `${name} names no interface of this host, which has ${interfaces.join(', ') || 'only lo'}. Unset it, or set it in --setup.`;
  });
}
