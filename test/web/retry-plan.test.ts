import { expect, test } from 'vitest';
import { planRetry } from '../../web/components/retry/retry-plan.ts';

function formOf(fields) {
  const form = new FormData();
  for (const [name, value] of Object.entries(fields)) form.set(name, value);
  return form;
}

const spent = (account, unit, job_ids, batch_id) => ({ account, unit, job_ids, batch_id });

test('each job resumes from a point that can work, and gets only the overrides for its own failure', () => {
  const reasons = ['blocked', 'context_overflow', 'checkpoint_too_large', 'timeout', 'setup_failed'];
  const preview = { groups: reasons.map((reason) => ({ reason, job_ids: [reason] })), spent_budgets: [] };
  const answers = { from: '', message: ' ', model: 'larger', timeout_seconds: '1800', setup: '' };

  expect(planRetry(preview, formOf(answers)).retries).toEqual([
    { job_ids: ['context_overflow'], from: 'files', overrides: { model: 'larger' } },
    { job_ids: ['timeout'], from: 'checkpoint', overrides: { timeout_seconds: 1800 } },
    { job_ids: ['blocked'], from: 'checkpoint', overrides: {} },
    { job_ids: ['checkpoint_too_large'], from: 'scratch', overrides: {} },
    { job_ids: ['setup_failed'], from: 'checkpoint', overrides: {} },
  ]);
  const chosen = planRetry(preview, formOf({ from: 'scratch', message: 'Again' })).retries;
  expect(chosen).toMatchObject(reasons.map(() => ({ from: 'scratch', message: 'Again' })));
});

test('a check is waived, and a reverted job joins others, only on request', () => {
  const groupsOf = (...reasons) => reasons.map((reason) => ({ reason, job_ids: [reason] }));
  const plan = (groups, answers) => planRetry({ groups, spent_budgets: [] }, formOf(answers)).retries;
  const groups = groupsOf('flagged', 'review_rejected', 'reverted');

  expect(plan(groups, { review_rejected: 'on' }).map(({ job_ids, overrides }) => [job_ids, overrides])).toEqual([
    [['review_rejected'], { review: false }],
    [['flagged'], {}],
  ]);
  expect(plan(groups, { reverted: 'on' })).toHaveLength(3);
  expect(plan(groupsOf('reverted'), {})).toHaveLength(1);
});

test('a budget that is not raised leaves its jobs dead, unless it is the day’s', () => {
  const budgets = [
    spent('job', 'usd', ['own']),
    spent('batch', 'tokens', ['raised'], 'batch_a'),
    spent('batch', 'tokens', ['left'], 'batch_b'),
    spent('day', 'usd', ['own', 'raised', 'left']),
  ];
  const groups = [{ reason: 'budget_exceeded', job_ids: ['raised', 'own', 'left'] }];

  expect(planRetry({ groups, spent_budgets: budgets }, formOf({ job_usd: '2', batch_a_tokens: '900' }))).toEqual({
    raises: [{ budget: budgets[1], limit: 900 }],
    retries: [
      { job_ids: ['own'], from: 'checkpoint', overrides: { budget_usd: 2 } },
      { job_ids: ['raised'], from: 'checkpoint', overrides: {} },
    ],
    leftDead: 1,
  });
});

test('more jobs than one retry takes are sent in several', () => {
  const job_ids = Array.from({ length: 10_001 }, (_, i) => `job_${i}`);
  const { retries } = planRetry({ groups: [{ reason: 'timeout', job_ids }], spent_budgets: [] }, formOf({}));
  expect(retries.map((retry) => retry.job_ids)).toEqual([job_ids.slice(0, 10_000), ['job_10000']]);
});
