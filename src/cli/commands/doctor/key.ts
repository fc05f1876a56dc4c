import type { Provider } from '../../../config/providers.ts';
import { type Finding, fail, warn } from './finding.ts';

/** Some keys, such as `gsk_…`, are also valid variable names. Real names are short, or do not mix upper and lower case. */
const looksLikeAKey = (name: string): boolean => name.length >= 24 && /[a-z]/.test(name) && /[A-Z\d]/.test(name);

/** Checks a provider's API key without sending it. */
export function checkKey({ name, api_key_env: variable, key }: Provider, variables: NodeJS.ProcessEnv): Finding[] {
  if (!variable) return [];
  const raw = variables[variable];
  const copyHint = `Copy the key into ${variable} again.`;

  if (raw === undefined && looksLikeAKey(variable)) {
    const hint = 'Put the key in an environment variable, and give that variable’s name.';
    return [fail(`providers.${name}.api_key_env names no variable that is set, and looks like a key itself.`, hint)];
  }
  if (raw === undefined) return [fail(`${variable} is not set.`, 'Set it to the key, in the environment or in .env.')];
  if (!key) return [fail(`${variable} holds only white space.`, copyHint)];
  if (/\s/.test(key)) return [fail(`${variable} has white space inside the key, as from a wrapped line.`, copyHint)];
  if (/[^\x21-\x7e]/.test(key)) return [fail(`${variable} holds an invisible or non-ASCII character.`, copyHint)];
  if (raw === key) return [];
  return [warn(`${variable} has white space around the key.`, 'Sluice trims it, but other tools may not: remove it.')];
}
