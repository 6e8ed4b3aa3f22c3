import type {OutputSink} from '../events/reporter.ts';
import {pingIntervalMs} from '../protocol/lease.ts';
import {MARKER} from '../protocol/markers.ts';
import type {Stream} from '../protocol/messages.ts';
import type {Run} from '../run/run.ts';
import {deferred, ignore, onAbort, unlessAborted, type Cancel} from '../system/promises.ts';
import {HostError} from '../text/errors.ts';
import {formatDuration} from '../text/quantities.ts';
import {shellWord, withoutComments, type Shell} from '../transport/shell.ts';
import type {CapturedOutput} from './captured-output.ts';
import wrapper from './exec.sh';
import type {InputFeed} from './input-feed.ts';
import {TaggedStream} from './tagged-stream.ts';

/** The wrapper gives a command two seconds between SIGTERM and SIGKILL. */
const STOP_WAIT_MS = 4000;
/** For the client to leave by itself, as srun must for its step to count as completed. */
const LOGOUT_WAIT_MS = 1000;

export interface RemoteCommand {
  readonly text: string;
  readonly env: Readonly<Record<string, string>>;
  /** Programs are looked for in these too, after the host's own PATH. */
  readonly searchFolders: readonly string[];
  readonly workdir?: string;
  readonly timeoutMs?: number;
}

interface CommandContext {
  readonly run: Run;
  readonly host: string;
  readonly heartbeatTimeoutMs: number;
  /** Without it, the command reads /dev/null. */
  readonly feed?: InputFeed;
  readonly captured?: CapturedOutput;
}

/** The answer shows where login noise ends. */
export const READY_COMMAND = `printf '\\n%s ready\\n' ${MARKER}`;

function scriptFor(
  {text, env, searchFolders, workdir}: RemoteCommand,
  tag: string,
  {heartbeatTimeoutMs, feed}: CommandContext,
): string {
  const variables = Object.entries({...env, LAUNCH_COMMAND: text}).filter(([name]) =>
    /^(?!\d)\w+$/.test(name),
  );
  return [
    // The braces make sh read it all before it runs any.
    '{',
    `launch_tag=${tag} launch_patience=${Math.ceil(heartbeatTimeoutMs / 1000)}`,
    `launch_has_input=${feed ? 'yes' : ''}`,
    `tell() { printf '%s %s\\n' "$launch_tag" "$1"; }`,
    'become_command() {',
    workdir === undefined ? '' : `CDPATH= cd -- ${shellWord(workdir)} || exit 69`,
    `for launch_folder in ${searchFolders.map(shellWord).join(' ')}; do`,
    'case :$PATH: in *:"$launch_folder":*) ;; *) [ ! -d "$launch_folder" ] || export PATH="$PATH:$launch_folder" ;; esac',
    'done',
    ...variables.map(([name, value]) => `export ${name}=${shellWord(value)}`),
    `exec \${launch_detach:+"$launch_detach"} "$launch_shell" -c 'eval "$LAUNCH_COMMAND"'`,
    '}',
    withoutComments(wrapper),
    '}',
  ].join('\n');
}

/** Unlike a host that is lost, this one can still be told to stop its command. */
class InputStalled extends HostError {}

const NO_INPUT = '--stdin needs head, dd and mkfifo there, and a folder such as /tmp that can be written.';

/** The launcher's end of exec.sh. */
class Conversation {
  readonly #outcome = deferred<number | HostError>();
  /** The command's exit code, once all its output has come, or why there will be none. */
  readonly outcome = this.#outcome.promise;
  readonly #sinks: OutputSink[] = [];
  readonly #finished = new Set<Stream>();
  readonly #heldBack = new Set<Stream>();
  #isStopped = false;
  readonly #stopBeating: Cancel;
  #lastWord: string | undefined;
  #heardAt: number;
  /** An answer can be stuck behind output, so only one is asked for at a time. The first comes unasked. */
  #awaitsAnswer = true;

