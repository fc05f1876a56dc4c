import fc from 'fast-check';
import { expect, test } from 'vitest';
import { encodeJson, sizeOfConversation } from '../../src/jobs/conversation/encoded.ts';

test('encodeJson matches JSON.stringify, with and without cached parts', () => {
  const part = fc.dictionary(fc.string(), fc.jsonValue({ maxDepth: 2 }));
  const value = fc.oneof(fc.jsonValue({ maxDepth: 2 }), fc.array(part, { maxLength: 3 }), fc.constant(undefined));
  const property = fc.property(fc.dictionary(fc.stringMatching(/^[a-z_]+$/), value, { maxKeys: 4 }), (fields) => {
    expect([encodeJson(fields), encodeJson(fields)]).toEqual(Array(2).fill(JSON.stringify(fields)));
  });
  fc.assert(property, { seed: 1, numRuns: 200 });
});

test('a conversation is measured in full, or from a given message on', () => {
  const conversation = { system: '水', tools: [{ name: 'x' }], messages: [{ a: 1 }, { b: '闸' }] };
  expect(sizeOfConversation(conversation)).toEqual({ characters: 29, bytes: 33 });
  expect(sizeOfConversation(conversation, 1)).toEqual({ characters: 9, bytes: 11 });
});
