import { HEADER_VALUE, type ReceiverConfig } from './schema.ts';
import { SetupError } from './setup-error.ts';

/** A `[notify.NAME]` table, with the values of its variables. They are undefined if this process lacks them. */
export interface Receiver extends ReceiverConfig {
  name: string;
  url: string | undefined;
  secret: string | undefined;
}

export const resolveReceivers = (tables: Record<string, ReceiverConfig>, variables: NodeJS.ProcessEnv): Receiver[] =>
  Object.entries(tables).map(([name, table]) => ({
    ...table,
    name,
    url: variables[table.url_env]?.trim() || undefined,
    secret: variables[table.secret_env ?? '']?.trim() || undefined,
  }));

/** Returns a receiver's URL, or throws if its variables are not usable. No message quotes a value, as both are secrets. */
export function checkedUrlOf({ name, url, secret, secret_env }: Receiver): URL {
  const refuse = (key: string, problem: string): never => {
    throw new SetupError(`[notify.${name}] cannot be used: the variable that its ${key} names ${problem}`);
  };
  const unset = 'is not set. Set it, or remove the table from sluice.toml.';
  if (!url) return refuse('url_env', unset);
  if (secret_env && !secret) refuse('secret_env', unset);
  if (!HEADER_VALUE.test(secret ?? '')) refuse('secret_env', 'holds a character that is not ASCII. Copy it again.');
  if (!/^https?:/i.test(url) || !URL.canParse(url)) refuse('url_env', 'is not an http:// or https:// URL. Correct it.');
  const parsed = new URL(url);
  if (parsed.username || parsed.password) refuse('url_env', 'holds a password. Remove it, and use `secret_env`.');
  return parsed;
}
