import {expect} from 'vitest';
import {ToolReader} from '../../src/agent/devices/tool-reader.ts';
import {gpuUuid} from '../support/devices.ts';
import {GpuTool} from '../support/gpus.ts';
import {test} from '../support/sandbox.ts';

test('a tool that has hung once is asked again, and one that keeps hanging is left alone', async ({box}) => {
  const tool = new GpuTool(box.path('../bin'));
  tool.set([{}]);
  const devices = [{id: '0', name: 'H100', uuid: gpuUuid(0), health: 'ok', status: 'OK'} as const];
  const context = {cwd: tool.folder, env: {PATH: `${tool.folder}:${process.env.PATH}`}};
  const patience = {timeoutMs: 0, restsMs: [0, 3_600_000]};
  const reader = new ToolReader(() => ({context, inventory: {tool: 'nvidia-smi', devices}}), patience);
  const hangOnce = async () => {
    const answer = tool.stall();
    patience.timeoutMs = 50;
    expect((await reader.read()).problem).toContain('did not end');
    patience.timeoutMs = 60_000;
    answer();
  };
  // A reading ends the run of hangs.
  for (let round = 0; round < 2; round++) {
    await hangOnce();
    expect((await reader.read()).devices).toMatchObject([{health: 'ok'}]);
  }
  await hangOnce();
  await hangOnce();
  expect((await reader.read()).problem).toContain('did not end');
});
