import { expect, test } from 'vitest';
import { makeRepo } from '../support/repo.ts';
import { deadWith, latch, retry, runAll, simulateTasks } from '../support/tasks.ts';
import { until } from '../support/until.ts';
import { crash } from '../workers/support.ts';
import { create, run, startWithClaude, step, transcriptOf } from './support.ts';

test('after kill -9, a worker with another data directory resumes from the last turn', async () => {
  const held = latch();
  const simulator = await simulateTasks({
    a: [{ ...step(0), thinking: 'First things first.' }, step(1), held.holding(step(2))],
  });
  const sluice = await startWithClaude(simulator, { workers: 0 });
  const repo = makeRepo();
  const first = await sluice.worker();
  const job = await sluice.job({ prompt: 'TASK:a', repo: repo.path });
  await simulator.waitForCall('a', 2);
  await crash(sluice, first);
  held.open();
  await sluice.workerInProcess();

  const { branch, ...ended } = await sluice.succeeded(job);
  expect(ended).toMatchObject({ failed_attempts: 0, turns: 4, result: { text: 'finished a' } });
  expect(repo.read(branch, 'steps.txt')).toBe('0\n1\n2\n');
  expect(simulator.calls.map(({ turn }) => turn)).toEqual([0, 1, 2, 2, 3]);
  const [cutOff, resumed] = simulator.calls.slice(2);
  expect(resumed.tokens.cache_read_tokens).toBeGreaterThanOrEqual(cutOff.tokens.cache_read_tokens);
  expect(JSON.stringify(await transcriptOf(sluice, job))).toContain('echo 1 >> steps.txt');
});

test('a run that had finished is not asked again after a crash during verify', async () => {
  const simulator = await simulateTasks({ a: [step(0)] });
  const sluice = await startWithClaude(simulator, { workers: 0, config: { sandbox: { pass_env: ['PAUSE'] } } });
  const first = await sluice.worker({ PAUSE: '600' });
  const job = await sluice.job({ prompt: 'TASK:a', repo: makeRepo().path, verify: 'sleep $PAUSE' });
  await until('the answer to be saved', async () => {
    const [key] = await sluice.redis.client.keys(`*${job.id}*state*`);
    return key && (await sluice.redis.client.lindex(key, -1)).includes('finished a');
  });
  await crash(sluice, first);
  await sluice.workerInProcess({ PAUSE: '0' });

  expect((await sluice.succeeded(job)).result).toMatchObject({ text: 'finished a', files: ['steps.txt'] });
  expect(simulator.calls).toHaveLength(2);
});

test('a park, a failed verify, a conflict and a retry each resume the same session', async () => {
  const both = latch();
  const rival = (name) => [
    both.holding(run(`echo ${name} > shared.txt`)),
    { text: 'done' },
    run('echo both > shared.txt'),
  ];
  const simulator = await simulateTasks(
    {
      parked: [step(0), step(1)],
      fixed: [step(0), { text: 'too soon' }, create('ok.txt', 'ok')],
      capped: [step(0), step(1), step(2)],
      left: rival('left'),
      right: rival('right'),
    },
    { faults: { parked: { 1: ['quota'] } } },
  );
  const sluice = await startWithClaude(simulator, { provider: { probe_seconds: 1 } });
  const repo = makeRepo({ 'shared.txt': 'start\n' });
  const { parked, fixed, capped } = await runAll(sluice, {
    parked: { repo: repo.path },
    fixed: { repo: repo.path, verify: 'test -f ok.txt || { echo ok.txt is missing; false; }' },
    capped: { repo: repo.path, max_turns: 2 },
  });

  expect(parked).toMatchObject({ state: 'succeeded', failed_attempts: 0 });
  expect(repo.read(parked.branch, 'steps.txt')).toBe('0\n1\n');
  expect(fixed).toMatchObject({ state: 'succeeded', failed_attempts: 1, result: { files: ['ok.txt', 'steps.txt'] } });
  expect(simulator.callsOf('fixed')[2].lastInput).toContain('ok.txt is missing');

  expect(capped).toMatchObject(deadWith('max_turns', { turns: 2 }));
  await retry(sluice, capped, { message: 'Nearly there.' });
  expect(repo.read((await sluice.succeeded(capped)).branch, 'steps.txt')).toBe('0\n1\n2\n');
  expect(simulator.callsOf('capped')[2].lastInput).toContain('Nearly there.');

  const batch = await sluice.batch({ repo: repo.path, jobs: [{ prompt: 'TASK:left' }, { prompt: 'TASK:right' }] });
  await Promise.all([simulator.waitForCall('left', 0), simulator.waitForCall('right', 0)]);
  both.open();
  expect(repo.read((await sluice.succeeded(batch)).branch, 'shared.txt')).toBe('both\n');
  expect(simulator.ledger()).toMatchObject({ paidTwice: 0, rejected: 0 });
});
