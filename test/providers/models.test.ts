import { expect, test } from 'vitest';
import { bundledModel } from '../../src/providers/models.ts';

const ANTHROPIC = 'https://api.anthropic.com';
const LOCAL = 'http://127.0.0.1:11434/v1';

test('gives prices, the context window and tiers', () => {
  const prices = (input: number, output: number, read: number, write: number) => ({
    input_usd_per_million: input,
    output_usd_per_million: output,
    cache_read_usd_per_million: read,
    cache_write_usd_per_million: write,
  });
  expect(bundledModel('claude-sonnet-4-5', ANTHROPIC)).toEqual({
    ...prices(3, 15, 0.3, 3.75),
    context_tokens: 200_000,
    tiers: [{ above_prompt_tokens: 200_000, ...prices(6, 22.5, 0.6, 7.5) }],
  });
});

test.each([
  ['claude-sonnet-4-5-20250929', ANTHROPIC, 3],
  ['claude-sonnet-4-5', LOCAL, 3],
  ['gpt-4o-2024-08-06', 'https://api.openai.com/v1', 2.5],
  ['gpt-4o', 'https://mine.openai.azure.com', 2.5],
  ['models/gemini-2.5-pro', 'https://generativelanguage.googleapis.com/v1beta/openai', 1.25],
  ['anthropic/claude-sonnet-4.5', 'https://openrouter.ai/api/v1', 3],
])('prices %s at %s', (model, baseUrl, price) => {
  expect(bundledModel(model, baseUrl).input_usd_per_million).toBe(price);
});

test.each([
  ['test-model', ANTHROPIC],
  ['unpriced-model', LOCAL],
  ['claude-sonnet-4-5-distilled', LOCAL],
  ['claude-sonnet-4-59', ANTHROPIC],
  ['deepseek-r1', LOCAL],
  ['gpt-oss-20b', LOCAL],
  ['mistral-small-latest', LOCAL],
])('knows nothing of %s at %s', (model, baseUrl) => {
  expect(bundledModel(model, baseUrl)).toEqual({});
});

test('leaves out a price that the data lacks', () => {
  expect(bundledModel('gpt-4o', 'https://api.openai.com')).not.toHaveProperty('cache_write_usd_per_million');
});

test('takes the peak price, at any hour', () => {
  const offPeak = Date.parse('2026-12-01T20:00Z');
  expect(bundledModel('deepseek-flash', 'https://api.deepseek.com', offPeak).input_usd_per_million).toBe(0.3);
});
