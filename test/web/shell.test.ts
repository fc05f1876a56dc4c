import { use } from '../../src/simulator/script.ts';
import { startInProcess } from '../support/daemon.ts';
import { simulateTasks } from '../support/tasks.ts';
import { browserTest, signInLink } from './support.ts';

const LONG_NAME = 'AbstractSingletonProxyFactoryBean'.repeat(3);

browserTest('every page fits a phone, with long names', async (open) => {
  const sluice = await startInProcess(await simulateTasks({ others: [use('give_up', { reason: LONG_NAME })] }));
  const batch = await sluice.batch({ name: LONG_NAME, jobs: [{ key: `src/${LONG_NAME}.ts`, prompt: 'TASK:a' }] });
  await sluice.ended(batch);
  const [job] = await sluice.jobsOf(batch);
  const page = await open(signInLink(sluice), { phone: true });

  for (const section of ['Overview', 'Batches', 'Jobs', 'Dead letters 1']) {
    await page.link(section).click();
    await page.shows(LONG_NAME);
    await page.fitsPhone();
  }
  for (const path of [`/batches/${batch.id}`, `/jobs/${job.id}`]) {
    await page.goto(sluice.url + path);
    await page.shows(`${LONG_NAME}.ts`);
    await page.fitsPhone();
  }
});
