import { createHash } from 'node:crypto';
import type { Provider } from '../config/providers.ts';
import { createClient } from '../providers/client.ts';
import type { Failure, ProviderClient } from '../providers/types.ts';

/** This process's way to one provider. The key goes no further than here. */
export interface Channel {
  provider: Provider;
  client: ProviderClient;
  /** Tells one key and address from another, and says nothing about either. */
  credential: string;
}

export function openChannel(provider: Provider, env: NodeJS.ProcessEnv): Channel {
  const { api, base_url: baseUrl, key, bearer } = provider;
  const credential = createHash('sha256').update(`${baseUrl}\0${key}`).digest('hex').slice(0, 8);
  return { provider, client: createClient({ api, baseUrl, key, bearer }, env), credential };
}

/** A failure in words, with the mend where there is one. */
export function describeFailure({ name, api_key_env, key }: Provider, failure: Failure): string {
  const said = `Provider "${name}": ${failure.message}`;
  if (failure.class === 'quota') return `${said} (Once there is more quota, \`sluice resume\` tries again at once.)`;
  if (failure.class === 'model') return `${said} (Check the model's name and base_url. \`sluice doctor\` tries both.)`;
  if (failure.class !== 'auth') return said;
  if (!api_key_env) return `${said} (No key was sent. Set providers.${name}.api_key_env, and restart.)`;
  return `${said} (${key ? 'Check the key in' : 'No key was sent. Set'} ${api_key_env}, and restart.)`;
}
