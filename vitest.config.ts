import {defineConfig} from 'vitest/config';

export default defineConfig({
  plugins: [
    {
      name: 'text',
      transform: (text, id) => (/\.(py|sh)$/.test(id) ? `export default ${JSON.stringify(text)}` : undefined),
    },
  ],
  test: {
    include: ['test/**/*.test.ts'],
    globalSetup: 'test/support/report-skips.ts',
    setupFiles: 'test/support/seed.ts',
    maxWorkers: 2,
    testTimeout: 120_000,
    hookTimeout: 120_000,
    expect: {poll: {timeout: 60_000, interval: 25}},
  },
});
