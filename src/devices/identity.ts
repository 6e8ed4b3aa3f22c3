import type {Device, Vendor} from '../protocol/host-facts.ts';

const MAX_KEY_LENGTH = 72;

/** A name for the device that is the same for every user of its host, under any mask and in any container. */
export function deviceKey(vendor: Vendor | undefined, {id, uuid, busId, card, chip = 0}: Device): string {
  // AMD's two tools agree only on the bus. Two Ascend chips can share an address.
  const place = busId === undefined ? `${vendor ?? ''}-${card ?? id}` : busId.toLowerCase();
  const key = (vendor === 'cuda' ? uuid : undefined) ?? `${place}-${chip}`;
  return key.replace(/[^\w:-]/g, '_').slice(0, MAX_KEY_LENGTH);
}
