import { defineConfig } from 'vitest/config';
import base from '../../vitest.config.ts';

/** For `npm run test:real`, which downloads a model and runs it on the CPU. See docs/real-model.md. */
export default defineConfig({
  test: {
    ...base.test,
    include: ['test/real/*.slow.ts'],
    globalSetup: ['test/support/global-setup.ts', 'test/real/install.ts'],
    testTimeout: 3_600_000,
  },
});
