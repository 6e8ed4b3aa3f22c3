import {expect, test} from 'vitest';
import {formatTable} from '../../src/console/table.ts';

const ROWS = [
  ['TASK', 'STATE', ''],
  ['训练', 'failed', 'it ran past its timeout of 1h'],
  ['b', 'failed', 'oom'],
];

test.for([
  [Infinity, ['训练  failed  it ran past its timeout of 1h']],
  [30, ['训练  failed  it ran past its…']],
  [20, ['训练  failed', '  it ran past its t…']],
] as const)('the last column is kept within a width of %d', ([width, lines]) => {
  expect(formatTable(ROWS, width).split('\n')).toEqual(['TASK  STATE', ...lines, 'b     failed  oom']);
});
