import {randomUUID} from 'node:crypto';
import type {AddressInfo} from 'node:net';
import {deviceVariables} from '../../plan/device-mask.ts';
import {foldProblems, type HostProblem} from '../../plan/host-problems.ts';
import type {HostFacts} from '../../protocol/host-facts.ts';
import type {GangSpec} from '../../protocol/messages.ts';
import {callsTo, type HostCall} from '../../shipping/host-calls.ts';
import {namespaceId, ownAddresses} from '../../system/network/addresses.ts';
import {serveToken} from '../../system/network/token-server.ts';
import {abortedWith, ignore, onAbort} from '../../system/promises.ts';
import {Tail} from '../../system/tail.ts';
import {HostError, isBug, messageOf} from '../../text/errors.ts';
import {indent, lastLines} from '../../text/wording.ts';
import type {BatchHost} from '../batch-host.ts';
import {Underway, type EngineContext} from '../engine.ts';
import {INSTALL_ADVICE} from './manager.ts';
import type {WorkerCopies} from './worker-copies.ts';

const MEGABYTE = 1024 ** 2;
/** A worker ends with its agent, so it need never give up by itself. */
const NEVER_SECONDS = 10 * 365 * 86_400;
/** For a worker that has no task left. */
const IDLE_GRACE_MS = 1000;

// The password comes in a variable, which `ps` does not show, and the tasks do not inherit it.
const START_WORKER = `(umask 077 && printf %s "$LAUNCH_VINE_PASSWORD" >password) || exit
unset LAUNCH_VINE_PASSWORD
exec "$@"`;

interface ManagerContact {
  /** Found for each host, if absent. */
  readonly address?: string;
  readonly port: number;
  readonly password: string;
}

async function findWayHere(call: HostCall, facts: HostFacts): Promise<string> {
  if (facts.networkId === namespaceId('net')) return '127.0.0.1';
  const token = `rankrun ${randomUUID()}\n`;
  const addresses = ownAddresses().map(({address}) => address);
  const server = await serveToken(0, token);
  const {port} = server.address() as AddressInfo;
  const {routes} = await call('reach', {addresses, port, token}).finally(() => server.close());
  if (routes[0]) return routes[0].address;
  throw new HostError(
    `it cannot reach this machine (tried ${addresses.join(', ')}). Open the firewall, or give --vine-address and --vine-port.`,
  );
}

/** The workers that we start, one on each host. */
export class VineWorkers {
  readonly problems: HostProblem[] = [];
  /** How many are starting or running. */
  count = 0;
  readonly #ending: AbortController;
  readonly #lives: Underway;

  constructor(
    private readonly contact: ManagerContact,
    private readonly copies: WorkerCopies,
    private readonly context: Pick<EngineContext, 'spec' | 'run' | 'record'>,
    private readonly onEnd: () => void,
  ) {
    this.#ending = abortedWith(context.run.controls.stopping);
    this.#lives = new Underway(context.run.controls.fail);
  }

  start(host: BatchHost): void {
    this.#lives.add(this.#live(host));
  }

  async stop(): Promise<void> {
    this.#ending.abort(new HostError('the batch is over.'));
    await this.#lives.finish();
  }

  async #live(host: BatchHost): Promise<void> {
    this.count++;
    try {
      await this.#run(host);
    } catch (error) {
      if (isBug(error)) throw error;
      if (this.#ending.signal.aborted || !host.link.isUp) return;
      const problem = {host: host.listed.name, reason: messageOf(error)};
      this.problems.push(problem);
      this.context.run.reporter.warn(foldProblems([problem]).join());
    } finally {
      this.count--;
      this.onEnd();
    }
  }

  /** It always throws, as a worker has no reason to end while the batch goes on. */
  async #run(host: BatchHost): Promise<void> {
    const {record, run} = this.context;
    const {signal} = this.#ending;
    const spec = await this.#describe(host, callsTo(host.link, signal));
    signal.throwIfAborted();
    const log = record.openLog(`${record.logs}/taskvine/worker-${host.listed.name}.log`);
    const said = new Tail(4096);
    const gang = host.link.startGang(spec, {
      async onOutput(_rank, _stream, chunk) {
        said.push(chunk);
        await log.append(chunk);
      },
      onExit: ignore,
    });
    // After an order to stop, the pool stops the gang, with the grace that the user chose.
    const stopListening = onAbort(signal, () => {
      if (!run.controls.stopping.aborted) gang.stop({graceMs: IDLE_GRACE_MS});
    });
    await gang.ended.finally(stopListening);
    await log.close();
    throw new HostError(
      `its vine_worker has ended. It said:\n${indent(lastLines(said.toString(), 5), '  | ')}`,
    );
  }

  async #describe(batchHost: BatchHost, call: HostCall): Promise<Omit<GangSpec, 'gang'>> {
    const {selected: host, facts, capacity} = batchHost;
    const {port, password, address = await findWayHere(call, facts)} = this.contact;
    const program = await call('findProgram', 'vine_worker');
    if (program === undefined) throw new HostError(`there is no vine_worker on its PATH. ${INSTALL_ADVICE}`);
    const folder = await call('makeScratch', {});
    const options = [
      `--cores=${capacity.cores}`,
      `--gpus=${capacity.devices}`,
      `--memory=${Math.floor(capacity.memory / MEGABYTE)}`,
      `--password=${folder}/password`,
      `--workspace=${folder}/workspace`,
      `--timeout=${NEVER_SECONDS}`,
      '--single-shot',
    ];
    const {variables, defaults} = deviceVariables(
      host,
      undefined,
      facts.inventory,
      this.context.spec.setup.accelerator,
    );
    const masks = Object.entries(variables).filter(([, value]) => value !== null);
    const ours = {
      ...(!this.context.spec.vine?.isSharedFileSystem && (await this.copies.make(batchHost, call))),
      LAUNCH_VINE_PASSWORD: password,
      LAUNCH_HOST: host.name,
      LAUNCH_WORKER_SLOTS: host.slots.join(),
      LAUNCH_MASKS: masks.map(([name]) => name).join(' '),
      LAUNCH_DEVICES: masks[0]?.[1] ?? '',
    };
    const argv = ['/bin/sh', '-c', START_WORKER, 'launch', program, ...options, '--', address, String(port)];
    return {folder, processes: [{rank: 0, argv, variables: {...variables, ...ours}, defaults}]};
  }
}
