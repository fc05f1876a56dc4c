import { createHash } from 'node:crypto';
import { type Provider, secretsOf, secretVariablesOf } from '../config/providers.ts';
import { createClient } from '../providers/client.ts';
import { type Json, mergeJson } from '../providers/json.ts';
import type { Endpoint, Failure, ProviderClient } from '../providers/types.ts';

/** This process's client for one provider. The key is not passed beyond this module and the client. */
export interface ProviderConnection {
  provider: Provider;
  client: ProviderClient;
  /** Tells one key and address from another, and says nothing about either. */
  credential: string;
}

export function openProviderConnection(provider: Provider, env: NodeJS.ProcessEnv): ProviderConnection {
  const { api, base_url: baseUrl, key, bearer } = provider;
  const headers = Object.entries({ ...provider.headers, ...provider.secretHeaders });
  const credential = createHash('sha256')
    .update([baseUrl, `${key}`, ...headers.flat()].join('\0'))
    .digest('hex')
    .slice(0, 8);
  const endpoint: Endpoint = {
    api,
    baseUrl,
    key,
    bearer,
    headers: Object.fromEntries(headers.map(([name, value]) => [name.toLowerCase(), value])),
    secrets: secretsOf(provider),
    extraBody: (model) => extraBodyOf(provider, model),
  };
  return { provider, client: createClient(endpoint, env), credential };
}

export const extraBodyOf = ({ extra_body, models }: Provider, model: string): Json =>
  mergeJson(extra_body, models[model]?.extra_body ?? {});

/** How a user ends a parked provider's wait for its next probe. */
export const TRY_NOW = 'choose "Try now" in the dashboard, or run `sluice resume`';

/** A failure's message, with a hint on how to fix it where there is one. */
export function describeFailure(provider: Provider, failure: Failure): string {
  const { name } = provider;
  const said = `Provider "${name}": ${failure.message}`;
  if (failure.class === 'quota') return `${said} (Once there is more quota, ${TRY_NOW}.)`;
  if (failure.class === 'model') return `${said} (Check the model's name and base_url. \`sluice doctor\` tries both.)`;
  if (failure.class !== 'auth') return said;
  const variables = secretVariablesOf(provider).join(' and ');
  if (!variables) return `${said} (No key was sent. Set providers.${name}.api_key_env, and restart.)`;
  return `${said} (${secretsOf(provider).length > 0 ? 'Check the key in' : 'No key was sent. Set'} ${variables}, and restart.)`;
}
