import type {PoolHost} from '../hosts/host-keeper.ts';
import type {HostPool} from '../hosts/pool.ts';
import {toOffers} from '../run/devices/demands.ts';
import {release, takeAll} from '../run/devices/holds.ts';
import {Line, describeOutlook, type Outlook} from '../run/devices/line.ts';
import {isAvailable, mayComeFree, type Seeker, type SlotState} from '../run/devices/slots.ts';
import {describeWaitInVain} from '../run/devices/wait.ts';
import type {Run} from '../run/run.ts';
import {abortedWith} from '../system/promises.ts';
import {HostError, isBug} from '../text/errors.ts';
import {plural} from '../text/wording.ts';
import type {BatchHost} from './batch-host.ts';

/** The tool's last reading still shows a task that has just ended, and that pause is no news. */
const QUIET_MS = 3000;

/** The engine, as far as free slots concern it. */
export interface SlotTaker {
  listHosts(): readonly BatchHost[];
  /** The devices of the widest task that waits. */
  widestWaiting(): number;
  isIdle(): boolean;
  /** Of each host, the slots that a task may be given now. */
  onOffers(offers: ReadonlyMap<string, readonly number[]>): void;
}

const widestOffer = (states: readonly SlotState[]): number =>
  toOffers(states).reduce((most, {slots}) => Math.max(most, slots.length), 0);

/** For a batch under `--wait-for-devices`: it holds a device only while a task runs there, and only if it was free. */
export class FreeSlots {
  readonly #line: Line;
  readonly #closed: AbortController;
  #busyAt: number;
  /** A host that cannot hold devices at all. */
  #refusal: Error | undefined;

  constructor(
    private readonly run: Run,
    pool: HostPool,
    private readonly seeker: Seeker,
    private readonly waitMs: number,
  ) {
    this.#closed = abortedWith(run.controls.stopping);
    this.#line = new Line(run, pool, seeker, this.#closed.signal);
    this.#busyAt = run.clock.now();
  }

  /** It rejects once no task has run for as long as the user allows, and when it is closed. */
  async offerTo(taker: SlotTaker): Promise<never> {
    const line = this.#line;
    for (;;) {
      const hosts = taker.widestWaiting() > 0 ? taker.listHosts() : [];
      const slotsByHost = new Map(hosts.map(({selected}) => [selected.name, selected.slots]));
      const outlook = await line.look({slotsOn: ({listed}) => slotsByHost.get(listed.name) ?? []});
      if (this.#refusal) throw this.#refusal;
      const free = outlook.states.filter(state => isAvailable(state) && !state.isOwn);
      taker.onOffers(new Map(toOffers(free).map(({host, slots}) => [host, slots])));
      const widest = taker.widestWaiting();
      line.standIf(widest > widestOffer(free) && widest <= widestOffer(outlook.states.filter(mayComeFree)));
      if (taker.isIdle() && widest > 0) this.#onIdle(widest, outlook);
      else this.#busyAt = this.run.clock.now();
    }
  }

  /** Each start sends the batch to the back of the line, so that a long sweep keeps nobody waiting until its end. */
  async take(host: PoolHost, slots: readonly number[]): Promise<boolean> {
    const {signal} = this.#closed;
    const isTaken = await takeAll([{host, slots}], this.seeker, this.run.clock, signal).catch(
      (error: unknown) => {
        if (isBug(error)) throw error;
        if (!signal.aborted) this.#refusal = error as Error;
        return false;
      },
    );
    if (isTaken) this.#line.goToBack();
    return isTaken;
  }

  giveBack(host: PoolHost, slots: readonly number[]): void {
    release({host, slots});
    this.#busyAt = this.run.clock.now();
  }

  close(): void {
    this.#closed.abort();
    this.#line.leave();
  }

  #onIdle(widest: number, outlook: Outlook): void {
    const title = `${plural(widest, 'free device')}${widest > 1 ? ' on one host' : ''}`;
    const waitedMs = this.run.clock.now() - this.#busyAt;
    if (waitedMs >= this.waitMs && outlook.isComplete)
      throw new HostError(
        `${describeWaitInVain(this.waitMs, title)}\n${describeOutlook(outlook)}\nTry: launch batch --resume ${this.run.id}`,
      );
    if (waitedMs >= QUIET_MS) this.#line.tell(title, this.waitMs, outlook);
  }
}
