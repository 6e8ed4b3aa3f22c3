import {findUnfitSlots} from '../plan/device-mask.ts';
import type {SlottedHost} from '../plan/selection.ts';
import {describeUnshared} from '../plan/variable-sources.ts';
import type {HostFacts, Inspection} from '../protocol/host-facts.ts';
import {findClashes, describeBySlot, type SlotState} from '../run/devices/slots.ts';
import {groupBy} from '../text/group-by.ts';
import {foldNumbers} from '../text/number-list.ts';
import {formatDuration, formatSize} from '../text/quantities.ts';

export const TOPICS = [
  'login',
  'container',
  'folder',
  'setup',
  'variables',
  'script',
  'python',
  'packages',
  'devices',
  'disk',
  'shm',
  'clock',
  'logout',
  'network',
  'master',
] as const;

/** What `launch check` has found out about one thing on one host. */
export interface Finding {
  readonly host: string;
  readonly topic: (typeof TOPICS)[number];
  /** An error would stop the job. */
  readonly level: 'ok' | 'warning' | 'error';
  /** Short, and the same for like hosts. */
  readonly value: string;
  /** The problem and its fix. */
  readonly problem?: string;
}

type Verdict = Omit<Finding, 'host'>;

export interface Examination {
  readonly host: SlottedHost;
  readonly facts: HostFacts;
  readonly inspection: Inspection;
  readonly slots: readonly SlotState[];
  readonly picksDevices: boolean;
  /** Beyond what the round trip leaves uncertain. */
  readonly clockSkewMs: number;
  /** The launcher's variables that it has, and some other host has not. */
  readonly unshared: readonly string[];
  /** Its Python is not the launcher's, or not that of the other hosts. */
  readonly pythonProblem: string | undefined;
}

const LOW_SPACE_BYTES = 1024 ** 3;
const MAX_SKEW_MS = 2000;

function judgeDevices({host, inspection: {inventory}, slots, picksDevices}: Examination): Verdict {
  const kinds = [...groupBy(inventory.devices, ({name}) => name)].map(
    ([name, {length}]) => `${length} x ${name}`,
  );
  const value = kinds.join(', ') || (inventory.tool === undefined ? 'none found' : 'none');
  const unfit = findUnfitSlots(host, inventory);
  if (unfit !== undefined) return {topic: 'devices', level: 'error', value, problem: unfit};
  const ailing = host.slots.filter(slot => inventory.devices[slot]?.health === 'warning');
  const clashes = findClashes(slots);
  const status = inventory.devices[ailing[0] ?? -1]?.status ?? '';
  const notes = [
    inventory.maskProblem !== undefined && {short: 'mask cut short', fix: inventory.maskProblem},
    ailing.length > 0 && {
      short: `slot ${foldNumbers(ailing)} ${status}`,
      fix: `slot ${foldNumbers(ailing)} reports ${status}. See \`npu-smi info -t health\`, or use --exclude.`,
    },
    clashes.length > 0 && {
      short: `slot ${foldNumbers(clashes.map(({slot}) => slot))} busy`,
      fix: `${describeBySlot(clashes)}. ${picksDevices ? 'The job would pick others.' : '--devices N picks free ones.'}`,
    },
  ].filter(note => note !== false);
  if (notes.length === 0) return {topic: 'devices', level: 'ok', value};
  return {
    topic: 'devices',
    level: 'warning',
    value: [value, ...notes.map(({short}) => short)].join(', '),
    problem: notes.map(({fix}) => fix).join(' '),
  };
}

function judgeSpace(topic: 'disk' | 'shm', freeBytes: number | undefined, problem: string): Verdict {
  if (freeBytes === undefined) return {topic, level: 'ok', value: 'unknown'};
  const value = `${formatSize(freeBytes)} free`;
  return freeBytes < LOW_SPACE_BYTES
    ? {topic, level: 'warning', value, problem}
    : {topic, level: 'ok', value};
}

function judgeClock(skewMs: number): Verdict {
  if (Math.abs(skewMs) < MAX_SKEW_MS) return {topic: 'clock', level: 'ok', value: 'in step'};
  const value = `${formatDuration(Math.abs(skewMs))} ${skewMs > 0 ? 'ahead' : 'behind'}`;
  return {
    topic: 'clock',
    level: 'warning',
    value,
    problem: "its clock differs from this machine's. Turn on NTP (timedatectl set-ntp true).",
  };
}

