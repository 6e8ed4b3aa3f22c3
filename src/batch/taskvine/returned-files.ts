import {createReadStream} from 'node:fs';
import {mkdir, readdir, rename, rmdir} from 'node:fs/promises';
import {dirname, join, relative} from 'node:path';
import {OutputReader} from '../../diagnosis/output/reader.ts';
import type {Passage} from '../../protocol/messages.ts';
import {makeFreshFolder} from '../../shipping/output-paths.ts';
import {readPart} from '../../system/files/read-part.ts';
import {lstatOf} from '../../system/files/reading.ts';
import {ignore} from '../../system/promises.ts';
import {isGlob} from '../../text/glob.ts';
import type {TaskAttempt} from '../task-ledger.ts';
import {fetchedOutputs, type Task} from '../task.ts';
import type {VineEnd} from './manager.ts';
import {readAnswer, type Returns} from './result-codes.ts';
import {FOLDER_FILE, MISSING_FILE, STREAM_FILES} from './submission.ts';

// What a task sends back arrives in a folder of its own. A worker may have made any of it a link, so none is followed.

const MAX_PATH_BYTES = 8192;

/** Takes the task's streams to its logs, and returns what tells of an error. When that was printed is not known. */
async function relayStreams(attempt: TaskAttempt, end: VineEnd, folder: string): Promise<Passage[]> {
  const reader = new OutputReader();
  const direct = {stdout: end.output, stderr: readAnswer(end)?.traceback ?? ''};
  for (const stream of ['stdout', 'stderr'] as const) {
    const path = join(folder, STREAM_FILES[stream]);
    const chunks = lstatOf(path)?.isFile() ? createReadStream(path) : [Buffer.from(direct[stream])];
    for await (const chunk of chunks as AsyncIterable<Buffer>) {
      reader.push(stream, chunk, 0);
      if (chunk.length > 0) await attempt.write(stream, chunk);
    }
  }
  return reader.read(0);
}

async function readNote(folder: string, name: string): Promise<string> {
  const path = join(folder, name);
  return lstatOf(path)?.isFile() ? (await readPart(path, 0, MAX_PATH_BYTES)).toString() : '';
}

export const readFolderNote = (folder: string): Promise<string> => readNote(folder, FOLDER_FILE);

export async function readReturns(attempt: TaskAttempt, end: VineEnd, folder: string): Promise<Returns> {
  const output = await relayStreams(attempt, end, folder);
  const [, kind, path = ''] = /^(\w+) (.*)/s.exec(await readNote(folder, MISSING_FILE)) ?? [];
  return kind === 'input' || kind === 'output' || kind === 'disk'
    ? {output, missing: {kind, path}}
    : {output};
}

/** The first of the task's outputs that is not among those that have arrived. */
export function findLacking(task: Task, returned: readonly string[], folder: string): Returns['missing'] {
  const isLacking = (output: string): boolean => {
    const position = returned.findIndex(outer => !relative(outer, output).startsWith('..'));
    return (
      position !== -1 && !lstatOf(join(folder, String(position), relative(returned[position] ?? '', output)))
    );
  };
  const path = fetchedOutputs(task).find(output => !isGlob(output) && isLacking(output));
  return path === undefined ? undefined : {kind: 'output', path};
}

/** Removes a folder, and those in it down to `depth`, as far as they are empty. Returns whether it is gone. */
export async function removeIfEmpty(folder: string, depth: number): Promise<boolean> {
  if (!lstatOf(folder)?.isDirectory()) return !lstatOf(folder);
  for (const name of depth > 0 ? await readdir(folder).catch(() => []) : [])
    await removeIfEmpty(join(folder, name), depth - 1);
  await rmdir(folder).catch(ignore);
  return !lstatOf(folder);
}

/** No output lies within another, so none is moved through a link. Returns the new folder, if anything came. */
export async function keepOutputs(
  returned: readonly string[],
  folder: string,
  destination: string,
): Promise<string | undefined> {
  let fresh: string | undefined;
  for (const [position, path] of returned.entries()) {
    const arrived = join(folder, String(position));
    if (!lstatOf(arrived)) continue;
    fresh ??= await makeFreshFolder(destination);
    await mkdir(dirname(join(fresh, path)), {recursive: true});
    await rename(arrived, join(fresh, path));
  }
  return fresh;
}
