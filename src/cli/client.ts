import { existsSync } from 'node:fs';
import type { ProblemBody } from '../api/problem.ts';
import { type Environment, urlOf } from '../config/environment.ts';
import { SetupError } from '../config/setup-error.ts';
import { apiToken, tokenPath } from '../config/token.ts';

/** Calls the API. Anything but success is a `SetupError` in the API's own words. */
export type Client = <Answer>(method: string, path: string, body?: unknown) => Promise<Answer>;

const TIMEOUT_MS = 60_000;

export function createClient(environment: Environment): Client {
  const { variables, dataDir, host, port } = environment;
  const url = (variables.SLUICE_URL ?? urlOf(host, port)).replace(/\/+$/, '');
  // Only `serve` and `token` make a token. One made here could match no running daemon.
  const token = variables.SLUICE_TOKEN || existsSync(tokenPath(dataDir)) ? apiToken(environment) : undefined;

  return async <Answer>(method: string, path: string, body?: unknown): Promise<Answer> => {
    const response = await fetch(url + path, {
      method,
      headers: { 'content-type': 'application/json', ...(token && { authorization: `Bearer ${token}` }) },
      body: body === undefined ? undefined : JSON.stringify(body),
      signal: AbortSignal.timeout(TIMEOUT_MS),
    }).catch(() => {
      throw new SetupError(`No daemon answers at ${url}. Start one with \`sluice serve\`, or set SLUICE_URL.`);
    });
    const answer: unknown = await response.json().catch(() => undefined);
    if (response.ok && answer !== undefined) return answer as Answer;
    if (response.status === 401) {
      throw new SetupError(
        `The daemon at ${url} wants another token. Set SLUICE_TOKEN to its token, or SLUICE_DATA_DIR to its data directory.`,
      );
    }
    const { detail, errors = [] } = (answer ?? {}) as Partial<ProblemBody>;
    const faults = errors.map((error) => `${error.pointer}: ${error.detail}`).join('\n');
    throw new SetupError(
      faults || detail || `${url} gave ${response.status}, and does not look like Sluice. Check SLUICE_URL.`,
    );
  };
}
