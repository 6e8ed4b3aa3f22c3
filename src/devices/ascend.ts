import type {Device} from '../protocol/host-facts.ts';
import type {DeviceProcess} from '../protocol/sharing.ts';

// An NPU has four numbers: its card, its place on the card, a logical id that counts the chips which this host
// or container can see, and a physical id. Masks hold logical ids, and rank tables physical ones.

type Chip = Omit<Device, 'id'> & {logicalId?: number};

const numberIn = (cell: string | undefined): number | undefined =>
  /^\d+$/.test(cell ?? '') ? Number(cell) : undefined;

/** 310B boards show Alarm while they work, so only Critical and UNKNOWN rule a chip out. */
export function npuHealth(status: string): Pick<Device, 'health' | 'status'> {
  if (/^ok$/i.test(status)) return {health: 'ok', status};
  return {health: /^(critical|unknown)$/i.test(status) ? 'failed' : 'warning', status};
}

const UNKNOWN_HEALTH = {health: 'unknown', status: 'unknown'} as const;

/** On the families with one chip to a card, the card's number is the physical id. */
function toDevices(chips: readonly Chip[]): Device[] | undefined {
  if (chips.length === 0) return undefined;
  const oneChipEach = new Set(chips.map(({card}) => card)).size === chips.length;
  // Some drivers print logical ids that do not start at 0, though the runtime counts from 0.
  return chips
    .toSorted((a, b) => (a.logicalId ?? 0) - (b.logicalId ?? 0))
    .map(({card, chip, name, health, status, busId, physicalId}, position) => ({
      id: String(position),
      card,
      chip,
      name,
      health,
      status,
      busId,
      physicalId: physicalId ?? (oneChipEach && !/310|950/.test(name) ? card : undefined),
    }));
}

const cellsOf = (table: string): string[][][] =>
  table
    .split('\n')
    .filter(line => line.trimStart().startsWith('|'))
    .map(line =>
      line
        .split('|')
        .slice(1, -1)
        .map(cell => cell.trim().split(/\s+/)),
    );

interface OverviewChip extends Chip {
  /** The words in the last cell of its two rows. */
  readonly figures: readonly [string[], string[]];
  /** Old versions list none. */
  readonly processes: DeviceProcess[] | undefined;
}

/** `npu-smi info`: two rows for each chip, then a table of processes whose rows look much alike. */
export function parseOverview(output: string): OverviewChip[] {
  const [chipTable = '', processTable] = output.split(/^.*Process id.*$/m);
  const healthColumn = cellsOf(chipTable)
    .flatMap(row => row.findIndex(([word]) => word === 'Health'))
    .find(at => at >= 0);
  if (healthColumn === undefined) return [];
  const secondNumber = /\|\s*Chip\s+(Device|Phy-ID)/.exec(chipTable)?.[1];
  const listProcesses = (card: number, chip: number | undefined): DeviceProcess[] =>
    cellsOf(processTable ?? '').flatMap(([place = [], pid, name]) => {
      const [onCard, onChip = chip] = place.map(numberIn);
      return onCard === card && onChip === chip ? {pid: numberIn(pid?.[0]) ?? 0, name: name?.join(' ')} : [];
    });
  const rows = cellsOf(chipTable);
  return rows.flatMap((row, index): OverviewChip[] => {
    const [cardText, ...name] = row.slice(0, healthColumn).flat();
    const card = numberIn(cardText);
    const status = row[healthColumn]?.[0] ?? '';
    const below = rows[index + 1];
    if (card === undefined || !below || !/^[a-z]+$/i.test(status) || status === 'NA') return [];
    const [chip, second] = (below[0] ?? []).map(numberIn);
    const processes = processTable === undefined ? undefined : listProcesses(card, chip);
    return [
      {
        card,
        chip,
        name: name.join(' '),
        ...npuHealth(status),
        busId: below[healthColumn]?.find(word => word.includes(':')),
        logicalId: secondNumber === 'Device' ? second : undefined,
        physicalId: secondNumber === 'Phy-ID' ? second : undefined,
        processes,
        figures: [row.at(-1) ?? [], below.at(-1) ?? []],
      },
    ];
  });
}

/** `npu-smi info -m`. Its columns differ between families, so they are found by name. */
function parseMapping(output: string): Device[] | undefined {
  const rows = output.split('\n').map(line => line.trim().split(/\s{2,}|\t/));
  const header = rows.find(cells => cells.includes('NPU ID') && cells.includes('Chip Name'));
  if (!header) return undefined;
  const chips = rows.flatMap((cells): Chip[] => {
    const numberUnder = (title: string): number | undefined => numberIn(cells[header.indexOf(title)]);
    // The 950 has no such column. Controller chips have "-" in it.
    const logicalId = numberUnder(header.includes('Chip Logic ID') ? 'Chip Logic ID' : 'NPU ID');
    const name = cells[header.indexOf('Chip Name')];
    if (logicalId === undefined || name === undefined || /^mcu$/i.test(name)) return [];
    const card = numberUnder('NPU ID');
    const chip = numberUnder('Chip ID');
    const physicalId = numberUnder('Chip Phy-ID');
    return [{card, chip, physicalId, logicalId, name, ...UNKNOWN_HEALTH}];
  });
  return toDevices(chips);
}

/** `npu-smi info -l`. Its total counts cards, and the 950 leaves out the chip counts. */
function parseCardList(output: string): Device[] | undefined {
  const [, ...cards] = output.split(/NPU ID\s*:/);
  const chips = cards.flatMap(card => {
    const length = Math.min(Number(/Chip Count\s*:\s*(\d+)/.exec(card)?.[1] ?? 1), 64);
    return Array.from({length}, (_, chip): Chip => ({
      card: parseInt(card),
      chip,
      name: 'NPU',
      ...UNKNOWN_HEALTH,
    }));
  });
  return toDevices(chips);
}

/** Any of npu-smi's three listings. */
export function parseNpuListing(output: string): Device[] | undefined {
  if (output.includes('There is no NPU card')) return [];
  return toDevices(parseOverview(output)) ?? parseMapping(output) ?? parseCardList(output);
}

/** `npu-smi info -t health`. */
export const parseNpuHealth = (output: string): string | undefined =>
  /^\s*Health(?: Status)?\s*:\s*(\S+)/m.exec(output)?.[1];

/** `hccn_tool -i N -ip -g`. */
export const parseHccnAddress = (output: string): string | undefined =>
  /^ipaddr:[ \t]*(\S+)/m.exec(output)?.[1];

/** /etc/hccn.conf, to the address of each physical id. */
export const parseHccnConf = (text: string): Map<number, string> =>
  new Map([...text.matchAll(/^address_(\d+)=(\S+)/gm)].map(([, id, address = '']) => [Number(id), address]));
