import type {Host} from '../plan/hostfile.ts';
import {GREETING} from '../protocol/markers.ts';
import {LABELS} from '../protocol/marks.ts';
import type {AgentSettings} from '../protocol/messages.ts';
import type {Clock} from '../system/clock.ts';
import {isBug} from '../text/errors.ts';
import type {Shell} from '../transport/shell.ts';
import {ConnectError, type ConnectionSettings} from '../transport/transport.ts';
import {keptProgramOf, payloadOf, type AgentBuild} from './agent-payload.ts';
import {startProgram, type Program} from './bootstrap.ts';
import type {Dialer, Login} from './dialer.ts';
import type {InheritedAgent} from './inherited-agent.ts';
import {Redialer} from './redialer.ts';

/** A try to resume is cut short, since one that began while the network was away may never be answered. */
const REDIAL_TIMEOUT = {leastMs: 5000, firstLogins: 2};

export interface AgentSite {
  readonly host: Host;
  readonly connection: ConnectionSettings;
  readonly build: AgentBuild;
  readonly clock: Clock;
  readonly dialer: Dialer;
  /** Each has a mark of its own, and a higher epoch. */
  readonly nextSettings: () => AgentSettings;
}

/** All that a link is made from. */
export interface StartedAgent {
  readonly shell: Shell;
  readonly settings: AgentSettings;
  /** For an agent that listens at this path. */
  readonly makeRedialer: (path: string) => Redialer;
  /** Set if the agent was there already, and the shell is a relay to it. */
  readonly takenOverAt?: string;
}

/** Another launcher has taken the agent over, or has started it. */
export class Superseded extends Error {}

function redialerFor(site: AgentSite, agent: {path: string; token: string}, timeoutMs: number): Redialer {
  const {host, connection, clock, dialer} = site;
  const start = (program: Program, signal: AbortSignal): Promise<Login> =>
    startProgram({
      connection: {...connection, connectTimeoutMs: timeoutMs},
      clock,
      signal,
      program,
      mark: site.nextSettings().mark,
      logIn: opening => dialer.logIn(host, {opening, signal, giveUpAt: 0, timeoutMs}),
    });
  return new Redialer(agent, clock, start);
}

const redialTimeoutMs = ({connection}: AgentSite, loginMs: number): number =>
  Math.min(connection.connectTimeoutMs, REDIAL_TIMEOUT.leastMs + REDIAL_TIMEOUT.firstLogins * loginMs);

export async function startAgent(
  site: AgentSite,
  {signal, giveUpAt, onLogin}: {signal: AbortSignal; giveUpAt: number; onLogin: () => void},
): Promise<StartedAgent> {
  const {host, connection, build, clock, dialer} = site;
  const settings = site.nextSettings();
  const startedAt = clock.now();
  let loginMs = 0;
  const {shell} = await startProgram({
    connection,
    clock,
    signal,
    program: {
      label: LABELS.agent,
      payload: () => payloadOf(build),
      kept: () => keptProgramOf(build),
      greeting: GREETING,
    },
    mark: settings.mark,
    logIn: async opening => {
      const login = await dialer.logIn(host, {opening, signal, giveUpAt});
      loginMs = clock.now() - startedAt;
      onLogin();
      return login;
    },
  });
  const {isDirect} = shell.channel;
  // Slurm ends a step with its srun, and with it the agent.
  const listens = settings.outliveMs !== undefined || (isDirect !== true && connection.transport !== 'srun');
  const token = listens ? crypto.randomUUID() : '';
  return {
    shell,
    settings: listens ? {...settings, resumeToken: token, isDirect} : settings,
    makeRedialer: path => redialerFor(site, {path, token}, redialTimeoutMs(site, loginMs)),
  };
}

/** Returns nothing if the host answers, and has no such agent. */
export async function reachInheritedAgent(
  site: AgentSite,
  {path, settings}: InheritedAgent,
  signal: AbortSignal,
): Promise<StartedAgent | undefined> {
  const agent = {path, token: settings.resumeToken ?? ''};
  const startedAt = site.clock.now();
  const relay = await redialerFor(site, agent, site.connection.connectTimeoutMs)
    .tryOnce(signal)
    .catch((error: unknown) => {
      if (signal.aborted || isBug(error) || error instanceof ConnectError) throw error;
    });
  if (!relay) return undefined;
  const {epoch} = site.nextSettings();
  if (relay.epoch > epoch) {
    relay.shell.channel.destroy();
    throw new Superseded();
  }
  const timeoutMs = redialTimeoutMs(site, site.clock.now() - startedAt);
  return {
    shell: relay.shell,
    settings: {...settings, epoch},
    makeRedialer: () => redialerFor(site, agent, timeoutMs),
    takenOverAt: path,
  };
}
