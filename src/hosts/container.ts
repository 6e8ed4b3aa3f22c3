import {IN_CONTAINER} from '../protocol/containers.ts';
import {MARKER} from '../protocol/markers.ts';
import {formatDuration} from '../text/quantities.ts';
import {homePathWord, shellWord, type Shell} from '../transport/shell.ts';
import {ConnectError, type Container} from '../transport/transport.ts';

/** One compound command, so that the host's shell has read it all, and reads no more, once it has answered. */
const becomeContainer = ({words, folder, searchFolders}: Container): string => `{
cd ${shellWord(folder)} 2>/dev/null
for launch_folder in ${searchFolders.map(shellWord).join(' ')}; do
  case :$PATH: in *:"$launch_folder":*) ;; *) [ ! -d "$launch_folder" ] || PATH=$PATH:$launch_folder ;; esac
done
printf '\\n%s entering\\n' ${MARKER}
exec ${words.map(homePathWord).join(' ')} sh
}`;

/** A container that cannot start now may yet, as after a boot, so its host counts as down. */
function explainSilence(shell: Shell, timeoutMs: number): ConnectError {
  const problem = shell.hasEnded
    ? '--container-command ended before a shell in the container answered. It must pass standard input on, with no terminal (docker: -i, and no -t).'
    : `no shell in the container answered within ${formatDuration(timeoutMs)}. Pull the image first, or raise --connect-timeout.`;
  return new ConnectError(problem + shell.quoteNoise(), 'down');
}

/**
 * Has the host's shell give way to one in the container, which reads all that is sent from now on.
 * It returns what to say if no answer comes from there.
 */
export async function enterContainer(
  shell: Shell,
  container: Container,
  timeoutMs: number,
  signal: AbortSignal,
): Promise<() => ConnectError> {
  shell.run(becomeContainer(container));
  await shell.next(signal);
  shell.run(`export ${IN_CONTAINER}=1`);
  return () => explainSilence(shell, timeoutMs);
}
