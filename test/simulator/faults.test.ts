import { describe, expect, test } from 'vitest';
import { steps } from '../../src/simulator/script.ts';
import type { Fault } from '../../src/simulator/simulator.ts';
import { until } from '../support/until.ts';
import { sdkClient } from './sdk-clients.ts';
import { APIS, ask, MODES, post, simulate, user } from './support.ts';

const failing = (fault: Fault) =>
  simulate({ fault: () => fault, outputTokens: 40, script: steps({ text: 'Some words' }) });

describe.each(MODES)('the official SDK for $api, stream: $stream', ({ api, stream }) => {
  const anthropic = api === 'anthropic';

  test.each([
    ['overloaded', anthropic ? 529 : 503, anthropic ? 'overloaded_error' : 'server_is_overloaded'],
    ['server_error', 500, anthropic ? 'api_error' : 'server_error'],
    ['quota', 429, anthropic ? 'enforced_spend_limit_reached' : 'insufficient_quota'],
  ] as const)('reports %s, which is not billed', async (fault, status, code) => {
    const simulator = await failing(fault);
    const error = await sdkClient(simulator, api, stream)
      .send([user('Go')])
      .catch((thrown) => thrown);
    expect(error.status).toBe(status);
    expect(JSON.stringify(error.error)).toContain(`"${code}"`);
    expect(error.headers.has('retry-after')).toBe(false);
    expect(simulator.ledger()).toMatchObject({
      faulted: 1,
      throttled: 0,
      tokens: { input_tokens: 0, output_tokens: 0 },
    });
  });

  test.each([
    ['cut', anthropic ? /Connection error/ : /terminated/],
    ['stream_error', /overloaded/i],
  ] as const)('reports %s, which is billed up to the failure', async (fault, words) => {
    const simulator = await failing(fault);
    await expect(sdkClient(simulator, api, stream).send([user('Go')])).rejects.toThrow(words);
    expect(simulator.calls).toMatchObject([{ outcome: 'faulted', tokens: { output_tokens: 20 } }]);
    expect(simulator.calls[0]?.status === 200).toBe(stream || fault === 'cut');
    expect(simulator.inFlight()).toBe(0);
  });

  test('is told when the script throws', async () => {
    const simulator = await simulate({ script: () => Promise.reject(new RangeError('no such step')) });
    await expect(sdkClient(simulator, api, stream).send([user('Go')])).rejects.toThrow(/RangeError: no such step/);
    expect(simulator.inFlight()).toBe(0);
  });
});

test.each(APIS)('on %s, a stream that hangs has sent its first event and no more', async (api) => {
  const simulator = await failing('hang');
  const reader = (await post(simulator, api, [user('Go')], { stream: true })).body!.getReader();
  const first = Buffer.from((await reader.read()).value).toString();
  expect(first.match(/^data: /gm)).toHaveLength(1);
  expect(simulator.calls).toMatchObject([{ status: 200, endedAt: undefined }]);

  await simulator.close();
  await expect(reader.read()).rejects.toThrow(/terminated/);
  expect(simulator.calls).toMatchObject([{ outcome: 'faulted', tokens: { output_tokens: 0 } }]);
});

test('a call that hangs without streaming has sent its headers', async () => {
  const simulator = await failing('hang');
  expect((await post(simulator, 'anthropic', [user('Go')])).status).toBe(200);
  expect(simulator.inFlight()).toBe(1);
});

test('a stream is cut even when there is nothing to cut in half', async () => {
  const simulator = await simulate({ fault: () => 'cut', script: () => ({}) });
  await expect(ask(simulator, 'openai-chat', 'Go', { stream: true })).rejects.toThrow(/terminated/);
});

test('a silent call never gets its headers', async () => {
  const simulator = await failing('silent');
  const result = post(simulator, 'anthropic', [user('Go')], { stream: true }).catch((error) => error.message);
  await until('the call to arrive', () => simulator.inFlight() === 1);
  await simulator.close();
  expect(await result).toBe('fetch failed');
  expect(simulator.calls).toMatchObject([{ status: 0, outcome: 'faulted' }]);
});

test('closing does not wait for a script that blocks', async () => {
  const simulator = await simulate({ script: () => new Promise(() => {}) });
  await post(simulator, 'anthropic', [user('Go')], { stream: true });
  await simulator.close();
  expect(simulator.calls).toMatchObject([{ status: 200, outcome: 'abandoned' }]);
  expect(simulator.inFlight()).toBe(0);
});

test('a raw response is sent as it is', async () => {
  const json = await failing({ status: 402, body: { error: 'Pay' }, headers: { 'retry-after': '7' } });
  expect(await ask(json, 'openai-chat', 'Go')).toMatchObject({
    status: 402,
    headers: { 'retry-after': '7' },
    body: { error: 'Pay' },
  });
  const html = await failing({ status: 413, body: '<h1>Too big</h1>', headers: { 'Content-Type': 'text/html' } });
  expect(await ask(html, 'anthropic', 'Go')).toMatchObject({
    headers: { 'content-type': 'text/html' },
    text: '<h1>Too big</h1>',
  });
});

test('a fault is not spent on a call that is throttled', async () => {
  const faults: (Fault | undefined)[] = [undefined, 'server_error'];
  const simulator = await simulate({ limits: { requests: 1 }, fault: () => faults.shift() });
  await ask(simulator, 'anthropic', 'Go');
  await ask(simulator, 'anthropic', 'Go');
  simulator.advance(60_000);
  await ask(simulator, 'anthropic', 'Go');
  expect(simulator.calls.map(({ status }) => status)).toEqual([200, 429, 500]);
});
