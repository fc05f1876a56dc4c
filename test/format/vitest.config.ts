import { defineConfig } from 'vitest/config';
import base from '../../vitest.config.ts';

/** For record.ts, which is not a test but starts its daemon as tests do. */
export default defineConfig({ test: { ...base.test, include: ['test/format/record.ts'] } });
