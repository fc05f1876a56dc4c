import { once } from 'node:events';
import type { ServerResponse } from 'node:http';
import { Readable } from 'node:stream';
import { describe, expect, test } from 'vitest';
import { SetupError } from '../../src/config/setup-error.ts';
import { APIS } from '../../src/jobs/conversation/conversation.ts';
import type { CallResult } from '../../src/providers/types.ts';
import { chunk, messageStart, TOKENS, turn } from './streams.ts';
import { connect, KEY, serve, sse } from './support.ts';

const answering = (api: (typeof APIS)[number]) => serve((response) => response.end(turn(api)));
const messageOf = (result: CallResult) => (result.ok ? '' : result.failure.message);

function endlessly(response: ServerResponse, text: string) {
  const piece = Buffer.from(text);
  const source = new Readable({ read: () => source.push(piece) });
  source.pipe(response);
}

describe('requests', () => {
  test.each([
    ['anthropic', '', '/v1/messages'],
    ['anthropic', '/v1/', '/v1/messages'],
    ['anthropic', '/anthropic', '/anthropic/v1/messages'],
    ['anthropic', '/v1/account/gateway/anthropic', '/v1/account/gateway/anthropic/v1/messages'],
    ['openai-chat', '/', '/v1/chat/completions'],
    ['openai-chat', '/api/v1', '/api/v1/chat/completions'],
    ['openai-chat', '/v1beta/openai/', '/v1beta/openai/chat/completions'],
    ['openai-chat', '/v1/chat/completions', '/v1/chat/completions'],
    ['openai-responses', '/openai/v1?api-version=preview', '/openai/v1/responses?api-version=preview'],
  ] as const)('%s below "%s" goes to %s', async (api, base, path) => {
    const server = await answering(api);
    expect(await connect(api, server.url + base).call()).toMatchObject({ ok: true, metering: { tokens: TOKENS } });
    expect(server.requests[0]?.url).toBe(path);
  });

  test.each([
    ['anthropic', {}, [KEY, undefined]],
    ['anthropic', { bearer: true }, [undefined, `Bearer ${KEY}`]],
    ['anthropic', { key: undefined }, [undefined, undefined]],
    ['openai-chat', {}, [undefined, `Bearer ${KEY}`]],
    ['openai-responses', { key: undefined }, [undefined, undefined]],
  ] as const)('%s with %o sends its key in the right header', async (api, endpoint, expected) => {
    const server = await answering(api);
    await connect(api, server.url, endpoint).call();
    expect(server.requests.map(({ headers }) => [headers['x-api-key'], headers.authorization])).toEqual([expected]);
  });

  test('opens as many connections as there are calls, and reuses them', async () => {
    const waiting: ServerResponse[] = [];
    const server = await serve((response) => {
      if (waiting.push(response) === 40) for (const each of waiting.splice(0)) each.end(turn('anthropic'));
    });
    const client = connect('anthropic', server.url);
    for (let wave = 0; wave < 3; wave++) {
      const results = await Promise.all(Array.from({ length: 40 }, () => client.call()));
      expect(results.every((result) => result.ok)).toBe(true);
    }
    expect(new Set(server.requests.map((request) => request.socket)).size).toBeLessThanOrEqual(80);
  });

  test('reports the limits before the body ends', async () => {
    let open: ServerResponse;
    const server = await serve((response) => {
      open = response.writeHead(200, { 'X-RateLimit-Limit-Requests': 60, 'X-RateLimit-Remaining-Requests': 59 });
      open.flushHeaders();
    });
    const seen: unknown[] = [];
    const result = await connect('openai-chat', server.url).call({
      onHeaders: (status, readLimits) => {
        seen.push(status, readLimits());
        open.end(turn('openai-chat'));
      },
    });
    expect(seen).toEqual([200, { requests: { perMinute: 60, remaining: 59, tolerance: 0 } }]);
    expect(result.ok).toBe(true);
  });
});

