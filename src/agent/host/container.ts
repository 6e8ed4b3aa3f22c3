import {statfsSync} from 'node:fs';
import {COPY_IN_CONTAINER, IN_CONTAINER, isInContainer} from '../../protocol/containers.ts';
import type {HostFacts} from '../../protocol/host-facts.ts';
import {cachePlaces} from '../../system/files/cache-folder.ts';
import {statOf} from '../../system/files/reading.ts';

const TMPFS = 0x01021994;
/** overlayfs, tmpfs and FUSE: what a container's own files are kept in, as opposed to a folder that serves as an image. */
const PASSING_FILE_SYSTEMS = [0x794c7630, TMPFS, 0x65735546];

const NO_INIT =
  'the agent is process 1 of its container, so nothing there reaps what ranks leave, or can kill an agent that hangs. Add --init to --container-command.';
const NO_TMP =
  "its container has a /tmp of its own, so a later launcher cannot take the ranks over unless it enters that same container. Mount the host's /tmp in it.";

/** Such as the home that Apptainer makes under --contain. */
function isOwnTmpfs(path: string, device: number): boolean {
  const ofHost = (process.env[IN_CONTAINER] ?? '').split(',').filter(Boolean);
  // Linux keeps the minor number in two parts, and the major one of a tmpfs is 0.
  const minor = (device & 0xff) | ((device >>> 12) & 0xfff00);
  return statfsSync(path).type === TMPFS && ofHost.length > 0 && !ofHost.includes(`0:${minor}`);
}

/** Whether it lasts only as long as the container that `--container-command` has put the agent in. */
export function goesWithContainer(path: string): boolean {
  const device = isInContainer(process.env) ? statOf(path)?.dev : undefined;
  if (device === undefined) return false;
  const isInRoot = device === statOf('/')?.dev && PASSING_FILE_SYSTEMS.includes(statfsSync('/').type);
  return isInRoot || isOwnTmpfs(path, device);
}

/** What is amiss with the container that the agent runs in. */
export function findContainerFaults(cwd: string, scratch: string): HostFacts['warnings'] {
  const isCopy = cachePlaces(process.env).some(cache => cwd.startsWith(`${cache}/`));
  const reasons = [process.pid === 1 && NO_INIT, isCopy && goesWithContainer(cwd) && COPY_IN_CONTAINER];
  const faults: HostFacts['warnings'] = reasons.flatMap(reason =>
    reason ? {topic: 'container', reason} : [],
  );
  return goesWithContainer(scratch) ? [...faults, {topic: 'outliving', reason: NO_TMP}] : faults;
}
