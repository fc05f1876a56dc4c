import { noteAnswer } from './liveness.ts';
import { session, signInError } from './session.ts';
import type { ProblemBody } from './types.ts';

class ApiError extends Error {
  /** 503 is also used when Sluice does not respond at all. */
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

export const hasStatus = (error: unknown, status: number): boolean =>
  error instanceof ApiError && error.status === status;

interface Options {
  body?: object;
  signal?: AbortSignal;
  /** Overrides the session token. */
  token?: string;
}

export const NOT_ANSWERING = 'Sluice is not answering. Check that `sluice serve` is running.';

function throwUnavailable(): never {
  throw new ApiError(503, NOT_ANSWERING);
}

/** Calls the API. Any failure throws an `ApiError`, with the API's message if it sent one. */
export async function request(method: string, path: string, { body, signal, token }: Options = {}): Promise<Response> {
  const bearer = token ?? session.get();
  const response = await fetch(path, {
    method,
    signal,
    cache: 'no-store',
    headers: { authorization: `Bearer ${bearer}`, ...(body && { 'content-type': 'application/json' }) },
    body: body && JSON.stringify(body),
  }).catch(throwUnavailable);
  // A proxy sends its own error page while the daemon is down.
  if (!response.ok && !response.headers.get('content-type')?.includes('problem+json')) throwUnavailable();
  noteAnswer();
  if (response.ok) return response;

  if (response.status === 401 && bearer === session.get()) {
    signInError.set('Your session has ended, or the daemon has a new token.');
    session.set(null);
  }
  const { detail } = (await response.json().catch(throwUnavailable)) as ProblemBody;
  throw new ApiError(response.status, detail);
}

export async function call<Result>(method: string, path: string, options?: Options): Promise<Result> {
  const response = await request(method, path, options);
  return (await response.json().catch(throwUnavailable)) as Result;
}

/** Streams a response body as text. Leaving the loop cancels the rest. */
export async function* streamText({ body }: Response): AsyncGenerator<string> {
  const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
  if (!reader) return;
  try {
    for (;;) {
      const { done, value } = await reader.read().catch(throwUnavailable);
      if (done) return;
      noteAnswer();
      yield value;
    }
  } finally {
    reader.cancel().catch(() => {});
  }
}

/** Downloads with `fetch`, because a plain link cannot send the session token. */
export async function download(path: string, fileName: string): Promise<void> {
  const href = URL.createObjectURL(await (await request('GET', path)).blob().catch(throwUnavailable));
  Object.assign(document.createElement('a'), { href, download: fileName }).click();
  URL.revokeObjectURL(href);
}

// Ids are escaped because they come from the address bar.
export const jobPath = (id: string): string => `/v1/jobs/${encodeURIComponent(id)}`;
export const batchPath = (id: string): string => `/v1/batches/${encodeURIComponent(id)}`;
