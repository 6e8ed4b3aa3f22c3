import {execFile} from 'node:child_process';
import {writeNodeList} from '../../plan/slurm-variables.ts';
import type {Caller} from '../../system/caller.ts';
import {HostError, codeOf} from '../../text/errors.ts';
import {formatDuration} from '../../text/quantities.ts';
import {definedVariables} from '../../text/variables.ts';
import {lastLines, printable} from '../../text/wording.ts';
import {parseGpuNodes, parseJobs, parseRequest, type JobRecord, type Request} from './resources.ts';

const MAX_ANSWER_BYTES = 64 * 1024 ** 2;

interface Asker {
  readonly caller: Pick<Caller, 'cwd' | 'env'>;
  readonly timeoutMs: number;
  readonly signal: AbortSignal;
  readonly warn: (message: string) => void;
}

/** Asks Slurm's controller what the variables do not tell. Where it cannot be asked, the answers are empty. */
export class Controller {
  constructor(private readonly asker: Asker) {}

  async jobs(jobId: string): Promise<Map<string, JobRecord>> {
    return parseJobs(await this.#ask('scontrol', ['--all', '--details', 'show', 'job', jobId]));
  }

  async stepRequest(jobId: string, stepId: number): Promise<Request> {
    return parseRequest(await this.#ask('scontrol', ['--all', 'show', 'step', `${jobId}.${stepId}`]));
  }

  async gpuNodes(nodes: readonly string[]): Promise<Set<string>> {
    const words = ['--all', '--noheader', `--nodes=${writeNodeList(nodes)}`, '--format=%N %G'];
    return new Set(parseGpuNodes(await this.#ask('sinfo', words)));
  }

  async #ask(program: string, words: readonly string[]): Promise<string> {
    const {signal, warn} = this.asker;
    try {
      return await this.#run(program, words);
    } catch (error) {
      signal.throwIfAborted();
      if (!(error instanceof HostError)) throw error;
      warn(`${program} could not say what Slurm has allocated: ${error.message}`);
      return '';
    }
  }

  #run(program: string, words: readonly string[]): Promise<string> {
    const {caller, timeoutMs: timeout, signal} = this.asker;
    // These hold a user's own choice of formats and filters.
    const plain = Object.entries(definedVariables(caller.env)).filter(
      ([name]) => !/^S(CONTROL|INFO)_/.test(name),
    );
    const settings = {
      cwd: caller.cwd,
      env: Object.fromEntries(plain),
      signal,
      timeout,
      maxBuffer: MAX_ANSWER_BYTES,
    };
    return new Promise((resolve, reject) => {
      execFile(program, words, settings, (error, stdout, stderr) => {
        // A container inside an allocation often has Slurm's variables, but not its commands.
        if (!error || codeOf(error) === 'ENOENT') return resolve(stdout);
        const said = printable(lastLines(stderr.trim() || stdout.trim() || error.message.trim(), 1));
        reject(new HostError(error.killed ? `no answer within ${formatDuration(timeout)}.` : said));
      });
    });
  }
}
