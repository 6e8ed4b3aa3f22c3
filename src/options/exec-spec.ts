import type {ExecSpec} from '../exec/exec.ts';
import {UsageError} from '../text/errors.ts';
import {readConnection, searchFoldersOf} from './connection.ts';
import type {SpecContext} from './context.ts';
import {firstHosts, readHostSource, readSelection, type Words} from './hosts.ts';
import type {Options} from './options.ts';
import {readOverrides} from './variables.ts';

/** Checks every option and reads every file that they name. It contacts no host. */
export async function readExecSpec(
  options: Options,
  invocation: Words,
  context: SpecContext,
): Promise<ExecSpec> {
  const files = [options.get('hostfile'), ...options.get('env-file')];
  if (options.has('stdin') && files.includes('-'))
    throw new UsageError('--stdin needs standard input for the command, so no file can be "-". Name a file.');
  const source = await readHostSource(options, invocation, context);
  return {
    hosts: firstHosts(source, readSelection(options, source)),
    command: {
      text: invocation.words.join(' '),
      env: await readOverrides(options, context),
      searchFolders: searchFoldersOf(context.caller),
      workdir: options.get('workdir'),
      timeoutMs: options.get('timeout'),
    },
    connection: readConnection(options, source, context.caller),
    sharesInput: options.has('stdin'),
    capturesOutput: options.has('json'),
  };
}
