import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { simulate, startSluice } from '../support/daemon.ts';
import { makeRepo } from '../support/repo.ts';

test('a command on `base` selects the jobs, after `setup`, or fails with its cause', async () => {
  const sluice = await startSluice(await simulate(), { workers: 0 });
  const repo = makeRepo({ '.gitignore': 'tools\n', 'a.txt': 'old\n', 'b.txt': 'old\n', 'c.txt': 'new\n' });
  repo.git('branch', 'result', repo.commit({ 'later.txt': 'old\n' }));
  const plan = async (template) => {
    const batch = { repo: repo.path, base: 'main~', branch: 'result', for_each: { prompt: 'Go', ...template } };
    return (await sluice.request('POST', '/v1/batches?dry_run=true', batch)).body;
  };

  const [selected, withoutSetup] = await Promise.all([
    plan({
      setup: 'mkdir tools && echo "grep -rl $WORD ." > tools/find',
      env: { WORD: 'old', FILE: '{{path}}' },
      command: 'echo noise >&2; touch made; (sleep 1000 &); sh tools/find',
      group: 5,
    }),
    plan({ command: 'echo a.txt', setup: 'exit 1', command_setup: false }),
  ]);

  expect(selected.jobs).toMatchObject([{ key: 'a.txt+b.txt', env: { FILE: 'a.txt b.txt' } }]);
  expect(selected.warnings[0]).toMatch(/^for_each: No job was made for .*"tools\/find"/);
  expect(withoutSetup.jobs).toMatchObject([{ key: 'a.txt', setup: 'exit 1' }]);
  expect(existsSync(join(repo.path, 'made'))).toBe(false);

  const grouped = { files: '*.txt', group: 2, prompt: 'Go' };
  const reviews = { files: '*.txt', key: 'review {{path}}', depends_on: ['{{path}}'], prompt: 'Go' };
  const { jobs } = await sluice.ok('POST', '/v1/batches?dry_run=true', {
    repo: repo.path,
    for_each: [grouped, reviews],
  });
  expect(jobs.find(({ key }) => key === 'review b.txt').depends_on).toEqual(['a.txt+b.txt']);

  const failures = [
    [{ command: 'grep -l absent *.txt' }, /exited with 1 and printed nothing.*nothing matches/],
    [{ command: 'echo a.txt; echo broken >&2; exit 2' }, /exited with 2, so its output may be incomplete.*\nbroken$/],
    [{ command: 'sleep 1000', command_timeout_seconds: 0.1 }, /timed out after 0.1 s/],
    [{ command: 'yes' }, /printed over 16 MiB/],
  ];
  for (const [template, detail] of failures)
    expect((await plan(template)).errors).toEqual([
      { pointer: '/for_each/command', detail: expect.stringMatching(detail) },
    ]);
  expect(readdirSync(join(sluice.dataDir, 'shells'))).toEqual([]);
});
