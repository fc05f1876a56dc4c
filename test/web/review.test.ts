import { expect } from 'vitest';
import { use } from '../../src/simulator/script.ts';
import { startInProcess } from '../support/daemon.ts';
import { makeRepo } from '../support/repo.ts';
import { bash, latch, simulateTasks, write } from '../support/tasks.ts';
import { browserTest, LONG_TIMEOUT, signInLink } from './support.ts';

const TEST = "test('adds', () => {\n  expect(1 + 1).toBe(2);\n});\n";
const DONE = { text: 'Done.' };

/** An agent with these replies, whose reviewer gives these verdicts. The last verdict is repeated. */
function reviewed(replies, verdicts) {
  let reviews = 0;
  return ({ tools, turn }) =>
    tools.includes('submit_review')
      ? use('submit_review', verdicts[reviews++] ?? verdicts.at(-1))
      : (replies[turn] ?? DONE);
}

const reviewLink = (sluice, batch) => signInLink(sluice).replace('/#', `/batches/${batch.id}/review#`);
const listed = (page) =>
  page
    .getByRole('navigation', { name: 'Results' })
    .locator('.name')
    .evaluateAll((names) => names.map(({ title }) => title));
const selected = (page, name) => page.getByRole('article').getByRole('heading', { name, exact: true }).waitFor();

browserTest('a running batch is reviewed by keyboard, corrected, and remembered', async (open) => {
  const late = latch();
  const stub = { approved: false, reason: 'It is a stub' };
  const provider = await simulateTasks({
    skips: [
      bash("seq 200 > a.txt; sed -i 's/^test/test.skip/' add.test.js"),
      DONE,
      bash("sed -i 's/test.skip/test/' add.test.js"),
    ],
    idle: [use('no_change_needed', { reason: 'It is right already' })],
    stub: reviewed([write('stub.txt', 'TODO\n'), { text: 'It is all there' }], [stub]),
    corrected: reviewed(
      [write('c.txt', 'TODO\n'), DONE, write('c.txt', 'c\n')],
      [stub, { approved: true, reason: 'Complete' }],
    ),
    late: [late.holding(write('late.js', '// eslint-disable-next-line\nrun();\n'))],
    others: ({ task, turn }) => (turn === 0 ? write(`${task}.txt`, `${task}\n`) : { text: `Wrote ${task}` }),
  });
  const sluice = await startInProcess(provider);
  const repo = makeRepo({ 'add.test.js': TEST });
  const jobs = {
    root: {},
    leaf: { depends_on: ['root'] },
    corrected: { review: true },
    idle: { scope: ['idle.txt'] },
    stub: { review: true, max_attempts: 1 },
    skips: {},
    late: { reject_flags: ['suppressions_added'], max_attempts: 1 },
  };
  const batch = await sluice.batch({
    defaults: { repo: repo.path, verify: 'echo $((6 * 7)) tests passed' },
    jobs: Object.entries(jobs).map(([key, more]) => ({ key, prompt: `TASK:${key}`, ...more })),
  });
  await sluice.when(batch, ({ counts }) => counts.succeeded === 5 && counts.dead === 1);

  const page = await open(reviewLink(sluice, batch));
  const press = async (key, name) => (await page.keyboard.press(key), selected(page, name));
  await page.shows('1 of 6 seen');
  const order = ['skips', 'stub', 'idle', 'corrected', 'root', 'leaf'];
  expect(await listed(page)).toEqual(order);
  await page.shows('Tests weakened', page.region('Flags'));
  await page.shows('42 tests passed', page.region('Verify'));
  await page.shows('TASK:skips', page.region('Task'));
  expect((await page.region('Diff').locator('pre').allTextContents()).slice(0, 2)).toEqual([
    'add.test.js',
    '1 test is now skipped',
  ]);
  const scrolled = () => page.region('Diff').evaluate(({ scrollTop }) => scrollTop);
  await page.keyboard.press('J');
  expect(await scrolled()).toBeGreaterThan(0);
  await page.link('add.test.js').click();
  await expect.poll(scrolled, LONG_TIMEOUT).toBe(0);
  await page.fitsPhone();
  const next = (await sluice.jobsOf(batch)).find(({ key }) => key === 'stub');
  const fetched = () => page.evaluate(() => performance.getEntriesByType('resource').map(({ name }) => name));
  await expect.poll(fetched, LONG_TIMEOUT).toContain(`${sluice.url}/v1/jobs/${next.id}/diff`);

  await press('j', 'stub');
  await page.shows('It is a stub');
  await page.shows('+TODO', page.region('Diff'));
  await page.shows('It is all there', page.region('Rejected answer'));
  await page.shows('42 tests passed', page.region('Verify'));
  const [rejected] = (await sluice.ok('GET', '/v1/dead-letters')).items;
  expect(rejected.error_summary).toBe('The reviewer rejected the work: It is a stub');
  await press('j', 'idle');
  await page.shows('3 of 6 seen');
  await press('u', 'corrected');
  await page.shows('It is a stub');
  await page.shows('Complete', page.region('Review'));
  await page.shows('+c', page.region('Diff'));
  await page.shows('3 of 6 seen');

  // A result that arrives goes last, although it is rejected.
  late.open();
  await page.shows('3 of 7 seen');
  expect(await listed(page)).toEqual([...order, 'late']);
  await page.keyboard.press('h');
  await page.link('Show seen').waitFor();
  expect(await listed(page)).toEqual(['idle', 'corrected', 'root', 'leaf', 'late']);
  await page.reload();
  await selected(page, 'corrected');
  await page.shows('3 of 7 seen');
  expect(await listed(page)).toEqual(['late', 'idle', 'corrected', 'root', 'leaf']);
  await page.shows('Dead: suppressions added');

  await press('n', 'root');
  await page.keyboard.press('r');
  await page.button('Revert', page.getByRole('dialog')).click();
  await page.shows('"leaf"', page.getByRole('alert'));
  await page.keyboard.press('j');
  await page.getByLabel('Cascade').check();
  await page.answer('Revert');
  await page.shows('3 of 5 seen');
  await page.shows('reverted on request');
  expect(repo.changed(batch.branch)).toEqual(['a.txt', 'add.test.js', 'c.txt']);

  await page.link('Show seen').click();
  await page.getByRole('link', { name: 'skips' }).click();
  await selected(page, 'skips');
  await page.keyboard.press('s');
  await page.keyboard.type('just run the skipped test');
  await page.keyboard.press('Control+Enter');
  await page.getByRole('dialog').waitFor({ state: 'detached' });
  await page.link('Hide seen').waitFor();
  await page.getByRole('link', { name: 'idle' }).click();
  await page.shows('No flags', page.getByRole('link', { name: 'skips' }));
  expect(provider.callsOf('skips')[2].lastInput).toContain('\njust run the skipped test\n');
  expect(await listed(page)).toEqual(['skips', 'stub', 'late', 'idle', 'corrected', 'root', 'leaf']);
  await page.shows('3 of 5 seen');

  await press('n', 'skips');
  await page.shows('4 of 5 seen');
  await press('n', 'late');
  await page.shows('5 of 5 seen');
  await page.shows('Suppressions added', page.region('Flags'));
  await page.shows('1 suppression was added', page.region('Diff'));

  // Work that is accepted lands as it is, with no further call.
  const calls = provider.callsOf('late').length;
  await page.keyboard.press('a');
  await page.answer('Accept');
  await page.button('Revert').waitFor();
  expect([repo.changed(batch.branch).at(-1), provider.callsOf('late').length]).toEqual(['late.js', calls]);
  await page.shows('5 of 5 seen');
  await page.keyboard.press('n');
  await page.shows('You have seen every result');
  expect(await page.link('Next: publish').getAttribute('href')).toBe(`/batches/${batch.id}?tab=publish`);
});

