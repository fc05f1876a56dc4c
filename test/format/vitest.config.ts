import { defineConfig } from 'vitest/config';
import base from '../../vitest.config.ts';

/** This runs record.ts, which is not a test but starts its daemon the way that tests do. */
export default defineConfig({ test: { ...base.test, include: ['test/format/record.ts'] } });
