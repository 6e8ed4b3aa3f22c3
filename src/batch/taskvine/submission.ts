import {join, resolve} from 'node:path';
import {showRawPath} from '../../protocol/files.ts';
import {placeOfInput} from '../../shipping/manifest.ts';
import {outermost} from '../../shipping/output-paths.ts';
import type {Upload} from '../../shipping/upload.ts';
import {isGlob} from '../../text/glob.ts';
import {shellWord, withoutComments} from '../../transport/shell.ts';
import type {BatchSpec, VineOptions} from '../spec.ts';
import {
  attemptName,
  hasOwnFiles,
  isShared,
  ownFolderOutputs,
  shippedInputs,
  type Task,
  type TaskInput,
} from '../task.ts';
import functions from './task.sh';

// What vine_bridge.py is told to submit. TaskVine runs shell text, so every word of the user's is quoted, in a
// script that travels as a file and not in TaskVine's logs.

const FUNCTIONS = withoutComments(functions);
const MEGABYTE = 1024 ** 2;
export const STREAM_FILES = {stdout: 'launch.stdout', stderr: 'launch.stderr'} as const;
/** The name of the file, among a task's returns, that says which shared path it found missing. */
export const MISSING_FILE = 'launch.missing';
/** And of the one that says where its folder is, if it has moved that out of the sandbox. */
export const FOLDER_FILE = 'launch.folder';
const ANSWER_FILE = 'launch.answer';
export const LIBRARY_FOLDER = 'library';

interface VineFile extends TaskInput {
  /** In the sandbox. */
  readonly name: string;
  readonly isReadOnly: boolean;
  readonly isTarball?: boolean;
}

export interface OrderContext {
  readonly spec: BatchSpec;
  readonly vine: VineOptions;
  readonly jobId: string;
  /** A copy, on this machine, of what every task gets. */
  readonly snapshot?: string;
  /** The script, on this machine, that makes the mirror. */
  readonly mirror?: string;
  readonly packOf: (task?: Task) => Upload | undefined;
}

/** TaskVine and `sh` know no globs like ours, so for them the folder in which one begins stands for it. */
function stemOf(path: string): string {
  const names = path.split('/');
  const first = names.findIndex(isGlob);
  return first === -1 ? path : join(path.startsWith('/') ? '/' : '.', ...names.slice(0, first));
}

/** Whether a command runs in a folder of its own, into which nothing is shipped. */
export const wantsMirror = (task: Task, {spec, vine, snapshot}: OrderContext): boolean =>
  task.work.kind !== 'function' &&
  !vine.isSharedFileSystem &&
  snapshot === undefined &&
  shippedInputs(task).length === 0 &&
  ownFolderOutputs(task, spec.shipping).length > 0;

/** The outputs that TaskVine sends back. The nth arrives under the name n. */
export const returnedOutputs = (task: Task, {vine, spec}: OrderContext): string[] =>
  vine.isSharedFileSystem ? [] : outermost(ownFolderOutputs(task, spec.shipping).map(stemOf));

const exportsOf = (env: Readonly<Record<string, string>>): string[] =>
  Object.entries(env).flatMap(([name, value]) =>
    /^[A-Za-z_]\w*$/.test(name) ? `export ${name}=${shellWord(value)}` : [],
  );

function commonInputs(folder: string | undefined, pack: Upload | undefined, mirror?: string): VineFile[] {
  const shared = {cache: 'workflow', allowsPeers: true, isReadOnly: true} as const;
  return [
    ...(folder === undefined ? [] : [{...shared, path: folder, name: 'launch.sync'}]),
    ...(mirror === undefined ? [] : [{...shared, path: mirror, name: 'launch.mirror'}]),
    ...(pack ? [{...shared, path: showRawPath(pack.source), name: 'launch.env', isTarball: true}] : []),
  ];
}

/** 0 stands for no limit. */
const limitInSeconds = ({timeoutMs = 0}: Task): number => timeoutMs / 1000;