browserTest('a batch without a repository, and a diff that is cut', async (open) => {
  const provider = await simulateTasks({
    answers: [use('submit_result', { risk: 'low' })],
    huge: [bash('seq 400000 > a.txt; echo z > z.txt')],
  });
  const sluice = await startInProcess(provider);
  const batch = await sluice.batch({
    jobs: [
      { prompt: 'TASK:answers', output_schema: { type: 'object', properties: { risk: { type: 'string' } } } },
      { key: 'huge', prompt: 'TASK:huge' },
    ],
  });
  await sluice.succeeded(batch);

  const page = await open(signInLink(sluice));
  await page.evaluate(() => localStorage.setItem('sluice.seen', Array.from({ length: 50_000 }, (_, i) => i).join(' ')));
  await page.goto(`${sluice.url}/batches/${batch.id}/review`);
  await page.shows('"risk": "low"', page.region('Data'));
  await page.shows('1 of 2 seen');
  expect(await page.button('Revert').count()).toBe(0);
  await page.button('Download the results').waitFor();

  await page.button('Next').click();
  await page.shows('2 files +400,001 −0');
  await page.shows('2 of 2 seen');
  const remembered = await page.evaluate(() => localStorage.getItem('sluice.seen').split(' '));
  expect([remembered.length, remembered[0]]).toEqual([50_000, '2']);

  // The job has no result while it is queued, so only the lines that were read can be counted.
  await sluice.ok('PATCH', '/v1/limits', { paused: true });
  await page.keyboard.press('o');
  await page.link('Changes').click();
  await page.button('Send back').click();
  await page.getByRole('textbox').fill('Again');
  await page.answer('Send back');
  await page.shows('At least 1 file');
});
