import type { Api } from '../jobs/conversation.ts';
import { type ProviderConfig, providerSchema } from './schema.ts';
import { SetupError } from './setup-error.ts';

export interface Provider extends ProviderConfig {
  name: string;
  base_url: string;
  /** Undefined if it needs none, or if `api_key_env` is not set in this process. */
  key: string | undefined;
  /** The key is a gateway's token, which goes in `Authorization` whatever the dialect. */
  bearer: boolean;
}

export const HOW_TO_ADD_A_PROVIDER =
  'Set ANTHROPIC_API_KEY or OPENAI_API_KEY, with SLUICE_MODEL, or add a [providers.NAME] table to sluice.toml, and restart.';

const HOMES: Record<Api, { base_url: string; api_key_env: string }> = {
  anthropic: { base_url: 'https://api.anthropic.com', api_key_env: 'ANTHROPIC_API_KEY' },
  'openai-chat': { base_url: 'https://api.openai.com', api_key_env: 'OPENAI_API_KEY' },
  'openai-responses': { base_url: 'https://api.openai.com', api_key_env: 'OPENAI_API_KEY' },
};

/** The configured providers or, if there are none, the one that the usual variables describe. */
export function resolveProviders(
  configured: Record<string, ProviderConfig>,
  variables: NodeJS.ProcessEnv,
): Map<string, Provider> {
  const tables = Object.keys(configured).length > 0 ? Object.entries(configured) : fromVariables(variables);
  return new Map(
    tables.map(([name, table]) => {
      const provider = withHome(table);
      const key = variables[provider.api_key_env ?? '']?.trim() || undefined;
      return [name, { ...provider, name, key, bearer: table.api_key_env === 'ANTHROPIC_AUTH_TOKEN' }];
    }),
  );
}

function withHome(table: ProviderConfig): ProviderConfig & { base_url: string } {
  const home = HOMES[table.api];
  const base_url = table.base_url ?? home.base_url;
  // The maker's key is assumed only for the maker's own host, so that it is never sent to a stranger.
  const assumed = new URL(base_url).origin === home.base_url ? home.api_key_env : undefined;
  return { ...table, base_url, api_key_env: table.api_key_env ?? assumed };
}

/** It is apart from loading, so that `sluice doctor` can still check everything else. */
export function refuseBrokenKeys(providers: Map<string, Provider>): void {
  for (const { api_key_env, key } of providers.values()) {
    if (key === undefined || /^[\x20-\x7e]+$/.test(key)) continue;
    throw new SetupError(
      `${api_key_env} holds a line break, a curly quote or another character that no key has. Copy it again.`,
    );
  }
}

function fromVariables(variables: NodeJS.ProcessEnv): [string, ProviderConfig][] {
  const table = (api: Api, api_key_env: string, urlVariable: string): ProviderConfig => {
    const parsed = providerSchema.safeParse({ api, api_key_env, base_url: variables[urlVariable]?.trim() });
    if (parsed.success) return parsed.data;
    throw new SetupError(`${urlVariable} is not usable. ${parsed.error.issues[0]?.message}.`);
  };

  const anthropicKey = ['ANTHROPIC_API_KEY', 'ANTHROPIC_AUTH_TOKEN'].find((name) => variables[name]);
  if (anthropicKey) return [['anthropic', table('anthropic', anthropicKey, 'ANTHROPIC_BASE_URL')]];
  if (!variables.OPENAI_API_KEY) return [];
  // OpenAI's reasoning models take tools only through Responses, and most other hosts have only Chat Completions.
  const isOpenAi = /^https:\/\/api\.openai\.com(\/|$)/.test(variables.OPENAI_BASE_URL ?? 'https://api.openai.com');
  return [['openai', table(isOpenAi ? 'openai-responses' : 'openai-chat', 'OPENAI_API_KEY', 'OPENAI_BASE_URL')]];
}
