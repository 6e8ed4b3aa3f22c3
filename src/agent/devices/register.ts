import * as v from 'valibot';
import {findObstacle, isAmong} from '../../devices/obstacles.ts';
import {UNREAD} from '../../devices/readings/amounts.ts';
import type {CallRequest, DeviceMethod, Handlers} from '../../protocol/calls.ts';
import {
  Holder,
  Turn,
  type DeviceView,
  type HoldRequest,
  type Reading,
  type Waiter,
} from '../../protocol/sharing.ts';
import type {Clock} from '../../system/clock.ts';
import {ignore} from '../../system/promises.ts';
import {groupBy} from '../../text/group-by.ts';

export interface Listener {
  /** A process that inherits it keeps the name taken. */
  readonly descriptor: number;
  close(): void;
}

/** Names that all users of a host see, and that each belong to one process for as long as it lives. */
export interface NamedSockets {
  /** Resolves to nothing if the name is taken. Whoever asks is told the answer. */
  listen(name: string, answer: string): Promise<Listener | undefined>;
  /** A name gets a new id each time that it is taken. */
  list(): {readonly name: string; readonly id: string}[];
  /** Resolves to nothing if nobody has the name, and to an empty text if its owner does not answer. */
  ask(name: string): Promise<string | undefined>;
}

export interface Readings {
  /** By slot. */
  readonly devices: readonly Reading[];
  readonly problem?: string;
}

export interface RegisterSite {
  readonly sockets: NamedSockets;
  readonly clock: Clock;
  readonly user: string;
  readonly mark: string;
  /** The key of the device of each slot. */
  listKeys(): readonly string[];
  read(): Promise<Readings>;
}

/** The tool is left alone for this long after each run. */
const READING_LIFE_MS = 2000;
/** So many jobs can share a device, as those on given slots may. Each has a seat, so that any of them keeps it held. */
const SEATS = 16;
const MAX_NAMES = 1024;

const Ticket = v.object({...Turn.entries, user: Holder.entries.user, devices: v.array(v.string())});

function parseAnswer<Schema extends v.GenericSchema>(
  schema: Schema,
  text: string,
): v.InferOutput<Schema> | undefined {
  try {
    return v.parse(schema, JSON.parse(text));
  } catch {
    return undefined;
  }
}

const toHolder = (answer: string): Holder => parseAnswer(Holder, answer) ?? {};

/** One agent's part in its host's register of who holds each device, and who waits for it. There is no daemon. */
export class DeviceRegister {
  readonly #held = new Map<string, Listener>();
  /** By the id of their socket. An answer never changes. */
  #answers = new Map<string, string>();
  #ticket: Listener | undefined;
  #ticketCount = 0;
  #reading: {readonly result: Promise<Readings>; staleAt: number} | undefined;
  #changes: Promise<unknown> = Promise.resolve();

  readonly handlers: Handlers<DeviceMethod> = {
    viewDevices: ({patienceMs}) => this.#changes.then(() => this.#view(patienceMs)),
    holdDevices: request => this.#inTurn(() => this.#hold(request)),
    releaseDevices: slots => this.#inTurn(() => this.#release(this.#keysOf(slots))),
    standInLine: request => this.#inTurn(() => this.#standInLine(request)),
  };

  constructor(private readonly site: RegisterSite) {}

  descriptorsOf(slots: readonly number[]): number[] {
    return this.#keysOf(slots).flatMap(key => this.#held.get(key)?.descriptor ?? []);
  }

