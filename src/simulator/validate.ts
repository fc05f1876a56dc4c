import type { IncomingHttpHeaders } from 'node:http';
import type { Dialect } from './dialect.ts';
import { checkHistory } from './history.ts';
import { Refusal } from './problem.ts';
import type { Prompt } from './prompt.ts';
import type { Provider } from './state.ts';

export function checkKey({ key }: Provider, dialect: Dialect, headers: IncomingHttpHeaders): void {
  if (dialect.keyIn(headers) !== key) throw new Refusal({ kind: 'wrong_key' });
}

export function checkPrompt({ options, thinking }: Provider, dialect: Dialect, { model, turns }: Prompt): void {
  if (options.models && !options.models.includes(model)) throw new Refusal({ kind: 'unknown_model', model });
  checkHistory(turns);
  thinking.check(turns, dialect.sealing);
}

export function checkLength({ options }: Provider, { tokens }: Prompt): void {
  const limit = options.contextTokens ?? Infinity;
  if (tokens > limit) throw new Refusal({ kind: 'context_overflow', tokens, limit });
}
