import type { IncomingHttpHeaders } from 'node:http';
import type { Dialect } from './dialect.ts';
import { checkHistory } from './history.ts';
import { ProblemError } from './problem.ts';
import type { Prompt } from './prompt.ts';
import type { SimulatorState } from './state.ts';

export function checkKey({ key }: SimulatorState, dialect: Dialect, headers: IncomingHttpHeaders): void {
  if (dialect.keyIn(headers) !== key) throw new ProblemError({ kind: 'wrong_key' });
}

export function checkPrompt({ options, thinking }: SimulatorState, dialect: Dialect, { model, turns }: Prompt): void {
  if (options.models && !options.models.includes(model)) throw new ProblemError({ kind: 'unknown_model', model });
  checkHistory(turns);
  thinking.check(turns, dialect.signatureScope);
}

export function checkLength({ options }: SimulatorState, { tokens }: Prompt): void {
  const limit = options.contextTokens ?? Infinity;
  if (tokens > limit) throw new ProblemError({ kind: 'context_overflow', tokens, limit });
}
