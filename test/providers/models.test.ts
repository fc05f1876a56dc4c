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
  ['claude-opus-5-6', ANTHROPIC, 4],
  ['claude-fable-5-2', LOCAL, 8],
  ['claude-mythos-5', ANTHROPIC, 10],
  ['anthropic/claude-sonnet-5.6', 'https://openrouter.ai/api/v1', 2],
  ['gpt-6.1-terra', 'https://mine.openai.azure.com', 1],
  ['gpt-6.2-sol', 'https://eu.api.openai.com/v1', 2.2],
  ['global.anthropic.claude-sonnet-5-6', 'https://bedrock-runtime.us-east-1.amazonaws.com/anthropic', 2],
  ['anthropic.claude-opus-5', 'https://bedrock-mantle.us-east-1.api.aws/anthropic', 5.5],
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

test.each(['gpt-6.2-sol', 'gpt-6.1-sol'])('%s has a price for long prompts, and a cap on input', (model) => {
  expect(bundledModel(model, LOCAL)).toMatchObject({
    context_tokens: 922_000,
    tiers: [{ above_prompt_tokens: 272_000, input_usd_per_million: 4, output_usd_per_million: 15 }],
  });
});
