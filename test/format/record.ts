// Records test/fixtures/format-N.jsonl from a real daemon that is killed while it works. It never replaces a fixture.
//
//   faketime -m -f -700d npx vitest run --config test/format/vitest.config.ts
//
// libfaketime dates the fixture in the past, so that every wait in it has ended on any machine's clock.
import { writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { JOB_STATES, WAITS } from '../../src/jobs/states.ts';
import { FORMAT_VERSION } from '../../src/store/redis-config.ts';
import { startRedis, startStore } from '../support/redis.ts';
import { makeRepo } from '../support/repo.ts';
import { latch, simulateTasks } from '../support/tasks.ts';
import { dump } from './dump.ts';
import { configure, fixturePath, KEYED_REQUEST, REPO, SCRIPTS, viewOf } from './setup.ts';

const DAY_TOKENS = 900_000;
const clock = Object.fromEntries(Object.entries(process.env).filter(([name]) => /^(LD_PRELOAD|FAKETIME)/.test(name)));

const job = (name, more) => ({ key: name, prompt: `TASK:${name}`, agent: 'brief', ...more });
const withAllTools = (name, more) => job(name, { agent: 'general-purpose', ...more });

test(`record format ${FORMAT_VERSION}`, async () => {
  const simulator = await simulateTasks(
    { ...SCRIPTS, 'slow-child': [...SCRIPTS.others, latch().holding({})] },
    {
      faults: { quota: { 1: ['quota'] }, provider: { 1: [{ status: 401 }] } },
      countTokens: (text) => (text.includes('TASK:costly') ? DAY_TOKENS : Math.ceil(text.length / 4)),
      contextTokens: 2 * DAY_TOKENS,
    },
  );
  const repo = makeRepo();
  const redis = await startRedis([], clock);
  const sluice = await configure(simulator, repo.path, redis, { ...clock, HOLD_SECONDS: '600' });
  await sluice.start();
  await bringAboutEveryState(sluice, simulator);
  process.kill(-sluice.server.pid, 'SIGKILL');
  await sluice.server.result();

  const commands = await dump(redis.client);
  const view = await viewOf((await startStore({ redis })).store);
  expect(new Set(view.jobs.map(({ state }) => state))).toEqual(new Set(JOB_STATES));
  // A wait for a repository is stored as a backoff is, and would need a remote that goes away.
  const waits = WAITS.filter((wait) => wait !== 'repository');
  expect(new Set(view.jobs.map(({ waiting_on }) => waiting_on))).toEqual(new Set([null, ...waits]));

  const lines = [{ git: repo.git('fast-export', '--all'), view }, ...commands];
  const text = lines.map((line) => `${JSON.stringify(line)}\n`).join('');
  expect(text).not.toContain('sluice-test-');
  writeFileSync(fixturePath(FORMAT_VERSION), text, { flag: 'wx' });
});

async function bringAboutEveryState(sluice, simulator) {
  const waiting = async (wait, fields) =>
    sluice.when(await sluice.job(job(wait, fields)), ({ waiting_on }) => waiting_on === wait);
  const inAnHour = new Date(Date.now() + 3_600_000).toISOString();
  await sluice.ok('PATCH', '/v1/limits', {
    max_concurrent: 20,
    daily_budget_tokens: DAY_TOKENS,
    providers: { slow: { requests_per_minute: 1 } },
  });
  await sluice.ok('PUT', '/v1/schedules/night', { cron: '0 3 * * *', retry: { reasons: ['timeout'] } });

  const batch = await sluice.batch({
    name: 'migration',
    repo: REPO,
    branch: 'sluice/migration',
    budget_usd: 10,
    final_verify: 'test -f landed.txt',
    jobs: [
      job('landed'),
      withAllTools('midway', { scope: ['midway.txt'], depends_on: ['landed'] }),
      withAllTools('scope', { scope: ['midway.txt'] }),
      withAllTools('parent', { depends_on: ['landed'] }),
      withAllTools('dead'),
      job('dependency', { depends_on: ['dead'] }),
      job('stage', { stage: 1 }),
    ],
  });
  await sluice.when(batch, ({ counts, waiting: on }) => counts.dead === 1 && on.children === 1);
  const [, midway, , parent] = await sluice.jobsOf(batch);
  await sluice.when(midway, ({ turns }) => turns === 2);
  await sluice.succeeded((await sluice.ok('GET', `/v1/jobs?parent_id=${parent.id}`)).items[0]);
  await simulator.waitForCall('slow-child', 1);

  await sluice.succeeded((await sluice.request(...KEYED_REQUEST)).body);
  for (const end of ['cancel', 'skip'])
    await sluice.ok('POST', `/v1/jobs/${(await sluice.job(job(end, { run_at: inAnHour }))).id}/${end}`);
  await waiting('schedule', { run_at: inAnHour });
  await waiting('backoff', { setup: 'test -z "$HOLD_SECONDS"', backoff_seconds: 600 });
  await waiting('quota', { provider: 'spent' });
  await waiting('provider', { provider: 'locked' });
  await waiting('rate_limit', { provider: 'slow' });
  await sluice.when(await sluice.batch({ canary: 1, jobs: [job('canary'), job('paused')] }), ({ paused }) => paused);

  // This job has its own model, so that the gate's reaction to it does not affect the other jobs.
  await sluice.succeeded(await sluice.job(job('costly', { model: 'another-model' })));
  await waiting('budget');
  await sluice.ok('PATCH', `/v1/batches/${batch.id}`, { max_concurrent: 2 });
  await sluice.ok('POST', `/v1/batches/${batch.id}/jobs`, { jobs: [job('slot')] });
}
