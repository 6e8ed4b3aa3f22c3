import type {Progress} from '../events/reporter.ts';
import type {PoolHost, PoolOptions} from '../hosts/host-keeper.ts';
import type {AgentLink} from '../hosts/link.ts';
import {HostPool} from '../hosts/pool.ts';
import type {Host} from '../plan/hostfile.ts';
import type {HostSetup} from '../protocol/calls.ts';
import type {Fence} from '../protocol/lease.ts';
import type {Inheritance} from '../records/inheritance.ts';
import {abortedWith, deferred, ignore, onAbort, unlessAborted} from '../system/promises.ts';
import {EXIT_CANCELED, isTimeout} from '../text/errors.ts';
import {formatDuration} from '../text/quantities.ts';
import {goesOnWithoutUs} from './controls.ts';
import {announceOutages} from './outages.ts';
import type {Run} from './run.ts';

/** For a host on which nothing is to run. */
export const BARE_SETUP: HostSetup = {workdir: '/', forwarded: {}, overrides: {}, accelerator: 'cpu'};

/** What a run's hosts need before they can work, and what comes back from them. */
export interface HostFiles {
  readonly setUp: PoolOptions['setUp'];
  /** Takes back what was sent to a host that then did not join. */
  withdraw?(host: string): Promise<void>;
  /** Brings back the outputs. It reports its own failures. */
  finish?(hasWorked: (host: string) => boolean, signal: AbortSignal): Promise<void>;
}

/** All that is particular to one command. */
export interface Work<Result> extends Omit<PoolOptions, 'setUp' | 'tearDown'> {
  readonly hosts: readonly Host[];
  /** Reads all that goes to the hosts. */
  ship(): Promise<HostFiles> | HostFiles;
  /** What it asks of the host travels with the set-up. */
  onSetUp?(link: AgentLink, name: string): void;
  /** The hosts are being dialled, and some may have joined. It must end soon after the run is canceled. */
  run(pool: HostPool): Promise<Result>;
}

/** The record's part in the sequence. */
export interface Witness {
  /** What earlier jobs may have left running. It rejects if the run must not start. */
  readonly inheritance: Promise<Inheritance>;
  /** Called before any host is dialled. */
  watch(pool: HostPool): void;
  /** The host joins when this resolves. */
  onAgent(host: PoolHost): Promise<void>;
  /** An order to stop that comes later does not change how the run has ended. */
  onWorkEnd(): void;
}

/** Ship while connecting, work, fetch, and leave nothing behind: the one sequence of every command that uses agents. */
export async function runOnHosts<Result>(run: Run, work: Work<Result>, witness?: Witness): Promise<Result> {
  // Ranks that are taken over must be reached, also to be stopped.
  const stopping = work.bequest ? run.controls.leaving : run.controls.stopping;
  const shipped = deferred<HostFiles>();
  const pool = makePool(run, work, shipped.promise, witness);
  let files: HostFiles | undefined;
  let inheritance: Inheritance | undefined;
  let hasLeft = false;
  try {
    stopping.throwIfAborted();
    pool.dial(work.hosts);
    files = await ship(run, work, stopping);
    shipped.resolve(files);
    if (work.bequest) {
      pool.open([]);
      return await work.run(pool);
    }
    inheritance = witness && (await unlessAborted(stopping, witness.inheritance));
    for (const fence of inheritance?.fences ?? []) pool.fences.raise(fence);
    pool.open(inheritance?.remnants ?? []);
    await waitForFences(run, pool, `the ranks of job ${inheritance?.jobs.join(', ') ?? ''}`, stopping);
    return await work.run(pool);
  } catch (error) {
    hasLeft = goesOnWithoutUs(error);
    throw error;
  } finally {
    if (hasLeft) pool.leave();
    else {
      witness?.onWorkEnd();
      await windUp(run, work, pool, files, inheritance?.fences ?? []).finally(() =>
        pool.close(run.overdue.links),
      );
    }
  }
}

/** Shipping that is stopped gets this long to end its tools and remove its drafts. It may be stuck on a disk. */
const TIDY_MS = 1000;

async function ship({clock}: Run, work: Work<unknown>, stopping: AbortSignal): Promise<HostFiles> {
  const shipped = Promise.resolve(work.ship());
  try {
    return await unlessAborted(stopping, shipped);
  } catch (error) {
    await clock.isDoneWithin(TIDY_MS, shipped.catch(ignore));
    throw error;
  }
}

