import {formatTime, type Life} from '../world/history.ts';
import type {World} from '../world/world.ts';
import type {Checker} from './checker.ts';
import {isOffTheRecord, isOutOfAllHands, isSharedStray, isStuckSinceEarlierJob} from './excuses.ts';

/** Each worker, with each process of another worker that started before it. */
function* pairs({history}: World): Generator<{old: Life; next: Life}> {
  for (const [index, next] of history.lives.entries())
    if (next.role === 'worker') for (const old of history.lives.slice(0, index)) yield {old, next};
}

const isExcused = (world: World, old: Life, next: Life): boolean =>
  isOutOfAllHands(world, old, next.startedAt) ||
  isOffTheRecord(world, old, next.launcher) ||
  isSharedStray(world, old, next.startedAt);

const isSameAttempt = (a: Life, b: Life): boolean => a.launcher === b.launcher && a.attempt === b.attempt;

export const attemptsNeverOverlap: Checker = function* (world) {
  for (const {old, next} of pairs(world)) {
    const areRivals = next.task === undefined ? !isSameAttempt(old, next) : old.task === next.task;
    if (!areRivals) continue;
    const {launcher} = next;
    if (old.launcher !== launcher && old.silentAt > launcher.startedAt)
      world.mark(`a ${next.task === undefined ? 'rerun' : 'resume'} begins while earlier processes live`);
    if (old.silentAt > old.agent.unlinkedAt + 1000) world.mark('work starts again after a lost process');
    if (old.silentAt > next.startedAt && !isExcused(world, old, next))
      yield `${next.name} started at ${formatTime(next.startedAt)}, and ${old.name} could write until ${formatTime(old.silentAt)}`;
  }
};

export const noSlotIsShared: Checker = function* (world) {
  for (const {old, next} of pairs(world)) {
    if (old.agent.host !== next.agent.host || old.goneAt <= next.startedAt) continue;
    if (!old.slots.some(slot => next.slots.includes(slot)) || isExcused(world, old, next)) continue;
    if (isStuckSinceEarlierJob(world, old, next.launcher)) continue;
    yield `${next.name} started at ${formatTime(next.startedAt)} on the slot that ${old.name} held until ${formatTime(old.goneAt)}`;
  }
};

export const noDeviceIsSharedWithAColleague: Checker = function* ({history}) {
  for (const {host, slot, from, until} of history.colleagues)
    for (const life of history.lives)
      if (
        life.role === 'worker' &&
        life.agent.host === host &&
        life.slots.includes(String(slot)) &&
        life.startedAt < until &&
        from < life.goneAt
      )
        yield `${life.name} ran on the slot that a colleague held from ${formatTime(from)} until ${formatTime(until)}`;
};
