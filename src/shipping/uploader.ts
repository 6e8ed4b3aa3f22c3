import {rmSync} from 'node:fs';
import pLimit, {type LimitFunction} from 'p-limit';
import type {Reporter} from '../events/reporter.ts';
import {CHECK_FAILED, contentBytes, type Copy} from '../protocol/files.ts';
import {attempt} from '../system/files/attempt.ts';
import {deferred} from '../system/promises.ts';
import {messageOf} from '../text/errors.ts';
import {Arrivals} from './arrivals.ts';
import type {Shipped} from './hashing.ts';
import type {HostCall} from './host-calls.ts';
import {listEdits, type ShippedTree} from './list-edits.ts';
import {Transfers} from './transfers.ts';
import {forHost, postAll, sendContent, sendFiles, type Outgoing, type Upload} from './upload.ts';

/** More would only share the same uplink. */
const HOSTS_AT_A_TIME = 16;
const ENTRIES_IN_PAGE = 2000;

/** The hosts that share one cache. */
interface CacheGroup {
  readonly arrivals: Arrivals;
  readonly inTurn: LimitFunction;
}

/** Brings hosts the content that their caches lack. */
export class Uploader {
  readonly sent = {files: 0, bytes: 0};
  readonly #transfers: Transfers;
  readonly #uplink = pLimit(HOSTS_AT_A_TIME);
  readonly #groups = new Map<string, CacheGroup>();
  readonly #pages = new WeakMap<readonly Shipped[], Buffer[]>();

  constructor(
    reporter: Reporter,
    private readonly cacheLimitBytes?: number,
  ) {
    this.#transfers = new Transfers('Sending', reporter);
  }

  /** Makes a copy of the tree on the host. What was made in one by that name stays in it. */
  async placeTree(
    call: HostCall,
    tree: ShippedTree,
    copy: Copy,
  ): Promise<{path: string; inContainer: boolean}> {
    const {arrivals} = await this.#groupOf(call);
    const placed = deferred();
    const turn = arrivals.queue({tree, ended: placed.promise});
    try {
      await this.#list(call, tree, copy);
      await turn;
      const {missing, path, inContainer = false} = await call('fillCopy', copy);
      if (path !== undefined) return {path, inContainer};
      const files = missing.flatMap(index => tree[index] ?? []);
      await this.#send(files, onSent => sendContent(call, files, copy, onSent));
      return {path: await call('finishCopy', copy), inContainer};
    } finally {
      placed.resolve();
    }
  }

  /** The path of a copy that the host still has. One that has lost its shipped files to a release is filled up again. */
  async findTree(call: HostCall, tree: readonly Shipped[], copy: Copy): Promise<string | undefined> {
    await this.#groupOf(call);
    const path = await call('findCopy', copy);
    if (path !== undefined) return path;
    const kept = await call('findCopies', {prefix: copy.name});
    return kept.some(({name}) => name === copy.name)
      ? (await this.placeTree(call, tree, copy)).path
      : undefined;
  }

  /** Returns the environment's prefix on the host. Hosts that share a home take turns, so the first gets it for all. */
  async placeEnvironment(call: HostCall, pack: Upload): Promise<string> {
    const {hash, size} = pack;
    const {inTurn} = await this.#groupOf(call);
    return inTurn(async () => {
      const found = await call('findEnvironment', {hash, size});
      if ('prefix' in found) return found.prefix;
      const files = [{...pack, path: hash, mode: 0o600}];
      await this.#send(files, onSent => sendFiles(call, files, found.inbox, onSent));
      return call('unpackEnvironment', {hash, size});
    });
  }

  async #groupOf(call: HostCall): Promise<CacheGroup> {
    const id = await call('cacheId', {limitBytes: this.cacheLimitBytes});
    const group = this.#groups.get(id) ?? {arrivals: new Arrivals(), inTurn: pLimit(1)};
    this.#groups.set(id, group);
    return group;
  }

  /** A host that still has the last job's tree is told only what differs. */
  async #list(call: HostCall, tree: ShippedTree, copy: Copy): Promise<void> {
    const {name, base} = tree.lineage ?? {};
    const edits = base && listEdits(tree, base.places);
    if (edits && edits.length <= ENTRIES_IN_PAGE) {
      const request = {copy, isFirst: true, name, base: base.name};
      if (await call('listCopy', request, Buffer.from(JSON.stringify(edits)))) return;
    }
    await postAll(this.#pagesOf(tree).entries(), ([index, page]) =>
      call('listCopy', {copy, isFirst: index === 0, name}, page),
    );
  }

  /** A tree's list is the same for every host. */
  #pagesOf(tree: readonly Shipped[]): Buffer[] {
    const pages = this.#pages.get(tree) ?? [];
    this.#pages.set(tree, pages);
    for (
      let start = pages.length * ENTRIES_IN_PAGE;
      start === 0 || start < tree.length;
      start += ENTRIES_IN_PAGE
    )
      pages.push(Buffer.from(JSON.stringify(tree.slice(start, start + ENTRIES_IN_PAGE).map(forHost))));
    return pages;
  }

  async #send(
    files: readonly Outgoing[],
    send: (onSent: (bytes: number) => void) => Promise<void>,
  ): Promise<void> {
    const bytes = contentBytes(files);
    try {
      await this.#transfers.track(bytes, onSent => this.#uplink(send, onSent));
    } catch (error) {
      // A power cut may have spoiled what is stored here. Without it, the next run reads the files again.
      if (messageOf(error) === CHECK_FAILED)
        for (const file of new Set(files.map(({stored}) => stored?.file)))
          if (file) attempt(() => rmSync(file.path, {force: true}));
      throw error;
    }
    this.sent.files += files.length;
    this.sent.bytes += bytes;
  }
}
