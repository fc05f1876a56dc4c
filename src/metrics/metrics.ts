import type { Config } from '../config/config.ts';
import { fleetLimitsOf } from '../config/fleet.ts';
import { createCalendar } from '../gate/calendar.ts';
import type { FleetLimits } from '../jobs/rates.ts';
import type { Store } from '../store/store.ts';
import { formatSamples } from './exposition.ts';
import { sampleFleet } from './fleet.ts';
import { knownRoutes } from './known-labels.ts';
import { collectProcessMetrics } from './process.ts';

export const METRICS_CONTENT_TYPE = 'text/plain; version=0.0.4; charset=utf-8';

export interface Metrics {
  /** Keeps the configured models from being counted as `other`. */
  reserveLabels(): Promise<void>;
  /** Returns the fleet's metrics and then this process's, in Prometheus's text format. */
  scrape(): Promise<string>;
}

export function createMetrics({ maintenance, notifications }: Store, config: Config): Metrics {
  const calendar = createCalendar(config.timezone);
  const routes = knownRoutes(config);
  const scrapeProcess = collectProcessMetrics();

  return {
    reserveLabels: () => maintenance.reserveModelLabels(routes.map(([, model]) => model)),
    async scrape() {
      const snapshot = await maintenance.readMetrics(calendar.dayAt(Date.now()));
      const limits = snapshot.limits ? (JSON.parse(snapshot.limits) as FleetLimits) : fleetLimitsOf(config);
      const receivers = await Promise.all(config.receivers.map(({ name }) => notifications.status(name)));
      return formatSamples(sampleFleet(snapshot, limits, routes, receivers)) + (await scrapeProcess());
    },
  };
}
