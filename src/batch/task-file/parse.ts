import {createHash} from 'node:crypto';
import {checkVariable, parseEnvOption} from '../../plan/env-file.ts';
import {MAX_RETRIES, MAX_SLOTS} from '../../plan/limits.ts';
import {parseOutputPath} from '../../shipping/output-paths.ts';
import {UsageError} from '../../text/errors.ts';
import {
  isOn,
  nonEmpty,
  parseChoice,
  parseInteger,
  parsePositiveDuration,
  parseSize,
} from '../../text/quantities.ts';
import {at, type TextFile} from '../../text/text-file.ts';
import {quote} from '../../text/wording.ts';
import type {YamlValue} from '../../text/yaml-file.ts';
import {CACHE_LEVELS, type Resources, type Task, type TaskInput, type TaskWork} from '../task.ts';
import {Fields} from './fields.ts';
import {readEntries} from './formats.ts';
import {expandMatrix, toJson} from './matrix.ts';
import {fillInShell} from './shell-template.ts';

const MAX_TASKS = 100_000;

const TASK_KEYS = [
  'command',
  'name',
  'matrix',
  'devices',
  'cores',
  'memory',
  'disk',
  'priority',
  'retries',
  'timeout',
  'category',
  'env',
  'env-pack',
  'inputs',
  'outputs',
  'min-run-time',
  'function',
  'args',
  'kwargs',
] as const;
const INPUT_KEYS = ['path', 'cache', 'peer-transfer'] as const;
const FUNCTION = /^[\p{L}_][\p{L}\p{N}_.]*:[\p{L}_][\p{L}\p{N}_.]*$/u;

interface TaskDefaults {
  readonly retries: number;
  /** For the variables that a task names without a value. */
  readonly environment: Readonly<Record<string, string | undefined>>;
}

const asIs = (text: string): string => text;

/** pandas writes 2 as 2.0 once its column has a gap. */
const count =
  (min: number, max: number) =>
  (text: string, what: string): number =>
    parseInteger(text.replace(/\.0+$/, ''), what, min, max);

function parseName(text: string, what: string): string {
  if (/^[^\p{Cc}\p{Cs}]{1,200}$/u.test(text)) return text;
  throw new UsageError(`${what} must be 1 to 200 printable characters, not ${quote(text)}.`);
}

function parsePriority(text: string, what: string): number {
  if (/^[+-]?\d{1,9}(\.\d+)?(e[+-]?\d{1,2})?$/i.test(text)) return Number(text);
  throw new UsageError(`${what} must be a number, not ${quote(text)}. Higher ones run first.`);
}

function parseCategory(text: string, what: string): string {
  if (/^[\w.:=+-]{1,100}$/.test(text)) return text;
  throw new UsageError(`${what} must be one word of letters, digits, "." and "-", not ${quote(text)}.`);
}

function readFunction(fields: Fields, target: string, place: string): TaskWork {
  if (!FUNCTION.test(target))
    throw new UsageError(
      `${place}: function must be MODULE:NAME, such as train:score, not ${quote(target)}.`,
    );
  const args = fields.get('args');
  const kwargs = fields.get('kwargs');
  if (kwargs && (kwargs.kind !== 'map' || args?.kind === 'map'))
    throw new UsageError(`${kwargs.place}: give args as a list, and kwargs as a map of names to values.`);
  const positional = args?.kind === 'map' ? [] : fields.items('args');
  const named = args?.kind === 'map' ? args : kwargs;
  const json = (value: YamlValue): string => toJson(value, fields.values);
  return {
    kind: 'function',
    target,
    argumentsJson: `[[${positional.map(json).join()}],${named ? json(named) : '{}'}]`,
  };
}

function readWork(fields: Fields, place: string): {work: TaskWork; env?: Record<string, string>} {
  const command = fields.get('command');
  const target = fields.value('function', nonEmpty);
  if (target !== undefined && !command) return {work: readFunction(fields, target, place)};
  if (target !== undefined || !command)
    throw new UsageError(`${place}: a task needs a command or a function${command ? ', and not both' : ''}.`);
  const stray = fields.get('args') ?? fields.get('kwargs');
  if (stray)
    throw new UsageError(
      `${stray.place}: args and kwargs go with a function. Put a command's arguments in its list.`,
    );
  const argv = fields.items('command').map(word => fields.parse(word, 'command', asIs));
  if ((argv[0] ?? '').trim() === '')
    throw new UsageError(`${command.place}: command is empty. Name what to run.`);
  if (command.kind !== 'text') return {work: {kind: 'command', argv}};
  const {text, env} = at(command.place, () => fillInShell(command.text, fields.values));
  return {work: {kind: 'shell', text}, env};
}

