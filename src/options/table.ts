import {AUTOLABEL_MODES} from '../batch/spec.ts';
import {RESET_MODES} from '../job/machine/stop-policy.ts';
import {parseEnvOption} from '../plan/env-file.ts';
import {parseFilter, type Filter} from '../plan/filter.ts';
import {parseHostList, parseUser} from '../plan/hostfile.ts';
import {MAX_HOSTS, MAX_RANKS, MAX_RETRIES} from '../plan/limits.ts';
import {ACCELERATORS} from '../protocol/host-facts.ts';
import {MAX_SAMPLES} from '../protocol/stacks.ts';
import {DEFAULT_RESET_FILE} from '../reset/reset-file.ts';
import {parseCheckpointPath} from '../shipping/checkpoint/spec.ts';
import {parseOutputPath} from '../shipping/output-paths.ts';
import {nonEmpty, parseSize} from '../text/quantities.ts';
import {at} from '../text/text-file.ts';
import {HOST_KEY_POLICIES, TRANSPORTS} from '../transport/transport.ts';
import {option, toggle} from './option.ts';
import {FOREIGN, TORCHRUN} from './torchrun-deepspeed.ts';
import {
  anyText,
  commandTemplate,
  containerWords,
  deviceCount,
  duration,
  durationOrForever,
  frameworkName,
  fromPath,
  fromString,
  hostAddress,
  integer,
  jobName,
  killTime,
  masterPort,
  nameOrPath,
  nodeRange,
  numberList,
  oneOf,
  plainText,
  portNumber,
  positiveDuration,
  pythonModules,
  readableFile,
  readableFileOrNone,
  progressPattern,
  lineTest,
  regularExpression,
  slotCount,
  typedPath,
  writableFile,
  type ValueType,
} from './value-types.ts';

// Every option, under its long name. The help shows each group in this order.

const hostList = fromString(parseHostList);
const sshUser = fromString((text, source) => at(source, () => parseUser(text)));
const variable = fromString((text, source, {env}) => parseEnvOption(nonEmpty(text, source), env, source));
const filter = (mode: Filter['mode']): ValueType<Filter, string> =>
  fromString(text => parseFilter(mode, text));

export const HOSTS = {
  hostfile: option('FILE', typedPath, 'HOST:SLOTS lines; - is standard input', {
    aliases: ['H'],
    chooses: 'hosts',
  }),
  host: option('LIST', hostList, 'hosts without a file, such as a,b:4', {
    merge: 'join',
    separator: ',',
    chooses: 'hosts',
  }),
  include: option('SPEC', filter('include'), 'use only these, such as worker-0@worker-1:0,2', {
    aliases: ['i'],
    merge: 'join',
    separator: '@',
    chooses: 'filter',
  }),
  exclude: option('SPEC', filter('exclude'), 'use all but these', {
    aliases: ['e'],
    merge: 'join',
    separator: '@',
    chooses: 'filter',
  }),
  'num-nodes': option('N', nodeRange, 'keep the first N hosts', {aliases: ['nnodes']}),
};

export const SLOTS = {
  'nproc-per-node': option('N', slotCount, 'keep the first N slots of each; or auto, gpu, cpu', {
    aliases: ['num-gpus', 'num-accelerators'],
  }),
  devices: option('N', deviceCount(MAX_RANKS), 'any N free ones; see --wait-for-devices'),
  'wait-for-devices': option('TIME|forever', durationOrForever, 'until those, or the given slots, are free'),
  accelerator: option('KIND', oneOf(ACCELERATORS), 'cuda, ascend, rocm, xpu or cpu', {default: 'auto'}),
  'dry-run': toggle('print the plan and start nothing'),
  json: toggle('print JSON, with --dry-run or check'),
};

