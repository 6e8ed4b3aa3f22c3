import {appendFile} from 'node:fs/promises';
import {hostname} from 'node:os';
import {resolve} from 'node:path';
import type {Screen} from '../../console/screen.ts';
import type {Ending} from '../../job/machine/state.ts';
import {newRun} from '../../library/new-run.ts';
import {optionsFromLine, type Options} from '../../options/options.ts';
import {waitForRankTable} from '../../options/rank-table.ts';
import {readResetPolicy} from '../../options/reset-policy.ts';
import {readCommands} from '../../reset/command-line.ts';
import {isUnfinished} from '../../plan/rank-table.ts';
import {findUsualRankTable, withRank} from '../../reset/find-ranks.ts';
import {Supervisor} from '../../reset/supervisor.ts';
import {systemClock} from '../../system/clock.ts';
import {PRIVATE_FILE} from '../../system/files/disk.ts';
import {exitCodeOfSignal, hasProcessTable} from '../../system/processes/table.ts';
import {readIfPossible, statOf} from '../../system/files/reading.ts';
import {ignore} from '../../system/promises.ts';
import {UsageError, messageOf} from '../../text/errors.ts';
import {parseInteger} from '../../text/quantities.ts';
import {withoutFullStop} from '../../text/wording.ts';
import type {Handler} from '../handler.ts';
import {RunView} from '../views/run-view.ts';

const MAX_PID = 2 ** 22;
const LOG_PATIENCE_MS = 1000;

function parsePids(options: Options, words: readonly string[]): number[] {
  const texts = [...options.get('pids'), ...words].flatMap(text => text.split(/[\s,]+/).filter(Boolean));
  if (!options.has('pids') || texts.length === 0)
    throw new UsageError('Name the training processes, as in `launch reset -p 4211 4212`.');
  if (!hasProcessTable()) throw new UsageError('launch reset needs the /proc of Linux.');
  return [...new Set(texts.map(text => parseInteger(text, '-p', 1, MAX_PID)))];
}

/** Says each thing, and keeps it in a file. A disk that stalls holds up only the file. */
class RecoveryLog {
  written: Promise<void> = Promise.resolve();
  #hasWarned = false;

  constructor(
    private readonly path: string,
    private readonly screen: Screen,
  ) {}

  readonly add = (text: string): void => {
    const {path, screen} = this;
    const line = `${new Date().toISOString()} ${text}\n`;
    screen.say(text);
    this.written = this.written
      .then(() => appendFile(path, line, {mode: PRIVATE_FILE}))
      .catch((error: unknown) => {
        if (!this.#hasWarned) screen.warn(`Cannot write ${path}: ${messageOf(error)}.`);
        this.#hasWarned = true;
      });
  };
}

function describeEnding(ending: Ending): {text: string; exitCode: number} {
  switch (ending.kind) {
    case 'succeeded':
      return {text: 'The training has ended.', exitCode: 0};
    case 'canceled':
      return {
        text: `Ending on ${ending.cancellation.reason}.`,
        exitCode: ending.cancellation.exitCode === 130 ? 130 : 0,
      };
    case 'trouble':
      return {
        text:
          ending.cause === 'fault' ? 'Giving up: all of --max-resets are spent.' : 'The training has failed.',
        exitCode: 1,
      };
    default:
      return {text: 'Giving up: a device did not recover.', exitCode: 1};
  }
}

/** The processes are running, so a table that is not finished is one that they do without. */
function findTableInUse(name: string | undefined, cwd: string): string | undefined {
  const path = name && resolve(cwd, name);
  return path && statOf(path)?.isFile() && !isUnfinished(readIfPossible(path) ?? '') ? path : undefined;
}

export default (async (line, {screen, caller}) => {
  const options = optionsFromLine(line, caller);
  const policy = readResetPolicy(options, {mode: 'mode', killTime: 'time'});
  // It changes nothing, but a wrong name is still refused.
  options.get('frame');
  const commands = readCommands(parsePids(options, line.words));
  const hasRanks = options.has('with-rank');
  const tablePath = options.get('rank-table') ?? findUsualRankTable(commands, caller);
  const context = {caller, run: newRun(new RunView(screen))};
  const servers =
    tablePath === undefined || !hasRanks
      ? []
      : (await waitForRankTable(tablePath, policy.timeoutMs, context)).servers;
  const subjects = hasRanks ? commands.map(command => withRank(command, servers, caller)) : commands;

  const host = hostname();
  const log = new RecoveryLog(resolve(caller.cwd, `recover-${host}.log`), screen);
  const resetFile = options.get('reset-file');
  const supervisor = new Supervisor({
    host,
    subjects,
    resetFile,
    rankTable: findTableInUse(tablePath, caller.cwd),
    caller,
    policy,
    log: log.add,
    worldSize: servers.flatMap(({devices}) => devices).length || Infinity,
    outputFile: ({rank, original}, attempt) =>
      `restart-${host}-${attempt}-${rank === undefined ? `pid${original.pid}` : `rank${rank}`}.log`,
  });
  const stop = (signal: NodeJS.Signals): void => {
    screen.losePatience();
    supervisor.cancel(signal, exitCodeOfSignal(signal));
  };
  process.on('SIGTERM', stop).on('SIGINT', stop).on('SIGHUP', ignore);
  const pids = subjects.map(({original}) => original.pid).join(', ');
  log.add(`Supervising ${pids} in ${policy.mode} mode, and watching ${resetFile}.`);
  const {text, exitCode} = await supervisor
    .run()
    .then(describeEnding, (error: unknown) => ({
      text: `Cannot restart: ${withoutFullStop(messageOf(error))}.`,
      exitCode: 1,
    }));
  log.add(text);
  await systemClock.isDoneWithin(LOG_PATIENCE_MS, log.written);
  return exitCode;
}) satisfies Handler;
