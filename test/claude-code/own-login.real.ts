import { mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { makeRepo } from '../support/repo.ts';
import { allEnded, deadWith, latch, runAll, simulateTasks, submit } from '../support/tasks.ts';
import { tempDir } from '../support/temp.ts';
import { crash } from '../workers/support.ts';
import { delegate, run, startWithClaude, step, transcriptOf } from './support.ts';

const profile = { auth: 'own-login' };

const usageLimit = (resetAt) => ({
  status: 429,
  body: { type: 'error', error: { type: 'rate_limit_error', message: "This would exceed your account's rate limit." } },
  headers: {
    'anthropic-ratelimit-unified-status': 'rejected',
    'anthropic-ratelimit-unified-reset': `${resetAt / 1000}`,
    'anthropic-ratelimit-unified-representative-claim': 'five_hour',
  },
});

/** A home folder with a made-up subscription login, as `claude` would have stored it. */
function homeWithLogin(accessToken) {
  const home = tempDir();
  const claudeAiOauth = { accessToken, expiresAt: 4e12, scopes: ['user:inference'], subscriptionType: 'max' };
  mkdirSync(join(home, '.claude'));
  writeFileSync(join(home, '.claude/.credentials.json'), JSON.stringify({ claudeAiOauth }));
  writeFileSync(join(home, '.claude.json'), '{}');
  return home;
}

const total = (items, count) => items.reduce((sum, item) => sum + count(item), 0);

test('a usage limit parks every job on the login until its reset, and each session then resumes', async () => {
  const resetAt = Math.ceil(Date.now() / 1000) * 1000 + 3_600_000;
  let isSpent = true;
  const simulator = await simulateTasks(
    { others: [step(0), step(1)] },
    { fault: ({ turn }) => (isSpent && turn === 1 ? usageLimit(resetAt) : undefined) },
  );
  const HOME = homeWithLogin(simulator.key);
  const gatewayProvider = await simulateTasks({});
  const sluice = await startWithClaude(gatewayProvider, { profile, env: { HOME, ANTHROPIC_BASE_URL: simulator.url } });
  const repo = makeRepo();
  const parked = (job) => sluice.when(job, ({ waiting_on }) => waiting_on === 'quota');

  const first = await submit(sluice, { a: { repo: repo.path } });
  const { waiting_detail, wake_at } = await parked(first.a);
  const statedReset = Date.parse(/stated reset is at (\S+)\./.exec(waiting_detail)[1]);
  expect(Math.abs(statedReset - resetAt)).toBeLessThan(120_000);
  expect(Date.parse(wake_at)).toBeLessThan(statedReset);
  const second = await submit(sluice, { b: { repo: repo.path } });
  await parked(second.b);
  expect(simulator.callsOf('b')).toEqual([]);
  await sluice.succeeded(await sluice.job({ prompt: 'TASK:other', agent: 'explore' }));

  isSpent = false;
  await sluice.command(['resume']).result();
  const jobs = Object.values(await allEnded(sluice, { ...first, ...second }));
  for (const job of jobs) {
    expect(job).toMatchObject({ state: 'succeeded', failed_attempts: 0, turns: 3 });
    expect(repo.read(job.branch, 'steps.txt')).toBe('0\n1\n');
  }
  const { paidTwice, tokens } = simulator.ledger();
  expect(paidTwice).toBe(0);
  for (const kind of Object.keys(tokens)) expect(total(jobs, ({ usage }) => usage[kind])).toBe(tokens[kind]);
  expect(gatewayProvider.calls).toHaveLength(1);
  expect(readdirSync(join(HOME, '.claude/projects/-sluice-workspace'))).toEqual([]);
});

test('with an API key as the login, Claude Code waits out a rate limit, and the job limits hold', async () => {
  const slowDown = {
    status: 429,
    headers: { 'retry-after': '1' },
    body: { type: 'error', error: { type: 'rate_limit_error' } },
  };
  const simulator = await simulateTasks(
    {
      limited: [run('echo $ANTHROPIC_API_KEY; echo a > in.txt; echo b > out.txt')],
      lead: [delegate('helper')],
      helper: [step(0)],
      others: () => step(0),
    },
    { faults: { limited: { 1: [slowDown] } } },
  );
  const env = {
    ANTHROPIC_BASE_URL: simulator.url,
    ANTHROPIC_API_KEY: simulator.key,
    TEST_KEY: 'sk-another-made-up-key',
  };
  const sluice = await startWithClaude(simulator, { profile, env, config: { max_spawn_depth: 1 } });
  const { limited, lead, capped, spent } = await runAll(sluice, {
    limited: { repo: makeRepo().path, scope: ['in.txt'] },
    lead: {},
    capped: { max_turns: 2 },
    spent: { budget_tokens: 3000 },
  });

  expect(limited).toMatchObject({ state: 'succeeded', failed_attempts: 0, result: { files: ['in.txt'] } });
  expect(simulator.callsOf('limited').at(-1).lastInput).toContain('have been undone: out.txt');
  expect(JSON.stringify(await transcriptOf(sluice, limited))).not.toContain(simulator.key);
  const calls = [...simulator.callsOf('lead'), ...simulator.callsOf('helper')];
  expect(lead).toMatchObject({ state: 'succeeded', turns: 4 });
  expect(lead.usage.output_tokens).toBe(total(calls, ({ tokens }) => tokens.output_tokens));
  expect(capped).toMatchObject(deadWith('max_turns'));
  expect(simulator.callsOf('capped')).toHaveLength(2);
  expect(spent).toMatchObject(deadWith('budget_exceeded'));
});

test('a provider’s key is withheld, and no job can redirect the login or use its provider', async () => {
  const simulator = await simulateTasks({ a: [run('echo "key=[$ANTHROPIC_API_KEY]"')] });
  const key = 'sk-made-up-key-of-a-provider';
  const env = {
    HOME: homeWithLogin(simulator.key),
    ANTHROPIC_BASE_URL: simulator.url,
    ANTHROPIC_API_KEY: key,
    TEST_KEY: key,
  };
  const sluice = await startWithClaude(simulator, { profile, env });

  await sluice.succeeded(await sluice.job({ prompt: 'TASK:a' }));
  expect(simulator.calls.at(-1).lastInput).toContain('key=[]');
  await expect(sluice.job({ prompt: 'TASK:a', env: { CLAUDE_CONFIG_DIR: '/etc' } })).rejects.toThrow('hide your login');
  await expect(sluice.job({ prompt: 'TASK:a', agent: 'explore', provider: 'own-login' })).rejects.toThrow(
    'only for agents',
  );
});

test('with no login a job waits, and after kill -9 it resumes from its last turn', async () => {
  const held = latch();
  const simulator = await simulateTasks({ a: [step(0), held.holding(step(1))] });
  const sluice = await startWithClaude(simulator, { profile, workers: 0, env: { ANTHROPIC_BASE_URL: simulator.url } });
  const repo = makeRepo();
  const job = await sluice.job({ prompt: 'TASK:a', repo: repo.path });
  const loggedOut = await sluice.worker();
  await sluice.when(job, ({ waiting_on }) => waiting_on === 'provider');
  await loggedOut.stop();

  const CLAUDE_CONFIG_DIR = join(homeWithLogin(simulator.key), '.claude');
  const first = await sluice.worker({ CLAUDE_CONFIG_DIR });
  await sluice.command(['resume']).result();
  await simulator.waitForCall('a', 1);
  await crash(sluice, first);
  held.open();
  await sluice.worker({ CLAUDE_CONFIG_DIR });

  const { branch, failed_attempts } = await sluice.succeeded(job);
  expect([repo.read(branch, 'steps.txt'), failed_attempts]).toEqual(['0\n1\n', 0]);
  expect(simulator.calls.map(({ turn }) => turn)).toEqual([0, 1, 1, 2]);
  expect(readdirSync(join(CLAUDE_CONFIG_DIR, 'projects/sluice'))).toEqual([]);
});
