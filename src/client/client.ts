import { existsSync } from 'node:fs';
import type { ProblemBody } from '../api/problem.ts';
import { type Environment, urlOf } from '../config/environment.ts';
import { SetupError } from '../config/setup-error.ts';
import { apiToken, tokenPath } from '../config/token.ts';
import type { FailureGroup } from '../jobs/failures.ts';
import type { ValidationIssue } from '../jobs/validation.ts';
import { batchPathOf } from './ids.ts';
import { type Step, step } from './next-steps/steps.ts';

export interface CallOptions {
  headers?: Record<string, string>;
  timeoutMs?: number;
  signal?: AbortSignal;
  /** Returns the response body as a `Buffer` instead of parsing it as JSON. */
  raw?: boolean;
  /** Returns the response body as a `ReadableStream`, without waiting for it. `timeoutMs` covers reading it too. */
  stream?: boolean;
  onHeaders?: (headers: Headers) => void;
}

/** Calls the API. Any failure throws a `SetupError`, with the API's message if it sent one. */
export type Client = <Result>(method: string, path: string, body?: unknown, options?: CallOptions) => Promise<Result>;

export interface Page<Item> {
  items: Item[];
  next_cursor: string | null;
}

/** The daemon or its Redis is unavailable. The same call may succeed later. */
export class UnavailableError extends SetupError {
  /** False only if the request certainly did not reach the daemon. */
  readonly mayHaveArrived: boolean;

  constructor(message: string, mayHaveArrived: boolean) {
    super(message);
    this.mayHaveArrived = mayHaveArrived;
  }
}

/** The request body failed validation. */
export class BadRequestError extends SetupError {
  readonly issues: ValidationIssue[];

  constructor(errors: NonNullable<ProblemBody['errors']>) {
    super(errors.map(({ pointer, detail }) => (pointer ? `${pointer}: ${detail}` : detail)).join('\n'));
    this.issues = errors.map(({ pointer, detail }) => ({
      path: pointer
        .split('/')
        .slice(1)
        .map((part) => part.replaceAll('~1', '/').replaceAll('~0', '~')),
      detail,
    }));
  }
}

/** The batch or job does not exist, or its state does not allow the request. */
export class RefusedError extends SetupError {
  readonly steps: Step[];

  constructor(message: string, steps: Step[]) {
    super(message);
    this.steps = steps;
  }
}

const TIMEOUT_MS = 60_000;
/** The error codes with which `fetch` reports that an open connection was lost. */
const CONNECTION_LOST_CODES = ['UND_ERR_SOCKET', 'UND_ERR_HEADERS_TIMEOUT', 'ECONNRESET', 'EPIPE'];

export const daemonUrl = ({ variables, host, port }: Environment): string =>
  (variables.SLUICE_URL ?? urlOf(host, port)).replace(/\/+$/, '');

export function createClient(environment: Environment): Client {
  const { variables, dataDir } = environment;
  const url = daemonUrl(environment);
  // Only `serve` and `token` create a token. A token created here would not match any running daemon.
  const token = variables.SLUICE_TOKEN || existsSync(tokenPath(dataDir)) ? apiToken(environment) : undefined;

  function throwUnavailable({ name, cause }: Error): never {
    if (name === 'TimeoutError' || name === 'AbortError')
      throw new UnavailableError(`The daemon at ${url} did not answer in time. Try again, or check its log.`, true);
    const mayHaveArrived =
      name !== 'TypeError' || CONNECTION_LOST_CODES.includes((cause as NodeJS.ErrnoException)?.code ?? '');
    throw new UnavailableError(
      `No daemon answers at ${url}. Start one with \`sluice serve\`, or set SLUICE_URL.`,
      mayHaveArrived,
    );
  }

  function errorForResponse(path: string, status: number, { detail, errors }: Partial<ProblemBody>): SetupError {
    if (status === 401) {
      return new SetupError(
        `The daemon at ${url} rejected the token. Set SLUICE_TOKEN to its token, or SLUICE_DATA_DIR to its data directory.`,
      );
    }
    if (status === 400 && Array.isArray(errors) && errors.length > 0) return new BadRequestError(errors);
    const [, id] = /^\/v1\/(?:batches|jobs)\/(\w+)/.exec(path) ?? [];
    if (id && detail && status === 404) return new RefusedError(detail, [step.overview()]);
    if (id && detail && status === 409) return new RefusedError(detail, [step.standing(id)]);
    const message = detail ?? `${url} returned ${status} and does not look like Sluice. Check SLUICE_URL.`;
    // A proxy answers 502 or 504 with its own error page while the daemon is down.
    return status === 503 || (!detail && status > 500) ? new UnavailableError(message, true) : new SetupError(message);
  }

  return async <Result>(method: string, path: string, body?: unknown, options: CallOptions = {}): Promise<Result> => {
    const { headers, timeoutMs = TIMEOUT_MS, signal, raw, stream, onHeaders } = options;
    const timeout = AbortSignal.timeout(timeoutMs);
    const response = await fetch(url + path, {
      method,
      headers: { 'content-type': 'application/json', ...(token && { authorization: `Bearer ${token}` }), ...headers },
      body: body === undefined ? undefined : JSON.stringify(body),
      signal: signal ? AbortSignal.any([signal, timeout]) : timeout,
    }).catch(throwUnavailable);
    onHeaders?.(response.headers);
    if (response.ok && stream) return response.body as Result;
    const bytes = Buffer.from(await response.arrayBuffer().catch(throwUnavailable));
    const result = response.ok && raw ? bytes : tryParseJson(bytes);
    if (response.ok && result !== undefined) return result as Result;
    throw errorForResponse(path, response.status, result ?? {});
  };
}

function tryParseJson(bytes: Buffer): unknown {
  try {
    return JSON.parse(bytes.toString());
  } catch {
    return undefined;
  }
}

/** Reads a paginated list until it ends or at least `limit` items have been read. */
export async function listAll<Item>(
  client: Client,
  path: string,
  filter: Record<string, string> = {},
  limit = Infinity,
): Promise<Item[]> {
  const query = new URLSearchParams({ ...filter, limit: `${Math.min(limit, 1000)}` });
  const all: Item[] = [];
  for (;;) {
    const { items, next_cursor } = await client<Page<Item>>('GET', `${path}?${query.toString()}`);
    all.push(...items);
    if (next_cursor === null || all.length >= limit) return all;
    query.set('cursor', next_cursor);
  }
}

/** Returns a batch's dead jobs, grouped by cause. */
export const listFailures = async (client: Client, batchId: string): Promise<FailureGroup[]> =>
  (await client<{ items: FailureGroup[] }>('GET', `${batchPathOf(batchId)}/failures`)).items;
