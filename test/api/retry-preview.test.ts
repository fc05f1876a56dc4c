import { expect, test } from 'vitest';
import { use } from '../../src/simulator/script.ts';
import { startInProcess } from '../support/daemon.ts';
import { simulateTasks } from '../support/tasks.ts';

test('a retry’s dry run names the budgets that are spent now, whatever the jobs died of', async () => {
  const provider = await simulateTasks({
    parent: [use('task', { prompt: 'TASK:child', agent: 'explore' }), { text: 'Done.' }],
    others: () => ({ text: 'Done.' }),
  });
  const sluice = await startInProcess(provider, { config: { max_spawn_depth: 1, defaults: { max_attempts: 1 } } });
  const batch = await sluice.batch({
    defaults: { verify: 'exit 1' },
    jobs: [{ prompt: 'TASK:parent' }, { prompt: 'TASK:poor', budget_tokens: 10 }],
  });
  const unpriced = await sluice.job({ prompt: 'TASK:unpriced', model: 'unlisted', verify: 'exit 1' });
  const [{ usage }] = await Promise.all([batch, unpriced].map(sluice.ended));
  const [parent, poor] = await sluice.jobsOf(batch);
  const preview = async (body) =>
    (await sluice.ok('POST', '/v1/dead-letters/retry?dry_run=true', { batch_id: batch.id, ...body })).preview;

  const { groups, spent_budgets, warnings } = await preview();
  expect(groups.toSorted((a, b) => a.reason.localeCompare(b.reason))).toEqual([
    { reason: 'budget_exceeded', job_ids: [poor.id] },
    { reason: 'verify_failed', job_ids: [parent.id] },
  ]);
  const needed = Number(/could take (\d+) tokens/.exec(poor.last_error.message)[1]);
  expect(spent_budgets).toEqual([{ account: 'job', unit: 'tokens', limit: 10, spent: 0, needed, job_ids: [poor.id] }]);
  expect(warnings).toEqual([]);
  expect((await preview({ job_ids: [poor.id], overrides: { budget_tokens: needed } })).spent_budgets).toEqual([]);

  // The parent's own calls fit this budget, but not with its subagent's.
  const withChild = parent.usage_with_children.cost_usd;
  expect(withChild).toBeGreaterThan(parent.usage.cost_usd);
  expect((await preview({ job_ids: [parent.id], overrides: { budget_usd: withChild } })).spent_budgets).toMatchObject([
    { account: 'job', unit: 'usd', spent: withChild },
  ]);

  await sluice.ok('PATCH', `/v1/batches/${batch.id}`, { budget_usd: usage.cost_usd + 1e-6 });
  await sluice.ok('PATCH', '/v1/limits', { daily_budget_tokens: 1, daily_budget_usd: 100 });
  expect((await preview({ reasons: ['verify_failed'] })).spent_budgets).toMatchObject([
    { account: 'batch', batch_id: batch.id, unit: 'usd', spent: usage.cost_usd, job_ids: [parent.id] },
    { account: 'day', unit: 'tokens', limit: 1, job_ids: [parent.id] },
  ]);
  expect((await preview({ batch_id: undefined, job_ids: [unpriced.id] })).warnings).toEqual([
    expect.stringContaining('needs the price of "unlisted"'),
  ]);
  expect((await sluice.jobsOf(batch)).map(({ state, errors }) => [state, errors.length])).toEqual([
    ['dead', 1],
    ['dead', 1],
  ]);
});
