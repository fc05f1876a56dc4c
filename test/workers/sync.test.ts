import { chmodSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { expectPartsToEqualResult, filesByBranch, publish } from '../publishing/support.ts';
import { startInProcess } from '../support/daemon.ts';
import { makeRepo } from '../support/repo.ts';
import { bash, deadWith, retry, simulateTasks, write } from '../support/tasks.ts';
import { until } from '../support/until.ts';
import { byKey, DONE, member, outcomeOf, runBatch } from './batch-support.ts';
import { barrier, crash } from './support.ts';

const config = { max_concurrent: 8, defaults: { max_attempts: 1 } };
const writesItsName = [({ task }) => write(task, 'fine\n')];
const lines = (...texts) => `${texts.join('\n-\n-\n-\n')}\n`;

async function sync(sluice, repo, batch) {
  await sluice.ok('POST', `/v1/batches/${batch.id}/sync`, {});
  return outcomeOf(sluice, repo, batch);
}

test('a batch shows what its base has gained, merges it once, and can then be updated and reverted', async () => {
  const provider = await simulateTasks({ others: [({ task }) => bash(`sed -i s/old/new/ ${task}.js`)] });
  const sluice = await startInProcess(provider, { config });
  const repo = makeRepo({ 'a.js': lines('old', 'end') });
  const fields = { for_each: { files: '*.js', prompt: 'TASK:{{stem}}' } };
  const { batch, jobs } = await runBatch(sluice, repo, fields);
  const tip = () => repo.git('rev-parse', batch.branch).trim();
  repo.commit({ 'a.js': lines('old', 'END') });
  const base = repo.commit({ 'b.js': 'old\n' });

  const { base_status } = await until('the new base', () =>
    sluice.get(batch).then((it) => it.base_status?.behind && it),
  );
  expect(base_status).toEqual({ commit: base, behind: 2, is_rewritten: false, new_path_count: 1, new_paths: ['b.js'] });

  const synced = await sync(sluice, repo, batch);
  expect(synced.batch).toMatchObject({ state: 'succeeded', sync: { state: 'done', base_commit: base } });
  expect(synced.files).toEqual({ 'a.js': lines('new', 'END') });
  expect(repo.git('log', '-1', '--format=%P', tip()).trim()).toBe(`${jobs['a.js'].result.commit} ${base}`);
  const merged = tip();
  expect((await sync(sluice, repo, batch)).batch.ended_at).toBe(synced.batch.ended_at);
  expect(tip()).toBe(merged);

  await sluice.ok('PUT', `/v1/batches/${batch.id}`, fields);
  await sluice.ok('POST', `/v1/jobs/${jobs['a.js'].id}/revert`, {});
  expect((await outcomeOf(sluice, repo, batch)).files).toEqual({ 'b.js': 'new\n' });

  repo.git('commit', '--amend', '-m', 'Rewritten');
  await expect(sync(sluice, repo, batch)).rejects.toThrow(/HEAD no longer has the commit/);
});

test('each conflict goes to the job that made it, and the branch stays as it is until all are resolved', async () => {
  const provider = await simulateTasks({
    first: [bash('sed -i s/one/one-job/ shared'), DONE, bash("cat moved; sed -i '1,5c one-job-base' moved")],
    second: [bash('sed -i s/two/two-job/ shared')],
    slow: [write('own', 'job\n'), DONE, DONE, bash('echo job and base > own; echo adapted > "cäll er"')],
  });
  const sluice = await startInProcess(provider, { config });
  const repo = makeRepo({ shared: lines('one', 'two', 'the rest, which is the same'), own: 'start\n' });
  const { batch, files } = await runBatch(sluice, repo, {
    branch: 'result',
    jobs: [
      member('first', { scope: ['shared'] }),
      member('second', { scope: ['shared'] }),
      member('slow', { scope: ['own', 'cäll er'] }),
    ],
  });
  const before = repo.git('rev-parse', batch.branch);
  expect(files.shared).toContain('two-job');
  repo.git('mv', 'shared', 'moved');
  repo.commit({ moved: lines('one-base', 'two', 'the rest, which is the same'), own: 'base\n', 'cäll er': 'new\n' });

  const request = () => sluice.ok('POST', `/v1/batches/${batch.id}/sync`, {}).then(() => sluice.ended(batch));
  const stuck = { batch: await request(), jobs: await byKey(sluice, batch) };
  expect(stuck.batch).toMatchObject({ state: 'incomplete', sync: { state: 'failed', base_commit: null } });
  expect(stuck.batch.last_error.message).toMatch(/"slow" \(job_\w+\): own$/);
  expect(stuck.jobs).toMatchObject({
    first: { state: 'succeeded', errors: [] },
    second: { turns: 2 },
    slow: deadWith('merge_conflict'),
  });
  expect(provider.callsOf('first').at(-1).lastInput).toMatch(/<<<<<<<.*one-base.*one-job/s);
  expect(repo.git('rev-parse', batch.branch)).toBe(before);

  // The resolution that is already paid for outlasts a newer base.
  repo.commit({ later: '' });
  await request();
  await retry(sluice, stuck.jobs.slow);
  const done = await outcomeOf(sluice, repo, batch);
  expect(done.batch).toMatchObject({ state: 'succeeded', sync: { state: 'done', error: null } });
  expect(done.files).toEqual({
    moved: lines('one-job-base', 'two-job', 'the rest, which is the same'),
    own: 'job and base\n',
    'cäll er': 'adapted\n',
  });
  expect(done.jobs.first.turns).toBe(4);
  expect(repo.git('branch', '--list', 'sluice/*')).toBe('');

  // A file that a job adapted while it resolved its conflicts is published with that job, and reverted with it.
  const publication = await publish(sluice, batch, { max_files: 1 });
  expect(filesByBranch(repo, publication)).toEqual({ 'result-part-1': ['cäll er', 'own'], 'result-part-2': ['moved'] });
  expect(publication.parts[0].job_ids).toEqual([done.jobs.slow.id]);
  expectPartsToEqualResult(repo, publication);

  // Reverting this job's part of a shared file would lose the base's or the other job's.
  await expect(sluice.ok('POST', `/v1/jobs/${done.jobs.first.id}/revert`, {})).rejects.toThrow(/409/);
  for (const { id } of [done.jobs.slow, done.jobs.second, done.jobs.first])
    await sluice.ok('POST', `/v1/jobs/${id}/revert`, {});
  expect(repo.changed(batch.branch)).toEqual([]);
});

test('cancelling a batch that has conflicts to resolve deletes the sync’s temporary branch', async () => {
  const sluice = await startInProcess(await simulateTasks({ a: [write('a', 'job\n'), DONE, DONE] }), { config });
  const repo = makeRepo();
  const { batch } = await runBatch(sluice, repo, { jobs: [member('a')] });
  repo.commit({ a: 'base\n' });
  await sync(sluice, repo, batch);
  const hasSideBranch = () => repo.git('branch', '--list', 'sluice/sync_*') !== '';
  expect(hasSideBranch()).toBe(true);

  await sluice.ok('POST', `/v1/batches/${batch.id}/cancel`);
  await until('the branch to be deleted', () => !hasSideBranch());
});

test('after a sync, final_verify blames a job only for its own work', async () => {
  const provider = await simulateTasks({
    resolver: [write('file', 'job\n'), DONE, write('file', 'BROKEN\n'), DONE, write('file', 'job and base\n')],
    others: writesItsName,
  });
  const sluice = await startInProcess(provider, { config: { ...config, defaults: { max_attempts: 2 } } });
  const run = async (task, final_verify, changes) => {
    const repo = makeRepo({ file: 'start\n' });
    const { batch } = await runBatch(sluice, repo, { final_verify, jobs: [member(task)] });
    repo.commit(changes);
    return sync(sluice, repo, batch);
  };

  const [alone, together, badResolution] = await Promise.all([
    run('a', '! git grep BROKEN', { new: 'BROKEN' }),
    run('b', '! test -e b -a -e new', { new: '' }),
    run('resolver', '! git grep BROKEN', { file: 'base\n' }),
  ]);

  for (const [task, { batch, jobs, files }] of Object.entries({ a: alone, b: together })) {
    expect(batch).toMatchObject({ state: 'incomplete', final_verify_passed: false, sync: { state: 'done' } });
    expect(batch.last_error.message).toContain('no job is blamed');
    expect(jobs[task]).toMatchObject({ state: 'succeeded', errors: [], turns: 2 });
    expect(files).toEqual({ [task]: 'fine\n' });
  }
  expect(badResolution.batch).toMatchObject({ state: 'succeeded', final_verify_passed: true });
  expect(badResolution.files).toEqual({ file: 'job and base\n' });
});

test('a conflict with a person’s commit is reported, and a sync whose worker dies lands once', async () => {
  const sluice = await startInProcess(await simulateTasks({ others: writesItsName }), { config, workers: 0 });
  const worker = await sluice.worker();
  const repo = makeRepo({ file: 'start\n' });
  const { batch } = await runBatch(sluice, repo, { jobs: [member('a')] });
  repo.git('checkout', batch.branch);
  repo.commit({ file: 'person\n' });
  repo.git('checkout', 'main');
  repo.commit({ file: 'base\n' });

  const failed = await sync(sluice, repo, batch);
  expect(failed.batch).toMatchObject({ state: 'incomplete', last_error: { reason: 'merge_conflict' } });
  expect(failed.batch.sync.error).toContain('no job of the batch made, in: file.');
  expect(failed.files).toEqual({ a: 'fine\n', file: 'person\n' });

  repo.commit({ file: 'person\n' });
  const pushed = barrier();
  const hook = join(repo.path, '.git/hooks/post-receive');
  writeFileSync(hook, `#!/bin/sh\n${pushed.command}\n`);
  chmodSync(hook, 0o755);
  await sluice.ok('POST', `/v1/batches/${batch.id}/sync`, {});
  await pushed.reached();
  await crash(sluice, worker);
  rmSync(hook);
  pushed.open();
  await sluice.worker();

  const done = await outcomeOf(sluice, repo, batch);
  expect(done.batch).toMatchObject({ state: 'succeeded', sync: { state: 'done' } });
  expect(repo.git('rev-list', '--merges', '--count', batch.branch)).toBe('1\n');
});
