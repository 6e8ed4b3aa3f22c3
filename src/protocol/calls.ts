import * as v from 'valibot';
import {ACCELERATORS, HostFacts, Inspection, Inventory, Variables} from './host-facts.ts';

const Strings = v.record(v.string(), v.string());
const Nothing = v.object({});

const Script = v.object({name: v.string(), kind: v.picklist(['guess', 'module', 'executable'])});
export type Script = v.InferOutput<typeof Script>;

const HostSetup = v.object({
  workdir: v.string(),
  script: v.optional(Script),
  python: v.optional(v.string()),
  forwarded: Strings,
  setup: v.optional(v.string()),
  overrides: Strings,
  accelerator: v.picklist(ACCELERATORS),
  resetFile: v.optional(v.string()),
  collectsStacks: v.optional(v.boolean()),
  /** Report each problem among the facts, where a job would stop at the first. */
  isLenient: v.optional(v.boolean()),
});
export type HostSetup = v.InferOutput<typeof HostSetup>;

const Route = v.object({address: v.string(), from: v.string(), interface: v.optional(v.string())});
export type Route = v.InferOutput<typeof Route>;

/** The questions that a controller can put to an agent, each with the shape of its answer. */
export const CALLS = {
  /** Makes the ranks' environment, finds the script and counts the devices. */
  prepare: {request: HostSetup, response: HostFacts},
  inventory: {request: Nothing, response: Inventory},
  inspect: {request: Nothing, response: Inspection},
  clock: {request: Nothing, response: v.number()},
  /** Holds a port (a free one, unless given) until ranks start, and answers each connection with the token. */
  listen: {request: v.object({port: v.optional(v.number()), token: v.string()}), response: v.number()},
  /** Tries the master's addresses, and returns those that answer with the token. */
  reach: {
    request: v.object({addresses: v.array(v.string()), port: v.number(), token: v.string()}),
    response: v.object({routes: v.array(Route), ownNameIsUsable: v.boolean()}),
  },
  npuAddresses: {request: v.array(v.number()), response: v.array(v.nullable(v.string()))},
  /** Returns a path that holds the text: `path` if it does already, else a copy's. */
  placeRankTable: {request: v.object({path: v.optional(v.string()), text: v.string()}), response: v.string()},
  /** The CPUs for the rank on each slot. Nothing where the system cannot pin. */
  chooseCpus: {
    request: v.object({mode: v.picklist(['numa', 'split']), slots: v.array(v.number())}),
    response: v.optional(v.array(v.object({cpus: v.array(v.number()), isNear: v.boolean()}))),
  },
  /** Starts the Python that ranks are forked from. The answer is why that is unsafe, if it is. */
  preload: {
    request: v.object({modules: v.array(v.string()), variables: Variables, defaults: Strings}),
    response: v.optional(v.string()),
  },
  stacks: {
    request: v.object({gang: v.number()}),
    response: v.array(v.object({rank: v.number(), dump: v.optional(v.string())})),
  },
};

export type Method = keyof typeof CALLS;
export type Request<Name extends Method> = v.InferOutput<(typeof CALLS)[Name]['request']>;
export type Response<Name extends Method> = v.InferOutput<(typeof CALLS)[Name]['response']>;
