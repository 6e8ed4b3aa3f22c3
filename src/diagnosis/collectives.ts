import * as v from 'valibot';
import {groupBy} from '../text/group-by.ts';
import {printable} from '../text/wording.ts';
import {nameRanks} from './ranks.ts';

// What PyTorch's flight recorder says of a stall. launch_hook.py reads it in each rank, and writes these records.

const Collective = v.object({
  number: v.number(),
  operation: v.string(),
  shapes: v.array(v.array(v.number())),
  types: v.array(v.string()),
  isDone: v.boolean(),
});
type Collective = v.InferOutput<typeof Collective>;

/** For each process group of a rank, by its name, the latest collectives in their order. */
const Groups = v.record(v.string(), v.array(Collective));

interface Recording {
  readonly rank: number;
  readonly collectives?: string;
}

export interface Finding {
  /** The ranks that did not call the collective, or that called it in another way than most. */
  readonly ranks: readonly number[];
  readonly isMismatch: boolean;
  readonly text: string;
}

interface Member {
  readonly rank: number;
  readonly group: string;
  readonly calls: readonly Collective[];
}

/** The inputs of the others differ between ranks by design. */
const SAME_ON_ALL_RANKS = /all_?reduce|broadcast|reduce_scatter|all_?gather/;
const MAX_SHAPES = 3;

function readMembers({rank, collectives = ''}: Recording): Member[] {
  try {
    return Object.entries(v.parse(Groups, JSON.parse(collectives))).map(([group, calls]) => ({
      rank,
      group,
      calls,
    }));
  } catch {
    return [];
  }
}

function describe({operation, shapes, types}: Collective): string {
  const name = printable(operation.replace(/^\w+:/, ''));
  if (!SAME_ON_ALL_RANKS.test(name) || shapes.length === 0) return name;
  const inputs = shapes.slice(0, MAX_SHAPES).map(shape => `[${shape.join(', ')}]`);
  return `${name} of ${printable(types[0] ?? '')} ${inputs.join(' ')}`;
}

const ranksOf = (members: readonly {rank: number}[]): number[] => members.map(({rank}) => rank);
const latestOf = ({calls}: Member): number => calls.at(-1)?.number ?? 0;
const nameCollective = (number: number, group: string): string =>
  `collective ${number}${group === '0' ? '' : ` of group ${printable(group)}`}`;

/** The first collective that the members of a group called in different ways. */
function findMismatch(members: readonly Member[]): Finding | undefined {
  const calls = members.flatMap(({rank, calls}) => calls.map(call => ({rank, call})));
  const byNumber = [...groupBy(calls, ({call}) => call.number)].sort(([a], [b]) => a - b);
  for (const [number, alike] of byNumber) {
    const ways = [...groupBy(alike, ({call}) => describe(call))].sort(([, a], [, b]) => a.length - b.length);
    const [rarest, next] = ways;
    if (!rarest || !next) continue;
    const told = ways
      .slice(0, MAX_SHAPES)
      .map(([way, callers]) => `${nameRanks(ranksOf(callers))} called ${way}`);
    return {
      ranks: rarest[1].length < next[1].length ? ranksOf(rarest[1]) : [],
      isMismatch: true,
      text: `${nameCollective(number, members[0]?.group ?? '')} differs: ${told.join(', and ')}`,
    };
  }
  return undefined;
}

/** `waiting` are the ranks that have a collective under way. One that is late here may be held up in another group. */
function findLate(members: readonly Member[], waiting: ReadonlySet<number>): Finding | undefined {
  const latest = members.map(latestOf);
  const least = latest.reduce((a, b) => Math.min(a, b));
  const ahead = members.filter(member => latestOf(member) > least);
  const missed = ahead[0]?.calls.find(({number}) => number > least);
  const late = members.filter(member => latestOf(member) === least && !waiting.has(member.rank));
  if (!missed || late.length === 0) return undefined;
  return {
    ranks: ranksOf(late),
    isMismatch: false,
    text: `${nameRanks(ranksOf(late))} did not call ${nameCollective(missed.number, late[0]?.group ?? '')} (${describe(missed)})`,
  };
}

/** A rank with no recording is never taken to be late. */
export function compareCollectives(recordings: readonly Recording[]): Finding | undefined {
  const members = recordings.flatMap(readMembers);
  const groups = [...groupBy(members, ({group}) => group).values()];
  const waitsIn = (member: Member): boolean => member.calls.at(-1)?.isDone === false;
  const waiting = new Set(ranksOf(members.filter(waitsIn)));
  const findings = [...groups.map(findMismatch), ...groups.map(group => findLate(group, waiting))];
  return findings.find(finding => finding !== undefined);
}
