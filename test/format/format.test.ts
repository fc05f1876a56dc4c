// Every later release must open all that an earlier release stored. If this test fails, fix the code and not the
// fixture.
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { FORMAT_VERSION } from '../../src/store/redis-config.ts';
import { startRedis, startStore } from '../support/redis.ts';
import { retry, simulateTasks, write } from '../support/tasks.ts';
import { tempDir } from '../support/temp.ts';
import { restore } from './dump.ts';
import { configure, fixturePath, KEYED_REQUEST, SCRIPTS, viewOf } from './setup.ts';

const VERSIONS = Array.from({ length: FORMAT_VERSION }, (_, index) => index + 1);

const taskOf = ({ prompt }) => prompt.replace('TASK:', '');
/** Every timed wait in a fixture has ended by now. */
const asOfNow = (job) => (['schedule', 'backoff'].includes(job.waiting_on) ? { ...job, waiting_on: 'slot' } : job);
const range = (from, to) => Array.from({ length: to - from }, (_, index) => from + index);

test.for(VERSIONS)('what was stored in format %i loads completely, and its jobs finish', async (version) => {
  const lines = readFileSync(fixturePath(version), 'utf8').trim().split('\n');
  const [{ git: history, view: stored }, ...commands] = lines.map((line) => JSON.parse(line));
  const repo = tempDir();
  const git = (args, input) =>
    execFileSync('git', args, { cwd: repo, env: { PATH: process.env.PATH }, input }).toString();
  git(['init', '--bare', '--initial-branch=main']);
  git(['fast-import', '--quiet'], history);
  const redis = await startRedis();
  await restore(redis.client, commands);

  const { store } = await startStore({ redis });
  expect(await viewOf(store)).toMatchObject({ ...stored, jobs: stored.jobs.map(asOfNow) });

  const simulator = await simulateTasks({ ...SCRIPTS, landed: [{}, {}, write('landed.txt', 'corrected\n')] });
  const sluice = await configure(simulator, repo, redis);
  await sluice.start();
  const named = (task) => stored.jobs.find((job) => taskOf(job) === task);
  expect(await sluice.ok('GET', '/v1/limits')).toMatchObject({ max_concurrent: 20, overrides: stored.overrides });
  expect((await sluice.request(...KEYED_REQUEST)).body.id).toBe(named('keyed').id);
  expect(await sluice.ok('GET', `/v1/jobs/${named('dead').id}/diff`)).toContain('+dead');

  expect((await sluice.ok('GET', '/v1/attention')).items).toContainEqual(
    expect.objectContaining({ kind: 'batch_paused', batch_id: named('paused').batch_id }),
  );

  await retry(sluice, named('dead'));
  await sluice.ok('PATCH', `/v1/batches/${named('paused').batch_id}`, { paused: false });
  for (const batch of stored.batches) await sluice.succeeded(batch);

  for (const before of stored.jobs) {
    const after = await sluice.ended(before);
    const task = taskOf(before);
    const state = ['cancelled', 'skipped'].includes(before.state) ? before.state : 'succeeded';
    expect(after, task).toMatchObject({ state, errors: before.errors });
    expect(
      simulator.callsOf(task).map(({ turn }) => turn),
      task,
    ).toEqual(range(before.turns, after.turns));
    const billed = simulator.callsOf(task).reduce((sum, { tokens }) => sum + tokens.output_tokens, 0);
    expect(after.usage.output_tokens, task).toBe(before.usage.output_tokens + billed);
  }

  const { branch } = named('midway');
  const files = ['dead', 'dependency', 'landed', 'midway', 'quick-child', 'slot', 'slow-child', 'stage'];
  expect(git(['diff', '--name-only', 'main', branch])).toBe(files.map((name) => `${name}.txt\n`).join(''));
  expect(git(['show', `${branch}:midway.txt`])).toBe('one\ntwo\nthree\n');
  expect(git(['rev-list', '--count', `main..${branch}`])).toBe('8\n');
  expect(await sluice.ok('GET', '/v1/schedules/night')).toMatchObject({ cron: '0 3 * * *' });

  await sluice.ok('POST', `/v1/jobs/${named('landed').id}/send-back`, { message: 'Correct it' });
  expect(await sluice.succeeded(named('landed'))).toMatchObject({ commits: { length: 2 } });
  expect(git(['show', `${branch}:landed.txt`])).toBe('corrected\n');
});
