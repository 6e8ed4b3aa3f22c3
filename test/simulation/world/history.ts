import type {AgentProcess} from './agent.ts';
import type {Host} from './host.ts';
import type {Launcher} from './launcher.ts';
import type {Process} from './processes.ts';

// What really happened, in true time, whatever any launcher has heard of it. The promises are judged from this.

/** One process of the user's. */
export interface Life {
  readonly name: string;
  readonly process: Process;
  readonly agent: AgentProcess;
  /** The one that started it, which under --outlive need not have started its agent. */
  readonly launcher: Launcher;
  /** A stray is a daemon with neither its worker's session nor its variables. */
  readonly role: 'worker' | 'daemon' | 'stray';
  /** The worker that started this daemon. */
  readonly origin?: Life;
  readonly attempt: number;
  readonly rank: number;
  readonly task: string | undefined;
  readonly worldSize: number;
  readonly slots: readonly string[];
  readonly startedAt: number;
  /** When it could no longer write, and when it no longer held its device. */
  silentAt: number;
  goneAt: number;
  signalledAt?: number;
  wroteAt?: number;
  steppedAt?: number;
  lineCount?: number;
  /** It has printed what fails the attempt, and has not exited. */
  printedFault?: {readonly at: number; readonly isNan: boolean};
  hungAt?: number;
  /** How long in all it has waited for room in its pipe. */
  blockedMs?: number;
  failure?: {readonly at: number; readonly code: number; readonly isVictim: boolean};
  hasFinished?: boolean;
  lostPortTo?: Process;
}

/** The ranks of one attempt that did start. */
export interface Attempt {
  readonly name: string;
  readonly number: number;
  readonly ranks: readonly Life[];
  readonly startedAt: number;
  /** When the first of them was signalled. */
  readonly stoppedAt: number;
}

export const OUT_OF_REACH = ['cut', 'reset', 'down', 'crawling', 'flapping'] as const;
export const AGENT_OUT = ['agent frozen', 'agent killed', 'agent wedged'] as const;
export const DISK_TROUBLE = ['disk stalled', 'disk full'] as const;
/** A launcher may give a host up for these. */
const HARMFUL = [
  ...OUT_OF_REACH,
  ...AGENT_OUT,
  'agent told to end',
  'unfit',
  'launcher frozen',
  'partition',
] as const;
/** For these it may not, though they make things take longer. */
const SLOWING = ['blip', 'lone reset', 'slow link', 'slow work', 'busy sshd'] as const;

export type SpellKind = (typeof HARMFUL | typeof SLOWING | typeof DISK_TROUBLE)[number] | 'guard out';

/** A fault, for as long as it lasted. One with no host concerns them all. */
export interface Spell {
  kind: SpellKind;
  readonly host?: Host;
  readonly agent?: AgentProcess;
  readonly from: number;
  readonly until: number;
}

export interface DeviceFault {
  readonly rank: number;
  /** The host that had this rank. */
  readonly host: Host;
  readonly at: number;
  /** When the first reset file stopped listing it. */
  recoveredAt: number;
}

export const earliest = (times: readonly (number | undefined)[]): number =>
  Math.min(...times.map(time => time ?? Infinity));

export const formatTime = (ms: number): string => `${(ms / 1000).toFixed(3)} s`;

export class History {
  readonly lives: Life[] = [];
  readonly launchers: Launcher[] = [];
  readonly spells: Spell[] = [];
  /** What other users' jobs have held. */
  readonly colleagues: {host: Host; slot: number; from: number; until: number}[] = [];
  readonly deviceFaults: DeviceFault[] = [];
  readonly strangersHit: string[] = [];
  /** What any code threw that nothing caught. */
  readonly bugs: unknown[] = [];
  /** When a reset file first said GracefulExit. */
  exitAskedAt = Infinity;

  workersOf(launcher: Launcher): Life[] {
    return this.lives.filter(life => life.launcher === launcher && life.role === 'worker');
  }

  attemptsOf(launcher: Launcher): Attempt[] {
    const all = this.workersOf(launcher).filter(({task}) => task === undefined);
    return [...new Set(all.map(({attempt}) => attempt))].map(number => {
      const ranks = all.filter(({attempt}) => attempt === number);
      const stoppedAt = earliest(ranks.map(({signalledAt}) => signalledAt));
      return {
        name: `attempt ${number} of ${launcher}`,
        number,
        ranks,
        startedAt: ranks[0].startedAt,
        stoppedAt,
      };
    });
  }

  /** The spells of these kinds that overlap the time, on one host or on any. */
  find(kinds: readonly SpellKind[], from: number, until: number, host?: Host): Spell[] {
    return this.spells.filter(
      spell =>
        kinds.includes(spell.kind) &&
        spell.from <= until &&
        spell.until >= from &&
        (!host || !spell.host || spell.host === host),
    );
  }

  /** What the launcher could hold against this host, or against any, by then. */
  harmTo(launcher: Launcher, until: number, host?: Host): Spell[] {
    return this.find(HARMFUL, launcher.startedAt, until, host);
  }

  /** Nothing has harmed the agent or its link by then. */
  isSound(agent: AgentProcess, until: number): boolean {
    return (
      agent.launcher.killedAt > until && this.find(HARMFUL, agent.startedAt, until, agent.host).length === 0
    );
  }

  /** Nor has anything slowed it, so messages take no time to speak of. */
  isPrompt(agent: AgentProcess, until: number): boolean {
    return this.isSound(agent, until) && this.find(SLOWING, agent.startedAt, until, agent.host).length === 0;
  }

  /** The same, of all that the launcher has to do with. */
  isCalm(launcher: Launcher, until: number): boolean {
    return (
      launcher.killedAt > until && this.find([...HARMFUL, ...SLOWING], launcher.startedAt, until).length === 0
    );
  }

  /** Whether the launcher could not run for some of this time. */
  wasPaused(from: number, until: number): boolean {
    return this.find(['launcher frozen', 'blip'], from, until).some(({host}) => !host);
  }

  /** When the launcher first had a reason to stop that was no failure. */
  stopAskedAt(launcher: Launcher): number {
    return earliest([launcher.interruptedAt, launcher.timeoutAt, launcher.killedAt, this.exitAskedAt]);
  }

  deviceFaultsBy(time: number): DeviceFault[] {
    return this.deviceFaults.filter(({at}) => at <= time);
  }
}
