import type {JobSpec, OutputOptions} from '../job/spec.ts';
import type {Script} from '../protocol/calls.ts';
import {UsageError} from '../text/errors.ts';
import {quote} from '../text/wording.ts';
import {withCheckpoint} from './checkpoint.ts';
import {readConnection} from './connection.ts';
import type {SpecContext} from './context.ts';
import {refusePicking, withDeviceTerms} from './device-terms.ts';
import {readHostSetup} from './environment.ts';
import {checkForeignOptions} from './foreign-options.ts';
import {readHostSource, type Words} from './hosts.ts';
import {readPlacement} from './node-rank.ts';
import type {Options} from './options.ts';
import {readRankTable} from './rank-table.ts';
import {readResetPolicy} from './reset-policy.ts';
import {readShipping} from './shipping.ts';

function readScript(options: Options, name: string | undefined): Script | undefined {
  if (name === undefined) return undefined;
  if (name === '') throw new UsageError('SCRIPT is empty. Name the file to run.');
  if (options.has('no-python') && options.has('python'))
    throw new UsageError('--no-python and --python cannot be used together. Keep one.');
  if (!options.has('module')) return {name, kind: options.has('no-python') ? 'executable' : 'guess'};
  if (/^-|\/|\.py$/.test(name))
    throw new UsageError(
      `-m takes a module such as pkg.train, not ${quote(name)}. For a file, leave -m out.`,
    );
  return {name, kind: 'module'};
}

function readOutputOptions(options: Options): OutputOptions {
  const stdinRank = options.get('stdin-rank');
  if (stdinRank !== undefined && (options.has('detach') || options.get('hostfile') === '-')) {
    throw new UsageError(
      '--stdin-rank needs standard input, so it cannot be used with --detach or with --hostfile -.',
    );
  }
  const shown = options.get('log-ranks');
  const shownLocalRanks = options.get('local-ranks-filter');
  return {
    hasPrefix: !options.has('no-prefix'),
    shownRanks: shown && new Set(shown),
    shownLocalRanks,
    stdinRank,
  };
}

/** Checks every option and reads every file that they name. It contacts no host. */
export async function readJobSpec(
  options: Options,
  invocation: Words,
  context: SpecContext,
): Promise<JobSpec> {
  const {caller, run} = context;
  const warnings = checkForeignOptions(options);
  const [scriptName, ...scriptArguments] = invocation.words;
  // These come first, so that a slip in one is not told only after the wait for a rank table.
  const settings = {
    scriptArguments,
    reset: readResetPolicy(options),
    timeoutMs: options.get('timeout'),
    outliveMs: options.get('outlive'),
    hangTimeoutMs: options.get('hang-timeout'),
    maxRestarts: options.get('max-restarts'),
    addsLocalRankArgument: options.has('local-rank-arg'),
    framework: options.get('framework'),
    runId: options.get('rdzv-id'),
    role: options.get('role'),
    preload: options.get('preload') ?? [],
    bindCpus: options.get('bind-cpus'),
    graceMs: options.get('grace'),
    fatalExitCodes: options.get('fatal-exit-codes') ?? [],
    minNodes: options.get('min-nodes') ?? options.get('num-nodes')?.min,
    growAfterMs: options.get('grow-after'),
    watch: {
      progressPattern: options.get('progress-pattern'),
      failOn: options.get('fail-on'),
      failsOnNan: options.has('fail-on-nan'),
      progressTimeoutMs: options.get('progress-timeout'),
    },
    errorPatterns: options.get('error-pattern'),
    output: readOutputOptions(options),
  };
  if (settings.growAfterMs !== undefined && settings.minNodes === undefined)
    throw new UsageError(
      `${options.sourceOf('grow-after')} is for a job that may shrink. Add --min-nodes, or leave it out.`,
    );
  const setup = {
    ...(await readHostSetup(options, context)),
    script: readScript(options, scriptName),
    python: options.get('python') ?? (caller.env.PYTHON_EXEC || undefined),
    resetFile: options.get('reset-file'),
    collectsStacks: (settings.hangTimeoutMs ?? settings.watch.progressTimeoutMs) !== undefined,
  };
  const listed = await readHostSource(options, invocation, context);
  const patienceMs = Math.min(settings.reset.timeoutMs, settings.timeoutMs ?? Infinity);
  const rankTable = await readRankTable(options, patienceMs, context);
  const {source, ...placement} = await readPlacement(options, listed, rankTable, context);
  if ((placement.share?.nodeCount ?? 1) > 1 && settings.maxRestarts > 0) {
    warnings.push(
      'With a launcher of its own, each host restarts by itself, so hosts can disagree on the attempt. One launcher, with no srun or --node-rank, restarts them together.',
    );
  }
  const connection = readConnection(options, source, caller);
  if (settings.outliveMs !== undefined && (connection.isUnderSlurm || connection.entrances))
    throw new UsageError(
      `${options.sourceOf('outlive')} cannot be used under srun or in an allocation, where the scheduler owns the job. Submit it with sbatch or qsub, which needs no terminal.`,
    );
  if (placement.share)
    refusePicking(options, 'with a launcher on each host. Run one launcher for all, with no srun.');
  if (typeof rankTable === 'object')
    refusePicking(options, 'with a rank table, which fixes the devices. Use --rank-table auto.');
  for (const warning of warnings) run.reporter.warn(warning);
  const spec = {
    ...settings,
    ...placement,
    // Launchers that run a share each have a fixed number of hosts.
    minNodes: placement.share ? undefined : settings.minNodes,
    setup,
    ...withCheckpoint(options, readShipping(options, setup.workdir, caller), placement.share, context),
    hosts: source.hosts,
    connection,
  };
  return withDeviceTerms(spec, options, caller);
}
