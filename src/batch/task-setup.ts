import {callsTo} from '../shipping/host-calls.ts';
import {lacksLandmark, listLandmarks} from '../shipping/landmarks.ts';
import type {Upload} from '../shipping/upload.ts';
import type {BatchHost} from './batch-host.ts';
import type {EngineContext} from './engine.ts';
import {Renewable, type Held} from './renewable.ts';
import type {Task} from './task.ts';

/** A shipped environment on this host. */
interface TaskEnvironment {
  /** What it changes in the host's variables. */
  readonly activation: Record<string, string>;
  readonly landmarks: readonly string[];
}

/**
 * Keeps what was shipped to one host there for its tasks. It does not look at each file, since a --setup that
 * upgrades a package would then be run again for every task.
 */
export class TaskSetup {
  readonly #ofBatch: Renewable<void>;
  readonly #environments = new Map<Upload, Renewable<TaskEnvironment>>();
  /** By the names that tasks give them. */
  readonly #everPlaced = new Set<string>();

  constructor(
    private readonly host: BatchHost,
    private readonly context: Pick<EngineContext, 'run' | 'files' | 'packs' | 'hosts'>,
  ) {
    const {run, files, hosts} = context;
    const {name} = host.listed;
    const make = async (loss?: string): Promise<void> => {
      if (loss !== undefined) run.reporter.warn(`${name}: ${loss}. It is set up anew.`);
      await hosts.renewSetup(name);
      // Their activations were worked out from the variables of the last set-up.
      this.#environments.clear();
    };
    const findLoss = (): Promise<string | undefined> => files.findWholeLoss(name, run.controls.stopping);
    this.#ofBatch = new Renewable({make, findLoss}, Promise.resolve());
  }

  /**
   * Brings back what the task needs, as far as the host has had it before, so a failure is the host's and not the
   * task's. Returns the batch's environment and copy, with its `--setup` run in them.
   */
  async restoreFor(task: Task): Promise<Held<void>> {
    const common = await this.#ofBatch.hold();
    if (this.#everPlaced.has(task.envPack ?? '')) await this.holdEnvironment(task);
    return common;
  }

  /** Nothing, unless the task names one of its own. */
  async holdEnvironment({envPack = ''}: Task): Promise<Held<TaskEnvironment> | undefined> {
    const pack = this.context.packs.get(envPack);
    if (!pack) return undefined;
    const environment = this.#environments.get(pack) ?? this.#keepEnvironment(pack, envPack);
    this.#environments.set(pack, environment);
    const held = await environment.hold();
    this.#everPlaced.add(envPack);
    return held;
  }

  #keepEnvironment(pack: Upload, name: string): Renewable<TaskEnvironment> {
    const {link, listed} = this.host;
    const {run, files} = this.context;
    const call = callsTo(link, run.controls.stopping);
    return new Renewable<TaskEnvironment>({
      async make(loss) {
        if (loss !== undefined) run.reporter.warn(`${listed.name}: ${loss}. It is sent again.`);
        const prefix = await files.uploader.placeEnvironment(call, pack);
        return {landmarks: await listLandmarks(call, prefix), activation: await call('activate', prefix)};
      },
      async findLoss({landmarks}) {
        return (await lacksLandmark(call, landmarks)) ? `the environment ${name} has lost files` : undefined;
      },
    });
  }
}
