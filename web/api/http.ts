import { session, signInTrouble } from './session.ts';
import type { ProblemBody } from './types.ts';

export class ApiError extends Error {
  /** 503 also stands for no answer from Sluice at all. */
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
  /** In place of the session's. */
  token?: string;
}

function unanswered(): never {
  throw new ApiError(503, 'Sluice is not answering. Check that `sluice serve` is running.');
}

/** Calls the API. Anything but success is an `ApiError` in the API's own words. */
export async function request(method: string, path: string, { body, signal, token }: Options = {}): Promise<Response> {
  const bearer = token ?? session.get();
  const response = await fetch(path, {
    method,
    signal,
    cache: 'no-store',
    headers: { authorization: `Bearer ${bearer}`, ...(body && { 'content-type': 'application/json' }) },
    body: body && JSON.stringify(body),
  }).catch(unanswered);
  if (response.ok) return response;

  // A proxy in front of a daemon that is away answers in words of its own.
  if (!response.headers.get('content-type')?.includes('problem+json')) unanswered();
  if (response.status === 401 && bearer === session.get()) {
    signInTrouble.set('Your session has ended, or the daemon has a new token.');
    session.set(null);
  }
  const { detail } = (await response.json().catch(unanswered)) as ProblemBody;
  throw new ApiError(response.status, detail);
}

export async function call<Answer>(method: string, path: string, options?: Options): Promise<Answer> {
  const response = await request(method, path, options);
  return (await response.json().catch(unanswered)) as Answer;
}

/** An answer's text as it arrives. Leaving the loop drops the rest. */
export async function* chunksOf({ body }: Response): AsyncGenerator<string> {
  const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
  if (!reader) return;
  try {
    for (;;) {
      const { done, value } = await reader.read().catch(unanswered);
      if (done) return;
      yield value;
    }
  } finally {
    reader.cancel().catch(() => {});
  }
}

/** A plain link could not carry the session. */
export async function download(path: string, fileName: string): Promise<void> {
  const href = URL.createObjectURL(await (await request('GET', path)).blob());
  Object.assign(document.createElement('a'), { href, download: fileName }).click();
  URL.revokeObjectURL(href);
}

// Ids come from the address bar, where they could hold anything.
export const jobPath = (id: string): string => `/v1/jobs/${encodeURIComponent(id)}`;
export const batchPath = (id: string): string => `/v1/batches/${encodeURIComponent(id)}`;
