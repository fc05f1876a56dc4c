import { execFileSync } from 'node:child_process';
import { expect, onTestFinished, test, vi } from 'vitest';
import { stepsAfterDryRun } from '../../src/cli/commands/run/repeat.ts';
import { describeBase } from '../../src/cli/format/describe-base.ts';
import { toDefineCommand } from '../../src/cli/format/next-steps.ts';
import { version } from '../../src/config/package.ts';

test('with no `sluice` on the PATH, the first step defines it', () => {
  const env = { PATH: process.env.PATH };
  vi.stubEnv('PATH', '');
  onTestFinished(() => vi.unstubAllEnvs());
  const [{ command }] = toDefineCommand();
  const printed = execFileSync('/bin/sh', [], { env, input: `${command}\nsluice --version\n`, encoding: 'utf8' });
  expect(printed.trim()).toBe(version());
});

test('the preview of a large update suggests a canary first', () => {
  const commandsFor = (count, canary) =>
    stepsAfterDryRun(
      { added: [], requeued: [], changed: Array.from({ length: count }) },
      { files: ['a.yaml'], flags: { update: 'B' } },
      canary,
    ).map(({ command }) => command);
  const apply = 'sluice run a.yaml --update B';
  expect(commandsFor(400)).toEqual([`${apply} --canary 3`, apply]);
  expect(commandsFor(400, 5)).toEqual([apply]);
  expect(commandsFor(2)).toEqual([apply]);
});

test('a base whose sync has failed is not described as ready to merge', () => {
  const base_status = { behind: 1, new_path_count: 0, new_paths: [] };
  expect(describeBase({ id: 'B', base_status }).join()).toContain('sluice sync B');
  expect(describeBase({ id: 'B', base_status, sync: { state: 'failed' } }).join()).toContain(
    'the last sync has failed',
  );
});