  #inTurn<Result>(change: () => Result | Promise<Result>): Promise<Result> {
    const result = this.#changes.then(change);
    this.#changes = result.catch(ignore);
    return result;
  }

  #keysOf(slots: readonly number[]): string[] {
    const keys = this.site.listKeys();
    return [...new Set(slots.flatMap(slot => keys[slot] ?? []))].sort();
  }

  #read(): Promise<Readings> {
    const {site} = this;
    if (this.#reading && site.clock.now() < this.#reading.staleAt) return this.#reading.result;
    const reading = {result: site.read(), staleAt: Infinity};
    this.#reading = reading;
    return reading.result.finally(() => (reading.staleAt = site.clock.now() + READING_LIFE_MS));
  }

  async #askAll(): Promise<{name: string; answer: string}[]> {
    const {sockets} = this.site;
    const listed = sockets.list().slice(0, MAX_NAMES);
    const asked = await Promise.all(
      listed.map(async ({name, id}) => ({
        name,
        id,
        answer: this.#answers.get(id) ?? (await sockets.ask(name)),
      })),
    );
    this.#answers = new Map(asked.flatMap(({id, answer}) => (answer ? [[id, answer]] : [])));
    return asked.flatMap(({name, answer}) => (answer === undefined ? [] : {name, answer}));
  }

  async #view(patienceMs = Infinity): Promise<DeviceView> {
    const readings = await this.site.clock.within(patienceMs, this.#read());
    const answers = groupBy(await this.#askAll(), ({name}) => name.replace(/\/[^/]*$/, ''));
    const keys = this.site.listKeys();
    const devices = keys.map((key, slot) => ({
      ...(readings?.devices[slot] ?? UNREAD),
      holders: answers.get(`device/${key}`)?.map(({answer}) => toHolder(answer)) ?? [],
    }));
    const tickets = answers.get('line')?.flatMap(({answer}) => parseAnswer(Ticket, answer) ?? []) ?? [];
    const waiters = tickets.map(({devices: wanted, ...turn}): Waiter => ({
      ...turn,
      slots: keys.flatMap((key, slot) => (wanted.includes(key) ? slot : [])),
    }));
    return {devices, waiters: waiters.filter(({slots}) => slots.length > 0), problem: readings?.problem};
  }

  /** It looks only after it has sat down, so of two jobs that come at once, at least one sees the other. */
  async #hold(request: HoldRequest): Promise<boolean> {
    const keys = this.#keysOf(request.slots).filter(key => !this.#held.has(key));
    let isHeld = false;
    try {
      for (const key of keys) if (!(await this.#takeSeat(key, request)) && request.isExclusive) return false;
      isHeld = !request.isExclusive || (await this.#areFree(keys, request));
      return isHeld;
    } finally {
      if (!isHeld) this.#release(keys);
    }
  }

  async #takeSeat(key: string, {job, parentJob, isExclusive}: HoldRequest): Promise<boolean> {
    const {sockets, user} = this.site;
    for (let seat = 0; seat < SEATS; seat++) {
      const name = `device/${key}/${seat}`;
      const listener = await sockets.listen(name, JSON.stringify({user, job}));
      if (listener) {
        this.#held.set(key, listener);
        return true;
      }
      if (isExclusive && !isAmong([job, parentJob], toHolder((await sockets.ask(name)) ?? ''))) return false;
    }
    return false;
  }

  async #areFree(keys: readonly string[], {job, parentJob}: HoldRequest): Promise<boolean> {
    if (keys.length === 0) return true;
    const {devices} = await this.#view();
    const allKeys = this.site.listKeys();
    return devices.every(
      (state, slot) => !keys.includes(allKeys[slot] ?? '') || !findObstacle(state, [job, parentJob]),
    );
  }

  #release(keys: readonly string[]): void {
    for (const key of keys) {
      this.#held.get(key)?.close();
      this.#held.delete(key);
    }
  }

  /** The new ticket is there before the old one goes, so that nobody slips past. */
  async #standInLine({slots, ...turn}: CallRequest<'standInLine'>): Promise<void> {
    const {sockets, user, mark} = this.site;
    const old = this.#ticket;
    const answer = JSON.stringify({user, ...turn, devices: this.#keysOf(slots)});
    this.#ticket =
      slots.length > 0 ? await sockets.listen(`line/${mark}-${this.#ticketCount++}`, answer) : undefined;
    old?.close();
  }
}
