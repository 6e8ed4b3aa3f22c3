import {UsageError} from '../text/errors.ts';
import {at, type TextFile} from '../text/text-file.ts';
import type {Environment} from '../text/variables.ts';
import {quote} from '../text/wording.ts';
import {MAX_VARIABLE_BYTES} from './limits.ts';

// No message here quotes a whole line or a value: either may be a secret.

type Variable = readonly [name: string, value: string];

const NAME = /^[A-Za-z_][\w.-]*$/;

export function checkVariable(name: string, value: string): Variable {
  if (!NAME.test(name)) {
    throw new UsageError('What stands before "=" is not a variable name. Use letters, digits and "_".');
  }
  if (Buffer.byteLength(name + value) > MAX_VARIABLE_BYTES) {
    throw new UsageError(`${name} is over 128K, the most that a variable can hold. Pass it in a file.`);
  }
  return [name, value];
}

/** `K=V`, or `K` to take the value from the launcher's environment. */
export function parseEnvOption(text: string, environment: Environment, what = '--env'): Variable {
  const [name = '', given] = text.split(/=(.*)/s, 2);
  const value = given ?? (Object.hasOwn(environment, name) ? environment[name] : undefined);
  if (value === undefined && NAME.test(name)) {
    throw new UsageError(
      `${what} ${name}: ${name} is not set here. Export it first, or write ${name}=VALUE.`,
    );
  }
  return at(what, () => checkVariable(name, value ?? ''));
}

/** One pair of quotes around a value goes, and so does a comment after it. */
export function unquote(name: string, text: string): string {
  const value = withoutQuotes(name, text);
  if (value.includes('\uFFFD'))
    throw new UsageError(`The value of ${quote(name)} is not UTF-8. Save the file as UTF-8.`);
  return value;
}

/** The first quote that ends the line, or has only a comment after it, closes the value. */
const QUOTED = /^(["'])(.*?)\1(?:\s+#.*)?$/s;

function withoutQuotes(name: string, text: string): string {
  const [, , quoted] = QUOTED.exec(text) ?? [];
  if (quoted !== undefined) return quoted;
  if (/^("[^"]*|'[^']*)$/.test(text)) {
    throw new UsageError(
      `The quote that opens the value of ${name} is not closed. A value must fit on one line.`,
    );
  }
  return text.replace(/\s+#.*/s, '').trim();
}

/** One `NAME=VALUE` line of a file. */
export interface EnvLine {
  readonly name: string;
  readonly value: string;
  readonly isSingleQuoted: boolean;
  /** Why the value may not be what its writer meant, with the fix. */
  readonly doubt?: string;
  readonly file: string;
  readonly number: number;
}

function findDoubt(line: string, text: string, value: string): string | undefined {
  if (QUOTED.test(text)) return undefined;
  if (/^[“”‘’„]/.test(value)) return 'keeps its curly quotes, as from a web page. Retype them.';
  if (/^["']|^[^{[]*"\$/.test(value))
    return 'keeps its quotes, since they are not around the whole value. Put one pair around all of it.';
  if (/^export\s/.test(line) && /\s[A-Za-z_]\w*=/.test(value))
    return 'takes the rest of the line as its value. Give each variable a line of its own, or quote the value.';
  return undefined;
}

function parseLine(line: string): Omit<EnvLine, 'file' | 'number'> {
  const [left = '', right] = line.replace(/^export\s+/, '').split(/=(.*)/s, 2);
  if (right === undefined)
    throw new UsageError('This line has no "=". Write NAME=VALUE, or start a comment with "#".');
  const name = left.trim();
  // What is no name may be part of a secret, and the messages about a value quote its name.
  checkVariable(name, '');
  const text = /^\s+#/.test(right) ? '' : right.trim();
  const [, value] = checkVariable(name, unquote(name, text));
  return {name, value, isSingleQuoted: text.startsWith("'"), doubt: findDoubt(line, text, value)};
}

/** Nothing is expanded. */
export const parseEnvLines = ({name: file, text}: TextFile): EnvLine[] =>
  text.split('\n').flatMap((raw, index) => {
    const line = raw.trim();
    if (line === '' || line.startsWith('#')) return [];
    return {...at(`${file}:${index + 1}`, () => parseLine(line)), file, number: index + 1};
  });
