import { expect, test } from 'vitest';
import { startInProcess } from '../support/daemon.ts';
import { makeRepo } from '../support/repo.ts';
import { bash, latch, simulateTasks, write } from '../support/tasks.ts';

const DONE = { text: 'Done.' };

test('jobs on one branch see what they waited for, across batches, and commands get awkward names whole', async () => {
  const name = "app/[id] it's $(touch ran).txt";
  const repo = makeRepo({ [name]: 'old\n' });
  const gate = latch();
  const simulator = await simulateTasks({
    first: [gate.holding(write(name, 'new\n')), DONE],
    second: [bash('cat app/* > copy.txt'), DONE],
  });
  const sluice = await startInProcess(simulator);
  const place = { repo: repo.path, branch: 'result' };

  const for_each = { files: 'app/*', prompt: 'TASK:first', scope: ['{{path}}'], verify: 'grep -q new {{path}}' };
  const batch = await sluice.batch({ ...place, for_each });
  const lone = await sluice.job({ ...place, prompt: 'TASK:second', scope: { write: ['copy.txt'], read: ['app'] } });
  expect(lone).toMatchObject({ waiting_on: 'scope', blocked_by: [(await sluice.jobsOf(batch))[0].id] });
  gate.open();

  await sluice.succeeded(lone);
  expect(repo.changed('result')).toEqual([name, 'copy.txt']);
  expect(repo.read('result', 'copy.txt')).toBe('new\n');
});

test('a small batch is not stuck behind a large one, whose jobs take a lock in turn', async () => {
  const gate = latch();
  const simulator = await simulateTasks({ large: [gate.holding(DONE)], small: [DONE] });
  const sluice = await startInProcess(simulator, { config: { max_concurrent: 1 } });

  const jobs = Array.from({ length: 12 }, () => ({ prompt: 'TASK:large', locks: ['db'] }));
  const large = await sluice.batch({ jobs });
  const small = await sluice.batch({ jobs: [{ prompt: 'TASK:small' }] });
  gate.open();

  await Promise.all([large, small].map((batch) => sluice.succeeded(batch)));
  expect(simulator.calls.findIndex(({ task }) => task === 'small')).toBeLessThan(4);
});
