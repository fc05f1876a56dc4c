import { execSync } from 'node:child_process';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { steps, use } from '../../src/simulator/script.ts';
import { simulate, startInProcess, startSluice } from '../support/daemon.ts';
import { freePort } from '../support/processes.ts';
import { makeRepo } from '../support/repo.ts';
import { tempDir } from '../support/temp.ts';
import { batchIdIn, printed, saved, stepIn, terminal } from './support.ts';

const writesItsFile = steps((task) => [use('write_file', { path: `app/[id]/${task}.js`, content: 'new\n' })]);

test('--each works from a folder of the checkout, and each output’s next step leads from a dry run to a merge', async () => {
  const simulator = await simulate({ script: writesItsFile });
  const sluice = await startInProcess(simulator);
  const repo = makeRepo({ 'app/[id]/a.js': 'old\n', 'app/[id]/b.js': 'old\n', 'app/i/c.js': 'old\n' });
  writeFileSync(join(repo.path, 'draft.txt'), 'not committed');
  const { run, paste, json } = terminal(sluice, join(repo.path, 'app/[id]'));
  const each = ['run', '--each', '*.js', '--prompt', 'TASK:{{stem}}'];

  const dry = await run(...each, '--dry-run', '--scope', 'app', '--canary', '1', '--branch', 'work');
  expect(dry.stderr).toMatch(/uncommitted changes \(draft.txt\)/);
  expect(dry.stdout).toMatch(/2 jobs, of which 1 can run at once/);
  expect(dry.stdout).toContain('app/[id]/a.js → app/[id]/b.js');
  expect(dry.stdout).toMatch(/Bottlenecks:\n {2}app .*\nSuggested concurrency: 1\nCost: unknown/);
  expect(simulator.calls).toEqual([]);

  const canary = await paste(dry, 'Run its canary');
  const id = batchIdIn(canary.stdout);
  expect(canary.code).toBe(3);
  expect(canary.stdout).toMatch(/Paused: .*canary/i);
  expect(stepIn(canary, 'Run the rest')).toBe(`sluice resume ${id} --follow`);
  expect(repo.commitsOn('work')).toBe(1);

  const rest = await paste(canary, 'Or edit it, and run the rest');
  expect(rest.code).toBe(0);
  expect(rest.stdout).toMatch(/^2\/2 done, \$0\.\d+$/m);
  expect(rest.stdout).toContain(`work in ${repo.path}`);
  expect(rest.stdout).not.toContain('\x1b');
  expect(repo.changed('work')).toEqual(['app/[id]/a.js', 'app/[id]/b.js']);
  expect(await json(...each, '--dry-run')).toMatchObject({ max_parallel: 2, cost: { past_jobs: 2 } });

  const [review, diff, preview, found] = await Promise.all([
    paste(rest, 'Review it'),
    paste(rest, 'Read the diff'),
    paste(rest, 'Then preview'),
    run('status', id, '--search', 'TASK:B', '--json'),
  ]);
  expect(review.stdout).toMatch(new RegExp(`^\\S+/batches/${id}/review#code=\\S+\n$`));
  expect(diff.stdout).toBe(await sluice.ok('GET', `/v1/batches/${id}/diff`));
  expect(stepIn(diff, 'Or merge it')).toBe('git merge work');
  expect(JSON.parse(found.stdout).jobs).toMatchObject([{ key: 'app/[id]/b.js' }]);

  await paste(preview, 'Publish it');
  const [job] = await sluice.jobsOf({ id });
  await run('send-back', job.id, 'Check it again');
  const corrected = await run('status', id, '--follow');
  expect(corrected.stdout).not.toContain('git merge');
  const published = await paste(corrected, 'The batch has run since');
  execSync(stepIn(published, 'Merge'), { cwd: repo.path });
  expect(readFileSync(join(repo.path, 'app/[id]/b.js'), 'utf8')).toBe('new\n');
  expect(stepIn(await run('status', id), 'See what it cost')).toBe(`sluice report ${id}`);
});

