import type {Vendor} from '../protocol/host-facts.ts';

/** What the job was given, so that advice never suggests it again. */
export interface Situation {
  readonly vendor?: Vendor;
  /** The names of the variables that were set for the ranks. */
  readonly variables: ReadonlySet<string>;
  readonly options: ReadonlySet<GivenOption>;
  /** With `--devices`, which rules out spares and shrinking. */
  readonly picksDevices?: boolean;
}

export type GivenOption =
  | '--exclude'
  | '--hang-timeout'
  | '--local-rank-arg'
  | '--master-port'
  | '--max-restarts'
  | '--min-nodes'
  | '--outlive'
  | '--python'
  | '--setup'
  | '--spares'
  | '--stdin-rank'
  | '--wait-for-hosts';

const FEWER_PROCESSES = 'Use fewer data loader workers or ranks on each host, or raise the memory limit.';
const PICK_AGAIN = '`launch rerun` picks free devices anew.';
const BLOCKING: Partial<Record<Vendor, string>> = {
  cuda: 'CUDA_LAUNCH_BLOCKING',
  rocm: 'HIP_LAUNCH_BLOCKING',
  ascend: 'ASCEND_LAUNCH_BLOCKING',
};

function suggestVariable({variables}: Situation, name: string, value: string, purpose: string): string {
  return variables.has(name) ? '' : `Run again with --env ${name}=${value} ${purpose}.`;
}

function suggestNetworkLog(situation: Situation): string {
  const purpose = "for the library's own log";
  if (situation.vendor === 'ascend')
    return suggestVariable(situation, 'ASCEND_GLOBAL_LOG_LEVEL', '1', purpose);
  const hasNccl = situation.vendor === 'cuda' || situation.vendor === 'rocm';
  return hasNccl ? suggestVariable(situation, 'NCCL_DEBUG', 'INFO', purpose) : '';
}

/** What it would take for the job to go on without a host. */
function suggestReserve({options}: Situation, canShrink: boolean): string {
  const hasReserve = options.has('--spares') || (canShrink && options.has('--min-nodes'));
  const reserve = canShrink ? '--spares or --min-nodes' : '--spares';
  if (!options.has('--max-restarts'))
    return hasReserve ? 'add --max-restarts' : `add --max-restarts with ${reserve}`;
  return hasReserve ? '' : `add ${reserve}`;
}

const suggestHangTimeout = ({options}: Situation): string =>
  options.has('--hang-timeout')
    ? ''
    : 'With --hang-timeout, a job that stalls is stopped sooner, and the stacks of all ranks are compared.';

