/** What one line says of training. A loss or a norm may be NaN or infinite. */
export interface Reading {
  /** Readings with the same name and total count the same thing. */
  readonly shape: string;
  readonly step?: number;
  readonly total?: number;
  /** Present if `step` counts within an epoch. */
  readonly epoch?: number;
  /** After this one. */
  readonly epochsLeft?: number;
  readonly loss?: number;
  readonly gradientNorm?: number;
  readonly secondsPerStep?: number;
  /** A bar shows its count before any work is done. A `bare` one does not say what it counts. */
  readonly bar?: 'named' | 'bare';
}

interface Shape {
  readonly name: string;
  readonly pattern: RegExp;
  /** Nothing, for a line of this shape that is not about training. */
  readonly read: (found: Partial<Record<string, string>>, line: string) => Omit<Reading, 'shape'> | undefined;
}

const NUMBER = String.raw`[-+]?(?:(?:nan|inf(?:inity)?)\b|(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)`;
const COUNT = String.raw`\d{1,3}(?:,\d{3})+\b|\d+`;
/** Between a name and its value, in a log line, a dict, or a printed tensor. */
const IS = String.raw`["']?(?: is\b)?\s*[:=]?\s*["']?(?:[\w.]{1,20}\(|\[)?`;
const compile = (source: string): RegExp => new RegExp(source, 'i');

const LOSS = new RegExp(
  String.raw`(?<![\w/.-])(?<name>(?:\w+ |[\w/.-]*[_/])?loss(?:[_/]\w+)?)${IS}(?<value>${NUMBER})`,
  'gi',
);
const GRADIENT_NORM = compile(String.raw`\b(?:grad(?:ient)?[_ ]?norm|global_norm|gnorm)${IS}(${NUMBER})`);
const EPOCH = compile(String.raw`\bepoch\W{0,4}(\d+)(?![.\d])(?:\s*/\s*(\d+))?`);
const NOT_TRAINING = /(?<![a-z])(val|valid|validat\w+|eval\w*|test\w*|predict\w*|sanity|infer\w*)(?![a-z])/i;
const NOT_THE_LOSS = /scale|weight|best|coef|min_|max_|packet/i;
/** Before the loss, these say that it is not that of a step which was just made. */
const LOOKING_BACK = /\b(resum|restor|load(ed|ing)|sav(ed|ing))/i;
const SKIPPED = /\bskip(ping|ped\b(?![\w ]*[:=]))/i;
const TRAINING =
  /(?<![a-z])(train(ing)?|epochs?|steps?|batch(es)?|iter(ations?)?|(fine|pre)-?(tun|train)ing)(?![a-z])/i;
const PREPARING = /load|fetch|map|filter|generat|tokeniz|extract|sav|writ|split|dataset|process|cach/i;
const MULTIPLES: Partial<Record<string, number>> = {k: 1e3, M: 1e6, G: 1e9};

function toNumber(text: string | undefined): number | undefined {
  if (text === undefined) return undefined;
  if (/^[-+]?nan\b/i.test(text)) return NaN;
  if (/^[-+]?inf(inity)?\b/i.test(text)) return Infinity;
  const number = parseFloat(text.replaceAll(',', '')) * (MULTIPLES[text.slice(-1)] ?? 1);
  return Number.isNaN(number) ? undefined : number;
}

/** The first loss that is training's, or among several the one that is the whole. */
function findLoss(text: string): number | undefined {
  const losses = [...text.matchAll(LOSS)]
    .map(({groups}) => ({name: groups?.name ?? '', value: groups?.value}))
    .filter(({name}) => !NOT_TRAINING.test(name) && !NOT_THE_LOSS.test(name));
  const named = (pattern: RegExp): (typeof losses)[number] | undefined =>
    losses.find(({name}) => pattern.test(name));
  return toNumber((named(/(^| )loss$/i) ?? named(/total|train(ing)?[_/]loss/i) ?? losses[0])?.value);
}

function readValues(text: string): Pick<Reading, 'loss' | 'gradientNorm'> {
  return {loss: findLoss(text), gradientNorm: toNumber(GRADIENT_NORM.exec(text)?.[1])};
}

function readEpoch(text: string): Pick<Reading, 'epoch' | 'epochsLeft'> {
  const [, epoch, last] = EPOCH.exec(text) ?? [];
  if (epoch === undefined) return {};
  return {epoch: Number(epoch), epochsLeft: last === undefined ? undefined : Math.max(0, +last - +epoch)};
}

/** For a line of no known trainer. */
function readLogLine(line: string): Omit<Reading, 'shape'> | undefined {
  const values = readValues(line);
  const lead = line.slice(0, line.search(/loss/i));
  // A logger or a file may have any name.
  const words = lead.replace(/\w+_\w+:|\S+\.py\b/g, '');
  const isOther = NOT_TRAINING.test(words) && !/train(ing)?[_ /]loss/i.test(line);
  if (values.loss === undefined || isOther || LOOKING_BACK.test(words) || SKIPPED.test(line))
    return undefined;
  return {...readEpoch(lead), ...values};
}

const toSeconds = (ms: string | undefined): number | undefined => (ms === undefined ? undefined : +ms / 1000);

