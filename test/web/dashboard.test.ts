import { readFileSync } from 'node:fs';
import { expect } from 'vitest';
import { use } from '../../src/simulator/script.ts';
import { startInProcess, startSluice, TOKEN } from '../support/daemon.ts';
import { makeRepo } from '../support/repo.ts';
import { bash, latch, simulateTasks, write } from '../support/tasks.ts';
import { browserTest, LONG_TIMEOUT, linkInBanner, signInLink } from './support.ts';

const HOSTILE = '<img src=/trap onerror=alert(1)><script>alert(2)</script> \x1b[31mred\x1b[0m \u202egnp.exe';
const SANITIZED = '<img src=/trap onerror=alert(1)><script>alert(2)</script> red gnp.exe';

/** Waits until an event stream has had this many comments. */
async function keepAlives({ url }, count) {
  const { body } = await fetch(`${url}/v1/events?keep_alive_seconds=1`, {
    headers: { authorization: `Bearer ${TOKEN}` },
  });
  let text = '';
  for await (const chunk of body.pipeThrough(new TextDecoderStream()))
    if ((text += chunk).split(': keep-alive').length > count) return;
}

browserTest('signing in, empty pages, and recovering from a hang and a restart', async (open) => {
  const sluice = await startSluice(await simulateTasks({}), { workers: 0 });
  const link = linkInBanner(sluice);
  const page = await open(link);
  await page.shows('Nothing is running');
  expect(await page.title()).toBe('Overview · Sluice');
  expect(page.url()).toBe(`${sluice.url}/`);
  expect(sluice.server.stderr()).not.toContain(link.split('=')[1]);

  for (const section of ['Batches', 'Jobs', 'Dead letters', 'Schedules']) {
    await page.link(section).click();
    await page.shows(`No ${section.toLowerCase()}`);
  }
  await page.getByLabel('Theme').selectOption('dark');
  await page.goto(link.replace('/#', '/jobs/job_missing#'));
  await page.shows('There is no job "job_missing"', page.getByRole('alert'));
  expect(await page.evaluate(() => getComputedStyle(document.body).colorScheme)).toBe('dark');

  await page.button('Sign out').click();
  await page.getByLabel('API token').waitFor();
  expect(await page.evaluate(() => Object.keys(localStorage))).toEqual(['sluice.theme']);

  // With no session, the used link leads to the sign-in page, and that to the page that it names.
  const batch = await sluice.batch({ name: 'survivor', jobs: [{ prompt: 'a' }] });
  await page.goto(link.replace('/#', `/batches/${batch.id}?state=dead#`));
  await page.shows('has been used or has expired');
  for (const [token, outcome] of [
    ['wrong', 'not this daemon’s token'],
    [` ${TOKEN} `, 'No job matches'],
  ]) {
    await page.getByLabel('API token').fill(token);
    await page.keyboard.press('Enter');
    await page.shows(outcome);
  }
  expect(await page.evaluate(() => JSON.stringify(localStorage))).not.toContain(TOKEN);
  await page.link('All 1').click();

  await page.shows('Live');

  // Requests that are slow are not a hang, however many there are.
  const slow = latch();
  await page.route(/\/v1\/(?!events)/, (route) => slow.opened.then(() => route.continue()));
  await keepAlives(sluice, 7);
  expect(await page.getByRole('status').textContent()).toBe('Live');
  slow.open();
  await page.unrouteAll({ behavior: 'wait' });

  // An action against a hung daemon shows its progress, and ends well if the daemon comes back.
  sluice.server.signal('SIGSTOP');
  await page.button('Limits').click();
  await page.getByLabel('Budget in dollars').fill('7');
  await page.button('Save').click();
  await page.shows('may still be applied', page.getByRole('dialog'));
  await page.answer('Close');
  await page.shows('Reconnecting');
  await page.shows('Sluice is not answering', page.getByRole('alert'));
  expect(await page.button('Limits').getAttribute('aria-busy')).toBe('true');
  sluice.server.signal('SIGCONT');
  await page.shows('of $7.00');
  await page.shows('Live');

  sluice.server.signal('SIGSTOP');
  await page.button('Pause').click();
  await sluice.server.stop('SIGKILL');
  await page.shows('may or may not have been applied', page.getByRole('dialog'));
  await page.answer('Close');
  await page.shows('Sluice is not answering', page.getByRole('alert'));
  await page.shows('survivor');

  await sluice.start({ SLUICE_PORT: new URL(sluice.url).port });
  await page.shows('Live');
  await page.getByRole('alert').waitFor({ state: 'detached' });
  // This page does not poll its batch, so only the new event stream can report the change.
  await sluice.ok('PATCH', `/v1/batches/${batch.id}`, { paused: true });
  await page.shows('It was paused on request');

  await sluice.redis.process.stop();
  await page.shows('Redis is not answering', page.getByRole('alert'));
  await sluice.redis.start();
  await page.shows('Live');
  await page.button('Resume').click();
  await page.button('Pause').waitFor();

  await page.evaluate(() => localStorage.setItem('sluice.session', 'session.1.expired'));
  await page.reload();
  await page.shows('Your session has ended');
  // Only the fragment differs, so the page is not loaded again.
  await page.goto((await sluice.command(['dashboard', batch.id]).result()).stdout.trim());
  await page.shows('survivor');

  const { headers } = await sluice.request('GET', '/');
  expect(headers.get('content-security-policy')).toMatch(/^default-src 'none'.*frame-ancestors 'none'/);
  expect(headers.get('content-security-policy')).not.toContain('unsafe');
  expect((await sluice.request('GET', '/docs')).headers.has('content-security-policy')).toBe(false);
  for (const path of ['/jobs', '/v1/nothing', '/assets/nothing.js'])
    expect((await sluice.request('GET', path)).body).toMatchObject({ status: 404 });
});

