import manifest from '../../package.json' with {type: 'json'};

export const EXIT_USAGE = 2;
export const EXIT_UNAVAILABLE = 69;
/** EX_SOFTWARE of sysexits.h. */
export const EXIT_BUG = 70;
/** EX_IOERR: the command's result could not be written. */
export const EXIT_OUTPUT_FAILED = 74;
export const EXIT_TIMEOUT = 124;
export const EXIT_CANCELED = 143;

/** A failure that we foresee. Users get its message and its exit code, and no stack trace. */
export class LaunchError extends Error {
  constructor(
    message: string,
    readonly exitCode: number,
  ) {
    super(message);
  }
}

/** A bad option or input file. */
export class UsageError extends LaunchError {
  override readonly name = 'UsageError';
  constructor(message: string) {
    super(message, EXIT_USAGE);
  }
}

/** A host or device is unreachable, unfit or lost. The message leaves out the host, so like ones can be folded. */
export class HostError extends LaunchError {
  constructor(message: string) {
    super(message, EXIT_UNAVAILABLE);
  }
}

/** The user, or a scheduler, wants the work to stop. */
export interface Cancellation {
  readonly exitCode: number;
  readonly reason: string;
  readonly atOnce: boolean;
}

export const isTimeout = ({exitCode}: Cancellation): boolean => exitCode === EXIT_TIMEOUT;

/** A mistake of ours, as opposed to a failure of a host, a file or a library's connection. */
export const isBug = (error: unknown): boolean =>
  [TypeError, RangeError, ReferenceError].some(kind => error instanceof kind) && codeOf(error) === undefined;

export const describeBug = (error: unknown): string =>
  `This is a bug in rankrun ${manifest.version}.\n${error instanceof Error ? (error.stack ?? error.message) : String(error)}`;

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

/** A system error's code, such as ENOENT. */
export const codeOf = (error: unknown): string | undefined =>
  error instanceof Error && 'code' in error && typeof error.code === 'string' ? error.code : undefined;

const FREE_SPACE =
  'Free some space in the home and in /tmp, or have the login set XDG_CACHE_HOME and TMPDIR, as in .bashrc.';

const SHORTAGES: Partial<Record<string, string>> = {
  ENOSPC: `A disk there is full, or out of inodes. ${FREE_SPACE}`,
  EDQUOT: `A quota there is used up. ${FREE_SPACE}`,
  EMFILE: 'Too many files are open there. Raise `ulimit -n`.',
  EAGAIN: 'Too many processes are running there. Raise `ulimit -u`.',
  ENOMEM: 'The host is out of memory.',
};

/** The message of an error on a host, with the fix where the host has run out of something. */
export function explainError(error: unknown): string {
  const shortage = SHORTAGES[codeOf(error) ?? ''];
  return shortage === undefined ? messageOf(error) : `${messageOf(error)}. ${shortage}`;
}
