import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import type { Api, Message } from '../../src/jobs/conversation/conversation.ts';
import { createClient } from '../../src/providers/client.ts';
import { dialectOf, historyOf } from '../../src/providers/dialects/dialects.ts';
import { ReplyReader } from '../../src/providers/http/reply-reader.ts';
import type { Endpoint, ModelRequest, SendOptions } from '../../src/providers/types.ts';

export const KEY = 'sk-made-up-key';

export const TOOL = {
  name: 'read_file',
  description: 'Reads a file',
  parameters: { type: 'object', properties: { path: { type: 'string' } } },
};

export const requestOf = (messages: Message[], overrides: Partial<ModelRequest> = {}): ModelRequest => ({
  model: 'test-model',
  conversation: { system: 'Be brief.', tools: [TOOL], messages },
  maxOutputTokens: 100,
  cacheKey: undefined,
  ...overrides,
});

export function connect(api: Api, baseUrl: string, overrides: Partial<Endpoint> = {}, env: NodeJS.ProcessEnv = {}) {
  const client = createClient({ api, baseUrl, key: KEY, bearer: false, ...overrides }, env);
  onTestFinished(() => client.close());
  return {
    close: () => client.close(),
    bodyOf: (request: ModelRequest) => JSON.parse(client.encode(request).toString()),
    call: (options: Partial<SendOptions> = {}, messages = historyOf(api).userMessage('hello')) =>
      client.send(client.encode(requestOf(messages)), {
        signal: new AbortController().signal,
        idleTimeoutMs: 60_000,
        ...options,
      }),
  };
}

/** A loopback server for one test. */
export async function serve(respond: (response: ServerResponse, request: IncomingMessage) => void) {
  const requests: IncomingMessage[] = [];
  const server = createServer((request, response) => {
    requests.push(request);
    json(request).then(
      () => respond(response, request),
      () => response.destroy(),
    );
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const close = () => server.close().closeAllConnections();
  onTestFinished(close);
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, requests, close, server };
}

export const sse = (...events: object[]): string =>
  events
    .map((event) => `${'type' in event ? `event: ${String(event.type)}\n` : ''}data: ${JSON.stringify(event)}\n\n`)
    .join('');

export function read(api: Api, ...chunks: (string | Buffer)[]) {
  const reader = new ReplyReader(dialectOf(api).createAccumulator());
  for (const chunk of chunks) reader.push(Buffer.from(chunk));
  return reader.end();
}

export function replyTo(api: Api, body: string) {
  const reading = read(api, body);
  if (reading.kind !== 'reply') throw new Error(`Expected a reply, not ${JSON.stringify(reading)}`);
  return { ...reading.reply, ...historyOf(api).read(reading.reply.messages), metering: reading.metering };
}
