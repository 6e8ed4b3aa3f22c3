import type {Kept} from '../events/kept.ts';
import type {AgentLink} from '../hosts/link.ts';
import {COPY_IN_CONTAINER} from '../protocol/containers.ts';
import type {Copy, KeptCopy, SafeFile} from '../protocol/files.ts';
import type {Run} from '../run/run.ts';
import {ignore} from '../system/promises.ts';
import {isBug} from '../text/errors.ts';
import {pagesOf} from '../text/pages.ts';
import type {Shipped} from './hashing.ts';
import {callsTo, type HostCall} from './host-calls.ts';
import type {Uploader} from './uploader.ts';

const FILES_IN_CALL = 2000;

export interface PlacedCopy {
  readonly copy: Copy;
  readonly path: string;
}

/** Deletes those of a copy's files that are safe here, and have not changed since. */
export async function dropSafe(call: HostCall, copy: Copy, safe: readonly SafeFile[]): Promise<void> {
  for (const files of pagesOf(safe, FILES_IN_CALL)) await call('dropSafe', {copy, files});
}

/** Ends the use of a copy. Returns what stays of it. */
export async function dropAndRelease(
  call: HostCall,
  copy: Copy,
  safe: readonly SafeFile[],
): Promise<KeptCopy | undefined> {
  await dropSafe(call, copy, safe);
  return call('releaseCopy', {copy});
}

/**
 * The working folders that are made on hosts for one job. A folder in which anything has run ends only through
 * `release`, which deletes no more than is safe here. The record knows of each from before anything runs in it.
 */
export class JobCopies {
  /** The path of each copy, by its name. */
  readonly #paths = new Map<string, string>();
  /** The hosts whose caches are in a container's own files. */
  readonly #contained = new Set<string>();

  constructor(
    private readonly run: Pick<Run, 'id' | 'reporter' | 'controls'>,
    private readonly uploader: Uploader,
  ) {}

  /** `part` tells the copy from the job's others on that host. */
  nameFor(host: string, part?: string): Copy {
    return {name: `${this.run.id}${part === undefined ? '' : `.${part}`}@${host}`};
  }

  /** The path of each copy on the host, by its name. */
  pathsOf(copies: readonly Copy[]): PlacedCopy[] {
    return copies.map(copy => ({copy, path: this.#paths.get(copy.name) ?? copy.name}));
  }

  /** The record knows of these from an earlier launcher. */
  inherit(placed: readonly PlacedCopy[]): void {
    for (const {copy, path} of placed) this.#paths.set(copy.name, path);
  }

  async make(call: HostCall, host: string, tree: readonly Shipped[], part?: string): Promise<PlacedCopy> {
    const copy = this.nameFor(host, part);
    const {path, inContainer} = await this.uploader.placeTree(call, tree, copy);
    // Of a job's own copy, the host warns when it is set up.
    if (inContainer && part !== undefined && this.#contained.size === 0)
      this.run.reporter.warn(`${host}: ${COPY_IN_CONTAINER}`);
    if (inContainer) this.#contained.add(host);
    this.#paths.set(copy.name, path);
    this.#tell('made', host, copy);
    return {copy, path};
  }

  /** Returns what stays. If the host cannot be asked, that is all of it. */
  async release(
    link: Pick<AgentLink, 'call'>,
    host: string,
    copy: Copy,
    safe: readonly SafeFile[],
  ): Promise<Kept | undefined> {
    const call = callsTo(link, this.run.controls.hurrying);
    try {
      const left = await dropAndRelease(call, copy, safe);
      if (left) return this.#tell('kept', host, copy, left.bytes);
      this.#tell('removed', host, copy);
      return undefined;
    } catch (error) {
      if (isBug(error)) this.run.controls.fail(error);
      return this.#tell('kept', host, copy);
    }
  }

  /** For a copy in which no rank or task has run. It may hold what `--setup` made, or be half made. */
  async discard(link: Pick<AgentLink, 'call'>, host: string, copy: Copy): Promise<void> {
    await link.call('removeCopy', {copy}, {signal: this.run.controls.hurrying}).catch(ignore);
    if (this.#paths.has(copy.name)) this.#tell('removed', host, copy);
  }

  #tell(state: 'made' | 'kept' | 'removed', host: string, {name}: Copy, bytes: number | null = null): Kept {
    const path = this.#paths.get(name) ?? name;
    const folder: Kept = {host, path, bytes, ...(this.#contained.has(host) && {inContainer: true})};
    if (state === 'removed') this.#paths.delete(name);
    this.run.reporter.emit({type: 'copy', state, ...folder});
    return folder;
  }
}
