import { expect, test } from 'vitest';
import { until } from '../support/until.ts';
import { ask, post, simulate, user } from './support.ts';

const GUIDE = 'g'.repeat(2048);
const MARK = { cache_control: { type: 'ephemeral' } };
const BREAKPOINT = { prompt_cache_breakpoint: { mode: 'explicit' } };
const text = (text, mark = {}) => ({ type: 'text', text, ...mark });
const billOf = ({ calls }, index = -1) => {
  const { cache_read_tokens, cache_write_tokens } = calls.at(index).tokens;
  return [cache_read_tokens, cache_write_tokens];
};

test.each([
  ['Claude, from its minimum on', 'anthropic', 'claude-opus-4-7', MARK, [2048, 0]],
  ['Claude, below its minimum', 'anthropic', 'claude-haiku-4-5', MARK, [0, 0]],
  ['Claude behind a gateway, unasked', 'openai-chat', 'anthropic/claude-sonnet-5', {}, [0, 0]],
  ['Claude behind a gateway, with a mark', 'openai-chat', 'anthropic/claude-sonnet-5', MARK, [2048, 0]],
  ['GPT-5.6, with only its implicit breakpoint', 'openai-chat', 'gpt-5.6-sol', {}, [0, 2049]],
  ['GPT-5.6, with an explicit one', 'openai-chat', 'gpt-5.6-sol', BREAKPOINT, [2048, 1]],
])('a second job with the same guide reads and writes: %s', async (_, api, model, mark, expected) => {
  const simulator = await simulate();
  for (const task of 'ab') await ask(simulator, api, [user([text(GUIDE, mark), text(task)])], { model });
  expect(billOf(simulator)).toEqual(expected);
});

test("OpenAI's automatic cache matches inside a message, and keeps each key apart", async () => {
  const simulator = await simulate();
  const read = async (task, prompt_cache_key) => {
    await ask(simulator, 'openai-responses', `${GUIDE}and ${task}`, { model: 'gpt-5.4', prompt_cache_key });
    return billOf(simulator)[0];
  };
  expect([await read('a', 'one'), await read('b', 'one'), await read('c', 'another')]).toEqual([0, 2048, 0]);
});

test('a prefix cannot be read before the response that writes it has begun', async () => {
  const simulator = await simulate({ firstTokenMs: ({ number }) => (number === 1 ? 60_000 : 0), cacheTtlMs: 1000 });
  const history = [user([text(GUIDE, MARK)])];
  const slow = new AbortController();
  const first = post(simulator, 'anthropic', history, { stream: true }, slow.signal).catch(() => {});
  await until('the first call to arrive', () => simulator.inFlight() === 1);
  for (const ms of [0, 999, 1000]) {
    simulator.advance(ms);
    await ask(simulator, 'anthropic', history);
  }
  slow.abort();
  await first;
  expect([1, 2, 3].map((index) => billOf(simulator, index))).toEqual([
    [0, 2048],
    [2048, 0],
    [0, 2048],
  ]);
});
