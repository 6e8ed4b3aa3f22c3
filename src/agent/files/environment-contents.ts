import {lstatSync, readdirSync, writeFileSync} from 'node:fs';
import {join} from 'node:path';
import * as v from 'valibot';
import {ENVIRONMENT_CONTENTS, toRawPath} from '../../protocol/files.ts';
import {attempt} from '../../system/files/attempt.ts';
import {readIfPossible} from '../../system/files/reading.ts';
import {onDisk, under} from '../../system/files/tree.ts';
import {Pace} from '../../system/pace.ts';

// Cleaners of /tmp and of scratch disks delete file by file, and a venv that lacks a file can run as another Python.

/** Each folder's raw path, with the names in it. To check it takes one read for a folder, and not one for a file. */
const Contents = v.pipe(v.string(), v.parseJson(), v.array(v.tuple([v.string(), v.array(v.string())])));

export async function noteContents(prefix: string): Promise<void> {
  const contents: v.InferOutput<typeof Contents> = [];
  const folders = [''];
  const pace = new Pace();
  for (const folder of folders) {
    if (pace.isDue) await pace.rest();
    const place = under(toRawPath(prefix), folder);
    const names = readdirSync(onDisk(place), 'latin1').filter(name => name !== '__pycache__');
    contents.push([folder, names]);
    for (const name of names)
      if (lstatSync(onDisk(under(place, name))).isDirectory()) folders.push(under(folder, name));
  }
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