test('flags and the current folder fill in a file, and validation errors from the API name their line', async () => {
  const sluice = await startInProcess(await simulate({ script: steps() }), { workers: 0 });
  const repo = makeRepo({ 'src/a.js': '' });
  const { run, json } = terminal(sluice, join(repo.path, 'src'));
  const plan = async (content, ...flags) => (await json('run', saved('a.yaml', content), '--dry-run', ...flags)).jobs;
  const invalid = saved('a.csv', 'Jobs\nkey;prompt;depends on\n\na;One;\nb;Two;zzz\n');

  const [relative, scoped, noRepo, flagged, unknownKey, duplicateKeys, badFlag, noMatch] = await Promise.all([
    plan('repo: .\njobs: [One]'),
    plan('- {prompt: One, scope: src}'),
    plan('- One'),
    plan('defaults: {max_turns: 2}\njobs: [One, {prompt: Two, max_turns: 4}]', '--max-turns', '3', '--repo', '..'),
    run('run', invalid),
    run('run', saved('a.yaml', '- {key: a, prompt: One}\n- {key: a, prompt: Two}')),
    run('run', saved('a.txt', 'One'), '--agent', 'nobody'),
    run('run', '--each', '*.py', '--prompt', 'Go'),
  ]);

  expect([relative[0].repo, scoped[0].repo, noRepo[0].repo]).toEqual([repo.path, repo.path, undefined]);
  expect(flagged).toMatchObject([{ max_turns: 3, repo: repo.path }, { max_turns: 4 }]);
  expect(unknownKey).toMatchObject({ code: 1, stderr: expect.stringMatching(/a.csv, line 5: depends_on: .*zzz/) });
  expect(duplicateKeys.stderr).toMatch(/line 2: key: /);
  expect(badFlag.stderr).toMatch(/--agent: .*nobody/);
  expect(noMatch.stderr).toMatch(/--each: .*src\/\*.py.* matches no file/);
  expect((await sluice.ok('GET', '/v1/batches')).items).toEqual([]);
});

test('Ctrl-C detaches, and a run survives a restart of the daemon', async () => {
  const sluice = await startInProcess(await simulate({ script: steps() }), {
    env: { SLUICE_PORT: `${await freePort()}` },
  });
  const { start, run, json } = terminal(sluice);
  const file = saved('a.txt', 'TASK:a\n');
  await run('pause');

  const [left, kept] = [start('run', file), start('run', file)];
  await Promise.all([left, kept].map((child) => printed(child, /The daemon is paused/)));
  left.signal('SIGINT');
  expect(await left.result()).toMatchObject({
    code: 130,
    stdout: expect.stringMatching(/Detached. batch_\w+ keeps running/),
  });
  expect(await json('run', file, '--detach')).toMatchObject({ state: 'running' });

  await sluice.server.stop();
  await printed(kept, /not answering/);
  await sluice.start();
  await run('resume');

  expect(await kept.result()).toMatchObject({ code: 0, stdout: expect.stringContaining('The daemon is back') });
  expect(await json('status', batchIdIn(left.stdout()), '--follow')).toMatchObject({ state: 'succeeded' });
});

test('without a daemon, commands say how to start one, and init writes a working config', async () => {
  const simulator = await simulate({ script: steps() });
  const env = { ANTHROPIC_API_KEY: simulator.key, ANTHROPIC_BASE_URL: simulator.url, SLUICE_MODEL: 'test-model' };
  const sluice = await startSluice(simulator, { env, start: false });
  sluice.url = `http://127.0.0.1:${await freePort()}`;
  const { run } = terminal(sluice, tempDir());
  const [file, config] = [saved('a.txt', 'TASK:a'), join(sluice.home, 'sluice.toml')];

  const [down, outsideCheckout, exists] = await Promise.all([
    run('run', file),
    run('run', '--each', '*', '--prompt', 'Go'),
    run('init'),
  ]);
  expect(down).toMatchObject({ code: 1, stderr: expect.stringContaining('Start one with `sluice serve`') });
  expect(outsideCheckout).toMatchObject({ code: 1, stderr: expect.stringContaining('not in a git checkout') });
  expect(exists).toMatchObject({ code: 1, stderr: expect.stringContaining('already exists') });
  expect(existsSync(sluice.dataDir)).toBe(false);

  expect((await run('init', '--force')).code).toBe(0);
  expect(readFileSync(config, 'utf8')).toContain('[providers.anthropic]');
  expect(readFileSync(config, 'utf8')).not.toContain(simulator.key);
  await sluice.start();
  expect((await run('run', file)).code).toBe(0);
});
