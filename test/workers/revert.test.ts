import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startInProcess } from '../support/daemon.ts';
import { makeRepo } from '../support/repo.ts';
import { deadWith, retry, simulateTasks, write } from '../support/tasks.ts';
import { byKey, DONE, diffOf, member, outcomeOf, runBatch } from './batch-support.ts';
import { barrier, crash, NO_SANDBOX } from './support.ts';

const revert = (sluice, { id }, body) => sluice.request('POST', `/v1/jobs/${id}/revert`, body);

test('jobs that finish together land once each, and can be reverted with no worker, retried or skipped', async () => {
  const provider = await simulateTasks({
    reader: [DONE],
    under: [write('line', 'under')],
    over: [write('line', 'over')],
    others: [({ task }) => write(task, task)],
  });
  const sluice = await startInProcess(provider, { workers: 0, config: { max_concurrent: 12 } });
  const workers = await Promise.all([sluice.workerInProcess(), sluice.workerInProcess()]);
  const repo = makeRepo();
  const { batch, jobs } = await runBatch(sluice, repo, {
    jobs: [
      member('leaf', { depends_on: ['reader'] }),
      member('reader', { depends_on: ['root'] }),
      ...['root', 'twice', 'a', 'b', 'c', 'd'].map((name) => member(name)),
      ...['under', 'over'].map((name) => member(name, { scope: ['line'] })),
    ],
  });
  const subjects = repo.git('log', '--reverse', '--format=%s', `main..${batch.branch}`).trim().split('\n');
  expect([batch.state, subjects.length, new Set(subjects).size]).toEqual(['succeeded', 9, 9]);
  expect(subjects.indexOf('TASK:root')).toBeLessThan(subjects.indexOf('TASK:leaf'));
  await Promise.all(workers.map((worker) => worker.stop()));

  const refused = (detail) => ({ status: 409, body: { detail: expect.stringContaining(detail) } });
  expect(await revert(sluice, jobs.root)).toMatchObject(refused(`"leaf" (${jobs.leaf.id})`));
  expect(await revert(sluice, jobs.reader)).toMatchObject(refused('nothing to revert'));
  expect(await revert(sluice, jobs.under)).toMatchObject(refused('line'));
  expect((await sluice.request('POST', `/v1/jobs/${jobs.a.id}/skip`)).status).toBe(409);
  expect(repo.commitsOn(batch.branch)).toBe(9);

  await Promise.all([revert(sluice, jobs.twice), revert(sluice, jobs.twice)]);
  expect(await revert(sluice, jobs.root, { cascade: true })).toMatchObject({ status: 200, body: deadWith('reverted') });

  const after = await outcomeOf(sluice, repo, batch);
  expect(after.batch.state).toBe('incomplete');
  expect(after.jobs).toMatchObject({ leaf: deadWith('reverted'), twice: { errors: [{ reason: 'reverted' }] } });
  expect(Object.keys(after.files)).toEqual(['a', 'b', 'c', 'd', 'line']);
  expect(repo.commitsOn(batch.branch)).toBe(12);
  expect(await diffOf(sluice, jobs.leaf)).toMatch(/^diff --git a\/leaf b\/leaf\n(?!.*diff --git)/s);

  await sluice.workerInProcess();
  await retry(sluice, jobs.twice, { message: 'It was right after all.' });
  for (const { id } of [jobs.root, jobs.leaf]) await sluice.ok('POST', `/v1/jobs/${id}/skip`);

  const last = await outcomeOf(sluice, repo, batch);
  expect([last.batch.state, last.files]).toEqual(['succeeded', { ...after.files, twice: 'twice' }]);
  expect(provider.callsOf('twice')[2].lastInput).toMatch(/taken off the branch.*right after all/s);
});

test('a revert that races with a rework of the same job reverts that too', async () => {
  const [reworking, pushed] = [barrier(), barrier()];
  const provider = await simulateTasks({ job: [write('a', 'BROKEN'), DONE, write('fix', 'fix')] });
  const sluice = await startInProcess(provider, { workers: 0, config: NO_SANDBOX });
  const first = await sluice.worker();
  const repo = makeRepo();
  const batch = await sluice.batch({
    repo: repo.path,
    final_verify: 'test ! -e a -o -e fix',
    jobs: [member('job', { verify: `test ! -e fix || { ${reworking.command}; }` })],
  });
  await reworking.reached();
  const hook = join(repo.path, '.git/hooks/post-receive');
  writeFileSync(hook, `#!/bin/sh\n${pushed.command}\n`, { mode: 0o755 });
  reworking.open();
  await pushed.reached();
  await crash(sluice, first);
  rmSync(hook);
  pushed.open();

  const reverting = revert(sluice, (await byKey(sluice, batch)).job);
  await sluice.workerInProcess();

  expect(await reverting).toMatchObject({ status: 200, body: deadWith('reverted') });
  expect(repo.changed(batch.branch)).toEqual([]);
});
