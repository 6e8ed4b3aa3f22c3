import {findDoubt, withoutDrafts, type HostEvidence, type SaveEvidence} from './doubts.ts';
import {isLog, stepOf} from './names.ts';

/** A host may be a save ahead of the one that died. */
const MAX_SAVES_LEFT_OUT = 2;

/** The changes up to a save that is whole, and the number of that. */
interface EarlierSave<Host> {
  readonly hosts: Host[];
  readonly step: number;
}

function withoutNewestStep<Host extends HostEvidence>({
  hosts,
  root,
}: SaveEvidence<Host>): EarlierSave<Host> | undefined {
  const numberOf = (path: string): number | undefined => stepOf(`${path}/`, root)?.step;
  const written = hosts.flatMap(host =>
    host.written.map(({path, kind}) => ({path, kind, step: numberOf(path), at: host.writes.get(path)?.at})),
  );
  const steps = [...new Set(written.flatMap(({step}) => step ?? []))].sort((a, b) => b - a);
  const [torn, step] = steps;
  if (torn === undefined || step === undefined) return undefined;
  const files = written.filter(({kind, path}) => kind !== 'folder' && !isLog(path));
  const filesOf = (number: number | undefined): typeof files => files.filter(file => file.step === number);
  if (filesOf(step).length < Math.max(1, filesOf(torn).length)) return undefined;
  // A file with no number, such as `latest`, may tell of the save that is left out.
  const endedAt = filesOf(step).reduce((last, {at = -Infinity}) => Math.max(last, at), -Infinity);
  const begunAt = filesOf(torn).reduce((first, {at = endedAt}) => Math.min(first, at), Infinity);
  const border = begunAt === Infinity ? endedAt : (endedAt + begunAt) / 2;
  if (filesOf(undefined).some(({at = Infinity}) => at > border)) return undefined;
  return {
    step,
    hosts: hosts.map(host => ({...host, written: host.written.filter(({path}) => numberOf(path) !== torn)})),
  };
}

/**
 * Where each save has a number, one that is torn does not spoil those before it. They may be days of work, if no
 * launcher was there to take snapshots.
 */
export function findEarlierSave<Host extends HostEvidence>(
  evidence: SaveEvidence<Host>,
): EarlierSave<Host> | undefined {
  let rest = evidence;
  for (let leftOut = 0; leftOut < MAX_SAVES_LEFT_OUT; leftOut++) {
    const earlier = withoutNewestStep(rest);
    if (!earlier) return undefined;
    rest = {...rest, hosts: earlier.hosts};
    if (findDoubt(rest) === undefined) return {...earlier, hosts: withoutDrafts(rest)};
  }
  return undefined;
}
