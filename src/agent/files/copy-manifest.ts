import {mkdirSync, renameSync, rmSync, statSync, utimesSync, writeFileSync} from 'node:fs';
import {dirname} from 'node:path';
import {setTimeout} from 'node:timers/promises';
import type {ShippedEntry} from '../../protocol/files.ts';
import {readSealedJson, sealJson} from '../../system/files/sealed-json.ts';
import {manifestPathOf} from './cache-layout.ts';

/** FAT has the coarsest clock, with a tick of two seconds. */
const LONGEST_TICK_MS = 2500;

/** An entry as it was put into a tree. A file or link is still the shipped one for as long as it has this stamp. */
export type Placed = ShippedEntry & {readonly stamp?: string};
export type Manifest = readonly Placed[];

/** The manifest has this name while the shipped files are taken out of a copy, which is then no longer whole. */
export const partialManifestPathOf = (folder: string): string => `${manifestPathOf(folder)}+partial`;

/** A literal of one shape for each kind, as a spread of tens of thousands of entries is slow. */
export function withStamp(entry: ShippedEntry, stamp: string): Placed {
  if (entry.kind !== 'file') return {...entry, stamp};
  const {kind, path, mode, size, modifiedMs, hash} = entry;
  return {kind, path, mode, size, modifiedMs, hash, stamp};
}

const readEntries = (path: string): Manifest | undefined => readSealedJson(path) as Manifest | undefined;

/** One that is lost or damaged lists nothing, so that all in its folder counts as made. */
export const readManifest = (folder: string): Manifest =>
  readEntries(manifestPathOf(folder)) ?? readEntries(partialManifestPathOf(folder)) ?? [];

export function writeManifest(folder: string, manifest: Manifest): void {
  const path = manifestPathOf(folder);
  mkdirSync(dirname(path), {recursive: true});
  writeFileSync(path, sealJson(manifest));
}

export const moveManifest = (from: string, to: string): void =>
  renameSync(manifestPathOf(from), manifestPathOf(to));

export function removeManifest(folder: string): void {
  rmSync(manifestPathOf(folder), {force: true});
  rmSync(partialManifestPathOf(folder), {force: true});
}

/** Waits for the file system's clock to move on, so that any write from now on changes a file's stamp. */
export async function awaitNextTick(folder: string): Promise<void> {
  const path = manifestPathOf(folder);
  const readClock = (): number => {
    utimesSync(path, new Date(), new Date());
    return statSync(path).ctimeMs;
  };
  const start = readClock();
  for (let waitMs = 1; readClock() <= start && waitMs < LONGEST_TICK_MS; waitMs *= 2)
    await setTimeout(waitMs);
}
