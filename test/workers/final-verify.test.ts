import { expect, test } from 'vitest';
import { use } from '../../src/simulator/script.ts';
import { startInProcess } from '../support/daemon.ts';
import { makeRepo } from '../support/repo.ts';
import { bash, deadWith, retry, simulateTasks, write } from '../support/tasks.ts';
import { DONE, diffOf, member, outcomeOf, runBatch } from './batch-support.ts';
import { barrier, crash, NO_SANDBOX } from './support.ts';

const final_verify = '! git grep BROKEN';
const writesItsName = [({ task }) => write(task, 'fine')];
const config = { max_concurrent: 8, defaults: { max_attempts: 2 } };
const reasonsOf = ({ errors }) => errors.map(({ reason }) => reason);

test('each culprit gets to fix the merged tree, and one that cannot goes with its dependents until it is retried', async () => {
  const provider = await simulateTasks({
    fixes: [write('fixes', 'BROKEN'), DONE, bash('ls; printf fixed > fixes')],
    stubborn: [write('stubborn', 'BROKEN'), DONE, DONE, write('stubborn', 'fixed')],
    follower: [write('follower', 'fine'), DONE, bash('cat stubborn')],
    others: writesItsName,
  });
  const sluice = await startInProcess(provider, { config });
  const repo = makeRepo();

  const { batch, jobs, files } = await runBatch(sluice, repo, {
    final_verify,
    jobs: [
      member('fixes'),
      member('stubborn'),
      member('follower', { depends_on: ['stubborn'] }),
      member('bystander', { stage: 1 }),
    ],
  });

  expect(batch).toMatchObject({ state: 'incomplete', last_error: { reason: 'verify_failed' } });
  expect(files).toEqual({ fixes: 'fixed', bystander: 'fine' });
  expect(jobs).toMatchObject({
    fixes: { state: 'succeeded', failed_attempts: 1, result: { files: ['fixes'] } },
    stubborn: deadWith('verify_failed', { failed_attempts: 2 }),
    follower: deadWith('reverted', { failed_attempts: 0 }),
    bystander: { state: 'succeeded', errors: [], turns: 2 },
  });
  const [told, shown] = provider.callsOf('fixes').slice(2);
  expect(told.lastInput).toContain('fixes:BROKEN');
  expect(shown.lastInput).toContain('bystander');
  expect(await diffOf(sluice, jobs.fixes)).toMatch(/\+BROKEN.*\+fixed/s);
  expect(await diffOf(sluice, jobs.stubborn)).toContain('+BROKEN');

  await sluice.ok('POST', '/v1/dead-letters/retry', { batch_id: batch.id });

  const again = await outcomeOf(sluice, repo, batch);
  expect(again.batch).toMatchObject({ state: 'succeeded', last_error: null });
  expect(again.files).toEqual({ ...files, stubborn: 'fixed', follower: 'fine' });
  expect(provider.callsOf('follower').at(-1).lastInput).toContain('fixed');
  expect(provider.ledger().paidTwice).toBe(0);
});

test('blame falls only where the evidence points', async () => {
  const provider = await simulateTasks({
    second: [write('second', 'fine'), DONE, use('give_up', { reason: 'They cannot both be there.' })],
    opens: [write('api', 'BROKEN')],
    closes: [write('api', 'fine')],
    late: [write('late', 'BROKEN')],
    others: writesItsName,
  });
  const sluice = await startInProcess(provider, { config });

  const [passing, badBase, together, passingFault] = await Promise.all([
    runBatch(sluice, makeRepo(), {
      defaults: { setup: 'touch ready', env: { WANTED: 'a' } },
      final_verify: 'test -e ready -a -e $WANTED',
      jobs: [member('a')],
    }),
    runBatch(sluice, makeRepo({ old: 'BROKEN' }), { final_verify, jobs: [member('b')] }),
    runBatch(sluice, makeRepo(), {
      final_verify: '! test -e first -a -e second',
      jobs: [member('first'), member('second', { stage: 1 })],
    }),
    runBatch(sluice, makeRepo(), {
      final_verify,
      defaults: { max_attempts: 1 },
      jobs: [member('opens'), member('closes', { depends_on: ['opens'] }), member('late', { stage: 1 })],
    }),
  ]);

  expect([passing.batch.state, passing.files]).toEqual(['succeeded', { a: 'fine' }]);

  expect(badBase.batch).toMatchObject({ state: 'incomplete', last_error: { reason: 'verify_failed' } });
  expect(badBase.batch.last_error.message).toMatch(/already failed on the base.*old:BROKEN/s);
  expect(badBase.jobs.b).toMatchObject({ state: 'succeeded', errors: [] });

  expect(together.files).toEqual({ first: 'fine' });
  expect(reasonsOf(together.jobs.second)).toEqual(['verify_failed', 'blocked', 'verify_failed']);

  expect(passingFault.files).toEqual({ api: 'fine' });
  expect(passingFault.jobs.late).toMatchObject(deadWith('verify_failed'));
});