export const REACHING = {
  transport: option(
    'KIND',
    oneOf(TRANSPORTS),
    'ssh2, openssh, srun, or local to play every host on this machine',
    {default: 'auto', chooses: 'transport'},
  ),
  'transport-command': option('TEXT', commandTemplate, "such as 'kubectl exec -i {host} --'", {
    chooses: 'transport',
  }),
  'ssh-port': option('PORT', portNumber, 'for hosts that give none'),
  'ssh-user': option('USER', sshUser, 'for hosts that give none'),
  'ssh-key': option('FILE', readableFile, 'a private key'),
  'ssh-config': option('FILE', readableFileOrNone, 'in place of ~/.ssh/config'),
  'host-key-policy': option(
    'POLICY',
    oneOf(HOST_KEY_POLICIES),
    'strict or accept-new (default: as ssh is set)',
  ),
  fanout: option('N', integer(1), 'handshakes at a time', {default: '64'}),
  'connect-timeout': option('TIME', positiveDuration, 'for each host to answer', {default: '30'}),
  'wait-for-hosts': option('TIME', duration, 'keep trying hosts that are down', {default: '0'}),
  'heartbeat-timeout': option('TIME', positiveDuration, 'silence after which a host is lost', {
    default: '60',
  }),
  'remote-node': option('PATH', plainText, 'the Node to use on the hosts'),
  'node-binary': option('FILE', readableFile, 'the Node to send to hosts that have none'),
};

export const CONTAINER = {
  'container-command': option(
    'TEXT',
    containerWords,
    "run in a container, such as 'apptainer exec --nv image.sif'",
  ),
};

export const ENVIRONMENT = {
  env: option('K[=V]', variable, 'set a variable; K alone passes its value from here, which suits secrets', {
    merge: 'add',
  }),
  'env-file': option('FILE', typedPath, 'K=V lines', {merge: 'add'}),
  workdir: option('DIR', typedPath, 'the working folder on the hosts'),
};

export const SETUP = {
  setup: option('TEXT', plainText, 'shell text to run first on each host, such as conda activate'),
};

export const RANKS = {
  module: toggle('SCRIPT is a Python module', {aliases: ['m'], chooses: 'script kind'}),
  'no-python': toggle('SCRIPT is an executable', {chooses: 'script kind'}),
  python: option('PATH', nameOrPath, 'the Python to use (default: the active one)'),
  'local-rank-arg': toggle('pass --local_rank=N, as DeepSpeed does'),
  'master-addr': option('ADDRESS', hostAddress, "rank 0's host (default: one that all hosts reach)"),
  'master-port': option('PORT', masterPort, 'default: a free one'),
  framework: option('NAME', frameworkName, 'pytorch, jax, tensorflow or mindspore', {default: 'pytorch'}),
  'rank-table': option('FILE|auto', fromPath(nonEmpty, 'auto', '-'), "Ascend's hccl.json"),
  preload: option('MODULES', pythonModules, 'import these once on each host, and fork the ranks', {
    merge: 'join',
    separator: ',',
  }),
  'bind-cpus': option('MODE', oneOf(['numa', 'split']), "numa (the device's node) or split (even shares)"),
  'node-rank': option('I', integer(0), "run only this host's share; with --nnodes and --master-addr"),
  standalone: toggle('use only this machine, even in an allocation', {chooses: 'hosts'}),
};

export const SHIPPING = {
  sync: toggle('run in a copy of the working folder'),
  'sync-limit': option('SIZE', fromString(parseSize), 'the most that --sync takes', {default: '2G'}),
  input: option('PATH', fromPath(nonEmpty), 'also send this file or folder', {merge: 'add'}),
  output: option(
    'PATH',
    fromString(parseOutputPath),
    'bring this path or glob back, to outputs/JOB/HOST/PATH',
    {merge: 'add'},
  ),
  'env-pack': option('ENV', nameOrPath, 'run in this venv or conda environment: a folder, name or tarball'),
};

export const CHECKPOINTS = {
  checkpoint: option('PATH', fromString(parseCheckpointPath), 'keep this folder the same on all hosts'),
  'checkpoint-interval': option('TIME', positiveDuration, 'between snapshots of it', {default: '5m'}),
};

export const STOPPING = {
  grace: option('TIME', duration, 'between SIGTERM and SIGKILL', {
    aliases: ['shutdown-timeout'],
    default: '30',
  }),
  timeout: option('TIME', positiveDuration, 'for the whole job'),
};

