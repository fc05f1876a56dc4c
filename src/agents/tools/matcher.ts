import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import pLimit from 'p-limit';

const TIMEOUT_MS = 10_000;

/** Each thread has its own heap, so their number is limited. With too few, one slow pattern delays every search. */
const threads = pLimit(8);

/** Inline source, so that the thread starts the same way from the TypeScript source and from the build. */
const THREAD_SOURCE = String.raw`
const { parentPort, workerData: regex } = require('node:worker_threads');

parentPort.on('message', ({ texts, separator, limit }) => {
  const matches = [];
  for (const [source, whole] of texts.entries()) {
    const parts = whole.split(separator);
    if (parts.at(-1) === '') parts.pop();
    for (let index = 0; index < parts.length && matches.length < limit; index++) {
      const column = parts[index].search(regex);
      if (column !== -1) matches.push({ source, index, column, text: parts[index] });
    }
  }
  parentPort.postMessage(matches);
});
`;

export interface Match {
  /** The index of the text that has the match. */
  source: number;
  /** The index of the matching part in that text. */
  index: number;
  column: number;
  /** The whole matching part. */
  text: string;
}

/** Splits each text at `separator`, and returns the first `limit` parts that match. Calls must not overlap. */
export type Search = (texts: string[], separator: string | RegExp, limit: number) => Promise<Match[]>;

interface Limits {
  signal: AbortSignal;
  timeoutMs?: number;
}

/**
 * Calls `use` with a function that runs `regex` on a worker thread. A model's pattern can backtrack catastrophically,
 * which on the main thread would stop the renewal of every lease that this worker holds.
 */
export function withMatcher<T>(regex: RegExp, limits: Limits, use: (search: Search) => Promise<T>): Promise<T> {
  return threads(() => onThread(regex, limits, use));
}

async function onThread<T>(regex: RegExp, limits: Limits, use: (search: Search) => Promise<T>): Promise<T> {
  const { signal, timeoutMs = TIMEOUT_MS } = limits;
  signal.throwIfAborted();
  const thread = new Worker(THREAD_SOURCE, { eval: true, workerData: regex, execArgv: [] });
  const failure = new AbortController();
  thread.on('error', (error) => failure.abort(error));

  const search: Search = async (texts, separator, limit) => {
    const stop = AbortSignal.any([signal, failure.signal]);
    const tooSlow = () =>
      failure.abort(new Error('The pattern took too long to match. Avoid nested repeats like (a+)+.'));
    const timer = setTimeout(tooSlow, timeoutMs);
    try {
      thread.postMessage({ texts, separator, limit });
      const [matches] = (await once(thread, 'message', { signal: stop })) as [Match[]];
      return matches;
    } catch (error) {
      throw stop.aborted ? stop.reason : error;
    } finally {
      clearTimeout(timer);
    }
  };
  return use(search).finally(() => thread.terminate());
}
