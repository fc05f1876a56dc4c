import { renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { DASHBOARDS } from '../../deploy/grafana/dashboards.ts';
import { use } from '../../src/simulator/script.ts';
import { createKey } from '../client-keys/support.ts';
import { startReceiver } from '../notify/receiver.ts';
import { startInProcess } from '../support/daemon.ts';
import { makeRepo } from '../support/repo.ts';
import { latch, simulateTasks, write } from '../support/tasks.ts';
import { tempDir } from '../support/temp.ts';
import { until } from '../support/until.ts';
import { promtool, requirePrometheus, scrape, startPrometheus } from './support.ts';

const QUERIES = Object.values(DASHBOARDS)
  .flatMap(({ panels }) => panels)
  .flatMap(({ title, targets = [] }) =>
    targets.map(({ expr }) => ({ title, query: expr.replaceAll(/\$__(rate_interval|range)/g, '1h') })),
  );
/** Nothing runs once the provider is parked, and its buckets fill up again. */
const IDLE_BY_NOW = ['Running', 'Running against the cap', 'Calls in flight', 'Buckets drained', 'Parked or paused'];
/** These show only while the gate slows a model down. scrape.test.ts has the pace. */
const LEARNT = ['Learnt pace', 'Calls at once against the learnt cap'];
const queryOf = (title) => QUERIES.find((panel) => panel.title === title).query;

/** A provider and a batch with a 429, a cut stream, a merge conflict, three dead letters and a spent quota. */
async function faultyBatch() {
  const [conflict, quota] = [latch(), latch()];
  const provider = await simulateTasks(
    {
      early: [() => provider.waitForCall('late', 1).then(() => write('list.txt', 'early\n'))],
      late: [write('list.txt', 'late\n'), conflict.holding({ text: 'Done.' }), write('list.txt', 'early\nlate\n')],
      blocked: [{ tools: [['give_up', { reason: 'No way' }]] }],
      escalated: [write('escalated.txt', 'x\n'), { text: 'Done.' }, write('fixed.txt', 'x\n')],
      reviewed: [use('submit_review', { approved: true, reason: 'Fine.' })],
      private: [{ text: 'Hello' }],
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

/** Takes a batch with a flag, a transform, a review and an escalation through a sync and a failed publication. */
async function reviewAndPublish(sluice) {
  const repo = makeRepo({ 'a.test.js': "test('a', () => expect(1).toBe(1));\n" });
  const jobs = [
    { prompt: 'TASK:reviewed', transform: 'rm a.test.js', review: true },
    { prompt: 'TASK:escalated', verify: 'test -e fixed.txt', escalate: [{ model: 'unpriced' }] },
  ];
  const batch = await sluice.succeeded(await sluice.batch({ repo: repo.path, jobs }));
  repo.commit({ 'later.txt': 'later\n' });
  await sluice.ok('POST', `/v1/batches/${batch.id}/sync`, {});
  await sluice.when(batch, ({ state, sync }) => state === 'succeeded' && sync.state === 'done');

  const remote = makeRepo();
  writeFileSync(join(remote.path, '.git/hooks/pre-receive'), '#!/bin/sh\nexit 1\n', { mode: 0o755 });
  await sluice.ok('POST', `/v1/batches/${batch.id}/publish`, { remote: remote.path });
  await sluice.when(batch, ({ publication }) => publication.state === 'failed');
}

/** Leaves one job waiting for a repository that has gone, and one batch paused after its canary. */
async function stopWork(sluice) {
  const canary = await sluice.batch({ canary: 1, jobs: [{ prompt: 'TASK:private' }, { prompt: 'TASK:private' }] });
  await sluice.when(canary, ({ paused }) => paused);

  const { path } = makeRepo();
  await sluice.ok('PATCH', '/v1/limits', { paused: true });
  const job = await sluice.job({ prompt: 'TASK:private', repo: path, setup: 'true' });
  renameSync(path, join(tempDir(), 'away'));
  await sluice.ok('PATCH', '/v1/limits', { paused: false });
  await sluice.when(job, ({ waiting_on }) => waiting_on === 'repository');
  return canary;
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

  // A client's series begin with its first call, and a rate needs a second one after a scrape.
  const client = await createKey(sluice);
  await (await client.ask()).text();
  await waitForData('count(sluice_client_calls_total) == 2');
  await (await client.ask()).text();

  await sluice.workerInProcess();
  await reviewAndPublish(sluice);
  const canary = await stopWork(sluice);
  await run(sluice, submitted);
  const metrics = await scrape(sluice);
  await sluice.ok('PATCH', '/v1/limits', { daily_budget_usd: metrics.sluice_daily_spent_usd / 0.9 });
  await waitForData('count(sluice_daily_budget_usd) == 2');
  await expectAlerts(
    'SluiceDeadLettersGrowing',
    'SluiceProviderParked',
    'SluiceBudgetNearlySpent',
    'SluiceReceiverFailing',
    'SluiceBatchStopped',
    'SluiceJobsFlagged',
    'SluiceRepositoryUnreachable',
    'SluicePublicationFailed',
    'SluiceCallsUnpriced',
  );

  expect(promtool(['check', 'metrics'], await sluice.ok('GET', '/metrics'))).toEqual({ status: 0, output: '' });
  expect(await panelsWhere(lacksData)).toEqual([]);
  // A query that falls back on 0 has data whatever it asks for, so each must show more than that.
  const atZero = await panelsWhere((values) => !values.some((value) => value > 0));
  expect(atZero.map(({ title }) => title).filter((title) => ![...IDLE_BY_NOW, ...LEARNT].includes(title))).toEqual([]);
  expect(await prometheus.values(queryOf('Dead letters'))).toEqual([3]);
  expect(await prometheus.values(queryOf('Parked providers'))).toEqual([1]);
  expect(await prometheus.values(queryOf('Memory'))).toHaveLength(2);
  expect(metrics).toMatchObject({ sluice_landings_total: 4, sluice_conflicts_total: 1, sluice_workers: 1 });
  await sluice.ok('POST', `/v1/batches/${canary.id}/cancel`);
  expect(await scrape(sluice)).toMatchObject({ 'sluice_batches_stopped{cause="canary"}': 0 });

  await Promise.all([sluice.server.stop(), twin.server.stop()]);
  await expectAlerts('SluiceDown');
  expect([...untested.keys()]).toEqual([]);
}, 180_000);
