import type {Edit} from './bundle.ts';
import type {PromiseName} from './promises/all.ts';

/** A mistake to plant in src/, and the promise that must then break. */
export interface Plant {
  readonly name: string;
  readonly breaks: PromiseName;
  readonly edits: readonly Edit[];
  /** It shows only under --outlive. */
  readonly outlives?: boolean;
}

const edit = (file: string, from: string, to = ''): Edit => ({file, from, to});

const EVENTS = 'job/machine/events.ts';
const PHASES = 'job/machine/phases.ts';
const BUDGET = 'job/machine/budget.ts';
const KEEPER = 'hosts/host-keeper.ts';

const noRoundIsCanceled = edit(PHASES, "job.effects.push({kind: 'cancelPrepare'});");

const IN_SHARING: readonly Plant[] = [
  {
    name: "a host's new agent does not take the job's devices again",
    breaks: 'noDeviceIsSharedWithAColleague',
    edits: [edit('run/devices/claim.ts', 'this.#held.has(host.link)', 'this.#held.size > 0')],
  },
  {
    name: 'a task starts without taking its devices',
    breaks: 'noDeviceIsSharedWithAColleague',
    edits: [edit('batch/builtin-engine.ts', 'await freeSlots.take(host, slots)', 'true')],
  },
];

const IN_THE_MACHINE: readonly Plant[] = [
  {
    name: 'fatal exit codes are ignored',
    breaks: 'aFatalCodeIsFinal',
    edits: [edit(EVENTS, 'job.policy.fatalExitCodes.includes(event.code)', 'false')],
  },
  {
    name: 'there is no back-off',
    breaks: 'quickFailuresBackOff',
    edits: [edit(PHASES, 'job.notBefore = now + delayMs;')],
  },
  {
    name: 'a hang is ignored',
    breaks: 'aHangIsStopped',
    edits: [edit(EVENTS, 'job.trouble.hang = true;', ';')],
  },
  {
    name: 'output that is held up on a link counts as silence',
    breaks: 'healthyWorkIsNotStopped',
    edits: [edit('job/attempt-watch.ts', 'await Promise.allSettled(', 'void Promise.allSettled(')],
  },
  {
    name: 'a stall that prints is ignored',
    breaks: 'aStallIsStopped',
    edits: [edit(EVENTS, 'stalled: onStalled,', 'stalled: () => undefined,')],
  },
  {
    name: 'a job restarts after NaN',
    breaks: 'aPrintedFaultFailsTheAttempt',
    edits: [edit(EVENTS, "event.isFatal ? 'fatal'", "false ? 'fatal'")],
  },
  {
    name: 'the real culprit is not waited for',
    breaks: 'theCulpritIsBlamed',
    edits: [edit(EVENTS, 'job.settleBy = now + SETTLE_MS', 'job.settleBy = now')],
  },
  {
    name: 'a second Ctrl-C is ignored',
    breaks: 'aSecondCtrlCActsAtOnce',
    edits: [edit(EVENTS, '(!ending || cancellation.atOnce)', '!ending')],
  },
  {
    name: 'a report from an old attempt counts',
    breaks: 'healthyWorkIsNotStopped',
    edits: [
      edit(EVENTS, ' && attempt === job.attempts - 1'),
      edit('job/attempt.ts', 'abortedWith(this.#stopping.signal)', 'new AbortController()'),
    ],
  },
  {
    name: 'a stale prepare round is accepted',
    breaks: 'everyRunEnds',
    edits: [edit(EVENTS, ' && round === job.round'), noRoundIsCanceled],
  },
  {
    name: 'a stale prepare round goes on, and takes the port',
    breaks: 'healthyWorkIsNotStopped',
    edits: [noRoundIsCanceled],
  },
  {
    name: 'a flapping host reconnects for ever',
    breaks: 'everyRunEnds',
    edits: [edit(EVENTS, 'host.flaps + 1', '0')],
  },
  {
    name: "the next attempt does not wait for a lost host's ranks",
    breaks: 'attemptsNeverOverlap',
    edits: [edit(PHASES, 'if (fenced > 0) return;')],
  },
  {
    name: 'an attempt starts on a device that has not recovered',
    breaks: 'noRankRunsOnAFaultyDevice',
    edits: [
      edit(PHASES, 'now < job.notBefore || !job.faults.allowsStart', 'now < job.notBefore'),
      edit(PHASES, 'absentMembers > 0 || !job.faults.allowsStart', 'absentMembers > 0'),
    ],
  },
  {
    name: 'a host that is lost during the preparing is not missed',
    breaks: 'everyRunEnds',
    edits: [edit(PHASES, 'job.roster.counts.absentMembers > 0 || ')],
  },
  {
    name: 'there is one restart too many',
    breaks: 'budgetsHold',
    edits: [edit(BUDGET, 'restarts + cost.restarts > policy.maxRestarts', 'restarts > policy.maxRestarts')],
  },
  {
    name: 'a restart on request counts its victims as crashes',
    breaks: 'aRequestRestartsTheJob',
    edits: [edit(EVENTS, 'if (job.purpose && !isFatal) return;')],
  },
  {
    name: 'a job grows as soon as a host is back',
    breaks: 'aJobGrowsBackInTime',
    edits: [edit(PHASES, 'roster.firstReturnAt + growAfterMs', 'roster.firstReturnAt')],
  },
  {name: 'resets are free', breaks: 'budgetsHold', edits: [edit(EVENTS, 'job.resets += cost.resets;')]},
  {
    name: 'ranks that exit 0 on SIGTERM have finished',
    breaks: 'successMeansFinished',
    edits: [
      edit(EVENTS, 'job.trouble.loss ??= {host, ', 'void {host, '),
      edit('job/machine/outages.ts', 'job.trouble.loss ??= outage;', ';'),
    ],
  },
];

