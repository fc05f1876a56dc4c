import { defineConfig } from 'vitest/config';
import { BaseSequencer, type TestSpecification } from 'vitest/node';

/** Slow files start first, so that the run does not end with one of them running alone. */
const SLOW = /\/test\/(chaos|docs|workers|gate|cli|agents|web|examples|workspace|setup-cache)\//;
const SLOWEST = /\/test\/(chaos|docs|web)\//;

class SlowFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const rank = ({ moduleId }: TestSpecification): number =>
      Number(SLOW.test(moduleId)) + Number(SLOWEST.test(moduleId));
    return (await super.sort(files)).toSorted((a, b) => rank(b) - rank(a));
  }
}

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    globalSetup: 'test/support/global-setup.ts',
    // No test measures speed. The timeouts only stop a test that hangs, so they allow for a busy machine.
    testTimeout: 90_000,
    hookTimeout: 90_000,
    // Most tests wait on child processes, so more files than cores can run at once.
    maxWorkers: 5,
    // No module keeps state between tests, and reloading every module for each file would take a seventh of the run.
    isolate: false,
    sequence: { sequencer: SlowFirst },
  },
});
