import manifest from '../../package.json' with {type: 'json'};
import {Screen} from '../console/screen.ts';
import {optionsOf, type CommandName} from '../options/command-options.ts';
import {currentFolder, type Caller} from '../system/caller.ts';
import {restoreCertificatesVariable} from '../system/certificates.ts';
import {keepHeapHeadroom} from '../system/heap.ts';
import {deferred} from '../system/promises.ts';
import {EXIT_BUG, EXIT_OUTPUT_FAILED, EXIT_USAGE, LaunchError, describeBug} from '../text/errors.ts';
import {catchBugs} from './bugs.ts';
import {COMMANDS, COMPLETION_WORD, DETACHED_WORD, isCommandName} from './commands.ts';
import {exit} from './exit.ts';
import type {CommandContext, Handler} from './handler.ts';
import {describeNamesake, isScriptNamedLikeCommand} from './namesakes.ts';
import {parseCommandLine} from './parse.ts';

/** Each command's code runs only when it is used. */
const HANDLERS: Record<CommandName, () => Promise<{default: Handler}>> = {
  run: () => import('./commands/run.ts'),
  check: () => import('./commands/check.ts'),
  devices: () => import('./commands/devices.ts'),
  exec: () => import('./commands/exec.ts'),
  copy: () => import('./commands/copy.ts'),
  batch: () => import('./commands/batch.ts'),
  ps: () => import('./commands/ps.ts'),
  status: () => import('./commands/status.ts'),
  logs: () => import('./commands/logs.ts'),
  stacks: () => import('./commands/stacks.ts'),
  wait: () => import('./commands/wait.ts'),
  stop: () => import('./commands/stop.ts'),
  attach: () => import('./commands/attach.ts'),
  restart: () => import('./commands/restart.ts'),
  fetch: () => import('./commands/fetch.ts'),
  rerun: () => import('./commands/rerun.ts'),
  clean: () => import('./commands/clean.ts'),
  reset: () => import('./commands/reset.ts'),
  completion: () => import('./commands/completion.ts'),
};

function shellCaller(): Caller {
  let folder: string | undefined;
  return {
    // The folder may have been deleted, which matters only to the commands that need it.
    get cwd() {
      return (folder ??= currentFolder());
    },
    env: process.env,
    stdin: () => process.stdin,
    askSecret: async prompt => (await import('../console/ask-secret.ts')).askSecret(prompt),
  };
}

async function main(words: readonly string[], context: CommandContext): Promise<number> {
  const {screen} = context;
  const [first, ...rest] = words;
  if (first === DETACHED_WORD && process.send) return (await import('./detached.ts')).runDetached(context);
  if (first === COMPLETION_WORD) return (await import('./commands/completion.ts')).complete(rest, context);
  const isNamesake = isCommandName(first) && isScriptNamedLikeCommand(first);
  if (isNamesake) screen.say(describeNamesake(first));
  const isCommand = isCommandName(first) && !isNamesake;
  if (!isCommandName(first) && first !== undefined && /^[a-z]+$/.test(first)) {
    const note = (await import('./guesses.ts')).checkGuess(first, context.caller);
    if (note !== undefined) screen.say(note);
  }
  const name = isCommand ? first : 'run';
  const line = parseCommandLine(isCommand ? rest : words, optionsOf(name), COMMANDS[name].takesTail);
  if (line.options.version) {
    screen.print(manifest.version);
    return 0;
  }
  if (line.options.help || line.options['help-all'] || first === undefined) {
    const help = (await import('./help.ts')).helpFor(name, line.options['help-all'] ? 'all' : 'common');
    screen[first === undefined ? 'stderr' : 'stdout'].write(`${help}\n`);
    return first === undefined ? EXIT_USAGE : 0;
  }
  return (await HANDLERS[name]()).default(line, context);
}

function report(error: unknown, screen: Screen): number {
  if (error instanceof LaunchError) {
    screen.error(error.message);
    return error.exitCode;
  }
  screen.error(describeBug(error));
  screen.losePatience();
  return EXIT_BUG;
}

async function start(): Promise<void> {
  restoreCertificatesVariable();
  keepHeapHeadroom();
  const screen = new Screen();
  const uncaught = deferred<never>();
  catchBugs(error => uncaught.reject(error as Error));
  const command = main(process.argv.slice(2), {screen, caller: shellCaller()});
  const exitCode = await Promise.race([command, uncaught.promise]).catch((error: unknown) =>
    report(error, screen),
  );
  await screen.flush();
  await exit(exitCode === 0 && screen.hasLostResult ? EXIT_OUTPUT_FAILED : exitCode, screen.impatience);
}

void start();
