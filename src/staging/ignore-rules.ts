import {readFile} from 'node:fs/promises';
import ignore, {type Ignore} from 'ignore';
import {decodeTextFile} from '../input/text-file.ts';
import {under, type TreeFilter} from '../os/tree.ts';
import {rawPathBytes, showRawPath} from '../protocol/files.ts';

/** The second can take back what the first leaves out, with `!`. */
const IGNORE_FILES = ['.gitignore', '.launchignore'];

interface Scope {
  readonly folder: string;
  readonly rules: Ignore;
}

async function readRules(source: string): Promise<string[]> {
  const files = IGNORE_FILES.map(async name => {
    const path = under(source, name);
    const bytes = await readFile(rawPathBytes(path)).catch(() => undefined);
    return bytes ? [decodeTextFile(showRawPath(path), bytes).text] : [];
  });
  return (await Promise.all(files)).flat();
}

/** As in git, the rules of the nearest folder that has an opinion decide. */
function isIgnored(scopes: readonly Scope[], path: string, isFolder: boolean): boolean {
  for (const {folder, rules} of scopes) {
    const relative = showRawPath(folder === '' ? path : path.slice(folder.length + 1));
    const {ignored, unignored} = rules.test(isFolder ? `${relative}/` : relative);
    if (ignored || unignored) return ignored;
  }
  return false;
}

/** What `--sync` takes: all but .git, the `skipped` paths, and what the ignore files name. */
export function syncFilter(skipped: readonly string[], scopes: readonly Scope[] = []): TreeFilter {
  return {
    keeps: (path, isFolder) =>
      !/(^|\/)\.git$/.test(path) && !skipped.includes(path) && !isIgnored(scopes, path, isFolder),
    async enter({source, path}) {
      const texts = await readRules(source);
      if (texts.length === 0) return this;
      const rules = ignore({ignorecase: false, allowRelativePaths: true}).add(texts.join('\n'));
      return syncFilter(skipped, [{folder: path, rules}, ...scopes]);
    },
  };
}
