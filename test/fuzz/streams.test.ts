import fc from 'fast-check';
import { describe, expect } from 'vitest';
import { APIS } from '../../src/jobs/conversation/conversation.ts';
import { toNanoUsd } from '../../src/jobs/usage.ts';
import { dialectOf, historyOf } from '../../src/providers/dialects/dialects.ts';
import { called, reasoning, said, turn } from '../providers/streams.ts';
import { read, replyTo, requestOf } from '../providers/support.ts';
import { fuzz, mutated, retyped, textOf, unsoundNumbersIn } from './support.ts';

const FRAMING = ['\n', '\n\n', '\r', '\r\n', 'data:', 'event: error\n', ': ', '[DONE]', '\uFEFF', '{', '}', '"', '🌊'];
const usage = { input_tokens: 1, prompt_tokens: 1, output_tokens: 2, total_tokens: 3, cost: 0.01 };
const call = { id: 'c', function: { name: 'f', arguments: { a: 1 } } };

/** As from a server that does not stream. */
const BODIES = {
  anthropic: { content: [{ type: 'tool_use', id: 'c', name: 'f', input: { a: 1 } }], stop_reason: 'tool_use', usage },
  'openai-chat': {
    choices: [{ message: { content: 'Hi', tool_calls: [call], reasoning_details: [{ type: 'reasoning.text' }] } }],
    usage: { ...usage, is_byok: true, cost_details: { upstream_inference_cost: 1 } },
  },
  'openai-responses': { status: 'completed', output: [reasoning('r'), said('Hi'), called('{}')], usage },
};

describe.each(APIS)('%s', (api) => {
  const history = historyOf(api);
  const streams = [turn(api), turn(api, '{"path":', true), JSON.stringify(BODIES[api])];
  const damaged = fc.oneof(
    retyped(streams),
    mutated([...streams, turn(api).replaceAll('\n', '\r\n')], textOf(FRAMING, 3)),
  );

  fuzz('a damaged reply can be billed, and if it is taken, stored and sent back', [damaged], (body) => {
    const { reply, metering } = read(api, body);
    const sums = [...Object.values(metering?.tokens ?? {}), toNanoUsd(metering?.costUsd ?? 0)];
    expect([...unsoundNumbersIn(metering), ...sums.filter((sum) => !Number.isSafeInteger(sum))]).toEqual([]);
    if (!reply) return;

    const stored = JSON.parse(JSON.stringify(reply.messages));
    const { toolCalls } = history.read(stored);
    expect(new Set(toolCalls.filter(({ id, name }) => id && name).map(({ id }) => id)).size).toBe(toolCalls.length);
    if (reply.stop !== 'complete') expect(toolCalls).toEqual([]);
    expect(history.render(stored)).toBeTypeOf('string');
    expect(JSON.stringify(dialectOf(api).body(requestOf(stored), 'localhost'))).toContain('test-model');
  });

  fuzz(
    'the chunk boundaries make no difference',
    [damaged, fc.array(fc.noBias(fc.nat()), { size: 'medium' })],
    (body, cuts) => {
      const bytes = Buffer.from(body);
      const starts = [0, ...cuts.map((cut) => cut % (bytes.length + 1)).sort((a, b) => a - b)];
      const chunks = starts.map((start, index) => bytes.subarray(start, starts[index + 1]));
      // A call that came without an id is given a random one.
      const reading = (...parts) => JSON.stringify(read(api, ...parts)).replace(/call_\w{24}/g, 'id');
      expect(reading(...chunks)).toBe(reading(bytes));
    },
  );

  const input = fc.dictionary(fc.string(), fc.jsonValue({ maxDepth: 2, stringUnit: 'binary' }), { maxKeys: 3 });
  fuzz('a tool gets the arguments that the model wrote', [input], (written) => {
    const [{ input: given }] = replyTo(api, turn(api, JSON.stringify(written))).toolCalls;
    expect(JSON.stringify(given)).toBe(JSON.stringify(written));
  });
});