browserTest('a job with hostile output is shown live as text, and can be retried, skipped or dropped', async (open) => {
  const held = latch();
  const giveUp = use('give_up', { reason: HOSTILE });
  const provider = await simulateTasks(
    {
      writer: [
        { ...use('report_progress', { completed_steps: [HOSTILE], next_action: 'Write it' }), text: HOSTILE },
        held.holding(write('<b>.txt', `${HOSTILE}\n${'x'.repeat(5000)}\n`)),
        bash('seq 400000 > huge.txt'),
        { text: 'All written' },
      ],
      others: [giveUp],
    },
    { faults: { parked: { 0: ['quota'] } } },
  );
  const sluice = await startInProcess(provider, { provider: { requests_per_minute: 6000, probe_seconds: 3600 } });
  const page = await open(signInLink(sluice));
  const expectOnlyText = async () => {
    expect(await page.locator('main').locator('img, script, b').count()).toBe(0);
    // oxlint-disable-next-line no-control-regex -- None may be left.
    expect(await page.locator('body').textContent()).not.toMatch(/[\x1b\u202e]/);
  };

  const settings = { effort: 'low', temperature: 0, service_tier: 'flex', setup: 'true', setup_inputs: ['README.md'] };
  const batch = await sluice.batch({
    name: SANITIZED,
    jobs: [
      { key: 'writer', prompt: 'TASK:writer', repo: makeRepo({ 'README.md': 'a\n' }).path, ...settings },
      ...['retried', 'skipped', 'dropped'].map((key) => ({ key, prompt: `TASK:${key}` })),
    ],
  });
  await page.shows(SANITIZED, page.region('Latest batches'));
  await page.region('Running now').getByRole('link', { name: 'writer' }).click();
  await page.shows(SANITIZED, page.getByRole('log'));
  await page.shows('Next: Write it', page.region('Progress note'));
  held.open();
  await page.shows('seq 400000', page.getByRole('log'));
  await page.shows('All written', page.region('Result'));
  for (const fact of ['Effortlow', 'Temperature0', 'Service tierflex', 'Setup inputsREADME.md'])
    await page.shows(fact, page.region('Details'));
  await expectOnlyText();

  await page.link('Changes').click();
  await page.shows('⟨U+202E⟩gnp.exe', page.region('Diff'));
  await page.shows('only its first 2,000,000 characters');
  expect(await page.region('Diff').locator('pre').count()).toBeLessThan(200);
  await expectOnlyText();
  const [download] = await Promise.all([page.waitForEvent('download'), page.button('Download the patch').click()]);
  expect(readFileSync(await download.path(), 'utf8').endsWith('+400000\n')).toBe(true);

  await sluice.ended(batch);
  const [, retried, skipped, dropped] = await sluice.jobsOf(batch);
  await page.link('Dead letters 3').click();
  await page.button('Retry 3', page.getByRole('listitem').filter({ hasText: 'Blocked' })).waitFor();
  await expectOnlyText();
  const button = (name, { key }) => page.button(name, page.getByRole('row', { name: key }));

  // From the keyboard, neither Escape nor a second Enter does harm, and the focus comes back.
  await button('Drop', dropped).focus();
  for (const key of ['Escape', 'Enter']) {
    await page.keyboard.press('Enter');
    await expect.poll(page.focused, LONG_TIMEOUT).toBe('Go back');
    await page.keyboard.press(key);
    await page.getByRole('dialog').waitFor({ state: 'detached' });
    await expect.poll(page.focused, LONG_TIMEOUT).toBe('Drop');
  }
  expect((await sluice.get(dropped)).state).toBe('dead');
  await page.keyboard.press('Enter');
  await page.answer('Drop');
  await button('Skip', skipped).click();
  await page.answer('Skip');
  await button('Retry', retried).click();
  await page.getByLabel('Message for the agent').fill('Use the other door');
  await page.answer('Retry');
  await page.shows('No dead letters');
  await sluice.succeeded(batch);
  expect((await sluice.jobsOf(batch)).map(({ state }) => state)).toEqual([
    'succeeded',
    'succeeded',
    'skipped',
    'cancelled',
  ]);
  expect(provider.callsOf('retried').at(-1).lastInput).toContain('Use the other door');

  await page.link('Batches').click();
  await page.link(SANITIZED).click();
  await page.getByRole('img', { name: /Running: .*Dead: .*Running: / }).waitFor();
  await page.link('Report').click();
  await page.shows('1 after blocked', page.region('Summary'));
  await expectOnlyText();

  await sluice.job({ prompt: 'TASK:parked' });
  await page.link('Overview').click();
  await page.shows(/Next probe in \d/, page.region('Provider: main'));
  await page.shows('Quota', page.region('What jobs wait on'));
  await page.shows(`Throttled 1Served ${provider.ledger().served}`, page.getByRole('figure', { name: 'Model calls' }));
});

