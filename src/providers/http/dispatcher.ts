import { type Dispatcher, errors, Pool, ProxyAgent } from 'undici';
import { SetupError } from '../../config/setup-error.ts';

/** A call's own idle timeout starts only once it has a connection. */
const TUNNEL_TIMEOUT_MS = 30_000;

/** Keep-alive connections to a URL's origin, with no limit: how many calls run at once is the gate's decision. */
export function dispatcherFor(url: URL, proxy: string | undefined): Dispatcher {
  if (proxy === undefined) return new Pool(url.origin);
  if (!/^https?:/i.test(proxy) || !URL.canParse(proxy)) {
    // The value is not shown, since it may hold a password.
    const variable = url.protocol === 'https:' ? 'HTTPS_PROXY' : 'HTTP_PROXY';
    throw new SetupError(
      `${variable} is not an http:// or https:// URL. Correct it, or add ${url.hostname} to NO_PROXY.`,
    );
  }
  return new ProxyAgent({
    uri: proxy,
    // Many proxies allow a tunnel only to port 443, so plain HTTP is forwarded instead.
    proxyTunnel: false,
    clientFactory: (origin, options) => new TunnelPool(origin, { ...options, headersTimeout: TUNNEL_TIMEOUT_MS }),
  });
}

/**
 * Fails a tunnel on a socket error. undici would treat that as a stale connection, and reconnect in an endless loop.
 */
class TunnelPool extends Pool {
  override async connect(options: Dispatcher.ConnectOptions): Promise<Dispatcher.ConnectData> {
    try {
      return await super.connect(options);
    } catch (cause) {
      if (!(cause instanceof errors.SocketError)) throw cause;
      throw Object.assign(new Error('the proxy closed the connection', { cause }), { code: 'ECONNRESET' });
    }
  }
}
