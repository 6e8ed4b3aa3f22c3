export type Environment = Readonly<Record<string, string | undefined>>;

export const definedVariables = (
  environment: Readonly<Record<string, string | null | undefined>>,
): Record<string, string> =>
  Object.fromEntries(
    Object.entries(environment).filter((entry): entry is [string, string] => typeof entry[1] === 'string'),
  );

/** `NAME=VALUE` words, as `env -0` and /proc have them. Any other word is passed over. */
export const parseAssignments = (words: readonly string[]): Record<string, string> =>
  Object.fromEntries(
    words.filter(word => word.includes('=')).map(word => word.split(/=(.*)/s, 2) as [string, string]),
  );

/** Of `NAME=VALUE`, or of `--option=VALUE`. */
export const withoutValue = (word: string): string => word.replace(/=.*/s, '');
