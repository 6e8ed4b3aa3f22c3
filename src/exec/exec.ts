import {Dialer} from '../hosts/dialer.ts';
import type {Host} from '../plan/hostfile.ts';
import type {Run} from '../run/run.ts';
import {EXIT_TIMEOUT, EXIT_UNAVAILABLE, EXIT_USAGE, isBug, messageOf} from '../text/errors.ts';
import {formatDuration} from '../text/quantities.ts';
import type {ConnectionSettings} from '../transport/transport.ts';
import {CapturedOutput, type HostOutput} from './captured-output.ts';
import {InputFeed} from './input-feed.ts';
import {READY_COMMAND, runRemoteCommand, type RemoteCommand} from './remote-command.ts';
import {SharedInput} from './shared-input.ts';

export interface ExecSpec {
  readonly hosts: readonly Host[];
  readonly connection: ConnectionSettings;
  readonly command: RemoteCommand;
  /** Every host gets the caller's standard input. */
  readonly sharesInput: boolean;
  /** The results hold the output. */
  readonly capturesOutput: boolean;
}

interface Outcome {
  /** The command's own, or 69 if the host could not be reached or was lost, or 124 if the command ran out of time. */
  readonly exitCode: number;
  /** What went wrong, whenever `exitCode` is not 0. */
  readonly problem?: string;
}

export interface ExecResult extends Outcome, HostOutput {
  readonly host: string;
}

function shareInput({controls}: Run, {hosts, connection}: ExecSpec): SharedInput {
  const onError = ({message}: Error): void =>
    controls.cancel({exitCode: EXIT_USAGE, reason: `standard input failed (${message})`, atOnce: false});
  const names = hosts.map(({name}) => name);
  return new SharedInput(connection.caller.stdin(), names, onError);
}

/** Runs a shell command on each host, with no agent. The results are in the order of the hosts. */
export async function runOnEach(run: Run, spec: ExecSpec): Promise<ExecResult[]> {
  const {hosts, connection, command} = spec;
  const {heartbeatTimeoutMs} = connection;
  const searchFolders = connection.container ? [] : command.searchFolders;
  const {clock} = run;
  const {stopping} = run.controls;
  const dialer = new Dialer(connection, run.loadTransport, clock);
  const input = spec.sharesInput ? shareInput(run, spec) : undefined;
  const request = {
    opening: () => READY_COMMAND,
    signal: stopping,
    giveUpAt: clock.now() + connection.waitForHostsMs,
  };

  async function runOn(listed: Host, captured: CapturedOutput | undefined): Promise<Outcome> {
    const host = listed.name;
    const feed = input && new InputFeed(input, {host, hostCount: hosts.length, heartbeatTimeoutMs, clock});
    const own = {...command, searchFolders, env: {...command.env, ...listed.variables}};
    try {
      const {shell} = await dialer.logIn(listed, request);
      const exitCode = await runRemoteCommand(shell, own, {run, host, heartbeatTimeoutMs, feed, captured});
      if (exitCode !== undefined)
        return exitCode === 0 ? {exitCode} : {exitCode, problem: `exited with code ${exitCode}`};
      const problem = `stopped after ${formatDuration(command.timeoutMs ?? 0)} (--timeout)`;
      return {exitCode: EXIT_TIMEOUT, problem};
    } catch (error) {
      if (isBug(error)) run.controls.fail(error);
      return {exitCode: EXIT_UNAVAILABLE, problem: messageOf(error)};
    } finally {
      feed?.close();
    }
  }

  async function resultOf(host: Host): Promise<ExecResult> {
    const captured = new CapturedOutput(hosts.length);
    const outcome = await runOn(host, spec.capturesOutput ? captured : undefined);
    return {host: host.name, ...outcome, ...captured.end()};
  }

  const results = await Promise.all(hosts.map(resultOf));
  input?.close();
  dialer.close();
  if (run.controls.bug) throw run.controls.bug;
  stopping.throwIfAborted();
  return results;
}
