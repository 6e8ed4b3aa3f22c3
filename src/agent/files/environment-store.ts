import {existsSync} from 'node:fs';
import {mkdir, readlink, realpath, rm, symlink, utimes} from 'node:fs/promises';
import {basename, join, resolve} from 'node:path';
import type {CallResponse} from '../../protocol/calls.ts';
import {LABELS, markVariable} from '../../protocol/marks.ts';
import {uniqueName} from '../../system/files/cache-folder.ts';
import {readIfPossible} from '../../system/files/reading.ts';
import {removeTree} from '../../system/files/tree.ts';
import {ignore, type Cancel} from '../../system/promises.ts';
import {HostError} from '../../text/errors.ts';
import {describeFailure, runTool, type ExecContext} from '../host/run-tool.ts';
import {reserveDraft, tryToMark} from './cache-layout.ts';
import {hasItsContents, noteContents} from './environment-contents.ts';
import {isShippedVenv, tieToPython} from './shipped-venv.ts';

const UNPACK_TIMEOUT_MS = 30 * 60_000;

async function run(name: string, argv: readonly string[], place: ExecContext): Promise<void> {
  const result = await runTool(argv, place, UNPACK_TIMEOUT_MS);
  if (result.code !== 0) throw new HostError(describeFailure(name, result));
}

/** Its #! line asks for `python`, which an environment without Python leaves to a host that may have only python3. */
function findPathFixer(prefix: string): string[] | undefined {
  const path = join(prefix, 'bin/conda-unpack');
  const script = readIfPossible(path);
  if (script === undefined || isShippedVenv(prefix)) return undefined;
  return /^#!(?!.*python)/.test(script)
    ? [path]
    : [existsSync(join(prefix, 'bin/python')) ? 'python' : 'python3', path];
}

/**
 * Unpacked environments. conda-unpack writes an environment's own path into it, so it cannot be moved into
 * place once it is whole. A link, named by the hash of its pack, marks it as whole instead.
 */
export class EnvironmentStore {
  readonly #folder: string;
  /** What this agent has marked as in use. */
  readonly #marks = new Map<string, Cancel>();
  #inbox: string | undefined;

  constructor(
    private readonly cache: string,
    /** Marks the tools that this runs as the agent's own. */
    private readonly mark: string,
    private readonly onGrown: () => void,
  ) {
    this.#folder = join(cache, 'environments');
  }

  get isUsed(): boolean {
    return this.#marks.size > 0;
  }

  /** If there is none, the answer is the folder into which to send the pack, under its hash. */
  async find(hash: string, signal: AbortSignal): Promise<CallResponse<'findEnvironment'>> {
    const cache = await realpath(this.cache).catch(() => this.cache);
    if (cache.includes(':'))
      throw new HostError(
        `an environment in ${cache} cannot be on the PATH, for its ":". Have the login set another XDG_CACHE_HOME.`,
      );
    const prefix = await this.#use(hash).catch(() => undefined);
    if (prefix !== undefined && (await hasItsContents(prefix))) {
      await tieToPython(prefix, this.#contextIn(prefix, signal));
      return {prefix};
    }
    if (prefix !== undefined) await this.#disown(hash, prefix);
    if (this.#inbox === undefined) {
      const {folder, unmark} = reserveDraft(this.cache);
      this.#marks.set(folder, unmark);
      this.#inbox = folder;
    }
    return {inbox: this.#inbox};
  }

  async close(): Promise<void> {
    if (this.#inbox !== undefined) await removeTree(this.#inbox).catch(ignore);
    for (const unmark of this.#marks.values()) unmark();
    this.#marks.clear();
  }

  async unpack(hash: string, signal: AbortSignal): Promise<string> {
    if (this.#inbox === undefined) throw new HostError('the environment has not been sent.');
    const tarball = join(this.#inbox, hash);
    const prefix = join(this.#folder, uniqueName());
    const link = join(this.#folder, hash);
    this.#hold(prefix);
    this.onGrown();
    try {
      await mkdir(prefix, {recursive: true});
      await run(
        'Unpacking the environment: tar',
        ['tar', '-x', '-o', '-f', tarball],
        this.#contextIn(prefix, signal),
      );
      if (!existsSync(join(prefix, 'bin')))
        throw new HostError(
          'the environment has no bin folder at its top. Make the tarball with conda-pack.',
        );
      const fixer = findPathFixer(prefix);
      if (fixer) await run('conda-unpack', fixer, this.#contextIn(prefix, signal, `${prefix}/bin`));
      await noteContents(prefix);
      if (!existsSync(link)) await rm(link, {force: true});
      await symlink(basename(prefix), link);
    } catch (error) {
      await removeTree(prefix);
      // Another job may have finished first.
      if (!existsSync(link)) throw error;
    } finally {
      await rm(tarball, {force: true});
    }
    // A venv that finds no Python stays, so that it need not be sent again once the host has one.
    const whole = await this.#use(hash);
    await tieToPython(whole, this.#contextIn(whole, signal));
    return whole;
  }

  #contextIn(cwd: string, signal: AbortSignal, ...firstFolders: string[]): ExecContext {
    const PATH = [...firstFolders, process.env.PATH ?? '', '/usr/bin', '/bin'].join(':');
    return {cwd, env: {PATH, [markVariable(this.mark)]: LABELS.tool}, signal};
  }

  /** The folder stays until it is evicted, since a job may still run in it. */
  async #disown(hash: string, prefix: string): Promise<void> {
    const link = join(this.#folder, hash);
    if ((await realpath(link).catch(ignore)) === prefix) await rm(link, {force: true});
  }

  #hold(prefix: string): void {
    if (!this.#marks.has(prefix)) this.#marks.set(prefix, tryToMark(this.cache, prefix));
  }

  async #use(hash: string): Promise<string> {
    const prefix = resolve(this.#folder, await readlink(join(this.#folder, hash)));
    this.#hold(prefix);
    await utimes(prefix, new Date(), new Date());
    return realpath(prefix);
  }
}
