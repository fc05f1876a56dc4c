import type { Config } from '../config/config.ts';
import { fleetLimitsOf } from '../config/fleet.ts';
import { createCalendar } from '../gate/day.ts';
import type { FleetLimits } from '../jobs/rates.ts';
import type { Store } from '../store/store.ts';
import { expose } from './exposition.ts';
import { sampleFleet } from './fleet.ts';
import { knownRoutes } from './known.ts';
import { watchProcess } from './process.ts';

export const METRICS_CONTENT_TYPE = 'text/plain; version=0.0.4; charset=utf-8';

export interface Metrics {
  /** Keeps the configured models from being counted as `other`. */
  reserveLabels(): Promise<void>;
  /** The whole fleet and then this process, in Prometheus's text format. */
  scrape(): Promise<string>;
}

export function createMetrics({ upkeep }: Store, config: Config): Metrics {
  const calendar = createCalendar(config.timezone);
  const routes = knownRoutes(config);
  const scrapeProcess = watchProcess();

  return {
    reserveLabels: () => upkeep.reserveModelLabels(routes.map(([, model]) => model)),
    async scrape() {
      const census = await upkeep.census(calendar.dayAt(Date.now()));
      const limits = census.limits ? (JSON.parse(census.limits) as FleetLimits) : fleetLimitsOf(config);
      return expose(sampleFleet(census, limits, routes)) + (await scrapeProcess());
    },
  };
}
