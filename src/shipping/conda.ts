import {createHash} from 'node:crypto';
import {basename, dirname, join, resolve} from 'node:path';
import {homeOf, type Caller} from '../system/caller.ts';
import {namesIn, readIfPossible, statOf} from '../system/files/reading.ts';
import {isVenv} from '../system/processes/python.ts';
import {UsageError} from '../text/errors.ts';
import type {Environment} from '../text/variables.ts';
import {didYouMean, quote} from '../text/wording.ts';

const isEnvironment = (prefix: string): boolean => statOf(join(prefix, 'conda-meta'))?.isDirectory() === true;

/** The installations of conda, mamba and micromamba that this shell knows of. */
export function condaRoots(env: Environment): string[] {
  const {CONDA_EXE: conda, MAMBA_ROOT_PREFIX: mamba, CONDA_PREFIX: active} = env;
  const usual = ['.conda', 'micromamba', '.local/share/mamba', 'miniforge3', 'miniconda3', 'anaconda3'];
  return [conda && dirname(dirname(conda)), mamba, active?.replace(/\/envs\/[^/]+$/, '')]
    .flatMap(root => root || [])
    .concat(usual.map(name => join(homeOf(env), name)));
}

/** Every environment that has a name, found without the seconds that running conda takes. */
function listEnvironments(env: Environment): string[] {
  const {CONDA_ENVS_PATH: path = '', CONDA_ENVS_DIRS: dirs = ''} = env;
  const folders = [
    ...`${path}:${dirs}`.split(/[:,]/).filter(Boolean),
    ...condaRoots(env).map(root => join(root, 'envs')),
  ];
  const registered = readIfPossible(join(homeOf(env), '.conda/environments.txt'))?.split('\n') ?? [];
  return [
    ...folders.flatMap(folder => namesIn(folder).map(name => join(folder, name))),
    ...registered.filter(Boolean),
  ].filter(isEnvironment);
}

/** What is given by mistake: an environment's Python, or a list of its packages. */
const NO_TARBALL = /\/python[\d.]*$|\.(txt|ya?ml|toml|lock|cfg)$/;

function describePath(path: string): string {
  const stats = statOf(path);
  if (!stats) return 'does not exist';
  return stats.isFile()
    ? 'is not a tarball'
    : 'has no pyvenv.cfg and no conda-meta, so it is neither a venv nor a conda environment';
}

function refusePath(path: string, what: string): UsageError {
  return new UsageError(
    `${what}: ${path} ${describePath(path)}. Give a venv's folder, a conda environment's name or folder, or a tarball from conda-pack.`,
  );
}

/** `what` is the option or key that named it. */
export function findEnvironment(
  name: string,
  what: string,
  {cwd, env}: Pick<Caller, 'cwd' | 'env'>,
): {tarball: string} | {prefix: string} {
  const path = resolve(cwd, name);
  if (statOf(path)?.isFile()) {
    if (NO_TARBALL.test(path)) throw refusePath(path, what);
    return {tarball: path};
  }
  if (isEnvironment(path) || isVenv(path)) return {prefix: path};
  if (/^\.|\/|\.(tar|tgz)\b/.test(name)) throw refusePath(path, what);
  const known = listEnvironments(env);
  const prefix =
    name === 'base' ? condaRoots(env).find(isEnvironment) : known.find(other => basename(other) === name);
  if (prefix !== undefined) return {prefix};
  if (statOf(path)) throw refusePath(path, what);
  const hint =
    didYouMean(
      name,
      known.map(other => basename(other)),
    ) || ' Give its folder instead.';
  throw new UsageError(`${what}: there is no conda environment named ${quote(name)}.${hint}`);
}

export const listPackageFolders = (prefix: string): string[] =>
  namesIn(join(prefix, 'lib'))
    .filter(name => name.startsWith('python'))
    .map(python => join(prefix, 'lib', python, 'site-packages'));

/** Changes when conda, pip or uv adds, removes or replaces a package, or a venv is made from another Python. */
export function hashPackageList(prefix: string): string {
  const packages = [
    ...namesIn(join(prefix, 'conda-meta')).filter(name => name.endsWith('.json')),
    ...(isVenv(prefix) ? [readIfPossible(join(prefix, 'pyvenv.cfg'))] : []),
    ...listPackageFolders(prefix).flatMap(folder => {
      // RECORD holds the hash of each file, so it also shows a package that was rebuilt under its old version.
      const installed = namesIn(folder).filter(name => /\.(dist-info|egg-info|egg-link)$/.test(name));
      return installed.map(name => `${name} ${readIfPossible(join(folder, name, 'RECORD')) ?? ''}`);
    }),
  ];
  return createHash('sha256')
    .update([prefix, ...packages].join('\n'))
    .digest('hex');
}