  constructor(
    private readonly shell: Shell,
    command: RemoteCommand,
    private readonly context: CommandContext,
  ) {
    const {run, heartbeatTimeoutMs} = context;
    // With the run's id in it, no earlier output that the command may print can hold it.
    const tag = `${MARKER}${run.id}${MARKER}`;
    this.#heardAt = run.clock.now();
    shell.handOver(this.#read('stdout', tag));
    shell.channel.stderr.on('data', this.#read('stderr', tag));
    shell.run(scriptFor(command, tag, context));
    this.#stopBeating = run.clock.every(pingIntervalMs(heartbeatTimeoutMs), () => this.#beat());
  }

  stopCommand(): void {
    this.#stopBeating();
    this.context.feed?.close();
    this.shell.channel.stdin.end();
    // Its end would be stuck behind output that a stalled reader holds back.
    this.#isStopped = true;
    for (const stream of this.#heldBack) this.shell.channel[stream].resume();
  }

  close(): void {
    this.#stopBeating();
    this.shell.channel.destroy();
    this.#finished.add('stdout').add('stderr');
    for (const sink of this.#sinks) sink.end();
  }

  #read(stream: Stream, tag: string): (chunk: Buffer) => void {
    const {run, host, feed, captured} = this.context;
    const sink = run.reporter.observer.openOutput({host, stream});
    if (sink) this.#sinks.push(sink);
    // Login noise on stderr can arrive after the answer on stdout.
    let hasBegun = stream === 'stdout';
    const onOutput = (chunk: Buffer): void => {
      if (!hasBegun || this.#finished.has(stream)) return;
      captured?.push(stream, chunk);
      if (sink) this.#show(chunk, stream, sink);
    };
    const tagged = new TaggedStream(tag, onOutput, ([word, detail]) => {
      if (word === 'begin') hasBegun = true;
      if (word === 'beat') this.#awaitsAnswer = false;
      if (word === 'more') void feed?.sendMore(this.shell.channel.stdin);
      if (word === 'enough') feed?.close();
      if (word !== 'end') return;
      this.#lastWord ??= detail;
      // By the word and not by its way here, as a transport may join the two streams.
      this.#finish(detail === undefined ? 'stderr' : 'stdout');
    });
    for (const event of ['end', 'close']) this.shell.channel[stream].once(event, () => this.#finish(stream));
    return chunk => {
      this.#heardAt = run.clock.now();
      tagged.push(chunk);
    };
  }

  /** With no log to catch up from, a slow reader holds the command back, as it would in a pipeline. */
  #show(chunk: Buffer, stream: Stream, sink: OutputSink): void {
    if (sink.isClosed() || (this.#isStopped && sink.backpressure.isCongested())) return;
    sink.push(chunk);
    if (this.#isStopped || !sink.backpressure.isCongested()) return;
    const source = this.shell.channel[stream].pause();
    if (this.#heldBack.has(stream)) return;
    this.#heldBack.add(stream);
    void sink.backpressure.whenThereIsRoom(() => {
      this.#heldBack.delete(stream);
      this.context.feed?.excuse();
      this.#heardAt = this.context.run.clock.now();
      source.resume();
    });
  }

  #beat(): void {
    const silentMs = this.context.run.clock.now() - this.#heardAt;
    if (silentMs > this.context.heartbeatTimeoutMs && this.#heldBack.size === 0) return this.#conclude();
    if (this.#heldBack.size === 0 && this.context.feed?.hasStalled()) return this.#stopForOthers();
    this.shell.run(this.#awaitsAnswer ? '' : '?');
    this.#awaitsAnswer = true;
  }

  /** To end its input instead would let the command take a part for the whole. */
  #stopForOthers(): void {
    const patience = formatDuration(this.context.heartbeatTimeoutMs);
    const reason = `the command read no input for ${patience} while other hosts waited, and was stopped. To give it longer, raise --heartbeat-timeout.`;
    this.#outcome.resolve(new InputStalled(reason));
  }

  #finish(stream: Stream): void {
    if (this.#finished.add(stream).size === 2) this.#conclude();
  }

  #conclude(): void {
    const word = this.#lastWord;
    if (word !== undefined && /^\d+$/.test(word)) return this.#outcome.resolve(Number(word));
    if (word === 'no-input') return this.#outcome.resolve(new HostError(NO_INPUT));
    const isClosed = word === undefined && this.#finished.has('stdout');
    const silence = formatDuration(this.context.heartbeatTimeoutMs);
    const reason = isClosed
      ? 'the connection closed before the command ended.'
      : `the connection was silent for ${silence}, which ends the command. Check the network, or raise --heartbeat-timeout.`;
    this.#outcome.resolve(new HostError(reason));
  }
}

/** Runs a command with no agent. Resolves to its exit code, or to nothing if it was stopped. */
export async function runRemoteCommand(
  shell: Shell,
  command: RemoteCommand,
  context: CommandContext,
): Promise<number | undefined> {
  const {clock, controls} = context.run;
  const {ended} = shell.channel;
  const conversation = new Conversation(shell, command, context);
  const stopped = deferred<undefined>();
  const cancelTimeout = clock.after(command.timeoutMs ?? Infinity, () => stopped.resolve(undefined));
  const stopListening = onAbort(controls.stopping, () => stopped.resolve(undefined));
  // A command that has ended is not late, however long its reader takes.
  void ended.then(cancelTimeout);
  try {
    const outcome = await Promise.race([conversation.outcome, stopped.promise]);
    if (outcome instanceof HostError && !(outcome instanceof InputStalled)) throw outcome;
    conversation.stopCommand();
    const waitMs = typeof outcome === 'number' ? LOGOUT_WAIT_MS : STOP_WAIT_MS;
    await clock.isDoneWithin(waitMs, unlessAborted(controls.hurrying, ended).catch(ignore));
    if (outcome instanceof HostError) throw outcome;
    return outcome;
  } finally {
    cancelTimeout();
    stopListening();
    conversation.close();
  }
}
