import { expect, test } from 'vitest';
import { use } from '../../src/simulator/script.ts';
import { replacementsIn, textsOf, withEdits } from '../../web/pages/batch/failures/prompt-texts.ts';
import { mockForge } from '../publishing/mock-forge.ts';
import { startPublishing } from '../publishing/support.ts';
import { makeRepo } from '../support/repo.ts';
import { write } from '../support/tasks.ts';
import { browserTest, signInLink } from './support.ts';

const HOSTILE = '<img src=/trap onerror=alert(1)>';

test('a correction edits each text where it was written, and nothing else', () => {
  const input = {
    defaults: { verify: 'true' },
    jobs: [
      { key: 'a', prompt: 'Use var' },
      { prompt: 'Use var' },
      { key: 'c', prompt: 'Keep', instructions: 'No var' },
    ],
    for_each: [{ files: '*.js', prompt: 'Use var' }],
  };
  const texts = textsOf(input);
  expect(texts.map(({ source, field, owners }) => `${source} ${field} ${owners.join()}`)).toEqual([
    'defaults instructions defaults',
    'job instructions c',
    'template prompt *.js',
    'job prompt a,job 2',
    'job prompt c',
  ]);
  expect(withEdits(input, new Map([[texts[0].id, '']]))).toEqual(input);

  const edits = replacementsIn(texts, new Map([[texts[0].id, 'var, var']]), 'var', '$& let');
  expect(withEdits(input, edits)).toEqual({
    defaults: { verify: 'true', instructions: '$& let, $& let' },
    jobs: [
      { key: 'a', prompt: 'Use $& let' },
      { prompt: 'Use $& let' },
      { key: 'c', prompt: 'Keep', instructions: 'No $& let' },
    ],
    for_each: [{ files: '*.js', prompt: 'Use $& let' }],
  });
});

