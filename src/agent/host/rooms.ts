import {statfs} from 'node:fs';
import {dirname, join} from 'node:path';
import {promisify} from 'node:util';
import type {Room} from '../../protocol/samples.ts';
import {systemClock} from '../../system/clock.ts';
import {readIfPossible} from '../../system/files/reading.ts';

const CGROUPS = '/sys/fs/cgroup';
const DISK_TIMEOUT_MS = 2000;

const amountIn = (text: string, key: string): number =>
  Number(new RegExp(`^${key}:?\\s+(\\d+)`, 'm').exec(text)?.[1]);

/** Cached files count towards a cgroup's use, but the kernel drops them before it kills. */
function readCgroupMemory(): Room[] {
  const rooms: Room[] = [];
  const own = /^0::(.*)/m.exec(readIfPossible('/proc/self/cgroup') ?? '')?.[1] ?? '/';
  for (let folder = join(CGROUPS, own); folder.startsWith(CGROUPS); folder = dirname(folder)) {
    const totalBytes = parseInt(readIfPossible(join(folder, 'memory.max')) ?? '');
    if (Number.isNaN(totalBytes)) continue;
    const use = readIfPossible(join(folder, 'memory.stat')) ?? '';
    rooms.push({
      kind: 'memory',
      totalBytes,
      freeBytes: totalBytes - amountIn(use, 'anon') - amountIn(use, 'shmem'),
    });
  }
  return rooms;
}

/** The limit that is nearest: the host's own, or that of a container or a Slurm job. */
function readMemory(): Room[] {
  const info = readIfPossible('/proc/meminfo') ?? '';
  const [freeBytes, totalBytes] = [1024 * amountIn(info, 'MemAvailable'), 1024 * amountIn(info, 'MemTotal')];
  return [{kind: 'memory', freeBytes, totalBytes} as const, ...readCgroupMemory()]
    .filter(room => Number.isFinite(room.freeBytes))
    .sort((a, b) => a.freeBytes - b.freeBytes)
    .slice(0, 1);
}

/** Reads how much is left of what ranks fill. */
export class Rooms {
  /** A disk that does not answer holds a thread, so it is not asked again until it has. */
  readonly #asked = new Map<string, Promise<Room[]>>();

  async read(workdir: string): Promise<Room[]> {
    const disks = await Promise.all([
      this.#readDisk('shared memory', '/dev/shm'),
      this.#readDisk('disk', workdir),
    ]);
    return [...readMemory(), ...disks.flat()];
  }

  async #readDisk(kind: Room['kind'], path: string): Promise<Room[]> {
    if (this.#asked.has(path)) return [];
    // Not node:fs/promises, which every agent would spend milliseconds loading.
    const answer = promisify(statfs)(path)
      .then(({bavail, blocks, bsize}) => [{kind, freeBytes: bavail * bsize, totalBytes: blocks * bsize}])
      .catch(() => [])
      .finally(() => this.#asked.delete(path));
    this.#asked.set(path, answer);
    return (await systemClock.within(DISK_TIMEOUT_MS, answer)) ?? [];
  }
}
