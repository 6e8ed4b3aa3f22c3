import {constants} from 'node:fs';
import {resolve} from 'node:path';
import {UsageError} from '../input/errors.ts';
import {nonEmpty, parseSize} from '../input/quantities.ts';
import {cachePlaces} from '../os/cache-folder.ts';
import {isPermitted, statOf} from '../os/programs.ts';
import {OUTPUTS_FOLDER, parseOutputPath} from '../staging/output-paths.ts';
import type {Shipping} from '../staging/shipping.ts';
import {storeHome} from '../store/paths.ts';
import type {Given} from './given.ts';

const DEFAULT_SYNC_LIMIT_BYTES = 2 * 1024 ** 3;

export function readShipping(given: Given, root: string): Shipping {
  const here = resolve(root, given.has('workdir') ? process.cwd() : '.');
  const parseInput = (text: string, source: string): string => {
    const path = resolve(here, nonEmpty(text, source));
    if (statOf(path)) return path;
    throw new UsageError(`${source}: there is no ${path}. Check the path.`);
  };
  if (
    given.has('output') &&
    !isPermitted(statOf(OUTPUTS_FOLDER) ? `${OUTPUTS_FOLDER}/.` : '.', constants.W_OK)
  )
    throw new UsageError(
      `Outputs come back to ${resolve(OUTPUTS_FOLDER)}, which cannot be written. Run from another folder.`,
    );
  return {
    root,
    syncs: given.has('sync'),
    syncLimitBytes: given.value('sync-limit', parseSize) ?? DEFAULT_SYNC_LIMIT_BYTES,
    skipped: [OUTPUTS_FOLDER, storeHome(), cachePlaces(), given.text('log-dir') ?? []]
      .flat()
      .map(path => resolve(here, path)),
    inputs: given.all('input', parseInput),
    outputs: given.all('output', parseOutputPath),
    envPack: given.text('env-pack'),
  };
}
