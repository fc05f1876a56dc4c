import type { Api } from '../jobs/conversation.ts';

/** Whether a host is the domain or lies below it. */
export const isWithin = (hostname: string, domain: string): boolean =>
  hostname === domain || hostname.endsWith(`.${domain}`);

/**
 * Where a route lives below a base URL. By convention an Anthropic base stops short of `/v1`, whatever its prefix,
 * while an OpenAI one includes a version, which may be another one and need not come last (`/v1beta/openai`).
 */
export function routeUrl(api: Api, baseUrl: string, route: string): URL {
  const url = new URL(baseUrl);
  const path = url.pathname.replace(/\/+$/, '');
  const versioned = api === 'anthropic' ? /\/v1$/ : /\/v\d[^/]*(\/|$)/;
  if (path.endsWith(route)) url.pathname = path;
  else url.pathname = `${path}${versioned.test(path) ? '' : '/v1'}${route}`;
  return url;
}
