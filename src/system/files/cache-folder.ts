import {chmodSync, constants, lstatSync, mkdirSync, readlinkSync, statSync, symlinkSync} from 'node:fs';
import {join, resolve} from 'node:path';
import {HostError} from '../../text/errors.ts';
import type {Environment} from '../../text/variables.ts';
import {homeOf} from '../caller.ts';
import {attempt} from './attempt.ts';
import {isPermitted} from './reading.ts';
import {ancestorsOf} from './tree.ts';

/** The same two places in which receive-node.sh keeps a Node. */
export const cachePlaces = (env: Environment): string[] => [
  resolve(env.XDG_CACHE_HOME || join(homeOf(env), '.cache'), 'launch'),
  resolve(env.TMPDIR || '/tmp', `launch-cache-${process.getuid?.() ?? 0}`),
];

/** What is in a cache gets run, so it must be no one else's folder, nor a link that someone planted in /tmp. */
export function isOwnFolder(path: string): boolean {
  try {
    const link = lstatSync(path);
    // A link of the user's own is how people move a cache to a larger disk.
    const stats = link.isSymbolicLink() && link.uid === process.getuid?.() ? statSync(path) : link;
    return stats.isDirectory() && stats.uid === process.getuid?.() && isPermitted(path, constants.W_OK);
  } catch {
    return false;
  }
}

/** Returns whether the place can serve as a cache. */
export function openCache(place: string): boolean {
  // One at a time, since Node's recursive mkdir never returns under /proc.
  for (const folder of [...ancestorsOf(place), place]) attempt(() => mkdirSync(folder, {mode: 0o700}));
  return isOwnFolder(place) && attempt(() => chmodSync(place, 0o700));
}

export function findCacheFolder(env: Environment): string {
  const place = cachePlaces(env).find(openCache);
  if (place !== undefined) return place;
  throw new HostError(`neither ${cachePlaces(env).join(' nor ')} can be written. Set XDG_CACHE_HOME there.`);
}

export const uniqueName = (): string => `${process.pid}-${Math.random().toString(36).slice(2)}`;

/** The same on all hosts that share this cache. A link holds it, since a link appears whole and only once. */
export function identifyCache(folder: string): string {
  try {
    symlinkSync(uniqueName(), join(folder, 'id'));
  } catch {
    // It has one already.
  }
  return readlinkSync(join(folder, 'id'));
}
