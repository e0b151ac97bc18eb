import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    // These need more than Node, so each has a config and an npm script of its own.
    exclude: ['test/{browser,interop,package,postgres}/**'],
    testTimeout: 30_000,
    maxWorkers: '100%',
    // Most tests make deliveries fail on purpose.
    execArgv: ['--disable-warning=LastwordWarning'],
  },
});
