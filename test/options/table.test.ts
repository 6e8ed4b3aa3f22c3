import {expect, expectTypeOf} from 'vitest';
import {COMMANDS} from '../../src/cli/commands.ts';
import {helpFor} from '../../src/cli/help.ts';
import {parseCommandLine} from '../../src/cli/parse.ts';
import {
  optionsOf,
  spellingsOf,
  type CommandName,
  type NamedOption,
} from '../../src/options/command-options.ts';
import {toCommandLine} from '../../src/options/from-object.ts';
import {gatherOptions} from '../../src/options/load.ts';
import {optionsFromLine, type Options} from '../../src/options/options.ts';
import {OPTIONS, type OptionName} from '../../src/options/table.ts';
import {FOREIGN} from '../../src/options/torchrun-deepspeed.ts';
import {test} from './workspace.ts';

const NAMES = Object.keys(COMMANDS) as CommandName[];
const TERMINAL_ONLY = [
  'help',
  'help-all',
  'version',
  'detach',
  'dry-run',
  'json',
  'fold',
  'quiet',
  'no-prefix',
];

const SAMPLES: Partial<Record<OptionName, string>> = {
  accelerator: 'rocm',
  transport: 'srun',
  'transport-command': 'kubectl exec -i {host} --',
  'host-key-policy': 'strict',
  env: 'A=007',
  framework: 'tf',
  frame: 'ms',
  'bind-cpus': 'numa',
  'sync-limit': '3M',
  'reset-mode': 'elastic',
  mode: 'elastic',
  engine: 'taskvine',
  'vine-autolabel': 'max',
  'rdzv-backend': 'c10d',
  'progress-pattern': '(?<step>1)',
};

/** A value that is valid, and is not the default. `sample` is also the name of a file. */
function sampleOf({name, inputTypes}: NamedOption): string | number | boolean {
  if (inputTypes.includes('boolean')) return true;
  return SAMPLES[name] ?? (inputTypes.includes('number') ? 7 : 'sample');
}

test.for(NAMES)('each spelling of each option of %s gives its value', (command, {space}) => {
  space.write('sample');
  const known = optionsOf(command);
  const spellings = known.flatMap(spellingsOf);
  expect(spellings).toEqual([...new Set(spellings)]);
  for (const option of known) {
    const text = String(sampleOf(option));
    const unset = optionsFromLine({options: {}, words: []}, space.caller).get(option.name);
    for (const spelling of spellingsOf(option)) {
      const flag = `${spelling.length === 1 ? '-' : '--'}${spelling}`;
      const line = parseCommandLine(option.value === undefined ? [flag] : [flag, text], known);
      expect(line).toEqual({options: {[option.name]: [text]}, words: []});
      expect(optionsFromLine(line, space.caller).get(option.name), flag).not.toEqual(unset);
    }
  }
});

test.for(['check', 'batch', 'exec'] as const)(
  'an option of %s means the same on the line, in the config file and in an object',
  async (command, {space}) => {
    space.write('sample');
    for (const option of optionsOf(command)) {
      const {name} = option;
      const sample = sampleOf(option);
      const line = {options: {[name]: [String(sample)]}, words: []};
      const expected = optionsFromLine(line, space.caller).get(name);
      const key = name.replace(/-(.)/g, (_, letter: string) => letter.toUpperCase());
      const fromObject = () => optionsFromLine(toCommandLine(command, {[key]: sample}), space.caller);
      if (TERMINAL_ONLY.includes(name) || name in FOREIGN) expect(fromObject, name).toThrow('Unknown option');
      else expect(fromObject().get(name), name).toEqual(expected);

      if (name === 'resume' || (command === 'exec' && ['timeout', 'no-prefix', 'json'].includes(name)))
        continue;
      // In the file it is meant for jobs, and a batch passes over it.
      if (command === 'batch' && name === 'outlive') continue;
      space.write('launch.yaml', `# options\n${name}: ${JSON.stringify(sample)}\n`);
      const options = await gatherOptions(
        command,
        {options: name === 'json' ? {'dry-run': ['true']} : {}, words: ['x']},
        space.caller,
      );
      expect(options.get(name), name).toEqual(expected);
      expect(options.sourceOf(name)).toBe(`launch.yaml:2: ${name}`);
    }
  },
);

