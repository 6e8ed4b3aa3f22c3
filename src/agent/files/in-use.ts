import {existsSync, mkdirSync, rmSync, writeFile, writeFileSync} from 'node:fs';
import {dirname, join, relative} from 'node:path';
import * as v from 'valibot';
import {uniqueName} from '../../system/files/cache-folder.ts';
import {namesIn, readIfPossible, statOf} from '../../system/files/reading.ts';
import {namespaceId} from '../../system/network/addresses.ts';
import {isRunning, readProcess, systemProcesses} from '../../system/processes/table.ts';
import {ignore, type Cancel} from '../../system/promises.ts';

// Each agent that uses a cache has a folder in its register, with an empty file for each thing that it uses. The marks
// count for as long as the agent lives. Hosts that share a home cannot see its process, and go by its pulse.

const REGISTER = 'in-use';
const PULSE = '.pulse';
const PULSE_INTERVAL_MS = 10_000;
/** Well over the minute for which an NFS client may cache a file's time. */
const PULSE_TIMEOUT_MS = 180_000;

const Owner = v.pipe(
  v.string(),
  v.parseJson(),
  v.object({processSpace: v.string(), pid: v.number(), startTime: v.number()}),
);

const OWN_NAME = uniqueName();
/** This agent's folder in each register, and the timer of its pulse. */
const ownFolders = new Map<string, NodeJS.Timeout>();

const describeSelf = (): string =>
  JSON.stringify({
    processSpace: namespaceId('pid'),
    pid: process.pid,
    startTime: readProcess(process.pid)?.startTime ?? 0,
  });

const markName = (cache: string, path: string): string => encodeURIComponent(relative(cache, path));

function enrol(cache: string): string {
  const folder = join(cache, REGISTER, OWN_NAME);
  if (ownFolders.has(folder) && existsSync(folder)) return folder;
  const self = describeSelf();
  mkdirSync(folder, {recursive: true});
  writeFileSync(join(folder, PULSE), self);
  clearInterval(ownFolders.get(folder));
  // Written over in place, which a full disk allows, and which has the server stamp the time.
  const beat = (): void => writeFile(join(folder, PULSE), self, {flag: 'r+'}, ignore);
  ownFolders.set(folder, setInterval(beat, PULSE_INTERVAL_MS).unref());
  return folder;
}

/** Keeps `clean` and the cache's bound away from a path of the cache, until this is taken back or the agent ends. */
export function markInUse(cache: string, path: string): Cancel {
  const mark = join(enrol(cache), `@${markName(cache, path)}`);
  writeFileSync(mark, '');
  return () => rmSync(mark, {force: true});
}

export function unmarkAll(): void {
  for (const [folder, timer] of ownFolders) {
    clearInterval(timer);
    rmSync(folder, {recursive: true, force: true});
  }
  ownFolders.clear();
}

/** By the clock that stamps the files, which on NFS is the server's. */
function fileSystemNow(register: string): number {
  const probe = join(register, `.clock-${OWN_NAME}`);
  try {
    writeFileSync(probe, '');
    return statOf(probe)?.mtimeMs ?? Date.now();
  } catch {
    return Date.now();
  } finally {
    rmSync(probe, {force: true});
  }
}

function isAlive(folder: string): boolean {
  const owner = v.safeParse(Owner, readIfPossible(join(folder, PULSE)));
  if (owner.success && owner.output.processSpace === namespaceId('pid'))
    return isRunning(owner.output, systemProcesses);
  const beatAt = (statOf(join(folder, PULSE)) ?? statOf(folder))?.mtimeMs ?? 0;
  return fileSystemNow(dirname(folder)) - beatAt < PULSE_TIMEOUT_MS;
}

const visibleNamesIn = (folder: string): string[] => namesIn(folder).filter(name => !name.startsWith('.'));

const otherAgents = (cache: string): string[] =>
  visibleNamesIn(join(cache, REGISTER))
    .filter(name => name !== OWN_NAME)
    .map(name => join(cache, REGISTER, name));

function cacheOf(path: string): string | undefined {
  const parent = dirname(path);
  if (parent === path) return undefined;
  return existsSync(join(parent, REGISTER)) ? parent : cacheOf(parent);
}

export function isUsedByAnother(path: string): boolean {
  const cache = cacheOf(path);
  if (cache === undefined) return false;
  return otherAgents(cache).some(
    agent => existsSync(join(agent, `@${markName(cache, path)}`)) && isAlive(agent),
  );
}

/** By any agent, this one included. */
export function isInUse(path: string): boolean {
  const cache = cacheOf(path);
  if (cache === undefined) return false;
  return existsSync(join(cache, REGISTER, OWN_NAME, `@${markName(cache, path)}`)) || isUsedByAnother(path);
}

/** All that other agents use, as paths within the cache. */
export const listUsedByOthers = (cache: string): string[] =>
  otherAgents(cache)
    .filter(isAlive)
    .flatMap(visibleNamesIn)
    .map(mark => decodeURIComponent(mark.slice(1)));

/** Strikes out the agents that were killed. */
export function tidyRegister(cache: string): void {
  for (const agent of otherAgents(cache)) if (!isAlive(agent)) rmSync(agent, {recursive: true, force: true});
}
