import { describe, expect, test } from 'vitest';
import { steps, use } from '../../src/simulator/script.ts';
import type { Answer, Api } from '../../src/simulator/simulator.ts';
import { sdkClient } from './sdk-clients.ts';
import { APIS, ask, simulate, user } from './support.ts';

const TWO_CALLS: Answer = {
  thinking: 'Hmm.',
  tools: [
    ['look', { path: 'a' }],
    ['look', { path: 'b' }],
  ],
};

/** A conversation after its first reply, and a function that returns the simulator's response to a continuation. */
async function afterOneTurn(api: Api, answer = TWO_CALLS) {
  const simulator = await simulate({ script: steps(answer) });
  const client = sdkClient(simulator, api, false);
  const { messages, calls } = await client.send([user('Go')]);
  const ids = calls.map(({ id }) => id);
  const check = (history: unknown[]) =>
    client.send(history).then(
      () => 'accepted',
      (error) => `${error.status} ${error.message}`,
    );
  return { simulator, client, reply: messages, ids, results: client.results(ids, 'ok'), check };
}

function withoutThinking(messages: any[]) {
  const keep = (item: any) => item.type !== 'reasoning' && item.type !== 'thinking';
  return messages.filter(keep).map((item) => ({
    ...item,
    reasoning_content: undefined,
    content: Array.isArray(item.content) ? item.content.filter(keep) : item.content,
  }));
}

describe.each([
  {
    api: 'anthropic' as const,
    unanswered: /^400 .*ids were found without `tool_result`/,
    unmatched: /^400 .*unexpected `tool_use_id`/,
    missing: /^400 .*cannot be modified/,
    changed: /^400 .*cannot be modified/,
  },
  {
    api: 'openai-chat' as const,
    unanswered: /^400 .*must be followed by tool messages/,
    unmatched: /^400 .*must be a response to a preceding message/,
    missing: /^400 .*`reasoning_content`/,
    changed: /^400 .*`reasoning_content`/,
  },
  {
    api: 'openai-responses' as const,
    unanswered: /^400 .*No tool output found/,
    unmatched: /^400 .*No tool call found/,
    missing: /^400 .*without its required 'reasoning' item/,
    changed: /^400 .*could not be verified/,
  },
])('a history for $api', ({ api, unanswered, unmatched, missing, changed }) => {
  test('must answer every tool call, in any order, ahead of any text', async () => {
    const { client, reply, ids, results, check } = await afterOneTurn(api);
    const start = [user('Go'), ...reply];
    expect(await check([...start, ...client.results(ids.toReversed(), 'ok'), user('And')])).toBe('accepted');
    expect(await check([...start, ...client.results(ids.slice(1), 'ok')])).toMatch(unanswered);
    expect(await check([...start, user('Wait'), ...results])).toMatch(unanswered);
    expect(await check(start)).toMatch(unanswered);
  });

  test('may hold no result that was not asked for, nor one twice', async () => {
    const { reply, results, check } = await afterOneTurn(api);
    expect(await check([user('Go'), ...results])).toMatch(unmatched);
    expect(await check([user('Go'), ...reply, ...results, ...results])).toMatch(unmatched);
  });

  test('must give thinking back unchanged', async () => {
    const { reply, results, check } = await afterOneTurn(api);
    const edited = JSON.parse(JSON.stringify(reply).replace('Hmm.', 'Aha.'));
    expect(await check([user('Go'), ...edited, ...results])).toMatch(changed);
    expect(await check([user('Go'), ...withoutThinking(reply), ...results])).toMatch(missing);
  });

  test('must give back the thinking of a reply with no tool call too', async () => {
    const { reply, check } = await afterOneTurn(api, { thinking: 'Hmm.', text: 'Done' });
    expect(await check([user('Go'), ...reply, user('More')])).toBe('accepted');
    expect(await check([user('Go'), ...withoutThinking(reply), user('More')])).toMatch(missing);
  });

  test('may keep just the text of a truncated reply', async () => {
    const { reply, check } = await afterOneTurn(api, { thinking: 'Hmm.', text: 'Half', stop: 'truncated' });
    expect(await check([user('Go'), ...withoutThinking(reply), user('More')])).toBe('accepted');
  });

  test('is accepted by a simulator that did not write it', async () => {
    const { reply, results } = await afterOneTurn(api);
    const answer = await sdkClient(await simulate(), api, false).send([user('Go'), ...reply, ...results]);
    expect(answer.text).toBe('finished');
  });
});

