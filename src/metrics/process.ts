import { collectDefaultMetrics, Registry } from 'prom-client';

const LEFT_OUT = [
  // Gauges with a counter's name, which `promtool check metrics` rejects.
  'nodejs_active_handles_total',
  'nodejs_active_requests_total',
  'nodejs_active_resources_total',
  // No real number when two scrapes come close together.
  'nodejs_eventloop_lag_min_seconds',
  'nodejs_eventloop_lag_mean_seconds',
  'nodejs_eventloop_lag_stddev_seconds',
];

/** Starts measuring this process. None of its metrics begins with `sluice_`, which marks those of the fleet. */
export function watchProcess(): () => Promise<string> {
  const register = new Registry();
  collectDefaultMetrics({ register });
  for (const name of LEFT_OUT) register.removeSingleMetric(name);
  return () => register.metrics();
}
