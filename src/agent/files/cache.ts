import {existsSync} from 'node:fs';
import {join} from 'node:path';
import {setTimeout} from 'node:timers/promises';
import * as v from 'valibot';
import type {CallRequest, CallResponse} from '../../protocol/calls.ts';
import {Copy, type KeptCopy, type ListItem} from '../../protocol/files.ts';
import {attempt} from '../../system/files/attempt.ts';
import {DEFAULT_CACHE_LIMIT_BYTES, listCached} from '../../system/files/cache-bound.ts';
import {findCacheFolder, identifyCache} from '../../system/files/cache-folder.ts';
import {removeTree} from '../../system/files/tree.ts';
import {ignore, type Cancel} from '../../system/promises.ts';
import {HostError} from '../../text/errors.ts';
import {goesWithContainer} from '../host/container.ts';
import {copyPath, manifestPathOf, tryToMark} from './cache-layout.ts';
import {partialManifestPathOf, removeManifest, type Manifest} from './copy-manifest.ts';
import {Draft} from './draft.ts';
import {EnvironmentStore} from './environment-store.ts';
import {makeRoom, trimCache} from './eviction.ts';
import {findIdleTree} from './idle-trees.ts';
import {isUsedByAnother} from './in-use.ts';
import {PinnedFolder} from './pinned-folder.ts';
import {dropFiles, releaseFolder} from './release.ts';
import {madeIn} from './survey.ts';

const TRIM_INTERVAL_MS = 60_000;
const RELEASE_WAIT = {tries: 300, intervalMs: 100};

/** A copy that this agent's job works in. */
interface HeldCopy {
  readonly unmark: Cancel;
  manifest?: Manifest;
  /** Of the list that the manifest has, whole and in order. */
  listName?: string;
  /** Set while it is known to be whole. */
  pin?: PinnedFolder;
}

function pin(held: HeldCopy, folder: string): void {
  attempt(() => (held.pin ??= new PinnedFolder(folder)));
}

function unpin(held: HeldCopy | undefined): void {
  held?.pin?.close();
  delete held?.pin;
}

/** All that has been shipped to this host: the copies that jobs work in, and the cache that they are made from. */
export class HostCache {
  readonly folder = findCacheFolder(process.env);
  readonly id = identifyCache(this.folder);
  readonly environments: EnvironmentStore;
  limitBytes = DEFAULT_CACHE_LIMIT_BYTES;
  readonly #drafts = new Map<string, Draft>();
  readonly #held = new Map<string, HeldCopy>();
  #lastTurn: Promise<unknown> = Promise.resolve();
  #hasGrown = false;
  #trimmedAt = -Infinity;

  constructor(mark: string) {
    this.environments = new EnvironmentStore(this.folder, mark, () => (this.#hasGrown = true));
  }

  listCopy({copy, isFirst, name, base}: CallRequest<'listCopy'>, body: Buffer): boolean {
    const idle = base === undefined ? undefined : findIdleTree(this.folder, base);
    if (base !== undefined && !idle) return false;
    if (isFirst) {
      const earlier = this.#drafts.get(copy.name);
      if (earlier) this.#inTurn(() => earlier.close()).catch(ignore);
      this.#drafts.set(copy.name, new Draft(this.folder, name, idle));
    }
    this.#draftOf(copy).list(JSON.parse(body.toString()) as ListItem[]);
    return true;
  }

  fillCopy(copy: Copy, signal: AbortSignal): Promise<CallResponse<'fillCopy'>> {
    return this.#withDraft(copy, async draft => {
      const {missing, bytes} = await draft.fill(signal);
      const inContainer = goesWithContainer(this.folder);
      if (missing.length === 0) return {missing, inContainer, path: await this.#commit(copy, draft, signal)};
      await makeRoom(this.folder, bytes);
      return {missing, inContainer};
    });
  }

  putContent(copy: Copy, body: Buffer): Promise<void> {
    return this.#draftOf(copy).receive(body);
  }

  finishCopy(copy: Copy, signal: AbortSignal): Promise<string> {
    return this.#withDraft(copy, draft => this.#commit(copy, draft, signal));
  }

  /** Only a whole copy is found. It is this agent's from then on. */
  async findCopy({name}: Copy, signal: AbortSignal): Promise<string | undefined> {
    const folder = copyPath(this.folder, name);
    if (!existsSync(folder)) return undefined;
    const held = this.#hold(name);
    if (held.pin?.isInPlace) return folder;
    if (held.pin) {
      // All that is in the new folder was made, and a later agent must not take it for whole either.
      removeManifest(folder);
      held.manifest = held.listName = undefined;
      unpin(held);
    }
    const isBeingReleased = (): boolean =>
      existsSync(partialManifestPathOf(folder)) && isUsedByAnother(folder);
    for (let tries = 0; tries < RELEASE_WAIT.tries && isBeingReleased(); tries++)
      await setTimeout(RELEASE_WAIT.intervalMs, undefined, {signal});
    if (!existsSync(manifestPathOf(folder)) || !existsSync(folder)) return undefined;
    pin(held, folder);
    return folder;
  }

  async findCopies(prefix: string): Promise<CallResponse<'findCopies'>> {
    const copies: CallResponse<'findCopies'> = [];
    for (const {name, path} of listCached(join(this.folder, 'copies'))) {
      if (!name.startsWith(prefix) || !v.is(Copy, {name})) continue;
      let bytes = 0;
      for await (const entry of madeIn(this.folder, name)) if (entry.kind === 'file') bytes += entry.size;
      copies.push({name, path, bytes});
    }
    return copies;
  }

  dropSafe({copy, files}: CallRequest<'dropSafe'>): Promise<void> {
    return dropFiles(copyPath(this.folder, copy.name), files);
  }

  async releaseCopy({name}: Copy): Promise<KeptCopy | undefined> {
    const kept = await this.#inTurn(() => this.#release(name, false));
    if (performance.now() - this.#trimmedAt > TRIM_INTERVAL_MS) await this.#trim();
    return kept;
  }

  removeCopy({name}: Copy): Promise<void> {
    return this.#inTurn(async () => {
      const folder = copyPath(this.folder, name);
      await this.#closeDraft(name);
      // If this is cut short, the rest is still where the record says, and is not taken for a whole copy.
      removeManifest(folder);
      await removeTree(folder);
      this.#letGo(name);
    });
  }

