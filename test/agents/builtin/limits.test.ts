import { expect, test } from 'vitest';
import { use } from '../../../src/simulator/script.ts';
import { startInProcess } from '../../support/daemon.ts';
import { makeRepo } from '../../support/repo.ts';
import { bash, deadWith, retry, runAll, simulateTasks, write } from '../../support/tasks.ts';

const times = (count, answerFor) => Array.from({ length: count }, (_, index) => answerFor(index));

test('max_turns, give_up and loops end a job, but repetitive work does not', async () => {
  const progress = { completed_steps: ['Looked'], next_action: 'Ask', blocker: 'No schema' };
  const provider = await simulateTasks({
    endless: times(5, (turn) => write(`${turn}.txt`, 'text')),
    exact: [write('a.txt', 'a')],
    stuck: [use('report_progress', progress), use('give_up', { reason: 'The schema is missing' })],
    loop: () => bash('echo same'),
    recovers: times(3, () => bash('echo same')),
    pages: times(8, (page) => use('read_file', { path: 'long.txt', start_line: page + 1, end_line: page + 1 })),
    cycle: times(6, (round) => [write('a.txt', `try ${round}`), bash('echo FAIL; false')]).flat(),
  });
  const sluice = await startInProcess(provider, { config: { max_concurrent: 8 } });
  const repo = makeRepo({ 'long.txt': 'same\n'.repeat(8) });

  const jobs = await runAll(sluice, {
    endless: { max_turns: 3, repo: repo.path },
    exact: { max_turns: 2 },
    stuck: {},
    loop: {},
    recovers: {},
    pages: { repo: repo.path },
    cycle: {},
  });

  expect(jobs).toMatchObject({
    endless: deadWith('max_turns', { turns: 3 }),
    exact: { state: 'succeeded' },
    stuck: { state: 'dead', progress, last_error: { reason: 'blocked', message: 'The schema is missing' } },
    loop: deadWith('loop_detected', { turns: 5 }),
    recovers: { state: 'succeeded' },
    pages: { state: 'succeeded' },
    cycle: { state: 'succeeded' },
  });
  const warned = (task) =>
    provider.callsOf(task).flatMap(({ turn, lastInput }) => (/Warning.*loop/.test(lastInput) ? turn : []));
  expect(['loop', 'recovers', 'pages', 'cycle'].map(warned)).toEqual([[3, 4], [3], [], []]);

  await retry(sluice, jobs.endless);
  await retry(sluice, jobs.stuck, { message: 'It is in db/.' });
  expect((await sluice.succeeded(jobs.endless)).result.files).toHaveLength(5);
  await sluice.succeeded(jobs.stuck);
  expect(provider.callsOf('stuck').at(-1).lastInput).toContain('It is in db/.');
  expect(provider.ledger()).toMatchObject({ paidTwice: 0, rejected: 0 });
});

test('the timeout counts model calls and tools, but not waits, setup or verify', async () => {
  const throttle = { status: 429, headers: { 'retry-after': '4' }, body: { error: { message: 'Slow down' } } };
  const provider = await simulateTasks(
    { slowTool: [bash('sleep 300')] },
    { faults: { slowModel: { 0: ['hang'] }, throttled: { 0: [throttle] } } },
  );
  const sluice = await startInProcess(provider, {
    config: { max_concurrent: 8, defaults: { timeout_seconds: 3, max_attempts: 1 } },
  });

  const jobs = await runAll(sluice, {
    slowTool: {},
    slowModel: {},
    throttled: {},
    longSetup: { setup: 'sleep 3.5' },
    longVerify: { verify: 'sleep 3.5' },
    endlessSetup: { setup: 'sleep 300', setup_timeout_seconds: 0.2 },
    endlessVerify: { verify: 'sleep 300', verify_timeout_seconds: 0.2 },
  });

  expect(jobs).toMatchObject({
    slowTool: deadWith('timeout'),
    slowModel: deadWith('timeout'),
    throttled: { state: 'succeeded', failed_attempts: 0 },
    longSetup: { state: 'succeeded' },
    longVerify: { state: 'succeeded' },
    endlessSetup: deadWith('setup_failed', { turns: 0 }),
    endlessVerify: deadWith('verify_failed'),
  });
});
