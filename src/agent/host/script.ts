import {closeSync, constants, openSync, readSync} from 'node:fs';
import {basename, join, resolve} from 'node:path';
import type {HostSetup, Script} from '../../protocol/calls.ts';
import {isPermitted, statOf} from '../../system/files/reading.ts';
import {findProgram, isExecutable} from '../../system/processes/programs.ts';
import {findPythonOn} from '../../system/processes/python.ts';
import {HostError} from '../../text/errors.ts';
import type {ExecContext} from './run-tool.ts';

type PythonChoice = Pick<HostSetup, 'python' | 'hostPython'>;

function findNamedProgram(name: string, {cwd, env}: ExecContext): string | undefined {
  if (!name.includes('/')) return findProgram([name], env.PATH, cwd);
  // No shell has seen a path that comes from a file.
  const path = resolve(
    cwd,
    name.replace(/^~(?=\/)/, () => env.HOME ?? '~'),
  );
  return isExecutable(path) ? path : undefined;
}

/** The launcher's PATH comes first in the host's, so this is the launcher's active Python where the host has it. */
export function findPython({python, hostPython}: PythonChoice, context: ExecContext): string | undefined {
  const chosen = hostPython ?? python;
  return chosen === undefined
    ? findPythonOn(context.env.PATH, context.cwd)
    : findNamedProgram(chosen, context);
}

function pythonCommand(choice: PythonChoice, context: ExecContext, ...target: string[]): string[] {
  const python = findPython(choice, context);
  if (python !== undefined) return [python, '-u', ...target];
  const chosen = choice.hostPython ?? choice.python;
  throw new HostError(
    chosen === undefined
      ? 'there is no python3 or python on its PATH. Name one with --python, or activate one with --setup.'
      : `${chosen} is not a program there. Check the path in ${choice.hostPython === undefined ? '--python' : 'the hostfile'}.`,
  );
}

function hasShebang(path: string): boolean {
  const file = openSync(path, 'r');
  const start = Buffer.alloc(2);
  readSync(file, start);
  closeSync(file);
  return start.toString() === '#!';
}

/** Whether it matters which Python is on the PATH. A program such as uv or nvidia-smi does not ask. */
export function mayRunPython([program, option]: readonly string[]): boolean {
  if (program === undefined || option === '-u') return true;
  return (
    /^(python[\d.]*|bash|sh|env)$/.test(basename(program)) ||
    (isPermitted(program, constants.R_OK) && hasShebang(program))
  );
}

/** The words that start the script on this host. */
export function resolveCommand({name, kind}: Script, choice: PythonChoice, context: ExecContext): string[] {
  if (kind === 'module') return pythonCommand(choice, context, '-m', name);
  const path = resolve(context.cwd, name);
  // An interpreter would take a leading dash for an option.
  const word = name.startsWith('-') ? `./${name}` : name;
  const file = statOf(path);
  if (kind === 'guess' && file?.isDirectory() && statOf(join(path, '__main__.py')))
    return pythonCommand(choice, context, word);
  if (!file || file.isDirectory()) {
    const program = findNamedProgram(name, context);
    if (program !== undefined) return [program];
    if (file) throw new HostError(`${path} is a folder with no __main__.py. Name the script in it.`);
    const lack = /[/.]/.test(name)
      ? `there is no ${path}. Check the name,`
      : `there is no ${path}, and no ${name} on the PATH. Check the name, install it there,`;
    throw new HostError(`${lack} or add --sync if the hosts do not share this folder.`);
  }
  const isShellScript = name.endsWith('.sh');
  const isPython =
    kind === 'guess' && (name.endsWith('.py') || (choice.python !== undefined && !isShellScript));
  if ((isPython || isShellScript) && !isPermitted(path, constants.R_OK)) {
    throw new HostError(`${path} cannot be read. Check its mode and owner.`);
  }
  if (isPython) return pythonCommand(choice, context, word);
  if (isShellScript && !(isExecutable(path) && hasShebang(path)))
    return [findNamedProgram('bash', context) ?? '/bin/sh', word];
  if (isExecutable(path)) return [path];
  throw new HostError(
    `${path} is not executable. Run chmod +x on it, or name its interpreter with --python.`,
  );
}
