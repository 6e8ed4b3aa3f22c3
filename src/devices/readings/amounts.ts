import type {Reading} from '../../protocol/sharing.ts';

export const MIB = 1024 ** 2;

export const HEALTHY = {health: 'ok', status: 'OK'} as const satisfies Reading;
export const UNREAD = {health: 'unknown', status: 'unknown'} as const satisfies Reading;

/** The tools have many ways to say that they do not know, and none starts with a digit. */
export const amountOf = (text: string | undefined, unit = 1): number | undefined =>
  /^\d/.test(text ?? '') ? parseFloat(text ?? '') * unit : undefined;
