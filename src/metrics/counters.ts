import type { MetricsSnapshot } from '../store/jobs/maintenance.ts';
import type { Sample } from './catalog.ts';

const LABEL_COUNTS = {
  jobs_finished: 1,
  job_retries: 1,
  job_failures: 1,
  results: 1,
  flags: 1,
  publications: 1,
  syncs: 1,
  saved_nano_usd: 1,
  client_calls: 1,
  client_nano_usd: 1,
  client_tokens: 2,
  nano_usd: 2,
  tokens_lost: 2,
  tokens: 3,
  model_calls: 3,
};

/** Returns the names of the hash fields that start with `source`, with that prefix removed. */
function fieldsOf(hash: Record<string, string>, source: string): string[] {
  const prefix = `${source}\t`;
  return Object.keys(hash).flatMap((field) => (field.startsWith(prefix) ? field.slice(prefix.length) : []));
}

/** Splits tab-separated labels. Only the second label, the model's name, can itself contain a tab. */
function splitLabels(joined: string, count: number): string[] {
  const parts = joined.split('\t');
  const modelEnd = 2 + parts.length - count;
  return parts.length === count ? parts : parts.toSpliced(1, modelEnd - 1, parts.slice(1, modelEnd).join('\t'));
}

/**
 * Reads the counter stored as `source`. The `known` series start at zero, so that Prometheus sees their first increase.
 */
export function readCounter(
  { counters }: MetricsSnapshot,
  source: keyof typeof LABEL_COUNTS,
  known: string[][],
): Sample[] {
  const series = new Set([...known.map((labels) => labels.join('\t')), ...fieldsOf(counters, source)]);
  return [...series].sort().map((joined) => ({
    labels: splitLabels(joined, LABEL_COUNTS[source]),
    value: Number(counters[`${source}\t${joined}`] ?? 0),
  }));
}

/** Redis counts each observation in one bucket, in milliseconds. Prometheus expects cumulative buckets, in seconds. */
export function readHistogram({ histograms, bounds_ms }: MetricsSnapshot, source: string, known: string[][]): Sample[] {
  const seen = fieldsOf(histograms, source).map((field) => field.split('\t').slice(0, -1));
  const series = new Map([...known, ...seen].map((labels) => [[source, ...labels].join('\t'), labels]));

  return [...series].flatMap(([prefix, labels]): Sample[] => {
    const read = (part: string | number): number => Number(histograms[`${prefix}\t${part}`] ?? 0);
    let count = 0;
    const bucket = (part: string | number, bound: string): Sample => {
      count += read(part);
      return { suffix: '_bucket', labels: [...labels, bound], value: count };
    };
    return [
      ...bounds_ms.map((ms) => bucket(ms, String(ms / 1000))),
      bucket('more', '+Inf'),
      { suffix: '_sum', labels, value: read('sum') / 1000 },
      { suffix: '_count', labels, value: count },
    ];
  });
}
