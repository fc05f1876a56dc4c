import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import pLimit from 'p-limit';

const TIMEOUT_MS = 10_000;

/** Each thread has a heap of its own, so a thousand agents must not each have one. With too few, a bad pattern holds up all. */
const threads = pLimit(8);

/** Source text, not a file, so that it runs the same from the TypeScript source and from the build. */
const THREAD = String.raw`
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
  /** Which of the texts it is in. */
  source: number;
  /** Which part of that text it is, from 0. */
  index: number;
  column: number;
  /** The whole part. */
  text: string;
}

/** Splits each text at `separator`, and finds the first `limit` parts that match. One call at a time. */
export type Search = (texts: string[], separator: string | RegExp, limit: number) => Promise<Match[]>;

interface Limits {
  signal: AbortSignal;
  timeoutMs?: number;
}

/**
 * Lends `use` a thread that runs `regex`. A pattern from a model can backtrack for years, and on the main thread that
 * would stop the renewal of every lease that this worker holds.
 */
export function withMatcher<T>(regex: RegExp, limits: Limits, use: (search: Search) => Promise<T>): Promise<T> {
  return threads(() => onThread(regex, limits, use));
}

async function onThread<T>(regex: RegExp, limits: Limits, use: (search: Search) => Promise<T>): Promise<T> {
  const { signal, timeoutMs = TIMEOUT_MS } = limits;
  signal.throwIfAborted();
  const thread = new Worker(THREAD, { eval: true, workerData: regex, execArgv: [] });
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
