import { CATALOG, type MetricName } from '../../src/metrics/catalog.ts';

// Every API process reports the same figures for the fleet. So each query first takes the `max` by the metric's own
// labels, which leaves one copy of each series, and only then adds up.

interface Selection {
  /** The labels to keep. The rest are summed over. */
  by?: string[];
  /** Label matchers, such as `state="running"`. */
  where?: string;
}

type Counter = Extract<MetricName, `${string}_total`>;
type Histogram = Extract<MetricName, `${string}_${'wait' | 'latency' | 'duration'}_seconds`>;
type Gauge = Exclude<MetricName, Counter | Histogram>;

const RATE_INTERVAL = '$__rate_interval';

const aggregate = (operator: string, labels: string[], inner: string): string =>
  labels.length > 0 ? `${operator} by (${labels.join(', ')}) (${inner})` : `${operator}(${inner})`;

function fleet(name: MetricName, { by = [], where }: Selection, read: (series: string) => string): string {
  const { labels } = CATALOG[name];
  const deduplicated = aggregate('max', labels, read(where ? `${name}{${where}}` : name));
  return by.length === labels.length ? deduplicated : aggregate('sum', by, deduplicated);
}

export const current = (name: Gauge, selection: Selection = {}): string => fleet(name, selection, (series) => series);

export const perMinute = (name: Counter, selection: Selection = {}): string =>
  `60 * ${fleet(name, selection, (series) => `rate(${series}[${RATE_INTERVAL}])`)}`;

/** The increase over the time that the dashboard shows. */
export const inRange = (name: Counter, selection: Selection = {}): string =>
  fleet(name, selection, (series) => `increase(${series}[$__range])`);

/** A histogram quantile. It is 0 when there are no samples, where Prometheus would return NaN. */
export function quantile(share: number, name: Histogram, by: string[] = []): string {
  const rateOf = (suffix: string, ...more: string[]): string =>
    aggregate(
      'sum',
      [...by, ...more],
      aggregate('max', [...CATALOG[name].labels, ...more], `rate(${name}${suffix}[${RATE_INTERVAL}])`),
    );
  return `histogram_quantile(${share}, ${rateOf('_bucket', 'le')}) >= 0 or 0 * ${rateOf('_count')}`;
}

/** A ratio that is 0 when the denominator is 0. */
export const ratio = (part: string, whole: string): string => `(${part}) / clamp_min(${whole}, 1e-9)`;

/** Adds a 0 for each provider that has no series in `query`. */
export const orZeroByProvider = (query: string): string =>
  `${query} or on (provider) 0 * ${current('sluice_provider_parked', { by: ['provider'] })}`;

/** Adds a 0, with `label` set to "none", while `query` has no series at all. */
export const orNone = (query: string, label: string): string =>
  `${query} or on () label_replace(vector(0), "${label}", "none", "", "")`;