const IN_THE_POOL: readonly Plant[] = [
  {
    name: 'a host joins before what ran there is dead',
    breaks: 'noSlotIsShared',
    edits: [edit(KEEPER, 'await this.#sweep(link);')],
  },
  {
    name: 'a host with an unkillable process is used again',
    breaks: 'noSlotIsShared',
    edits: [edit('hosts/link.ts', 'report.survivors.length > 0', 'false')],
  },
  {
    name: 'an agent that does not act on a stop is waited for',
    breaks: 'everyRunEnds',
    edits: [
      edit('hosts/remote-gang.ts', "this.link.abandon('its agent did not stop its processes in time')", ''),
    ],
  },
  {
    name: 'a host is dialled only a few times',
    breaks: 'aBatchDialsAHostThatIsBack',
    edits: [
      edit(
        KEEPER,
        'for (let failures = 0; ; failures++)',
        'for (let failures = 0; failures < 4; failures++)',
      ),
    ],
  },
  {
    name: 'a run does not wait for its lost hosts',
    breaks: 'whatOutlivesARunIsNamed',
    edits: [edit('run/lifecycle.ts', 'pool.fences.all.some(isOurs)', 'false')],
  },
  {
    name: 'a timer outlives its run',
    breaks: 'aRunLeavesNoTimer',
    edits: [edit('run/run.ts', 'this.#closing.abort();')],
  },
];

const IN_THE_LEASE: readonly Plant[] = [
  {
    name: 'a fence leaves out the grace',
    breaks: 'attemptsNeverOverlap',
    edits: [edit('protocol/lease.ts', 'deadAt: guardKillsAt + MARGIN_MS', 'deadAt: endsAt + MARGIN_MS')],
  },
  {
    name: 'agent, guard and launcher all count the grace twice',
    breaks: 'nothingOutlivesItsLease',
    edits: [
      edit('protocol/lease.ts', 'endsAt + graceMs', 'endsAt + 2 * graceMs'),
      edit('agent/agent.ts', 'Math.min(this.#settings?.graceMs ?? 0, leftMs)', 'leftMs'),
    ],
  },
  {
    name: 'pings are too rare to outlast a short pause',
    breaks: 'aHealthyHostIsKept',
    edits: [edit('protocol/lease.ts', 'Math.min(heartbeatTimeoutMs / 5, 5000)', 'heartbeatTimeoutMs * 0.7')],
  },
  {
    name: 'heartbeats wait behind output',
    breaks: 'aHealthyHostIsKept',
    edits: [edit('protocol/wire.ts', 'this.#window.room(now)', 'Infinity')],
  },
];

const STREAM = 'hosts/agent-stream.ts';

