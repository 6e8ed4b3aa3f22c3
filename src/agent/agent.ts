import type {Readable, Writable} from 'node:stream';
import * as v from 'valibot';
import {
  CALLS,
  type AgentMethod,
  type CallExtras,
  type CallRequest,
  type CallResponse,
  type Handlers,
  type Method,
  type ServiceMethod,
} from '../protocol/calls.ts';
import type {ResetSnapshot} from '../protocol/host-facts.ts';
import type {AgentSettings, GangSpec, Order, PassedSignal, Report} from '../protocol/messages.ts';
import type {ProcessInfo} from '../system/processes/table.ts';
import {deferred} from '../system/promises.ts';
import {explainError} from '../text/errors.ts';
import {formatDuration} from '../text/quantities.ts';
import {Guard} from './guard.ts';
import {MarkedProcesses} from './marked.ts';
import {MasterPort} from './master-port.ts';
import type {Outliving} from './outliving/outliving.ts';
import {Gang, type GangContext} from './ranks/gang.ts';
import {killAll, sweep} from './sweep.ts';
import type {AgentSystem} from './system.ts';
import {Uplink, type AgentOrder} from './uplink.ts';

/** A rank with a large device takes seconds to die, and only then can its agent save what it has said. */
const SAVING_OVERTIME_MS = 20_000;

/** How an agent ended, for its last words. */
export interface AgentEnd {
  /** Why it gave the launcher up, if it did. */
  readonly complaint?: string;
  readonly isAllGone: boolean;
}

/** Carries out the launcher's orders on one host. It decides nothing, except to stop its gangs when it must end. */
export class Agent {
  readonly #uplink: Uplink;
  readonly #gangs = new Map<number, Gang>();
  readonly #calls = new Map<number, AbortController>();
  readonly #port: MasterPort;
  readonly #told = deferred<NodeJS.Signals>();
  #settings: AgentSettings | undefined;
  #context: GangContext | undefined;
  #outliving: Outliving | undefined;
  #resetFile: ResetSnapshot | undefined;
  #isEnding = false;

  readonly #handlers: Handlers<AgentMethod> = {
    listen: (request, {signal}) => this.#port.listen(request, signal),
    holdPorts: (count, {signal}) => this.#port.holdMore(count, signal),
    stacks: ({gang}, {signal}) => this.#gangs.get(gang)?.dumpStacks(signal) ?? [],
    sampleStacks: ({gang, samples}, {signal}) => this.#gangs.get(gang)?.sampleStacks(samples, signal) ?? [],
    sample: (request, {signal}) => this.#sample(request, signal),
    sweep: (request, {signal}) => sweep(request, this.system, signal),
    joinCrew: async terms => (await this.#loadOutliving()).joinCrew(terms),
    leaveCrew: () => this.#outliving?.leaveCrew(),
    recall: request => this.#recall(request),
  };

