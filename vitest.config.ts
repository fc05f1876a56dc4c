import { defineConfig } from 'vitest/config';
import { BaseSequencer, type TestSpecification } from 'vitest/node';

/** Tests of whole daemons. If one of these started last, the run would end with it alone. */
const SLOW = /\/test\/(claude-code|chaos|workers|gate|cli|agents|web|examples)\//;
const SLOWEST = /\/test\/(claude-code|chaos)\//;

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
    // No test measures speed. These only end one that hangs, so they leave room for a busy machine.
    testTimeout: 90_000,
    hookTimeout: 90_000,
    // Most tests wait on child processes, so more files than cores can run at once.
    maxWorkers: 3,
    // No module holds state that outlasts its use, and loading them all again for each file would take a seventh of the run.
    isolate: false,
    sequence: { sequencer: SlowFirst },
  },
});
