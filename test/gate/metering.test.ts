import { describe, expect, test } from 'vitest';
import { createCalendar } from '../../src/gate/calendar.ts';
import { promptTokens } from '../../src/jobs/usage.ts';
import { simulate } from '../support/daemon.ts';
import { until } from '../support/until.ts';
import { answering, startGate } from './open-gate.ts';

const LONG = 'lorem '.repeat(4000);
/** It holds a million tokens and refills by one a second, so its level shows what was taken. */
const GAUGE = { tokens_per_minute: 60, burst_seconds: 1_000_000 };
const taken = async (gate) => 1_000_000 - (await gate.pool()).buckets[0].level;

describe.each([
  { api: 'anthropic', cacheCounts: false, capCounts: false },
  { api: 'openai-chat', cacheCounts: true, capCounts: true },
  { api: 'openai-responses', cacheCounts: true, capCounts: true },
])('$api', ({ api, cacheCounts, capCounts }) => {
  test(`bills exactly, and cache reads ${cacheCounts ? 'count' : 'do not count'} against the limit`, async () => {
    const main = await simulate({ script: answering });
    const gate = await startGate({ main }, { provider: { api, ...GAUGE } });
    const job = await gate.job(`a ${LONG}`);
    const { reply, route, tokens } = await job.complete();
    job.conversation.messages.push(...reply.messages, ...job.history.userMessage('Again.'));
    await job.complete({ previous: { route, tokens, messages: 1, at: Date.now() } });
    await until('both calls to be settled', async () => (await gate.pool()).in_flight === 0);

    const billed = main.ledger().tokens;
    const { input_tokens: input, cache_read_tokens: read, cache_write_tokens: written, output_tokens: output } = billed;
    expect(read).toBeGreaterThan(5000);
    const cost_usd = (input * 3000 + read * 300 + written * 3750 + output * 15_000) / 1e9;
    expect(await job.read()).toMatchObject({ usage: { ...billed, cost_usd }, unconfirmed: { calls: 0 } });
    const counted = promptTokens(billed) + output - (cacheCounts ? 0 : read);
    expect(await taken(gate)).toBeLessThanOrEqual(counted);
    expect(await taken(gate)).toBeGreaterThan(counted - 200);
  });

  test(`the output cap is ${capCounts ? '' : 'not '}reserved, and a cancelled stream leaves nothing open`, async () => {
    const main = await simulate({ script: answering, fault: ({ task }) => (task === 'b' ? 'hang' : undefined) });
    const gate = await startGate({ main }, { provider: { api, ...GAUGE } });
    await gate.complete('a');
    const job = await gate.job('b', { max_output_tokens: 50_000 });
    const asked = job.complete();
    await until('the call to hang', () => main.inFlight() === 1);
    expect((await taken(gate)) > 40_000).toBe(capCounts);

    job.cancel();
    expect(await asked).toEqual({ kind: 'revoked' });
    expect((await gate.pool()).in_flight).toBe(0);
    const { unconfirmed } = await job.read();
    expect(unconfirmed.calls).toBe(1);
    expect(unconfirmed.tokens).toBeGreaterThan(49_000);
    await until('the provider to see the hang-up', () => main.inFlight() === 0);
  });
});

test.each([
  [
    'with fractions is rounded up',
    { prompt_tokens: 10.5, completion_tokens: 2.25 },
    { usage: { input_tokens: 11, output_tokens: 3 } },
  ],
  ['of zero is unconfirmed', { prompt_tokens: 0, completion_tokens: 0 }, { unconfirmed: { calls: 1 } }],
  ['that is missing is unconfirmed', undefined, { unconfirmed: { calls: 1 } }],
])('usage %s', async (_, usage, booked) => {
  const choices = [{ index: 0, message: { role: 'assistant', content: 'done' }, finish_reason: 'stop' }];
  const body = { choices, usage };
  const main = await simulate({ script: answering, fault: () => ({ status: 200, body }) });
  const gate = await startGate({ main }, { provider: { api: 'openai-chat' } });
  const job = await gate.job('a');

  await job.complete();
  await until('the call to be settled', async () => (await gate.pool()).in_flight === 0);
  expect(await job.read()).toMatchObject(booked);
});

describe('budgets', () => {
  test.each([
    ['budget_tokens', 20_000, (tokens) => tokens.input_tokens + tokens.output_tokens],
    ['budget_usd', 0.2, (tokens) => (tokens.input_tokens * 3 + tokens.output_tokens * 15) / 1e6],
  ])("a job's %s holds against a token a byte and replies that fill their cap", async (name, budget, spent) => {
    const main = await simulate({ script: answering, bytesPerToken: 1, outputTokens: 1e6, promptCache: false });
    const gate = await startGate({ main });
    const job = await gate.job(`a ${'迁移'.repeat(300)}`, { [name]: budget, max_output_tokens: 4000 });

    let answer;
    do answer = await job.complete();
    while (answer.kind === 'reply');

    expect(answer).toMatchObject({ kind: 'failed', reason: 'budget_exceeded' });
    expect(spent(main.ledger().tokens)).toBeLessThanOrEqual(budget);
    expect(spent(main.ledger().tokens)).toBeGreaterThan(budget * 0.8);
  });

  test('an unpriced model costs null, and cannot draw on a budget in dollars', async () => {
    const gate = await startGate({ main: await simulate({ script: answering }) });
    const job = await gate.job('a', { model: 'unheard-of' });
    await job.complete();
    await until('the call to be settled', async () => (await gate.pool()).in_flight === 0);
    expect((await job.read()).usage.cost_usd).toBeNull();

    expect(await gate.complete('b', { model: 'unheard-of', budget_usd: 100 })).toMatchObject({
      reason: 'budget_exceeded',
      message: expect.stringContaining('input_usd_per_million'),
    });
  });

  test('a job waits for the next day, or for the daily budget to be raised', async () => {
    const main = await simulate({ script: answering });
    // Midnight is at least six hours away in one of the two.
    const timezone = Math.abs(new Date().getUTCHours() - 12) < 6 ? 'UTC' : 'Etc/GMT-12';
    const gate = await startGate({ main }, { fleet: { daily_budget_usd: 0, timezone } });
    const job = await gate.job('a');
    await gate.store.attempts.finish(job.attempt, await job.complete());

    const wake_at = new Date(createCalendar(timezone).nextDayAt(Date.now())).toISOString();
    expect(await job.read()).toMatchObject({ state: 'queued', waiting_on: 'budget', wake_at, failed_attempts: 0 });
    expect(main.calls).toEqual([]);

    await gate.store.limits.override({ daily_budget_usd: 5 });
    await gate.store.maintenance.releaseWaitQueues(100);
    expect((await job.read()).waiting_on).toBe('slot');
  });
});
