import {MAX_SLOTS} from '../plan/limits.ts';
import {HostRooms, type HostRoom} from './scheduling/host-rooms.ts';
import {fits, leastOfEach, minus, plus, shapeOf} from './scheduling/resources.ts';
import {SearchTree} from './scheduling/search-tree.ts';
import type {Resources, Task} from './task.ts';

/** So many sizes of waiting tasks reserve room. The rest wait their turn for that, which bounds the work. */
const MAX_RESERVATIONS = 16;

/** A task's hold on a part of a host. */
export interface Assignment {
  readonly task: Task;
  readonly host: string;
  readonly slots: readonly number[];
  readonly release: () => void;
}

interface Demand {
  readonly needs: Resources;
}

/** Tasks that need the same wait in one line, so only its head has to be looked at. */
interface Line extends Demand {
  /** The head is at the end. */
  readonly waiting: Ticket[];
}

interface Ticket extends Demand {
  readonly task: Task;
  /** The lowest goes first. */
  readonly turn: number;
  readonly line: Line;
  failedOn?: string;
  reservedOn?: HostRoom;
}

interface Reservation {
  readonly host: HostRoom;
  readonly line: Line;
}

const smallest = (a: Demand, b: Demand): Demand => ({needs: leastOfEach(a.needs, b.needs)});

/** Devices and cores come in few amounts. Tasks that agree in those differ in little but memory, and so search well. */
const groupOf = ({devices, cores}: Resources): number => cores * (MAX_SLOTS + 1) + devices;

/**
 * Decides which task runs where, and does no I/O. Tasks start by priority, and then in the order of the file. One
 * that must wait reserves what it needs on the host that is nearest to having it. Later tasks get only what is left
 * over, so that host can only come nearer, and a wide task is never starved by narrow ones.
 */
export class Queue {
  readonly #hosts = new HostRooms();
  readonly #tickets = new Map<Task, Ticket>();
  readonly #lines = new Map<string, Line>();
  /** Of the lines that some host could run. */
  readonly #heads = new SearchTree<Demand, Ticket>(smallest);
  /** The other lines. Nothing looks at them until a host joins. */
  readonly #misfits = new Set<Line>();

  constructor(tasks: readonly Task[]) {
    const lastFirst = tasks.toSorted((a, b) => a.priority - b.priority || b.index - a.index);
    for (const [position, task] of lastFirst.entries()) {
      const {needs} = task;
      const shape = shapeOf(needs);
      const line = this.#lines.get(shape) ?? {needs, waiting: []};
      const ticket = {task, needs, line, turn: tasks.length - position};
      line.waiting.push(ticket);
      this.#tickets.set(task, ticket);
      this.#lines.set(shape, line);
      this.#misfits.add(line);
    }
  }

  addHost(name: string, slots: readonly number[], capacity: Resources): void {
    this.#hosts.add(name, slots, capacity);
    for (const line of this.#misfits) {
      if (!fits(line.needs, capacity)) continue;
      this.#misfits.delete(line);
      this.#showHead(line);
    }
  }

  offerSlots(host: string, slots: readonly number[]): void {
    this.#hosts.offerSlots(host, slots);
  }

  /** The devices of the widest task that waits, and that some host could run. */
  get widestWaiting(): number {
    const lines = [...this.#lines.values()].filter(
      line => line.waiting.length > 0 && !this.#misfits.has(line),
    );
    return lines.reduce((most, {needs}) => Math.max(most, needs.devices), 0);
  }

  removeHost(name: string): void {
    const host = this.#hosts.remove(name);
    if (!host || this.#hosts.couldHold(host.capacity)) return;
    for (const line of this.#lines.values()) if (line.waiting.length > 0) this.#parkIfMisfit(line);
  }

  /** The task keeps its place, and goes to another host than `failedOn` if one has room. */
  requeue(task: Task, failedOn: string): void {
    const ticket = this.#tickets.get(task);
    if (!ticket) throw new Error(`the task ${task.name} is not of this queue`);
    const {line} = ticket;
    ticket.failedOn = failedOn;
    ticket.reservedOn = undefined;
    this.#hideHead(line);
    line.waiting.splice(line.waiting.findLastIndex(({turn}) => turn > ticket.turn) + 1, 0, ticket);
    this.#showHead(line);
    this.#parkIfMisfit(line);
    this.#hosts.noteNewDemand();
  }

  /** Takes out the tasks that none of the present hosts could ever run. */
  takeMisfits(): Task[] {
    const tickets = [...this.#misfits].flatMap(({waiting}) => waiting.splice(0));
    this.#misfits.clear();
    return tickets.sort((a, b) => a.turn - b.turn).map(({task}) => task);
  }

  /** Places every task that can start now. */
  next(): Assignment[] {
    const assignments: Assignment[] = [];
    const reservations: Reservation[] = [];
    for (let ready = this.#firstWithRoom(); ready; ready = this.#firstWithRoom()) {
      this.#reserveAheadOf(ready, reservations);
      const host = this.#hosts.findEmptiest(ready.needs, ready.failedOn);
      if (host) assignments.push(this.#assign(ready, host));
    }
    this.#hosts.noteFull();
    // Another host may be the nearest next time.
    for (const {host, line} of reservations) {
      this.#hosts.setRoom(host, plus(host.room, line.needs));
      this.#showHead(line);
    }
    return assignments;
  }

  #firstWithRoom(): Ticket | undefined {
    return this.#heads.findCheapest(({needs}) => (this.#hosts.haveRoomFor(needs) ? 0 : Infinity));
  }

  /** None of the tasks that are ahead of `ready` has room. */
  #reserveAheadOf(ready: Ticket, reservations: Reservation[]): void {
    while (reservations.length < MAX_RESERVATIONS) {
      const first = this.#heads.findCheapest(() => 0);
      const host = first && first !== ready && this.#hosts.findNearest(first.needs, first.reservedOn);
      if (!host) return;
      first.reservedOn = host;
      this.#hideHead(first.line);
      this.#hosts.setRoom(host, minus(host.room, first.needs));
      reservations.push({host, line: first.line});
    }
  }

  #assign({task, needs, line}: Ticket, host: HostRoom): Assignment {
    this.#hideHead(line);
    this.#hosts.setRoom(host, minus(host.room, needs));
    line.waiting.pop();
    this.#showHead(line);
    const slots = host.freeSlots.splice(0, needs.devices);
    return {task, host: host.name, slots, release: () => this.#hosts.giveBack(host, slots, needs)};
  }

  #parkIfMisfit(line: Line): void {
    if (this.#hosts.couldHold(line.needs)) return;
    this.#hideHead(line);
    this.#misfits.add(line);
  }

  #showHead({waiting}: Line): void {
    const head = waiting.at(-1);
    if (head) this.#heads.set(head.turn, head, groupOf(head.needs));
  }

  #hideHead({waiting}: Line): void {
    const head = waiting.at(-1);
    if (head) this.#heads.delete(head.turn);
  }
}
