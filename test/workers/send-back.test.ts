import { expect, test } from 'vitest';
import { use } from '../../src/simulator/script.ts';
import { publish } from '../publishing/support.ts';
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
      held.holding(
        bash("sed -i 's/test.skip/test/' fixed.test.js; echo '// Later' >> touched.test.js; mv old* new.test.js"),
      ),
    ],
    leaf: [write('leaf.txt', 'leaf\n')],
    idle: [use('no_change_needed', { reason: 'It is right' }), write('idle.txt', 'idle\n')],
    dead: [use('give_up', { reason: 'Which name?' }), write('dead.txt', 'dead\n')],
    transformed: [bash('echo agent >> t.txt')],
  });
  const program = { runner: 'command', command: ['sh', '-c', 'cat > prompt.txt; echo run >> runs.txt'] };
  const sluice = await startInProcess(provider, { config: { agents: { program } } });
  const testFiles = ['fixed', 'old', 'touched', 'untouched'].map((name) => [
    `${name}.test.js`,
    TEST.replace('adds', name),
  ]);
  const repo = makeRepo(Object.fromEntries(testFiles));
  const fields = {
    root: { verify: 'seq 5000; echo sk-made-up-key-for-tests' },
    leaf: { depends_on: ['root'] },
    idle: { scope: ['idle.txt'] },
    dead: {},
    transformed: { transform: 'echo transform > t.txt' },
    // The first attempt at the correction fails.
    program: { agent: 'program', verify: 'test $(wc -l < runs.txt) != 2', max_attempts: 2 },
  };
  const batch = await sluice.batch({
    defaults: { repo: repo.path, max_attempts: 1 },
    jobs: Object.entries(fields).map(([key, more]) => ({ key, prompt: `TASK:${key}`, ...more })),
  });
  await sluice.ended(batch);
  const [root, leaf, idle, dead, transformed, command] = await sluice.jobsOf(batch);
  const rows = async () => (await sluice.ok('GET', `/v1/batches/${batch.id}/review`)).items;
  const sendBack = ({ id }, message = 'Look again') => sluice.request('POST', `/v1/jobs/${id}/send-back`, { message });

  await publish(sluice, batch);
  const before = await rows();
  expect(before.map(({ group }) => group)).toEqual(['flagged', 'clean', 'unchanged', null, 'clean', 'clean']);
  expect(root.result.verify_output).toMatch(/^1\n2\n.*left out.*\n5000\n/s);
  expect(root.result.verify_output).not.toContain(provider.key);
  expect(root.result.verify_output.length).toBeLessThan(1100);

  expect(await sendBack(root, ' ')).toMatchObject({ status: 400 });
  const twice = await Promise.all([sendBack(root), sendBack(root)]);
  expect(twice.filter(({ status }) => status === 200)).toHaveLength(1);
  for (const job of [idle, dead, transformed, command]) expect(await sendBack(job)).toMatchObject({ status: 200 });
  expect(await sendBack(root)).toMatchObject({ status: 409, body: { detail: expect.stringContaining('Only a') } });
  held.open();
  await sluice.succeeded(batch);

  const corrected = await sluice.get(root);
  expect(corrected).toMatchObject({ errors: [], commits: [root.result.commit, corrected.result.commit] });
  expect(corrected.result.flags.map(({ path }) => path).sort()).toEqual([
    'new.test.js',
    'touched.test.js',
    'untouched.test.js',
  ]);
  expect(await sluice.get(leaf)).toEqual(leaf);
  expect(['fixed.test.js', 't.txt', 'idle.txt', 'dead.txt'].map((file) => repo.read(batch.branch, file))).toEqual([
    TEST.replace('adds', 'fixed'),
    'transform\nagent\n',
    'idle\n',
    'dead\n',
  ]);
  for (const [task, turn] of Object.entries({ root: 2, idle: 1, dead: 1, transformed: 0 }))
    expect(provider.callsOf(task)[turn].lastInput).toContain('Look again');
  expect(repo.read(batch.branch, 'prompt.txt')).toMatch(/was not accepted.*Look again/s);
  const { parts } = await publish(sluice, batch);
  expect(repo.read(parts[0].branch, 't.txt')).toBe('transform\nagent\n');

  const after = await rows();
  expect(after.map(({ group }) => group)).toEqual(['flagged', 'clean', 'clean', 'clean', 'clean', 'clean']);
  expect(after.filter(({ digest }, i) => digest === before[i].digest)).toMatchObject([{ name: 'leaf' }]);

  const cancelled = await sluice.batch({
    jobs: [{ prompt: 'TASK:leaf' }, { prompt: 'p', run_at: '2100-01-01T00:00:00Z' }],
  });
  const finished = await sluice.succeeded((await sluice.jobsOf(cancelled))[0]);
  await sluice.ok('PATCH', `/v1/batches/${cancelled.id}`, { paused: true });
  expect((await sendBack(finished)).body).toMatchObject({ waiting_on: 'paused' });
  await sluice.ok('POST', `/v1/batches/${cancelled.id}/cancel`);
  expect(await sluice.get(finished)).toMatchObject({ state: 'succeeded', result: finished.result });
  expect(await sendBack(finished)).toMatchObject({
    status: 409,
    body: { detail: expect.stringContaining('cancelled') },
  });
});
