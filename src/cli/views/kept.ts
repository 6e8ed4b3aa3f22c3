import type {Kept} from '../../events/kept.ts';
import {foldHosts} from '../../plan/host-names.ts';
import type {JobStatus} from '../../records/status.ts';
import {formatSize} from '../../text/quantities.ts';

function describeFolder({host, path, bytes, inContainer}: Kept): string {
  const size = bytes === null ? 'size unknown' : formatSize(bytes);
  return `${host}:${path} (${size}${inContainer ? ', but lost if its container has ended' : ''})`;
}

/** Names what a job has on its hosts and did not fetch, with the commands for it. At most `shown` folders are listed. */
export function describeKept({id, kept}: Pick<JobStatus, 'id' | 'kept'>, shown: number): string | undefined {
  if (kept.length === 0) return undefined;
  const isCertain = kept.some(({bytes}) => bytes !== null);
  const largestFirst = kept.toSorted((a, b) => (b.bytes ?? 0) - (a.bytes ?? 0));
  const lines = [
    isCertain ? 'What was written and not fetched is kept:' : 'Whatever was written and not fetched is kept:',
    ...largestFirst.slice(0, shown).map(describeFolder),
  ];
  if (kept.length > shown)
    lines.push(`and ${kept.length - shown} more, which \`launch status ${id} --json\` lists`);
  lines.push(`To bring it back: launch fetch ${id} .`, `To remove it: launch clean ${id}`);
  return lines.join('\n');
}

/** Such as "1.4M on worker-[0-1]". */
export function summarizeKept(kept: readonly Kept[]): string {
  const hosts = foldHosts([...new Set(kept.map(({host}) => host))].sort());
  const total = kept.reduce((sum, {bytes}) => sum + (bytes ?? 0), 0);
  return `${kept.some(({bytes}) => bytes === null) ? 'files' : formatSize(total)} on ${hosts}`;
}
