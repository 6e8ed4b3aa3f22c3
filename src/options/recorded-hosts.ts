import {resolve} from 'node:path';
import {checkFilterHosts, keepsHost} from '../plan/filter.ts';
import type {Host} from '../plan/hostfile.ts';
import type {Header} from '../records/journal.ts';
import {readComponents} from '../schedulers/slurm/variables.ts';
import {inFolder, type Caller} from '../system/caller.ts';
import {statOf} from '../system/files/reading.ts';
import type {ConnectionSettings} from '../transport/transport.ts';
import {holdToAllocation} from './allocation.ts';
import {readConnection} from './connection.ts';
import type {SpecContext} from './context.ts';
import {readListedHosts} from './hosts.ts';
import {readConfig} from './load.ts';
import {Options, settingsOf, type CommandLine, type Setting} from './options.ts';
import {OPTIONS, isOptionName, type OptionName} from './table.ts';
import type {ValueType} from './value-types.ts';

/** Where a recorded job's hosts are, and how to reach them now. */
export interface RecordedHosts {
  readonly hosts: readonly Host[];
  readonly connection: ConnectionSettings;
  /** The job's own, under those that were typed now. */
  readonly options: Options;
  /** Whether a filter that was typed now leaves this host out. */
  readonly isLeftOut: (host: string) => boolean;
}

/** The files that these name may be gone by now, and the hosts may well be reached without. */
const NAMING_FILES: readonly OptionName[] = ['ssh-key', 'ssh-config', 'node-binary'];

function isUsable(setting: Setting, caller: Caller): boolean {
  try {
    if (NAMING_FILES.includes(setting.name)) new Options([[setting]], caller).get(setting.name);
  } catch {
    return false;
  }
  // Outside an allocation, srun would wait for a new one.
  return !(
    setting.name === 'transport' &&
    setting.text === 'srun' &&
    readComponents(caller.env).length === 0
  );
}

/** The job's config file is read as it is now, if it still can be. */
async function readJobSettings({invocation}: Header, caller: Caller): Promise<Setting[][]> {
  const known = Object.entries(invocation.options).filter(([name]) => isOptionName(name));
  const line = {words: [], options: Object.fromEntries(known)};
  const config = await readConfig(invocation.command, line, caller).catch(() => []);
  return [config, settingsOf(line)].map(layer => layer.filter(setting => isUsable(setting, caller)));
}

/** The job's options are read in its folder, where a path that was typed in this one would mean something else. */
function anchor(setting: Setting, {cwd}: Caller): Setting {
  const row: ValueType = OPTIONS[setting.name];
  return row.isPath?.(setting.text) ? {...setting, text: resolve(cwd, setting.text)} : setting;
}

/** A record of the first release has no users and ports. The job's list of hosts has them, if it is still there. */
async function readLogins(header: Header, options: Options, context: SpecContext): Promise<readonly Host[]> {
  const path = options.get('hostfile');
  const isGone = path !== undefined && path !== '-' && !statOf(resolve(context.caller.cwd, path))?.isFile();
  const listed = isGone
    ? undefined
    : await readListedHosts(options, header.invocation, context).catch(() => undefined);
  return [...(listed ?? []), ...(header.logins ?? [])];
}

/** The hosts of these names, reached as the job reached them. Hosts that are named in `typed` take their place. */
export async function readRecordedHosts(
  header: Header,
  names: readonly string[],
  typed: CommandLine['options'],
  {caller: asker, run}: SpecContext,
): Promise<RecordedHosts> {
  const caller = inFolder(asker, statOf(header.cwd) ? header.cwd : asker.cwd);
  const settings = settingsOf({options: typed, words: []}).map(setting => anchor(setting, asker));
  const asked = new Options([settings], caller);
  const options = new Options([...(await readJobSettings(header, caller)), settings], caller);
  const logins = new Map((await readLogins(header, options, {caller, run})).map(host => [host.name, host]));
  const typedList = await readListedHosts(asked, {words: []}, {caller, run});
  const listed =
    typedList ?? (names.length > 0 ? names : [...logins.keys()]).map(name => logins.get(name) ?? {name});
  const filter = asked.get('include') ?? asked.get('exclude');
  if (filter)
    checkFilterHosts(
      filter,
      listed.map(({name}) => name),
    );
  const isLeftOut = (host: string): boolean => filter !== undefined && !keepsHost(filter, host);
  const hosts = listed.filter(({name}) => !isLeftOut(name));
  const hasList = options.has('hostfile') || options.has('host');
  const isLocal =
    !typedList && (options.has('node-rank') || (!hasList && names.every(name => name === 'localhost')));
  const source = isLocal
    ? {kind: 'local' as const, hosts}
    : await holdToAllocation(hosts, options, {caller, run});
  const connection = readConnection(options, source, caller);
  return {hosts, connection, options, isLeftOut};
}