describe('errors after a 200', () => {
  const failed = (error: object) => sse({ type: 'response.failed', response: { error } });
  test.each([
    ['anthropic', sse(messageStart, { type: 'error', error: { type: 'overloaded_error' } }), 'overloaded'],
    ['anthropic', 'event: error\ndata: {"code":500,"message":"Context size has been exceeded."}\n\n', 'overloaded'],
    ['anthropic', 'event: error\ndata: upstream went away\n\n', 'transient'],
    ['openai-chat', sse({ ...chunk({}, 'error'), error: { code: 429, message: 'Upstream' } }), 'rate'],
    ['openai-chat', sse(chunk({ content: 'Hi' }, 'error')), 'transient'],
    ['openai-chat', sse(chunk({}, 'insufficient_system_resource')), 'overloaded'],
    ['openai-chat', '{"error":{"code":402,"message":"Insufficient credits"}}', 'quota'],
    ['openai-chat', '{"error":"Trying to keep the first 9000 tokens"}', 'context'],
    ['openai-responses', sse({ type: 'error', code: 'rate_limit_exceeded', message: 'Wait' }), 'rate'],
    ['openai-responses', sse({ type: 'error', error: { type: 'insufficient_quota' } }), 'quota'],
    ['openai-responses', failed({ code: 'context_length_exceeded' }), 'context'],
    ['openai-responses', failed({ code: 'server_error' }), 'transient'],
  ] as const)('%s: %j is %s', async (api, body, expected) => {
    const server = await serve((response) => response.end(body));
    const started = !body.includes('Insufficient credits');
    expect(await connect(api, server.url).call()).toMatchObject({ started, failure: { class: expected } });
  });

  test.each(APIS)('%s finds no reply in an empty or foreign body', async (api) => {
    for (const body of ['', '{}', '<html>Welcome</html>']) {
      const server = await serve((response) => response.end(body));
      const failure = { class: 'transient', message: expect.stringContaining('base_url') };
      expect(await connect(api, server.url).call()).toMatchObject({ failure });
    }
  });
});

describe('broken connections', () => {
  const partial = { started: true, metering: { tokens: { ...TOKENS, output_tokens: 1 } } };

  test('a cut stream keeps its metering', async () => {
    const server = await serve((response) => response.write(sse(messageStart), () => response.destroy()));
    expect(await connect('anthropic', server.url).call()).toMatchObject({
      ...partial,
      failure: { class: 'transient' },
    });
  });

  test.each([
    ['breaks', (response: ServerResponse) => response.destroy()],
    ['stays open', () => {}],
  ])('a whole reply is kept when the connection then %s', async (_, then) => {
    const server = await serve((response) => response.write(turn('anthropic'), () => then(response)));
    expect(await connect('anthropic', server.url).call()).toMatchObject({ ok: true });
  });

  test('an abort keeps the metering and closes the connection', async () => {
    let closed: Promise<unknown> | undefined;
    const server = await serve((response) => {
      closed = once(response, 'close');
      response.write(sse(messageStart));
    });
    const abort = new AbortController();
    const onHeaders = () => setImmediate(() => abort.abort());
    const result = await connect('anthropic', server.url).call({ signal: abort.signal, onHeaders });
    expect(result).toMatchObject({ ...partial, failure: { class: 'transient' } });
    await closed;
  });

  test('a call aborted before it has a connection is never sent', async () => {
    const server = await answering('anthropic');
    const client = connect('anthropic', server.url);
    const abort = new AbortController();
    const calls = [client.call({ signal: AbortSignal.abort() }), client.call({ signal: abort.signal })];
    abort.abort();
    expect(await Promise.all(calls)).toMatchObject([{ started: false }, { started: false }]);
    expect(await client.call()).toMatchObject({ ok: true });
    expect(server.requests).toHaveLength(1);
  });

  test('silence ends a call, before the headers or after them', async () => {
    const servers = [await serve(() => {}), await serve((response) => response.write(sse(messageStart)))];
    const results = await Promise.all(servers.map(({ url }) => connect('anthropic', url).call({ idleTimeoutMs: 50 })));
    const silent = { started: true, failure: { class: 'transient', message: expect.stringContaining('idle timeout') } };
    expect(results).toMatchObject([silent, silent]);
  });

  test('a refused connection cost nothing', async () => {
    const server = await serve(() => {});
    server.close();
    expect(await connect('anthropic', server.url).call()).toMatchObject({
      started: false,
      failure: { class: 'transient', code: 'ECONNREFUSED', message: expect.stringContaining('Nothing is listening') },
    });
  });

  test('a closed client fails its calls without rejecting', async () => {
    const client = connect('anthropic', (await answering('anthropic')).url);
    await client.close();
    expect(await client.call()).toMatchObject({ ok: false, started: false });
  });
});

