import {failedByItself} from '../diagnosis/outcome.ts';
import type {KernelFault, RankEnd, RankPlace, RankStack} from '../diagnosis/ranks.ts';
import {readSymptom, readUnheededError} from '../diagnosis/symptom.ts';
import {findKernelFaults} from '../diagnosis/xids.ts';
import type {GangEnd, GangListener, RemoteGang} from '../hosts/remote-gang.ts';
import {SCHEDULER_RANK} from '../plan/rank-variables.ts';
import type {Vendor} from '../protocol/host-facts.ts';
import type {Exited, StopOrder} from '../protocol/messages.ts';
import {abortedWith, ignore, type Cancel} from '../system/promises.ts';
import {AttemptWatch} from './attempt-watch.ts';
import type {AttemptEvidence} from './conclusion.ts';
import type {JobContext} from './context.ts';
import type {RunningRanks} from './live-stacks.ts';
import type {Event} from './machine/state.ts';
import type {AttemptHost, Prepared} from './prepare.ts';
import {RankOutput, type RankStream} from './rank-output.ts';
import {relayStdin} from './stdin-relay.ts';

const STACKS_TIMEOUT_MS = 20_000;
const DEVICE_NAMES = {cuda: 'GPU', rocm: 'GPU', ascend: 'NPU', xpu: 'XPU'};

function placeOf({host, facts: {inventory}}: AttemptHost, rank: number): RankPlace {
  const slot = host.slots[host.ranks.indexOf(rank)];
  const own = inventory.devices[slot ?? -1];
  // AMD's tools know a GPU by another number than its masks do.
  const id = (inventory.vendor === 'rocm' ? own?.card : undefined) ?? own?.id;
  const unknown = host.slotsAreChosen && slot !== undefined ? `slot ${slot}` : undefined;
  const device = inventory.vendor && id !== undefined ? `${DEVICE_NAMES[inventory.vendor]} ${id}` : unknown;
  return {rank, host: host.name, device};
}

/** One start of all ranks. It gathers what they report, and tells the state machine what that needs to know. */
export class Attempt implements AttemptEvidence {
  readonly hostCount: number;
  readonly ends: RankEnd[] = [];
  stacks: readonly RankStack[] = [];
  readonly kernelFaults: KernelFault[] = [];
  readonly spokeAt = new Map<number, number>();
  readonly watch: AttemptWatch;
  readonly #output: RankOutput;
  readonly #gangs: {readonly live: AttemptHost; readonly gang: RemoteGang}[];
  readonly #stopping = new AbortController();
  #unstartedHosts: number;
  #isAtPrompt = false;
  #stopRelayingStdin: Cancel = ignore;

  constructor(
    private readonly number: number,
    {hosts, plan}: Prepared,
    private readonly context: JobContext,
    private readonly dispatch: (event: Event<never>) => void,
  ) {
    this.#output = new RankOutput(context, number, plan);
    this.watch = new AttemptWatch(context, {
      number,
      dispatch,
      stopping: this.#stopping.signal,
      isAtPrompt: () => this.#isAtPrompt,
      hasFailure: () => this.ends.some(({outcome}) => failedByItself(outcome)),
    });
    this.hostCount = plan.hosts.length;
    this.#unstartedHosts = hosts.length;
    this.#gangs = hosts.map(live => ({live, gang: this.#startOn(live)}));
  }

  get vendor(): Vendor | undefined {
    return this.#gangs[0]?.live.facts.inventory.vendor;
  }

