import { expect } from 'vitest';
import { startReceiver } from '../notify/receiver.ts';
import { startInProcess } from '../support/daemon.ts';
import { makeRepo } from '../support/repo.ts';
import { simulateTasks, write } from '../support/tasks.ts';
import { browserTest, LONG_TIMEOUT, signInLink } from './support.ts';

const LONG_KEY = `src/main/kotlin/com/example/${'LedgerReconciliation'.repeat(5)}.kt`;
const OUTPUT = 'Compiling 3 files\nledger.ts(4,2): error TS2304: Cannot find name "Money".\n1 error';

const rowsOf = (page) => page.locator('tbody tr .name').evaluateAll((names) => names.map(({ title }) => title));
const expectRows = (page, names) => expect.poll(() => rowsOf(page), LONG_TIMEOUT).toEqual(names);

browserTest('finding jobs, reading why they died, and retrying them past a spent budget', async (open) => {
  const provider = await simulateTasks({
    quiet: [write('quiet.ts', '// @ts-ignore\nlet a;\n'), { text: 'Done.' }],
    others: () => ({ text: 'Done.' }),
  });
  const sluice = await startInProcess(provider, { config: { defaults: { max_attempts: 1 } } });
  const repo = makeRepo({ 'a.txt': 'a' });
  const port = await sluice.batch({ name: 'Port', repo: repo.path, jobs: [{ key: 'quiet', prompt: 'TASK:quiet' }] });
  const broken = await sluice.batch({
    name: 'Broken',
    jobs: [{ key: LONG_KEY, prompt: 'Fix', env: { OUTPUT }, verify: 'echo "$OUTPUT"; exit 1' }],
  });
  const poor = await sluice.batch({
    name: 'Poor',
    budget_usd: 0.0001,
    jobs: [
      { key: 'shared', prompt: 'Count' },
      { key: 'own', prompt: 'Count', budget_tokens: 10 },
    ],
  });
  await Promise.all([port, broken, poor].map(sluice.ended));
  const page = await open(signInLink(sluice).replace('/#', '/jobs#'));
  const search = page.getByRole('searchbox');

  await expectRows(page, ['own', 'shared', LONG_KEY, 'quiet']);
  await page.shows('Suppressions added', page.getByRole('row', { name: /quiet.*Port/ }));
  await page.fitsPhone();
  await page.getByLabel('Flag', { exact: true }).selectOption('Any flag');
  await expectRows(page, ['quiet']);
  await search.fill('ts2304');
  await page.shows('Nothing matches these filters');
  await page.link('Show all jobs').click();
  await expect.poll(() => search.inputValue(), LONG_TIMEOUT).toBe('');
  await page.getByLabel('Batch', { exact: true }).selectOption('Poor');
  await search.fill('OWN');
  await expectRows(page, ['own']);
  expect(new URL(page.url()).search).toBe(`?batch_id=${poor.id}&q=OWN`);

  // The search's first pages are made empty, as they are in a large store. Its last waits for the test.
  const held = [];
  await page.route(/v1.jobs.*q=ts2304/, async (route) => {
    if (held.push(route) > 2) return;
    const { next_cursor } = await sluice.ok('GET', `/v1/jobs?order=newest&limit=${held.length}`);
    await route.fulfill({ json: { items: [], next_cursor } });
  });
  await page.goto(`${sluice.url}/jobs?q=ts2304`);
  await expect.poll(() => held.length, LONG_TIMEOUT).toBe(3);
  await page.shows('Searching older jobs');
  expect(await page.getByText('Nothing matches').count()).toBe(0);
  await held[2].continue();
  await expectRows(page, [LONG_KEY]);
  expect(await search.inputValue()).toBe('ts2304');

  await page.goto(`${sluice.url}/dead-letters?reason=timeout`);
  await page.shows('Nothing matches these filters');
  await page.link('Show all dead letters').click();
  const row = page.getByRole('row', { name: /LedgerReconciliation.*Broken/ });
  await row.locator('summary', { hasText: 'Verify failed ledger.ts(4,2): error TS2304' }).click();
  await page.shows('Compiling 3 files', row);
  await page.fitsPhone();
  await page.goto(`${sluice.url}/dead-letters?cursor=${Buffer.from('at:999999999999999').toString('base64url')}`);
  await page.shows('Nothing on this page');

  await page.goto(`${sluice.url}/batches/${poor.id}`);
  await page.button('Retry dead jobs').click();
  await page.shows('The budget of “Poor” cannot pay for another call');
  await page.button('Retry', page.getByRole('dialog')).click();
  await page.shows('Enter a higher budget', page.getByRole('alert'));
  await page.fitsPhone();
  await page.getByLabel('New budget for the batch, in dollars').fill('5');
  await page.answer('Retry');
  await page.shows('Retried 1 job, and left 1 job with a spent budget');

  // The batch's budget is now enough, so only the job's own is offered.
  await page.goto(`${sluice.url}/dead-letters?batch_id=${poor.id}`);
  await page.button('Retry', page.getByRole('row', { name: 'own' })).click();
  await page.getByLabel('New budget for each job, in tokens').fill('1000000');
  expect(await page.getByRole('dialog').getByRole('spinbutton').count()).toBe(1);
  await page.answer('Retry');
  await sluice.when(poor, ({ state }) => state === 'succeeded');
  expect((await sluice.get(poor)).budget_usd).toBe(5);
  expect((await sluice.jobsOf(poor)).map((job) => [job.budget_tokens, job.errors.length])).toEqual([
    [undefined, 1],
    [1_000_000, 1],
  ]);
  await page.shows('Nothing matches these filters');
});