const ENDS_AT_LOGOUT: Verdict = {
  topic: 'logout',
  level: 'warning',
  value: 'ends processes',
  problem:
    "systemd's KillUserProcesses ends the ranks with the login that started them, so a link cannot resume and --outlive cannot keep them. Have your user added to KillExcludeUsers in logind.conf.",
};

const warningsOn = (topic: Finding['topic'], {warnings}: HostFacts): string[] =>
  warnings.filter(warning => warning.topic === topic).map(({reason}) => reason);

function judgeVariables(facts: HostFacts, unshared: readonly string[]): Verdict {
  const problems = [
    ...(unshared.length > 0 ? [describeUnshared(unshared)] : []),
    ...warningsOn('variables', facts),
  ];
  if (problems.length === 0) return {topic: 'variables', level: 'ok', value: 'ok'};
  const value = unshared.length > 0 ? `${unshared.length} not on all hosts` : 'unset reference';
  return {topic: 'variables', level: 'warning', value, problem: problems.join(' ')};
}

function judgePython({python: value = 'none'}: Inspection, problem: string | undefined): Verdict {
  return problem === undefined
    ? {topic: 'python', level: 'ok', value}
    : {topic: 'python', level: 'warning', value, problem};
}

export function judgeHost(examination: Examination): Finding[] {
  const {host, facts, inspection, clockSkewMs, unshared, pythonProblem} = examination;
  const packages = Object.entries(inspection.packages).map(([name, version]) => `${name} ${version}`);
  const failed = facts.problems.map(({topic, reason}): Verdict => ({
    topic,
    level: 'error',
    value: 'failed',
    problem: reason,
  }));
  const passed: Verdict[] = [
    {topic: 'login', level: 'ok', value: 'ok'},
    {topic: 'folder', level: 'ok', value: 'ok'},
    judgeVariables(facts, unshared),
    ...(facts.command.length > 0 ? [{topic: 'script', level: 'ok', value: 'ok'} as const] : []),
    judgePython(inspection, pythonProblem),
    {topic: 'packages', level: 'ok', value: packages.join(', ') || 'no framework'},
    judgeDevices(examination),
    judgeSpace(
      'disk',
      facts.freeDiskBytes,
      "the working folder's disk is nearly full. Free some space before checkpoints are written.",
    ),
    judgeSpace(
      'shm',
      inspection.freeShmBytes,
      '/dev/shm is small, and data loaders and NCCL need it. Enlarge it (docker: --shm-size).',
    ),
    judgeClock(clockSkewMs),
    ...(inspection.endsAtLogout ? [ENDS_AT_LOGOUT] : []),
    ...warningsOn('container', facts).map((problem): Verdict => ({
      topic: 'container',
      level: 'warning',
      value: 'incomplete',
      problem,
    })),
    ...warningsOn('network', facts).map((problem): Verdict => ({
      topic: 'network',
      level: 'warning',
      value: 'unknown interface',
      problem,
    })),
  ];
  return [...failed, ...passed.filter(({topic}) => !failed.some(other => other.topic === topic))].map(
    verdict => ({host: host.name, ...verdict}),
  );
}

const SAME_EVERYWHERE = {
  python:
    'its Python differs from that of the other hosts. Choose one with --python or --setup, or ship one with --env-pack.',
  packages:
    'its frameworks differ from those of the other hosts. Install the same versions, or ship them with --env-pack.',
  devices:
    'its devices differ from those of the other hosts. Check for a missing one, or leave the host out.',
};

/** Marks the hosts that differ from most, in what should be the same on all. */
export function markOddOnes(findings: readonly Finding[]): Finding[] {
  const usual = new Map(
    [
      ...groupBy(
        findings.filter(({level}) => level === 'ok'),
        ({topic}) => topic,
      ),
    ].map(([topic, alike]) => {
      const [commonest] = [...groupBy(alike, ({value}) => value).values()].sort(
        (a, b) => b.length - a.length,
      );
      return [topic, commonest?.[0].value];
    }),
  );
  return findings.map(finding => {
    const problem = (SAME_EVERYWHERE as Partial<Record<Finding['topic'], string>>)[finding.topic];
    return problem && finding.level === 'ok' && finding.value !== usual.get(finding.topic)
      ? {...finding, level: 'warning', problem}
      : finding;
  });
}
