import {basename, dirname} from 'node:path';
import type {AgentLink} from '../../hosts/link.ts';
import {contentBytes, type SafeFile} from '../../protocol/files.ts';
import {dropSafe, type PlacedCopy} from '../../shipping/copies.ts';
import {safeFileOf} from '../../shipping/download.ts';
import {callsTo, type HostCall} from '../../shipping/host-calls.ts';
import {listOnHost, type HostEntry} from '../../shipping/host-listing.ts';
import {under, type Found} from '../../system/files/tree.ts';
import {ignore} from '../../system/promises.ts';
import {isBug} from '../../text/errors.ts';
import {groupBy} from '../../text/group-by.ts';
import type {BatchHost} from '../batch-host.ts';
import type {EngineContext} from '../engine.ts';
import type {Outcome} from '../outcome.ts';
import type {TaskAttempt} from '../task-ledger.ts';
import {collectOutputs} from '../task-outputs.ts';

// TaskVine deletes a sandbox however its task ends, and an output once it has sent it, whether or not that was stored.
// So on a worker that we start, a task moves its folder into a copy in the host's cache, and the agent fetches from there.

/** What each folder of a worker's copy began with. */
export interface Placements {
  /** task.sh gives every file this time of change, which tells it from what a task writes. */
  readonly placedAtMs: number;
  listPlaced(folderName: string): Promise<readonly Found[]>;
}

interface WorkerCopy extends PlacedCopy {
  readonly host: string;
  readonly link: AgentLink;
}

/** The copies in which the tasks of our own workers have their folders. */
export class WorkerCopies {
  readonly #byPath = new Map<string, WorkerCopy>();
  #made = 0;

  constructor(
    private readonly placements: Placements,
    private readonly context: Pick<EngineContext, 'spec' | 'run' | 'files' | 'hosts'>,
  ) {}

  /** Returns the variables by which task.sh finds it. A host that comes back gets a new one. */
  async make({link, listed: {name: host}}: BatchHost, call: HostCall): Promise<Record<string, string>> {
    const placed = await this.context.files.copies.make(call, host, [], `taskvine-${this.#made++}`);
    this.#byPath.set(placed.path, {...placed, host, link});
    return {LAUNCH_KEEP: placed.path, LAUNCH_PLACED_AT: String(this.placements.placedAtMs / 1000)};
  }

  /** `folder` is as a worker has named it. */
  hostOf(folder: string): string | undefined {
    return this.#byPath.get(dirname(folder))?.host;
  }

  /** Fetches an attempt's outputs, and deletes those and the inputs that are as they came. */
  async collect(attempt: TaskAttempt, folder: string, ended: Outcome): Promise<Outcome> {
    const worker = this.#byPath.get(dirname(folder));
    if (!worker) return ended;
    const {link, host, copy} = worker;
    const {outcome, safe} = await collectOutputs(this.context, attempt, {link, folder, isOwn: true}, ended);
    const call = callsTo(link, this.context.run.controls.hurrying);
    const name = basename(folder);
    try {
      await dropSafe(
        call,
        copy,
        safe.map(({path, stamp}) => ({path: under(name, path), stamp})),
      );
      const {unchanged, made} = await this.#sort(call, worker, name);
      await dropSafe(call, copy, unchanged);
      const bytes = contentBytes(made);
      return made.length === 0 ? outcome : {...outcome, kept: {host, path: folder, bytes}};
    } catch (error) {
      if (isBug(error)) throw error;
      return {...outcome, kept: {host, path: folder, bytes: null}};
    }
  }

  /** For when no worker runs any more. */
  async release(): Promise<void> {
    const {run, files, hosts} = this.context;
    const releaseOne = async (worker: WorkerCopy): Promise<void> => {
      const link = hosts.idleLinkTo(worker.host) ?? worker.link;
      const sorted = await this.#sort(callsTo(link, run.controls.hurrying), worker, '.').catch(ignore);
      await files.copies.release(link, worker.host, worker.copy, sorted?.unchanged ?? []);
    };
    await Promise.all([...this.#byPath.values()].map(releaseOne));
  }

  async #sort(
    call: HostCall,
    {path}: WorkerCopy,
    part: string,
  ): Promise<{unchanged: SafeFile[]; made: HostEntry[]}> {
    const {entries} = await listOnHost(call, path, [part]);
    const leaves = entries.filter(entry => entry.kind !== 'folder' && !entry.path.includes('/__pycache__/'));
    const unchanged: SafeFile[] = [];
    const made: HostEntry[] = [];
    for (const [name, inside] of groupBy(leaves, entry => entry.path.replace(/\/.*/s, ''))) {
      const tree = await this.placements.listPlaced(name);
      const placed = new Map(tree.map(entry => [under(name, entry.path), entry]));
      for (const entry of inside) {
        if (this.#isAsPlaced(entry, placed.get(entry.path))) unchanged.push(...safeFileOf(entry));
        else made.push(entry);
      }
    }
    return {unchanged, made};
  }

  #isAsPlaced(entry: HostEntry, placed: Found | undefined): boolean {
    if (entry.kind === 'link') return placed?.kind === 'link' && placed.target === entry.target;
    if (entry.kind !== 'file' || placed?.kind !== 'file') return false;
    return entry.size === placed.size && entry.modifiedMs === this.placements.placedAtMs;
  }
}
