import type { IncomingHttpHeaders } from 'node:http';
import { parseBody } from '../body.ts';
import type { ClientConnection } from '../connection.ts';
import { ProblemError } from '../problem.ts';
import { analyse } from '../prompt.ts';
import type { SimulatorState } from '../state.ts';
import { checkKey, checkPrompt } from '../validate.ts';
import { messages } from './dialect.ts';

/** Counting is free: it touches no limit, no cache and no ledger. */
export function countTokens(
  state: SimulatorState,
  connection: ClientConnection,
  text: string,
  headers: IncomingHttpHeaders,
): void {
  try {
    checkKey(state, messages, headers);
    // The body is that of a message request, without the output cap.
    const prompt = analyse(messages.read({ ...parseBody(text), max_tokens: 1 }), state.countTokens);
    checkPrompt(state, messages, prompt);
    connection.send(200, { input_tokens: prompt.tokens });
  } catch (error) {
    if (!(error instanceof ProblemError)) throw error;
    const { status, body } = messages.error(error.problem, 'req_sim_count');
    connection.send(status, body);
  }
}
