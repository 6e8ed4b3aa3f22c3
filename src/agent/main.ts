// The per-host launcher. The loader starts it, and it takes its orders from standard input.
import {writeSync} from 'node:fs';
import {uptime} from 'node:os';
import {ALL_GONE} from '../protocol/markers.ts';
import {restoreCertificatesVariable} from '../system/certificates.ts';
import {systemClock} from '../system/clock.ts';
import {keepHeapHeadroom} from '../system/heap.ts';
import {namespaceId} from '../system/network/addresses.ts';
import {serveToken} from '../system/network/token-server.ts';
import {systemProcesses} from '../system/processes/table.ts';
import {explainError, isBug} from '../text/errors.ts';
import {Agent} from './agent.ts';
import {crewNetwork} from './host/crew-network.ts';
import {keepProgram, type ReceivedProgram} from './host/kept-program.ts';
import {LocalHost} from './host/services.ts';
import type {AgentSystem} from './system.ts';

/** From the loader. */
declare const module: {received?: ReceivedProgram};

const system: AgentSystem = {
  pid: process.pid,
  clock: systemClock,
  processes: systemProcesses,
  crewNetwork,
  loadSavedSpools: async () => (await import('./host/saved-spools.ts')).savedSpools,
  describeBoot: () => ({processSpace: namespaceId('pid'), uptimeMs: 1000 * uptime()}),
  serveToken,
  openHost: (settings, report) => new LocalHost(settings, report),
};

/** The launcher gives the words as its reason for the loss of this host. */
function exit(code: number, lastWords: readonly (string | undefined)[]): void {
  const text = lastWords.map(line => (line === undefined ? '' : `${line}\n`)).join('');
  try {
    writeSync(2, text);
  } catch {
    // No one is left to hear them.
  }
  process.exit(code);
}

/** The launcher quotes one line, which has room for the functions at the top of the stack. */
function locateBug(error: Error): string {
  const functions = isBug(error) ? error.stack?.match(/(?<=^ +at )[^(\n]+(?= \()/gm) : undefined;
  return functions ? `. This is a bug in rankrun, in ${functions.slice(0, 5).join(' < ')}` : '';
}

restoreCertificatesVariable();
keepHeapHeadroom();
// The guard does the cleaning.
process.on('uncaughtException', error =>
  exit(1, [`the agent failed: ${explainError(error)}${locateBug(error)}`]),
);

const agent = new Agent(process.stdin, process.stdout, system);
for (const signal of ['SIGTERM', 'SIGINT', 'SIGHUP'] as const) process.on(signal, () => agent.end(signal));
for (const signal of ['SIGUSR1', 'SIGUSR2'] as const) process.on(signal, () => void agent.passSignal(signal));
if (module.received) keepProgram(module.received);
delete module.received;
void agent.run().then(({complaint, isAllGone}) => exit(0, [complaint, isAllGone ? ALL_GONE : undefined]));
