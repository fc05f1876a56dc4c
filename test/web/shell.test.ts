import { expect } from 'vitest';
import { use } from '../../src/simulator/script.ts';
import { startInProcess } from '../support/daemon.ts';
import { simulateTasks } from '../support/tasks.ts';
import { browserTest, LONG_TIMEOUT, signInLink } from './support.ts';

const LONG_NAME = 'AbstractSingletonProxyFactoryBean'.repeat(3);
const LATER = () => new Date(Date.now() + 3_600_000).toISOString();

browserTest('pages fit a phone, and keep the reader’s scroll position and focus', async (open) => {
  const sluice = await startInProcess(await simulateTasks({ others: [use('give_up', { reason: LONG_NAME })] }));
  const keyed = (count, fields) =>
    Array.from({ length: count }, (_, index) => ({ prompt: 'TASK:a', ...fields(index) }));
  const long = await sluice.batch({ name: 'long', run_at: LATER(), jobs: keyed(100, (n) => ({ key: `file-${n}` })) });
  const dead = await sluice.batch({ name: LONG_NAME, jobs: keyed(2, (n) => ({ key: `src/${LONG_NAME}${n}.ts` })) });
  await sluice.ended(dead);
  const page = await open(signInLink(sluice), { phone: true });

  for (const section of ['Overview', 'Batches', 'Jobs', 'Dead letters 2']) {
    await page.link(section).click();
    await page.shows(LONG_NAME);
    await page.fitsPhone();
  }

  // When a row goes away, the focus moves to the next, and after the last row to something that is left.
  const focusedTag = () => page.evaluate(() => document.activeElement.localName);
  await page.button('Skip').first().click();
  await page.answer('Skip');
  await page.link('Dead letters 1').waitFor();
  await expect.poll(() => page.locator('tbody a:focus').count(), LONG_TIMEOUT).toBe(1);
  await page.locator('tbody a:focus').press('Enter');
  await page.button('Drop').click();
  await page.fitsPhone();
  await page.answer('Drop');
  await page.button('Drop').waitFor({ state: 'detached' });
  expect(await focusedTag()).not.toBe('body');

  // New rows above the ones in view do not move them.
  await page.setViewportSize({ width: 1020, height: 500 });
  await page.link('Jobs').click();
  const topOf = async (locator) => Math.round((await locator.boundingBox()).y);
  const row = page.link('file-75');
  await row.evaluate((link) => link.scrollIntoView());
  const before = await topOf(row);
  await sluice.job({ key: 'newest', prompt: 'a', run_at: LATER() });
  await page.link('newest').waitFor();
  expect(Math.abs((await topOf(row)) - before)).toBeLessThanOrEqual(1);

  // Nor does a refetch that fails move the page or the timeline, and Back and a reload return to both.
  await page.goto(`${sluice.url}/batches/${long.id}`);
  await page.shows('file-0');
  const positions = () => page.evaluate(() => [scrollY, document.querySelector('.timeline-rows')?.scrollTop]);
  await page.evaluate(() => {
    scrollTo(0, 200);
    document.querySelector('.timeline-rows').scrollTo(0, 1200);
  });
  await page.shows('file-52');
  const problem = { status: 500, contentType: 'application/problem+json', json: { detail: 'It broke.' } };
  await page.route(/\/v1\/batches\//, (route) => route.fulfill(problem));
  await sluice.ok('PATCH', `/v1/batches/${long.id}`, { max_concurrent: 3 });
  await page.shows('This may be out of date. It broke.');
  expect((await positions())[1]).toBe(1200);
  await page.unrouteAll({ behavior: 'wait' });
  await sluice.ok('PATCH', `/v1/batches/${long.id}`, { max_concurrent: 4 });
  await expect.poll(() => page.getByRole('alert').count(), LONG_TIMEOUT).toBe(0);

  const left = await positions();
  expect(left[0]).toBeGreaterThan(0);
  await page.getByRole('link', { name: 'file-52' }).dispatchEvent('click');
  await page.shows('No model call yet');
  expect(await page.evaluate(() => scrollY)).toBe(0);
  for (const comeBack of [() => page.goBack(), () => page.reload()]) {
    await comeBack();
    await expect.poll(positions, LONG_TIMEOUT).toEqual(left);
  }
  await page.fitsPhone();
});
