import {accessSync, constants} from 'node:fs';
import {resolve} from 'node:path';
import type {Reporter} from '../events/reporter.ts';
import {setsVariables, withoutVariableValues} from '../plan/host-settings.ts';
import type {Host} from '../plan/hostfile.ts';
import type {HostSetup} from '../protocol/calls.ts';
import type {Header, Invocation} from '../records/journal.ts';
import type {Records} from '../records/records.ts';
import {hookOf} from '../run/hooks/hook.ts';
import type {Recording} from '../run/recorded.ts';
import type {Caller} from '../system/caller.ts';
import {UsageError, messageOf} from '../text/errors.ts';
import {readTextFile} from '../text/text-file.ts';
import {withoutValue} from '../text/variables.ts';
import type {SpecContext} from './context.ts';
import {knownName, replacedBy, type CommandLine, type Options} from './options.ts';
import {OPTIONS} from './table.ts';
import {typedPath, type ValueType} from './value-types.ts';

/** A job or a batch to run, new or from a record. It is plain JSON, so that it can go to a detached launcher. */
export interface Request {
  readonly invocation: Invocation;
  /** The folder in which its files are read. */
  readonly cwd: string;
  readonly earlier?: Pick<Header, 'id' | 'variables'>;
  /** The tasks that succeeded in the earlier job are not run again. */
  readonly resumes?: boolean;
}

type Texts = CommandLine['options'];

/** A hostfile on standard input can be read only once, so it becomes part of the invocation. */
export async function withStdinHostfile(
  request: Request,
  options: Options,
  caller: Caller,
): Promise<Request> {
  const {invocation} = request;
  if (options.get('hostfile') !== '-' || invocation.hostfileText !== undefined) return request;
  const {text} = await readTextFile('-', 'hostfile', caller);
  return {...request, invocation: {...invocation, hostfileText: text}};
}

function checkFolder({id, cwd}: Header): void {
  try {
    accessSync(`${cwd}/.`, constants.X_OK);
  } catch (error) {
    throw new UsageError(`Job ${id} ran in ${cwd}, which cannot be entered (${messageOf(error)}).`);
  }
}

/** The record has only the names of `--env`, so each value must be typed again, or be exported. */
function repeatVariables({id, invocation}: Header, typed: readonly string[], {env}: Caller): string[] {
  const typedNames = typed.map(withoutValue);
  const recorded = (invocation.options.env ?? []).filter(name => !typedNames.includes(name));
  const texts = [...recorded, ...typed];
  const lacking = texts.filter(text => !text.includes('=') && env[text] === undefined);
  if (lacking.length === 0) return texts;
  throw new UsageError(
    `Job ${id} was given ${lacking.join(', ')} with --env, and values are never recorded. Export ${lacking.length > 1 ? 'them' : 'it'}, and try again.`,
  );
}

/** The job's own request, for its own folder. `typed` goes over the options that it had. */
export function repeatRequest({header}: {readonly header: Header}, typed: Texts, caller: Caller): Request {
  const {id, cwd, invocation, variables} = header;
  checkFolder(header);
  const env = repeatVariables(header, typed.env ?? [], caller);
  const replaced = Object.keys(typed).map(knownName).flatMap(replacedBy);
  const kept = Object.entries(invocation.options).filter(([name]) => !replaced.includes(knownName(name)));
  const options = {...Object.fromEntries(kept), ...typed};
  if (env.length > 0) options.env = env;
  if (options.hostfile?.at(-1) === '-' && setsVariables(invocation.hostfileText ?? '')) {
    throw new UsageError(
      `Job ${id} read a hostfile with env.NAME=VALUE on standard input, and values are never recorded. Run it anew, with the hosts in a file.`,
    );
  }
  return {invocation: {...invocation, options}, cwd, earlier: {id, variables}};
}

