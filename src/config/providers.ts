import type { Api } from '../jobs/conversation/conversation.ts';
import { HEADER_VALUE, type ProviderConfig, providerSchema } from './schema.ts';
import { SetupError } from './setup-error.ts';

export interface Provider extends ProviderConfig {
  name: string;
  base_url: string;
  /** Undefined if the provider needs no key, or if `api_key_env` is not set in this process. */
  key: string | undefined;
  /** Whether the key is a gateway token, which is sent in `Authorization` for every dialect. */
  bearer: boolean;
  /** The values of `header_env` by header, for the variables that are set in this process. */
  secretHeaders: Record<string, string>;
}

export const HOW_TO_ADD_A_PROVIDER =
  'Set ANTHROPIC_API_KEY or OPENAI_API_KEY, with SLUICE_MODEL, or add a [providers.NAME] table to sluice.toml, and restart.';

const VENDOR_DEFAULTS: Record<Api, { base_url: string; api_key_env: string }> = {
  anthropic: { base_url: 'https://api.anthropic.com', api_key_env: 'ANTHROPIC_API_KEY' },
  'openai-chat': { base_url: 'https://api.openai.com', api_key_env: 'OPENAI_API_KEY' },
  'openai-responses': { base_url: 'https://api.openai.com', api_key_env: 'OPENAI_API_KEY' },
};

/** Returns the configured providers or, if there are none, one built from the standard environment variables. */
export function resolveProviders(
  configured: Record<string, ProviderConfig>,
  variables: NodeJS.ProcessEnv,
): Map<string, Provider> {
  const tables = Object.keys(configured).length > 0 ? Object.entries(configured) : fromVariables(variables);
  return new Map(
    tables.map(([name, table]) => {
      const provider = withVendorDefaults(table);
      const key = variables[provider.api_key_env ?? '']?.trim() || undefined;
      const secretHeaders = Object.entries(table.header_env).flatMap(([header, variable]) => {
        const value = variables[variable]?.trim();
        return value ? [[header, value] as const] : [];
      });
      const bearer = table.api_key_env === 'ANTHROPIC_AUTH_TOKEN';
      return [name, { ...provider, name, key, bearer, secretHeaders: Object.fromEntries(secretHeaders) }];
    }),
  );
}

function withVendorDefaults(table: ProviderConfig): ProviderConfig & { base_url: string } {
  const vendor = VENDOR_DEFAULTS[table.api];
  const base_url = table.base_url ?? vendor.base_url;
  // The vendor's key is the default only for the vendor's own host, so that it is never sent to a third party.
  const defaultKeyVariable = new URL(base_url).origin === vendor.base_url ? vendor.api_key_env : undefined;
  return { ...table, base_url, api_key_env: table.api_key_env ?? defaultKeyVariable };
}

/** The variables that hold a provider's secrets. */
export const secretVariablesOf = ({ api_key_env, header_env }: Provider): string[] => [
  ...(api_key_env ? [api_key_env] : []),
  ...Object.values(header_env),
];

/**
 * A provider's key and secret headers. Each header is also listed without its scheme (`Bearer`), as errors may quote
 * it.
 */
export const secretsOf = ({ key, secretHeaders }: Provider): string[] => [
  ...(key ? [key] : []),
  ...Object.values(secretHeaders).flatMap((value) => [value, value.replace(/^\S+ +/, '')]),
];

/** Warns of each header that cannot be sent. The variable's name is not quoted, because it may be a pasted key. */
export const unsetHeaderWarnings = ({ name, header_env, secretHeaders }: Provider): string[] =>
  Object.keys(header_env)
    .filter((header) => !Object.hasOwn(secretHeaders, header))
    .map(
      (header) =>
        `Provider "${name}" will be called without the header "${header}": the variable that its header_env names is not set.`,
    );

/** Separate from `loadConfig`, so that `sluice doctor` can still check everything else. */
export function assertValidSecrets(providers: Map<string, Provider>): void {
  const [variable] = [...providers.values()].flatMap(invalidSecretVariables);
  if (variable)
    throw new SetupError(
      `${variable} holds a line break, a curly quote or another character that is invalid in a key. Copy the key again.`,
    );
}

/** The variables whose values are not valid in an HTTP header. */
export function invalidSecretVariables({ api_key_env = '', key, header_env, secretHeaders }: Provider): string[] {
  const headers = Object.entries(header_env).map(([header, variable]) => [variable, secretHeaders[header]] as const);
  return [[api_key_env, key] as const, ...headers].flatMap(([variable, value = '']) =>
    HEADER_VALUE.test(value) ? [] : [variable],
  );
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
