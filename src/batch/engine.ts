import type {JobRecord} from '../records/job-record.ts';
import type {Run} from '../run/run.ts';
import type {JobFiles} from '../shipping/job-files.ts';
import type {Upload} from '../shipping/upload.ts';
import type {BatchHosts} from './batch-hosts.ts';
import type {BatchSpec} from './spec.ts';
import type {TaskLedger} from './task-ledger.ts';

export interface BatchFiles {
  readonly files: JobFiles;
  /** The environments that tasks name, packed. */
  readonly packs: ReadonlyMap<string, Upload>;
}

/** What an engine is given. Each of its parts takes only what it needs of this. */
export interface EngineContext extends BatchFiles {
  readonly spec: BatchSpec;
  readonly run: Run;
  readonly record: JobRecord;
  readonly ledger: TaskLedger;
  readonly hosts: BatchHosts;
}

/** Runs the ledger's tasks on the hosts. */
export interface Engine {
  /** Resolves once every task has ended, or after an order to stop, once none is running. */
  run(onRunning: () => void): Promise<void>;
}

/** Work that goes on in the background, and that its owner waits for before it ends. */
export class Underway {
  readonly #promises = new Set<Promise<void>>();

  constructor(private readonly onError: (error: unknown) => void) {}

  get isEmpty(): boolean {
    return this.#promises.size === 0;
  }

  add(work: Promise<void>): void {
    const settled = work.catch(this.onError).finally(() => this.#promises.delete(settled));
    this.#promises.add(settled);
  }

  async finish(): Promise<void> {
    await Promise.all(this.#promises);
  }
}