  constructor(
    input: Readable,
    output: Writable,
    private readonly system: AgentSystem,
  ) {
    this.#port = new MasterPort(system);
    this.#uplink = new Uplink(input, output, system.clock, {
      onOrder: (order, body) => this.#obey(order, body),
      onTakeover: () => this.#cancelCalls('another launcher has taken over.'),
      onReport: report => this.#onReport(report),
    });
  }

  /** Serves the launcher until that is gone or this process is told to end, and leaves nothing behind. */
  async run(): Promise<AgentEnd> {
    const uplink = this.#uplink;
    const cause = await Promise.race([uplink.lost, this.#told.promise]);
    this.#isEnding = true;
    if (typeof cause === 'string') uplink.send({type: 'terminated', signal: cause});
    uplink.refuseTakeovers();
    this.#outliving?.onEnd(typeof cause === 'string' ? cause : undefined);
    this.#cancelCalls('its agent is ending.');
    this.#stopGangs();
    void uplink.lost.then(() => this.#stopGangs());
    await Promise.all([...this.#gangs.values()].map(({ended}) => ended));
    await this.#outliving?.noteWrites();
    const isAllGone = await this.#cleanUp();
    const isAllHeard = (await uplink.flush()) || uplink.hasHeardGoodbye;
    await this.#outliving?.close(isAllHeard);
    const timeout = formatDuration(this.#settings?.heartbeatTimeoutMs ?? 0);
    const isExpired = typeof cause === 'object' && cause.isExpired;
    return {
      complaint: isExpired ? `it had no answer from the launcher for ${timeout}` : undefined,
      isAllGone,
    };
  }

  /** The process has got a signal that tells it to end. */
  end(signal: NodeJS.Signals): void {
    this.#told.resolve(signal);
  }

  async passSignal(signal: PassedSignal): Promise<void> {
    if (await this.#context?.services.needsSignal(signal))
      for (const gang of this.#gangs.values()) gang.signal(signal);
  }

  /** None of them is answered. */
  #cancelCalls(reason: string): void {
    for (const call of this.#calls.values()) call.abort(new Error(reason));
    this.#calls.clear();
  }

  #onReport(report: Report): void {
    if (report.type === 'reset') this.#resetFile = report.snapshot;
    this.#outliving?.onReport(report);
  }

  async #sample(
    {gang, withDevices}: CallRequest<'sample'>,
    signal: AbortSignal,
  ): Promise<CallResponse<'sample'>> {
    const {clock} = this.system;
    const {gauges} = this.#open().services;
    const startedAt = clock.now();
    const ranks = gang === undefined ? [] : (this.#gangs.get(gang)?.sample() ?? []);
    return {ranks, costMs: clock.now() - startedAt, ...(await gauges.readHost(withDevices, signal))};
  }

  /** Few jobs need it, and the others do not run its code. */
  async #loadOutliving(): Promise<Outliving> {
    const {Outliving} = await import('./outliving/outliving.ts');
    const {services, uplink} = this.#open();
    const context = {system: this.system, services, uplink, settings: this.#configured()};
    return (uplink.standIn = this.#outliving ??=
      new Outliving({...context, resetFile: () => this.#resetFile}));
  }

  /** Ranks of another attempt than the launcher knows of must not run beside those that it will start. */
  async #recall(request: CallRequest<'recall'>): Promise<CallResponse<'recall'>> {
    const account = await (await this.#loadOutliving()).recall(request);
    if (account) return account;
    this.#stopGangs();
    await Promise.all([...this.#gangs.values()].map(({ended}) => ended));
    return undefined;
  }

  #configured(): AgentSettings {
    if (!this.#settings) throw new Error('the agent has not been configured');
    return this.#settings;
  }

  /** The grace is cut to what the lease has left, since the launcher counts on that. */
  #stopGangs(): void {
    const leftMs = this.#uplink.deadlines.agentKillsAt - this.system.clock.now();
    const graceMs = Math.max(0, Math.min(this.#settings?.graceMs ?? 0, leftMs));
    for (const gang of this.#gangs.values()) gang.stop({graceMs});
  }

  /** Returns whether every process is gone. */
  async #cleanUp(): Promise<boolean> {
    if (!this.#context) return true;
    const {marked, services, guard} = this.#context;
    const findLeftovers = (): ProcessInfo[] =>
      marked.list().filter(({pid}) => pid !== this.system.pid && pid !== guard.pid);
    const survivors = await killAll(findLeftovers, this.system);
    // The guard would remove the temporary files if we were killed now, so they go before it does.
    await Promise.all([services.close(), guard.dismiss()]);
    return survivors.length === 0;
  }

  /** Opened by the first call, so that a host with no room for temporary files can refuse that and say why. */
  #open(): GangContext {
    if (this.#context) return this.#context;
    const {system} = this;
    const settings = this.#configured();
    const uplink = this.#uplink;
    const services = system.openHost(settings, report => uplink.send(report));
    if (settings.resumeToken !== undefined) uplink.listenForRelays(services, settings.resumeToken, settings);
    this.#context = {
      agentPid: system.pid,
      clock: system.clock,
      processes: system.processes,
      marked: new MarkedProcesses(
        system.processes,
        settings.mark,
        system.processes.read(system.pid)?.startTime,
      ),
      guard: new Guard(services, uplink, system.clock, settings),
      services,
      uplink,
      graceMs: settings.graceMs,
      gangs: this.#gangs,
      onAllKilled: () => {
        if (this.#isEnding && this.#outliving) this.#context?.guard.allowOvertime(SAVING_OVERTIME_MS);
      },
    };
    return this.#context;
  }

  #obey(order: AgentOrder, body: Buffer): void {
    switch (order.type) {
      case 'configure':
        this.#settings = order.settings;
        return;
      case 'call':
        return void this.#answer(order, body);
      case 'cancel':
        return this.#calls.get(order.id)?.abort(new Error('the call was canceled.'));
      case 'start':
        return this.#start(order.spec);
      case 'stop':
        this.#outliving?.onStop(order.order);
        return this.#gangs.get(order.gang)?.stop(order.order);
      case 'signal':
        return void this.passSignal(order.signal);
      case 'stdin':
        return void this.#gangs.get(order.gang)?.writeStdin(body);
    }
  }

  async #answer({id, method, request}: Extract<Order, {type: 'call'}>, body: Buffer): Promise<void> {
    // An agent that ends is no unfit host. The launcher learns of it from the link.
    if (this.#isEnding) return;
    const call = new AbortController();
    this.#calls.set(id, call);
    try {
      const response = await this.#handle(method, v.parse(CALLS[method].request, request), {
        body,
        signal: call.signal,
      });
      if (call.signal.aborted) return;
      if (Buffer.isBuffer(response)) this.#uplink.send({type: 'bytes', id}, response);
      else this.#uplink.send({type: 'answer', id, response});
    } catch (error) {
      if (!call.signal.aborted) this.#uplink.send({type: 'refusal', id, reason: explainError(error)});
    } finally {
      if (this.#calls.get(id) === call) this.#calls.delete(id);
    }
  }

  #handle(method: Method, request: unknown, extras: CallExtras): unknown {
    const {services} = this.#open();
    const inheritedWrites = method === 'listWrites' ? this.#outliving?.inheritedWrites : undefined;
    if (inheritedWrites) return inheritedWrites;
    if (!(method in this.#handlers)) return services.answer(method as ServiceMethod, request, extras);
    return this.#handlers[method as AgentMethod](request as never, extras);
  }

  #start(spec: GangSpec): void {
    if (this.#isEnding) return;
    this.#port.release();
    this.#outliving?.onStart(spec);
    const gang = new Gang(spec, this.#open());
    this.#gangs.set(spec.gang, gang);
    void gang.ended.then(() => this.#gangs.delete(spec.gang));
  }
}