function stepsFor(
  {spec, vine}: OrderContext,
  env: Record<string, string>,
  hasPack: boolean,
  steps: readonly string[],
): string {
  const needsShell = hasPack || vine.initCommand !== undefined;
  // A worker that we started has these already, and with its own host's value.
  const perHost = new Set(spec.hosts.flatMap(({variables = {}}) => Object.keys(variables)));
  const shared = Object.entries({PYTHONUNBUFFERED: '1', ...spec.setup.overrides}).flatMap(([name, value]) =>
    exportsOf({[name]: value}).map(line =>
      perHost.has(name) ? `[ -n "\${${name}+set}" ] || ${line}` : line,
    ),
  );
  return [
    ...(hasPack ? ['activate_environment'] : []),
    ...shared,
    ...exportsOf({...env, LAUNCH_INIT: vine.initCommand ?? ':'}),
    ...steps,
    `become() { ${needsShell ? 'with_activation_scripts' : 'exec'} "$@"; }`,
  ].join('\n');
}

const requirePaths = (paths: readonly string[], kind: string): string[] =>
  paths.map(
    path =>
      `[ -e ${shellWord(path)} ] || { printf %s ${shellWord(`${kind} ${path}`)} >"$sandbox/${MISSING_FILE}"; exit 0; }`,
  );

function commandScript(
  task: Task,
  env: Record<string, string>,
  context: OrderContext,
  words: string,
  ownFolder: readonly string[],
): string {
  const {spec, vine, snapshot, packOf} = context;
  const workdir = shellWord(spec.setup.workdir);
  const isOwn = snapshot !== undefined || hasOwnFiles(task) || spec.shipping.outputs.length > 0;
  const enterOwn = ['enter_own_folder', ...ownFolder.map(shellWord)].join(' ');
  const enter = vine.isSharedFileSystem
    ? `cd ${workdir} || exit 126`
    : isOwn
      ? enterOwn
      : `cd ${workdir} 2>/dev/null || ${enterOwn}`;
  const inPlace = (paths: readonly string[]): string[] =>
    paths.filter(path => vine.isSharedFileSystem || isShared(path));
  const steps = [
    `narrow_masks ${task.needs.devices}`,
    enter,
    ...(task.needs.disk > 0 ? [`limit_disk ${Math.ceil(task.needs.disk / 1024)}`] : []),
    'export PYTHONPATH="$PWD${PYTHONPATH:+:$PYTHONPATH}"',
    ...requirePaths(inPlace(task.inputs.map(({path}) => path)), 'input'),
  ];
  const checks = requirePaths(inPlace(task.outputs.map(stemOf)), 'output');
  return [
    FUNCTIONS,
    `lead_own_group ${limitInSeconds(task)} ${Math.max(spec.graceMs, 1) / 1000} "$1"`,
    `exec >${STREAM_FILES.stdout} 2>${STREAM_FILES.stderr}; : >${MISSING_FILE}; : >${FOLDER_FILE}`,
    stepsFor(context, env, packOf(task) !== undefined, steps),
    // Where nothing has to follow, the task replaces this shell, so that TaskVine sees a signal as one.
    checks.length === 0 ? `become ${words}` : `(become ${words}) || exit`,
    ...checks,
  ].join('\n');
}

/** Under the names of TaskVine's setters. */
function settingsOf({needs, priority, minRunTimeMs, category, work}: Task, {vine}: OrderContext): object {
  const common = {
    priority,
    category: category ?? 'default',
    time_min: minRunTimeMs && Math.ceil(minRunTimeMs / 1000),
  };
  if (work.kind === 'function') return common;
  const inMegabytes = (bytes: number): number | undefined => Math.ceil(bytes / MEGABYTE) || undefined;
  return {
    ...common,
    gpus: needs.devices,
    cores: needs.cores || (vine.autolabel ? undefined : 0),
    memory: inMegabytes(needs.memory),
    // Left unsaid, it would be a share of the worker's disk that the task is killed for passing.
    disk: inMegabytes(needs.disk) ?? 0,
  };
}

