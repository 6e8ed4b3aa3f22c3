import type {Selection} from '../plan/selection.ts';
import type {Accelerator} from '../protocol/host-facts.ts';
import type {DeviceTerms} from '../run/devices/terms.ts';
import type {Caller} from '../system/caller.ts';
import {UsageError} from '../text/errors.ts';
import type {Options} from './options.ts';

/** These choose hosts or ranks in a way of their own. */
const RIVALS = ['spares', 'min-nodes', 'node-rank'] as const;

const findAsker = (options: Options): 'devices' | 'wait-for-devices' | undefined =>
  (['devices', 'wait-for-devices'] as const).find(name => options.has(name));

/** `because` ends a sentence, and says why free devices cannot be looked for. */
export function refuseDeviceTerms(options: Options, because: string): void {
  const asker = findAsker(options);
  if (asker) throw new UsageError(`${options.sourceOf(asker)} cannot be used ${because}`);
}

export function refusePicking(options: Options, because: string): void {
  if (options.has('devices'))
    throw new UsageError(`${options.sourceOf('devices')} cannot be used ${because}`);
}

/** `--transport local` means the CPU only to those who have not asked for devices. */
export const acceleratorWithDevices = (options: Options, usual: Accelerator): Accelerator =>
  usual === 'cpu' && !options.has('accelerator') && options.get('nproc-per-node') !== 'cpu' ? 'auto' : usual;

interface Placed {
  readonly selection: Selection;
  readonly setup: {readonly accelerator: Accelerator};
}

/** With `--devices`, `--nproc-per-node` is the most that one host gives, from any of its slots. */
export function withDeviceTerms<Spec extends Placed>(
  spec: Spec,
  options: Options,
  {env}: Caller,
): Spec & {devices: DeviceTerms} {
  const terms = {waitMs: options.get('wait-for-devices'), parentJob: env.LAUNCH_JOB_ID};
  if (!findAsker(options)) return {...spec, devices: terms};
  const setup = {...spec.setup, accelerator: acceleratorWithDevices(options, spec.setup.accelerator)};
  if (setup.accelerator === 'cpu' || setup.accelerator === 'xpu')
    refuseDeviceTerms(options, `on ${setup.accelerator}, where no tool says what is free. Leave it out.`);
  const count = options.get('devices');
  if (count === undefined) return {...spec, setup, devices: terms};
  const rival = RIVALS.find(name => options.has(name));
  if (rival)
    refusePicking(options, `with ${options.sourceOf(rival)}, since it chooses the hosts itself. Keep one.`);
  const {perNode, nodes} = spec.selection;
  if (nodes?.atMost)
    refusePicking(options, `with a range for ${options.sourceOf('num-nodes')}. Give one number.`);
  const pick = {count, mostPerHost: typeof perNode === 'number' ? perNode : undefined};
  return {...spec, setup, selection: {...spec.selection, perNode: undefined}, devices: {...terms, pick}};
}
