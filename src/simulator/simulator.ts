import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { countTokens } from './anthropic/count-tokens.ts';
import { messages } from './anthropic/dialect.ts';
import { receive } from './body.ts';
import { ClientConnection } from './connection.ts';
import type { Dialect } from './dialect.ts';
import { Exchange } from './exchange.ts';
import { chatCompletions, responses } from './openai/dialects.ts';
import { createState, type SimulatorState } from './state.ts';
import type { Simulator, SimulatorOptions } from './types.ts';

export type * from './types.ts';

const DIALECTS: ReadonlyMap<string, Dialect> = new Map([
  ['POST /v1/messages', messages],
  ['POST /v1/chat/completions', chatCompletions],
  ['POST /v1/responses', responses],
]);

/**
 * Starts a scripted model provider on loopback, with real limits, a prompt cache and strict history checks. It shares no
 * code with the adapters in `src/providers`, so that each checks the other.
 */
export async function startSimulator(options: SimulatorOptions): Promise<Simulator> {
  const state = createState(options);
  const pending = new Set<Promise<void>>();
  // Closing idle connections would race with a client's next request, and show up as a fault that nobody scripted.
  const server = createServer({ keepAliveTimeout: 0 }, (request, response) => {
    const handling = route(state, request, response)
      .catch(() => void response.destroy())
      .finally(() => pending.delete(handling));
    pending.add(handling);
  });
  await once(server.listen({ host: '127.0.0.1', port: options.port ?? 0, backlog: 4096 }), 'listening');

  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    key: state.key,
    calls: state.ledger.calls,
    inFlight: () => state.limiter.inFlight,
    ledger: () => state.ledger.totals(state.limiter),
    async close() {
      const closed = new Promise((resolve) => server.close(resolve));
      server.closeAllConnections();
      await Promise.all([closed, ...pending]);
    },
  };
}

async function route(state: SimulatorState, request: IncomingMessage, response: ServerResponse): Promise<void> {
  const connection = new ClientConnection(response);
  const text = await receive(request);
  if (text === undefined) return;

  const target = `${request.method} ${request.url?.split('?')[0]}`;
  const dialect = DIALECTS.get(target);
  if (dialect) await new Exchange(state, dialect, connection).run(text, request.headers);
  else if (target === 'POST /v1/messages/count_tokens') countTokens(state, connection, text, request.headers);
  else connection.send(404, { type: 'error', error: { type: 'not_found_error', message: `Invalid URL (${target})` } });
}
