import { collectDefaultMetrics, Registry } from 'prom-client';

const EXCLUDED_METRICS = [
  // Gauges with a counter's name, which `promtool check metrics` rejects.
  'nodejs_active_handles_total',
  'nodejs_active_requests_total',
  'nodejs_active_resources_total',
  // These have no meaningful value when two scrapes come close together.
  'nodejs_eventloop_lag_min_seconds',
  'nodejs_eventloop_lag_mean_seconds',
  'nodejs_eventloop_lag_stddev_seconds',
];

/** Starts collecting this process's metrics. None has the prefix `sluice_`, which is reserved for fleet metrics. */
export function collectProcessMetrics(): () => Promise<string> {
  const register = new Registry();
  collectDefaultMetrics({ register });
  for (const name of EXCLUDED_METRICS) register.removeSingleMetric(name);
  return () => register.metrics();
}
