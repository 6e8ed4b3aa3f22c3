import {lookup} from 'node:dns/promises';
import {hostname} from 'node:os';
import {isLoopback, ownAddresses} from '../os/machine.ts';
import {findProgram} from '../os/programs.ts';
import {unlessAborted, within} from '../os/waiting.ts';
import type {Host} from '../plan/hostfile.ts';
import {localTransport} from './local.ts';
import {openWithOpenssh} from './openssh.ts';
import {account, resolveSshConfig, type SshConfig} from './ssh-config.ts';
import {Ssh2Client} from './ssh2.ts';
import {ConnectError, type Access, type Channel, type Transport} from './transport.ts';

const LOOKUP_TIMEOUT_MS = 2000;

/** Another port or user on this machine is somewhere else: a container, say. */
async function isThisMachine(config: SshConfig): Promise<boolean> {
  const isDirect = config.jump === undefined && config.setting('proxycommand') === undefined;
  if (!isDirect || config.port !== 22 || config.user !== account().username) return false;
  if (config.hostname.toLowerCase() === hostname().toLowerCase()) return true;
  const found = await within(
    LOOKUP_TIMEOUT_MS,
    lookup(config.hostname).catch(() => undefined),
  );
  return (
    found !== undefined &&
    (isLoopback(found.address) || ownAddresses().some(({address}) => address === found.address))
  );
}

/** `ssh2`, `openssh`, or `auto`, which takes the first of no SSH, ssh2 and OpenSSH that will do. */
export class SshTransport implements Transport {
  readonly #ssh2: Ssh2Client;
  readonly #needOpenssh = new Set<string>();
  readonly #configs = new Map<string, SshConfig>();

  constructor(private readonly access: Access) {
    this.#ssh2 = new Ssh2Client(access);
  }

  async open(host: Host, signal: AbortSignal): Promise<Channel> {
    const {transport, ssh} = this.access;
    const destination = {
      name: host.name,
      user: host.user ?? ssh.user,
      port: host.port ?? ssh.port,
      key: ssh.key,
    };
    const config =
      this.#configs.get(host.name) ?? (await unlessAborted(signal, resolveSshConfig(destination, ssh)));
    this.#configs.set(host.name, config);
    if (transport === 'auto' && (await isThisMachine(config))) return localTransport.open(host, signal);
    if (transport === 'openssh' || this.#needOpenssh.has(host.name))
      return openWithOpenssh(destination, config, this.access);
    try {
      return await this.#ssh2.open(config, signal);
    } catch (error) {
      if (transport === 'auto' && error instanceof ConnectError) this.#offerOpenssh(error, host);
      throw error;
    }
  }

  close(): void {
    this.#ssh2.close();
  }

  /** A refused host key is final, and so never gets here. */
  #offerOpenssh(error: ConnectError, {name}: Host): void {
    if (
      (error.failure !== 'login' && error.failure !== 'unsupported') ||
      !findProgram(['ssh'], process.env.PATH)
    )
      return;
    const {remedy} = error;
    error.remedy = async () => {
      if (!(await remedy?.())) this.#needOpenssh.add(name);
      return true;
    };
  }
}
