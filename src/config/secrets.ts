import { unescape } from 'node:querystring';
import type { Config } from './config.ts';
import type { Environment } from './environment.ts';
import { secretsOf } from './providers.ts';
import { readTextFile } from './text-file.ts';
import { tokenPath } from './token.ts';

export type Redact = (text: string) => string;

/** Shorter secrets are placeholders for local servers, such as "ollama". Redacting such a word would garble text. */
const MIN_LENGTH = 12;

/** Redacts this process's secrets, both verbatim and JSON-escaped. */
export function createRedactor({ variables, redisUrl, dataDir }: Environment, config: Config): Redact {
  const redisPassword = redisUrl && URL.canParse(redisUrl) ? new URL(redisUrl).password : '';
  const keys = [...config.providers.values()].flatMap(secretsOf);
  const forgeTokens = Object.values(config.forges).map(({ token_env }) => variables[token_env]?.trim());
  const token = (variables.SLUICE_TOKEN ?? readTextFile(tokenPath(dataDir)))?.trim();
  const receivers = config.receivers.flatMap(({ url, secret }) => [url, secret]);
  return redactorOf([...keys, ...forgeTokens, ...receivers, token, redisPassword, unescape(redisPassword)]);
}

export function redactorOf(values: (string | undefined)[]): Redact {
  const secrets = values.filter((secret) => secret !== undefined).filter((secret) => secret.length >= MIN_LENGTH);
  const spellings = [...new Set(secrets.flatMap((secret) => [secret, JSON.stringify(secret).slice(1, -1)]))];
  return (text) => spellings.reduce((rest, secret) => rest.replaceAll(secret, '[redacted]'), text);
}
