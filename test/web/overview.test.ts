import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { startReceiver } from '../notify/receiver.ts';
import { startInProcess } from '../support/daemon.ts';
import { latch, simulateTasks } from '../support/tasks.ts';
import { browserTest, signInLink } from './support.ts';

browserTest('the overview says what holds up work, and lets a user end each hold', async (open) => {
  const held = latch();
  const provider = await simulateTasks(
    { held: [held.holding({ text: 'Done' })], others: [{ text: 'Done' }] },
    { faults: { flaky: { 0: ['server_error'] }, parked: { 0: ['quota'] } } },
  );
  const receiver = await startReceiver(() => [503]);
  const sluice = await startInProcess(provider, {
    provider: { probe_seconds: 3600 },
    config: { notify: { chat: { format: 'slack', url_env: 'CHAT', events: ['batch.paused'] } } },
    env: { CHAT: receiver.url },
  });
  const setLimits = (limits) => sluice.ok('PATCH', '/v1/limits', limits);
  const page = await open(signInLink(sluice));
  const attention = page.region('Needs attention');
  await page.shows('Nothing needs you');

  await sluice.ok('POST', '/v1/client-keys', { name: 'editor', budget_usd: 5 });
  await sluice.batch({ jobs: [{ prompt: 'TASK:flaky' }, { prompt: 'TASK:free', model: 'unheard-of' }] });
  await page.shows(/^at least \$0\.\d+$/, page.region('Spent today'));
  await page.shows('Failed 1Throttled 0Served 2', page.getByRole('figure', { name: 'Model calls' }));
  await page.shows(/at least \$.*no price for 1 call/, page.getByRole('figure', { name: 'Spend' }));
  await page.shows('editor', page.region('Use by client keys'));

  await sluice.batch({ jobs: [{ prompt: 'TASK:held' }, { prompt: 'TASK:held' }] });
  await provider.waitForCall('held', 0, 2);
  await setLimits({ max_concurrent: 1 });
  await page.shows('The cap was lowered to 1', page.region('Running'));
  held.open();
  await page.shows('0 of 1 slot', page.region('Running'));

  const parked = await sluice.job({ prompt: 'TASK:parked' });
  await page.shows('main is parked, because its quota has run out', attention);
  expect(await page.getByText('Nothing needs you').count()).toBe(0);
  await page.button('Try now', page.region('Provider: main')).click();
  await sluice.succeeded(parked);
  await page.shows('Nothing needs you');

  // A dialog that stays open must not undo what is changed elsewhere meanwhile.
  await page.button('Change the cap').click();
  await setLimits({ max_concurrent: 7 });
  await page.shows('of 7 slots');
  await page.answer('Save');
  await page.button('Daily budget').click();
  await setLimits({ daily_budget_tokens: 1 });
  await page.shows('Over the budget', page.region('Tokens today'));
  await page.getByLabel('Dollars a day').fill('20');
  await page.answer('Save');
  expect(await sluice.ok('GET', '/v1/limits')).toMatchObject({
    max_concurrent: 7,
    daily_budget_usd: 20,
    daily_budget_tokens: 1,
  });

  const batch = await sluice.batch({ name: 'long-'.repeat(30), jobs: [{ prompt: 'TASK:a' }] });
  await page.shows(/1 job waits for a budget.*budget is 1 tokens?.*Next try in \d/, attention);
  await sluice.ok('PATCH', `/v1/batches/${batch.id}`, { paused: true });
  await page.shows(/is paused.*on request/, attention);
  await page.shows(/Notifications do not reach chat.*503/, attention);
  // The gate needs many throttled calls to learn these, which test/gate covers.
  const limits = await sluice.ok('GET', '/v1/limits');
  const learnt = { learnt_max_in_flight: 6, learnt_window: { seconds: 60, requests: 50, tokens: 40_000 } };
  Object.assign(limits.providers.main.models['test-model'], learnt);
  await page.route('**/v1/limits', (route) => route.fulfill({ json: limits }));
  await page.shows(/at most 6 calls at once.*about 50 calls or 40K tokens every 1m/, page.region('Provider: main'));
  await page.fitsPhone();
  await page.link('Open the batch').click();
  await page.button('Resume').waitFor();
});

browserTest('the first-run hint names the model’s variable as well as the key’s', async (open) => {
  const sluice = await startInProcess(await simulateTasks({}), { workers: 0, start: false });
  writeFileSync(join(sluice.home, 'sluice.toml'), '');
  await sluice.start();
  const page = await open(signInLink(sluice));
  await page.shows(/ANTHROPIC_API_KEY.*SLUICE_MODEL/, page.region('Providers'));
  expect(await page.getByText('Nothing needs you').count()).toBe(0);
});
