import {UsageError} from '../../text/errors.ts';
import {quote} from '../../text/wording.ts';
import type {YamlValue} from '../../text/yaml-file.ts';

type Scalar = Extract<YamlValue, {kind: 'text'}>;

/** One value for each key of a matrix. */
export type Combination = ReadonlyMap<string, Scalar>;

export const PLACEHOLDER = /(?<!\$)\{([^{}]*)\}/g;

function readAxis(key: string, axis: YamlValue): Scalar[] {
  const values = axis.kind === 'list' ? axis.items : [axis];
  const scalars = values.filter(value => value.kind === 'text');
  if (scalars.length > 0 && scalars.length === values.length && (axis.kind !== 'text' || axis.text !== ''))
    return scalars;
  throw new UsageError(
    `${axis.place}: the matrix key ${quote(key)} must list one or more plain values, such as [1e-3, 3e-4].`,
  );
}

/** The last key changes fastest. With no matrix there is one combination, of nothing. */
export function expandMatrix(
  matrix: YamlValue | undefined,
  checkCount: (count: number) => void,
): Combination[] {
  if (matrix && matrix.kind !== 'map')
    throw new UsageError(
      `${matrix.place}: matrix must give each key its values, such as {lr: [1e-3, 3e-4]}.`,
    );
  const axes = [...(matrix?.entries ?? [])].map(([key, axis]) => [key, readAxis(key, axis)] as const);
  checkCount(axes.reduce((count, [, values]) => count * values.length, 1));
  return axes.reduce<Combination[]>(
    (partial, [key, values]) =>
      partial.flatMap(chosen => values.map(value => new Map(chosen).set(key, value))),
    [new Map()],
  );
}

/** A value is never searched for placeholders of its own. */
export const fillIn = (text: string, values: Combination): string =>
  text.replace(PLACEHOLDER, (whole, key: string) => values.get(key)?.text ?? whole);

const JSON_LITERAL = /^(true|false|null|-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?)$/;

/** JSON text, in which numbers keep their spelling. A value that is only `{key}` has the type of the matrix's value. */
export function toJson(value: YamlValue, values: Combination): string {
  if (value.kind === 'list') return `[${value.items.map(item => toJson(item, values)).join()}]`;
  if (value.kind === 'map')
    return `{${[...value.entries].map(([key, item]) => `${JSON.stringify(key)}:${toJson(item, values)}`).join()}}`;
  const chosen = /^\{.*\}$/.test(value.text) ? values.get(value.text.slice(1, -1)) : undefined;
  if (chosen) return toJson(chosen, new Map());
  return value.isPlain && JSON_LITERAL.test(value.text)
    ? value.text
    : JSON.stringify(fillIn(value.text, values));
}
