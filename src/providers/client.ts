import { encodeJson } from '../jobs/encoded.ts';
import { dialectOf } from './dialects.ts';
import { dispatcherFor } from './dispatcher.ts';
import { Exchange, type Peer } from './exchange.ts';
import { proxyFor } from './proxy.ts';
import type { Endpoint, ProviderClient } from './types.ts';
import { routeUrl } from './url.ts';

const MAX_QUOTE_LENGTH = 600;
/** A shorter key is a placeholder for a local server, and hiding it would riddle every message. */
const MIN_SECRET_LENGTH = 4;

/** `env` is read only for the proxy variables. Closing the client cuts the calls still in flight. */
export function createClient(endpoint: Endpoint, env: NodeJS.ProcessEnv): ProviderClient {
  const dialect = dialectOf(endpoint.api);
  const url = routeUrl(endpoint.api, endpoint.baseUrl, dialect.route);
  const proxy = proxyFor(url.href, env);
  const dispatcher = dispatcherFor(url, proxy);
  const { origin, hostname } = url;
  const searchWith = (passing: { search: string } | undefined): string =>
    url.search && passing?.search ? `${url.search}&${passing.search.slice(1)}` : url.search || (passing?.search ?? '');
  const headers = { 'content-type': 'application/json', 'user-agent': 'sluice', ...dialect.headers(endpoint) };
  const peer: Peer = {
    route: proxy ? `${url.host} through the proxy ${new URL(proxy).host}` : url.host,
    draft: () => dialect.draft(),
    quote: (words) => quote(words, endpoint.key),
  };

  return {
    hostname,
    encode: (request) => Buffer.from(encodeJson(dialect.body(request, hostname))),
    send: (body, options) =>
      new Promise((resolve) => {
        const timeout = Math.ceil(options.idleTimeoutMs);
        new Exchange(peer, options, resolve).start(dispatcher, {
          origin,
          path: url.pathname + searchWith(options.passing),
          method: 'POST',
          headers: options.passing ? { ...headers, ...options.passing.headers } : headers,
          body,
          headersTimeout: timeout,
          bodyTimeout: timeout,
        });
      }),
    async countTokens(body, passing, signal) {
      const path = `${url.pathname}/count_tokens${searchWith(passing)}`;
      const response = await dispatcher.request({
        origin,
        path,
        method: 'POST',
        headers: { ...headers, ...passing.headers },
        body,
        signal,
      });
      return { status: response.statusCode, text: await response.body.text() };
    },
    close: () => dispatcher.destroy(),
  };
}

/** One bounded line. The key goes first, so that the cut cannot leave half of it behind. */
function quote(words: string, key: string | undefined): string {
  const secret = key?.trim() ?? '';
  const safe = secret.length < MIN_SECRET_LENGTH ? words : words.replaceAll(secret, '[key]');
  const line = safe.replace(/[\s\p{Cc}]+/gu, ' ').trim();
  return (line.length > MAX_QUOTE_LENGTH ? `${line.slice(0, MAX_QUOTE_LENGTH)}…` : line).toWellFormed();
}
