const GIB = 1024 ** 3;

/** A rank stands out if it is further from the median than both of these. */
const TOLERANCES = {
  cpuPercent: {share: 0.4, least: 30},
  memoryBytes: {share: 0.5, least: GIB},
  deviceUtilization: {share: 0, least: 35},
  deviceMemoryBytes: {share: 0.25, least: GIB},
};

export type Measure = keyof typeof TOLERANCES;
type Use = Partial<Record<Measure, number>>;

const MEASURES = Object.keys(TOLERANCES) as Measure[];

export function medianOf(uses: readonly Use[], measure: Measure): number | undefined {
  const values = uses.flatMap(use => use[measure] ?? []).sort((a, b) => a - b);
  return values[Math.floor(values.length / 2)];
}

/** Returns what tells the measures in which a rank is unlike the rest. Of two ranks, neither is the odd one. */
export function compareUses(uses: readonly Use[]): (use: Use) => Measure[] {
  const medians = new Map(MEASURES.map(measure => [measure, medianOf(uses, measure) ?? NaN]));
  const isOdd = (use: Use, measure: Measure): boolean => {
    const {share, least} = TOLERANCES[measure];
    const median = medians.get(measure) ?? NaN;
    return Math.abs((use[measure] ?? NaN) - median) > Math.max(least, share * median);
  };
  return use => (uses.length < 3 ? [] : MEASURES.filter(measure => isOdd(use, measure)));
}
