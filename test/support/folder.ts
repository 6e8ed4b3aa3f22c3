import {existsSync, mkdirSync, readFileSync, renameSync, writeFileSync} from 'node:fs';
import {dirname, join} from 'node:path';

export const CHECKOUT = join(import.meta.dirname, '../..');

/** The working folder of a test. */
export class Folder {
  constructor(readonly dir: string) {}

  path(name: string) {
    return join(this.dir, name);
  }

  /** The file appears whole. One that starts with `#!` is executable. */
  write(name: string, content: string | Buffer | object) {
    const data = typeof content === 'string' || Buffer.isBuffer(content) ? content : JSON.stringify(content);
    mkdirSync(dirname(this.path(name)), {recursive: true});
    writeFileSync(`${this.path(name)}~`, data, {mode: data.toString().startsWith('#!') ? 0o755 : 0o644});
    renameSync(`${this.path(name)}~`, this.path(name));
    return this.path(name);
  }

  read(name: string) {
    return readFileSync(this.path(name), 'utf8');
  }

  has(name: string) {
    return existsSync(this.path(name));
  }
}
