import type {Progress} from '../../events/reporter.ts';
import type {Bequest} from '../../hosts/inherited-agent.ts';
import type {HostPool} from '../../hosts/pool.ts';
import {foldHosts} from '../../plan/host-names.ts';
import {foldProblems} from '../../plan/host-problems.ts';
import {Departure} from '../../run/controls.ts';
import type {Run} from '../../run/run.ts';
import {abortedWith, unlessAborted} from '../../system/promises.ts';
import {EXIT_UNAVAILABLE} from '../../text/errors.ts';
import {patienceOf, type ConnectionSettings} from '../../transport/transport.ts';

const POLL_MS = 1000;

interface Gathering {
  readonly run: Run;
  readonly pool: HostPool;
  readonly bequest: Bequest;
  readonly connection: ConnectionSettings;
  /** It has had the job before. One that has just come does not know that it could ever reach the hosts. */
  readonly keepsTrying: boolean;
  /** The date from which no launcher has been in touch with the hosts. */
  readonly since: number;
}

/** A host that holds its lease proves that every other still runs, also one that this launcher cannot reach. */
async function isCrewWhole(
  {pool, bequest: {agents, attempt}}: Gathering,
  signal: AbortSignal,
): Promise<boolean> {
  const marks = new Map(agents.map(({host, settings}) => [host, settings.mark]));
  const answers = pool.adopted.map(({listed, link}) =>
    link.call('recall', {mark: marks.get(listed.name) ?? '', attempt}, {signal}).then(
      account => account?.crew === 'whole',
      // Then the launcher may be cut off once more.
      () => true,
    ),
  );
  return (await Promise.all(answers)).every(Boolean);
}

function findMissing({pool, bequest}: Gathering): string[] {
  const adopted = new Set(pool.adopted.map(({listed}) => listed.name));
  return bequest.agents.map(({host}) => host).filter(host => !adopted.has(host));
}

function describeMissing(gathering: Gathering): string {
  const {pool} = gathering;
  const problems = findMissing(gathering).map(host => ({
    host,
    reason: pool.problemOf(host) ?? 'it did not answer.',
  }));
  return foldProblems(problems).join('\n');
}

function giveUp(gathering: Gathering): Departure {
  const {id, controls} = gathering.run;
  const [what, command] = controls.cancellation ? ['stopped', 'stop'] : ['taken over', 'attach'];
  return new Departure(
    `Job ${id} cannot be ${what} now, and stays unattended.\n${describeMissing(gathering)}\nWhen its hosts can be reached: launch ${command} ${id}`,
    controls.hurrying.aborted ? (controls.cancellation?.exitCode ?? EXIT_UNAVAILABLE) : EXIT_UNAVAILABLE,
    gathering.pool.hasRenewedLeases ? undefined : gathering.since,
  );
}

/** Whether to go on without the hosts that are missing. By `deadAt`, --outlive has ended all ranks. */
async function isEnough(gathering: Gathering, deadAt: number, signal: AbortSignal): Promise<boolean> {
  const {run, pool, keepsTrying} = gathering;
  const isStopping = run.controls.cancellation !== undefined;
  if (pool.adopted.length > 0) return isStopping || !(await isCrewWhole(gathering, signal));
  if (isStopping || !keepsTrying) throw giveUp(gathering);
  if (run.clock.now() < deadAt) return false;
  // With no spare in reach either, to end the job would only throw away what its hosts have saved.
  if (pool.ready.length === 0) throw giveUp(gathering);
  return true;
}

async function waitForHosts(gathering: Gathering, signal: AbortSignal): Promise<void> {
  const {run, pool, bequest, connection} = gathering;
  const {clock, reporter} = run;
  const patienceMs = patienceOf(connection);
  const deadAt = pool.fences.lastDeadAt;
  // When a network comes back, the first host to answer must not be taken for the only one.
  let changedAt = clock.now();
  const reached = new Set<string>();
  pool.on('adopted', ({listed}) => {
    if (!reached.has(listed.name)) changedAt = clock.now();
    reached.add(listed.name);
  });
  let hasTold = false;
  while (pool.adopted.length < bequest.agents.length) {
    if (clock.now() >= changedAt + patienceMs && !pool.isAdopting) {
      if (await isEnough(gathering, deadAt, signal)) return;
      const hosts = foldHosts(findMissing(gathering));
      if (hosts && !hasTold)
        reporter.warn(`The ranks on ${hosts} may still run. Dialling on.\n${describeMissing(gathering)}`);
      hasTold = true;
    }
    await unlessAborted(signal, clock.isDoneWithin(POLL_MS, pool.changes.next()));
  }
}

/**
 * Waits until each host of the attempt has been taken over, or is known to be beyond that. It rejects with a
 * `Departure` if the job is better left as it is.
 */
export async function gatherCrew(gathering: Gathering): Promise<void> {
  const {run, pool, bequest} = gathering;
  const {controls, reporter} = run;
  const {signal} = abortedWith(controls.leaving, controls.hurrying);
  const describe = (): Progress => ({
    text: `Took over ${pool.adopted.length} of ${bequest.agents.length} hosts`,
  });
  await reporter.during(describe, waitForHosts(gathering, signal)).catch((error: unknown) => {
    if (!signal.aborted) throw error;
  });
  controls.leaving.throwIfAborted();
  if (controls.hurrying.aborted && findMissing(gathering).length > 0) throw giveUp(gathering);
}
