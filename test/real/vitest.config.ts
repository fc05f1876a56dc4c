import { defineConfig } from 'vitest/config';
import base from '../../vitest.config.ts';

/** For `npm run test:real`, which downloads a model and runs it on the CPU. See docs/internals/testing.md. */
export default defineConfig({
  test: {
    ...base.test,
    include: ['test/real/*.slow.ts'],
    // The model takes every core.
    fileParallelism: false,
    testTimeout: 3_600_000,
  },
});
