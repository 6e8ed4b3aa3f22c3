import {withHostSettings} from '../../plan/host-settings.ts';
import type {HostSetup} from '../../protocol/calls.ts';
import {BARE_SETUP, type HostFiles} from '../../run/lifecycle.ts';
import {Checkpoints} from '../../shipping/checkpoint/checkpoints.ts';
import {JobFiles} from '../../shipping/job-files.ts';
import {loadPayload} from '../../shipping/payload.ts';
import {runsInCopy, shipsAnything} from '../../shipping/spec.ts';
import {inFolder} from '../../system/caller.ts';
import type {JobContext} from '../context.ts';
import type {Shipment} from '../shipment.ts';
import type {Handover} from './handover.ts';
import type {Values} from './values.ts';

/** What goes to the hosts is read only once one needs it, since a job that just has to end must not depend on that. */
function setUpLater(
  {run, spec}: JobContext,
  files: JobFiles | undefined,
  given: Promise<Values | undefined>,
): HostFiles {
  let loaded: Promise<HostSetup> | undefined;
  const load = async (values: Values): Promise<HostSetup> => {
    const setup = {...spec.setup, ...values.setup};
    if (!files) return setup;
    const caller = inFolder(spec.connection.caller, files.payload.cwd);
    files.refill(await loadPayload(spec.shipping, setup, run, caller));
    if (runsInCopy(spec.shipping))
      run.reporter.say('Later attempts run the working folder as it is now, as after `launch restart`.');
    return setup;
  };
  return {
    async setUp(link, name, signal) {
      files?.noteLink(name, link);
      const values = await given;
      // No attempt can follow, and a spare joins only to be rid of its copy.
      if (!values) return BARE_SETUP;
      const setup = await (loaded ??= load(values)).catch((error: unknown) => {
        loaded = undefined;
        throw error;
      });
      const own = files ? await files.setUp(link, name, signal) : setup;
      return withHostSettings(own, {variables: values.hosts[name]});
    },
    withdraw: async host => files?.withdraw(host),
    finish: async (hasWorked, signal) => files?.finish(hasWorked, signal),
  };
}

/** The copies and the checkpoint that an earlier launcher has left. */
export async function inheritShipment(
  context: JobContext,
  {folders}: Handover,
  values: Promise<Values | undefined>,
): Promise<Shipment> {
  const {run, spec, record} = context;
  const {shipping, checkpoint, setup} = spec;
  const payload = {setup, cwd: record.status.cwd};
  const files = shipsAnything(shipping) ? new JobFiles(payload, {run, outputs: shipping.outputs}) : undefined;
  // It may have died after it had seen to some hosts.
  const standing = new Set(record.kept.map(({host}) => host));
  files?.inherit(folders.filter(({host, copies}) => copies.length === 0 || standing.has(host)));
  const checkpoints =
    checkpoint &&
    files &&
    (await Checkpoints.reopen({...checkpoint, run, files, root: shipping.root, earlierJobs: []}));
  return {files, checkpoints, hostFiles: setUpLater(context, files, values)};
}
