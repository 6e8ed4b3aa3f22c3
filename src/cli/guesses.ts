import {findDeepspeedFiles} from '../options/variables.ts';
import {OPTIONS} from '../options/table.ts';
import type {Caller} from '../system/caller.ts';
import {statOf} from '../system/files/reading.ts';
import {findProgram} from '../system/processes/programs.ts';
import {UsageError} from '../text/errors.ts';
import {didYouMean, quote} from '../text/wording.ts';
import {COMMANDS} from './commands.ts';

/** What people type for each thing, coming from other tools. */
const GUESSES: Readonly<Record<string, string>> = {
  '`launch ps` lists the jobs.': 'list ls jobs queue history',
  '`launch status JOB --watch` shows a job as it runs.': 'top watch monitor',
  '`launch status JOB` shows a job.': 'info show describe inspect stat',
  "`launch logs JOB` prints a job's output.": 'log tail follow output',
  '`launch stop JOB` stops a job.': 'kill cancel abort terminate down',
  '`launch clean JOB` removes a job that has ended.': 'rm remove delete prune',
  '`launch SCRIPT` starts a job.': 'start submit up',
  '`launch rerun JOB` runs a job again, and `launch attach JOB` returns to one.': 'resume retry continue',
  '`launch --sync SCRIPT` runs in a copy of this folder, and `launch copy` copies files.':
    'sync cp push upload',
  "`launch fetch JOB` brings a job's files back.": 'pull download get',
  '`launch check` tests the hosts, and counts their devices.': 'doctor hosts nodes',
  '`launch devices` shows every device, and who uses it.': 'gpus npus smi',
  '`launch batch TASKS` runs a sweep.': 'sweep',
  '`launch --help` lists the commands.': 'help',
  '`launch --version` shows the version.': 'version',
};

/** With one of these the job may run on other hosts, or with another PATH, where the word may be a program. */
const mayRunElsewhere = (caller: Caller): boolean =>
  statOf(OPTIONS.config.default) !== undefined ||
  findDeepspeedFiles(caller).length > 0 ||
  Object.keys(caller.env).some(name => /^(SLURM_|PBS_NODEFILE$|PET_)/.test(name));

/**
 * For a first word that is no command. If it seems meant as one, it is refused where it cannot be a program, so that
 * no failed job becomes `last`. Otherwise it runs, with the note that is returned.
 */
export function checkGuess(word: string, caller: Caller): string | undefined {
  const file = statOf(word);
  if (file && (!file.isDirectory() || statOf(`${word}/__main__.py`))) return undefined;
  const program = findProgram([word], caller.env.PATH);
  const known = Object.keys(GUESSES).find(advice => GUESSES[advice]?.split(' ').includes(word));
  // Many a program is a letter or two from a command, and so is any short word.
  const advice =
    known ?? (program || file || word.length < 4 ? '' : didYouMean(word, Object.keys(COMMANDS)).trim());
  if (advice === '') return undefined;
  if (program === undefined && !mayRunElsewhere(caller))
    throw new UsageError(`There is no command, script or program ${quote(word)}. ${advice}`);
  return `${quote(word)} is no command of launch, so ${program ?? 'it'} runs as a job. ${advice}\n\`launch run ${word}\` runs it without this note.`;
}
