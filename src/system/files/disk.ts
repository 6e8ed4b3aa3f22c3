import {constants, mkdir, open, readdir, rename, rm, stat} from 'node:fs/promises';
import {readBytes} from './read-part.ts';

export const PRIVATE_FOLDER = {recursive: true, mode: 0o700} as const;
export const PRIVATE_FILE = 0o600;

export interface OpenFile {
  /** Resolves to the count of bytes that were written, which may be too few. */
  append(chunks: readonly Buffer[]): Promise<number>;
  close(): Promise<void>;
}

/** Where records and logs are kept. Any call may fail, or as on NFS never return, so none blocks the thread. */
export interface Disk {
  open(path: string, mode: 'append' | 'replace'): Promise<OpenFile>;
  /** Up to `length` bytes. */
  read(path: string, offset: number, length: number): Promise<Buffer>;
  stat(path: string): Promise<{size: number; mtimeMs: number} | undefined>;
  list(folder: string): Promise<string[]>;
  makeFolder(path: string): Promise<void>;
  rename(from: string, to: string): Promise<void>;
  remove(path: string): Promise<void>;
}

// Without O_NONBLOCK, a pipe in a file's place would hold one of Node's few threads for good.
const WRITING = constants.O_WRONLY | constants.O_CREAT | constants.O_APPEND | constants.O_NONBLOCK;

export const systemDisk: Disk = {
  async open(path, mode) {
    const file = await open(path, WRITING | (mode === 'replace' ? constants.O_TRUNC : 0), PRIVATE_FILE);
    return {append: async chunks => (await file.writev(chunks)).bytesWritten, close: () => file.close()};
  },
  read: readBytes,
  stat: path => stat(path).catch(() => undefined),
  list: folder => readdir(folder),
  async makeFolder(path) {
    await mkdir(path, PRIVATE_FOLDER);
  },
  rename,
  remove: path => rm(path, {recursive: true, force: true}),
};

export async function writeSmallFile(disk: Disk, path: string, content: string | Buffer): Promise<void> {
  const bytes = typeof content === 'string' ? Buffer.from(content) : content;
  const file = await disk.open(path, 'replace');
  const written = await file.append([bytes]).finally(() => file.close());
  if (written < bytes.length) throw new Error('no space left on device');
}

/** Readers find the old content or the new, and never a part. For a file that has one writer. */
export async function replaceSmallFile(disk: Disk, path: string, content: string | Buffer): Promise<void> {
  await writeSmallFile(disk, `${path}.draft`, content);
  await disk.rename(`${path}.draft`, path);
}