const readBar: Shape['read'] = ({label = '', step, total, rate, unit = '', tail = ''}) => {
  const values = readValues(`${label} ${tail}`);
  const isNamed = TRAINING.test(label) && !PREPARING.test(label);
  const isBare = label.trim() === '' && /^(|it\/s|s\/it)$/.test(unit);
  const hasOnlyOtherLosses = values.loss === undefined && /loss/i.test(tail);
  if (NOT_TRAINING.test(label.replace(/\w*(loss|acc)\w*/gi, '')) || /B\b/.test(unit)) return undefined;
  if (values.loss === undefined && !isNamed && (!isBare || hasOnlyOtherLosses)) return undefined;
  const pace = toNumber(rate) || undefined;
  return {
    step: toNumber(step),
    total: toNumber(total),
    ...readEpoch(label),
    ...values,
    secondsPerStep: pace && (unit.startsWith('s/') ? pace : 1 / pace),
    bar: isBare ? 'bare' : 'named',
  };
};

const AMOUNT = String.raw`[\d.]+[kMG]?`;
const BAR_TIMES = String.raw`\[[\d:]+(?:<[\d:?]+)?(?:, +(?<rate>${AMOUNT}|\?) ?(?<unit>\w+/\w+))?(?<tail>.*)`;

/** The first that matches a line reads it. */
const SHAPES: readonly Shape[] = [
  {
    name: 'tqdm',
    pattern: new RegExp(
      String.raw`^(?<label>.*?)\d+%\|[^|]*\| *(?<step>${AMOUNT})/(?<total>${AMOUNT}) ${BAR_TIMES}`,
    ),
    read: readBar,
  },
  {
    name: 'tqdm with no total',
    pattern: new RegExp(String.raw`^(?<label>|.*?: )(?:\| *\| )?(?<step>\d+)(?:/\?|[a-z]+) ${BAR_TIMES}`),
    read: readBar,
  },
  {
    name: "Lightning's rich bar",
    pattern: /^(?<label>Epoch \d+\/-?\d+) +[━╸╺ -]+ (?<step>\d+)\/(?<total>\d+) (?<tail>.*)/,
    read: readBar,
  },
  {
    // By default it leaves out each loss that is NaN, and so a dead run averages to 0.
    name: 'Hugging Face Trainer',
    pattern: /\{'loss': .*'(learning_rate|epoch)': /,
    read: (_, line) => {
      const {loss, gradientNorm} = readValues(line);
      return {loss: loss === 0 && Number.isNaN(gradientNorm) ? NaN : loss, gradientNorm};
    },
  },
  {name: "the Trainer's summary", pattern: /\{'train_runtime': /, read: () => undefined},
  {
    name: 'Megatron',
    pattern:
      /\biteration +(?<step>\d+)\/ *(?<total>\d+) \|(?:.*elapsed time per iteration \(ms\): (?<ms>[\d.]+))?/,
    read: ({step, total, ms}, line) => {
      const {loss, gradientNorm} = readValues(line);
      const hasOnlyNan = loss === undefined && /number of nan iterations: +[1-9]/.test(line);
      const counts = {step: toNumber(step), total: toNumber(total)};
      return {...counts, loss: hasOnlyNan ? NaN : loss, gradientNorm, secondsPerStep: toSeconds(ms)};
    },
  },
  {
    name: 'DeepSpeed',
    pattern: /\] step=(?<step>\d+), skipped=\d+|\/global_step=(?<globalStep>\d+), RunningAvg/,
    read: ({step, globalStep}) => ({step: toNumber(step ?? globalStep)}),
  },
  {name: "nanoGPT's evaluation", pattern: /^step \d+: train loss \S+, val loss /, read: () => undefined},
  {
    name: 'nanoGPT',
    pattern: /^iter (?<step>\d+): loss \S+, time (?<ms>[\d.]+)ms/,
    read: ({step, ms}, line) => ({step: toNumber(step), loss: findLoss(line), secondsPerStep: toSeconds(ms)}),
  },
  {
    // torchtitan, MindSpore and MindFormers write this too.
    name: 'a step and a loss',
    pattern: compile(
      String.raw`(?<![a-z])(?<!(?<!train)/)(?<!(?:per|micro|each|next|last)[_ ])(?:step|iter(?:ation)?|batch)["']?\s*[:=#]?\s*\[?\s*(?<step>${COUNT})(?![\dkm]|\.\d)(?:\s*(?:/|of)\s*(?<total>${COUNT}))?`,
    ),
    read: ({step, total}, line) => {
      const values = readLogLine(line);
      const secondsPerStep = toSeconds(/per_step_time: (\d+)ms/.exec(line)?.[1]);
      return values && {step: toNumber(step), total: toNumber(total), ...values, secondsPerStep};
    },
  },
  {
    // Its counts may be of samples, batches or epochs, so none is taken for the step.
    name: 'a loss among other counts',
    pattern: /^loss|\b(epoch|train|step|iter)|\d *\/ *\d|\[ *\d+, +\d+\]/i,
    read: (_, line) => readLogLine(line),
  },
];

/** Text that this does not match holds no line of any shape. */
export const MAY_SHOW_PROGRESS = /loss|step=|iteration|\d \[\d\d|[a-z?] \[\d+:\d\d|━/i;

/** `line` has no terminal codes. */
export function readProgress(line: string): Reading | undefined {
  for (const {name, pattern, read} of SHAPES) {
    const match = pattern.exec(line);
    if (!match) continue;
    const reading = read(match.groups ?? {}, line);
    return reading && {shape: name, ...reading};
  }
  return undefined;
}

/** What the groups of a user's own pattern say. */
export function readGroups({step, total, loss}: Partial<Record<string, string>>): Reading {
  const toCount = (text: string | undefined): number | undefined =>
    [toNumber(text)].find(count => Number.isFinite(count));
  return {shape: '--progress-pattern', step: toCount(step), total: toCount(total), loss: toNumber(loss)};
}
