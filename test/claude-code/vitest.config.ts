import { defineConfig } from 'vitest/config';
import base from '../../vitest.config.ts';

/** For scripts/test-claude.mjs, which makes the network namespace that these tests need. */
export default defineConfig({
  // Each test starts the program many times, while the rest of the suite has the same cores.
  test: { ...base.test, include: ['test/claude-code/*.real.ts'], testTimeout: 240_000, maxWorkers: 2 },
});
