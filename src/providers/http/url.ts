import type { Dialect } from '../dialects/dialect.ts';

/** Whether a host is the domain or lies below it. */
export const isInDomain = (hostname: string, domain: string): boolean =>
  hostname === domain || hostname.endsWith(`.${domain}`);

const AZURE_DOMAINS = ['openai.azure.com', 'cognitiveservices.azure.com', 'services.ai.azure.com'];

const isAzure = (hostname: string): boolean => AZURE_DOMAINS.some((domain) => isInDomain(hostname, domain));

/** The URL of a dialect's endpoint below a base URL. */
export function routeUrl({ endpointPath, versionPattern, azurePath }: Dialect, baseUrl: string): URL {
  const url = new URL(baseUrl);
  let path = url.pathname.replace(/\/+$/, '');
  // Azure's portal shows a bare host, or a deployment's URL, which works only with an `api-version`.
  const isUnversionedDeployment = path.includes('/deployments/') && !url.searchParams.has('api-version');
  if (isAzure(url.hostname) && (path === '' || isUnversionedDeployment)) path = azurePath;
  url.pathname = path.endsWith(endpointPath) ? path : `${path}${versionPattern.test(path) ? '' : '/v1'}${endpointPath}`;
  return url;
}
