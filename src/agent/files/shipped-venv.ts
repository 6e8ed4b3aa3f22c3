import {homedir} from 'node:os';
import {dirname, join} from 'node:path';
import * as v from 'valibot';
import {readIfPossible} from '../../system/files/reading.ts';
import {findProgram, isExecutable} from '../../system/processes/programs.ts';
import {HostError} from '../../text/errors.ts';
import {definedVariables} from '../../text/variables.ts';
import {describeFailure, runTool, type ExecContext} from '../host/run-tool.ts';

const TIMEOUT_MS = 100_000;

/** As venv_pack.py writes it. */
const Needs = v.pipe(v.string(), v.parseJson(), v.object({version: v.string(), base: v.string()}));

const readNeeds = (prefix: string): string | undefined => readIfPossible(join(prefix, 'launch-venv.json'));

export const isShippedVenv = (prefix: string): boolean => readNeeds(prefix) !== undefined;

/** Gives a shipped venv one of this host's Pythons, if it has none yet, or has lost the one that it had. */
export async function tieToPython(prefix: string, context: ExecContext): Promise<void> {
  const text = readNeeds(prefix);
  if (text === undefined) return;
  const {version, base} = v.parse(Needs, text);
  if (['python', 'python3', `python${version}`].every(name => isExecutable(join(prefix, 'bin', name))))
    return;
  // A login that runs a command often lacks the folder in which `uv python install` puts its links.
  const PATH = [context.env.PATH, dirname(base), join(homedir(), '.local/bin')].join(':');
  const python = findProgram([`python${version}`], PATH) ?? findProgram(['python3'], PATH);
  if (python === undefined)
    throw new HostError(
      `it has no Python ${version}, which the venv needs. Install it, as with \`uv python install ${version}\`, link one into ~/.local/bin, or ship a conda environment.`,
    );
  const env = definedVariables({...process.env, ...context.env, PATH});
  const result = await runTool(
    [python, '-I', join(prefix, 'bin/conda-unpack')],
    {...context, env},
    TIMEOUT_MS,
  );
  if (result.code !== 0) throw new HostError(describeFailure('Setting up the venv', result));
}
