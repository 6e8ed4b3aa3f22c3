import {expect} from 'vitest';
import {test} from '../support/sandbox.ts';

const ADVICE = 'Install Node 20.5 or later, or the wheel';

test('with no Node, launch says how to get one', async ({box}) => {
  box.env.PATH = box.dir;
  const {stderr} = await box.launch('--version').exits(127);
  expect(stderr.split('\n')).toEqual([expect.stringContaining(`no node on the PATH. ${ADVICE}`), '']);
});

test('and so it does with one that is too old', async ({box}) => {
  const old = box.write('old.cjs', "Object.defineProperty(process.versions, 'node', {value: '18.19.0'});");
  box.env.NODE_OPTIONS = `--require ${old}`;
  const {stderr} = await box.launch('--version').exits(127);
  expect(stderr.split('\n')).toEqual([expect.stringContaining(`is Node 18.19.0. ${ADVICE}`), '']);
});
