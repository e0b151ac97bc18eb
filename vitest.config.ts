import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    testTimeout: 30_000,
    maxWorkers: '100%',
    // Most tests make deliveries fail on purpose.
    execArgv: ['--disable-warning=LastwordWarning'],
  },
});
