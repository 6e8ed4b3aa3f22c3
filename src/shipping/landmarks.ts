import {join} from 'node:path';
import {ENVIRONMENT_CONTENTS} from '../protocol/files.ts';
import type {HostCall} from './host-calls.ts';

// A few paths tell whether a cleaner has been at an environment. That is cheap enough to ask for each task.

/** Without one of these, a program runs on another Python. Not every environment has them. */
const PYTHON_FILES = ['bin/python', 'bin/python3', 'pyvenv.cfg'];

/** For an environment that is known to be whole. */
export async function listLandmarks(call: HostCall, prefix: string): Promise<string[]> {
  const candidates = PYTHON_FILES.map(path => join(prefix, path));
  const missing = await call('missingPaths', candidates);
  return [join(prefix, ENVIRONMENT_CONTENTS), ...candidates.filter(path => !missing.includes(path))];
}

export async function lacksLandmark(call: HostCall, landmarks: readonly string[]): Promise<boolean> {
  return landmarks.length > 0 && (await call('missingPaths', [...landmarks])).length > 0;
}
