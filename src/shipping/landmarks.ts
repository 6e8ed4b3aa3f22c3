import {join} from 'node:path';
import {ENVIRONMENT_CONTENTS} from '../protocol/files.ts';
import type {Shipped} from './hashing.ts';
import type {HostCall} from './host-calls.ts';

// A few paths tell whether a cleaner has been at what was shipped. That is cheap enough to ask for each task.

const FILES_SAMPLED = 16;
/** Without one of these, a program runs on another Python. Not every environment has them. */
const PYTHON_FILES = ['bin/python', 'bin/python3', 'pyvenv.cfg'];
/** A raw path that needs no decoding. */
const PLAIN_PATH = /^[ -~]+$/;

/** For an environment that is known to be whole. */
export async function listLandmarks(call: HostCall, prefix: string): Promise<string[]> {
  const candidates = PYTHON_FILES.map(path => join(prefix, path));
  const missing = await call('missingPaths', candidates);
  return [join(prefix, ENVIRONMENT_CONTENTS), ...candidates.filter(path => !missing.includes(path))];
}

export async function lacksLandmark(call: HostCall, landmarks: readonly string[]): Promise<boolean> {
  return landmarks.length > 0 && (await call('missingPaths', [...landmarks])).length > 0;
}

function sampleFiles(tree: readonly Shipped[]): string[] {
  const step = Math.ceil(tree.length / FILES_SAMPLED);
  return Array.from({length: FILES_SAMPLED}, (_, index) => tree[index * step]).flatMap(entry =>
    entry?.kind === 'file' && PLAIN_PATH.test(entry.path) ? entry.path : [],
  );
}

/**
 * That its folder is there proves little, since `mkdir -p "$PWD/logs"` in a running program makes it again. A program
 * may also delete some of its own files, so the copy counts as deleted only if all that are looked at are gone.
 */
export async function isCopyDeleted(
  call: HostCall,
  folder: string,
  tree: readonly Shipped[],
): Promise<boolean> {
  const files = sampleFiles(tree).map(path => join(folder, path));
  const paths = files.length > 0 ? files : [folder];
  return (await call('missingPaths', paths)).length === paths.length;
}
