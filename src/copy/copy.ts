import {mkdir, rm, writeFile} from 'node:fs/promises';
import {join, resolve} from 'node:path';
import pLimit from 'p-limit';
import type {PoolHost} from '../hosts/host-keeper.ts';
import type {HostPool} from '../hosts/pool.ts';
import type {HostProblem} from '../plan/host-problems.ts';
import {PART_PREFIX} from '../protocol/files.ts';
import {BARE_SETUP, runOnHosts} from '../run/lifecycle.ts';
import type {Run} from '../run/run.ts';
import {callsTo, type HostCall} from '../shipping/host-calls.ts';
import {Transfers} from '../shipping/transfers.ts';
import {ignore, unlessAborted} from '../system/promises.ts';
import {HostError, UsageError, codeOf, messageOf} from '../text/errors.ts';
import {copyFromHost} from './from-host.ts';
import {listSources} from './sources.ts';
import type {CopySpec, HostCopy} from './spec.ts';
import {copyToHost} from './to-host.ts';

export interface CopyResult {
  /** In the order of the hosts. */
  readonly copies: readonly (HostCopy & {readonly host: string})[];
  /** The hosts that could not be reached, or failed on the way. */
  readonly failures: readonly HostProblem[];
}

type CopyOne = (call: HostCall, host: string) => Promise<HostCopy>;

/** Each host begins as soon as it has answered, so one that is down holds no other back. */
async function copyOnEach(run: Run, spec: CopySpec, pool: HostPool, copyOne: CopyOne): Promise<CopyResult> {
  const {stopping} = run.controls;
  const limit = pLimit(spec.connection.fanout);
  const begun = new Map<string, Promise<void>>();
  const copies = new Map<string, HostCopy>();
  const failures: HostProblem[] = [];

  async function attempt({listed: {name: host}, link}: PoolHost): Promise<void> {
    try {
      stopping.throwIfAborted();
      copies.set(host, await copyOne(callsTo(link, stopping), host));
    } catch (error) {
      const isForeseen = error instanceof HostError || codeOf(error) !== undefined;
      if (isForeseen) failures.push({host, reason: messageOf(error)});
      else if (!stopping.aborted) run.controls.fail(error);
    }
  }

  const gathered = pool.changes.until(() => {
    for (const host of pool.ready)
      if (!begun.has(host.listed.name)) begun.set(host.listed.name, limit(attempt, host));
    return !pool.expectsHosts;
  });
  await unlessAborted(stopping, gathered).catch(ignore);
  // Also after an order to stop, so that each has removed the file that it was writing.
  await unlessAborted(run.overdue.kill, Promise.all(begun.values()));
  stopping.throwIfAborted();
  return {
    copies: spec.hosts.flatMap(({name: host}) => {
      const copy = copies.get(host);
      return copy ? {host, ...copy} : [];
    }),
    failures: [...pool.problems.filter(({host}) => !begun.has(host)), ...failures],
  };
}

async function push(run: Run, spec: CopySpec, pool: HostPool): Promise<CopyResult> {
  const listing = listSources(spec.sources, spec.connection.caller.cwd, run.controls.stopping);
  const tree = await run.reporter.during(() => ({text: 'Listing the files'}), listing);
  const transfers = new Transfers('Copied', run.reporter);
  return copyOnEach(run, spec, pool, call => copyToHost(call, tree, spec, transfers));
}

async function openDestination(folder: string, marker: string): Promise<void> {
  try {
    await mkdir(folder, {recursive: true});
    await writeFile(marker, '');
  } catch (error) {
    throw new UsageError(
      `Cannot copy into ${folder}: ${messageOf(error)}. Name a folder that can be written.`,
    );
  }
}

async function pull(run: Run, spec: CopySpec, pool: HostPool): Promise<CopyResult> {
  const folder = resolve(spec.connection.caller.cwd, spec.destination);
  const marker = spec.isDryRun ? undefined : join(folder, PART_PREFIX + run.id);
  if (marker !== undefined) await openDestination(folder, marker);
  const transfers = new Transfers('Copied', run.reporter);
  const collection = {folder, marker, transfers, signal: run.controls.stopping};
  try {
    return await copyOnEach(run, spec, pool, (call, host) => copyFromHost(call, host, spec, collection));
  } finally {
    if (marker !== undefined) await rm(marker, {force: true}).catch(ignore);
  }
}

/** `launch copy`. */
export function copyFiles(run: Run, spec: CopySpec): Promise<CopyResult> {
  return runOnHosts(run, {
    hosts: spec.hosts,
    connection: spec.connection,
    graceMs: 0,
    rejoins: 'none',
    ship: () => ({setUp: () => BARE_SETUP}),
    run: pool => (spec.isFromHosts ? pull : push)(run, spec, pool),
  });
}