test('every option belongs to a command', () => {
  expect(new Set(NAMES.flatMap(optionsOf).map(({name}) => name))).toEqual(new Set(Object.keys(OPTIONS)));
});

test.for(NAMES)('the help of %s fits, and shows the defaults that are used', (command, {space}) => {
  const help = helpFor(command);
  expect(help.split('\n').filter(line => line.length > 80)).toEqual([]);
  const unset = optionsFromLine({options: {}, words: []}, space.caller);
  for (const {name, value, help: text} of optionsOf(command)) {
    const [entry = ''] = new RegExp(`^  (-., )?--${name} .*(\n {30}.*)*`, 'm').exec(help) ?? [];
    expect(entry !== '', name).toBe(text !== '');
    if (!text || value === undefined || !('default' in OPTIONS[name])) continue;
    const [, shown = ''] = /\(default: (\S+)\)/.exec(entry.replace(/\s+/g, ' ')) ?? [];
    expect(optionsFromLine({options: {[name]: [shown]}, words: []}, space.caller).get(name), name).toEqual(
      unset.get(name),
    );
  }
});

test('a higher layer replaces a value, a list and a rival, and adds to what is cumulative', async ({
  space,
}) => {
  space.write(
    'launch.yaml',
    'grace: 1\npreload: [a, b]\nhostfile: hosts\nenv: {A: 1}\nsync: yes\nverbose: on\nmax-restarts: 1',
  );
  space.env.PET_MAX_RESTARTS = '2';
  const options = await space.gather(
    'check',
    '--grace 2 --grace 3 --preload c --preload d --host x --env B=2 -q',
  );
  expect(options.get('grace')).toBe(3000);
  expect(options.get('preload')).toEqual(['c', 'd']);
  expect(options.get('env')).toEqual([
    ['A', '1'],
    ['B', '2'],
  ]);
  expect([options.has('hostfile'), options.has('verbose'), options.has('sync')]).toEqual([
    false,
    false,
    true,
  ]);
  expect([options.get('max-restarts'), options.sourceOf('max-restarts')]).toEqual([2, 'PET_MAX_RESTARTS']);
});

test('a switch that is off takes back a lower one, and leaves its rivals alone', async ({space}) => {
  space.write('launch.yaml', 'sync: true\nhostfile: hosts\nmodule: false\nno-python: true');
  const options = await gatherOptions(
    'check',
    toCommandLine('check', {sync: false, standalone: false}),
    space.caller,
  );
  expect([options.get('sync'), options.get('hostfile'), options.get('no-python')]).toEqual([
    false,
    'hosts',
    true,
  ]);
});

test('rivals in one layer are refused, by their places', async ({space}) => {
  space.write('launch.yaml', 'exclude: a\ninclude: b');
  await expect(space.gather('check', '')).rejects.toThrow(
    'launch.yaml:2: include and launch.yaml:1: exclude cannot be used together',
  );
});

test('a key whose entries are all commented out is named as empty', async ({space}) => {
  space.write('launch.yaml', 'env:\n  # A: b');
  const options = await space.gather('check', '');
  expect(() => options.get('env')).toThrow('launch.yaml:1: env is empty.');
});

test('what the file says for jobs does not reach exec or clean', async ({space}) => {
  space.write('launch.yaml', 'timeout: 5\ndry-run: true\nfanout: 3');
  expect((await space.gather('exec', 'true')).has('timeout')).toBe(false);
  const clean = await space.gather('clean', '--caches');
  expect([clean.has('dry-run'), clean.get('fanout')]).toEqual([false, 3]);
});

test('the types follow from the table', () => {
  expectTypeOf((options: Options) => options.get('grace')).returns.toEqualTypeOf<number>();
  expectTypeOf((options: Options) => options.get('timeout')).returns.toEqualTypeOf<number | undefined>();
  expectTypeOf((options: Options) => options.get('error-pattern')).returns.toEqualTypeOf<RegExp[]>();
  expectTypeOf((options: Options) => options.get('sync')).returns.toEqualTypeOf<boolean>();
  expectTypeOf<'grase'>().not.toExtend<Parameters<Options['has']>[0]>();
});
