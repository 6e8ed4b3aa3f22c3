import type {ChalkInstance} from 'chalk';
import {fitTable, type Column} from '../../console/table.ts';
import type {DeviceStatus, HostDevices} from '../../library/devices.ts';
import {foldHosts} from '../../plan/host-names.ts';
import {foldProblems} from '../../plan/host-problems.ts';
import {foldSlots} from '../../plan/pick.ts';
import {groupBy} from '../../text/group-by.ts';
import {formatSize} from '../../text/quantities.ts';
import {plural, printable} from '../../text/wording.ts';
import {formatAge} from './job-format.ts';

interface Row extends DeviceStatus {
  readonly host: string;
}

const UNKNOWN = '?';
const WAITERS_SHOWN = 10;
const COLORS = {free: 'green', busy: 'reset', unfit: 'red', unknown: 'yellow'} as const;

const known = (amount: number | null, format: (amount: number) => string): string =>
  amount === null ? UNKNOWN : format(amount);

function describeUser({job, processes}: Row): string {
  const names = new Set(processes?.map(({pid, name}) => name ?? `process ${pid}`));
  return job ?? [...names].join(', ');
}

const columnsOf = (paint: ChalkInstance): Column<Row>[] => [
  {title: 'HOST', cell: ({host}) => host},
  {title: 'SLOT', cell: ({slot}) => String(slot)},
  {title: 'DEVICE', cell: ({name}) => printable(name).replace(/^NVIDIA (GeForce )?/, ''), spare: 3},
  {title: 'STATE', cell: ({state}) => paint[COLORS[state]](state)},
  {
    title: 'MEMORY',
    cell: row => `${known(row.memoryUsedBytes, formatSize)}/${known(row.memoryTotalBytes, formatSize)}`,
  },
  {title: 'LOAD', cell: ({utilization}) => known(utilization, load => `${Math.round(load)}%`)},
  {
    title: 'TEMP',
    cell: ({temperature}) => known(temperature, degrees => `${Math.round(degrees)}C`),
    spare: 2,
  },
  {
    title: 'HEALTH',
    cell: ({health, status}) => (health === 'unknown' ? UNKNOWN : printable(status)),
    spare: 1,
  },
  {title: 'USERS', cell: ({users}) => printable(users.join(',')) || '-'},
  {title: 'JOB', cell: row => printable(describeUser(row)) || '-'},
];

function countFree(rows: readonly Row[]): string {
  const free = rows.filter(row => row.free);
  return `${free.length} of ${plural(rows.length, 'device')} free${free.length > 0 ? `: ${foldSlots(free)}` : '.'}`;
}

function describeLine(hosts: readonly HostDevices[]): string[] {
  const tickets = hosts.flatMap(({host, waiting}) => waiting.map(waiter => ({...waiter, host})));
  const jobs = [...groupBy(tickets, ({job}) => job).values()].sort(([a], [b]) =>
    a.since.localeCompare(b.since),
  );
  const lines = jobs.slice(0, WAITERS_SHOWN).map(own => {
    const [{job, user, since}] = own;
    const where = foldHosts(own.map(({host}) => host));
    return `Job ${job}${user === null ? '' : ` of ${user}`} waits for ${where}. It came ${formatAge(since)}.`;
  });
  return jobs.length > WAITERS_SHOWN ? [...lines, `So do ${jobs.length - WAITERS_SHOWN} more.`] : lines;
}

/** The table, and the lines that sum it up. */
export function describeDevices(
  hosts: readonly HostDevices[],
  width: number,
  paint: ChalkInstance,
): {table: string; summary: string} {
  const rows = hosts.flatMap(({host, devices}) => devices.map(device => ({...device, host})));
  const bare = hosts.filter(({devices, problem}) => devices.length === 0 && problem === undefined);
  const problems = foldProblems([
    ...bare.map(({host}) => ({host, reason: 'no devices were found.'})),
    ...hosts.flatMap(({host, problem}) => (problem === undefined ? [] : {host, reason: printable(problem)})),
  ]);
  const summary = [countFree(rows), ...describeLine(hosts), ...problems.map(text => paint.yellow(text))];
  return {table: rows.length > 0 ? fitTable(columnsOf(paint), rows, width) : '', summary: summary.join('\n')};
}
