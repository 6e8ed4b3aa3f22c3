import type {Host} from '../plan/hostfile.ts';
import type {Filter} from '../plan/filter.ts';
import type {HostSetup} from '../protocol/calls.ts';
import {UsageError} from '../text/errors.ts';
import {quote} from '../text/wording.ts';
import type {ConnectionSettings} from '../transport/transport.ts';
import {readConnection} from './connection.ts';
import type {SpecContext} from './context.ts';
import {acceleratorWithDevices} from './device-terms.ts';
import {readHostSetup} from './environment.ts';
import {firstHosts, readHostSource, readSelection, type Words} from './hosts.ts';
import type {Options} from './options.ts';

export interface DevicesSpec {
  readonly hosts: readonly Host[];
  readonly filter?: Filter;
  readonly connection: ConnectionSettings;
  /** A job's, so that the tools and the masks are those that a job would find. */
  readonly setup: HostSetup;
}

/** For `launch devices`. */
export async function readDevicesSpec(
  options: Options,
  invocation: Words,
  context: SpecContext,
): Promise<DevicesSpec> {
  const [extra] = invocation.words;
  if (extra !== undefined)
    throw new UsageError(`Unexpected ${quote(extra)}. Name hosts with --host or --hostfile.`);
  const listed = await readHostSource(options, invocation, context);
  // A hostfile's count is what jobs may use, and hides no device.
  const source = {...listed, hosts: listed.hosts.map(host => ({...host, slots: undefined}))};
  const selection = readSelection(options, source);
  const setup = await readHostSetup(options, context);
  return {
    hosts: firstHosts(source, selection),
    filter: selection.filter,
    connection: readConnection(options, source, context.caller),
    setup: {...setup, accelerator: acceleratorWithDevices(options, setup.accelerator), isLenient: true},
  };
}
