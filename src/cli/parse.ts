import {Parser} from 'yargs/helpers';
import {optionsOf, spellingsOf, type CommandName, type NamedOption} from '../options/command-options.ts';
import type {CommandLine} from '../options/options.ts';
import {UsageError} from '../text/errors.ts';
import {withoutValue} from '../text/variables.ts';
import {didYouMean, quote} from '../text/wording.ts';
import {COMMANDS} from './commands.ts';

/** Without these, yargs would rewrite the script's arguments, or take some of them for ours. */
const LITERAL = {
  'parse-numbers': false,
  'parse-positional-numbers': false,
  'boolean-negation': false,
  'dot-notation': false,
  'camel-case-expansion': false,
  'short-option-groups': false,
  'populate--': true,
};

const toFlag = (spelling: string): string => (spelling.length === 1 ? `-${spelling}` : `--${spelling}`);

/** What mpirun's `-n`, or tail's, is called in the command that has such a thing. */
const COUNTS: Readonly<Record<string, string>> = {
  'nproc-per-node': 'counts the ranks on each host',
  tail: 'counts the last lines',
  limit: 'counts the recent jobs',
};

function nameOwner(flag: string): string {
  const takesIt = (command: CommandName): boolean =>
    optionsOf(command).some(({name, help}) => help && `--${name}` === flag);
  const owner = (Object.keys(COMMANDS) as CommandName[]).find(takesIt);
  return owner ? ` It is an option of \`launch ${owner}\`.` : '';
}

function suggest(flag: string, options: readonly NamedOption[]): string {
  const documented = options.filter(({help}) => help);
  const count = /^-np?$/.test(flag) && documented.find(({name}) => name in COUNTS);
  if (count) return ` Use --${count.name}, which ${COUNTS[count.name] ?? ''}.`;
  const names = documented.flatMap(({name, aliases = []}) => [name, ...aliases]);
  // Every letter is a near miss of every other.
  const flags = names.filter(({length}) => length > 1).map(toFlag);
  const completed = flags.find(known => flag.length > 3 && known.startsWith(flag));
  return completed
    ? ` Did you mean ${completed}?`
    : didYouMean(flag, flags) || `${nameOwner(flag)} See --help.`;
}

/** yargs takes any flag, and takes `-name` for `--name`. */
function findUnknownFlag(
  words: readonly string[],
  byFlag: ReadonlyMap<string, NamedOption>,
): string | undefined {
  const isValue = (index: number): boolean => byFlag.get(words[index - 1] ?? '')?.value !== undefined;
  const end = words.includes('--') ? words.indexOf('--') : words.length;
  return words
    .slice(0, end)
    .filter((word, index) => /^-./.test(word) && !isValue(index))
    .map(withoutValue)
    .find(flag => !byFlag.has(flag));
}

/** yargs only complains of a value that is missing or unwanted, and ends its message with the option. */
function describeMisuse({message}: Error, byFlag: ReadonlyMap<string, NamedOption>): string {
  const flag = toFlag(message.replace(/.*: /, ''));
  const option = byFlag.get(flag);
  if (option?.value === undefined) return `${flag} takes no value.`;
  return `${flag} needs a value: ${flag} ${option.value}. For one that starts with "-", write --${option.name}=VALUE.`;
}

/** With `takesTail`, the first word that is not an option ends the options. */
export function parseCommandLine(
  words: readonly string[],
  options: readonly NamedOption[],
  takesTail = false,
): CommandLine {
  const byFlag = new Map(
    options.flatMap(option => spellingsOf(option).map(spelling => [toFlag(spelling), option] as const)),
  );
  // yargs compares each alias with every other, which for the whole table takes milliseconds.
  const mentioned = [...new Set(words.flatMap(word => byFlag.get(withoutValue(word)) ?? []))];
  const {argv, error} = Parser.detailed([...words], {
    configuration: {...LITERAL, 'halt-at-non-option': takesTail},
    alias: Object.fromEntries(mentioned.map(option => [option.name, spellingsOf(option).slice(1)])),
    boolean: mentioned.filter(({value}) => value === undefined).map(({name}) => name),
    narg: Object.fromEntries(mentioned.map(({name, value}) => [name, value === undefined ? 0 : 1])),
  });
  const tail = (argv['--'] ?? []).map(String);
  // The tail's first word is looked at too, since yargs also halts at one such as -1.
  const unknown = findUnknownFlag(words.slice(0, words.length - tail.length + 1), byFlag);
  if (unknown !== undefined)
    throw new UsageError(`Unknown option ${quote(unknown)}.${suggest(unknown, options)}`);
  if (error) throw new UsageError(describeMisuse(error, byFlag));
  const given = mentioned.filter(({name}) => argv[name] !== undefined);
  return {
    options: Object.fromEntries(given.map(({name}) => [name, [argv[name] as unknown].flat().map(String)])),
    words: [...argv._.map(String), ...tail],
  };
}
