import { execa } from 'execa';
import { expect, test } from 'vitest';

const SKIPPED = 77;

// A process cannot move into a network namespace, so the *.real.ts files beside this one get a Vitest of their own.
test('the real Claude Code passes its tests', { timeout: 900_000 }, async ({ skip, signal }) => {
  const { exitCode, all } = await execa(process.execPath, ['scripts/test-claude.mjs'], {
    all: true,
    reject: false,
    cancelSignal: signal,
  });
  if (exitCode === SKIPPED) {
    console.warn(all);
    skip(all);
  }
  if (exitCode !== 0) console.error(all);
  expect(exitCode).toBe(0);
});
