import {defineConfig} from 'vitest/config';
import {bundleAgents, embedAgents} from './scripts/bundling.js';
import {FileOrder} from './test/support/file-order.ts';

/** It needs nothing installed, so CI runs it while it installs. */
const SIMULATION = 'test/simulation/**/*.test.ts';

export default defineConfig({
  plugins: [
    {
      name: 'text',
      transform: (text, id) => (/\.(py|sh)$/.test(id) ? `export default ${JSON.stringify(text)}` : undefined),
    },
    {
      name: 'agent',
      resolveId: id => (id === 'agent:source' ? `\0${id}` : undefined),
      load: async id => (id === '\0agent:source' ? embedAgents(await bundleAgents()) : undefined),
    },
  ],
  test: {
    projects: [
      {extends: true, test: {name: 'simulation', include: [SIMULATION]}},
      {
        extends: true,
        test: {
          name: 'real',
          include: ['test/**/*.test.ts'],
          exclude: [SIMULATION],
          globalSetup: 'test/support/report-skips.ts',
        },
      },
    ],
    setupFiles: 'test/support/seed.ts',
    // A test waits for much of its time, so it takes five to keep two cores busy.
    maxWorkers: 5,
    sequence: {sequencer: FileOrder},
    testTimeout: 120_000,
    hookTimeout: 120_000,
    expect: {poll: {timeout: 60_000, interval: 150}},
  },
});