/** A map of names to values, or a list in the form of `--env`. */
function readEnv(fields: Fields, {environment}: TaskDefaults): Record<string, string> {
  const env = fields.get('env');
  const assignments =
    env?.kind === 'map'
      ? [...env.entries].map(([name, value]) =>
          fields.parse(value, 'env', (text, what) => at(what, () => checkVariable(name, text))),
        )
      : fields
          .items('env')
          .map(item => fields.parse(item, 'env', (text, what) => parseEnvOption(text, environment, what)));
  return Object.fromEntries(assignments);
}

function readInput(item: YamlValue, task: Fields): TaskInput {
  const fields = new Fields(item, INPUT_KEYS, task.values);
  const path = fields.value('path', nonEmpty);
  if (path === undefined) throw new UsageError(`${item.place}: an input needs a path.`);
  return {
    path,
    cache: fields.value('cache', (text, what) => parseChoice(text, what, CACHE_LEVELS)) ?? 'workflow',
    allowsPeers: fields.value('peer-transfer', isOn) ?? true,
  };
}

function readNeeds(fields: Fields, {kind}: TaskWork): Resources {
  const devices = fields.value('devices', count(0, MAX_SLOTS)) ?? (kind === 'function' ? 0 : 1);
  // Slots limit the tasks that take one. Without a core each, nothing would limit the others.
  const cores = fields.value('cores', count(1, 65_536)) ?? (devices === 0 ? 1 : 0);
  return {
    devices,
    cores,
    memory: fields.value('memory', parseSize) ?? 0,
    disk: fields.value('disk', parseSize) ?? 0,
  };
}

function readTask(fields: Fields, place: string, index: number, defaults: TaskDefaults): Task {
  const {work, env} = readWork(fields, place);
  const name = fields.value('name', parseName);
  const matrix = [...fields.values].map(([key, {text}]) => [key, text] as const);
  // A task with no name of its own keeps its key when lines are added above it. No value of a variable goes in.
  const identity = [name, work, matrix.map(([, text]) => text)];
  return {
    index,
    place,
    work,
    name: name ?? `task-${index + 1}`,
    ...(matrix.length > 0 && {matrix: Object.fromEntries(matrix)}),
    key: createHash('sha256').update(JSON.stringify(identity)).digest('base64url').slice(0, 16),
    needs: readNeeds(fields, work),
    priority: fields.value('priority', parsePriority) ?? 0,
    retries: fields.value('retries', count(0, MAX_RETRIES)) ?? defaults.retries,
    timeoutMs: fields.value('timeout', parsePositiveDuration),
    minRunTimeMs: fields.value('min-run-time', parsePositiveDuration),
    category: fields.value('category', parseCategory),
    env: {...readEnv(fields, defaults), ...env},
    envPack: fields.value('env-pack', nonEmpty),
    inputs: fields.items('inputs').map(item => readInput(item, fields)),
    outputs: fields.items('outputs').map(item => fields.parse(item, 'An output', parseOutputPath)),
  };
}

/** Refuses a name that repeats, and tells apart the tasks that are otherwise the same. */
function distinguish(tasks: readonly Task[]): Task[] {
  const places = new Map<string, string>();
  const repeats = new Map<string, number>();
  return tasks.map(task => {
    const {name, key, place} = task;
    const earlier = places.get(name);
    if (earlier !== undefined) {
      const fix =
        earlier === place
          ? 'Put each key of the matrix in the name, as in "lr-{lr}".'
          : `It is used at ${earlier} too. Rename one.`;
      throw new UsageError(`${place}: duplicate name ${quote(name)}. ${fix}`);
    }
    places.set(name, place);
    const seen = repeats.get(key) ?? 0;
    repeats.set(key, seen + 1);
    return seen === 0 ? task : {...task, key: `${key}.${seen}`};
  });
}

/** Checks the whole file, and expands its matrices. */
export function parseTaskFile(file: TextFile, defaults: TaskDefaults): Task[] {
  const tasks: Task[] = [];
  for (const entry of readEntries(file)) {
    const combinations = expandMatrix(new Fields(entry, TASK_KEYS).get('matrix'), size => {
      if (tasks.length + size > MAX_TASKS)
        throw new UsageError(
          `${entry.place}: this makes more than ${MAX_TASKS} tasks, which is the limit. Split the batch.`,
        );
    });
    for (const values of combinations)
      tasks.push(readTask(new Fields(entry, TASK_KEYS, values), entry.place, tasks.length, defaults));
  }
  if (tasks.length === 0)
    throw new UsageError(
      `${file.name} lists no tasks. Write one shell command a line, or a YAML list under "tasks:".`,
    );
  return distinguish(tasks);
}