export const RESTARTING = {
  'max-restarts': option('N', integer(0), 'after crashes, hangs and lost hosts', {default: '0'}),
  'fatal-exit-codes': option('LIST', numberList(255), 'never restart after these, such as 2,42', {
    merge: 'join',
    separator: ',',
  }),
  'hang-timeout': option('TIME', positiveDuration, 'silence after which the job counts as hung'),
  outlive: option('TIME|forever', durationOrForever, 'keep the ranks running for so long with no launcher'),
  spares: option('K', integer(0, MAX_HOSTS), 'keep the next K hosts in reserve', {default: '0'}),
  'min-nodes': option('N', integer(1, MAX_HOSTS), 'shrink as far as N hosts (default: all)'),
  'grow-after': option('TIME', duration, 'restart a job that has shrunk, once a host is back for TIME'),
  'reset-mode': option('MODE', oneOf(RESET_MODES), 'common kills at once, and elastic sends SIGTERM first', {
    default: 'common',
  }),
  'kill-time': option('SECONDS', killTime, 'for a checkpoint in elastic mode', {default: '50'}),
};

export const RESET = {
  'reset-file': option('FILE', plainText, "MindX's reset.json", {default: DEFAULT_RESET_FILE}),
  'reset-timeout': option('TIME', duration, 'for a device to recover', {default: '600'}),
  'max-resets': option('N', integer(0), 'restarts after device faults', {default: '10'}),
};

export const JOB = {
  name: option('NAME', jobName, 'a name for ps, status and logs'),
  detach: toggle("run in the background, and print the job's id"),
  'log-dir': option('DIR', fromPath(nonEmpty), "for the logs (default: the job's record)"),
  report: option('FILE', writableFile, 'write the status JSON there at the end'),
  events: option('FILE', writableFile, 'write each event as a line of JSON'),
  'on-event': option(
    'TEXT',
    plainText,
    'shell text to run here on restarts, lost hosts, warnings and the end',
  ),
  'no-prefix': toggle('print lines as they were written'),
};

export const RANK_OUTPUT = {
  'log-ranks': option('LIST', numberList(MAX_RANKS), 'show only these, such as 0,4-7; logs keep all', {
    separator: ',',
    chooses: 'shown ranks',
  }),
  'stdin-rank': option('N', integer(0, MAX_RANKS), 'give this rank standard input, for breakpoint()'),
  'error-pattern': option('REGEX', regularExpression, "a line that matches is a failure's cause", {
    merge: 'add',
  }),
};

export const WATCHING = {
  'progress-pattern': option('REGEX', progressPattern, 'reads progress, by the groups step, total and loss'),
  'progress-timeout': option(
    'TIME',
    positiveDuration,
    'time with no new step after which the job counts as hung',
  ),
  'fail-on': option('REGEX', lineTest, 'a line that matches fails the attempt', {merge: 'add'}),
  'fail-on-nan': toggle('end the job when its loss or gradient norm stays NaN'),
};

export const BATCH = {
  engine: option('KIND', oneOf(['builtin', 'taskvine']), 'builtin or taskvine', {default: 'builtin'}),
  retries: option('N', integer(0, MAX_RETRIES), 'for tasks that give none', {default: '0'}),
  resume: option('JOB', anyText, 'run only what has not succeeded in it'),
};

export const VINE = {
  'vine-port': option('PORT', portNumber, "the manager's (default: a free one)"),
  'vine-address': option('ADDRESS', hostAddress, 'this machine, as the workers reach it'),
  'vine-project': option('NAME', plainText, "list the manager in TaskVine's catalog"),
  'vine-password-file': option('FILE', readableFile, 'default: a random password'),
  'vine-no-workers': toggle('start none, and use those that join'),
  'vine-wait-for-workers': option('N', integer(0), 'start no task before N have joined'),
  'vine-no-peer-transfers': toggle('workers get files only from the manager'),
  'vine-autolabel': option(
    'MODE',
    oneOf(AUTOLABEL_MODES),
    'size tasks by their category: max, max-throughput, bucketing or min-waste',
  ),
  'vine-autolabel-window': option('N', integer(1), 'tasks to measure before sizing'),
  'vine-init-command': option('TEXT', plainText, 'shell text to run before each task'),
  'vine-shared-fs': toggle('move no files: all see the working folder'),
};

