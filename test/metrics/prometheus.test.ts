import { expect, test } from 'vitest';
import { DASHBOARDS } from '../../deploy/grafana/dashboards.ts';
import { startReceiver } from '../notify/receiver.ts';
import { startInProcess } from '../support/daemon.ts';
import { makeRepo } from '../support/repo.ts';
import { latch, simulateTasks, write } from '../support/tasks.ts';
import { until } from '../support/until.ts';
import { promtool, requirePrometheus, scrape, startPrometheus } from './support.ts';

const QUERIES = Object.values(DASHBOARDS)
  .flatMap(({ panels }) => panels)
  .flatMap(({ title, targets = [] }) =>
    targets.map(({ expr }) => ({ title, query: expr.replaceAll(/\$__(rate_interval|range)/g, '1h') })),
  );
/** Nothing runs once the provider is parked, and its buckets fill up again. */
const IDLE_BY_NOW = ['Running', 'Running against the cap', 'Calls in flight', 'Buckets drained', 'Parked or paused'];
const queryOf = (title) => QUERIES.find((panel) => panel.title === title).query;

/** A provider and a batch with a 429, a cut stream, a merge conflict, three dead letters and a spent quota. */
async function faultyBatch() {
  const [conflict, quota] = [latch(), latch()];
  const provider = await simulateTasks(
    {
      early: [() => provider.waitForCall('late', 1).then(() => write('list.txt', 'early\n'))],
      late: [write('list.txt', 'late\n'), conflict.holding({ text: 'Done.' }), write('list.txt', 'early\nlate\n')],
      blocked: [{ tools: [['give_up', { reason: 'No way' }]] }],
      parked: [quota.holding(write('parked.txt', 'parked\n'))],
    },
    {
      limits: { requests: 6000, input_tokens: 1_000_000 },
      faults: { early: [[{ status: 429, headers: { 'retry-after': '0' } }], ['cut']], parked: [[], ['quota']] },
    },
  );
  const tasks = ['early', 'late', 'parked', 'blocked', 'blocked', 'blocked'];
  const batch = { repo: makeRepo().path, budget_usd: 50, jobs: tasks.map((task) => ({ prompt: `TASK:${task}` })) };

  async function run(sluice, submitted) {
    const [early, late, parked] = await sluice.jobsOf(submitted);
    await sluice.succeeded(early);
    conflict.open();
    await sluice.succeeded(late);
    await sluice.when(submitted, ({ counts }) => counts.dead === 3);
    quota.open();
    await sluice.when(parked, ({ state, waiting_on }) => state === 'queued' && waiting_on === 'quota');
  }
  return { provider, batch, run };
}

test('a real Prometheus scrapes two API processes through a faulty batch, and every panel and alert has data', async (context) => {
  requirePrometheus(context);
  const { provider, batch, run } = await faultyBatch();
  // The day's spend must not start over in the middle of the test.
  const timezone = new Date().getUTCHours() === 23 ? 'Asia/Shanghai' : 'UTC';
  const settings = {
    workers: 0,
    config: { max_concurrent: 6, timezone, notify: { team: { url_env: 'TEAM' } } },
    provider: { probe_seconds: 3600 },
    env: { TEAM: (await startReceiver(() => [503])).url },
  };
  const sluice = await startInProcess(provider, settings);
  const twin = await startInProcess(provider, { ...settings, redis: sluice.redis });
  const prometheus = await startPrometheus([sluice.url, twin.url]);
  const waitForData = (query) => until(`data from ${query}`, async () => (await prometheus.values(query)).length > 0);

  const untested = new Map((await prometheus.rules()).map(({ name, query }) => [name, query]));
  async function expectAlerts(...names) {
    for (const name of names) {
      await waitForData(untested.get(name));
      expect((await prometheus.values(untested.get(name))).map(Number.isFinite), name).toEqual([true]);
      untested.delete(name);
    }
  }
  const panelsWhere = async (isWrong) => {
    const found = await Promise.all(
      QUERIES.map(async (panel) => ({ ...panel, values: await prometheus.values(panel.query) })),
    );
    return found.filter(({ values }) => isWrong(values));
  };
  const lacksData = (values) => values.length === 0 || !values.every(Number.isFinite);

  const submitted = await sluice.batch(batch);
  await waitForData('count(count_over_time(sluice_workers[1h]) >= 2) == 2');
  await expectAlerts('SluiceNoWorkers', 'SluiceQueueStuck');
  expect(await panelsWhere(lacksData)).toEqual([]);

  await sluice.workerInProcess();
  await run(sluice, submitted);
  const metrics = await scrape(sluice);
  await sluice.ok('PATCH', '/v1/limits', { daily_budget_usd: metrics.sluice_daily_spent_usd / 0.9 });
  await waitForData('count(sluice_daily_budget_usd) == 2');
  await expectAlerts(
    'SluiceDeadLettersGrowing',
    'SluiceProviderParked',
    'SluiceBudgetNearlySpent',
    'SluiceReceiverFailing',
  );

  expect(promtool(['check', 'metrics'], await sluice.ok('GET', '/metrics'))).toEqual({ status: 0, output: '' });
  expect(await panelsWhere(lacksData)).toEqual([]);
  // A query that falls back on 0 has data whatever it asks for, so each must show more than that.
  const atZero = await panelsWhere((values) => !values.some((value) => value > 0));
  expect(atZero.map(({ title }) => title).filter((title) => !IDLE_BY_NOW.includes(title))).toEqual([]);
  expect(await prometheus.values(queryOf('Dead letters'))).toEqual([3]);
  expect(await prometheus.values(queryOf('Parked providers'))).toEqual([1]);
  expect(await prometheus.values(queryOf('Memory'))).toHaveLength(2);
  expect(metrics).toMatchObject({ sluice_landings_total: 2, sluice_conflicts_total: 1, sluice_workers: 1 });

  await Promise.all([sluice.server.stop(), twin.server.stop()]);
  await expectAlerts('SluiceDown');
  expect([...untested.keys()]).toEqual([]);
}, 180_000);
