import type { IncomingHttpHeaders } from 'node:http';
import { parseBody } from '../body.ts';
import type { Line } from '../connection.ts';
import { Refusal } from '../problem.ts';
import { analyse } from '../prompt.ts';
import type { Provider } from '../state.ts';
import { checkKey, checkPrompt } from '../validate.ts';
import { messages } from './dialect.ts';

/** Counting is free: it touches no limit, no cache and no ledger. */
export function countTokens(provider: Provider, line: Line, text: string, headers: IncomingHttpHeaders): void {
  try {
    checkKey(provider, messages, headers);
    // The body is that of a message, less its output cap.
    const prompt = analyse(messages.read({ ...parseBody(text), max_tokens: 1 }), provider.countTokens);
    checkPrompt(provider, messages, prompt);
    line.send(200, { input_tokens: prompt.tokens });
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    const { status, body } = messages.error(error.problem, 'req_sim_count');
    line.send(status, body);
  }
}
