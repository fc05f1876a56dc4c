import { randomBytes } from 'node:crypto';
import { asString, isBlank, isObject, type Json, parseJson } from '../json.ts';

/**
 * Anthropic and llama.cpp reject a history whose tool arguments are not a JSON object, and would keep rejecting it at
 * every turn. So such arguments are stored under this key, where the model can also see its mistake.
 */
const INVALID = 'INVALID_JSON';

/** Parses a tool call's raw arguments into an object that can be sent back. */
export function argumentsObject(raw: string): Json {
  if (isBlank(raw)) return {};
  const once = parseJson(raw);
  // Some models and gateways encode the arguments twice.
  const parsed = typeof once === 'string' ? parseJson(once) : once;
  return isObject(parsed) ? parsed : { [INVALID]: raw };
}

/** Like `argumentsObject`, but as text. Valid arguments keep their bytes, which a prompt cache depends on. */
export function argumentsText(raw: string): string {
  return isObject(parseJson(raw)) ? raw : JSON.stringify(argumentsObject(raw));
}

/** Arguments as text, from a server that may have parsed them already. */
export const rawArguments = (value: unknown): string => (isObject(value) ? JSON.stringify(value) : asString(value));

/** A `ToolCall`'s input, from stored arguments in either form. */
export function inputOf(stored: unknown): unknown {
  const input = typeof stored === 'string' ? (parseJson(stored) ?? stored) : stored;
  return isObject(input) && typeof input[INVALID] === 'string' ? input[INVALID] : input;
}

/** Results are paired with calls by id, so one that is missing or already `taken` in this reply is replaced. */
export function uniqueId(given: unknown, taken: Set<string>): string {
  const id = asString(given);
  const unique = id === '' || taken.has(id) ? `call_${randomBytes(12).toString('hex')}` : id;
  taken.add(unique);
  return unique;
}

/** An empty name cannot be sent back. With this one the model is told that there is no such tool. */
export const toolName = (given: unknown): string => asString(given) || 'unnamed';
