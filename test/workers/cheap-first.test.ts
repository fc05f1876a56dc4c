import { expect, test } from 'vitest';
import { nextStateAfter } from '../../src/jobs/transition.ts';
import { use } from '../../src/simulator/script.ts';
import { providerFor, startInProcess } from '../support/daemon.ts';
import { makeRepo } from '../support/repo.ts';
import { bash, deadWith, runAll, simulateTasks, write } from '../support/tasks.ts';

test('a transform that passes the checks lands with no model call, and otherwise the agent starts from it', async () => {
  const provider = await simulateTasks({ others: [bash('cat a.txt; echo new > a.txt')] });
  const sluice = await startInProcess(provider);
  const repo = makeRepo({ 'a.txt': 'old\n', 'b.txt': 'old\n' });
  const job = { repo: repo.path, scope: ['a.txt'], verify: 'echo junk >> a.txt; grep -x new a.txt', max_attempts: 1 };
  const jobs = await runAll(sluice, {
    passes: { ...job, transform: 'sed -i s/old/new/ *.txt' },
    half: { ...job, transform: 'echo half > a.txt; echo left $((6 * 7))' },
    fails: { ...job, transform: 'echo new > a.txt; exit 3' },
    idle: { ...job, transform: 'true', verify: 'true' },
    flagged: {
      ...job,
      scope: ['a.*'],
      reject_flags: ['suppressions_added'],
      transform: 'echo new > a.txt; echo "// @ts-ignore" > a.ts',
    },
  });

  expect(jobs.passes).toMatchObject({ turns: 0, result: { by_transform: true, files: ['a.txt'] } });
  expect(repo.read(jobs.passes.branch, 'a.txt')).toBe('new\n');
  expect(provider.callsOf('passes')).toEqual([]);
  for (const task of ['half', 'fails', 'idle']) {
    expect(jobs[task], task).toMatchObject({ state: 'succeeded', failed_attempts: 0, turns: 2 });
    expect(jobs[task].result.by_transform).toBeUndefined();
  }
  expect(provider.callsOf('half')[0].lastInput).toMatch(/left 42.*not accepted.*verify command/s);
  expect(provider.callsOf('half')[1].lastInput).toBe('half\n[Exit code 0]');
  expect(provider.callsOf('fails')[0].lastInput).toContain('exited with 3');
  expect(jobs.flagged).toMatchObject(deadWith('flagged'));
});

test('a failure of the work escalates, and the next model gets the files and the reason', async () => {
  const byModel = (scripts) => (call) =>
    scripts[[call.model, call.body.reasoning_effort].join(' ').trim()][call.turn] ?? { text: 'Done.' };
  const provider = await simulateTasks({
    climbs: byModel({
      'test-model': [write('a.txt', 'small\n')],
      medium: [bash('echo medium >> a.txt'), use('give_up', { reason: 'TOO-HARD' })],
      'large high': [bash('echo large >> a.txt')],
    }),
  });
  const chat = providerFor(provider, { api: 'openai-chat' });
  const sluice = await startInProcess(provider, { config: { providers: { chat }, defaults: { max_attempts: 2 } } });
  const repo = makeRepo();
  const job = {
    repo: repo.path,
    verify: 'grep large a.txt',
    escalate: [
      { provider: 'chat', model: 'medium' },
      { model: 'large', effort: 'high' },
    ],
  };
  const { climbs } = await runAll(sluice, { climbs: job });

  expect(climbs).toMatchObject({ state: 'succeeded', model: 'test-model', escalations: 2, max_attempts: 3 });
  expect(repo.read(climbs.branch, 'a.txt')).toBe('small\nmedium\nlarge\n');
  expect(provider.callsOf('climbs').filter(({ turn }) => turn === 0)).toMatchObject([
    { api: 'anthropic', model: 'test-model' },
    {
      api: 'openai-chat',
      model: 'medium',
      lastInput: expect.stringMatching(/TASK:climbs.*verify command `grep large a.txt` exited/s),
    },
    {
      api: 'openai-chat',
      model: 'large',
      lastInput: expect.stringMatching(/TOO-HARD/),
    },
  ]);

  for (const [fields, detail] of [
    [{ escalate: [{ provider: 'chat' }] }, 'Name a `model` of the provider'],
    [{ review: { provider: 'absent', model: 'm' } }, 'There is no provider'],
    [{ escalate: [{ model: 'unpriced' }], budget_usd: 1 }, 'unpriced'],
    [{ changes: 'required', scope: [] }, 'read-only scope'],
  ]) {
    const { status, body } = await sluice.request('POST', '/v1/jobs', { prompt: 'p', ...fields });
    expect([status, JSON.stringify(body)]).toEqual([400, expect.stringContaining(detail)]);
  }
});

test.each([
  ['verify_failed', 0, { state: 'queued', escalates: true }],
  ['max_turns', 0, { state: 'queued', escalates: true }],
  ['provider_error', 0, { state: 'queued', escalates: undefined }],
  ['merge_conflict', 0, { state: 'queued', escalates: undefined }],
  ['budget_exceeded', 0, { state: 'dead' }],
  ['verify_failed', 2, { state: 'dead' }],
])('with an entry of escalate left, %s after %i failed attempts gives %j', (reason, failed_attempts, expected) => {
  const job = { failed_attempts, max_attempts: 3, backoff_seconds: 1, crashes: 0, canEscalate: true };
  expect(nextStateAfter(job, { kind: 'failed', reason, message: '' }, 0)).toMatchObject(expected);
});