/** The task's streams arrive in `returns`, and its outputs in `arrivals`. Both are folders on this machine. */
export function orderTask(
  task: Task,
  attempt: number,
  returns: string,
  context: OrderContext,
  arrivals = returns,
): object {
  const {spec, vine, jobId, snapshot, packOf} = context;
  const {work, index, name} = task;
  const {root} = spec.shipping;
  const env = {...task.env, LAUNCH_JOB_ID: jobId, LAUNCH_TASK: name, LAUNCH_ATTEMPT: String(attempt)};
  const inputs = (vine.isSharedFileSystem ? [] : shippedInputs(task)).map((input): VineFile => ({
    ...input,
    path: resolve(root, input.path),
    name: join('work', placeOfInput(root, input.path)),
    isReadOnly: false,
  }));
  const outputs = returnedOutputs(task, context).map((path, position) => ({
    path: join(arrivals, String(position)),
    name: join('work', path),
  }));
  // TaskVine learns no label from a task whose outputs it misses. Otherwise it is better that it finds none, since it
  // runs a task again if it cannot store what comes.
  const standIns = vine.autolabel ? outputs.map(output => output.name) : [];
  const ownFolder = [attemptName(task, attempt), ...standIns];
  const notes = [{path: join(returns, FOLDER_FILE), name: FOLDER_FILE}];
  const order = {index, settings: settingsOf(task, context), notes};
  if (work.kind === 'function')
    return {
      ...order,
      notes: [...notes, {path: join(returns, ANSWER_FILE), name: ANSWER_FILE}],
      answerPath: join(returns, ANSWER_FILE),
      inputs,
      outputs,
      texts: {'launch.json': JSON.stringify(env), 'launch.own': attemptName(task, attempt)},
      call: [work.target, work.argumentsJson, inputs.length + outputs.length > 0, limitInSeconds(task)],
    };
  const words =
    work.kind === 'shell'
      ? `"$(command -v bash || echo sh)" -c -- ${shellWord(work.text)}`
      : work.argv.map(shellWord).join(' ');
  const own = [...Object.values(STREAM_FILES), MISSING_FILE].map(file => ({
    path: join(returns, file),
    name: file,
  }));
  return {
    ...order,
    inputs: [
      ...commonInputs(snapshot, packOf(task), wantsMirror(task, context) ? context.mirror : undefined),
      ...inputs,
    ],
    outputs: [...own, ...outputs],
    texts: {'launch.sh': commandScript(task, env, context, words, ownFolder)},
  };
}

/** `folder` holds the modules, unless the workers find them in the working folder. */
export function orderLibrary(
  modules: readonly string[],
  folder: string | undefined,
  context: OrderContext,
): object {
  const pack = context.packOf();
  const home = folder === undefined ? shellWord(context.spec.setup.workdir) : '"$sandbox/launch.sync"';
  const steps = [
    `export LAUNCH_LIBRARY_FOLDER=${home}`,
    '[ -d "$LAUNCH_LIBRARY_FOLDER" ] || LAUNCH_LIBRARY_FOLDER=$sandbox',
    // What calls write there must not go with the worker either.
    `[ -z "$LAUNCH_KEEP" ] || [ "\${LAUNCH_LIBRARY_FOLDER#"$sandbox"}" = "$LAUNCH_LIBRARY_FOLDER" ] ||`,
    `  LAUNCH_LIBRARY_FOLDER=$(enter_own_folder ${LIBRARY_FOLDER} && pwd) || exit 126`,
    'export PYTHONPATH="$LAUNCH_LIBRARY_FOLDER${PYTHONPATH:+:$PYTHONPATH}"',
  ];
  const script = [FUNCTIONS, stepsFor(context, {}, pack !== undefined, steps), 'become "$@"'].join('\n');
  return {modules, inputs: commonInputs(folder, pack), texts: {'launch.sh': script}};
}
