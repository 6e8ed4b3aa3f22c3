import {readComponents} from '../schedulers/slurm/variables.ts';
import type {Caller} from '../system/caller.ts';
import {findProgram} from '../system/processes/programs.ts';
import type {ConnectionSettings, Container} from '../transport/transport.ts';
import type {HostSource} from './allocation.ts';
import {logicalFolder} from './logical-folder.ts';
import type {Options} from './options.ts';

function chooseTransport(
  options: Options,
  {kind, hosts}: HostSource,
  {cwd, env}: Caller,
): ConnectionSettings['transport'] {
  const chosen = options.get('transport-command') ?? options.get('transport');
  if (chosen !== 'auto') return chosen;
  if (kind === 'local') return 'local';
  const allocated = new Set(readComponents(env).flatMap(({nodes}) => nodes));
  // A container inside an allocation often has Slurm's variables, but not its commands.
  return hosts.every(({name}) => allocated.has(name)) && findProgram(['srun'], env.PATH, cwd)
    ? 'srun'
    : 'auto';
}

/** The folders of the caller's PATH that mean the same on a host. */
export const searchFoldersOf = ({env}: Caller): string[] =>
  (env.PATH ?? '').split(':').filter(folder => folder.startsWith('/'));

function readContainer(options: Options, caller: Caller): Container | undefined {
  const words = options.get('container-command');
  return words && {words, folder: logicalFolder(caller), searchFolders: searchFoldersOf(caller)};
}

export function readConnection(options: Options, source: HostSource, caller: Caller): ConnectionSettings {
  const transport = chooseTransport(options, source, caller);
  return {
    transport,
    caller,
    ssh: {
      port: options.get('ssh-port'),
      user: options.get('ssh-user'),
      key: options.get('ssh-key'),
      config: options.get('ssh-config'),
      hostKeyPolicy: options.get('host-key-policy'),
    },
    fanout: options.get('fanout'),
    connectTimeoutMs: options.get('connect-timeout'),
    waitForHostsMs: options.get('wait-for-hosts'),
    heartbeatTimeoutMs: options.get('heartbeat-timeout'),
    isUnderSlurm: transport === 'srun' || (transport === 'local' && caller.env.SLURM_JOB_ID !== undefined),
    entrances: source.entrances,
    container: readContainer(options, caller),
    remoteNode: options.get('remote-node'),
    nodeBinary: options.get('node-binary'),
  };
}
