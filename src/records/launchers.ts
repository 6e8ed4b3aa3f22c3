import {join} from 'node:path';
import * as v from 'valibot';
import {replaceSmallFile, writeSmallFile} from '../system/files/disk.ts';
import {ignore} from '../system/promises.ts';
import {UsageError, codeOf, messageOf} from '../text/errors.ts';
import {Launcher, parseLine, type Header} from './journal.ts';
import {touchPulse} from './liveness.ts';
import {RESERVE_NAME, type Store} from './paths.ts';

// A job under --outlive can have one launcher after another. The one that started it has the number 0. In launchers/:
//   N/launcher.json   says who it is. A folder that is not empty cannot be renamed over, so only one gets each number
//   N.handover        what the next launcher must know of the latest attempt that this one has prepared
//   N.left.DATE       it has let go of the job, which has been unattended since then

const IDENTITY_NAME = 'launcher.json';
const MAX_IDENTITY_BYTES = 4096;

/** Who has a job now, or had it last. */
export interface Succession {
  readonly number: number;
  readonly launcher: Launcher;
  /** Set if it has let go of the job: the date from which that has been unattended. */
  readonly leftAt: number | undefined;
  /** The newest. A job that has none has nothing that could be taken over. */
  readonly handoverPath: string | undefined;
}

function listNames({paths, machine}: Store, id: string): Promise<string[]> {
  return machine.disk.list(paths.launchers(id)).catch((error: unknown) => {
    if (codeOf(error) === 'ENOENT') return [];
    throw new UsageError(`Cannot read the record of job ${id}: ${messageOf(error)}.`);
  });
}

const highest = (names: readonly string[], pattern: RegExp): number =>
  Math.max(-1, ...names.filter(name => pattern.test(name)).map(name => parseInt(name)));

export async function readSuccession(store: Store, {id, launcher: first}: Header): Promise<Succession> {
  const folder = store.paths.launchers(id);
  const names = await listNames(store, id);
  const number = Math.max(0, highest(names, /^\d+$/));
  const handover = highest(names, /^\d+\.handover$/);
  const left = names.find(name => name.startsWith(`${number}.left.`));
  const path = join(folder, String(number), IDENTITY_NAME);
  const text = number === 0 ? '' : await store.machine.disk.read(path, 0, MAX_IDENTITY_BYTES).catch(() => '');
  const identity = v.safeParse(Launcher, parseLine(text.toString()));
  return {
    number,
    launcher: identity.success ? identity.output : first,
    leftAt: left === undefined ? undefined : Number(left.split('.').at(-1)),
    handoverPath: handover < 0 ? undefined : join(folder, `${handover}.handover`),
  };
}

/** Returns false if another has been quicker. */
export async function claimJob(
  store: Store,
  id: string,
  number: number,
  launcher: Launcher,
): Promise<boolean> {
  const {paths, machine} = store;
  const {disk} = machine;
  const draft = join(paths.launchers(id), `.${launcher.hostname}-${launcher.pid}`);
  const writeDraft = async (): Promise<void> => {
    await disk.makeFolder(draft);
    await writeSmallFile(disk, join(draft, IDENTITY_NAME), JSON.stringify(launcher));
  };
  try {
    // On a full disk, the job must still be possible to stop.
    await writeDraft().catch(() => disk.remove(join(paths.job(id), RESERVE_NAME)).then(writeDraft));
    // From another machine, the new launcher must never be seen without a pulse.
    await touchPulse(store, id);
    await disk.rename(draft, join(paths.launchers(id), String(number)));
  } catch (error) {
    await disk.remove(draft).catch(ignore);
    if (await hasSuccessor(store, id, number - 1)) return false;
    throw new UsageError(
      `Cannot take job ${id} over, as ${paths.job(id)} cannot be written (${messageOf(error)}). Free some space there, and try again.`,
    );
  }
  await disk.remove(paths.lossNotice(id)).catch(ignore);
  return true;
}

export const hasSuccessor = async (store: Store, id: string, number: number): Promise<boolean> =>
  highest(await listNames(store, id), /^\d+$/) > number;

export async function noteLeft(
  {paths, machine}: Store,
  id: string,
  number: number,
  since: number,
): Promise<void> {
  await writeSmallFile(machine.disk, join(paths.launchers(id), `${number}.left.${since}`), '');
}

/** If it cannot be written, the earlier ones go too, and it returns false. It rejects if they may still be there. */
export async function writeHandover(
  store: Store,
  id: string,
  number: number,
  bytes: Buffer,
): Promise<boolean> {
  const {disk} = store.machine;
  const folder = store.paths.launchers(id);
  const path = join(folder, `${number}.handover`);
  try {
    await disk.makeFolder(folder);
    await replaceSmallFile(disk, path, bytes);
    return true;
  } catch {
    const isOutdated = (name: string): boolean => name.includes('.handover') && parseInt(name) <= number;
    for (const name of (await listNames(store, id)).filter(isOutdated)) await disk.remove(join(folder, name));
    return false;
  }
}

export async function readHandover({machine: {disk}}: Store, path: string): Promise<Buffer> {
  return disk.read(path, 0, (await disk.stat(path))?.size ?? 0);
}
