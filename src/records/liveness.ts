import {join} from 'node:path';
import {writeSmallFile} from '../system/files/disk.ts';
import type {Machine} from '../system/machine.ts';
import {isRunning} from '../system/processes/table.ts';
import {ignore} from '../system/promises.ts';
import type {Header, Launcher} from './journal.ts';
import type {Store} from './paths.ts';

/** A job that may be left unattended says since when by its pulse. */
export const PULSE_INTERVAL_MS = {usual: 10_000, outliving: 1000};
/** Well over the minute for which an NFS client may cache a file's time. */
export const PULSE_TIMEOUT_MS = 180_000;

/** How `launch stop` tells a launcher. Nothing else sends it, so the job can say who stopped it. */
export const STOP_SIGNAL = 'SIGVTALRM';

export function describeLauncher(machine: Machine, isEmbedded: boolean): Launcher {
  const {hostname, processSpace, pid, processes} = machine;
  const startTime = processes.read(pid)?.startTime ?? 0;
  return {hostname, processSpace, pid, startTime, isEmbedded, takesStopSignal: !isEmbedded};
}

/** Whether the launcher's pid means the same to this process. */
export const isNearby = (launcher: Launcher, machine: Machine): boolean =>
  launcher.processSpace === machine.processSpace;

export const touchPulse = ({paths, machine}: Store, id: string): Promise<void> =>
  writeSmallFile(machine.disk, paths.pulse(id), 'alive\n');

let probeCount = 0;

/** How long ago a file was written, by the clock that stamped it, which on NFS is the server's. */
export async function ageOf({paths, machine}: Store, path: string): Promise<number | undefined> {
  const {disk, clock, hostname, pid} = machine;
  const file = await disk.stat(path);
  if (!file) return undefined;
  const probe = join(paths.pulses, `.clock-${hostname}-${pid}-${probeCount++}`);
  await writeSmallFile(disk, probe, 'now').catch(ignore);
  const now = (await disk.stat(probe))?.mtimeMs ?? clock.date();
  await disk.remove(probe).catch(ignore);
  return now - file.mtimeMs;
}

export const hasPulse = async (store: Store, id: string): Promise<boolean> =>
  ((await ageOf(store, store.paths.pulse(id))) ?? Infinity) < PULSE_TIMEOUT_MS;

export async function isLauncherAlive(store: Store, {id, launcher}: Header): Promise<boolean> {
  const {paths, machine} = store;
  if (!isNearby(launcher, machine)) return hasPulse(store, id);
  if (!isRunning(launcher, machine.processes)) return false;
  // A program that embeds us lives on after its job, even after one whose end could not be written down.
  return !launcher.isEmbedded || (await machine.disk.stat(paths.pulse(id))) !== undefined;
}
