import * as v from 'valibot';
import {Kept} from '../events/kept.ts';
import {writeSmallFile} from '../system/files/disk.ts';
import {ignore} from '../system/promises.ts';
import type {Store} from './paths.ts';

// Only its launcher writes a job's journal. What `fetch` and `clean` change later is in a file beside it.

const KeptFile = v.pipe(v.string(), v.parseJson(), v.array(Kept));

export async function readKeptFile({paths, machine: {disk}}: Store, id: string): Promise<Kept[] | undefined> {
  const file = await disk.stat(paths.kept(id));
  const bytes = file && (await disk.read(paths.kept(id), 0, file.size).catch(() => undefined));
  const parsed = v.safeParse(KeptFile, bytes?.toString());
  return parsed.success ? parsed.output : undefined;
}

export async function writeKeptFile(
  {paths, machine}: Store,
  id: string,
  kept: readonly Kept[],
): Promise<void> {
  const {disk, hostname, pid} = machine;
  const draft = `${paths.kept(id)}.${hostname}-${pid}`;
  try {
    await writeSmallFile(disk, draft, JSON.stringify(kept));
    await disk.rename(draft, paths.kept(id));
  } catch (error) {
    await disk.remove(draft).catch(ignore);
    throw error;
  }
}
