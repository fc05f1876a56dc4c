import { parse } from 'csv-parse/sync';
import { expect, test } from 'vitest';
import { reportSchema } from '../../src/jobs/report.ts';
import { BatchTotals } from '../../src/reports/batch-totals.ts';
import { assessConcurrency } from '../../src/reports/concurrency.ts';
import { use } from '../../src/simulator/script.ts';
import { prompts, startApi } from '../api/support.ts';
import { terminal } from '../cli/support.ts';
import { PRICES, startInProcess } from '../support/daemon.ts';
import { makeRepo } from '../support/repo.ts';
import { latch, simulateTasks, write } from '../support/tasks.ts';
import { until } from '../support/until.ts';

const SPECIAL = '=SUM(1,2) "quoted"\r\n中文; @x';

function expectToAddUp(rows, usage) {
  for (const [field, total] of Object.entries(usage))
    expect(
      rows.reduce((sum, row) => sum + Number((row.usage ?? row)[field]), 0),
      field,
    ).toBeCloseTo(total, 9);
}

test('a report and the results add up to the batch, through subagents, a conflict and a cut call', async () => {
  const late = latch();
  const scripts = {
    early: [write('list.txt', 'early\n')],
    late: [write('list.txt', 'late\n'), late.holding({ text: 'Done.' }), write('list.txt', 'early\nlate\n')],
    parent: [use('task', { prompt: 'TASK:child', agent: 'explore' }), { text: SPECIAL }],
    stuck: [use('give_up', { reason: '-1' })],
  };
  const provider = await simulateTasks(scripts, { faults: { child: { 0: ['cut'] } } });
  const models = { 'test-model': PRICES, 'maker/small': PRICES };
  const sluice = await startInProcess(provider, { config: { max_spawn_depth: 1 }, provider: { models } });
  const job = (key, more) => ({ key, prompt: `TASK:${key}`, ...more });
  const { id } = await sluice.batch({
    repo: makeRepo({ 'list.txt': 'start\n' }).path,
    final_verify: 'true',
    jobs: [job('late'), job('parent'), job('stuck', { model: 'maker/small', metadata: { agent: '\ud83d' } })],
  });
  await provider.waitForCall('late', 1);
  await sluice.ok('POST', `/v1/batches/${id}/jobs`, { jobs: [job('early', { verify: 'true' })] });
  await until('early to land', async () => (await sluice.jobsOf({ id })).at(-1).state === 'succeeded');
  late.open();
  const { usage } = await sluice.ended({ id });

  const report = reportSchema.parse(await sluice.ok('GET', `/v1/batches/${id}/report?top=3`));
  expect(report).toMatchObject({ usage, subagents: 1, turns_paid_twice: 1, landings: 2, conflict_rate: 1 / 3 });
  expect(report.retries).toEqual({ merge_conflict: 1 });
  expect(report.by_model.map(({ model }) => model)).toEqual(['test-model', 'maker/small']);
  expect(report.by_agent).toMatchObject([
    { agent: 'general-purpose', jobs: 4 },
    { agent: 'explore', jobs: 1 },
  ]);
  for (const rows of [report.by_model, report.by_agent, [...report.by_job, report.other_jobs]])
    expectToAddUp(rows, usage);
  for (const activity of ['model', 'tools', 'setup', 'verify', 'landing', 'final_verify', 'subagents', 'backoff'])
    expect(report.time_seconds[activity], activity).toBeGreaterThan(0);

  const { run } = terminal(sluice);
  const [text, csv, jsonl, negotiated] = await Promise.all([
    run('report', id),
    run('report', id, '--format', 'csv'),
    run('report', id, '--format', 'jsonl'),
    sluice.request('GET', `/v1/batches/${id}/results`, undefined, { accept: 'application/json;q=0.5, text/csv' }),
  ]);
  expect(text.stdout).toMatch(/1 after merge_conflict.*33.3% \(1 conflict, 2 landings\).*main\/maker\/small/s);
  expect(text.stdout).toContain(report.concurrency.verdict);
  const cells = parse(csv.stdout, { bom: true, columns: true });
  expect(cells).toMatchObject([
    { files: 'list.txt' },
    { text: `'${SPECIAL}` },
    { error_message: "'-1" },
    { key: 'early' },
  ]);
  expect(`\ufeff${negotiated.body}`).toBe(csv.stdout);
  const rows = jsonl.stdout
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line));
  expect(rows[1].result.text).toBe(SPECIAL);
  expectToAddUp(cells, usage);
  expectToAddUp(rows, usage);
});

test('a report reads every page, and counts unfinished waits and workers that died', async () => {
  const api = await startApi();
  const { id } = await api.post('/v1/batches', { jobs: prompts(600) });
  await api.store.batches.processPending(id);
  const path = `/v1/batches/${id}/report`;

  const report = await api.get(path);
  expect(new Set(report.by_job.map((job) => job.id)).size).toBe(600);
  expect(report).toMatchObject({ cache_hit_rate: null, conflict_rate: null, concurrency: { more_would_help: null } });
  await until('the wait to grow', async () => (await api.get(path)).time_seconds.slots > report.time_seconds.slots);

  const claim = { id: report.by_job[0].id, fence: 1 };
  await api.store.attempts.claim(claim, { id: 'doomed', leaseMs: 60_000 });
  await api.store.attempts.rescue(claim);
  expect((await api.get(path)).retries).toEqual({ worker_died: 1 });
  expect((await api.request('GET', '/v1/batches/batch_0/report')).status).toBe(404);
});

/** Forty jobs of ten seconds, four at a time. */
const RUNS = Array.from({ length: 40 }, (_, i) => {
  const start = Math.floor(i / 4) * 10_000;
  return { spans: [[start, start + 10_000]], runningMs: 10_000 };
});

test.each([
  ['a long queue', { slots: 1800 }, true, 'Raise max_concurrent from 4'],
  ['a queue behind a rate limit', { slots: 1800, model: 200, rate_limits: 200 }, false, '50% of their time held'],
  ['no queue', { slots: 5 }, false, 'hardly waited'],
  ['overlapping scopes', { slots: 5, scopes: 1800 }, false, 'overlapping scopes'],
  ['slow landings', { slots: 1800, model: 100, landing: 300 }, false, 'landing'],
  ['a straggler', { slots: 1800 }, false, 'one job alone', { runs: [...RUNS, { spans: [[0, 1e6]], runningMs: 1e6 }] }],
  [
    'a pause in the middle',
    { slots: 1800 },
    true,
    'Raise max_concurrent from 4',
    {
      runs: RUNS.map(({ spans: [[from, to]], runningMs }) => ({
        spans: [[from < 50_000 ? from : from + 1e6, to < 50_000 ? to : to + 1e6]],
        runningMs,
      })),
      pauses: [[50_000, 1_050_000]],
    },
  ],
  ['slots that other batches used', { slots: 1800 }, null, 'only 4 of 20', { cap: 20 }],
])(
  'the concurrency advice, given %s',
  (_, seconds, more_would_help, message, { runs = RUNS, cap = 4, pauses } = {}) => {
    const { ms } = new BatchTotals();
    for (const [activity, time] of Object.entries({ model: 400, ...seconds })) ms[activity] = time * 1000;
    expect(assessConcurrency({ ms, runs }, cap, pauses)).toMatchObject({
      more_would_help,
      verdict: expect.stringContaining(message),
    });
  },
);
