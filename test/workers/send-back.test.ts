import { expect, test } from 'vitest';
import { use } from '../../src/simulator/script.ts';
import { startInProcess } from '../support/daemon.ts';
import { makeRepo } from '../support/repo.ts';
import { bash, latch, simulateTasks, write } from '../support/tasks.ts';

const TEST = "test('adds', () => {\n  expect(1 + 1).toBe(2);\n});\n";
const DONE = { text: 'Done.' };

test('a job that is sent back is corrected on top of what has landed', async () => {
  const held = latch();
  const provider = await simulateTasks({
    root: [
      bash("sed -i 's/^test/test.skip/' *.test.js"),
      DONE,
      held.holding(bash("sed -i 's/test.skip/test/' fixed.test.js; echo '// Later' >> touched.test.js")),
    ],
    leaf: [write('leaf.txt', 'leaf\n')],
    idle: [use('no_change_needed', { reason: 'It is right' }), write('idle.txt', 'idle\n')],
    dead: [use('give_up', { reason: 'Which name?' }), write('dead.txt', 'dead\n')],
    transformed: [bash('echo agent >> t.txt')],
  });
  const sluice = await startInProcess(provider);
  const repo = makeRepo({ 'fixed.test.js': TEST, 'touched.test.js': TEST, 'untouched.test.js': TEST });
  const fields = {
    root: { verify: 'seq 5000; echo sk-made-up-key-for-tests' },
    leaf: { depends_on: ['root'] },
    idle: { scope: ['idle.txt'] },
    dead: {},
    transformed: { transform: 'echo transform > t.txt' },
  };
  const batch = await sluice.batch({
    defaults: { repo: repo.path, max_attempts: 1 },
    jobs: Object.entries(fields).map(([key, more]) => ({ key, prompt: `TASK:${key}`, ...more })),
  });
  await sluice.ended(batch);
  const [root, leaf, idle, dead, transformed] = await sluice.jobsOf(batch);
  const rows = async () => (await sluice.ok('GET', `/v1/batches/${batch.id}/review`)).items;
  const sendBack = ({ id }, message = 'Look again') => sluice.request('POST', `/v1/jobs/${id}/send-back`, { message });

  const before = await rows();
  expect(before.map(({ group }) => group)).toEqual(['flagged', 'clean', 'unchanged', null, 'clean']);
  expect(root.result.verify_output).toMatch(/^1\n2\n.*left out.*\n5000\n/s);
  expect(root.result.verify_output).not.toContain(provider.key);
  expect(root.result.verify_output.length).toBeLessThan(1100);

  expect(await sendBack(root, ' ')).toMatchObject({ status: 400 });
  for (const job of [root, idle, dead, transformed]) expect(await sendBack(job)).toMatchObject({ status: 200 });
  expect(await sendBack(root)).toMatchObject({ status: 409, body: { detail: expect.stringContaining('Only a') } });
  held.open();
  await sluice.succeeded(batch);

  const corrected = await sluice.get(root);
  expect(corrected).toMatchObject({ errors: [], commits: [root.result.commit, corrected.result.commit] });
  expect(corrected.result.flags.map(({ path }) => path).sort()).toEqual(['touched.test.js', 'untouched.test.js']);
  expect(await sluice.get(leaf)).toEqual(leaf);
  expect(['fixed.test.js', 't.txt', 'idle.txt', 'dead.txt'].map((file) => repo.read(batch.branch, file))).toEqual([
    TEST,
    'transform\nagent\n',
    'idle\n',
    'dead\n',
  ]);
  for (const [task, turn] of Object.entries({ root: 2, idle: 1, dead: 1, transformed: 0 }))
    expect(provider.callsOf(task)[turn].lastInput).toContain('Look again');

  const after = await rows();
  expect(after.map(({ group }) => group)).toEqual(['flagged', 'clean', 'clean', 'clean', 'clean']);
  expect(after.filter(({ digest }, i) => digest === before[i].digest)).toMatchObject([{ name: 'leaf' }]);

  const cancelled = await sluice.batch({
    jobs: [{ prompt: 'TASK:leaf' }, { prompt: 'p', run_at: '2100-01-01T00:00:00Z' }],
  });
  const finished = await sluice.succeeded((await sluice.jobsOf(cancelled))[0]);
  await sluice.ok('POST', `/v1/batches/${cancelled.id}/cancel`);
  expect(await sendBack(finished)).toMatchObject({
    status: 409,
    body: { detail: expect.stringContaining('cancelled') },
  });
});
