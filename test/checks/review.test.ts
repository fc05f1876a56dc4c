import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { use } from '../../src/simulator/script.ts';
import { PRICES, providerFor, startInProcess } from '../support/daemon.ts';
import { makeRepo } from '../support/repo.ts';
import { bash, deadWith, latch, runAll, simulateTasks, write } from '../support/tasks.ts';
import { tempDir } from '../support/temp.ts';
import { until } from '../support/until.ts';
import { crash, NO_SANDBOX } from '../workers/support.ts';

const verdict = (approved, reason = 'It does the task') => use('submit_review', { approved, reason });
const isReview = ({ tools }) => tools.includes('submit_review');
/** A script whose author follows `steps`. Its reviewer rejects the work if it is shown any of the author's words. */
const reviewed = (steps, reviewer) => (call) => {
  if (!isReview(call)) return steps[call.turn] ?? { text: 'AUTHOR-ONLY' };
  return JSON.stringify(call.body).includes('AUTHOR-ONLY') ? verdict(false, 'I saw the author') : reviewer(call);
};
const judge = ({ lastInput }) => verdict(!lastInput.includes('+TODO'), 'It is a stub');

test('only work that a reviewer approves lands, and the review is billed apart', async () => {
  const stub = { thinking: 'AUTHOR-ONLY', ...write('a.txt', 'TODO\n') };
  const probes = [
    use('write_file', { path: 'a.txt', content: 'mine' }),
    use('read_file', { path: 'a.txt' }),
    verdict(true),
  ];
  const provider = await simulateTasks({
    fixes: reviewed([stub, { text: 'AUTHOR-ONLY' }, write('a.txt', 'real\n')], judge),
    stub: reviewed([stub], judge),
    reads: reviewed([write('a.txt', 'real\n')], ({ turn }) => probes[turn]),
    mute: reviewed([write('a.txt', 'real\n')], () => ({ text: 'Looks fine.' })),
    long: reviewed([bash('seq 50000 > a.txt; echo TODO >> a.txt')], judge),
    huge: reviewed([bash('seq 400000 > a.txt')], () => verdict(true)),
  });
  const chat = providerFor(provider, { api: 'openai-chat', models: { judge: PRICES } });
  const sluice = await startInProcess(provider, { config: { providers: { chat } } });
  const repo = makeRepo();
  const job = { repo: repo.path, review: true, max_attempts: 1 };
  const jobs = await runAll(sluice, {
    fixes: { ...job, max_attempts: 2, review: { provider: 'chat', model: 'judge', prompt: 'NO-STUBS' } },
    stub: job,
    reads: { ...job, verify: 'echo formatted > a.txt' },
    mute: { ...job, max_attempts: 2, escalate: [{ model: 'large' }] },
    long: job,
    huge: job,
  });

  const reviews = provider.calls.filter(isReview);
  expect(jobs.fixes).toMatchObject({
    turns: 4,
    errors: [{ reason: 'review_rejected' }],
    result: { review: { approved: true } },
  });
  const ofFixes = reviews.filter(({ task }) => task === 'fixes');
  expect(ofFixes).toMatchObject(
    Array(2).fill({ api: 'openai-chat', model: 'judge', lastInput: expect.stringMatching(/NO-STUBS/) }),
  );
  expect(provider.callsOf('fixes')[3].lastInput).toContain('It is a stub');
  expect(jobs.fixes.review_usage.cost_usd).toBeGreaterThan(0);
  expect(jobs.fixes.review_usage.cost_usd).toBeLessThan(jobs.fixes.usage.cost_usd);
  const { items } = await sluice.ok('GET', `/v1/jobs/${jobs.fixes.id}/conversation`);
  expect(
    items.filter(({ type }) => type === 'reply').map(({ subagent, passages }) => [subagent, passages.at(-1).kind]),
  ).toEqual(
    Array(2)
      .fill([
        [null, 'tool_call'],
        [null, 'text'],
        ['reviewer', 'tool_call'],
      ])
      .flat(),
  );

  expect(provider.callsOf('reads').at(-2).results).toMatchObject([{ isError: true }]);
  expect(provider.callsOf('reads').at(-1).lastInput).toContain('real');
  expect(repo.read(jobs.reads.branch, 'a.txt')).toBe('real\n');
  for (const task of ['stub', 'mute', 'long', 'huge'])
    expect(jobs[task], task).toMatchObject(deadWith('review_rejected'));
  expect(jobs.mute).toMatchObject({ turns: 2, last_error: { message: expect.stringMatching(/no verdict/) } });
  expect(jobs.mute.escalations).toBeUndefined();
  expect(reviews.filter(({ task }) => task === 'long')).toHaveLength(2);
  expect(reviews.filter(({ task }) => task === 'huge')).toEqual([]);
});

test('a crash during a review repeats only the call in flight', async () => {
  const release = latch();
  const reviewer = ({ turn }) => (turn === 0 ? use('read_file', { path: 'a.txt' }) : release.holding(verdict(true))());
  const provider = await simulateTasks({ a: reviewed([write('a.txt', 'real\n')], reviewer) });
  const sluice = await startInProcess(provider, { workers: 0, config: NO_SANDBOX });
  const log = join(tempDir(), 'verifies');
  const worker = await sluice.worker();
  const job = await sluice.job({ prompt: 'TASK:a', repo: makeRepo().path, review: true, verify: `echo ran >> ${log}` });
  await until('the second call of the review', () => provider.calls.length === 4);

  await crash(sluice, worker);
  release.open();
  await sluice.workerInProcess();

  expect(await sluice.succeeded(job)).toMatchObject({ failed_attempts: 0, result: { review: { approved: true } } });
  expect(provider.calls.map((call) => `${isReview(call) ? 'reviewer' : 'author'} ${call.turn}`)).toEqual([
    'author 0',
    'author 1',
    'reviewer 0',
    'reviewer 1',
    'reviewer 1',
  ]);
  expect(readFileSync(log, 'utf8')).toBe('ran\n');
});