/** The earlier batch's options, under those that were typed now. */
export function resumeRequest(job: {readonly header: Header}, line: CommandLine, caller: Caller): Request {
  const {id, invocation, cwd} = job.header;
  if (invocation.command !== 'batch')
    throw new UsageError(`Job ${id} is not a batch. To run it again: launch rerun ${id}`);
  // The batch goes on in its own folder, where a path that was typed in this one would mean something else.
  const anchor = (texts: readonly string[], {isPath}: ValueType): string[] =>
    texts.map(text => (cwd !== caller.cwd && isPath?.(text) ? resolve(caller.cwd, text) : text));
  const typed = Object.entries(line.options).map(
    ([name, texts]) => [name, anchor(texts, OPTIONS[knownName(name)])] as const,
  );
  const words = line.words.length > 0 ? anchor(line.words, typedPath) : invocation.words;
  const request = repeatRequest(job, Object.fromEntries(typed), caller);
  return {...request, invocation: {...request.invocation, words}, resumes: true};
}

/** `--env K=V` is recorded as `--env K`, and a hostfile's `env.K=V` as `env.K=`. */
function toRecorded(invocation: Invocation): Invocation {
  const kept = Object.entries(invocation.options).filter(([name]) => name !== 'detach' && name !== 'resume');
  const options = Object.fromEntries(kept);
  if (options.env) options.env = options.env.map(withoutValue);
  const {hostfileText: text} = invocation;
  return {...invocation, options, ...(text !== undefined && {hostfileText: withoutVariableValues(text)})};
}

const namedIn = ({overrides, expansions = []}: HostSetup): string[] => [
  ...new Set([...Object.keys(overrides), ...expansions.map(({name}) => name)]),
];

/** No value is recorded, so a job that runs again must find each of them again. */
export function checkEarlierVariables({earlier}: Request, setup: HostSetup, reporter: Reporter): void {
  if (!earlier) return;
  const named = new Set(namedIn(setup));
  const lacking = earlier.variables.named.filter(name => !named.has(name));
  if (lacking.length > 0)
    throw new UsageError(
      `Job ${earlier.id} was given ${lacking.join(', ')}, which its files no longer set. Put the values back.`,
    );
  const unset = earlier.variables.forwarded.filter(
    name => !Object.hasOwn(setup.forwarded, name) && !named.has(name),
  );
  if (unset.length > 0)
    reporter.warn(
      `Job ${earlier.id} had ${unset.join(', ')} from the environment, which this shell does not set.`,
    );
}

interface RecordingContext extends SpecContext {
  readonly records: Records;
  /** The launcher is part of another program, which `launch stop` must not signal. */
  readonly isEmbedded: boolean;
}

/** What is written down of the request, and where. */
export function readRecording(
  options: Options,
  request: Request,
  {setup, hosts}: {setup: HostSetup; hosts: readonly Host[]},
  {caller, run, records, isEmbedded}: RecordingContext,
): Recording {
  checkEarlierVariables(request, setup, run.reporter);
  const reportPath = options.get('report');
  const eventsPath = options.get('events');
  if (reportPath !== undefined && reportPath === eventsPath && !reportPath.startsWith('/dev/'))
    throw new UsageError(
      `${options.sourceOf('report')} and ${options.sourceOf('events')} name the same file. Give each its own.`,
    );
  const logDir = options.get('log-dir');
  const logins = hosts
    .filter(({user, port}) => user ?? port)
    .map(({name, user, port}) => ({name, user, port}));
  const description = {
    name: options.get('name'),
    cwd: caller.cwd,
    isEmbedded,
    invocation: toRecorded(request.invocation),
    variables: {named: namedIn(setup), forwarded: Object.keys(setup.forwarded)},
    logins: logins.length > 0 ? logins : undefined,
    logDir: logDir && resolve(caller.cwd, logDir),
    rerunOf: request.resumes ? undefined : request.earlier?.id,
    resumeOf: request.resumes ? request.earlier?.id : undefined,
  };
  const hook = hookOf(options.get('on-event'), caller, records);
  return {records, description, reportPath, eventsPath, hook};
}
