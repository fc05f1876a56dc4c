import { describe, expect, test } from 'vitest';
import type { Api, SimulatorOptions } from '../../src/simulator/simulator.ts';
import { ask, simulate, user } from './support.ts';

const MINUTE = 60_000;
const cache_control = { type: 'ephemeral' };
const plain = (text: string) => ({ type: 'text', text });
const marked = (text: string, ttl?: string) => ({ ...plain(text), cache_control: { ...cache_control, ttl } });

async function start(api: Api, options: Partial<SimulatorOptions> = {}) {
  const simulator = await simulate({ countTokens: () => 10, ...options });
  /** How a message of these blocks, of ten tokens each, is billed. */
  async function bill(blocks: object[], extra?: object) {
    await ask(simulator, api, [user(blocks)], extra);
    const { tokens } = simulator.calls.at(-1)!;
    return { read: tokens.cache_read_tokens, written: tokens.cache_write_tokens, plain: tokens.input_tokens };
  }
  return { simulator, bill };
}

describe("Anthropic's cache", () => {
  test('holds a prefix up to its mark, and is read only by a request with a mark', async () => {
    const { bill } = await start('anthropic');
    expect(await bill([marked('a'), plain('b')])).toEqual({ read: 0, written: 10, plain: 10 });
    expect(await bill([marked('a'), plain('b')])).toEqual({ read: 10, written: 0, plain: 10 });
    expect(await bill([plain('a'), plain('b')])).toEqual({ read: 0, written: 0, plain: 20 });
  });

  test('follows a growing conversation with a top-level mark, but holds nothing between marks', async () => {
    const { bill } = await start('anthropic');
    const grown = (...texts: string[]) => bill(texts.map(plain), { cache_control });
    expect(await grown('a', 'b')).toEqual({ read: 0, written: 20, plain: 0 });
    expect(await grown('a', 'b', 'c')).toEqual({ read: 20, written: 10, plain: 0 });
    expect(await grown('a', 'x')).toEqual({ read: 0, written: 20, plain: 0 });
  });

  test('looks back 20 blocks from a mark', async () => {
    const { bill } = await start('anthropic');
    const markedAfter = (gap: number) => bill([plain('a'), ...Array(gap).fill(plain('-')), marked('z')]);
    await bill([marked('a')]);
    expect((await markedAfter(19)).read).toBe(0);
    expect((await markedAfter(18)).read).toBe(10);
  });

  test('forgets after five minutes without a read, or an hour if asked', async () => {
    const { simulator, bill } = await start('anthropic');
    const readAfter = async (ms: number) => {
      simulator.advance(ms);
      return (await bill([marked('a', '1h'), marked('b')])).read;
    };
    expect(await readAfter(0)).toBe(0);
    expect(await readAfter(4 * MINUTE)).toBe(20);
    expect(await readAfter(4 * MINUTE)).toBe(20);
    expect(await readAfter(5 * MINUTE)).toBe(10);
    expect(await readAfter(60 * MINUTE)).toBe(0);
  });

  test('takes four marks at most', async () => {
    const { simulator, bill } = await start('anthropic');
    await bill(['a', 'b', 'c', 'd'].map((text) => marked(text)));
    await bill(['a', 'b', 'c', 'd', 'e'].map((text) => marked(text)));
    expect(simulator.calls.map(({ status }) => status)).toEqual([200, 400]);
  });
});

test("OpenAI's cache holds every prefix unasked, and reports no writes", async () => {
  const { bill } = await start('openai-chat');
  expect(await bill([plain('a'), plain('b')])).toEqual({ read: 0, written: 0, plain: 20 });
  expect(await bill([plain('a'), plain('x')])).toEqual({ read: 10, written: 0, plain: 10 });
  expect(await bill([plain('x'), plain('b')])).toEqual({ read: 0, written: 0, plain: 20 });
});

describe.each(['anthropic', 'openai-chat'] as const)('on %s, nothing is read', (api) => {
  test.each([{ promptCache: false }, { minCacheTokens: 11 }])('with %o', async (options) => {
    const { bill } = await start(api, options);
    await bill([marked('a')]);
    expect(await bill([marked('a')])).toEqual({ read: 0, written: 0, plain: 10 });
  });

  test('from another model', async () => {
    const { bill } = await start(api);
    await bill([marked('a')]);
    expect((await bill([marked('a')], { model: 'other' })).read).toBe(0);
  });

  test('from a call that was throttled', async () => {
    const { bill } = await start(api, { fault: ({ number }) => (number === 1 ? 'overloaded' : undefined) });
    await bill([marked('a')]);
    expect((await bill([marked('a')])).read).toBe(0);
  });
});
