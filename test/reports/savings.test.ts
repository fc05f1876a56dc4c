import { expect, test } from 'vitest';
import { describeJob } from '../../src/cli/format/describe-job.ts';
import { describeReport } from '../../src/cli/format/describe-report.ts';
import { savingRows } from '../../src/client/batch-wording.ts';
import { modelMetadata } from '../../src/gate/prices.ts';
import { savingsOf } from '../../src/gate/savings.ts';
import { reportSchema } from '../../src/jobs/report.ts';
import { savingsFrom } from '../../src/reports/savings.ts';
import { use } from '../../src/simulator/script.ts';
import { numbersFor } from '../../src/store/views/report.ts';
import { SAVINGS_FIELDS } from '../../src/store/views/savings.ts';
import { scrape } from '../metrics/support.ts';
import { PRICES, startInProcess } from '../support/daemon.ts';
import { makeRepo } from '../support/repo.ts';
import { simulateTasks, write } from '../support/tasks.ts';

const LARGE = Object.fromEntries(Object.entries(PRICES).map(([name, usd]) => [name, 5 * usd]));
const MODELS = {
  small: PRICES,
  large: LARGE,
  'no-cache-price': { input_usd_per_million: 3, output_usd_per_million: 15 },
};

const sum = (items, of) => items.reduce((total, item) => total + of(item), 0);
const usd = (tokens, prices) =>
  sum(
    ['input', 'cache_read', 'cache_write', 'output'],
    (type) => tokens[`${type}_tokens`] * prices[`${type}_usd_per_million`],
  ) / 1e6;
const atInputPrice = (prices) => ({
  ...prices,
  cache_read_usd_per_million: prices.input_usd_per_million,
  cache_write_usd_per_million: prices.input_usd_per_million,
});

test.each([
  ['cache reads save', 'small', undefined, [1000, 0], { caching: { tokens: 1000, nano_usd: 2_700_000 } }],
  ['a cache write costs', 'small', undefined, [0, 1000], { caching: { tokens: 1000, nano_usd: -750_000 } }],
  ['an unknown cache price', 'no-cache-price', undefined, [1000, 0], {}],
  ['a cheaper model', 'small', 'large', [0, 0], { escalation: { baseline_nano_usd: 900_000, nano_usd: 720_000 } }],
  ['a dearer model', 'large', 'small', [0, 0], { escalation: { baseline_nano_usd: 180_000, nano_usd: -720_000 } }],
  ['an unpriced last model', 'small', 'unknown', [0, 0], { escalation: {} }],
  ['an unpriced model', 'unknown', 'large', [1000, 0], { escalation: {} }],
])('what one call saved: %s', (_name, own, baseline, [cache_read_tokens, cache_write_tokens], expected) => {
  const metadataOf = (model) =>
    model && modelMetadata({ api: 'anthropic', base_url: 'http://127.0.0.1', models: MODELS }, model);
  const tokens = { input_tokens: 10, output_tokens: 10, cache_read_tokens, cache_write_tokens };
  expect(savingsOf({ own: metadataOf(own), baseline: metadataOf(baseline) }, tokens)).toEqual(expected);
});

test.each([
  ['nothing was used', {}, [0, 0, 0]],
  ['a call has no price', { unpriced_calls: 1 }, [null, null, null]],
  ['an older release made some calls', { cache_read_tokens: 9, caching_priced_tokens: 5 }, [null, 0, 0]],
  ['transforms did every job', { transform_jobs: 3 }, [0, null, 0]],
  ['the last model has no price', { escalation_unpriced_calls: 1 }, [0, 0, null]],
])('a saving is null where it is unknown: %s', (_name, sums, expected) => {
  const savings = savingsFrom({ ...numbersFor(SAVINGS_FIELDS, () => 0), ...sums }, 0);
  expect(Object.values(savings).map((saving) => saving.usd)).toEqual(expected);
});

test('what caching saved on priced calls is shown, although another call has no price', () => {
  const sums = { unpriced_calls: 1, caching_priced_tokens: 5, caching_saved_nano_usd: 2e9 };
  const savings = savingsFrom({ ...numbersFor(SAVINGS_FIELDS, () => 0), ...sums }, 0);
  expect(savingRows(savings)).toEqual([['caching', '$2.00', expect.stringContaining('leaves out calls')]]);
});

test('the report and the metrics agree with the provider’s own record of a batch that uses every saving', async () => {
  const edit = (call) => (call.turn === 0 ? write(`${call.task}.txt`, call.model) : { text: 'Done.' });
  const isReview = (call) => call.tools.includes('submit_review');
  const provider = await simulateTasks({
    others: (call) => (isReview(call) ? use('submit_review', { approved: true, reason: 'Fine.' }) : edit(call)),
  });
  const sluice = await startInProcess(provider, { provider: { models: MODELS } });
  const job = (key, more) => ({ key, prompt: `TASK:${key}`, scope: [`${key}.txt`], ...more });
  const escalate = [{ model: 'large' }];
  const batch = await sluice.succeeded(
    await sluice.batch({
      repo: makeRepo().path,
      defaults: { model: 'small' },
      jobs: [
        job('first', { transform: 'echo x > first.txt' }),
        job('second', { transform: 'echo x > second.txt', review: true }),
        job('easy', { escalate }),
        job('hard', { escalate, verify: 'grep -q large hard.txt' }),
      ],
    }),
  );

  const paid = ({ tokens, model }) => usd(tokens, MODELS[model]);
  const [review, easy, hard] = ['second', 'easy', 'hard'].map(provider.callsOf);
  const caching = sum(provider.calls, (call) => usd(call.tokens, atInputPrice(MODELS[call.model])) - paid(call));
  const transform = 2 * (sum([...easy, ...hard], paid) / 2) - sum(review, paid);
  const escalation =
    sum(easy, (call) => usd(call.tokens, LARGE) - paid(call)) -
    sum(hard, (call) => (call.model === 'small' ? paid(call) : 0));
  const near = (value) => expect.closeTo(value, 7);

  const report = reportSchema.parse(await sluice.ok('GET', `/v1/batches/${batch.id}/report`));
  expect(report.savings).toEqual({
    caching: { usd: near(caching), is_estimate: false },
    transform: { usd: near(transform), is_estimate: true, jobs: 2 },
    escalation: { usd: near(escalation), is_estimate: true, escalated_jobs: 1 },
  });
  expect(report).toMatchObject({
    result_counts: { clean: 4 },
    review_usage: { cost_usd: near(sum(review, paid)) },
    caught: { verify: { failures: 1, fixed: 1 } },
  });
  expect(report.time_seconds.transform).toBeGreaterThan(0);
  expect(describeReport(report).join('\n')).toMatch(
    /Spent on review +\$.*caching +-?\$\S+ +measured.*transform +\$\S+ +an estimate.*escalate +-?\$\S+ +an estimate/s,
  );

  expect(describeJob((await sluice.jobsOf(batch)).at(-1)).join('\n')).toContain(
    'on small, and then escalated to main/large',
  );

  expect(await scrape(sluice)).toMatchObject({
    'sluice_saved_usd{by="caching",basis="measured"}': near(caching),
    'sluice_saved_usd{by="transform",basis="estimated"}': near(transform),
    'sluice_saved_usd{by="escalation",basis="estimated"}': near(escalation),
    'sluice_cache_hit_ratio{provider="main",model="small"}': near(
      report.by_model.find(({ model }) => model === 'small').cache_hit_rate,
    ),
    sluice_review_cost_usd_total: near(sum(review, paid)),
    sluice_transformed_jobs_total: 2,
    sluice_escalations_total: 1,
  });
});
