import {join} from 'node:path';
import {findCacheFolder} from '../../system/files/cache-folder.ts';
import {readIfPossible} from '../../system/files/reading.ts';
import {replaceFile} from '../../system/files/replace-file.ts';
import {isExecutable} from '../../system/processes/programs.ts';
import type {Environment} from '../../text/variables.ts';
import {withoutComments} from '../shell.ts';
import askpass from './askpass.sh';

/** Starts a line of ssh's stderr that holds a question which was left unanswered. */
export const UNANSWERED = 'unanswered:';

const SCRIPT = `#!/bin/sh\nmarker=${UNANSWERED}\n${withoutComments(askpass)}`;

function install(env: Environment): string | undefined {
  try {
    const path = join(findCacheFolder(env), 'askpass');
    if (readIfPossible(path) !== SCRIPT) replaceFile(path, SCRIPT, 0o700);
    return isExecutable(path) ? path : undefined;
  } catch {
    return undefined;
  }
}

/**
 * What keeps ssh from asking anything. BatchMode would also turn off keyboard-interactive logins that have no question,
 * so it is the last resort. A program that the user has told ssh to ask is left to answer.
 */
export function silenceQuestions(env: Environment): {env: Environment; settings: Record<string, string>} {
  if (env.SSH_ASKPASS && /^(force|prefer)$/.test(env.SSH_ASKPASS_REQUIRE ?? '')) return {env, settings: {}};
  const program = install(env);
  if (program === undefined) return {env, settings: {BatchMode: 'yes'}};
  return {
    env: {...env, SSH_ASKPASS: program, SSH_ASKPASS_REQUIRE: 'force'},
    settings: {PasswordAuthentication: 'no', NumberOfPasswordPrompts: '1'},
  };
}
