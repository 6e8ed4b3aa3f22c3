import {spawn, type ChildProcessWithoutNullStreams, type SpawnOptionsWithoutStdio} from 'node:child_process';
import {constants} from 'node:os';

const DEADLINE_MS = 90_000;

export async function until<Value>(probe: () => Value | Promise<Value>, describe = () => String(probe)) {
  for (const deadline = Date.now() + DEADLINE_MS; Date.now() < deadline;) {
    const startedAt = Date.now();
    const value = await probe();
    if (value) return value;
    // A probe that runs a program would otherwise take a whole core from the other tests.
    await new Promise(resolve => setTimeout(resolve, 20 + Math.min(2 * (Date.now() - startedAt), 500)));
  }
  throw new Error(`Gave up waiting for ${describe()}`);
}

/** A running program and what it has printed. */
export class Run {
  readonly child: ChildProcessWithoutNullStreams;
  readonly ended: Promise<this>;
  code: number | undefined;
  stderr = '';
  readonly #stdout: Buffer[] = [];

  constructor([program, ...words]: string[], options: SpawnOptionsWithoutStdio = {}) {
    this.child = spawn(program, words, options);
    this.child.stdin.on('error', () => undefined);
    this.child.stdout.on('data', chunk => this.#stdout.push(chunk));
    this.child.stderr.on('data', chunk => (this.stderr += chunk));
    this.ended = new Promise(resolve =>
      this.child.on('close', (code, signal) => {
        this.code = signal ? 128 + constants.signals[signal] : code!;
        resolve(this);
      }),
    );
  }

  get bytes() {
    return Buffer.concat(this.#stdout);
  }

  get stdout() {
    return this.bytes.toString();
  }

  /** Sorted, as ranks print in any order. */
  get lines() {
    return this.stdout.split('\n').slice(0, -1).sort();
  }

  get json() {
    return JSON.parse(this.stdout);
  }

  async waitFor(text: string | RegExp, count = 1) {
    const describe = () => `${count} of ${text} in:\n${this.stdout}\n${this.stderr}`;
    await until(() => {
      const all = this.stdout + this.stderr;
      const found =
        typeof text === 'string'
          ? all.split(text).length - 1
          : (all.match(new RegExp(text, 'gm'))?.length ?? 0);
      if (found < count && this.code !== undefined) throw new Error(`Exit ${this.code} before ${describe()}`);
      return found >= count;
    }, describe);
    return this;
  }

  kill(signal: NodeJS.Signals) {
    this.child.kill(signal);
  }

  /** Waits for the end, and shows the output if the exit code is not the expected one. */
  async exits(code: number) {
    await this.ended;
    if (this.code !== code)
      throw new Error(
        `Exit ${this.code}, not ${code}:\n${this.stdout.slice(-4000)}\n${this.stderr.slice(-6000)}`,
      );
    return this;
  }
}

/** Tests write options as one string. Words that hold spaces follow it. */
export const toWords = (options: string, rest: string[]) => [...options.split(' ').filter(Boolean), ...rest];
