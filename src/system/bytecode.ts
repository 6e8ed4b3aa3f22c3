import {closeSync, fstatSync, openSync, readSync} from 'node:fs';
import {join} from 'node:path';

// A bundle is one function, and V8's bytecode for it is kept beside it as a cache. V8 checks only the length of the
// source, and crashes on bytecode that is damaged. So the cache holds the source again and the bytecode twice, and
// counts only if all of that matches. Comparing costs less than loading a module that could take a checksum.

export const SYSTEM = `${process.platform}-${process.arch}`;

export type Bundle = (
  module: object,
  exports: object,
  require: (id: string) => unknown,
  folder: string,
) => void;

export const wrapBundle = (code: string): string =>
  `(function (module, exports, require, __dirname) {\n${code}\n})`;

/** What the wrapper adds before the code, of which a source map knows nothing. */
export const BUNDLE_HEAD_LINES = 1;

export const bytecodePath = (folder: string, name: string): string =>
  join(folder, `${name}.${process.version}-${SYSTEM}.bytecode`);

export const packBytecode = (source: Buffer, bytecode: Buffer): Buffer =>
  Buffer.concat([bytecode, bytecode, source]);

/** Fresh memory costs more than reading does, so what is only compared goes through one small buffer. */
const scratch = Buffer.allocUnsafeSlow(64 * 1024);

function continuesWith(file: number, expected: Buffer): boolean {
  for (let start = 0; start < expected.length; start += scratch.length) {
    const part = expected.subarray(start, start + scratch.length);
    const length = readSync(file, scratch, 0, part.length, null);
    if (!part.equals(scratch.subarray(0, length))) return false;
  }
  return true;
}

/** Nothing if the cache is missing, stale or damaged. */
export function readBytecode(folder: string, name: string, source: Buffer): Buffer | undefined {
  let file: number | undefined;
  try {
    file = openSync(bytecodePath(folder, name), 'r');
    const length = (fstatSync(file).size - source.length) / 2;
    if (!Number.isInteger(length) || length <= 0) return undefined;
    const bytecode = Buffer.allocUnsafeSlow(length);
    const isSound =
      readSync(file, bytecode) === length && continuesWith(file, bytecode) && continuesWith(file, source);
    return isSound ? bytecode : undefined;
  } catch {
    return undefined;
  } finally {
    if (file !== undefined) closeSync(file);
  }
}