browserTest('a client key is shown once and works until it is deleted; a failing receiver says why', async (open) => {
  const gone = await startReceiver(({ url }) => [404, `no_service at ${url.pathname}`]);
  const sluice = await startInProcess(await simulateTasks({ others: () => ({ text: 'Hello.' }) }), {
    workers: 0,
    config: { notify: { chat: { format: 'slack', url_env: 'CHAT_URL' } } },
    env: { CHAT_URL: `${gone.url}/services/a-made-up-token` },
  });
  const page = await open(signInLink(sluice).replace('/#', '/client-keys#'));
  await page.context().grantPermissions(['clipboard-read', 'clipboard-write'], { origin: sluice.url });

  await page.shows('No client keys');
  await page.button('Create a key').click();
  await page.getByLabel('Name, as reports').fill('laptop');
  await page.getByLabel('Budget').fill('2');
  await page.answer('Create');
  await page.button('Copy the variables for Anthropic').click();
  await page.shows('Copied');
  const copied = await page.evaluate(() => navigator.clipboard.readText());
  const [, baseUrl, key] = /BASE_URL=(\S+)\n.*API_KEY=(\S+)/.exec(copied);
  const callModel = () =>
    fetch(`${baseUrl}/v1/messages`, {
      method: 'POST',
      headers: { 'x-api-key': key, 'anthropic-version': '2023-06-01', 'content-type': 'application/json' },
      body: JSON.stringify({ model: 'test-model', max_tokens: 100, messages: [{ role: 'user', content: 'Hi' }] }),
    });
  expect((await (await callModel()).json()).content).toEqual([{ type: 'text', text: 'Hello.' }]);
  await page.shows(/\$0\.\d{4} of \$2\.00/, page.getByRole('row', { name: 'laptop' }));
  await page.fitsPhone();

  await page.reload();
  await page.button('Delete').click();
  expect(await page.content()).not.toContain(key);
  await page.answer('Delete');
  await page.shows('No client keys');
  expect((await callModel()).status).toBe(401);

  const { id } = await sluice.batch({ jobs: [{ prompt: 'Wait' }] });
  await sluice.ok('POST', `/v1/batches/${id}/cancel`);
  await page.goto(`${sluice.url}/notifications`);
  for (const text of ['Failing', 'HTTP 404: no_service', '1 event', 'Check that CHAT_URL holds a current URL'])
    await page.shows(text, page.region('chat'));
  expect(await page.content()).not.toContain('a-made-up-token');
  await page.fitsPhone();

  await sluice.server.stop();
  sluice.configure({});
  await sluice.start({ SLUICE_PORT: new URL(sluice.url).port });
  await page.shows('[notify.team]', page.region('No receivers'));
  await page.fitsPhone();
});
