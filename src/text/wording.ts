const MAX_QUOTED_LENGTH = 120;

/** Shows a user's text in a message: short, and with invisible characters spelled out. */
export function quote(text: string): string {
  const shown = text.length > MAX_QUOTED_LENGTH ? `${text.slice(0, MAX_QUOTED_LENGTH)}…` : text;
  const spell = (character: string): string => `\\u{${(character.codePointAt(0) ?? 0).toString(16)}}`;
  return `"${shown.replaceAll('\t', ' ').replace(/\p{C}/gu, spell)}"`;
}

const TERMINAL_CODES =
  // eslint-disable-next-line no-control-regex
  /(?:\x1b\[|\x9b)[\d;?]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;

/** Text from a host or a rank, less all that a terminal would act on. Tabs and newlines stay. */
export const printable = (text: string): string => text.replace(TERMINAL_CODES, '');

export const plural = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? '' : 's'}`;

export const indent = (text: string, margin = '  '): string => text.replace(/^(?=.)/gm, margin);

export const lastLines = (text: string, count: number): string =>
  text.trimEnd().split('\n').slice(-count).join('\n');

export const firstLine = (text: string): string => text.split('\n', 1)[0] ?? '';

/** For a message that becomes a part of another sentence. */
export const withoutFullStop = (text: string): string => text.replace(/\.$/, '');

function editDistance(from: string, to: string): number {
  let above = Array.from({length: to.length + 1}, (_, column) => column);
  for (let row = 1; row <= from.length; row++) {
    const costs = [row];
    for (let column = 1; column <= to.length; column++) {
      const replace = (above[column - 1] ?? 0) + (from[row - 1] === to[column - 1] ? 0 : 1);
      costs.push(Math.min(replace, (above[column] ?? 0) + 1, (costs[column - 1] ?? 0) + 1));
    }
    above = costs;
  }
  return above[to.length] ?? 0;
}

/** " Did you mean X?" when a known word is close to the given one, else nothing. */
export function didYouMean(given: string, known: Iterable<string>): string {
  let best: string | undefined;
  let bestDistance = Math.min(3, given.length);
  for (const word of known) {
    if (Math.abs(word.length - given.length) >= bestDistance) continue;
    const distance = editDistance(given.toLowerCase(), word.toLowerCase());
    if (distance >= bestDistance) continue;
    best = word;
    bestDistance = distance;
  }
  return best === undefined ? '' : ` Did you mean ${best}?`;
}

/** The first line of a message, less the words that lead to what it quotes below. */
export const withoutQuotation = (message: string): string =>
  firstLine(message).replace(/ (and|It) said:$/, '');
