import {resolve} from 'node:path';
import type {Options} from '../options/options.ts';
import type {OptionName} from '../options/table.ts';
import type {Caller} from '../system/caller.ts';
import {statOf} from '../system/files/reading.ts';
import {withoutValue} from '../text/variables.ts';

/** A script is unlikely to have these of its own. Many have --num-nodes or --output. */
const OURS_ALONE: readonly OptionName[] = [
  'hostfile',
  'nproc-per-node',
  'max-restarts',
  'hang-timeout',
  'env-pack',
  'container-command',
  'wait-for-devices',
  'stdin-rank',
  'outlive',
  'detach',
];

/** A note on the first word after the script that looks meant for us. */
export function findLateOption(
  [script = '', ...words]: readonly string[],
  options: Options,
  {cwd}: Caller,
): string | undefined {
  const isLate = (flag: string, index: number): boolean => {
    const name =
      flag === '-H' && statOf(resolve(cwd, words[index + 1] ?? ''))?.isFile()
        ? 'hostfile'
        : OURS_ALONE.find(ours => `--${ours}` === flag.replaceAll('_', '-'));
    return name !== undefined && !options.has(name) && !(name === 'hostfile' && options.has('host'));
  };
  const late = words.map(withoutValue).find(isLate);
  return (
    late && `${late} comes after ${script}, so the script gets it. If it is meant for launch, put it first.`
  );
}
