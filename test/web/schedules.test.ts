import { expect } from 'vitest';
import { use } from '../../src/simulator/script.ts';
import { DISTANT_CRON, scheduleClock } from '../api/fake-worker.ts';
import { startInProcess } from '../support/daemon.ts';
import { simulateTasks } from '../support/tasks.ts';
import { browserTest, signInLink } from './support.ts';

browserTest(
  'a schedule’s card shows all of its fields, its clock times, and the jobs that it resumed',
  async (open) => {
    const giveUp = use('give_up', { reason: 'Stuck' });
    const sluice = await startInProcess(await simulateTasks({ others: [giveUp, { text: 'Done' }] }));
    const batch = await sluice.ended(
      await sluice.batch({ jobs: ['a', 'b', 'c'].map((key) => ({ prompt: `TASK:${key}` })) }),
    );
    const timing = { cron: DISTANT_CRON, timezone: 'Asia/Kolkata', window_minutes: 90 };
    const retry = { all: true, batch_id: batch.id, reasons: ['blocked'], limit: 25, from: 'checkpoint' };
    await sluice.ok('PUT', '/v1/schedules/night', {
      ...timing,
      max_concurrent: 4,
      retry: { ...retry, message: 'Use the <b>other</b> door', overrides: { max_turns: 77 } },
    });
    await sluice.ok('PUT', '/v1/schedules/audit', {
      ...timing,
      submit: { name: 'Audit', budget_usd: 12, jobs: [{ prompt: 'Look-'.repeat(40) }] },
    });
    const page = await open(signInLink(sluice).replace('/#', '/schedules#'));
    const card = page.region('night');
    for (const fact of [
      /^At 03:00, on day 1 of the month, in \w+ \(Asia\/Kolkata\)/,
      /Next run.* 03:00 GMT\+5:30, in \d/,
      'Also forblocked',
      /Leaves outThose that need a person: budget_exceeded, loop_detected, refused/,
      '25 jobs in each run',
      'FromThe checkpoint',
      'Use the <b>other</b> door',
      '"max_turns": 77',
      '4 jobs at once',
    ])
      await page.shows(fact, card);
    await page.shows('"budget_usd": 12', page.region('audit'));

    // The first run retries the jobs while the fleet is paused, so they are left for the second.
    const clock = scheduleClock(sluice.redis, 'night');
    await sluice.ok('PATCH', '/v1/limits', { paused: true });
    await clock.makeDue(1000);
    await page.shows('Retried 3 jobs. 0 succeeded', card);
    await clock.makeDue();
    await clock.closeWindow();
    await page.shows('Resumed 3 jobs', card);
    await sluice.ok('PATCH', '/v1/limits', { paused: false });
    await page.shows('Resumed 3 jobs from an earlier run. 3 succeeded, 0 dead.', card);
    expect(await card.textContent()).not.toContain('Retried');
    await page.fitsPhone();
  },
);
