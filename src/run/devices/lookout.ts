import type {PoolHost} from '../../hosts/host-keeper.ts';
import type {AgentLink} from '../../hosts/link.ts';
import type {DeviceView} from '../../protocol/sharing.ts';
import type {Clock} from '../../system/clock.ts';
import {unlessAborted} from '../../system/promises.ts';
import {isBug, messageOf} from '../../text/errors.ts';

/** A host that is slower than this is heard in a later look. */
const PATIENCE_MS = 1000;

/** Keeps the latest view of each host's devices. No host can hold up the others. */
export class Lookout {
  readonly #views = new WeakMap<AgentLink, DeviceView>();
  readonly #asked = new WeakSet<AgentLink>();

  constructor(
    private readonly clock: Clock,
    private readonly signal: AbortSignal,
  ) {}

  async look(hosts: readonly PoolHost[]): Promise<void> {
    const answers = hosts.filter(({link}) => !this.#asked.has(link)).map(host => this.#ask(host));
    await unlessAborted(this.signal, this.clock.isDoneWithin(PATIENCE_MS, Promise.all(answers)));
  }

  /** Nothing, until the host has answered, and while it is silent. */
  viewOf({link}: PoolHost): DeviceView | undefined {
    return link.isInTouch ? this.#views.get(link) : undefined;
  }

  async #ask({link, facts}: PoolHost): Promise<void> {
    if (facts.inventory.devices.length === 0) return void this.#views.set(link, {devices: [], waiters: []});
    this.#asked.add(link);
    const view = await link.call('viewDevices', {}, {signal: this.signal}).catch((error: unknown) => {
      if (isBug(error)) throw error;
      return {devices: [], waiters: [], problem: messageOf(error)};
    });
    this.#views.set(link, view);
    this.#asked.delete(link);
  }
}
