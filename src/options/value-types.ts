import {constants} from 'node:fs';
import {dirname, resolve} from 'node:path';
import {split} from 'shlex';
import {expandHosts, splitAtColon} from '../plan/host-names.ts';
import {MAX_HOSTS, MAX_SLOTS} from '../plan/limits.ts';
import type {Selection} from '../plan/selection.ts';
import {FOREVER_MS} from '../protocol/lease.ts';
import type {Caller} from '../system/caller.ts';
import {isPermitted, statOf} from '../system/files/reading.ts';
import {UsageError, messageOf} from '../text/errors.ts';
import {parseNumberList} from '../text/number-list.ts';
import {
  nonEmpty,
  parseChoice,
  parseDuration,
  parseInteger,
  parsePort,
  parsePositiveDuration,
} from '../text/quantities.ts';
import {at} from '../text/text-file.ts';
import {quote} from '../text/wording.ts';

/** `source` names the place that the text came from, for errors. */
type Parse<Value> = (text: string, source: string, caller: Caller) => Value;

/** How an option's text is read, and what a program may give in place of the text. */
export interface ValueType<Value = unknown, Input = unknown> {
  readonly parse: Parse<Value>;
  /** As `typeof` names them. */
  readonly inputTypes: readonly ('string' | 'number' | 'boolean')[];
  /** Never set. It carries the type that the library declares. */
  readonly input?: Input;
  /** Whether this text names a file, and so means something else in another folder. */
  readonly isPath?: (text: string) => boolean;
}

export const fromString = <Value>(parse: Parse<Value>): ValueType<Value, string> => ({
  parse,
  inputTypes: ['string'],
});

const fromNumber = <Value>(parse: Parse<Value>): ValueType<Value, number> => ({
  parse,
  inputTypes: ['number'],
});

const fromEither = <Value>(parse: Parse<Value>): ValueType<Value, number | string> => ({
  parse,
  inputTypes: ['number', 'string'],
});

export const fromPath = <Value>(parse: Parse<Value>, ...keywords: string[]): ValueType<Value, string> => ({
  ...fromString(parse),
  isPath: text => text !== '' && !keywords.includes(text),
});

export const plainText = fromString(nonEmpty);
export const anyText = fromString(text => text);
export const duration = fromEither(parseDuration);
export const positiveDuration = fromEither(parsePositiveDuration);
export const durationOrForever = fromEither((text, source) =>
  text === 'forever' ? FOREVER_MS : parsePositiveDuration(text, `${source}, unless it is "forever",`),
);
export const portNumber = fromNumber(parsePort);

export const integer = (min: number, max = 1_000_000): ValueType<number, number> =>
  fromNumber((text, source) => parseInteger(text, source, min, max));

/** Other tools take a list of devices under the same name. */
export const deviceCount = (max: number): ValueType<number, number> =>
  fromNumber((text, source) => {
    if (/^\d+(,\d*)+$/.test(text))
      throw new UsageError(
        `${source} is how many free devices to take. To name them, use --include HOST:${text}.`,
      );
    return parseInteger(text, source, 1, max);
  });

export const numberList = (max: number): ValueType<number[], number | string> =>
  fromEither((text, source) => parseNumberList(text, source, max));

export const oneOf = <const Choice extends string>(
  choices: readonly Choice[],
): ValueType<Choice, Choice> => ({
  parse: (text, source) => parseChoice(text, source, choices),
  inputTypes: ['string'],
});

/** It stays as it was typed, for messages. */
export const typedPath = fromPath(nonEmpty, '-');

export const nameOrPath: ValueType<string, string> = {...plainText, isPath: text => text.includes('/')};

function parseReadableFile(text: string, source: string, {cwd}: Caller): string {
  const path = resolve(cwd, text);
  if (statOf(path)?.isDirectory() === false && isPermitted(path, constants.R_OK)) return path;
  throw new UsageError(`${source}: there is no readable file at ${path}. Check the path.`);
}

export const readableFile = fromPath(parseReadableFile);

export const readableFileOrNone = fromPath(
  (text, source, caller) => (text === 'none' ? text : parseReadableFile(text, source, caller)),
  'none',
);

export const writableFile = fromPath((text, source, {cwd}) => {
  const path = resolve(cwd, text);
  const file = statOf(path);
  if (!file?.isDirectory() && isPermitted(file ? path : `${dirname(path)}/.`, constants.W_OK)) return path;
  throw new UsageError(`${source}: cannot write ${path}. Name a file in a folder that exists.`);
});

export function parseAddress(text: string, source: string): string {
  const [address, other] = at(source, () => expandHosts(text));
  if (address === undefined || other !== undefined)
    throw new UsageError(`${source} must be one host, not ${quote(text)}.`);
  return address;
}

export const hostAddress = fromString(parseAddress);

/** torchrun's 0 asks for a free port, as no port does here. */
const parseMasterPort = (text: string, source: string): number | undefined =>
  parseInteger(text, source, 0, 65_535) || undefined;

export const masterPort = fromNumber(parseMasterPort);

export const endpoint = fromString((text, source) => {
  const [host, port] = splitAtColon(text);
  return {
    address: parseAddress(host, source),
    port: port === undefined ? undefined : parseMasterPort(port, source),
  };
});

/** What deepspeed's scripts pass for all hosts, or all slots. */
const ALL = '-1';

