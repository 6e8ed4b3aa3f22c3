import {ENVIRONMENT_CONTENTS} from '../protocol/files.ts';
import {callsTo} from '../shipping/host-calls.ts';
import type {Upload} from '../shipping/upload.ts';
import type {BatchHost} from './batch-host.ts';
import type {EngineContext} from './engine.ts';
import {findMissingPath} from './task-outputs.ts';
import type {Task} from './task.ts';

/** A shipped environment on this host, and what it changes in the host's variables. */
interface TaskEnvironment {
  readonly prefix: string;
  readonly activation: Record<string, string>;
}

interface Upkeep<Value> {
  readonly make: () => Promise<Value>;
  /** In words. */
  readonly findLoss: (value: Value) => Promise<string | undefined>;
  readonly onLoss: (loss: string) => void;
}

/** What tasks share, and what may be gone by the next. Those that miss it together wait for one making. */
class Renewable<Value> {
  constructor(
    private readonly upkeep: Upkeep<Value>,
    private current?: Promise<Value>,
  ) {}

  async get(): Promise<Value> {
    const held = this.current;
    if (!held) return this.#make();
    const loss = await this.upkeep.findLoss(await held);
    if (this.current !== held) return this.current ?? this.#make();
    if (loss === undefined) return held;
    this.upkeep.onLoss(loss);
    return this.#make();
  }

  #make(): Promise<Value> {
    this.current = this.upkeep.make().catch((error: unknown) => {
      this.current = undefined;
      throw error;
    });
    return this.current;
  }
}

/**
 * Sees before each task that its host still has what was shipped, or the task would run on the next Python of the
 * PATH. It does not look at each file, since a --setup that upgrades a package would then be run for every task.
 */
export class TaskSetup {
  readonly #ofBatch: Renewable<void>;
  readonly #environments = new Map<Upload, Renewable<TaskEnvironment>>();

  constructor(
    private readonly host: BatchHost,
    private readonly context: Pick<EngineContext, 'run' | 'files' | 'packs' | 'hosts'>,
  ) {
    const {run, files, hosts} = context;
    const {name} = host.listed;
    const upkeep: Upkeep<void> = {
      make: async () => {
        await hosts.renewSetup(name);
        // Their activations were worked out from the variables of the last set-up.
        this.#environments.clear();
      },
      findLoss: () => files.findWholeLoss(name, run.controls.stopping),
      onLoss: loss => run.reporter.warn(`${name}: ${loss}. It is set up anew.`),
    };
    this.#ofBatch = new Renewable(upkeep, Promise.resolve());
  }

  /** Returns what the task's own environment changes in the host's variables. */
  async prepareFor({envPack = ''}: Task): Promise<Record<string, string>> {
    await this.#ofBatch.get();
    const pack = this.context.packs.get(envPack);
    if (!pack) return {};
    const environment = this.#environments.get(pack) ?? this.#keepEnvironment(pack, envPack);
    this.#environments.set(pack, environment);
    return (await environment.get()).activation;
  }

  #keepEnvironment(pack: Upload, name: string): Renewable<TaskEnvironment> {
    const {link, listed} = this.host;
    const {run, files} = this.context;
    const call = callsTo(link, run.controls.stopping);
    return new Renewable({
      async make() {
        const prefix = await files.uploader.placeEnvironment(call, pack);
        return {prefix, activation: await call('activate', prefix)};
      },
      async findLoss({prefix}) {
        const missing = await findMissingPath(call, prefix, [ENVIRONMENT_CONTENTS]);
        return missing && `the environment ${name} has lost files`;
      },
      onLoss: loss => run.reporter.warn(`${listed.name}: ${loss}. It is sent again.`),
    });
  }
}
