import {ascending} from '../../text/number-list.ts';
import type {Resources} from '../task.ts';
import {fits, mostOfEach, plus, shortfall} from './resources.ts';
import {SearchTree} from './search-tree.ts';

interface Space {
  readonly capacity: Resources;
  /** What is neither in use nor reserved. */
  room: Resources;
}

export interface HostRoom extends Space {
  readonly name: string;
  /** Of hosts that are alike, the one that came first is used first. */
  readonly order: number;
  freeSlots: number[];
  /** On a host whose devices others use too: the slots that have no task, and are not known to be free. */
  withheldSlots?: number[];
}

function largest(a: Space, b: Space): Space {
  const capacity = mostOfEach(a.capacity, b.capacity);
  const room = mostOfEach(a.room, b.room);
  return {capacity, room};
}

/**
 * How much room each host has, and the searches among them. A host that had room for no waiting task still has none
 * until its room changes, so most searches look only at the few hosts that have changed.
 */
export class HostRooms {
  readonly #byName = new Map<string, HostRoom>();
  readonly #changed = new SearchTree<Space, HostRoom>(largest);
  readonly #all = new SearchTree<Space, HostRoom>(largest);
  /** `#all` learns of these only when it is searched. */
  readonly #outdated = new Set<HostRoom>();
  #hasNewDemand = false;
  #added = 0;

  add(name: string, slots: readonly number[], capacity: Resources): void {
    this.remove(name);
    const host = {name, order: this.#added++, capacity, room: capacity, freeSlots: [...slots]};
    this.#byName.set(name, host);
    this.setRoom(host, capacity);
  }

  /** From now on, a slot of the host is used only once it has been offered, and then for one task. */
  offerSlots(name: string, offered: readonly number[]): void {
    const host = this.#byName.get(name);
    if (!host) return;
    const idle = ascending([...host.freeSlots, ...(host.withheldSlots ?? [])]);
    host.freeSlots = idle.filter(slot => offered.includes(slot));
    host.withheldSlots = idle.filter(slot => !offered.includes(slot));
    this.setRoom(host, {...host.room, devices: host.freeSlots.length});
  }

  giveBack(host: HostRoom, slots: readonly number[], needs: Resources): void {
    if (host.withheldSlots) host.withheldSlots.push(...slots);
    else host.freeSlots = ascending([...host.freeSlots, ...slots]);
    this.setRoom(host, {...plus(host.room, needs), devices: host.freeSlots.length});
  }

  remove(name: string): HostRoom | undefined {
    const host = this.#byName.get(name);
    if (!host) return undefined;
    this.#byName.delete(name);
    this.#changed.delete(host.order);
    this.#all.delete(host.order);
    this.#outdated.delete(host);
    return host;
  }

  setRoom(host: HostRoom, room: Resources): void {
    host.room = room;
    // A task can end after its host has left.
    if (!this.#has(host)) return;
    this.#changed.set(host.order, host, room.devices);
    this.#outdated.add(host);
  }

  /** No waiting task has room anywhere now. */
  noteFull(): void {
    this.#changed.clear();
    this.#hasNewDemand = false;
  }

  /** A task has begun to wait, which any host may have room for. */
  noteNewDemand(): void {
    this.#hasNewDemand = true;
  }

  /** Whether some host could hold this, if nothing else ran there. */
  couldHold(needs: Resources): boolean {
    return (
      this.#everyHost().findCheapest(({capacity}) => (fits(needs, capacity) ? 0 : Infinity)) !== undefined
    );
  }

  haveRoomFor(needs: Resources): boolean {
    return this.#candidates().findCheapest(({room}) => (fits(needs, room) ? 0 : Infinity)) !== undefined;
  }

  /** Among the hosts that have room. The `avoided` one is the last choice. */
  findEmptiest(needs: Resources, avoided: string | undefined): HostRoom | undefined {
    const measure = needs.devices > 0 ? 'devices' : 'cores';
    const costOf = ({room}: Space): number => (fits(needs, room) ? -room[measure] : Infinity);
    const last = avoided === undefined ? undefined : this.#byName.get(avoided);
    return (
      this.#candidates().findCheapest(costOf, last?.order) ??
      (last && fits(needs, last.room) ? last : undefined)
    );
  }

  /** The host that is nearest to having room. Only one that has changed can have overtaken the `earlier` nearest. */
  findNearest(needs: Resources, earlier: HostRoom | undefined): HostRoom | undefined {
    const costOf = ({capacity, room}: Space): number =>
      fits(needs, capacity) ? shortfall(needs, room) : Infinity;
    if (!earlier || !this.#has(earlier)) return this.#everyHost().findCheapest(costOf);
    const rival = this.#changed.findCheapest(costOf);
    return rival && costOf(rival) < costOf(earlier) ? rival : earlier;
  }

  #has(host: HostRoom): boolean {
    return this.#byName.get(host.name) === host;
  }

  #candidates(): SearchTree<Space, HostRoom> {
    return this.#hasNewDemand ? this.#everyHost() : this.#changed;
  }

  #everyHost(): SearchTree<Space, HostRoom> {
    for (const host of this.#outdated) this.#all.set(host.order, host, host.room.devices);
    this.#outdated.clear();
    return this.#all;
  }
}