/** N, or torchrun's MIN:MAX. */
export const nodeRange = fromEither((text, source): {min?: number; max: number} | undefined => {
  if (text === ALL) return undefined;
  const [first = 1, max] = text.split(/:(.*)/, 2).map(part => parseInteger(part, source, 1, MAX_HOSTS));
  if (max === undefined) return {max: first};
  if (first <= max) return {min: first, max};
  throw new UsageError(`${source} must be N or MIN:MAX, with the smaller first, not ${quote(text)}.`);
});

export const slotCount: ValueType<Selection['perNode'], number | 'auto' | 'gpu' | 'npu' | 'xpu' | 'cpu'> = {
  inputTypes: ['number', 'string'],
  parse(text, source) {
    if (text === ALL) return undefined;
    if (text === 'auto' || text === 'gpu' || text === 'xpu' || text === 'cpu') return text;
    if (text === 'npu') return 'gpu';
    if (/^\d+$/.test(text)) return parseInteger(text, source, 1, MAX_SLOTS);
    throw new UsageError(`${source} must be a number, auto, gpu or cpu, not ${quote(text)}.`);
  },
};

const FRAMEWORKS = {
  pytorch: 'pytorch',
  mindspore: 'mindspore',
  tensorflow: 'tensorflow',
  jax: 'jax',
  pt: 'pytorch',
  ms: 'mindspore',
  tf: 'tensorflow',
} as const;
type FrameworkName = keyof typeof FRAMEWORKS;

export const frameworkName: ValueType<(typeof FRAMEWORKS)[FrameworkName], FrameworkName> = {
  inputTypes: ['string'],
  parse: (text, source) => FRAMEWORKS[parseChoice(text, source, Object.keys(FRAMEWORKS) as FrameworkName[])],
};

const PYTHON_MODULE = /^[\p{L}_][\p{L}\p{N}_]*(\.[\p{L}\p{N}_]+)*$/u;

export const pythonModules = fromString((text, source) => {
  const modules = text.split(',').map(name => name.trim());
  if (modules.every(name => PYTHON_MODULE.test(name))) return modules;
  throw new UsageError(`${source} must list Python modules, such as torch,transformers, not ${quote(text)}.`);
});

/** A leading `(?i)` ignores case, as in Python. */
function parsePattern(text: string, source: string): RegExp {
  try {
    return text.startsWith('(?i)') ? new RegExp(text.slice(4), 'i') : new RegExp(text);
  } catch (error) {
    throw new UsageError(
      `${source}: ${messageOf(error)}. Put "\\" before a character that should stand for itself.`,
    );
  }
}

export const regularExpression = fromString(parsePattern);

export const lineTest = fromString((text, source) => {
  const pattern = parsePattern(text, source);
  if (!pattern.test('')) return pattern;
  throw new UsageError(`${source} ${quote(text)} matches any line. Look for a stray "|" or "*".`);
});

const PROGRESS_GROUPS = ['step', 'total', 'loss'];

/** Python's way to name a group is taken too. */
export const progressPattern = fromString((text, source) => {
  const pattern = parsePattern(text.replaceAll('(?P<', '(?<'), source);
  const names = Object.keys(new RegExp(`|${pattern.source}`).exec('')?.groups ?? {});
  const stray = names.find(name => !PROGRESS_GROUPS.includes(name));
  if (stray === undefined && names.some(name => name !== 'total')) return pattern;
  const problem =
    stray === undefined ? 'has no group named step or loss' : `has a group named ${quote(stray)}`;
  throw new UsageError(
    `${source} ${problem}. Its groups may be step, total and loss, as in 'update (?<step>\\d+) cost (?<loss>\\S+)'.`,
  );
});

function splitWords(text: string, source: string, example: string): string[] {
  try {
    return split(text);
  } catch (error) {
    throw new UsageError(`${source}: ${messageOf(error)}. ${example}`);
  }
}

export const commandTemplate = fromString((text, source) => {
  const example = "Write it like 'kubectl exec -i {host} --'.";
  if (!text.includes('{host}')) throw new UsageError(`${source} has no {host} in it. ${example}`);
  return {command: splitWords(text, source, example)};
});

/** `none` takes back what a config file or a job's record says. */
export const containerWords = fromString((text, source) => {
  if (text === 'none') return undefined;
  const example = "Write it like 'apptainer exec --nv image.sif'.";
  const words = splitWords(text, source, example);
  if (!/^[^-=][^=]*$/.test(words[0] ?? ''))
    throw new UsageError(`${source} must start with a program. ${example}`);
  const code = words.find(word => /^(&&|\|\|?|;)$|^(\$[\w{(]|`)/.test(word));
  if (code !== undefined)
    throw new UsageError(
      `${source} is words, and no shell reads ${quote(code)} in it. Let your own shell expand it, in double quotes, or put it in a script that ends with: exec … "$@"`,
    );
  return words;
});

const MAX_KILL_TIME_MS = 3_000_000;

export const killTime = fromEither((text, source) => {
  const ms = parseDuration(text, source);
  if (ms <= MAX_KILL_TIME_MS) return ms;
  throw new UsageError(`${source} must be from 0 to 3000 seconds, not ${quote(text)}.`);
});

export const jobName = fromString((text, source) => {
  if (/^[^\p{C}]{1,100}$/u.test(text) && text !== 'last') return text;
  throw new UsageError(
    `${source} must be 1 to 100 printable characters, and not "last". It is ${quote(text)}.`,
  );
});
