import {basename, resolve} from 'node:path';

/** Where a host's shell starts, and its `~`. */
interface HostFolders {
  readonly login: string;
  readonly home: string;
}

export const resolveOnHost = (path: string, {login, home}: HostFolders): string =>
  /^~(\/|$)/.test(path) ? resolve(home, `./${path.slice(1)}`) : resolve(login, path);

/** The name that a source gets in the destination. `data/.` has none: as with cp, it means what is in `data`. */
export const nameOfSource = (source: string): string =>
  source === '~' || /^\.{0,2}$/.test(basename(source)) ? '' : basename(source);

/** A source on a host: the folder to look in, and what to look for there, which is also the name that it gets. */
export function splitSource(source: string): {folder: string; pattern: string} {
  const path = source.replace(/(?<=.)\/+$/, '');
  const wildcard = path.search(/[*?[{]/);
  if (wildcard === -1 && nameOfSource(path) === '') return {folder: path, pattern: '.'};
  const start = path.lastIndexOf('/', wildcard === -1 ? path.length : wildcard) + 1;
  return {folder: path.slice(0, start), pattern: path.slice(start)};
}
