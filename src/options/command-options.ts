import type {Option} from './option.ts';
import * as table from './table.ts';
import {FOREIGN, TORCHRUN} from './torchrun-deepspeed.ts';

/** Options under the title that the help gives them. */
type Sections = Readonly<Record<string, Readonly<Partial<Record<table.OptionName, Option>>>>>;

/** An option as another command explains it. It is read in the same way everywhere. */
const reworded = (name: table.OptionName, help: string): Option => ({...table.OPTIONS[name], help});

const HOSTS_TITLE = 'Hosts (default: the Slurm or PBS allocation, or else this machine)';
const SHIPPING_TITLE = 'Shipping, for hosts that share no disk';

const JOB_SECTIONS = {
  [HOSTS_TITLE]: table.HOSTS,
  Slots: table.SLOTS,
  Ranks: {...table.RANKS, ...TORCHRUN, ...FOREIGN},
  Environment: {...table.ENVIRONMENT, ...table.SETUP, ...table.CONTAINER},
  [SHIPPING_TITLE]: {...table.SHIPPING, ...table.CHECKPOINTS},
  'Stopping and restarting': {...table.STOPPING, ...table.RESTARTING, ...table.RESET},
  'Watching the training': table.WATCHING,
  'Job and output': {...table.JOB, ...table.RANK_OUTPUT},
  'Reaching hosts': table.REACHING,
  General: {...table.CONFIG, ...table.HELP},
};

const json = reworded('json', 'print JSON');

const SECTIONS = {
  run: JOB_SECTIONS,
  check: JOB_SECTIONS,
  exec: {
    Options: {
      ...table.EXEC,
      json: reworded('json', "print each host's exit code and output as JSON"),
      timeout: reworded('timeout', 'for the command on each host'),
      'no-prefix': table.JOB['no-prefix'],
    },
    [HOSTS_TITLE]: table.HOSTS,
    Environment: {...table.ENVIRONMENT, ...table.CONTAINER},
    'Reaching hosts': table.REACHING,
    General: JOB_SECTIONS.General,
  },
  copy: {
    Options: {...table.COPY, 'dry-run': reworded('dry-run', 'only list what would be copied')},
    [HOSTS_TITLE]: table.HOSTS,
    'Reaching hosts': table.REACHING,
    General: JOB_SECTIONS.General,
  },
  batch: {
    Options: {
      ...table.BATCH,
      'progress-pattern': table.WATCHING['progress-pattern'],
      'min-nodes': reworded('min-nodes', 'start when N hosts are there (default: any)'),
    },
    [HOSTS_TITLE]: table.HOSTS,
    Slots: table.SLOTS,
    Environment: JOB_SECTIONS.Environment,
    [SHIPPING_TITLE]: table.SHIPPING,
    Stopping: {...table.STOPPING, outlive: reworded('outlive', 'not for a batch: see --resume')},
    'Job and output': table.JOB,
    TaskVine: {python: reworded('python', "the Python that has it (default: vine_worker's)"), ...table.VINE},
    'Reaching hosts': table.REACHING,
    General: JOB_SECTIONS.General,
  },
  devices: {
    Options: {
      json,
      watch: reworded('watch', 'keep it up to date until q is pressed'),
      accelerator: reworded('accelerator', 'only cuda, ascend or rocm'),
      standalone: reworded('standalone', 'show only this machine'),
    },
    [HOSTS_TITLE]: table.HOSTS,
    Environment: JOB_SECTIONS.Environment,
    'Reaching hosts': table.REACHING,
    General: JOB_SECTIONS.General,
  },
  ps: {Options: {json, ...table.PS}, General: table.HELP},
  status: {Options: {json, ...table.STATUS}, General: table.HELP},
  logs: {
    Options: {...table.LOGS, host: reworded('host', 'only these hosts'), 'no-prefix': table.JOB['no-prefix']},
    General: table.HELP,
  },
  wait: {
    Options: {timeout: reworded('timeout', 'give up then, with exit code 124; the job goes on')},
    General: table.HELP,
  },
  stop: {Options: {all: reworded('all', 'every job of yours that runs')}, General: table.HELP},
  stacks: {Options: {json, ...table.STACKS}, General: table.HELP},
  attach: {Options: {detach: table.JOB.detach}, General: table.HELP},
  restart: {General: table.HELP},
  fetch: {
    Options: {json},
    "Hosts (default: the job's; another with the same home can serve)": {
      hostfile: table.HOSTS.hostfile,
      host: table.HOSTS.host,
      include: reworded('include', 'only these hosts, such as worker-0@worker-1'),
      exclude: table.HOSTS.exclude,
    },
    'Reaching hosts (default: as the job did)': {...table.REACHING, ...table.CONTAINER},
    General: {quiet: table.OPTIONS.quiet, ...table.HELP},
  },
  rerun: {Options: {detach: table.JOB.detach}, General: table.HELP},
  clean: {
    Options: {...table.CLEAN, 'dry-run': reworded('dry-run', 'only say what would go')},
    [HOSTS_TITLE]: table.HOSTS,
    'Reaching hosts': {...table.REACHING, ...table.CONTAINER},
    General: JOB_SECTIONS.General,
  },
  reset: {
    Options: {
      ...table.MINDX,
      'rank-table': {
        ...reworded('rank-table', "the processes' hccl.json (default: RANK_TABLE_FILE)"),
        value: 'FILE',
      },
      ...table.RESET,
    },
    General: table.HELP,
  },
  completion: {General: table.HELP},
} satisfies Record<string, Sections>;

export type CommandName = keyof typeof SECTIONS;

type KeysOfAny<Section> = Section extends unknown ? keyof Section : never;
type AnyValue<Holder> = Holder[keyof Holder];

/** The names of the options that a command takes. */
export type NameIn<Command extends CommandName> = KeysOfAny<AnyValue<(typeof SECTIONS)[Command]>> &
  table.OptionName;

export interface NamedOption extends Option {
  readonly name: table.OptionName;
  /** The title over it in the help. */
  readonly section: string;
}

export function optionsOf(command: CommandName): NamedOption[] {
  const sections: Readonly<Record<string, Readonly<Record<string, Option>>>> = SECTIONS[command];
  return Object.entries(sections).flatMap(([section, options]) =>
    Object.entries(options).map(([name, option]) => ({...option, name: name as table.OptionName, section})),
  );
}

/** The long name comes first. */
export const spellingsOf = ({name, aliases = []}: NamedOption): string[] => [
  ...new Set([name, ...aliases].flatMap(spelling => [spelling, spelling.replaceAll('-', '_')])),
];
