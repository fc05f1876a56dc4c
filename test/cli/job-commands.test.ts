import { expect, test } from 'vitest';
import { printable } from '../../src/client/format.ts';
import { steps, use } from '../../src/simulator/script.ts';
import { simulate, startInProcess } from '../support/daemon.ts';
import { makeRepo } from '../support/repo.ts';
import { batchIdIn, printed, saved, terminal } from './support.ts';

const HOSTILE = 'No \x1b[2J\x1b]0;title\x07\x9b\r\u202eschema';

test('control sequences are removed from text', () => {
  expect(printable(HOSTILE)).toBe('No schema');
  expect(printable('a\tb\n中文 👩‍💻')).toBe('a\tb\n中文 👩‍💻');
});

test('dead jobs can be inspected, retried and skipped, and a landed one reverted', async () => {
  const script = steps((task) => [
    use('write_file', { path: `${task}.txt`, content: `${task}\r\n` }),
    ...(task === 'good' ? [] : [use('give_up', { reason: HOSTILE })]),
  ]);
  const simulator = await simulate({ script });
  const sluice = await startInProcess(simulator);
  const repo = makeRepo();
  const { run, json } = terminal(sluice, repo.path);
  const file = saved('a.csv', 'key,prompt\ngood,TASK:good\nstuck,TASK:stuck\nlost,TASK:lost');

  const ended = await run('run', file, '--repo', '.', '--branch', 'work');
  const id = batchIdIn(ended.stdout);
  const [good, stuck, lost] = await sluice.jobsOf({ id });
  expect(ended.code).toBe(1);
  expect(ended.stdout).toContain(
    `2 jobs, such as stuck (${stuck.id})\n    blocked: No schema\n    Retry: sluice retry ${id} --cause`,
  );

  const [all, batch, job, asJson, logs, batchLogs, diff, landedDiff] = await Promise.all([
    run('status'),
    run('status', id),
    run('status', stuck.id),
    run('status', stuck.id, '--json'),
    run('logs', stuck.id),
    run('logs', id),
    run('diff', stuck.id),
    json('diff', good.id),
  ]);
  expect(all.stdout).toMatch(new RegExp(`${id} +incomplete .* 1 succeeded, 2 dead`));
  expect(batch.stdout).toMatch(/good +succeeded +finished good/);
  expect(job.stdout).toMatch(/Last error \(blocked\):\n +No +schema/);
  expect(JSON.parse(asJson.stdout)).toEqual(stuck);
  expect(logs.stdout).toMatch(/TASK:stuck.*write_file.*give_up/s);
  expect(batchLogs.stdout).toMatch(/==> good .*finished good.*==> lost /s);
  expect(diff.stdout).toContain('+stuck\r\n');
  expect(landedDiff.diff).toContain('+good');
  for (const { stdout, stderr } of [ended, batch, job, asJson, logs])
    expect(stdout + stderr).not.toMatch(/[^\P{Cc}\n]/u);

  expect(await json('skip', lost.id)).toMatchObject({ state: 'skipped' });
  expect((await run('retry', id, '--message', 'Use v2', '--follow')).code).toBe(0);
  expect(simulator.calls.at(-1).lastInput).toContain('Use v2');
  expect(await run('retry', good.id)).toMatchObject({ code: 1, stdout: expect.stringContaining('none was retried') });

  expect((await run('revert', good.id)).code).toBe(0);
  expect(repo.changed('work')).toEqual(['stuck.txt']);
});

test('the commands that are suggested for a spent budget and for landed dependents work', async () => {
  const script = steps((task) => [use('write_file', { path: task, content: '' })]);
  const sluice = await startInProcess(await simulate({ script }));
  const repo = makeRepo();
  const { run, paste } = terminal(sluice, repo.path);
  const file = saved('a.csv', 'key,prompt,depends_on,budget_tokens\na,TASK:a,,\nb,TASK:b,a,1');

  const poor = await run('run', file, '--branch', 'work', '--budget-tokens', '1');
  const id = batchIdIn(poor.stdout);
  const [a] = await sluice.jobsOf({ id });
  expect((await run('dlq')).stdout).not.toContain('dlq retry');
  let last = await paste(poor, 'Raise the batch’s budget');
  expect(last.stdout).toMatch(/1 succeeded, 1 dead.*The job's budget is 1 tokens/s);
  last = await paste(last, 'Retry 1 job');
  expect(last.code).toBe(0);

  expect(await run('revert', a.id)).toMatchObject({ code: 1, stderr: expect.stringContaining('with --cascade') });
  await run('revert', a.id, '--cascade');
  expect(repo.changed('work')).toEqual([]);
});

test('logs -f prints each turn once, as it happens, and ends with the job', async () => {
  let release;
  const held = new Promise((resolve) => (release = resolve));
  const turns = Array.from({ length: 12 }, (_, turn) => use('write_file', { path: `file-${turn}.txt`, content: '' }));
  const script = async (call) => {
    if (call.turn === 11) await held;
    return steps(...turns)(call);
  };
  const sluice = await startInProcess(await simulate({ script }), { provider: { api: 'openai-chat' } });
  const job = await sluice.job({ prompt: 'TASK:a' });

  const logs = terminal(sluice).start('logs', '-f', job.id);
  await printed(logs, /file-10.txt/);
  release();

  const { code, stdout } = await logs.result();
  expect(code).toBe(0);
  expect(stdout.match(/"file-\d+.txt"/g)).toEqual(turns.map((_, turn) => `"file-${turn}.txt"`));
  expect(stdout).toContain('finished a');
});

test('pause and cancel end a run that is waiting, and wrong ids are explained', async () => {
  const sluice = await startInProcess(await simulate({ script: steps() }), { workers: 0 });
  const { start, run, json } = terminal(sluice);
  const waiting = start('run', saved('a.txt', 'One\nTwo'));
  const id = batchIdIn((await printed(waiting, /Submitted \w+/))[0]);
  const [first] = await sluice.jobsOf({ id });

  expect(await json('pause', id)).toMatchObject({ paused: true });
  expect((await waiting.result()).code).toBe(3);
  expect(await json('cancel', first.id)).toMatchObject({ state: 'cancelled' });
  expect((await run('cancel', id)).stdout).toContain('2 cancelled');

  const results = await Promise.all([
    run('status', id, '-f'),
    run('status', '../limits'),
    run('skip', id),
    run('logs', 'job_0'),
    run('status', id, '--flag', 'suppression'),
    run('sync', id, '--json'),
  ]);
  expect(results.map(({ code }) => code)).toEqual([1, 1, 1, 1, 1, 1]);
  expect(results[3].stderr).toMatch(/Next:\n.* sluice status\n?$/);
  expect(results[4].stderr).toMatch(/^sluice: --flag: /);
  expect(results[5]).toMatchObject({ stdout: '', stderr: expect.stringMatching(`Next:\n.* sluice status ${id}`) });
  expect(results.map(({ stderr }) => stderr).join('')).toMatch(/is not an id.*is a batch.*There is no job/s);
});
