import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/postgres/**/*.test.ts'],
    globalSetup: ['test/postgres/global-setup.ts'],
    testTimeout: 60_000,
    hookTimeout: 60_000,
    // Most tests make deliveries fail on purpose.
    execArgv: ['--disable-warning=LastwordWarning'],
  },
});
