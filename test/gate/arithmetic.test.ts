import { describe, expect, test } from 'vitest';
import { createCalendar } from '../../src/gate/calendar.ts';
import { outcomeForDenial } from '../../src/gate/denial.ts';
import { Estimator, requestSizeOf } from '../../src/gate/estimator.ts';
import { costOf, maxPrice, modelMetadata } from '../../src/gate/prices.ts';
import { sizeOfText } from '../../src/jobs/conversation/encoded.ts';
import { NO_TOKENS } from '../../src/jobs/usage.ts';

const tokens = (counts) => ({ ...NO_TOKENS, ...counts });

describe('the estimator', () => {
  const english = (length) => requestSizeOf(sizeOfText('a'.repeat(length)), 0, false);
  const chinese = (length) => requestSizeOf(sizeOfText('迁'.repeat(length)), 0, false);

  test('assumes a token a byte and a full reply until it has seen a call', () => {
    const estimator = new Estimator();
    expect([estimator.promptTokens(chinese(100)), estimator.outputTokens(8192)]).toEqual([300, 8192]);
  });

  test('learns two kinds of text at once', () => {
    const estimator = new Estimator();
    for (let round = 0; round < 5; round++) {
      estimator.learn(english(4000), tokens({ input_tokens: 1000, output_tokens: 64 }));
      estimator.learn(chinese(1000), tokens({ input_tokens: 1500, output_tokens: 64 }));
    }
    expect(estimator.promptTokens(english(40_000)) / 10_000).toBeCloseTo(1, 2);
    expect(estimator.promptTokens(chinese(10_000)) / 15_000).toBeCloseTo(1, 2);
    expect(estimator.outputTokens(8192)).toBe(64);
  });

  test('leaves out a prefix only once the provider has cached one, and only while it is warm', () => {
    const estimator = new Estimator();
    const [warm, cold] = [true, false].map((isWarm) => requestSizeOf(sizeOfText('a'.repeat(400)), 10_000, isWarm));
    expect(estimator.uncachedTokens(warm)).toBeGreaterThan(10_000);
    estimator.learn(warm, tokens({ cache_read_tokens: 10_000, cache_write_tokens: 100 }));
    expect(estimator.uncachedTokens(warm)).toBeLessThan(110);
    expect(estimator.uncachedTokens(cold)).toBeGreaterThan(10_000);
  });
});

describe('the calendar', () => {
  test.each([
    ['UTC', '2027-01-31T00:00:00Z', '2027-01-31', '2027-02-01T00:00:00Z'],
    ['Asia/Kathmandu', '2027-01-31T18:14:59.999Z', '2027-01-31', '2027-01-31T18:15:00Z'],
    ['America/New_York', '2025-03-09T05:00:00Z', '2025-03-09', '2025-03-10T04:00:00Z'],
    ['America/New_York', '2025-11-02T04:00:00Z', '2025-11-02', '2025-11-03T05:00:00Z'],
    ['America/Santiago', '2024-09-07T12:00:00Z', '2024-09-07', '2024-09-08T04:00:00Z'],
  ])('in %s, %s is on %s, which ends at %s', (zone, time, day, end) => {
    const calendar = createCalendar(zone);
    expect([calendar.dayAt(Date.parse(time)), calendar.nextDayAt(Date.parse(time))]).toEqual([day, Date.parse(end)]);
  });

  test.each([
    ['2027-02-01', 86_400_000],
    ['2027-01-31', 1000],
  ])('at midnight on 2027-02-01, a job refused by the budget of %s waits %i ms', (day, ms) => {
    const budget = { account: 'day', unit: 'tokens', limit: 100, spent: 90 };
    const denial = { kind: 'over_budget', budget, needs: 20, as_of: Date.UTC(2027, 1, 1), day };
    expect(outcomeForDenial(denial, { id: 'a' }, {}, createCalendar('UTC'))).toMatchObject({
      wait: { waitQueues: [{ ms }] },
    });
  });
});

describe('prices', () => {
  const factsOf = (model, own, api = 'anthropic') =>
    modelMetadata({ api, base_url: 'http://127.0.0.1', models: own ? { [model]: own } : {} }, model);
  const OWN = { input_usd_per_million: 2, output_usd_per_million: 10 };

  test('an unknown price is not zero, though a stated one may be', () => {
    const call = tokens({ input_tokens: 5 });
    expect(costOf(factsOf('local'), call)).toBeUndefined();
    expect(costOf(factsOf('local', { input_usd_per_million: 2 }), call)).toBeUndefined();
    expect(costOf(factsOf('local', { input_usd_per_million: 0, output_usd_per_million: 0 }), call)).toBe(0);
  });

  test("an unknown cache price is the input's, with Anthropic's surcharge for writes", () => {
    const call = tokens({ cache_read_tokens: 1, cache_write_tokens: 10 });
    expect(costOf(factsOf('local', OWN), call)).toBe(27_000);
    expect(costOf(factsOf('local', OWN, 'openai-chat'), call)).toBe(22_000);
  });

  test('a hold uses the highest price tier that the call could reach', () => {
    const facts = factsOf('gemini-2.5-pro', undefined, 'openai-chat');
    expect(maxPrice(facts, 200_000)).toEqual({ input: 1250, output: 10_000 });
    expect(maxPrice(facts, 200_001)).toEqual({ input: 2500, output: 15_000 });
    expect(costOf(facts, tokens({ input_tokens: 200_001 }))).toBe(200_001 * 2500);
  });

  test.each([
    ['a weekday, at peak', ['2026-12-01T02:00Z'], 300],
    ['a weekday, between the peaks', ['2026-12-01T04:00Z'], 150],
    ['a Saturday', ['2026-12-05T02:00Z'], 150],
    ['a call that runs into a peak', ['2026-12-01T05:59Z', '2026-12-01T06:01Z'], 300],
  ])("DeepSeek's price on %s is booked, and its peak price held", (_, times, price) => {
    const facts = modelMetadata(
      { api: 'openai-chat', base_url: 'https://api.deepseek.com', models: {} },
      'deepseek-flash',
    );
    expect(costOf(facts, tokens({ input_tokens: 1 }), { times: times.map(Date.parse) })).toBe(price);
    expect(maxPrice(facts, 1).input).toBe(300);
  });

  test('a service tier changes what is booked, and a hold counts only on a surcharge', () => {
    const own = { ...OWN, service_tier_factors: { priority: 2 } };
    const groq = modelMetadata(
      { api: 'openai-chat', base_url: 'https://api.groq.com/openai/v1', models: { m: OWN } },
      'm',
    );
    const call = tokens({ input_tokens: 1 });
    const prices = (facts, tier) => [costOf(facts, call, { tier }), maxPrice(facts, 1, tier).input];
    expect(prices(factsOf('m', own, 'openai-chat'), 'flex')).toEqual([1000, 2000]);
    expect(prices(factsOf('m', own, 'openai-chat'), 'priority')).toEqual([4000, 4000]);
    expect(prices(groq, 'flex')).toEqual([2000, 2000]);
  });

  test("the user's prices win in every tier", () => {
    expect(costOf(factsOf('gemini-2.5-pro', OWN), tokens({ input_tokens: 300_000 }))).toBe(300_000 * 2000);
  });
});
