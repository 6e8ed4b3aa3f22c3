import type {Device} from '../protocol/host-facts.ts';

const gpu = (id: string, name: string, busId: string | undefined): Device => ({
  id,
  card: Number(id),
  name,
  busId,
  health: 'unknown',
  status: 'unknown',
});

/** `amd-smi list`. Its UUIDs can repeat, so only the index names a GPU. */
export function parseAmdList(output: string): Device[] | undefined {
  const blocks = [...output.matchAll(/^GPU: (\d+)\s*$(?:\s+BDF: (\S+))?/gm)];
  return blocks.length === 0 ? undefined : blocks.map(([, id = '', busId]) => gpu(id, 'AMD GPU', busId));
}

/** `rocm-smi --json`, which may print warnings before the JSON. */
export function parseRocmJson(output: string): Device[] | undefined {
  let cards: Record<string, Record<string, unknown> | null>;
  try {
    cards = JSON.parse(output.slice(output.indexOf('{'), output.lastIndexOf('}') + 1)) as typeof cards;
  } catch {
    return undefined;
  }
  const textOf = (value: unknown): string | undefined => (typeof value === 'string' ? value : undefined);
  const devices = Object.entries(cards)
    .filter(([key]) => /^card\d+$/.test(key))
    .map(([key, card]) =>
      gpu(key.slice('card'.length), textOf(card?.['Device Name']) ?? 'AMD GPU', textOf(card?.['PCI Bus'])),
    );
  return devices.length === 0 ? undefined : devices.sort((a, b) => Number(a.id) - Number(b.id));
}