const IN_RESUMING: readonly Plant[] = [
  {
    name: 'a silent connection is not replaced',
    breaks: 'aHealthyHostIsKept',
    edits: [edit(STREAM, 'if (now >= doubtAt) this.#startRedial();')],
  },
  {
    name: 'what was on its way to the launcher is not sent again',
    breaks: 'aHealthyHostIsKept',
    edits: [edit('agent/connection.ts', 'wire.sendAgain(received);', ';')],
  },
  {
    name: 'an agent does not wait for a new connection',
    breaks: 'aHealthyHostIsKept',
    edits: [edit('agent/connection.ts', 'this.#isFinished || this.#patienceMs === undefined', 'true')],
  },
  {
    name: 'a launcher leaves without a word',
    breaks: 'aStopActsAtOnce',
    edits: [edit(STREAM, '  this.#wire.sayGoodbye();')],
  },
];

const IN_THE_AGENT: readonly Plant[] = [
  {
    name: 'an agent that wakes starts a whole new grace',
    breaks: 'attemptsNeverOverlap',
    edits: [
      edit(
        'agent/agent.ts',
        'Math.min(this.#settings?.graceMs ?? 0, leftMs)',
        'this.#settings?.graceMs ?? 0',
      ),
      edit(
        'agent/agent.ts',
        'this.#isEnding = true;',
        'this.#isEnding = true; void this.#context?.guard.dismiss();',
      ),
    ],
  },
  {
    name: 'a lost guard is not replaced',
    breaks: 'attemptsNeverOverlap',
    edits: [edit('agent/guard.ts', '#replace(): void {', '#replace(): void { return;')],
  },
  {
    name: 'the guard is told no deadline',
    breaks: 'nothingOutlivesItsLease',
    edits: [edit('agent/guard.ts', '`beat ${seconds}`', "'beat'")],
  },
  {
    name: 'a daemon with a title is overlooked',
    breaks: 'attemptsNeverOverlap',
    edits: [edit('agent/ranks/gang.ts', 'this.#ownsStray(candidate) ?', 'false ?')],
  },
  {
    name: 'a sweep kills what other jobs run',
    breaks: 'nothingIsLeft',
    edits: [
      edit('agent/sweep.ts', 'new MarkedProcesses(processes, mark)', "new MarkedProcesses(processes, '1')"),
    ],
  },
];

const IN_BATCHES_AND_RECORDS: readonly Plant[] = [
  {
    name: 'a task on a lost host runs again at once',
    breaks: 'attemptsNeverOverlap',
    edits: [edit('batch/builtin-engine.ts', 'if (deadAt === undefined) return', 'return')],
  },
  {
    name: 'a task has one retry too many',
    breaks: 'tasksKeepToTheirLimits',
    edits: [edit('batch/outcome.ts', 'spent.failures <= task.retries', 'tally.failures <= task.retries')],
  },
  {
    name: 'a batch does not wait for an agent that was told to end',
    breaks: 'aBatchUsesTheHostsThatAreLeft',
    edits: [edit('batch/batch-hosts.ts', 'this.#leaving.add(name);')],
  },
  {
    name: 'a task that exits 0 on SIGTERM has succeeded',
    breaks: 'successMeansFinished',
    edits: [edit('batch/task-runner.ts', 'exit && !exit.outcome.stoppedByUs', 'exit')],
  },
  {
    name: 'the record does not keep the fences',
    breaks: 'attemptsNeverOverlap',
    edits: [edit('run/recorded.ts', 'record.keepFences(witness.fences);')],
  },
  {
    name: 'the record does not name the agents',
    breaks: 'attemptsNeverOverlap',
    edits: [
      edit('records/job-record.ts', "this.append({type: 'agent', host, processSpace, isGone: false});"),
    ],
  },
  {
    name: 'output waits for a stalled disk',
    breaks: 'noDiskOrConsoleHoldsARank',
    edits: [edit('records/disk-queue.ts', 'clock.after(STALL_MS.usual,', 'clock.after(Infinity,')],
  },
  {
    name: 'a stop waits for a stalled disk',
    breaks: 'aStopActsAtOnce',
    edits: [edit('records/disk-queue.ts', 'clock.after(STALL_MS.stopping,', 'clock.after(Infinity,')],
  },
];

const CREW = 'agent/outliving/crew.ts';
const CREW_KEEPER = 'job/outliving/crew-keeper.ts';

