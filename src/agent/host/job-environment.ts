import {existsSync} from 'node:fs';
import {resolve} from 'node:path';
import {mergeForwarded} from '../../plan/forwarding.ts';
import {expandLines} from '../../plan/references.ts';
import type {HostSetup} from '../../protocol/calls.ts';
import type {TracedVariable} from '../../protocol/host-facts.ts';
import {LABELS, markVariable} from '../../protocol/marks.ts';
import {findPythonOn} from '../../system/processes/python.ts';
import {definedVariables} from '../../text/variables.ts';
import {activate, runSetup} from './environment.ts';
import type {ExecContext} from './run-tool.ts';

type Values = Record<string, string>;

/** The folder and the variables that all processes of a job start from, built up layer by layer. */
export class JobEnvironment {
  /** All but the variables that the user has named. */
  #base: Values;
  /** Which step last changed each of those. */
  readonly #changedBy = new Map<string, string>();
  #named: Values = {};
  #incomplete: readonly string[] = [];
  /** The PATH before the user's options had their say. */
  readonly #firstPath: string | undefined;

  constructor(
    private readonly setup: HostSetup,
    private readonly cwd: string,
    private readonly mark: string,
  ) {
    const exists = (path: string): boolean => path !== '' && existsSync(resolve(cwd, path));
    this.#base = {...mergeForwarded(process.env, setup.forwarded, cwd, exists), PWD: cwd};
    this.#firstPath = this.#base.PATH;
    if (process.env.PYTHONPATH === undefined) this.#changedBy.set('PYTHONPATH', 'the working folder');
    for (const [name, value] of Object.entries(setup.forwarded)) {
      // A path that the host lacks has left the host's own value as it was.
      const isTaken = this.#base[name] === value || this.#base[name] !== process.env[name];
      if (isTaken) this.#changedBy.set(name, 'forwarded from this shell');
    }
  }

  get context(): ExecContext {
    const {cwd} = this;
    const ours = {PWD: cwd, [markVariable(this.mark)]: LABELS.tool};
    return {cwd, env: {...this.#base, ...this.#named, ...this.setup.overrides, ...ours}};
  }

  /** Whether `--env-pack`, `--setup` or a variable has put another Python first. */
  get choosesPython(): boolean {
    const {PATH} = this.context.env;
    return (
      PATH !== this.#firstPath && findPythonOn(PATH, this.cwd) !== findPythonOn(this.#firstPath, this.cwd)
    );
  }

  get warnings(): string[] {
    const {overrides, sources} = this.setup;
    // The name that it refers to is not told, as it may be the end of a password that has a "$" in it.
    return this.#incomplete
      .filter(name => !Object.hasOwn(overrides, name))
      .map(
        name =>
          `${name} in ${sources?.[name] ?? ''} refers to a variable that is not set there, which counts as empty. For a plain "$", put the value in single quotes.`,
      );
  }

  /** The shipped environment and `--setup` see the user's variables, and cannot take them away. */
  async build(signal: AbortSignal): Promise<void> {
    const {environment, setup} = this.setup;
    this.#expand();
    if (environment !== undefined)
      await this.#apply('--env-pack', context => activate(environment, {...context, signal}));
    if (setup !== undefined)
      await this.#apply('--setup', context => runSetup('--setup', setup, {...context, signal}));
  }

  trace(): TracedVariable[] {
    const sources = new Map([...this.#changedBy, ...Object.entries(this.setup.sources ?? {})]);
    return Object.entries(this.context.env).map(([name, value]) => ({
      name,
      value,
      source: sources.get(name),
    }));
  }

  async #apply(source: string, step: (context: ExecContext) => Promise<Values>): Promise<void> {
    const {context} = this;
    const after = Object.entries(await step(context));
    const isChanged = (name: string, value: string): boolean => value !== context.env[name];
    for (const [name, value] of after)
      if (isChanged(name, value) && !/^(_|SHLVL|(OLD)?PWD)$/.test(name)) this.#changedBy.set(name, source);
    // What the step left alone goes back to what it was, so that A=$A:more does not add its part twice.
    this.#base = definedVariables(
      Object.fromEntries(
        after.map(([name, value]) => [name, isChanged(name, value) ? value : this.#base[name]]),
      ),
    );
    this.#expand();
  }

  #expand(): void {
    const {expansions = [], overrides} = this.setup;
    const own = new Set(expansions.map(({name}) => name));
    const others = Object.entries(overrides).filter(([name]) => !own.has(name));
    const {values, incomplete} = expandLines(expansions, {...this.#base, ...Object.fromEntries(others)});
    this.#named = values;
    this.#incomplete = incomplete;
  }
}