browserTest('a batch of 1,600 jobs, its limits, and the fleet’s', async (open) => {
  const sluice = await startInProcess(await simulateTasks({}), { workers: 0 });
  const jobs = Array.from({ length: 1600 }, (_, index) => ({ key: `file-${index}`, prompt: 'Work' }));
  const batch = await sluice.batch({ jobs });
  await sluice.ok('PUT', '/v1/schedules/nightly', { cron: '0 3 1 1 *', retry: { all: true } });
  const page = await open(signInLink(sluice).replace('/#', `/batches/${batch.id}#`));
  const rows = page.getByRole('list', { name: 'Jobs' });
  await page.shows('All 1,600 jobs');
  expect(await rows.getByRole('listitem').count()).toBeLessThan(100);

  await page.keyboard.press('Tab');
  expect(await page.focused()).toBe('Skip to the content');
  await rows.getByRole('link').first().focus();
  await page.keyboard.press('End');
  await page.shows('file-1599', rows);

  await page.getByLabel('Find a job').fill('FILE-777');
  await page.reload();
  await page.shows('Live');
  const id = (await rows.getByRole('link', { name: 'file-777' }).getAttribute('href')).split('/').at(-1);
  await sluice.ok('POST', `/v1/jobs/${id}/skip`);
  await page.shows('Skipped', rows);
  // The refetch after connecting is over by now, so this change should fetch only its own page and the last.
  const pagesRead = new Set();
  await page.getByLabel('Find a job').fill('file-778');
  const next = (await rows.getByRole('link', { name: 'file-778' }).getAttribute('href')).split('/').at(-1);
  page.on('request', (request) => request.url().includes('/timeline') && pagesRead.add(request.url()));
  await sluice.ok('POST', `/v1/jobs/${next}/skip`);
  await page.shows('Skipped', rows);
  expect(pagesRead.size).toBeLessThanOrEqual(2);

  await page.button('Limits').click();
  await page.getByLabel('Budget in dollars').fill('1e9');
  await page.button('Save').click();
  await page.shows('/budget_usd', page.getByRole('alert'));
  await page.getByLabel('Budget in dollars').fill('12.5');
  await page.answer('Save');
  await page.shows('of $12.50', page.region('Spent'));
  await page.button('Cancel batch').click();
  await page.answer('Go back');
  expect((await sluice.get(batch)).state).toBe('running');

  await page.link('Overview').click();
  await page.shows('No worker is up');
  await page.button('Change the cap').click();
  await page.getByLabel('Running jobs').fill('90');
  await page.answer('Save');
  await page.button('Pause all').click();
  await page.answer('Pause all');
  await page.shows('Paused1,598', page.region('What jobs wait on'));
  expect(await sluice.ok('GET', '/v1/limits')).toMatchObject({ max_concurrent: 90, paused: true });

  await page.link('Schedules').click();
  await page.button('Delete', page.region('nightly')).click();
  await page.answer('Delete');
  await page.shows('No schedules');

  const small = await sluice.batch({ name: 'small', jobs: [{ prompt: 'a' }] });
  await page.link('Batches').click();
  await page.link('small').click();
  await page.button('Cancel batch').click();
  await page.answer('Cancel batch');
  expect((await sluice.ended(small)).state).toBe('cancelled');
});
