import {realpathSync} from 'node:fs';
import {relative, resolve} from 'node:path';
import type {HostSetup} from '../protocol/calls.ts';
import type {Run} from '../run/run.ts';
import type {Caller} from '../system/caller.ts';
import {statOf} from '../system/files/reading.ts';
import type {Found} from '../system/files/tree.ts';
import {UsageError} from '../text/errors.ts';
import {syncFilter} from './ignore-rules.ts';
import type {ShippedTree} from './list-edits.ts';
import {checkSize, isOutside, listTree, mergeTrees, placeOfInput} from './manifest.ts';
import {runsInCopy, type Shipping} from './spec.ts';
import {readCacheLimit, takeSnapshot} from './store.ts';
import type {Upload} from './upload.ts';

/** What goes to every host, as it was when the job began. */
export interface Payload {
  /** Absent when the work runs in a folder that the hosts have. */
  readonly tree?: ShippedTree;
  readonly pack?: Upload;
  /** With the paths that lead into the working folder made to lead into its copy. */
  readonly setup: HostSetup;
  /** The caller's folder, in which `outputs` is. */
  readonly cwd: string;
  /** The bound of the hosts' caches, if the user has set one. */
  readonly cacheLimitBytes?: number;
}

export async function listInputs(
  root: string,
  inputs: readonly string[],
  signal: AbortSignal,
): Promise<Found[]> {
  const sources = new Map<string, string>();
  for (const input of inputs) {
    const place = placeOfInput(root, input);
    const source = resolve(root, input);
    const rival = sources.get(place) ?? source;
    if (rival !== source)
      throw new UsageError(`${rival} and ${source} would both be shipped as ${place}. Rename one.`);
    sources.set(place, source);
  }
  const trees = await Promise.all([...sources].map(([place, source]) => listTree(source, place, signal)));
  return mergeTrees(...trees);
}

async function listSynced(
  {root, syncs, skipped, syncLimitBytes}: Shipping,
  signal: AbortSignal,
): Promise<Found[]> {
  if (!syncs) return [];
  const entries = await listTree(root, '', signal, await syncFilter(root, skipped));
  checkSize(entries, syncLimitBytes);
  return entries;
}

function intoCopy(setup: HostSetup, root: string): HostSetup {
  const inside = (path: string): string => {
    const place = relative(root, resolve(root, path));
    return !path.startsWith('/') || isOutside(place) ? path : `./${place}`;
  };
  const {script, forwarded} = setup;
  const {PYTHONPATH: modules} = forwarded;
  return {
    ...setup,
    script: script && {...script, name: inside(script.name)},
    forwarded: {...forwarded, ...(modules && {PYTHONPATH: modules.split(':').map(inside).join(':')})},
  };
}

/** The script goes along unasked, also when an ignore file names it. */
function findScript({script}: HostSetup, {root, syncs}: Shipping): string[] {
  if (!script || script.kind === 'module' || script.name.startsWith('/')) return [];
  const path = resolve(root, script.name);
  if (isOutside(relative(root, path)) || !statOf(path)?.isFile()) return [];
  // A link within the folder stays one, since Python looks for modules beside the file that it leads to.
  const real = relative(realpathSync(root), realpathSync(path));
  return [syncs && !isOutside(real) ? real : script.name];
}

export async function snapshotCopy(
  setup: HostSetup,
  shipping: Shipping,
  run: Run,
  caller: Caller,
): Promise<ShippedTree> {
  const signal = run.controls.stopping;
  const synced = await listSynced(shipping, signal);
  const inputs = await listInputs(
    shipping.root,
    [...shipping.inputs, ...findScript(setup, shipping)],
    signal,
  );
  const key = JSON.stringify([shipping.root, shipping.syncs, shipping.inputs]);
  return takeSnapshot(inputs.length === 0 ? synced : mergeTrees(synced, inputs), key, run, caller.env);
}

/** Few runs need it, and the others do not load the code for it. */
export async function loadPack(name: string, run: Run, caller: Caller): Promise<Upload> {
  const {packEnvironment} = await import('./env-pack.ts');
  return packEnvironment(name, run, caller);
}

/** It gives up at the first order to stop. */
export async function loadPayload(
  shipping: Shipping,
  given: HostSetup,
  run: Run,
  caller: Caller,
): Promise<Payload> {
  const {root, envPack} = shipping;
  let setup = runsInCopy(shipping) ? intoCopy(given, root) : given;
  if (envPack !== undefined) {
    const {withEditables, withShippedPrograms} = await import('./env-pack.ts');
    setup = withShippedPrograms(setup, envPack, caller);
    if (shipping.syncs) setup = withEditables(setup, envPack, root, caller);
  }
  const tree = runsInCopy(shipping) ? await snapshotCopy(setup, shipping, run, caller) : undefined;
  const pack = envPack === undefined ? undefined : await loadPack(envPack, run, caller);
  return {tree, pack, setup, cwd: caller.cwd, cacheLimitBytes: readCacheLimit(caller.env)};
}
