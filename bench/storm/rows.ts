import type { Api, Dimension } from '../../src/simulator/types.ts';
import { CHINESE, EVEN, UNEVEN, type Workload } from '../workload.ts';
import type { Limiter } from './limiters.ts';

/** Where Sluice gets the limit: from its config file, from response headers, or only from 429s. */
export const LIMIT_SOURCES = ['configured', 'learnt', 'no-headers'] as const;
export type LimitSource = (typeof LIMIT_SOURCES)[number];

export interface Row {
  name: string;
  description: string;
  queue: 'sluice' | 'bullmq' | 'bullmq-tuned';
  /** If unset, the command line decides. */
  limitSource?: LimitSource;
  workload: Workload;
  limiter: Limiter;
  limited: Dimension;
  api: Api;
  workers: number;
  promptCache: boolean;
}

const row = (name: string, description: string, differences: Partial<Row>): Row => ({
  name,
  description,
  queue: 'sluice',
  workload: EVEN,
  limiter: 'bucket',
  limited: 'input_tokens',
  api: 'anthropic',
  workers: 2,
  promptCache: false,
  ...differences,
});

export const MAIN_ROWS = [
  row('bullmq', 'BullMQ and the official SDK, ordinary retries', { queue: 'bullmq', limitSource: 'learnt' }),
  row('bullmq-tuned', 'BullMQ with a jobs/s limiter that fits', { queue: 'bullmq-tuned', limitSource: 'learnt' }),
  row('configured', 'Sluice, limits configured', { limitSource: 'configured' }),
  row('learnt', 'Sluice, limits learnt from headers', { limitSource: 'learnt' }),
  row('no-headers', 'Sluice, on a provider that sends no limit headers', { limitSource: 'no-headers' }),
  row('cached', 'Sluice, the same limit with prompt caching on', { promptCache: true }),
];

const unstated = (name: string, description: string, differences: Partial<Row>): Row =>
  row(name, `Sluice, ${description}, with no headers`, { limitSource: 'no-headers', ...differences });

export const LIMITER_ROWS = [
  unstated('fixed-window', 'a fixed window of tokens', { limiter: 'fixed_window' }),
  unstated('sliding-log', 'a sliding log of tokens', { limiter: 'sliding_log' }),
  unstated('fixed-requests', 'a fixed window of requests', { limiter: 'fixed_window', limited: 'requests' }),
  unstated('in-flight', 'a cap on calls at once', { limiter: 'in_flight' }),
];

export const VARIANTS = [
  row('uneven', 'Sluice, jobs whose text differs fiftyfold', { workload: UNEVEN }),
  row('chinese', 'Sluice, Chinese text', { workload: CHINESE }),
  row('requests', 'Sluice, a limit on requests', { limited: 'requests' }),
  row('output', 'Sluice, a limit on output tokens', { limited: 'output_tokens' }),
  row('four-workers', 'Sluice, four workers', { workers: 4 }),
  row('openai', 'Sluice, Chat Completions and a limit on all tokens', { api: 'openai-chat', limited: 'tokens' }),
];
