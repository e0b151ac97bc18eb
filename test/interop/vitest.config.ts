import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/interop/*.test.ts'],
    testTimeout: 30_000,
    hookTimeout: 120_000,
    execArgv: ['--disable-warning=LastwordWarning'],
  },
});
