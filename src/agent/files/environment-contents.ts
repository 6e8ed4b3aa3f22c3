import {readdirSync, writeFileSync} from 'node:fs';
import {basename, dirname, join} from 'node:path';
import * as v from 'valibot';
import {ENVIRONMENT_CONTENTS, toRawPath} from '../../protocol/files.ts';
import {attempt} from '../../system/files/attempt.ts';
import {readIfPossible} from '../../system/files/reading.ts';
import {onDisk, under, walk, type TreeFilter} from '../../system/files/tree.ts';
import {Pace} from '../../system/pace.ts';
import {groupBy} from '../../text/group-by.ts';

// Cleaners of /tmp and of scratch disks delete file by file, and a venv that lacks a file can run as another Python.

/** Each folder's raw path, with the names in it. To check it takes one read for a folder, and not one for a file. */
const Contents = v.pipe(v.string(), v.parseJson(), v.array(v.tuple([v.string(), v.array(v.string())])));

const WITHOUT_BYTECODE: TreeFilter = {
  keeps: path => basename(path) !== '__pycache__',
  enter: () => Promise.resolve(WITHOUT_BYTECODE),
};

export async function noteContents(prefix: string): Promise<void> {
  const paths: string[] = [];
  for await (const {path} of walk(toRawPath(prefix), '', WITHOUT_BYTECODE)) if (path !== '') paths.push(path);
  const contents = [...groupBy(paths, dirname)].map(([folder, inner]) => [
    folder,
    inner.map(path => basename(path)),
  ]);
  writeFileSync(join(prefix, ENVIRONMENT_CONTENTS), JSON.stringify(contents));
}

/** Whether all that was unpacked is still there. */
export async function hasItsContents(prefix: string): Promise<boolean> {
  const contents = v.safeParse(Contents, readIfPossible(join(prefix, ENVIRONMENT_CONTENTS)));
  if (!contents.success) return false;
  const pace = new Pace();
  for (const [folder, names] of contents.output) {
    if (pace.isDue) await pace.rest();
    let present = new Set<string>();
    attempt(() => (present = new Set(readdirSync(onDisk(under(toRawPath(prefix), folder)), 'latin1'))));
    if (!names.every(name => present.has(name))) return false;
  }
  return true;
}