describe('bounds and secrets', () => {
  test('gives up on an endless reply', async () => {
    const server = await serve((response) => endlessly(response, `: ${'x'.repeat(2 ** 20)}\n`));
    expect(messageOf(await connect('anthropic', server.url).call())).toContain('64 MiB');
  });

  test('classifies an endless error by its start', async () => {
    const server = await serve((response) => endlessly(response.writeHead(413), '<p>Too large</p>\n'.repeat(100)));
    const result = await connect('anthropic', server.url).call();
    expect(result).toMatchObject({ started: false, failure: { class: 'too_large' } });
    expect(messageOf(result).length).toBeLessThan(700);
  });

  test.each([
    [401, JSON.stringify({ error: { message: `Bad key ${KEY}`, code: KEY } })],
    [500, `${'x'.repeat(592)}${KEY}`],
    [200, sse({ type: 'error', error: { message: KEY } })],
  ])('hides a key that a %i echoes', async (status, body) => {
    const server = await serve((response) => response.writeHead(status).end(body));
    const message = messageOf(await connect('anthropic', server.url).call());
    expect(message).toContain('[key]');
    expect(message).not.toContain('sk-');
  });

  test('explains a key that cannot be sent', async () => {
    const server = await answering('anthropic');
    expect(await connect('anthropic', server.url, { key: `${KEY}\n` }).call()).toMatchObject({
      started: false,
      failure: { class: 'auth', message: expect.stringContaining('line break') },
    });
  });

  test('does not follow a redirect', async () => {
    const target = await answering('anthropic');
    const server = await serve((response) => response.writeHead(307, { location: target.url }).end());
    expect(messageOf(await connect('anthropic', server.url).call())).toContain(target.url);
    expect(target.requests).toEqual([]);
  });
});

describe('proxies', () => {
  test('sends a call through the proxy, with its credentials', async () => {
    const proxy = await answering('anthropic');
    const env = { HTTP_PROXY: proxy.url.replace('//', '//me:secret@') };
    expect(await connect('anthropic', 'http://provider.invalid', {}, env).call()).toMatchObject({ ok: true });
    expect(proxy.requests).toMatchObject([
      { url: 'http://provider.invalid/v1/messages', headers: { 'proxy-authorization': `Basic ${btoa('me:secret')}` } },
    ]);
  });

  test('names a proxy that is down, without its password', async () => {
    const proxy = await serve(() => {});
    proxy.close();
    const env = { HTTPS_PROXY: proxy.url.replace('//', '//me:secret@') };
    const message = messageOf(await connect('anthropic', 'https://provider.invalid', {}, env).call());
    expect(message).toContain(`through the proxy ${new URL(proxy.url).host}`);
    expect(message).not.toContain('secret');
  });

  test.each([
    ['drops', '', 'transient'],
    ['forbids', 'HTTP/1.1 403 Forbidden\r\n\r\n', 'transient'],
    ['wants a password for', 'HTTP/1.1 407 Proxy Authentication Required\r\n\r\n', 'auth'],
  ])('asks once when the proxy %s a tunnel', async (_, answer, expected) => {
    const proxy = await serve(() => {});
    const asked: unknown[] = [];
    proxy.server.on('connect', (request, socket) => {
      asked.push(request.url);
      socket.on('error', () => socket.destroy()).end(answer);
    });
    const result = await connect('anthropic', 'https://provider.invalid', {}, { HTTPS_PROXY: proxy.url }).call();
    expect(result).toMatchObject({ started: false, failure: { class: expected } });
    expect(asked).toEqual(['provider.invalid:443']);
  });

  test('refuses a kind of proxy that it cannot use', () => {
    const env = { HTTPS_PROXY: 'socks5://127.0.0.1:1080' };
    expect(() => connect('anthropic', 'https://provider.invalid', {}, env)).toThrow(SetupError);
  });
});
