import { encodeJson } from '../jobs/conversation/encoded.ts';
import { dialectOf } from './dialects/dialects.ts';
import { dispatcherFor } from './http/dispatcher.ts';
import { type EndpointContext, Exchange } from './http/exchange.ts';
import { proxyFor } from './http/proxy.ts';
import { routeUrl } from './http/url.ts';
import { type Json, mergeJson } from './json.ts';
import { knownQuirks, type Quirk, quirksIn } from './quirks.ts';
import type { Endpoint, ProviderClient, RequestOptions } from './types.ts';

const MAX_ERROR_TEXT_LENGTH = 600;
/** A shorter key is a placeholder for a local server, and redacting it would garble every message. */
const MIN_SECRET_LENGTH = 4;

/** `env` is read only for the proxy variables. Closing the client aborts the calls in flight. */
export function createClient(endpoint: Endpoint, env: NodeJS.ProcessEnv): ProviderClient {
  const dialect = dialectOf(endpoint.api);
  const url = routeUrl(dialect, endpoint.baseUrl);
  const proxy = proxyFor(url.href, env);
  const dispatcher = dispatcherFor(url, proxy);
  const { origin, hostname } = url;
  const searchWith = (passthrough: { search: string } | undefined): string =>
    url.search && passthrough?.search
      ? `${url.search}&${passthrough.search.slice(1)}`
      : url.search || (passthrough?.search ?? '');
  const usual = { 'content-type': 'application/json', 'user-agent': 'sluice', ...dialect.headers(endpoint) };
  const headersWith = (passthrough: { headers: Record<string, string> } | undefined): Record<string, string> => {
    const betas = [passthrough?.headers['anthropic-beta'], endpoint.headers?.['anthropic-beta']]
      .filter(Boolean)
      .join(',');
    return { ...usual, ...passthrough?.headers, ...endpoint.headers, ...(betas && { 'anthropic-beta': betas }) };
  };
  const secrets = [endpoint.key?.trim() ?? '', ...(endpoint.secrets ?? [])];
  const context: EndpointContext = {
    destination: proxy ? `${url.host} through the proxy ${new URL(proxy).host}` : url.host,
    hostname,
    createAccumulator: () => dialect.createAccumulator(),
    sanitize: (text) => sanitize(text, secrets),
  };
  const quirksByModel = new Map<string, Quirk[]>();
  const quirksOf = (model: string): Quirk[] => quirksByModel.get(model) ?? knownQuirks({ hostname, model });

  function adapt(body: Json, { model, maxOutputTokens, settings = {} }: RequestOptions): Json {
    const { effort, temperature, service_tier: tier } = settings;
    const asked = {
      ...(effort && dialect.effort(effort, { hostname, model }, maxOutputTokens)),
      temperature,
      service_tier: tier && dialect.serviceTier(tier),
    };
    const merged = mergeJson(mergeJson(body, endpoint.extraBody?.(model) ?? {}), asked);
    return quirksOf(model).reduce((rewritten, quirk) => quirk.rewrite(rewritten), merged);
  }

  return {
    hostname,
    encode: (request) => Buffer.from(encodeJson(adapt(dialect.body(request, hostname), request))),
    adapt,
    learnQuirks(model, failure) {
      const needed = quirksIn(failure);
      if (needed.length > 0) quirksByModel.set(model, [...new Set([...quirksOf(model), ...needed])]);
      return needed.map(({ name }) => name);
    },
    send: (body, options) =>
      new Promise((resolve) => {
        const timeout = Math.ceil(options.idleTimeoutMs);
        new Exchange(context, options, resolve).start(dispatcher, {
          origin,
          path: url.pathname + searchWith(options.passthrough),
          method: 'POST',
          headers: headersWith(options.passthrough),
          body,
          headersTimeout: timeout,
          bodyTimeout: timeout,
        });
      }),
    async countTokens(body, passthrough, signal) {
      const path = `${url.pathname}/count_tokens${searchWith(passthrough)}`;
      const response = await dispatcher.request({
        origin,
        path,
        method: 'POST',
        headers: headersWith(passthrough),
        body,
        signal,
      });
      return { status: response.statusCode, text: await response.body.text() };
    },
    close: () => dispatcher.destroy(),
  };
}

/** Redacts secrets and truncates to one line. Redaction comes first, so that truncation cannot leave half a secret. */
function sanitize(text: string, secrets: string[]): string {
  const safe = secrets
    .filter((secret) => secret.length >= MIN_SECRET_LENGTH)
    .reduce((rest, secret) => rest.replaceAll(secret, '[key]'), text);
  const line = safe.replace(/[\s\p{Cc}]+/gu, ' ').trim();
  return (line.length > MAX_ERROR_TEXT_LENGTH ? `${line.slice(0, MAX_ERROR_TEXT_LENGTH)}…` : line).toWellFormed();
}
