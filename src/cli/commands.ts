import type {CommandName} from '../options/command-options.ts';

interface Command {
  readonly usage: string;
  readonly summary: string;
  /** Options end at the first other word. */
  readonly takesTail?: boolean;
}

export const COMMANDS: Readonly<Record<CommandName, Command>> = {
  run: {
    usage: '[run] [options] SCRIPT [ARG...]',
    summary: 'run a job: one rank on each slot',
    takesTail: true,
  },
  check: {usage: 'check [options] [SCRIPT]', summary: 'find what would stop that job', takesTail: true},
  devices: {usage: 'devices [options]', summary: 'show every device, and who uses it'},
  exec: {usage: 'exec [options] COMMAND...', summary: 'run a shell command on each host', takesTail: true},
  copy: {usage: 'copy [options] SOURCE... DEST', summary: 'copy files into a folder on each host'},
  batch: {usage: 'batch [options] TASKS', summary: 'run many tasks over the slots'},
  ps: {usage: 'ps', summary: 'list running and recent jobs'},
  status: {usage: 'status JOB', summary: "show a job's hosts and ranks"},
  logs: {usage: 'logs JOB', summary: 'print what its ranks wrote'},
  stacks: {usage: 'stacks JOB', summary: 'show where each rank is in its code'},
  wait: {usage: 'wait JOB', summary: 'wait for it, and exit with its code'},
  stop: {usage: 'stop JOB...', summary: 'stop it, and wait until it is gone'},
  attach: {usage: 'attach JOB', summary: 'take over a job left by --outlive'},
  restart: {usage: 'restart JOB', summary: 'restart its ranks, with new code'},
  fetch: {usage: 'fetch JOB [PATH...]', summary: 'bring its files back from the hosts'},
  rerun: {usage: 'rerun JOB', summary: 'run the same command again'},
  clean: {usage: 'clean [JOB...]', summary: 'remove the records of ended jobs'},
  reset: {usage: 'reset -p PID...', summary: 'supervise ranks started by others'},
  completion: {usage: 'completion [bash|zsh]', summary: 'print a shell completion script'},
};

export const isCommandName = (word: string | undefined): word is CommandName =>
  word !== undefined && Object.hasOwn(COMMANDS, word);

/** The only argument of a launcher that `--detach` has started. */
export const DETACHED_WORD = '--detached-launcher';

/** The first argument when the completion script asks what could come next. */
export const COMPLETION_WORD = '--get-completions';
