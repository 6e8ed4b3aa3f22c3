import {IN_CONTAINER} from '../protocol/containers.ts';
import {MARKER} from '../protocol/markers.ts';
import type {Clock} from '../system/clock.ts';
import {ignore} from '../system/promises.ts';
import {formatDuration} from '../text/quantities.ts';
import {homePathWord, Shell, shellWord} from '../transport/shell.ts';
import {ConnectError, type Channel, type Container} from '../transport/transport.ts';

const END_TIMEOUT_MS = 5000;
const STREAM_ADVICE = 'It must pass standard input on, with no terminal (docker: -i, and no -t).';

/** A process id may be used again, or on another machine of that name, but not with the same time of start. */
const START_OF = 'launch_start() { read -r stat <"/proc/$1/stat" && set -- ${stat##*) } && echo "${20}"; }';
const LIST_TMPFS = `grep ' - tmpfs ' /proc/self/mountinfo | cut -d ' ' -f 3 | tr '\\n' ,`;

export interface EntryContext {
  readonly timeoutMs: number;
  readonly clock: Clock;
  /** Another shell on the same host. */
  readonly open: (signal: AbortSignal) => Promise<Channel>;
}

/** One compound command, so that the host's shell has read it all, and reads no more, once it has answered. */
const becomeContainer = ({words, folder, searchFolders}: Container): string => `{
cd ${shellWord(folder)} 2>/dev/null
for launch_folder in ${searchFolders.map(shellWord).join(' ')}; do
  case :$PATH: in *:"$launch_folder":*) ;; *) [ ! -d "$launch_folder" ] || PATH=$PATH:$launch_folder ;; esac
done
${START_OF}
{ printf '\\n%s entering %s ,%s %s\\n' ${MARKER} $$ "$(${LIST_TMPFS})" "$(launch_start $$)"; } 2>/dev/null
exec ${words.map(homePathWord).join(' ')} sh
}`;

/** A terminal echoes this, so it holds the marker only in two parts. */
const greetFromInside = (hostTmpfs: string): string =>
  `export ${IN_CONTAINER}=${shellWord(hostTmpfs)}; set -- ${MARKER.charAt(0)}''${MARKER.slice(1)}; ` +
  `if [ -t 0 ]; then printf '\\n%s terminal\\n' $1; exit; fi; printf '\\n%s inside\\n' $1; set --`;

const endProcess = (pid: string, start: string): string => `${START_OF}
if [ "$(launch_start ${shellWord(pid)})" = ${shellWord(start)} ]; then
  kill -s TERM -- -${shellWord(pid)} || kill -s TERM ${shellWord(pid)}
  sleep 1
  kill -s KILL -- -${shellWord(pid)}
fi
printf '\\n%s ended\\n' ${MARKER}`;

/** A runtime that has not come to read its input does not see that end, and sshd sends it no signal. */
async function endRuntime(pid: string, start: string, {clock, open}: EntryContext): Promise<void> {
  const timedOut = (): Error => new ConnectError('it did not answer.', 'down');
  await clock.withDeadline(END_TIMEOUT_MS, new AbortController().signal, timedOut, async signal => {
    const shell = new Shell(await open(signal));
    shell.run(endProcess(pid, start));
    await shell.next(signal).finally(() => shell.channel.destroy());
  });
}

/** A container that cannot start now may yet, as after a boot, so its host counts as down. */
async function explainSilence(shell: Shell, timeoutMs: number): Promise<ConnectError> {
  const said = shell.quoteNoise();
  if (!shell.hasEnded)
    return new ConnectError(
      `no shell in the container answered within ${formatDuration(timeoutMs)}. Pull the image first, or raise --connect-timeout.${said}`,
      'down',
    );
  // A shell that has no input exits 0. A runtime that fails has mostly said why.
  const {code} = await shell.channel.ended;
  const advice = code === 0 || said === '' || /\btty\b/i.test(said) ? ` ${STREAM_ADVICE}` : '';
  return new ConnectError(
    `--container-command ended before a shell in the container answered.${advice}${said}`,
    'down',
  );
}

/** Has the host's shell give way to one in the container, which reads all that is sent from now on. */
export async function enterContainer(
  shell: Shell,
  container: Container,
  context: EntryContext,
  signal: AbortSignal,
): Promise<void> {
  shell.run(becomeContainer(container));
  const [, pid = '', hostTmpfs = '', start] = await shell.next(signal);
  shell.run(greetFromInside(hostTmpfs));
  const [answer] = await shell.next(signal).catch(async (error: unknown) => {
    const failure = error instanceof ConnectError ? await explainSilence(shell, context.timeoutMs) : error;
    if (!shell.hasEnded && !shell.channel.isDirect && start !== undefined)
      await endRuntime(pid, start, context).catch(ignore);
    throw failure;
  });
  if (answer === 'terminal')
    throw new ConnectError(`--container-command gives the container a terminal. ${STREAM_ADVICE}`, 'final');
}
