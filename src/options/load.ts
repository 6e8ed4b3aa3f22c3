import {resolve} from 'node:path';
import type {Caller} from '../system/caller.ts';
import {statOf} from '../system/files/reading.ts';
import {UsageError} from '../text/errors.ts';
import {readTextFile} from '../text/text-file.ts';
import {quote} from '../text/wording.ts';
import {optionsOf, type CommandName} from './command-options.ts';
import {Options, optionsFromLine, settingsOf, type CommandLine, type Setting} from './options.ts';
import type {OptionName} from './table.ts';
import {readPetVariables} from './torchrun-deepspeed.ts';

/** In the file these are meant for jobs, and would surprise in a command that is not one. */
const JOB_ONLY: Partial<Record<CommandName, readonly OptionName[]>> = {
  exec: ['timeout', 'no-prefix', 'json'],
  batch: ['outlive'],
  clean: ['dry-run'],
  copy: ['dry-run'],
  devices: ['num-nodes', 'json'],
};

export async function readConfig(
  command: CommandName,
  line: CommandLine,
  caller: Caller,
): Promise<Setting[]> {
  const typed = optionsFromLine(line, caller);
  const path = typed.get('config');
  if (!typed.has('config') && !statOf(resolve(caller.cwd, path))) return [];
  const {parseConfigFile} = await import('./config-file.ts');
  const settings = parseConfigFile(await readTextFile(path, 'config file', caller));
  const taken = optionsOf(command).map(({name}) => name);
  return settings.filter(({name}) => taken.includes(name) && !JOB_ONLY[command]?.includes(name));
}

function checkRunUsage(options: Options, words: readonly string[]): void {
  if (options.has('dry-run')) return;
  if (words.length === 0) throw new UsageError('Name a script to run, as in `launch train.py`. See --help.');
  if (options.has('json'))
    throw new UsageError('--json goes with --dry-run. For the outcome of a job, use --report FILE.');
}

function checkBatchUsage(options: Options, [path, extra]: readonly string[]): void {
  if (path === undefined && !options.has('resume'))
    throw new UsageError('Name a task file, as in `launch batch tasks.yaml`. See --help.');
  if (options.has('outlive'))
    throw new UsageError(
      'A batch cannot outlive its launcher. Leave --outlive out, and if the launcher dies, run the rest with: launch batch --resume JOB',
    );
  if (extra !== undefined) throw new UsageError(`Unexpected ${quote(extra)}. See --help.`);
  if (options.has('json') && !options.has('dry-run'))
    throw new UsageError('--json goes with --dry-run. For the outcome of a batch, use --report FILE.');
  if (path === '-' && (options.has('detach') || options.get('hostfile') === '-'))
    throw new UsageError(
      'Tasks on standard input cannot be used with --detach or with --hostfile -. Put them in a file.',
    );
}

/**
 * The config file, then torchrun's variables, then the command line, which wins.
 * A line that makes no sense is refused here, before standard input is waited for or a launcher is detached.
 */
export async function gatherOptions(
  command: CommandName,
  line: CommandLine,
  caller: Caller,
): Promise<Options> {
  const config = await readConfig(command, line, caller);
  const variables = command === 'run' || command === 'check' ? readPetVariables(caller.env) : [];
  const options = new Options([config, variables, settingsOf(line)], caller);
  if (command === 'run') checkRunUsage(options, line.words);
  if (command === 'batch') checkBatchUsage(options, line.words);
  if (command === 'exec' && line.words.join('').trim() === '')
    throw new UsageError('Name a command, as in `launch exec --hostfile hosts uptime`.');
  return options;
}
