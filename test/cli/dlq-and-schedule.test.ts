import { expect, test } from 'vitest';
import { use } from '../../src/simulator/script.ts';
import { startInProcess } from '../support/daemon.ts';
import { bash, simulateTasks } from '../support/tasks.ts';
import { until } from '../support/until.ts';
import { saved, terminal } from './support.ts';

const refusal = (words) => ({ code: 1, stderr: expect.stringContaining(words) });

/** A batch whose jobs `slow` and `slower` have died of max_turns, and `stuck` and `lost` as blocked. */
async function deadBatch() {
  const slow = [bash('true')];
  const provider = await simulateTasks({ slow, slower: slow, others: [use('give_up', { reason: 'No schema' })] });
  const sluice = await startInProcess(provider);
  const jobs = ['slow', 'slower', 'stuck', 'lost'].map((key) => ({ key, prompt: `TASK:${key}`, max_turns: 1 }));
  const batch = await sluice.ended(await sluice.batch({ jobs }));
  return { provider, sluice, batch, jobs: await sluice.jobsOf(batch), ...terminal(sluice) };
}

test('dead letters are grouped with their fixes, retried by filter and dropped', async () => {
  const { provider, sluice, batch, jobs, run, json } = await deadBatch();
  const [, , stuck, lost] = jobs;

  const [all, blocked, ...refused] = await Promise.all([
    run('dlq'),
    json('dlq', '--batch', batch.id, '--reason', 'blocked'),
    run('dlq', 'retry'),
    run('dlq', 'list', '--reason', 'tired'),
    run('dlq', 'retry', '--all', '--set', 'max_atempts=2'),
  ]);
  expect(all.stdout).toMatch(/max_turns: 2 jobs\n {2}Retry to give the job another max_turns turns/);
  expect(all.stdout).toMatch(new RegExp(`${stuck.id} +stuck +${batch.id} +No schema`));
  expect(blocked.groups).toMatchObject([{ reason: 'blocked', count: 2 }]);
  expect(blocked.items.map(({ key }) => key).sort()).toEqual(['lost', 'stuck']);
  expect(refused).toMatchObject([refusal('--all'), refusal('"tired" is not a reason'), refusal('--set max_atempts: ')]);

  expect(await json('dlq', 'retry', '--reason', 'max-turns', '--limit', '1')).toEqual({ retried: 1 });
  expect(await json('dlq', 'retry', stuck.id, '-m', 'Use v2', '--set', 'max_turns=7')).toEqual({ retried: 1 });
  expect(await sluice.succeeded(stuck)).toMatchObject({ max_turns: 7 });
  expect(provider.callsOf('stuck').at(-1).lastInput).toContain('Use v2');

  expect(await run('dlq', 'drop', lost.id, stuck.id)).toMatchObject(refusal('nothing was dropped'));
  expect(await json('dlq', 'drop', lost.id)).toMatchObject({ dropped: 1, items: [{ state: 'cancelled' }] });
  expect((await run('dlq', 'retry', '--batch', batch.id, '--follow')).code).toBe(0);
  expect(await run('dlq', 'retry', '--all')).toMatchObject({ code: 0, stdout: expect.stringContaining('none') });
});

test('schedules accept everyday time formats, and show their next and last runs', async () => {
  const { sluice, batch, run, json } = await deadBatch();
  const add = (line, ...more) => run('schedule', 'add', ...line.split(' '), ...more);
  const file = saved('audit.yaml', 'name: audit\njobs:\n  - prompt: Look\n    agent: nobody\n');
  const never = ['--cron', '0 0 29 2 *'];

  const [weekly, wide, audit, ...refused] = await Promise.all([
    add('夜间 --at 3am --days mon-fri --timezone Asia/Shanghai --window 4h --retry reverted -m Again'),
    add(`wide --retry all,blocked,${batch.id} --json`, ...never),
    add('audit --max-concurrent 2 --json --submit', saved('a.txt', 'Look'), ...never),
    add('bad --at 3 --timezone Beijing --retry all'),
    add('bad --at 3 --retry timeouts'),
    add('bad --at 3 --submit', file),
  ]);
  expect(weekly.stdout).toMatch(/Added 夜间.*Window +4h.*Next run +\w{3} [\d-]{10} 03:00 Asia\/Shanghai, in /s);
  expect(await json('schedule', 'show', '夜间')).toMatchObject({
    cron: '0 3 * * 1,2,3,4,5',
    window_minutes: 240,
    retry: { reasons: ['reverted'], message: 'Again' },
  });
  const { retry } = JSON.parse(wide.stdout);
  expect(retry).toMatchObject({ batch_id: batch.id, reasons: expect.arrayContaining(['timeout', 'blocked']) });
  expect(retry.reasons).not.toContain('budget_exceeded');
  expect(JSON.parse(audit.stdout)).toMatchObject({ max_concurrent: 2, submit: { jobs: [{ prompt: 'Look' }] } });
  expect(refused).toMatchObject([refusal('--timezone: Give an IANA'), refusal('"timeouts"'), refusal('line 4')]);

  await add('wide --window 1h --retry all --cron', '* * * * * *');
  await until('two retries', async () => (await sluice.ok('GET', '/v1/schedules/wide')).last_run?.succeeded === 2);
  expect((await run('schedule')).stdout).toMatch(/wide .* retry all .*retried 2; 2 succeeded, 0 dead; open until/);
  expect((await run('schedule', 'remove', 'wide')).stdout).toMatch(/^Removed wide.\n\nNext:/);
  expect(await run('schedule', 'show', 'wide')).toMatchObject(refusal('There is no schedule "wide"'));
});
