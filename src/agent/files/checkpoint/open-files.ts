import {readdirSync, readlinkSync} from 'node:fs';
import {lstatOf} from '../../../system/files/reading.ts';
import {Pace} from '../../../system/pace.ts';

/** A descriptor's link in /proc has the permissions with which it was opened. */
const WRITABLE = 0o200;

export interface OpenFiles {
  /** The process that has each file open for writing, by the file's raw path in the folder. */
  readonly writers: ReadonlyMap<string, number>;
  /** The processes that have anything open. One that is dying has not. */
  readonly living: ReadonlySet<number>;
}

/** A process, a descriptor or a file can go at any moment. */
function unlessGone<Value>(read: () => Value): Value | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

/** `folder` is raw, and has no link in it. */
export async function findOpenFiles(pids: readonly number[], folder: string): Promise<OpenFiles> {
  const writers = new Map<string, number>();
  const living = new Set<number>();
  const pace = new Pace();
  for (const pid of pids) {
    if (pace.isDue) await pace.rest();
    const list = (): string[] => unlessGone(() => readdirSync(`/proc/${pid}/fd`)) ?? [];
    for (const descriptor of list()) {
      const link = `/proc/${pid}/fd/${descriptor}`;
      const target = unlessGone(() => readlinkSync(link, 'latin1'));
      if (!target?.startsWith(`${folder}/`) || target.endsWith(' (deleted)')) continue;
      const mode = lstatOf(link)?.mode ?? 0;
      if (mode & WRITABLE) writers.set(target.slice(folder.length + 1), pid);
    }
    // Asked last, or a process that died during the loop would seem to have closed its files.
    if (list().length > 0) living.add(pid);
  }
  return {writers, living};
}