export const EXEC = {
  fold: toggle('print identical output once'),
  stdin: toggle('give standard input to every host'),
};

export const COPY = {'from-hosts': toggle('the other way, into DEST/HOST/; SOURCE may be a quoted glob')};

export const PS = {
  limit: option('N', integer(0), 'recent jobs to list beside the running ones', {default: '20'}),
  all: toggle('list every job', {aliases: ['a']}),
};

export const STATUS = {
  watch: toggle('keep it up to date until the job ends, or q is pressed'),
  sort: option(
    'KEY',
    anyText,
    "order a batch's tasks by loss, a matrix key or a column; KEY:desc turns it round",
  ),
  csv: toggle("print a batch's tasks as CSV"),
};

export const LOGS = {
  rank: option('LIST', numberList(MAX_RANKS), 'only these ranks, such as 0,4-7'),
  task: option('NAME', anyText, 'only this task of a batch', {merge: 'add'}),
  attempt: option('N', integer(0), 'default: the latest'),
  follow: toggle('go on until the job ends', {aliases: ['f']}),
  tail: option('N', integer(0), 'only the last N lines to arrive, of all ranks together'),
  timestamps: toggle('in the order of arrival, each line with its time'),
  merge: toggle('in that order, with both streams on standard output'),
};

export const STACKS = {
  samples: option(
    'N',
    integer(1, MAX_SAMPLES),
    'watch N times for half a second, and name the rank that the others wait for',
  ),
};

export const CLEAN = {
  'older-than': option('TIME', duration, 'every job that ended longer ago, such as 7d'),
  caches: toggle('instead, the shipped files on the hosts'),
  force: toggle('with those two, also what jobs wrote and was never fetched'),
};

/** `launch reset` has the names of MindX's reset_process.py. */
export const MINDX = {
  pids: option('PID...', anyText, 'the training processes', {aliases: ['p'], merge: 'add'}),
  mode: {...RESTARTING['reset-mode'], aliases: ['m', 'reset-mode']},
  time: {...RESTARTING['kill-time'], aliases: ['t', 'kill-time']},
  frame: option('NAME', frameworkName, 'ms, pt or tf; all are handled alike', {aliases: ['f', 'framework']}),
  'with-rank': toggle('know each process by its RANK_ID', {aliases: ['r']}),
};

export const CONFIG = {
  config: option('FILE', typedPath, 'options under their long names', {default: 'launch.yaml'}),
  quiet: toggle('only warnings and errors from launch itself', {aliases: ['q'], chooses: 'verbosity'}),
  verbose: toggle('also say what runs where, and with which variables', {chooses: 'verbosity'}),
};

export const HELP = {
  help: toggle('show this help', {aliases: ['h']}),
  'help-all': toggle('show it with every option'),
  version: toggle('show the version'),
};

export const OPTIONS = {
  ...HOSTS,
  ...SLOTS,
  ...REACHING,
  ...CONTAINER,
  ...ENVIRONMENT,
  ...SETUP,
  ...RANKS,
  ...SHIPPING,
  ...CHECKPOINTS,
  ...STOPPING,
  ...RESTARTING,
  ...RESET,
  ...JOB,
  ...RANK_OUTPUT,
  ...WATCHING,
  ...BATCH,
  ...VINE,
  ...EXEC,
  ...COPY,
  ...PS,
  ...STATUS,
  ...LOGS,
  ...STACKS,
  ...CLEAN,
  ...MINDX,
  ...CONFIG,
  ...HELP,
  ...TORCHRUN,
  ...FOREIGN,
};

export type OptionName = keyof typeof OPTIONS;

export const isOptionName = (name: string): name is OptionName => Object.hasOwn(OPTIONS, name);

export const namesOf = <Name extends OptionName>(group: Record<Name, unknown>): Name[] =>
  Object.keys(group) as Name[];
