import { type Dispatcher, Pool, ProxyAgent } from 'undici';
import { SetupError } from '../config/setup-error.ts';
import { dialectOf } from './dialects.ts';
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
  const path = url.pathname + url.search;
  const headers = { 'content-type': 'application/json', 'user-agent': 'sluice', ...dialect.headers(endpoint) };
  const peer: Peer = {
    route: proxy ? `${url.host} through the proxy ${new URL(proxy).host}` : url.host,
    draft: () => dialect.draft(),
    quote: (words) => quote(words, endpoint.key),
  };

  return {
    encode: (request) => Buffer.from(JSON.stringify(dialect.body(request, hostname))),
    send: (body, options) =>
      new Promise((resolve) => {
        const timeout = Math.ceil(options.idleTimeoutMs);
        new Exchange(peer, options, resolve).start(dispatcher, {
          origin,
          path,
          method: 'POST',
          headers,
          body,
          headersTimeout: timeout,
          bodyTimeout: timeout,
        });
      }),
    close: () => dispatcher.destroy(),
  };
}

/** Neither limits its connections: how many calls run at once is the gate's decision. */
function dispatcherFor(url: URL, proxy: string | undefined): Dispatcher {
  if (proxy === undefined) return new Pool(url.origin);
  if (!/^https?:/i.test(proxy) || !URL.canParse(proxy)) {
    // The value is not shown, since it may hold a password.
    const variable = url.protocol === 'https:' ? 'HTTPS_PROXY' : 'HTTP_PROXY';
    throw new SetupError(
      `${variable} is not an http:// or https:// URL. Correct it, or add ${url.hostname} to NO_PROXY.`,
    );
  }
  // Many proxies allow a tunnel only to port 443, so plain HTTP is forwarded instead.
  return new ProxyAgent({ uri: proxy, proxyTunnel: false });
}

/** One bounded line. The key goes first, so that the cut cannot leave half of it behind. */
function quote(words: string, key: string | undefined): string {
  const secret = key?.trim() ?? '';
  const safe = secret.length < MIN_SECRET_LENGTH ? words : words.replaceAll(secret, '[key]');
  const line = safe.replace(/[\s\p{Cc}]+/gu, ' ').trim();
  return (line.length > MAX_QUOTE_LENGTH ? `${line.slice(0, MAX_QUOTE_LENGTH)}…` : line).toWellFormed();
}
