import {execFileSync} from 'node:child_process';
import {readdirSync} from 'node:fs';
import type {Folder} from './folder.ts';

/** A venv with the package `word` and its command `say-word`, as pip would install them. Returns its site-packages. */
export function makeVenv(folder: Folder, name: string, python = 'python3') {
  execFileSync(python, ['-m', 'venv', '--without-pip', folder.path(name)]);
  const packages = `${name}/lib/${readdirSync(folder.path(`${name}/lib`))[0]}/site-packages`;
  folder.write(`${packages}/word.py`, 'WORD = "installed"');
  folder.write(`${packages}/word-1.dist-info/RECORD`, 'word.py');
  folder.write(`${name}/bin/say-word`, `#!${folder.path(name)}/bin/python\nimport word\nprint(word.WORD)`);
  return packages;
}

/** A uv project that needs a wheel beside it, and so no index. */
export function makeUvProject(folder: Folder, name: string) {
  const info = `${name}/wheel/word-1.dist-info`;
  folder.write(`${name}/wheel/word.py`, 'WORD = "installed"\ndef main(): print(WORD)');
  folder.write(`${info}/METADATA`, 'Metadata-Version: 2.1\nName: word\nVersion: 1\n');
  folder.write(`${info}/WHEEL`, 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n');
  folder.write(`${info}/entry_points.txt`, '[console_scripts]\nsay-word = word:main\n');
  folder.write(`${info}/RECORD`, '');
  execFileSync(
    'python3',
    ['-m', 'zipfile', '-c', '../word-1-py3-none-any.whl', 'word.py', 'word-1.dist-info'],
    {cwd: folder.path(`${name}/wheel`)},
  );
  folder.write(
    `${name}/pyproject.toml`,
    `[project]
name = "train"
version = "1"
requires-python = ">=3.8"
dependencies = ["word"]

[tool.uv]
offline = true
sources.word = {path = "word-1-py3-none-any.whl"}
`,
  );
}
