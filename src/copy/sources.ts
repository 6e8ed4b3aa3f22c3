import {accessSync, constants, lstatSync} from 'node:fs';
import {realpath} from 'node:fs/promises';
import {basename, resolve} from 'node:path';
import {PART_PREFIX, quoteRawPath, showRawPath, toRawPath} from '../protocol/files.ts';
import {systemWordsOf} from '../system/files/file-state.ts';
import {onDisk, stampOf, walk, type Found} from '../system/files/tree.ts';
import {Pace} from '../system/pace.ts';
import {UsageError, codeOf, messageOf} from '../text/errors.ts';
import {quote} from '../text/wording.ts';
import {nameOfSource} from './paths.ts';

const MAX_ENTRIES = 2_000_000;

/** Two folders of one name are merged. Of two files, one would be lost. */
function addEntry(tree: Map<string, Found>, entry: Found): void {
  const rival = tree.get(entry.path);
  if (!rival) tree.set(entry.path, entry);
  else if (rival.source !== entry.source && (rival.kind !== 'folder' || entry.kind !== 'folder'))
    throw new UsageError(
      `${showRawPath(rival.source)} and ${showRawPath(entry.source)} would both be copied as ${quoteRawPath(entry.path)}. Copy one of them to another folder.`,
    );
  if (tree.size > MAX_ENTRIES)
    throw new UsageError(`That is over ${MAX_ENTRIES} files. Copy them in parts, or pack them with tar.`);
}

/** All that the sources hold. A link that is named itself is followed. */
export async function listSources(
  sources: readonly string[],
  cwd: string,
  signal: AbortSignal,
): Promise<Found[]> {
  const tree = new Map<string, Found>();
  for (const source of sources) {
    try {
      const real = toRawPath(await realpath(resolve(cwd, source)));
      for await (const entry of walk(real, toRawPath(nameOfSource(source)))) {
        signal.throwIfAborted();
        if (entry.path !== '' && !basename(entry.path).startsWith(PART_PREFIX)) addEntry(tree, entry);
      }
    } catch (error) {
      if (codeOf(error) === undefined) throw error;
      throw new UsageError(`Cannot copy ${quote(source)}: ${messageOf(error)}.`);
    }
  }
  return [...tree.values()];
}

function findFault({kind, source, stamp}: Found): string | undefined {
  if (kind === 'folder') return undefined;
  try {
    if (stampOf(lstatSync(onDisk(source))) !== stamp) return 'it changed meanwhile. Run the command again';
    if (kind === 'file') accessSync(onDisk(source), constants.R_OK);
    return undefined;
  } catch (error) {
    return `it cannot be read on this machine: ${systemWordsOf(error)}`;
  }
}

/** The entries that cannot be sent as they were listed, each with the words for that. */
export async function findUnfit(entries: readonly Found[]): Promise<Map<Found, string>> {
  const pace = new Pace();
  const unfit = new Map<Found, string>();
  for (const entry of entries) {
    if (pace.isDue) await pace.rest();
    const fault = findFault(entry);
    if (fault !== undefined) unfit.set(entry, `${quoteRawPath(entry.path)} was not copied, as ${fault}.`);
  }
  return unfit;
}