function makePool(run: Run, work: Work<unknown>, files: Promise<HostFiles>, witness?: Witness): HostPool {
  const {id: jobId, nextSerial, clock, loadTransport, controls, reporter} = run;
  const {connection, graceMs, outliveMs, bequest, rejoins, agentBuild} = work;
  const options: PoolOptions = {
    connection,
    graceMs,
    outliveMs,
    bequest,
    rejoins,
    agentBuild,
    async setUp(link, name, signal) {
      work.onSetUp?.(link, name);
      return (await files).setUp(link, name, signal);
    },
    tearDown: async name => (await files).withdraw?.(name),
    async admit(host) {
      await work.admit?.(host);
      await witness?.onAgent(host);
    },
  };
  const pool = new HostPool(options, {jobId, nextSerial, clock, loadTransport, onError: controls.fail});
  pool.on('warning', ({host, reason}) => reporter.warn(`${host}: ${reason}`));
  announceOutages(run, pool);
  if (connection.isUnderSlurm) {
    pool.on('leaving', (_host, signal) => {
      if (!controls.cancellation)
        controls.cancel({exitCode: EXIT_CANCELED, reason: `Slurm sent ${signal}`, atOnce: false});
    });
  }
  controls.onSignal(signal => pool.signal(signal));
  onAbort(run.overdue.kill, () => pool.abandonGangs('its agent did not answer the order to kill at once'));
  witness?.watch(pool);
  return pool;
}

/** The work is over. A new order to stop now gives up the wait that is under way. */
async function windUp(
  run: Run,
  {graceMs}: Work<unknown>,
  pool: HostPool,
  files: HostFiles | undefined,
  inherited: readonly Fence[],
): Promise<void> {
  const {controls, overdue} = run;
  const fetching = abortedWith(controls.hurrying);
  const fencing = abortedWith(controls.hurrying);
  const stopListening = controls.onCancel(cancellation => {
    if (isTimeout(cancellation)) fencing.abort();
    else fetching.abort(new Error(cancellation.reason));
  });
  try {
    await unlessAborted(overdue.links, pool.windDown(controls.hurrying.aborted ? 0 : graceMs)).catch(ignore);
    const finished = files?.finish?.(host => pool.hasWorked(host), fetching.signal);
    await Promise.race([finished, aborted(overdue.links)]);
    // --timeout is a promise too. The record keeps the fences for `stop`, `rerun` and `--resume`.
    const isOutOfTime = controls.cancellation !== undefined && isTimeout(controls.cancellation);
    const isOurs = (fence: Fence): boolean => !inherited.includes(fence);
    if (!isOutOfTime && pool.fences.all.some(isOurs))
      await waitForFences(run, pool, "the lost host's ranks", fencing.signal).catch(ignore);
  } finally {
    stopListening();
  }
}

const aborted = (signal: AbortSignal): Promise<unknown> => new Promise(resolve => onAbort(signal, resolve));

/** Proof often comes at once, from the host itself. Only a longer wait is worth a word. */
const QUIET_WAIT_MS = 1000;

async function waitForFences(
  {clock, reporter}: Run,
  {fences, changes}: HostPool,
  whose: string,
  signal: AbortSignal,
): Promise<void> {
  const cancelNotice = clock.after(QUIET_WAIT_MS, () =>
    reporter.say(
      `Waiting up to ${formatDuration(fences.lastDeadAt - clock.now())} until ${whose} must be dead.`,
    ),
  );
  const cleared = changes.until(() => fences.isEmpty);
  await unlessAborted(signal, cleared).finally(cancelNotice);
}

/** Shows how many hosts have answered, until `isEnough` or until no more are on their way. */
export async function gatherHosts(
  {controls, reporter}: Run,
  pool: HostPool,
  isEnough: () => boolean = () => false,
): Promise<void> {
  const isGathered = (): boolean => !pool.expectsHosts || isEnough();
  const describe = (): Progress => ({text: `Connected to ${pool.ready.length} of ${pool.size} hosts`});
  await reporter.during(describe, unlessAborted(controls.stopping, pool.changes.until(isGathered)));
}
