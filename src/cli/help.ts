import {optionsOf, type CommandName, type NamedOption} from '../options/command-options.ts';
import type {OptionName} from '../options/table.ts';
import {groupBy} from '../text/group-by.ts';
import {COMMANDS} from './commands.ts';

const WIDTH = 80;
const HELP_COLUMN = 30;

/** A command with more options than this shows only the common ones, unless it is asked for all. */
const MAX_OPTIONS = 35;
const COMMON: readonly OptionName[] = [
  'retries',
  'resume',
  'hostfile',
  'host',
  'include',
  'exclude',
  'num-nodes',
  'nproc-per-node',
  'devices',
  'dry-run',
  'module',
  'env',
  'setup',
  'sync',
  'input',
  'output',
  'checkpoint',
  'timeout',
  'max-restarts',
  'hang-timeout',
  'name',
  'detach',
  'help-all',
];

const INTRODUCTION = `Start a training script on every accelerator of a cluster, and keep it running.

  launch train.py                    one rank on each device of this machine
  launch --hostfile hosts train.py   one on each slot of each host, over SSH
  launch --hostfile hosts --include worker-0@worker-1:0,2 train.py --lr 1e-3

A hostfile has a line for each host, such as worker-0:8. Each rank gets RANK,
LOCAL_RANK, WORLD_SIZE, MASTER_ADDR and MASTER_PORT, as under torchrun.`;

const RUN_NOTES = `Options end at SCRIPT. TIME is seconds, or has units: 500ms, 90s, 1h30m.
Exit codes: the failed rank's, 2 bad input, 69 a host or device, 124 a time
limit, 130 or 143 stopped. For another command: launch COMMAND --help.`;

const BATCH_NOTE = `TASKS has one shell command a line, or is YAML, JSON or JSON Lines:

  tasks:
    - name: lr-{lr}
      command: [python3, train.py, --lr, "{lr}"]
      matrix: {lr: [1e-3, 3e-4]}
      devices: 2

Other keys: cores, memory, disk, priority, retries, timeout, category, env,
env-pack, inputs and outputs. It exits 0 if every task succeeded, and else 1.`;

const FETCH_NOTE = `Files come to outputs/JOB/HOST in the job's folder, while it runs or after it.
PATH is a path or a glob in the working folder, and . is all that the job made.
With none, its outputs come, or else all that was kept. No file that you have
edited is replaced. Exit codes: 2 no host has a PATH, 69 a host or file failed.`;

const COPY_NOTE = `Each SOURCE becomes DEST/NAME, and SOURCE/. means what is in a folder. Only what
differs in size or time is sent, and nothing is deleted. On a host, a relative
path starts in the login folder, and a quoted ~ is that host's home.`;

const JOBS_NOTE = 'JOB is an id, its start or its end, a --name, or "last".';
const JOB_NOTE = 'JOB is an id, its start or its end, a --name, or "last", which is the default.';

function wrap(text: string, width: number): string[] {
  return text.match(new RegExp(`\\S.{0,${width - 1}}(?=\\s|$)`, 'g')) ?? [];
}

function describe({name, aliases = [], value, help, default: usual}: NamedOption): string {
  const short = aliases.filter(({length}) => length === 1).map(letter => `-${letter}, `);
  const others = aliases.filter(({length}) => length > 1).map(alias => `--${alias}`);
  const flags = `  ${short.join('')}--${name}${value === undefined ? '' : ` ${value}`}`;
  const parts = [help];
  if (value !== undefined && usual !== undefined) parts.push(`(default: ${usual})`);
  if (others.length > 0) parts.push(`(also ${others.join(', ')})`);
  const lines = wrap(parts.join(' '), WIDTH - HELP_COLUMN);
  return `${flags.padEnd(HELP_COLUMN - 1)} ${lines.join(`\n${' '.repeat(HELP_COLUMN)}`)}`;
}

function listOptions(name: CommandName, extent: 'common' | 'all'): string[] {
  const documented = optionsOf(name).filter(({help}) => help);
  const isLong = documented.length > MAX_OPTIONS;
  const isCommon = (option: NamedOption): boolean =>
    isLong ? COMMON.includes(option.name) : option.name !== 'help-all';
  const shown = extent === 'all' ? documented : documented.filter(isCommon);
  return [...groupBy(shown, ({section}) => section)].map(([title, options]) =>
    [`${title}:`, ...options.map(describe)].join('\n'),
  );
}

export function helpFor(name: CommandName, extent: 'common' | 'all' = 'all'): string {
  const {usage, summary} = COMMANDS[name];
  const sections = listOptions(name, extent);
  if (name !== 'run')
    return [
      `Usage: launch ${usage}\n  ${summary}`,
      ...sections,
      ...(usage.includes('JOB...') || name === 'restart' ? [JOBS_NOTE] : []),
      ...(usage.endsWith(' JOB') && name !== 'restart' ? [JOB_NOTE] : []),
      ...(name === 'fetch' ? [JOB_NOTE, FETCH_NOTE] : []),
      ...(name === 'batch' ? [BATCH_NOTE] : []),
      ...(name === 'copy' ? [COPY_NOTE] : []),
    ].join('\n\n');
  const commands = Object.values(COMMANDS).map(
    command => `  launch ${command.usage.padEnd(33)}${command.summary}`,
  );
  return [INTRODUCTION, ['Usage:', ...commands].join('\n'), ...sections, RUN_NOTES].join('\n\n');
}
