import stringWidth from 'string-width';

const GAP = '  ';
const MIN_LAST_WIDTH = 12;

function truncate(text: string, width: number): string {
  if (stringWidth(text) <= width) return text;
  let kept = text.slice(0, width - 1);
  while (stringWidth(kept) > width - 1) kept = kept.slice(0, -1);
  return `${kept}…`;
}

/** Aligned columns. The last one, which must be plain text, is cut to keep each row within `maxWidth`. */
export function formatTable(rows: readonly (readonly string[])[], maxWidth = Infinity): string {
  const widths = (rows[0] ?? [])
    .slice(0, -1)
    .map((_, column) => rows.reduce((most, row) => Math.max(most, stringWidth(row[column] ?? '')), 0));
  const lastWidth = Math.max(
    MIN_LAST_WIDTH,
    widths.reduce((left, width) => left - width - GAP.length, maxWidth),
  );
  const fit = (cell: string, column: number): string => {
    const width = widths[column];
    return width === undefined ? truncate(cell, lastWidth) : cell + ' '.repeat(width - stringWidth(cell));
  };
  return rows.map(row => row.map(fit).join(GAP).trimEnd()).join('\n');
}

export const terminalWidth = (): number => (process.stdout.isTTY && process.stdout.columns) || Infinity;
