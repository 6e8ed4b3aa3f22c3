import {optionsOf} from '../../options/command-options.ts';
import {openRecords} from '../../records/records.ts';
import type {Caller} from '../../system/caller.ts';
import {parseChoice} from '../../text/quantities.ts';
import {COMMANDS, COMPLETION_WORD, isCommandName} from '../commands.ts';
import type {CommandContext, Handler} from '../handler.ts';

const RECENT_JOBS = 20;

// Where we offer nothing, the shell offers file names.
const SCRIPTS = {
  bash: `_launch() {
  local IFS=$'\\n'
  COMPREPLY=($(launch ${COMPLETION_WORD} "\${COMP_WORDS[@]:0:COMP_CWORD+1}"))
}
complete -o bashdefault -o default -F _launch launch`,
  zsh: `_launch() {
  local -a offers=(\${(f)"$(launch ${COMPLETION_WORD} "\${(@)words[1,CURRENT]}")"})
  if (( $#offers )); then compadd -a offers; else _files; fi
}
compdef _launch launch`,
};

async function offersAfter(words: readonly string[], current: string, caller: Caller): Promise<string[]> {
  const [first] = words;
  const name = isCommandName(first) ? first : 'run';
  const options = optionsOf(name).filter(({help}) => help);
  if (current.startsWith('-')) return options.map(option => `--${option.name}`);
  if (options.some(option => option.value !== undefined && words.at(-1) === `--${option.name}`)) return [];
  if (first === undefined) return current === '' ? [] : Object.keys(COMMANDS);
  if (!COMMANDS[name].usage.includes('JOB')) return [];
  const ids = await openRecords(caller).listIds();
  return ['last', ...ids.slice(0, RECENT_JOBS)];
}

/** `words` are the whole line so far, from `launch` to the word under the cursor. */
export async function complete(words: readonly string[], {screen, caller}: CommandContext): Promise<number> {
  const current = words.length > 1 ? (words.at(-1) ?? '') : '';
  for (const offer of await offersAfter(words.slice(1, -1), current, caller))
    if (offer.startsWith(current)) screen.print(offer);
  return 0;
}

export default (({words: [shell]}, {screen, caller}) => {
  const usual = caller.env.SHELL?.endsWith('zsh') ? 'zsh' : 'bash';
  screen.print(SCRIPTS[parseChoice(shell ?? usual, 'The shell', ['bash', 'zsh'] as const)]);
  return 0;
}) satisfies Handler;
