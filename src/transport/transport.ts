import type {Readable, Writable} from 'node:stream';
import type {Host} from '../plan/hostfile.ts';
import type {Caller} from '../system/caller.ts';
import {HostError} from '../text/errors.ts';

export interface ChannelEnd {
  /** Such as "was killed by SIGKILL". Absent when only the link is known to have ended, and the process may live on. */
  readonly exit?: string;
  /** As a shell would report it. It may be the client's own, as with the 255 of ssh. */
  readonly code?: number;
}

const SSH_FAILED = 255;

/** Nothing says that the other end chose to go. */
export const isCutOff = ({exit, code = SSH_FAILED}: ChannelEnd): boolean =>
  exit === undefined && code === SSH_FAILED;

/** A byte stream to a POSIX `sh` on a host, which reads its commands from it. */
export interface Channel {
  readonly stdin: Writable;
  readonly stdout: Readable;
  readonly stderr: Readable;
  /** Settles after the last output. */
  readonly ended: Promise<ChannelEnd>;
  /** A Node that is known to work on the host. */
  readonly node?: string;
  /** The login is known to be over, so a silence is the shell's. */
  readonly isLoggedIn?: boolean;
  /** No network is in between, so it ends only with the launcher or the shell. */
  readonly isDirect?: boolean;
  /** Why it ended before the shell answered, given what it wrote to stderr. */
  readonly explain?: (stderr: string) => ConnectError | undefined;
  destroy(): void;
}

export interface Transport {
  open(host: Host, signal: AbortSignal): Promise<Channel>;
  close?(): void;
}

/**
 * - `dropped`: the server is there but busy, as under MaxStartups.
 * - `down`: nothing answers, as while a host boots.
 * - `login`, `unsupported`: another key or another client might do better.
 * - `final`: nothing will help, as with a changed host key.
 */
export type ConnectFailure = 'dropped' | 'down' | 'login' | 'unsupported' | 'final';

export class ConnectError extends HostError {
  /** Changes something, such as unlocking a key, and says whether another try is worth it. */
  remedy?: () => Promise<boolean>;

  constructor(
    message: string,
    readonly failure: ConnectFailure,
  ) {
    super(message);
  }
}

/** Waiting may help. */
export const isUnreachable = (error: unknown): boolean =>
  error instanceof ConnectError && ['down', 'dropped'].includes(error.failure);

export const TRANSPORTS = ['auto', 'ssh2', 'openssh', 'srun', 'local'] as const;
export const HOST_KEY_POLICIES = ['strict', 'accept-new'] as const;
export type HostKeyPolicy = (typeof HOST_KEY_POLICIES)[number];

export interface SshOptions {
  readonly port?: number;
  readonly user?: string;
  readonly key?: string;
  readonly config?: string;
  readonly hostKeyPolicy?: HostKeyPolicy;
}

/** How a shell on a host comes to have what a scheduler has given the job there. */
export interface Entrance {
  /** What srun must be told, if that is the transport, or why it cannot be told enough. */
  readonly step?: {readonly options: readonly string[]; readonly obstacle?: string};
  /** The shell runs these first, whatever the transport. */
  readonly commands: string;
}

/** What `--container-command` puts before the shell on each host. */
export interface Container {
  readonly words: readonly string[];
  /** The launcher's. The words run in it where the host has it, so an image may be given by a relative path. */
  readonly folder: string;
  /** The program is looked for in these too, after the host's own PATH. */
  readonly searchFolders: readonly string[];
}

/** How to reach hosts. */
export interface ConnectionSettings {
  readonly transport: (typeof TRANSPORTS)[number] | {readonly command: readonly string[]};
  readonly ssh: SshOptions;
  /** Client programs run in its folder, with its variables. */
  readonly caller: Caller;
  readonly fanout: number;
  readonly connectTimeoutMs: number;
  readonly waitForHostsMs: number;
  readonly heartbeatTimeoutMs: number;
  /** The agents run inside a Slurm job, which may signal them and their ranks itself. */
  readonly isUnderSlurm: boolean;
  /** By the host's name. */
  readonly entrances?: ReadonlyMap<string, Entrance>;
  readonly container?: Container;
  readonly remoteNode?: string;
  readonly nodeBinary?: string;
}

/** How long a host that has dropped out is waited for. */
export const patienceOf = ({connectTimeoutMs, waitForHostsMs}: ConnectionSettings): number =>
  Math.max(connectTimeoutMs, waitForHostsMs);
