import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    globalSetup: 'test/support/global-setup.ts',
    // No test measures speed. These only end one that hangs, so they leave room for a busy machine.
    testTimeout: 90_000,
    hookTimeout: 90_000,
    // Most tests wait on child processes, so more files than cores can run at once.
    maxWorkers: 3,
  },
});
