import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { APIS } from '../../src/jobs/conversation/conversation.ts';
import { historyOf } from '../../src/providers/dialects/dialects.ts';
import { TEXT, TOKENS, turn } from './streams.ts';
import { read, replyTo, sse } from './support.ts';

const SEEDED = { seed: 7, numRuns: 200 };

describe.each(APIS)('%s', (api) => {
  const history = historyOf(api);

  test('reads text, tool calls and usage', () => {
    expect(replyTo(api, turn(api))).toMatchObject({
      stop: 'complete',
      text: TEXT,
      toolCalls: [{ id: 'call_1', name: 'read_file', input: { path: 'é.ts' } }],
      metering: { tokens: TOKENS },
    });
  });

  test('keeps the text of a truncated reply but not its call, even one that parses', () => {
    expect(replyTo(api, turn(api, '{"path":"a"}', true))).toMatchObject({
      stop: 'truncated',
      text: TEXT,
      toolCalls: [],
    });
  });

  test.each(['{"path": oops', '[1, 2]'])('passes on the arguments %s as text, and stores an object', (written) => {
    const { toolCalls, messages } = replyTo(api, turn(api, written));
    expect(toolCalls[0]?.input).toBe(written);
    expect(history.render(messages)).toContain(JSON.stringify({ INVALID_JSON: written }));
  });

  test('reads absent arguments as none', () => {
    expect(replyTo(api, turn(api, '')).toolCalls[0]?.input).toEqual({});
  });

  test('renders a history without its thinking', () => {
    const messages = [
      ...history.userMessage('Fix it'),
      ...replyTo(api, turn(api)).messages,
      ...history.toolResults([{ id: 'call_1', content: 'the file', isError: false }], 'Hurry'),
    ];
    expect(history.render(messages).split('\n\n')).toEqual([
      '[user]\nFix it',
      `[assistant]\n${TEXT}`,
      '[tool call: read_file]\n{"path":"é.ts"}',
      '[tool result]\nthe file',
      api === 'openai-chat' ? 'Hurry' : '[user]\nHurry',
    ]);
  });

  test('marks an error result, and sends neither empty text nor half a character', () => {
    const answer = history.toolResults([
      { id: 'a', content: '', isError: true },
      { id: 'b', content: '🌊'.slice(0, 1), isError: false },
    ]);
    expect(history.render(answer)).toMatch(/(error\]\n|Error: )\(empty\)\n\n\[tool result\]\n\uFFFD$/);
  });

  test.each([
    ['comments and blank lines', (body: string) => `\n\n${body.replaceAll('\n\n', '\n\n: keep-alive\n\n')}`],
    ['CRLF', (body: string) => body.replaceAll('\n', '\r\n')],
    ['a byte order mark', (body: string) => `\uFEFF${body}`],
    ['no last blank line', (body: string) => body.trimEnd()],
    ['unknown events', (body: string) => `${sse({ type: 'novelty' })}event: ping\ndata: ping\n\n${body}`],
  ])('tolerates %s', (_, vary) => {
    expect(read(api, vary(turn(api)))).toEqual(read(api, turn(api)));
  });

  test('fails on a garbled event instead of dropping its text', () => {
    expect(read(api, turn(api).replace('Voilà', '"')).kind).toBe('broken');
  });

  const bytes = Buffer.from(turn(api));
  const whole = read(api, bytes);

  test('any chunking gives the same reply', () => {
    const cuts = fc.array(fc.nat(bytes.length), { maxLength: 60 }).map((at) => [0, ...at.sort((a, b) => a - b)]);
    fc.assert(
      fc.property(cuts, (at) => {
        expect(read(api, ...at.map((from, index) => bytes.subarray(from, at[index + 1])))).toEqual(whole);
      }),
      SEEDED,
    );
    expect(read(api, ...[...bytes].map((byte) => Buffer.of(byte)))).toEqual(whole);
  });

  test('every truncation gives the same reply or none', () => {
    const outcomes = Array.from({ length: bytes.length + 1 }, (_, length) => {
      const reading = read(api, bytes.subarray(0, length));
      return reading.kind === 'reply' ? JSON.stringify(reading.reply) : reading.kind;
    });
    expect([...new Set(outcomes)]).toEqual(['broken', whole.kind === 'reply' && JSON.stringify(whole.reply)]);
  });

  test('finds no reply in noise', () => {
    const noise = fc.oneof(
      fc.uint8Array().map((bytes) => Buffer.from(bytes)),
      fc.json(),
      fc.json().map((json) => `data: ${json}\n\n`),
    );
    fc.assert(
      fc.property(fc.array(noise), (chunks) => read(api, ...chunks).kind !== 'reply'),
      SEEDED,
    );
  });
});
