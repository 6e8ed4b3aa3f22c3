import type {Expansion} from '../protocol/calls.ts';
import {HostError} from '../text/errors.ts';
import type {Environment} from '../text/variables.ts';
import {MAX_VARIABLE_BYTES} from './limits.ts';

// DeepSpeed hands the values of .deepspeed_env to each host's shell. We expand the same references, with no shell.

type Parts = Expansion['parts'];

const REFERENCE = /(\\\$|\$[A-Za-z_]\w*|\$\{[A-Za-z_]\w*\}|^~(?=[/:]|$))/;

function toPart(token: string): Parts[number] {
  if (token === '\\$') return '$';
  return {variable: token === '~' ? 'HOME' : token.replace(/[${}]/g, '')};
}

/** A value, as literal texts and the variables between them. */
export const splitAtReferences = (value: string): Parts =>
  value.split(REFERENCE).map((piece, index) => (index % 2 === 0 ? piece : toPart(piece)));

export const referencesIn = (parts: Parts): string[] =>
  parts.flatMap(part => (typeof part === 'string' ? [] : part.variable));

/** Whether a shell would do more with the value than put in variables. */
export const needsShell = (value: string): boolean =>
  /\$[({]|`/.test(
    value
      .split(REFERENCE)
      .filter((_, index) => index % 2 === 0)
      .join(' '),
  );

interface Expanded {
  readonly values: Record<string, string>;
  /** These refer to a variable that is not set, which counts as empty. Adding to an unset list is no such case. */
  readonly incomplete: readonly string[];
}

/** Each line sees those before it. */
export function expandLines(lines: readonly Expansion[], environment: Environment): Expanded {
  const known = new Map(Object.entries(environment));
  const values = new Map<string, string>();
  const incomplete = new Set<string>();
  for (const {name, parts} of lines) {
    if (referencesIn(parts).some(other => other !== name && known.get(other) === undefined))
      incomplete.add(name);
    const texts = parts.map(part => (typeof part === 'string' ? part : (known.get(part.variable) ?? '')));
    if (texts.reduce((bytes, text) => bytes + Buffer.byteLength(text), name.length) > MAX_VARIABLE_BYTES)
      throw new HostError(
        `${name} expands to over 128K, the most that a variable can hold. Pass it in a file.`,
      );
    const value = texts.join('');
    known.set(name, value);
    values.set(name, value);
  }
  return {values: Object.fromEntries(values), incomplete: [...incomplete]};
}
