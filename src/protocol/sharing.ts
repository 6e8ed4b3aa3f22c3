import * as v from 'valibot';
import {Inventory} from './host-facts.ts';

// How jobs that know nothing of each other share a host's devices.

/** Another user's process says this of itself, so it is kept to what is safe to print. */
const Word = v.pipe(v.string(), v.regex(/^[\w.@$\\-]{1,64}$/));

const LAST_DATE = 8.64e15;

/** One that does not answer has neither. */
export const Holder = v.object({job: v.optional(Word), user: v.optional(Word)});
export type Holder = v.InferOutput<typeof Holder>;

/** A job's place in the line. The one with the earliest date goes first. */
export const Turn = v.object({
  job: Word,
  since: v.pipe(v.number(), v.minValue(0), v.maxValue(LAST_DATE)),
  /** It has had the devices, and may still hold some. It waits for no other job's turn, or both could wait for ever. */
  isReturning: v.optional(v.boolean()),
});
export type Turn = v.InferOutput<typeof Turn>;

export const Waiter = v.object({...Turn.entries, user: v.optional(Word), slots: v.array(v.number())});
export type Waiter = v.InferOutput<typeof Waiter>;

const DeviceProcess = v.object({pid: v.number(), name: v.optional(v.string()), user: v.optional(v.string())});
export type DeviceProcess = v.InferOutput<typeof DeviceProcess>;

/** What the vendor's tool says of a device. What it does not say is absent. */
const Reading = v.object({
  health: Inventory.entries.devices.item.entries.health,
  status: v.string(),
  memoryUsedBytes: v.optional(v.number()),
  memoryTotalBytes: v.optional(v.number()),
  /** Per cent. */
  utilization: v.optional(v.number()),
  /** Degrees Celsius. */
  temperature: v.optional(v.number()),
  /** Those that compute. A desktop's are left out. */
  processes: v.optional(v.array(DeviceProcess)),
});
export type Reading = v.InferOutput<typeof Reading>;

export const DeviceState = v.object({...Reading.entries, holders: v.array(Holder)});
export type DeviceState = v.InferOutput<typeof DeviceState>;

/** A host's devices by their slots, and the jobs that wait for them. */
export const DeviceView = v.object({
  devices: v.array(DeviceState),
  waiters: v.array(Waiter),
  /** Why the tool could not be read. */
  problem: v.optional(v.string()),
});
export type DeviceView = v.InferOutput<typeof DeviceView>;

export const HoldRequest = v.object({
  job: v.string(),
  /** The job that this one was started from, which lends it its devices. */
  parentJob: v.optional(v.string()),
  slots: v.array(v.number()),
  /** All or none, and only if they are free. */
  isExclusive: v.boolean(),
});
export type HoldRequest = v.InferOutput<typeof HoldRequest>;
