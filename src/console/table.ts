import stringWidth from 'string-width';

const GAP = '  ';
const MIN_LAST_WIDTH = 12;

function truncate(text: string, width: number): string {
  if (stringWidth(text) <= width) return text;
  let kept = text.slice(0, width - 1);
  while (stringWidth(kept) > width - 1) kept = kept.slice(0, -1);
  return `${kept}…`;
}

/**
 * Aligned columns. The last one, which must be plain text, is cut to keep each row within `maxWidth`. Where too little
 * of it would be left, it gets a line of its own.
 */
export function formatTable(rows: readonly (readonly string[])[], maxWidth = Infinity): string {
  const widths = (rows[0] ?? [])
    .slice(0, -1)
    .map((_, column) => rows.reduce((most, row) => Math.max(most, stringWidth(row[column] ?? '')), 0));
  const room = widths.reduce((left, width) => left - width - GAP.length, maxWidth);
  const pad = (cell: string, width: number): string => cell + ' '.repeat(width - stringWidth(cell)) + GAP;
  const formatRow = (row: readonly string[]): string => {
    const start = widths.map((width, column) => pad(row[column] ?? '', width)).join('');
    const last = row[widths.length] ?? '';
    if (last === '') return start.trimEnd();
    if (room >= Math.min(MIN_LAST_WIDTH, stringWidth(last))) return start + truncate(last, room);
    return `${start.trimEnd()}\n${GAP}${truncate(last, Math.max(MIN_LAST_WIDTH, maxWidth - GAP.length))}`;
  };
  return rows.map(formatRow).join('\n');
}

export const terminalWidth = (): number => (process.stdout.isTTY && process.stdout.columns) || Infinity;