test('a culprit that later work builds on stays on the branch, and a retry fixes it there', async () => {
  const provider = await simulateTasks({
    culprit: [write('line', 'BROKEN'), DONE, bash('sed s/BROKEN/fixed/ line > next; mv next line')],
    builder: [write('line', 'BROKEN and more')],
  });
  const sluice = await startInProcess(provider, { config: { defaults: { max_attempts: 1 } } });
  const repos = [makeRepo(), makeRepo()];
  const fields = { final_verify, defaults: { scope: ['line'] }, jobs: [member('culprit'), member('builder')] };
  const [retried, skipped] = await Promise.all(repos.map((repo) => runBatch(sluice, repo, fields)));

  expect(retried.batch.last_error.message).toMatch(/"culprit".*still on the branch/);
  expect(retried.jobs).toMatchObject({ culprit: deadWith('verify_failed'), builder: { state: 'succeeded' } });
  expect(retried.files).toEqual({ line: 'BROKEN and more' });

  await retry(sluice, retried.jobs.culprit);
  await sluice.ok('POST', `/v1/jobs/${skipped.jobs.culprit.id}/skip`);

  expect(await outcomeOf(sluice, repos[0], retried.batch)).toMatchObject({
    batch: { state: 'succeeded' },
    files: { line: 'fixed and more' },
  });
  expect(await outcomeOf(sluice, repos[1], skipped.batch)).toMatchObject({
    batch: { state: 'incomplete' },
    jobs: { culprit: { state: 'skipped' } },
  });
});

test('a bisection survives its worker, and a cancel ends it with no job blamed', async () => {
  const [survives, cancelled] = [barrier(), barrier()];
  const provider = await simulateTasks({ others: [write('a', 'BROKEN')] });
  const sluice = await startInProcess(provider, {
    workers: 0,
    config: { ...NO_SANDBOX, defaults: { max_attempts: 1 } },
  });
  const first = await sluice.worker();
  const repo = makeRepo();
  const submit = (name, { command }) =>
    sluice.batch({ repo: repo.path, final_verify: `test ! -e a || exit 1; ${command}`, jobs: [member(name)] });
  const batches = [await submit('survives', survives), await submit('cancelled', cancelled)];
  await Promise.all([survives.reached(), cancelled.reached()]);
  expect(await sluice.get(batches[0])).toMatchObject({ state: 'running', verifying: true });

  await sluice.ok('POST', `/v1/batches/${batches[1].id}/cancel`);
  await crash(sluice, first);
  survives.open();
  await sluice.workerInProcess();

  const reverted = await outcomeOf(sluice, repo, batches[0]);
  expect(reverted.jobs.survives).toMatchObject(deadWith('verify_failed'));
  expect(reverted.files).toEqual({});
  expect(repo.commitsOn(reverted.batch.branch)).toBe(2);
  expect(await outcomeOf(sluice, repo, batches[1])).toMatchObject({
    batch: { state: 'cancelled', verifying: false },
    jobs: { cancelled: { state: 'succeeded', errors: [] } },
  });
  expect(cancelled.arrivals()).toBe(1);
});
