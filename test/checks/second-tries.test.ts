import { expect, test } from 'vitest';
import { use } from '../../src/simulator/script.ts';
import { startInProcess } from '../support/daemon.ts';
import { makeRepo } from '../support/repo.ts';
import { allEnded, bash, deadWith, retry, runAll, simulateTasks, write } from '../support/tasks.ts';

const DONE = { text: 'Done.' };

test('work that is sent back passes only once it is different', async () => {
  let reviews = 0;
  const provider = await simulateTasks({
    insists: ({ tools, turn }) =>
      tools.includes('submit_review')
        ? use('submit_review', { approved: ++reviews > 1, reason: 'It is a stub' })
        : ([write('a.txt', 'TODO\n')][turn] ?? DONE),
    movesFile: [bash('echo a > a.txt; echo b > b.o'), DONE, bash('echo b > b.txt')],
    leavesFile: [bash('echo a > a.txt; echo b > b.o')],
  });
  const sluice = await startInProcess(provider);
  const job = { repo: makeRepo({ '.gitignore': '*.o\n' }).path, max_attempts: 2 };
  const strict = { ...job, reject_flags: ['ignored_file_written'] };

  expect(
    await runAll(sluice, { insists: { ...job, review: true }, movesFile: strict, leavesFile: strict }),
  ).toMatchObject({
    insists: deadWith('review_rejected', { failed_attempts: 2 }),
    movesFile: { failed_attempts: 1, result: { files: ['a.txt', 'b.txt'], flags: [] } },
    leavesFile: deadWith('flagged'),
  });
  expect(reviews).toBe(1);
});

test('a retry’s overrides work as they do in a new job', async () => {
  const provider = await simulateTasks({ others: [write('a.txt', 'bad\n')] });
  const sluice = await startInProcess(provider);
  const job = {
    repo: makeRepo({ 'guide.md': 'GUIDE' }).path,
    verify: 'grep good a.txt',
    transform: 'true',
    max_attempts: 1,
  };
  const overrides = {
    told: { instructions: 'RULES', attach: ['guide.md'] },
    transformed: { transform: 'sed -i s/bad/good/ a.txt' },
    escalated: { escalate: [{ model: 'large' }] },
    setUp: { setup: 'true', scope: ['a.txt'] },
  };
  const dead = await runAll(sluice, Object.fromEntries(Object.keys(overrides).map((task) => [task, job])));
  const refused = { job_ids: [dead.told.id], from: 'checkpoint', overrides: overrides.told };
  expect((await sluice.request('POST', '/v1/dead-letters/retry', refused)).status).toBe(400);
  for (const task of Object.keys(overrides)) await retry(sluice, dead[task], { overrides: overrides[task] });

  expect(await allEnded(sluice, dead)).toMatchObject({
    transformed: { state: 'succeeded', turns: 2 },
    escalated: { escalations: 1 },
    setUp: { verify_in: 'clean', changes: 'expected' },
  });
  expect(provider.callsOf('told')[2].lastInput).toMatch(/^RULES.*GUIDE.*not accepted/s);
});

test('a command that escalates twice is told why the last attempt ended', async () => {
  const script = 'case $SLUICE_MODEL in medium) exec sleep 60;; large) cat; touch done;; esac';
  const agents = { 'general-purpose': { runner: 'command', command: ['sh', '-c', script] } };
  const sluice = await startInProcess(await simulateTasks({}), { config: { agents } });
  const escalate = [{ model: 'medium' }, { model: 'large' }];
  const job = await sluice.job({ prompt: 'p', verify: 'test -e done', escalate, timeout_seconds: 2 });

  const { errors, result } = await sluice.succeeded(job);
  expect(errors).toMatchObject([{ reason: 'verify_failed' }, { reason: 'timeout' }]);
  expect(result.text).toContain(errors[1].message);
});

test('a command’s own failure escalates, and the messages of retries reach every agent that starts over', async () => {
  const provider = await simulateTasks({
    others: ({ model, turn, lastInput }) =>
      model === 'large' && turn === 0 && /FIRST.*SECOND/s.test(lastInput) ? write('done', '') : DONE,
  });
  const agents = { shell: { runner: 'command', command: ['sh', '-c', 'eval "$STEPS"'] } };
  const sluice = await startInProcess(provider, { config: { agents } });
  const escalate = [{ model: 'large' }];
  const command = (STEPS, more) => ({ agent: 'shell', env: { STEPS }, max_attempts: 2, ...more });
  const jobs = await runAll(sluice, {
    exits: command('test $SLUICE_MODEL = large', { escalate }),
    missing: command('no-such-program', { escalate }),
    builtIn: { verify: 'test -e done', escalate, max_attempts: 1 },
    // It passes on the second run that is given the message.
    restarts: command('grep -q FIRST && echo >> told; true', { verify: 'test $(wc -l < told) = 2' }),
  });
  expect(jobs.exits).toMatchObject({ state: 'succeeded', escalations: 1, errors: [{ reason: 'runner_failed' }] });
  expect(jobs.missing).toMatchObject({ state: 'dead', failed_attempts: 2 });
  expect(jobs.missing.escalations ?? 0).toBe(0);

  await retry(sluice, jobs.restarts, { message: 'FIRST' });
  await retry(sluice, jobs.builtIn, { message: 'FIRST' });
  await sluice.ended(jobs.builtIn);
  await retry(sluice, jobs.builtIn, { message: 'SECOND', overrides: { max_attempts: 2 } });
  expect(await sluice.ended(jobs.builtIn)).toMatchObject({ state: 'succeeded', escalations: 1 });
  expect(await sluice.ended(jobs.restarts)).toMatchObject({ state: 'succeeded' });
});

test('a rework for final_verify escalates, and the report counts failures that spent no attempt', async () => {
  const provider = await simulateTasks({
    breaks: ({ model, turn }) => [write('a.txt', model === 'large' ? 'good\n' : 'bad\n')][turn] ?? DONE,
    claims: [DONE, write('b.txt', 'good\n')],
    finishes: [write('c.txt', 'good\n')],
  });
  const sluice = await startInProcess(provider);
  const jobs = [
    { prompt: 'TASK:breaks', escalate: [{ model: 'large' }] },
    { prompt: 'TASK:claims', scope: ['b.txt'] },
    { prompt: 'TASK:finishes', transform: 'echo half > c.txt', verify: 'grep good c.txt' },
  ];
  const batch = await sluice.batch({ repo: makeRepo().path, final_verify: '! git grep bad', jobs });
  await sluice.succeeded(batch);

  expect(provider.callsOf('breaks')[2]).toMatchObject({
    model: 'large',
    lastInput: expect.stringMatching(/a.txt:bad/),
  });
  const once = { failures: 1, jobs: 1, fixed: 1 };
  expect(await sluice.ok('GET', `/v1/batches/${batch.id}/report`)).toMatchObject({
    caught: { changes: once, verify: once, final_verify: once },
  });
});
