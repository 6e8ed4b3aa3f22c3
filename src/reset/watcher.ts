import {existsSync, readFile, stat} from 'node:fs';
import {promisify} from 'node:util';
import type {ResetSnapshot} from '../protocol/host-facts.ts';
import {systemClock} from '../system/clock.ts';
import {formatSize} from '../text/quantities.ts';
import {MAX_INPUT_BYTES, decodeTextFile} from '../text/text-file.ts';
import {DEFAULT_RESET_FILE, parseResetFile} from './reset-file.ts';

const POLL_MS = 250;
const READ_DEADLINE_MS = 1000;
/** The file is rewritten in place, so text that is not a whole file counts as bad only once it has stayed. */
const BAD_FILE_MS = 2000;
/** Two writes within one tick of the file system's clock look like one, so a small file is always read. */
const ALWAYS_READ_BYTES = 64 * 1024;

interface ResetListener {
  onChange(snapshot: ResetSnapshot): void;
  onWarning(message: string): void;
}

/** Polls by path. A watch would go stale when Kubernetes swaps the symlink of a ConfigMap. */
export class ResetWatcher {
  readonly #timer = setInterval(() => void (this.#reading ?? this.check()), POLL_MS);
  #reading: Promise<void> | undefined;
  #version = '';
  #reported = '';
  #hasWarned = false;
  #bad: {readonly version: string; readonly since: number} | undefined;

  constructor(
    private readonly path: string,
    private readonly listener: ResetListener,
  ) {}

  /** Reads the file now. */
  async check(): Promise<void> {
    if (this.#reading) await systemClock.isDoneWithin(READ_DEADLINE_MS, this.#reading);
    this.#reading ??= this.#read().finally(() => (this.#reading = undefined));
    await systemClock.isDoneWithin(READ_DEADLINE_MS, this.#reading);
  }

  close(): void {
    clearInterval(this.#timer);
  }

  async #read(): Promise<void> {
    const text = await this.#readIfChanged().catch(() => '');
    const snapshot = text === undefined ? undefined : parseResetFile(text);
    if (text !== undefined) this.#noteText(snapshot !== undefined || text.trim() === '');
    if (this.#bad && performance.now() - this.#bad.since > BAD_FILE_MS)
      this.#warnOnce(
        `${this.path} is not the JSON of a reset file, so it reports no fault. Check what writes it.`,
      );
    if (!snapshot || JSON.stringify(snapshot) === this.#reported) return;
    this.#reported = JSON.stringify(snapshot);
    this.listener.onChange(snapshot);
  }

  #noteText(isSound: boolean): void {
    if (isSound) this.#bad = undefined;
    else if (this.#bad?.version !== this.#version)
      this.#bad = {version: this.#version, since: performance.now()};
  }

  #warnOnce(message: string): void {
    if (!this.#hasWarned) this.listener.onWarning(message);
    this.#hasWarned = true;
  }

  async #readIfChanged(): Promise<string | undefined> {
    // Most hosts never have the usual file, and it is on no network disk. This spares them Node's thread pool.
    if (this.path === DEFAULT_RESET_FILE && !existsSync(this.path)) return undefined;
    // Not node:fs/promises, which every agent would spend milliseconds loading.
    const file = await promisify(stat)(this.path);
    const version = `${file.ino} ${file.size} ${file.ctimeMs}`;
    if (!file.isFile() || (file.size > ALWAYS_READ_BYTES && version === this.#version)) return undefined;
    this.#version = version;
    if (file.size <= MAX_INPUT_BYTES)
      return decodeTextFile(this.path, await promisify(readFile)(this.path)).text;
    this.#warnOnce(`${this.path} is over ${formatSize(MAX_INPUT_BYTES)}, so it is ignored.`);
    return undefined;
  }
}
