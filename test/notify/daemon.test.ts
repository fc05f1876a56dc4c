import { expect, test } from 'vitest';
import { startInProcess } from '../support/daemon.ts';
import { simulateTasks } from '../support/tasks.ts';
import { until } from '../support/until.ts';
import { SECRET, startReceiver } from './receiver.ts';

test('a night’s events say what to do, and a dead receiver shows in the metrics and in doctor', async () => {
  const [team, dead] = await Promise.all([startReceiver(), startReceiver(() => [404, 'no_service'])]);
  const provider = await simulateTasks({ others: () => ({ text: 'Done.' }) }, { faults: { a: { 0: ['quota'] } } });
  const sluice = await startInProcess(provider, {
    provider: { probe_seconds: 0.2 },
    config: {
      notify: { team: { url_env: 'TEAM', secret_env: 'TEAM_SECRET' }, chat: { format: 'slack', url_env: 'CHAT' } },
    },
    env: { TEAM: team.url, TEAM_SECRET: SECRET, CHAT: `${dead.url}/services/a-made-up-token` },
  });

  const done = await sluice.succeeded(await sluice.batch({ name: 'Kotlin', jobs: [{ prompt: 'TASK:a' }] }));
  const poor = await sluice.batch({ budget_tokens: 10, jobs: [{ prompt: 'TASK:b' }, { prompt: 'TASK:c' }] });
  await until('five messages', () => team.requests.length === 5);
  const said = (type, title, text) => ({ type, title, text: expect.stringMatching(text) });
  expect(team.bodies()).toMatchObject([
    said('provider.parked', 'Provider main has run out of quota', /`sluice resume`.*\nIts jobs wait/),
    said('provider.resumed', 'Provider main has resumed', /nothing to do/),
    said('batch.succeeded', `Batch Kotlin (${done.id}) succeeded`, /^Jobs: 1 succeeded\n.*Spent: \$.*sluice status/s),
    {
      ...said('budget.exhausted', `Batch ${poor.id} has run out of budget`, `sluice retry ${poor.id} --budget-tokens`),
      batch_id: poor.id,
      data: { account: 'batch', unit: 'tokens', limit: 10, spent: 0 },
    },
    said('batch.incomplete', `Batch ${poor.id} is incomplete`, /Jobs: 2 dead\n.*Last error: budget_exceeded/s),
  ]);

  const { items } = await sluice.ok('GET', '/v1/receivers');
  expect(items[1]).toMatchObject({ name: 'chat', pending: 5, failure: { message: 'HTTP 404: no_service' } });
  const metrics = await sluice.ok('GET', '/metrics');
  expect(metrics).toContain('sluice_receiver_failing{receiver="chat"} 1');
  expect(metrics).toContain('sluice_receiver_failing{receiver="team"} 0');
  expect(metrics).toContain('sluice_notifications_pending{receiver="chat"} 5');

  const { code, stdout } = await sluice.command(['doctor', '--notify']).result();
  expect(code).toBe(1);
  expect(stdout).toMatch(/ok +notify team +It took a test message/);
  expect(stdout).toMatch(/FAIL +notify chat +The test message failed\. HTTP 404: no_service/);
  expect(stdout).toMatch(/warn +notify chat +Its messages have failed since .*\n +It has 5 events waiting/);
  expect(team.bodies().at(-1).type).toBe('test');
  expect(stdout + metrics + JSON.stringify(items) + sluice.server.stderr()).not.toContain('a-made-up-token');
});
