import { defineConfig } from 'vitest/config';
import base from '../../vitest.config.ts';

/** For scripts/test-claude.mjs, which makes the network namespace that these tests need. */
export default defineConfig({ test: { ...base.test, include: ['test/claude-code/*.real.ts'] } });