const ADVICE = {
  hardware: situation => {
    const reserve = situation.picksDevices ? '' : suggestReserve(situation, false);
    return [
      `The hardware of that host is suspect. Have it checked, and leave it out${situation.options.has('--exclude') ? '' : ' with --exclude'}.`,
      reserve && `For the job to move by itself, ${reserve}.`,
    ];
  },
  'lost-host': situation => {
    if (situation.picksDevices) return [PICK_AGAIN];
    const reserve = suggestReserve(situation, true);
    return [
      reserve
        ? `To survive the loss of a host, ${reserve}.`
        : 'All restarts are spent. `launch check` shows which hosts answer.',
    ];
  },
  'too-few-hosts': ({options, picksDevices}) => {
    if (picksDevices) return [PICK_AGAIN];
    const ways = [
      !options.has('--spares') && 'keep hosts in reserve with --spares',
      !options.has('--min-nodes') && 'let the job shrink with --min-nodes',
    ].filter(Boolean);
    return [
      ways.length > 0
        ? `To go on without a host, ${ways.join(', or ')}.`
        : '`launch check` shows which hosts are fit.',
      options.has('--wait-for-hosts') ? '' : 'To wait longer for one to come back, add --wait-for-hosts.',
    ];
  },
  'all-hosts-lost': ({options}) => {
    const missing = (['--max-restarts', '--wait-for-hosts'] as const).filter(option => !options.has(option));
    return [
      "All hosts were lost, so the fault may be in this machine's own network.",
      missing.length > 0 ? `To wait for them and start again, add ${missing.join(' and ')}.` : '',
      options.has('--outlive') ? '' : 'With --outlive, the ranks run on meanwhile.',
    ];
  },
  'device-memory': () => [
    'Lower the batch size, or use gradient checkpointing. `launch check` shows whether another job holds the device.',
  ],
  'host-memory': () => [`The host ran out of memory. ${FEWER_PROCESSES}`],
  'shared-memory': () => [
    '/dev/shm is too small. Enlarge it (docker: --shm-size), or use fewer data loader workers.',
  ],
  'bus-error': () => [
    '/dev/shm may be full (docker: --shm-size), or a mapped file was cut short. `launch check` shows /dev/shm.',
  ],
  'worker-killed': () => [
    `A child process got SIGKILL, so suspect host memory and the kernel's OOM killer: see dmesg on that host. ${FEWER_PROCESSES}`,
  ],
  'worker-died': () => [
    `A data loader worker seems to have died without a word, so suspect host memory and the kernel's OOM killer: see dmesg on that host. ${FEWER_PROCESSES}`,
  ],
  killed: () => [
    `We did not send that SIGKILL, so suspect the kernel's OOM killer: see dmesg on that host. ${FEWER_PROCESSES}`,
  ],
  'killed-by-other': () => [
    'We did not send that SIGKILL, and the cgroup counts no OOM kill. Look for a user, a scheduler, or an OOM daemon.',
  ],
  'full-disk': () => ['A disk is full. `launch check` shows the free space of each host.'],
  'failed-write': () => [
    'A write failed, so a disk may be full. `launch check` shows the free space of each host.',
  ],
  'no-input': ({options}) => [
    options.has('--stdin-rank')
      ? 'Only one rank reads your input. Call breakpoint() or input() on that rank alone.'
      : 'Ranks have no input, so breakpoint() and input() fail. --stdin-rank N gives yours to one rank.',
  ],
  'open-files': () => [
    "Raise `ulimit -n`, or use torch.multiprocessing.set_sharing_strategy('file_system').",
  ],
  'missing-module': ({options}) => {
    const unused = (['--python', '--setup'] as const).filter(option => !options.has(option));
    const other = unused.length > 0 ? `, or choose another Python with ${unused.join(' or ')}` : '';
    return [`Install it on that host${other}. \`launch check\` compares the hosts.`];
  },
  'port-taken': ({options}) => [
    'Another process holds the port.',
    options.has('--master-port')
      ? 'Leave out --master-port, and let the script read MASTER_PORT.'
      : 'Let the script read MASTER_PORT, which is a free one.',
  ],
  'device-number': () => [
    'Choose the device by LOCAL_RANK: each host sees only its own slots, numbered from 0.',
  ],
  'late-error': situation => [
    suggestVariable(
      situation,
      BLOCKING[situation.vendor ?? 'cuda'] ?? 'CUDA_LAUNCH_BLOCKING',
      '1',
      'to see the line that is really at fault',
    ),
  ],
  'unlike-collectives': () => [
    'All ranks must call the same collectives in the same order, with tensors of the same shape.',
  ],
  'stuck-device': () => ['A call to the device never returned. `launch check` shows its health.'],
  'local-rank': ({options}) => [
    options.has('--local-rank-arg')
      ? 'The script does not take --local_rank. Leave out --local-rank-arg, and let it read LOCAL_RANK.'
      : '--local-rank-arg adds --local_rank=N to the script. Scripts for torchrun read LOCAL_RANK instead.',
  ],
  'jax-cluster': () => ['Add --framework jax, and jax.distributed.initialize() needs no arguments.'],
  smdebug: ({variables}) => [
    `SageMaker Debugger raised this. Check its hook${variables.has('USE_SMDEBUG') ? '' : ', or turn it off with --env USE_SMDEBUG=0'}.`,
  ],
  xla: () => [
    'The XLA compiler or runtime failed. Run without compilation to see whether the model itself works.',
  ],
  mpi: () => ['MPI aborted. The lines before this name the MPI rank that failed first.'],
  segfault: situation => [
    'Native code crashed.',
    suggestVariable(situation, 'PYTHONFAULTHANDLER', '1', 'to see the Python line'),
  ],
  'loose-thread': () => [
    'A thread was probably left running in native code, often as Python exits. Join each thread first. With torch.distributed, call destroy_process_group().',
  ],
  'other-processor': () => ['A library was built for another processor than that of this host.'],
  'unhandled-signal': () => ['The script must handle this signal, or it ends the rank.'],
  'lost-peer': situation => [
    'No rank failed by itself, so the cause is not known. Look at the network with `launch check`.',
    suggestNetworkLog(situation),
  ],
  'ended-early': () => [
    'All ranks must take the same steps. Look for data of uneven length, or an early return.',
  ],
  straggler: situation => [
    "Look at what that rank was doing. If it is only slow, raise the process group's timeout.",
    suggestHangTimeout(situation),
  ],
  'no-straggler': situation => [
    'No one rank stands out, so the cause is not known. Look for ranks that call different collectives, or at the network with `launch check`.',
    suggestNetworkLog(situation),
    suggestHangTimeout(situation),
  ],
  'odd-rank': () => ['The other ranks are probably waiting for it.'],
  stalled: () => ['If a step, a save or an evaluation may take that long, raise --progress-timeout.'],
  diverged: () => [
    'Go back to a checkpoint from before that, with a lower learning rate or with gradient clipping. The newest one may hold NaN.',
  ],
  quiet: () => ['If the job is only quiet, raise --hang-timeout.'],
} satisfies Record<string, (situation: Situation) => string[]>;

export type Topic = keyof typeof ADVICE;

export function advise(topic: Topic | undefined, situation: Situation): string | undefined {
  return (topic && ADVICE[topic](situation).filter(Boolean).join(' ')) || undefined;
}
