import type {GivenOption, Situation} from '../diagnosis/advice.ts';
import type {Vendor} from '../protocol/host-facts.ts';
import type {JobSpec} from './spec.ts';

/** What advice must know of a job. */
export function situationOf(spec: JobSpec, vendor: Vendor | undefined): Situation {
  const {setup, connection} = spec;
  const given: Record<GivenOption, boolean> = {
    '--exclude': spec.selection.filter !== undefined,
    '--hang-timeout': spec.hangTimeoutMs !== undefined,
    '--local-rank-arg': spec.addsLocalRankArgument,
    '--master-port': spec.master.port !== undefined,
    '--max-restarts': spec.maxRestarts > 0,
    '--min-nodes': spec.minNodes !== undefined,
    // Under a scheduler it is refused.
    '--outlive':
      spec.outliveMs !== undefined || connection.isUnderSlurm || connection.entrances !== undefined,
    '--python': setup.python !== undefined,
    '--setup': setup.setup !== undefined,
    '--spares': spec.selection.spares > 0,
    '--stdin-rank': spec.output.stdinRank !== undefined,
    '--wait-for-hosts': connection.waitForHostsMs > 0,
  };
  return {
    vendor,
    picksDevices: spec.devices?.pick !== undefined,
    variables: new Set(Object.keys({...setup.forwarded, ...setup.overrides})),
    options: new Set((Object.keys(given) as GivenOption[]).filter(option => given[option])),
  };
}
