import fc from 'fast-check';
import {expect, test} from 'vitest';
import {optionsOf} from '../../src/cli/commands.ts';
import {parseCommandLine} from '../../src/cli/parse.ts';

const parse = (...words: string[]) => parseCommandLine(words, optionsOf('run'), true);

const word = fc.oneof(
  fc.string({unit: 'binary'}),
  fc.constantFrom(
    '--',
    '-',
    '--help',
    '-m',
    '--hostfile',
    '007',
    '1e3',
    '"a b"',
    "'a'",
    'true',
    '',
    '--no-x',
    '__proto__',
  ),
);

test('every word after the script is left as it is', () => {
  fc.assert(
    fc.property(fc.array(word), words => {
      expect(parse('--grace', '1', '-q', 'train.py', ...words)).toEqual({
        options: {grace: ['1'], quiet: ['true']},
        words: ['train.py', ...words],
      });
    }),
  );
});

test("an option's value is left as it is, in each spelling", () => {
  fc.assert(
    fc.property(word, fc.constantFrom('--log-dir', '--log_dir'), (value, flag) => {
      const expected = {options: {'log-dir': [value]}, words: ['train.py']};
      expect(parse(`${flag}=${value}`, 'train.py')).toEqual(expected);
      if (!/^-\D/.test(value)) expect(parse(flag, value, 'train.py')).toEqual(expected);
    }),
    {numRuns: 1000},
  );
});

test.each([
  [['--hostf', 'x'], 'Did you mean --hostfile?'],
  [['--grace'], '--grace needs a value'],
  [['--name', '--quiet'], '--name needs a value'],
  [['--quiet=1'], 'takes no value'],
])('%j is refused', (words, message) => {
  expect(() => parse(...words)).toThrow(message);
});