describe.each(APIS)('a request to %s', (api) => {
  const text = (words: string) => ({ type: api === 'openai-responses' ? 'input_text' : 'text', text: words });

  test.each([
    ['ends with the assistant', [user('Go'), { role: 'assistant', content: 'I' }], /must end with a user message/],
    ['has an empty message', [user('')], /non-empty/],
    ['has a message with no parts', [user([])], /non-empty/],
    ['has an empty text block', [user([text('Go'), text('')])], /non-empty/],
    ['has an empty reply', [user('Go'), { role: 'assistant', content: '' }, user('Go')], /non-empty/],
    ['has a lone surrogate', [user('😀'.slice(0, 1))], /surrogate/],
    ['has a role that does not exist', [{ role: 'robot', content: 'Go' }], /\.0\.role/],
  ])('is rejected if it %s', async (_, history, words) => {
    const simulator = await simulate();
    const { status, body } = await ask(simulator, api, history);
    expect(status).toBe(400);
    expect(body.error).toMatchObject({ type: 'invalid_request_error', message: expect.stringMatching(words) });
    expect(simulator.ledger()).toMatchObject({ rejected: 1, served: 0, tokens: { input_tokens: 0 } });
    expect(simulator.calls[0]?.error).toBe(body.error.message);
  });

  test('may contain the escaped text of a surrogate', async () => {
    expect((await ask(await simulate(), api, String.raw`What is \ud83d?`)).status).toBe(200);
  });

  test('may carry a part that the simulator does not know', async () => {
    const simulator = await simulate();
    await ask(simulator, api, [user([{ type: 'image' }, text('Go')])]);
    expect(simulator.calls).toMatchObject([{ status: 200, lastInput: 'Go' }]);
  });
});

describe('an Anthropic signature', () => {
  const prefix = { system: 'Be brief.', tools: [{ name: 'look', description: 'Looks' }] };
  const cache_control = { type: 'ephemeral' };

  async function continueWith(opening: unknown, changes: object) {
    const simulator = await simulate({ script: steps({ thinking: 'Hmm.', ...use('look', {}) }) });
    const { content } = (await ask(simulator, 'anthropic', 'Go', prefix)).body;
    const result = { type: 'tool_result', tool_use_id: content[1].id, content: 'No such file', is_error: true };
    const history = [user(opening), { role: 'assistant', content }, user([result])];
    await ask(simulator, 'anthropic', history, { ...prefix, ...changes });
    return simulator.calls[1];
  }

  test.each([
    ['the system prompt', 'Go', { system: 'Be long.' }],
    ['the tools', 'Go', { tools: [{ name: 'look', description: 'Sees' }] }],
    ['earlier messages', 'Stop', {}],
  ])('covers %s', async (_, opening, changes) => {
    const call = await continueWith(opening, changes);
    expect(call).toMatchObject({ status: 400, error: expect.stringContaining('bound to a different conversation') });
  });

  test('covers neither cache marks nor the model', async () => {
    const call = await continueWith([{ type: 'text', text: 'Go', cache_control }], {
      model: 'fallback',
      system: [{ type: 'text', text: prefix.system, cache_control }],
      tools: [{ ...prefix.tools[0], cache_control }],
    });
    expect(call).toMatchObject({ status: 200, results: [{ content: 'No such file', isError: true }] });
  });
});

test('the partial reasoning item of an `added` event is rejected when it is sent back', async () => {
  const simulator = await simulate({ script: steps({ thinking: '', text: 'Done' }) });
  const { text } = await ask(simulator, 'openai-responses', 'Go', { stream: true });
  const events = [...text.matchAll(/^data: (.*)$/gm)].map(([, json]) => JSON.parse(json!));
  const [announced] = events.filter(({ type }) => type === 'response.output_item.added').map(({ item }) => item);
  const [reasoning, message] = events
    .filter(({ type }) => type === 'response.output_item.done')
    .map(({ item }) => item);
  const giveBack = (item: unknown) => ask(simulator, 'openai-responses', [user('Go'), item, message, user('More')]);

  expect(events.map((event) => event.sequence_number)).toEqual([...events.keys()]);
  expect((await giveBack(reasoning)).status).toBe(200);
  expect((await giveBack(announced)).body.error.code).toBe('invalid_encrypted_content');
  expect((await giveBack({ ...reasoning, encrypted_content: undefined })).status).toBe(400);
});

test('a body that is no JSON object is a 400, and a path that is unknown is a 404', async () => {
  const { url, key } = await simulate();
  const send = async (path: string, body: string, apiKey = key) =>
    (await fetch(url + path, { method: 'POST', headers: { 'x-api-key': apiKey }, body })).status;
  expect(await send('/v1/messages?beta=true', '{')).toBe(400);
  expect(await send('/v1/messages', 'null')).toBe(400);
  expect(await send('/v1/messages', '{', 'wrong')).toBe(401);
  expect(await send('/v1/v1/messages', '{}')).toBe(404);
});
