import type {Topic} from './advice.ts';
import type {FailureKind} from './failure.ts';
import type {Raised} from './output/printed-error.ts';

/** An error whose cause lies with the rank that printed it. peers.ts has those that follow from another rank. */
interface ErrorPattern {
  /** Tried on each line of an error's message. */
  readonly pattern: RegExp;
  readonly kind?: FailureKind;
  readonly topic?: Topic;
  /** It names no cause, so another error may say more, or it may be the loss of a peer. */
  readonly isBroad?: boolean;
}

/** The first pattern that matches decides. */
const ERROR_PATTERNS: readonly ErrorPattern[] = [
  // These make a host unfit, so nothing that a program's own bug can cause belongs here.
  {
    pattern:
      /uncorrectable (ECC|NVLink) error|ECC_?UNCORRECTABLE|NVLINK_?UNCORRECTABLE|fallen off the bus|GPU is lost|GPU_IS_LOST|GPU requires reset/i,
    kind: 'device-fault',
    topic: 'hardware',
  },
  {
    // Ascend's 507055 and 507057 are missing on purpose: they tell of a fault in a peer's device.
    pattern:
      /\bUCE ERROR|multi.?bit ECC|HCCS LINK ERROR|(?<!suspect )device mem error|(error code|result|ret|retCode)\W{0,3}(is )?5070(53|54|56)\b/i,
    kind: 'device-fault',
    topic: 'hardware',
  },
  {
    pattern:
      /insufficient shared memory|out of shared memory|unable to (write to|allocate|open|mmap).*(torch_|shared memory)|shared memory segment|\/dev\/shm.*No space left|No space left.*\/dev\/shm|killed by signal: Bus error|posix_fallocate.*shm/,
    topic: 'shared-memory',
  },
  {
    pattern:
      /(?<!OutOf)\b_?(Array)?MemoryError\b|std::bad_alloc|(can't|Cannot) allocate memory(?! in static TLS)|DefaultCPUAllocator: not enough|node (was )?running low on memory/,
    kind: 'out-of-memory',
    topic: 'host-memory',
  },
  {
    pattern:
      /\b(CUDA|HIP|NPU|XPU|Cuda|Hip)\b.{0,30}out of memory|OutOfMemoryError|_OUT_OF_MEMORY|ALLOC_FAILED|Failed to CUDA calloc|\bEL0004\b|\b207001\b|ResourceExhaustedError|RESOURCE_EXHAUSTED|OOM when allocating|Allocate memory failed|Memory not enough/,
    kind: 'out-of-memory',
    topic: 'device-memory',
  },
  {pattern: /killed by signal: Segmentation|signal SIGSEGV/, topic: 'segfault'},
  {pattern: /killed by signal: Killed|signal SIGKILL|Signals\.SIGKILL|SIGKILL\(-9\)/, topic: 'worker-killed'},
  // torch's handler for a worker's death is what breaks into the printing of a traceback.
  {
    pattern: /^lost sys\.stderr$|DataLoader worker .* exited unexpectedly$/,
    topic: 'worker-died',
    isBroad: true,
  },
  {pattern: /No space left on device|Disk quota exceeded|Not enough (free )?disk space/, topic: 'full-disk'},
  // What torch.save makes of a write that failed.
  {
    pattern:
      /PytorchStreamWriter failed writing|unexpected pos \d+ vs \d+|ios_base::(clear|failure)|basic_ios::clear/,
    topic: 'failed-write',
  },
  {pattern: /\bBdbQuit\b|^\(Pdb\+*\)|^ipdb>|EOF when reading a line/, topic: 'no-input'},
  {pattern: /Too many open files|received 0 items of ancdata/, topic: 'open-files'},
  {pattern: /No module named|ModuleNotFoundError/, topic: 'missing-module'},
  {pattern: /EADDRINUSE|[Aa]ddress already in use/, topic: 'port-taken'},
  {pattern: /invalid device ordinal|Duplicate GPU detected/, topic: 'device-number'},
  {
    pattern:
      /device-side assert|illegal (memory access|instruction was)|misaligned address|ILLEGAL_ADDRESS|unspecified launch failure|Memory access fault by GPU|(aicore|vector core) exception/,
    topic: 'late-error',
  },
  {pattern: /mismatch between collectives|op\.preamble\.length <= op\.nbytes/, topic: 'unlike-collectives'},
  {pattern: /watchdog got stuck|watchdog hang/, kind: 'hang', topic: 'stuck-device'},
  {
    pattern:
      /coordinator_address should be defined|(Number of processes|id of the current process) must be defined/,
    topic: 'jax-cluster',
  },
  {pattern: /unrecognized arguments: --local.rank|required: --local.rank/, topic: 'local-rank'},
  {
    pattern:
      /\bSMDebug\w*(Error|Exception)|smdebug\.exceptions\.|\b(TensorUnavailable\w*|RuleEvaluationConditionMet)\b/,
    kind: 'exception',
    topic: 'smdebug',
  },
  {
    pattern:
      /XlaRuntimeError|\b(tensorflow\/compiler|torch_xla\/csrc)\/.*(failed|[Ee]rror)|XLA compilation failed|Training Compiler.*[Ee]rror/,
    kind: 'exception',
    topic: 'xla',
    isBroad: true,
  },
  {
    pattern: /\b(InvalidArgument|OutOfRange|FailedPrecondition|Internal|Unimplemented|NotFound)Error\b/,
    kind: 'exception',
    isBroad: true,
  },
  {
    pattern:
      /MPI_ABORT was invoked|\b(P|O)RTE (was unable|has lost|does not know)|mpirun(\.real)? (noticed|detected|has exited)|MPI_ERR_/,
    topic: 'mpi',
    isBroad: true,
  },
];

/** A program raises these itself, and may quote any text in them. No driver does. */
const PROGRAM_ERROR =
  /^(Key|Value|Type|Index|Attribute|Name|Assertion|FileNotFound|Import|Syntax|Unicode\w+)Error\b/;

export const isProgramError = ({lines}: Raised): boolean => PROGRAM_ERROR.test(lines[0] ?? '');

/** What comes after the first line of a program's own error is likely to be other output. */
export const ownLinesOf = (raised: Raised): readonly string[] =>
  isProgramError(raised) ? raised.lines.slice(0, 1) : raised.lines;

/** A script that checks its devices uses the words of their errors, in its commands and in its reports. */
const HEALTH_CHECK =
  /\b(no|without|for) (\w+ )?(uncorrectable|UCE|multi)|\b(ECC|NVLink|UCE|link) errors\b|(error|uncorrectable|bus|lost|reset|count)\w*\W*[:=]\s*(0|no|none|false|N\/A)\b|Command '/i;
/** How a driver or its library speaks. */
const DRIVER_WORDS =
  /\b(CUDA|NCCL|NVML|ACL|NPU|HCCL)[\W_].*(error|fail|warn)|\bNVRM\b|Unable to determine|\bE[A-Z]\d{4}\b|error code|retCode/i;

const matches = ({pattern, topic}: ErrorPattern, line: string): boolean =>
  pattern.test(line) && !(topic === 'hardware' && HEALTH_CHECK.test(line));

/** For a line that has no other sign of being an error. */
export const matchesAPattern = (line: string): boolean =>
  ERROR_PATTERNS.some(
    known => matches(known, line) && (known.topic !== 'hardware' || DRIVER_WORDS.test(line)),
  );

/** The first pattern that any of these matches, and the line that does. */
export function findPattern(chain: readonly Raised[]): (ErrorPattern & {line: string}) | undefined {
  for (const known of ERROR_PATTERNS)
    for (const raised of chain) {
      if (known.topic === 'hardware' && isProgramError(raised)) continue;
      const line = ownLinesOf(raised).find(candidate => matches(known, candidate));
      if (line !== undefined) return {...known, line};
    }
  return undefined;
}
