import { fromNanoUsd } from '../jobs/usage.ts';
import type { MetricsSnapshot } from '../store/jobs/maintenance.ts';
import type { Sample } from './catalog.ts';
import { readCounter } from './counters.ts';

/** Takes the samples of `sluice_tokens_total`. A model that has read nothing has no ratio. */
export function cacheHitRatios(tokens: Sample[]): Sample[] {
  const routeOf = ({ labels }: Sample): string => labels.slice(0, -1).join('\t');
  const read = new Map<string, number>();
  for (const sample of tokens)
    if (sample.labels.at(-1) !== 'output') read.set(routeOf(sample), (read.get(routeOf(sample)) ?? 0) + sample.value);

  return tokens.flatMap((sample) => {
    const whole = read.get(routeOf(sample));
    const isHit = sample.labels.at(-1) === 'cache_read';
    return isHit && whole ? { labels: sample.labels.slice(0, -1), value: sample.value / whole } : [];
  });
}

/** A saving has no series until it has a known value, because a 0 would say that nothing was saved. */
export const savedUsd = (snapshot: MetricsSnapshot): Sample[] =>
  readCounter(snapshot, 'saved_nano_usd', []).map(({ labels, value }) => ({
    labels: [...labels, labels[0] === 'caching' ? 'measured' : 'estimated'],
    value: fromNanoUsd(value),
  }));
