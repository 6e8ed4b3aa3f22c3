import {deserialize, serialize} from 'node:v8';
import type {Bequest, InheritedAgent} from '../../hosts/inherited-agent.ts';
import type {HostFacts} from '../../protocol/host-facts.ts';
import type {FolderNote} from '../../shipping/job-files.ts';
import type {Caller} from '../../system/caller.ts';
import type {ConnectionSettings} from '../../transport/transport.ts';
import type {AttemptOutline} from '../announce.ts';
import type {Assembly} from '../choose-hosts.ts';
import type {SavedMachine} from '../machine/saved.ts';
import type {JobSpec} from '../spec.ts';
import {withoutValues, withoutVariables} from './values.ts';

/** Rises with any change to this, or to what launchers and agents say to each other. */
const VERSION = 2;

type StoredSpec = Omit<JobSpec, 'connection'> & {readonly connection: Omit<ConnectionSettings, 'caller'>};

/**
 * What a launcher must know to take over the attempt that is about to start. It has the job as it was checked, since
 * the hostfile and the config file may say something else by then. It has no value of a variable.
 */
export interface Handover {
  readonly date: number;
  readonly spec: StoredSpec;
  readonly results: {readonly reportPath?: string; readonly eventsPath?: string; readonly hookText?: string};
  readonly assembly: Pick<Assembly, 'listed' | 'wanted' | 'minHosts'>;
  readonly machine: SavedMachine;
  readonly outline: AttemptOutline;
  /** In the order of their ranks. */
  readonly agents: readonly InheritedAgent[];
  readonly worked: Bequest['worked'];
  readonly folders: readonly FolderNote[];
}

const storable = (facts: HostFacts): HostFacts => ({
  ...facts,
  nodeAddress: undefined,
  variables: undefined,
  warnings: [],
});

export function encodeHandover({spec, assembly, agents, ...rest}: Handover): Buffer {
  const {listed, wanted, minHosts} = assembly;
  const connection = {...spec.connection, caller: undefined};
  const handover: Handover = {
    ...rest,
    spec: {...spec, connection, hosts: spec.hosts.map(withoutVariables), setup: withoutValues(spec.setup)},
    assembly: {listed: listed.map(withoutVariables), wanted, minHosts},
    agents: agents.map(agent => ({...agent, facts: storable(agent.facts)})),
  };
  return serialize({version: VERSION, handover});
}

/** It throws on one that is damaged, or that another release has written. */
export function decodeHandover(bytes: Buffer): Handover {
  const {version, handover} = deserialize(bytes) as {version: unknown; handover: Handover};
  if (version !== VERSION) throw new Error('another release has started it');
  return handover;
}

/** The next launcher has a terminal of its own, and no input for the ranks. */
export const specOf = ({spec}: Handover, caller: Caller): JobSpec => ({
  ...spec,
  connection: {...spec.connection, caller},
  output: {...spec.output, stdinRank: undefined},
});
