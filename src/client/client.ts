import { existsSync } from 'node:fs';
import type { ProblemBody } from '../api/problem.ts';
import { type Environment, urlOf } from '../config/environment.ts';
import { SetupError } from '../config/setup-error.ts';
import { apiToken, tokenPath } from '../config/token.ts';
import type { ValidationIssue } from '../jobs/validation.ts';

export interface CallOptions {
  headers?: Record<string, string>;
  timeoutMs?: number;
  signal?: AbortSignal;
  /** Gives the answer as a `Buffer`, in place of reading it as JSON. */
  raw?: boolean;
  onHeaders?: (headers: Headers) => void;
}

/** Calls the API. Anything but success is a `SetupError` in the API's own words. */
export type Client = <Answer>(method: string, path: string, body?: unknown, options?: CallOptions) => Promise<Answer>;

export interface Page<Item> {
  items: Item[];
  next_cursor: string | null;
}

/** The daemon, or its Redis, is away. The same call may work later. */
export class UnavailableError extends SetupError {
  /** False only if the request surely reached nobody. */
  readonly mayHaveArrived: boolean;

  constructor(message: string, mayHaveArrived: boolean) {
    super(message);
    this.mayHaveArrived = mayHaveArrived;
  }
}

/** The API found fault with the request's body. */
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

const TIMEOUT_MS = 60_000;
/** How `fetch` says that a connection was made, and then lost. */
const BROKEN = ['UND_ERR_SOCKET', 'UND_ERR_HEADERS_TIMEOUT', 'ECONNRESET', 'EPIPE'];

export const daemonUrl = ({ variables, host, port }: Environment): string =>
  (variables.SLUICE_URL ?? urlOf(host, port)).replace(/\/+$/, '');

export function createClient(environment: Environment): Client {
  const { variables, dataDir } = environment;
  const url = daemonUrl(environment);
  // Only `serve` and `token` make a token. One made here could match no running daemon.
  const token = variables.SLUICE_TOKEN || existsSync(tokenPath(dataDir)) ? apiToken(environment) : undefined;

  function unanswered({ name, cause }: Error): never {
    if (name === 'TimeoutError' || name === 'AbortError')
      throw new UnavailableError(`The daemon at ${url} did not answer in time. Try again, or look at its log.`, true);
    const mayHaveArrived = name !== 'TypeError' || BROKEN.includes((cause as NodeJS.ErrnoException)?.code ?? '');
    throw new UnavailableError(
      `No daemon answers at ${url}. Start one with \`sluice serve\`, or set SLUICE_URL.`,
      mayHaveArrived,
    );
  }

  function refusal(status: number, { detail, errors }: Partial<ProblemBody>): SetupError {
    if (status === 401) {
      return new SetupError(
        `The daemon at ${url} wants another token. Set SLUICE_TOKEN to its token, or SLUICE_DATA_DIR to its data directory.`,
      );
    }
    if (status === 400 && Array.isArray(errors) && errors.length > 0) return new BadRequestError(errors);
    const message = detail ?? `${url} gave ${status}, and does not look like Sluice. Check SLUICE_URL.`;
    // A proxy in front of a daemon that is away answers 502 or 504 in words of its own.
    return status === 503 || (!detail && status > 500) ? new UnavailableError(message, true) : new SetupError(message);
  }

  return async <Answer>(method: string, path: string, body?: unknown, options: CallOptions = {}): Promise<Answer> => {
    const { headers, timeoutMs = TIMEOUT_MS, signal, raw, onHeaders } = options;
    const timeout = AbortSignal.timeout(timeoutMs);
    const response = await fetch(url + path, {
      method,
      headers: { 'content-type': 'application/json', ...(token && { authorization: `Bearer ${token}` }), ...headers },
      body: body === undefined ? undefined : JSON.stringify(body),
      signal: signal ? AbortSignal.any([signal, timeout]) : timeout,
    }).catch(unanswered);
    onHeaders?.(response.headers);
    const bytes = Buffer.from(await response.arrayBuffer().catch(unanswered));
    const answer = response.ok && raw ? bytes : jsonIn(bytes);
    if (response.ok && answer !== undefined) return answer as Answer;
    throw refusal(response.status, answer ?? {});
  };
}

function jsonIn(bytes: Buffer): unknown {
  try {
    return JSON.parse(bytes.toString());
  } catch {
    return undefined;
  }
}

/** The items of a list, from as many pages as it takes to get `most` of them. */
export async function listAll<Item>(
  client: Client,
  path: string,
  filter: Record<string, string> = {},
  most = Infinity,
): Promise<Item[]> {
  const query = new URLSearchParams({ ...filter, limit: `${Math.min(most, 1000)}` });
  const all: Item[] = [];
  for (;;) {
    const { items, next_cursor } = await client<Page<Item>>('GET', `${path}?${query.toString()}`);
    all.push(...items);
    if (next_cursor === null || all.length >= most) return all;
    query.set('cursor', next_cursor);
  }
}
