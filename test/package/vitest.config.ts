import { defineConfig } from 'vitest/config';
import base from '../../vitest.config.ts';

/** For `npm run test:package`, which needs the registry and takes minutes. */
export default defineConfig({
  test: { ...base.test, include: ['test/package/*.slow.ts'], testTimeout: 900_000 },
});
