import { defineConfig } from 'vitest/config';

/** The tests of what a broker does, as opposed to how a folder stores it. */
const BEHAVIOUR = [
  'test/{broker,engine,callbacks,schedules,server}/*.test.ts',
  'test/client/{gather,parity,reconnect}.test.ts',
  'test/input/{limits,send,version-refusals}.test.ts',
  'test/soap/{idempotency,keys,soap-in}.test.ts',
  'test/transports/{doubt,handler}.test.ts',
];

const shared = {
  testTimeout: 60_000,
  hookTimeout: 60_000,
  // Most tests make deliveries fail on purpose.
  execArgv: ['--disable-warning=LastwordWarning'],
};

const behaviourAs = (role: 'owner' | 'visitor') => ({
  test: {
    ...shared,
    name: role,
    include: BEHAVIOUR,
    setupFiles: ['test/postgres/behaviour/setup.ts'],
    provide: { role },
    // To import the broker afresh for each file would take a third of the time.
    isolate: false,
  },
});

export default defineConfig({
  test: {
    globalSetup: ['test/postgres/global-setup.ts'],
    projects: [
      { test: { ...shared, name: 'postgres', include: ['test/postgres/**/*.test.ts'] } },
      behaviourAs('owner'),
      behaviourAs('visitor'),
    ],
  },
});
