import fc from 'fast-check';
import { describe, expect } from 'vitest';
import { WireRequest } from '../../src/gate/gateway/wire-request.ts';
import { APIS } from '../../src/jobs/conversation/conversation.ts';
import { historyOf } from '../../src/providers/dialects/dialects.ts';
import { isObject, parseJson } from '../../src/providers/json.ts';
import { fuzz, retyped, unsoundNumbersIn } from './support.ts';

const messages = [{ role: 'user', content: [{ type: 'text', text: 'Hi', cache_control: { type: 'ephemeral' } }] }];
const REQUESTS = {
  anthropic: [{ max_tokens: 4000, thinking: { type: 'enabled', budget_tokens: 3000 }, messages }],
  'openai-chat': [
    { max_tokens: 4000, max_completion_tokens: 2000, n: 2, stream: true, stream_options: {}, messages },
    { max_tokens: 4000, messages },
  ],
  'openai-responses': [{ max_output_tokens: 4000, input: messages }, { input: 'Hi' }],
};
const CAPS = ['max_tokens', 'max_completion_tokens', 'max_output_tokens'];

const params = fc.record({
  model: fc.constantFrom('m', 'gpt-5'),
  cap: fc.integer({ min: 1, max: 10_000 }),
  budgeted: fc.boolean(),
});

describe.each(APIS)('%s', (api) => {
  const requestOf = (text) => {
    const body = parseJson(text);
    fc.pre(isObject(body));
    return new WireRequest(api, Buffer.from(text), body);
  };
  const request = retyped(REQUESTS[api].map((body) => JSON.stringify({ model: 'm', ...body })));

  fuzz(
    'the upstream request keeps the conversation, and obeys the gate’s model and cap',
    [request, params],
    (text, given) => {
      const asked = requestOf(text);
      expect(unsoundNumbersIn(asked.cap)).toEqual([]);
      expect(asked.parts().length).toBeGreaterThanOrEqual(asked.messages.length);
      expect(historyOf(api).render(asked.messages)).toBeTypeOf('string');

      const sent = requestOf(asked.encode(given, { hostname: 'localhost', adapt: (body) => body }).toString());
      expect(JSON.stringify(sent.messages)).toBe(JSON.stringify(asked.messages));
      expect([sent.model, sent.lacksUsage]).toEqual([given.model, false]);
      if (!given.budgeted) return;

      // A server may obey any of the caps, and gives each choice at least one token.
      const choices = Math.max(1, sent.body.n ?? 1);
      const caps = CAPS.map((field) => sent.body[field]).filter((cap) => cap !== undefined && cap !== null);
      expect(caps).not.toEqual([]);
      expect(
        caps.filter((cap) => !(typeof cap === 'number' && cap > 0 && cap <= Math.max(1, given.cap / choices))),
      ).toEqual([]);
    },
  );
});