browserTest('a batch goes from a failed canary, through a correction and a sync, to pull requests', async (open) => {
  const forge = await mockForge('gitea');
  const port = (call) => {
    const text = JSON.stringify(call.body);
    if (!text.includes('to ESM')) return use('give_up', { reason: `Port it to what? ${HOSTILE}` });
    return call.turn === 0 ? write(/Port (\S+\.js)/.exec(text)[1], 'export {};\n') : { text: 'Done.' };
  };
  const sluice = await startPublishing({ hub: forge }, { scripts: { port } });
  const repo = makeRepo({ 'api/a.js': '', 'api/b.js': '', 'web/c.js': '' });
  const for_each = { files: '**/*.js', prompt: 'TASK:port Port {{path}}', scope: ['{{path}}'] };
  const batch = await sluice.batch({ repo: repo.path, branch: 'result', canary: 1, budget_usd: 5, for_each });
  const path = `/v1/batches/${batch.id}`;
  const page = await open(signInLink(sluice).replace('/#', `/batches/${batch.id}#`));
  await page.shows('Estimate, from 1 job');

  // A dialog that was left open sends only the limit that was edited in it.
  await page.button('Limits').click();
  await page.getByLabel('Jobs at once').fill('2');
  await sluice.ok('PATCH', path, { budget_usd: 9 });
  await page.shows('of $9.00');
  await page.answer('Save');

  await page.shows('No job has succeeded');
  await page.link('see why 1 job died').click();
  const group = page.region('Blocked: 1 job');
  await page.shows(HOSTILE, group);
  await group.getByRole('link', { name: 'api/a.js' }).waitFor();
  await page.button('Retry 1', group).click();
  await page.answer('Retry');
  await sluice.when(batch, ({ paused }) => paused);

  await sluice.ok('POST', '/v1/dead-letters/retry', { batch_id: batch.id, overrides: { instructions: 'Try hard' } });
  await sluice.when(batch, ({ paused }) => paused);

  await page.link('Correct the prompt').click();
  const prompt = page.getByLabel('Prompt for **/*.js');
  await prompt.fill('TASK:port Port {{path}} to CJS');
  await page.link('Report').click();
  await page.reload();
  await page.link('Failures 1').click();
  await page.link('Close').click();
  await page.link('Continue the correction').click();
  expect(await prompt.inputValue()).toBe('TASK:port Port {{path}} to CJS');
  await page.button('Preview the correction').click();
  await page.shows('Preview: 2 jobs changed, 1 job requeued');
  await page.shows('This also resets instructions for 1 job');
  await page.shows('Up to 1 more job will start');
  await page.fitsPhone();
  // An edit withdraws the preview, and so does a job that is added before the correction is applied.
  await prompt.fill('TASK:port Port {{path}} to ESM');
  await page.getByLabel('Next canary').fill('');
  await page.button('Preview the correction').click();
  await page.shows('Every queued job will run');
  const added = { key: 'added', prompt: 'Add it', transform: 'echo 1 > web/d.js', verify: 'true' };
  await sluice.ok('POST', `${path}/jobs`, { jobs: [added] });
  await page.button('Apply the correction').click();
  await page.shows('has been updated or added to', page.getByRole('alert'));
  await page.button('Read the batch again').click();
  await page.button('Preview the correction').click();
  await page.shows('Not affected: 1 job');
  await page.button('Apply the correction').click();
  await page.shows('No job is dead');
  expect(await sluice.succeeded(batch)).toMatchObject({ budget_usd: 9, max_concurrent: 2, counts: { succeeded: 4 } });
  expect(await page.link('Review results').getAttribute('href')).toBe(`/batches/${batch.id}/review`);

  await page.link('Report').click();
  await page.shows('1 job needed no agent', page.region('Saved by transform'));
  await page.fitsPhone();

  repo.commit({ 'web/new.js': '' });
  await page.link('publish the branch').click();
  await page.shows('The base has 1 new commit');
  await page.shows('1 more path: web/new.js');
  await page.button('Sync').click();
  await page.answer('Sync');
  await page.shows('The branch has every commit of its base');

  await page.getByLabel('Split by').selectOption('directory');
  await page.getByLabel('Forge').selectOption('hub');
  await page.button('Preview the parts').click();
  await page.shows('Give the project’s path', page.getByRole('alert'));
  await page.getByLabel('Project').fill('acme/shop');
  await page.button('Preview the parts').click();
  await page.shows('result-web', page.region('Preview'));
  expect([forge.requests, repo.git('branch', '--list', 'result-*')]).toEqual([[], '']);

  forge.intercept = ({ method }, answer) => {
    const [status, body] = answer();
    return [status, method === 'POST' && body.number === 2 ? { ...body, html_url: 'javascript:alert(1)' } : body];
  };
  await page.button('Push and open pull requests').click();
  await page.shows('opens a pull request for each on hub, in acme/shop', page.getByRole('dialog'));
  await page.answer('Push and open pull requests');
  const parts = page.region('Published 2 parts for main');
  await page.shows('javascript:alert(1)', parts);
  const [first] = (await sluice.get(batch)).publication.parts;
  expect(await parts.locator('a[target]').evaluateAll((links) => links.map(({ href }) => href))).toEqual([first.url]);
  await parts.getByText('2 jobs, 2 files').first().click();
  await parts.getByRole('link', { name: 'api/b.js' }).waitFor();
  await page.link('merge 2 open pull requests').waitFor();
  await page.fitsPhone();
  await page.reload();
  expect(await page.getByLabel('Split by').inputValue()).toBe('directory');

  // A batch that the day's budget holds says so. It lists its jobs, so their prompts are corrected together.
  await sluice.ok('PATCH', '/v1/limits', { daily_budget_tokens: 1 });
  const keys = ['a', 'b', 'c', 'd', 'e'];
  const held = await sluice.batch({ jobs: keys.map((key) => ({ key, prompt: `Use var in ${key}` })) });
  const editor = `${sluice.url}/batches/${held.id}?tab=failures&edit=prompt`;
  await page.goto(editor);
  for (const text of ['5 jobs wait for a budget', /budget is 1 tokens?/, 'Next try in']) await page.shows(text);
  await page.getByLabel('In every prompt, replace').fill('var');
  await page.getByLabel('With', { exact: true }).fill('let');
  await page.button('Replace all').click();
  await page.getByLabel('Find a job’s prompt').fill('in e');
  await page.getByLabel('Prompt of e').fill('Use const');
  await page.button('Preview the correction').click();
  await page.shows('Preview: 5 jobs changed');
  await page.fitsPhone();
  await page.button('Apply the correction').click();
  await page.link('Correct the prompt').waitFor();
  const prompts = (await sluice.jobsOf(held)).map((job) => job.prompt);
  expect(prompts).toEqual(keys.map((key) => (key === 'e' ? 'Use const' : `Use let in ${key}`)));

  await sluice.ok('PATCH', '/v1/limits', { paused: true });
  await page.shows('Next: resume all jobs on the overview');

  // An older release kept no submission.
  await sluice.redis.client.del(`sluice:batch:${held.id}:input`);
  await page.goto(editor);
  await page.shows(`sluice run FILE --update ${held.id}`);
});
