import {resolve} from 'node:path';
import {pickForwarded, withoutInstallations} from '../plan/forwarding.ts';
import type {HostSetup} from '../protocol/calls.ts';
import type {SpecContext} from './context.ts';
import {logicalFolder} from './logical-folder.ts';
import type {Options} from './options.ts';
import {readJobVariables} from './variables.ts';

function readAccelerator(options: Options): HostSetup['accelerator'] {
  if (options.has('accelerator')) return options.get('accelerator');
  const perNode = options.get('nproc-per-node');
  if (perNode === 'cpu' || perNode === 'xpu') return perNode;
  return options.get('transport') === 'local' ? 'cpu' : 'auto';
}

/** What every host needs, whatever it is to run. */
export async function readHostSetup(options: Options, context: SpecContext): Promise<HostSetup> {
  const {caller} = context;
  const forwarded = pickForwarded(caller.env);
  return {
    workdir: resolve(logicalFolder(caller), options.get('workdir') ?? '.'),
    forwarded: options.get('container-command') ? withoutInstallations(forwarded) : forwarded,
    setup: options.get('setup'),
    ...(await readJobVariables(options, context)),
    tracesVariables: context.run.reporter.observer.wantsDetail,
    hooksPython: options.get('framework') === 'jax',
    accelerator: readAccelerator(options),
  };
}
