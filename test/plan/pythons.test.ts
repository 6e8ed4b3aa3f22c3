import {expect, test} from 'vitest';
import {foldProblems} from '../../src/plan/host-problems.ts';
import {comparePythons} from '../../src/plan/pythons.ts';
import type {HostPython, PythonPlace} from '../../src/protocol/host-facts.ts';

const VENV = {path: '/srv/env/bin/python3', version: '3.12', environment: '/srv/env'};
const SYSTEM = {path: '/usr/bin/python3.11', version: '3.11'};

const compare = (active: PythonPlace | undefined, ...pythons: (PythonPlace & Partial<HostPython>)[]) =>
  foldProblems(
    comparePythons(
      pythons.map((python, index) => ({name: `w${index}`, facts: {python: {isChosen: false, ...python}}})),
      active,
    ),
  );

test('a lost environment is told once, with the Python that takes its place', () => {
  expect(compare(VENV, VENV, SYSTEM, SYSTEM)).toEqual([
    expect.stringMatching(
      /^w\[1-2\]: the active environment \/srv\/env is missing.*\/usr\/bin\/python3\.11\./,
    ),
  ]);
});

test('the advice can be pasted into a shell', () => {
  expect(compare({...VENV, environment: '/srv/my env'}, SYSTEM).join()).toContain(
    "--env-pack '/srv/my env',",
  );
});

test('a shared venv that leads to another version on a host is as good as lost', () => {
  expect(compare(VENV, VENV, {...VENV, version: '3.10'})).toEqual([
    expect.stringMatching(/^w1: .* is for Python 3\.12, and leads to 3\.10 there/),
  ]);
});

test('with no environment active, the hosts need only agree with each other', () => {
  const laptop = {path: '/opt/homebrew/bin/python3.13', version: '3.13'};
  expect(compare(laptop, SYSTEM, SYSTEM)).toEqual([]);
  expect(compare(laptop, {path: '/opt/shims/python3'}, SYSTEM, SYSTEM)).toEqual([
    expect.stringContaining(
      'w0: its Python is /opt/shims/python3, and that of w[1-2] is /usr/bin/python3.11.',
    ),
  ]);
});

test('Pythons that the user chose may be anywhere, but must have one version', () => {
  const chosen = (path: string, version: string) => ({path, version, isChosen: true});
  expect(compare(VENV, chosen('/a/python', '3.11'), chosen('/b/python', '3.11'))).toEqual([]);
  expect(compare(VENV, chosen('/a/python', '3.11'), chosen('/a/python', '3.9'))).toEqual([
    expect.stringContaining('w1: its Python is /a/python (3.9)'),
  ]);
});