  get running(): RunningRanks {
    const hosts = this.#gangs.map(({live, gang}) => ({
      link: live.link,
      gang: gang.number,
      hasDevices: live.facts.inventory.vendor !== undefined,
      places: live.host.ranks.map(rank => placeOf(live, rank)),
    }));
    return {hosts, stopping: this.#stopping.signal};
  }

  stop(order: StopOrder): void {
    this.#stopping.abort();
    for (const {gang} of this.#gangs) gang.stop(order);
  }

  async catchUp(): Promise<void> {
    await this.watch.catchUp();
    this.dispatch({kind: 'caughtUp', attempt: this.number});
  }

  async collectStacks(): Promise<void> {
    const late = abortedWith(this.#stopping.signal);
    const cancelTimer = this.context.run.clock.after(STACKS_TIMEOUT_MS, () => late.abort());
    const collected = this.#gangs.map(async ({live, gang}) => {
      if (gang.hasEnded) return [];
      const stacks = await live.link
        .call('stacks', {gang: gang.number}, {signal: late.signal})
        .catch(() => []);
      return stacks.map(stack => ({...stack, ...placeOf(live, stack.rank)}));
    });
    this.stacks = (await Promise.all(collected).finally(cancelTimer)).flat();
    this.dispatch({kind: 'stacksCollected', attempt: this.number});
  }

  /** Its ranks go on, so a line that they have begun is not ended. */
  leave(): void {
    this.#stopping.abort();
    this.#stopRelayingStdin();
  }

  close(): void {
    this.leave();
    this.#output.close();
  }

  #startOn(live: AttemptHost): RemoteGang {
    const {link, processes, facts, adopted} = live;
    const {name: host, ranks} = live.host;
    const listener: GangListener = {
      onStarted: pids => this.#onStarted(host, gang, pids),
      onOutput: (rank, stream, chunk) => this.#onOutput(live, {host, rank, stream}, chunk),
      onExit: report => this.#onExit(live, report),
    };
    const gang = adopted
      ? link.adoptGang({number: adopted.account.gang, ranks, logged: adopted.logged}, listener)
      : link.startGang(
          {
            processes: [...processes],
            slots: [...live.host.slots],
            readsKernelLog: facts.inventory.vendor === 'cuda',
          },
          listener,
        );
    void gang.ended.then(end => this.#onGangEnd(live, end));
    const deviceOf = (rank: number): string | undefined =>
      facts.inventory.devices[live.host.slots[ranks.indexOf(rank)] ?? -1]?.id;
    this.watch.sample(host, {link, gang: gang.number, deviceOf});
    return gang;
  }

  #onGangEnd({host}: AttemptHost, end: GangEnd): void {
    this.watch.forget(host.name);
    // Of a gang that is lost, the pool tells.
    if (end.type !== 'gone') return;
    const [fault] = end.kernelLog ? findKernelFaults(end.kernelLog, host) : [];
    if (fault) {
      this.kernelFaults.push(fault);
      this.dispatch({kind: 'hardwareFailed', attempt: this.number, host: host.name, reason: fault.line});
    }
    this.dispatch({kind: 'gangGone', attempt: this.number, host: host.name});
  }

  #onStarted(host: string, gang: RemoteGang, pids: {rank: number; pid: number}[]): void {
    const {spec, run} = this.context;
    const attempt = this.number;
    run.reporter.emit({type: 'ranks-started', attempt, host, pids});
    if (pids.some(({rank}) => rank === spec.output.stdinRank))
      this.#stopRelayingStdin = relayStdin(spec.connection.caller.stdin(), gang);
    if (--this.#unstartedHosts === 0) run.reporter.emit({type: 'running', attempt});
  }

  #onOutput(live: AttemptHost, source: RankStream, chunk: Buffer): Promise<void> {
    const {output, hangTimeoutMs} = this.context.spec;
    if (!this.#stopping.signal.aborted) this.spokeAt.set(source.rank, this.context.run.clock.now());
    if (source.rank === output.stdinRank) this.#isAtPrompt = chunk.at(-1) !== 0x0a && !chunk.includes('\r');
    if (hangTimeoutMs !== undefined)
      this.dispatch({kind: 'outputSeen', attempt: this.number, isAtPrompt: this.#isAtPrompt});
    this.watch.accept(() => placeOf(live, source.rank), source, chunk);
    return this.#output.accept(source, chunk);
  }

  #onExit(live: AttemptHost, report: Exited): void {
    const {run, errorPatterns} = this.context;
    const attempt = this.number;
    const {name: host} = live.host;
    const {rank, outcome, agoMs} = report;
    const {code, stoppedByUs} = outcome;
    const signal = outcome.kind === 'signalled' ? outcome.signal : null;
    run.reporter.emit({
      type: 'rank-exited',
      attempt,
      host,
      rank,
      code,
      signal,
      stoppedByUs,
      ...(agoMs && {agoMs}),
    });
    this.#output.settle(rank);
    const hasFailed = failedByItself(outcome);
    if (outcome.code === 0) this.watch.onSuccess(rank);
    const symptom = hasFailed ? readSymptom(report, errorPatterns.findLine) : readUnheededError(report);
    const at = run.clock.now() - (agoMs ?? 0) - (symptom?.ageMs ?? 0);
    this.ends.push({...placeOf(live, rank), outcome, symptom, at, collectives: report.collectives});
    if (symptom?.kind === 'device-fault' && (symptom.raisedBy ?? rank) === rank)
      this.dispatch({kind: 'hardwareFailed', attempt, host, reason: symptom.message});
    const {followOn} = symptom ?? {};
    if (hasFailed)
      this.dispatch({
        kind: 'rankFailed',
        attempt,
        code,
        isFollowOn: !!followOn,
        hasTimedOut: followOn?.isTimeout,
      });
    else if (stoppedByUs && rank !== SCHEDULER_RANK) this.#onStopped(live);
  }

  #onStopped({host: {name: host}, adopted}: AttemptHost): void {
    const attempt = this.number;
    if (!adopted) return this.dispatch({kind: 'rankStopped', attempt, host});
    const reason =
      adopted.account.ownStop === undefined
        ? 'its ranks were stopped, and the launcher that knew why is gone'
        : 'its agent stopped the ranks, as it had lost touch with the launcher and with another host';
    this.dispatch({kind: 'rankStranded', attempt, host, reason});
  }
}