  /** The ranks are dead by now. The copies that no launcher has released are released here. */
  async close(): Promise<void> {
    await this.#inTurn(async () => {
      for (const name of [...this.#drafts.keys()]) await this.#closeDraft(name).catch(ignore);
      for (const name of [...this.#held.keys()]) await this.#release(name, true).catch(ignore);
    });
    await this.environments.close();
    await this.#trim();
  }

  /** Trees move one at a time, so that none is out of sight while another draft looks for content. */
  #inTurn<Result>(work: () => Promise<Result>): Promise<Result> {
    const result = this.#lastTurn.then(work);
    this.#lastTurn = result.catch(ignore);
    return result;
  }

  #draftOf({name}: Copy): Draft {
    const draft = this.#drafts.get(name);
    if (!draft) throw new HostError('the making of its copy was given up.');
    return draft;
  }

  #withDraft<Result>(copy: Copy, work: (draft: Draft) => Promise<Result>): Promise<Result> {
    return this.#inTurn(() =>
      work(this.#draftOf(copy)).catch(async (error: unknown) => {
        await this.#closeDraft(copy.name);
        throw error;
      }),
    );
  }

  async #closeDraft(name: string): Promise<void> {
    const draft = this.#drafts.get(name);
    this.#drafts.delete(name);
    if (draft?.isChanged) this.#hasGrown = true;
    await draft?.close();
  }

  async #commit({name}: Copy, draft: Draft, signal: AbortSignal): Promise<string> {
    const folder = copyPath(this.folder, name);
    const held = this.#hold(name);
    unpin(held);
    held.manifest = await draft.commit(folder, signal);
    pin(held, folder);
    held.listName = draft.nameFor(held.manifest);
    await this.#closeDraft(name);
    return folder;
  }

  #hold(name: string): HeldCopy {
    const held = this.#held.get(name) ?? {unmark: tryToMark(this.folder, copyPath(this.folder, name))};
    this.#held.set(name, held);
    return held;
  }

  #letGo(name: string): void {
    const held = this.#held.get(name);
    unpin(held);
    held?.unmark();
    this.#held.delete(name);
  }

  async #release(name: string, isUnasked: boolean): Promise<KeptCopy | undefined> {
    const {manifest, listName} = this.#hold(name);
    await this.#closeDraft(name);
    return releaseFolder(copyPath(this.folder, name), {manifest, listName, isUnasked}).finally(() =>
      this.#letGo(name),
    );
  }

  async #trim(): Promise<void> {
    if (!this.#hasGrown && this.limitBytes === DEFAULT_CACHE_LIMIT_BYTES) return;
    this.#trimmedAt = performance.now();
    // What is still held will join the cache later.
    this.#hasGrown = this.#held.size > 0 || this.environments.isUsed;
    await trimCache(this.folder, this.limitBytes).catch(ignore);
  }
}