const UNDER_OUTLIVE: readonly Plant[] = [
  {
    name: 'a hub grants leases that it does not hold itself',
    breaks: 'attemptsNeverOverlap',
    edits: [
      edit(CREW, "this.#hasLeases ? 'running' : 'unsure'", "'running'"),
      edit(
        CREW,
        'const peers = [...this.#peers.values()];',
        'const peers = this.terms.hub ? [...this.#peers.values()] : [];',
      ),
    ],
  },
  {
    name: 'a host goes on vouching after it has promised not to',
    breaks: 'attemptsNeverOverlap',
    edits: [
      edit('agent/agent.ts', 'leaveCrew: () => this.#outliving?.leaveCrew()', 'leaveCrew: () => undefined'),
    ],
  },
  {
    name: "a fence leaves out the hub's own lease",
    breaks: 'attemptsNeverOverlap',
    edits: [edit('protocol/lease.ts', 'brokenAt + heartbeatTimeoutMs', 'brokenAt')],
  },
  {
    name: 'a launcher needs no host to confirm',
    breaks: 'attemptsNeverOverlap',
    edits: [edit(CREW_KEEPER, 'if (this.#brokenAt < Infinity || (isAllGone && isMember))', 'if (isMember)')],
  },
  {
    name: 'a lease from the crew is never renewed',
    breaks: 'aJobOutlivesItsLauncher',
    edits: [edit(CREW, 'note.echo ?? -Infinity', '-Infinity')],
  },
  {
    name: '--outlive never runs out',
    breaks: 'nothingOutlivesItsCrew',
    edits: [
      edit('agent/outliving/tenure.ts', 'this.#outliveEndsAt(renewedAt), this.#timeoutAt', 'this.#timeoutAt'),
    ],
  },
  {
    name: 'a launcher that is cut off gives its hosts up',
    breaks: 'aJobOutlivesItsLauncher',
    edits: [edit('job/effects.ts', '!crews?.isAdrift(host, end)', 'crews')],
  },
  {
    name: 'a launcher that attaches has no higher epoch',
    breaks: 'aJobOutlivesItsLauncher',
    edits: [
      edit('run/run.ts', '* SERIALS_PER_LAUNCHER', '* 100_003'),
      edit('hosts/start-agent.ts', 'const {epoch} = site.nextSettings();', 'const {epoch} = settings;'),
    ],
  },
  {
    name: 'an agent obeys a lower epoch',
    breaks: 'oneLauncherCommands',
    edits: [
      edit(
        'agent/connection.ts',
        'epoch < this.#epoch) return false',
        'epoch < this.#epoch) return !this.#isFinished',
      ),
      edit('agent/connection.ts', 'epoch > this.#epoch ? undefined', 'epoch !== this.#epoch ? undefined'),
      edit('hosts/start-agent.ts', 'relay.epoch > epoch', 'false'),
      edit(STREAM, "this.dismissal = 'superseded'", "this.dismissal = 'lease ended'"),
    ],
  },
  {
    name: 'two launchers get the same claim',
    breaks: 'oneLauncherCommands',
    edits: [edit('records/launchers.ts', 'number - 1)) return false', 'number - 1)) return true')],
  },
  {
    name: 'a restart does not wait for its record',
    breaks: 'attemptsNeverOverlap',
    edits: [edit(CREW_KEEPER, "outcome !== 'outdated' ||", 'true ||')],
  },
  {
    name: 'output that is logged is sent again',
    breaks: 'everyLineIsLoggedOnce',
    edits: [edit('agent/outbox.ts', 'takeAfter(logged)', 'takeAfter([])')],
  },
  {
    name: 'output that is sent counts as logged',
    breaks: 'everyLineIsLoggedOnce',
    edits: [
      edit(
        'agent/outliving/transcript.ts',
        'this.#tailOf(report).bytes.push(body)',
        'this.#tailOf(report).offset += body.length',
      ),
    ],
  },
  {
    name: 'the budgets start anew with each launcher',
    breaks: 'theJobEndsAsItsRanksDid',
    edits: [edit('job/machine/saved.ts', 'restarts: restarts + cost.restarts', 'restarts: 0')],
  },
  {
    name: 'an agent that ends saves nothing',
    breaks: 'theJobEndsAsItsRanksDid',
    edits: [edit('agent/outliving/outliving.ts', ': this.#save()', ': Promise.resolve()')],
  },
];

export const PLANTS: readonly Plant[] = [
  ...IN_THE_MACHINE,
  ...IN_SHARING,
  ...IN_THE_POOL,
  ...IN_THE_LEASE,
  ...IN_RESUMING,
  ...IN_THE_AGENT,
  ...IN_BATCHES_AND_RECORDS,
  ...UNDER_OUTLIVE.map(plant => ({...plant, outlives: true})),
];
