import { Counter, Gauge, Registry } from 'prom-client';
import type { FleetLimits } from '../jobs/rates.ts';
import { isWorthRetrying, REASONS } from '../jobs/states.ts';
import type { Census } from '../store/upkeep.ts';

export const METRICS_CONTENT_TYPE: string = Registry.PROMETHEUS_CONTENT_TYPE;

interface CounterSpec {
  name: string;
  help: string;
  labelNames: string[];
  /** Label values whose series start at zero, so that their first increase shows. */
  known?: string[];
  divisor?: number;
}

const NANO = 1e9;

/** By the name under which the scripts in store/lua count them. */
const COUNTERS: Record<string, CounterSpec> = {
  jobs_finished: {
    name: 'sluice_jobs_finished_total',
    help: 'Jobs that ended',
    labelNames: ['state'],
    known: ['succeeded', 'dead', 'cancelled', 'skipped'],
  },
  job_retries: {
    name: 'sluice_job_retries_total',
    help: 'Failed attempts that were followed by another',
    labelNames: ['reason'],
    known: REASONS.filter(isWorthRetrying),
  },
  job_resumes: { name: 'sluice_job_resumes_total', help: 'Attempts that went on from a checkpoint', labelNames: [] },
  model_calls: {
    name: 'sluice_model_calls_total',
    help: 'Calls to models',
    labelNames: ['provider', 'model', 'outcome'],
  },
  tokens: {
    name: 'sluice_tokens_total',
    help: 'Tokens that providers reported',
    labelNames: ['provider', 'model', 'type'],
  },
  nano_usd: {
    name: 'sluice_model_cost_usd_total',
    help: 'The cost of those tokens, where it is known',
    labelNames: ['provider', 'model'],
    divisor: NANO,
  },
};

/** The whole fleet in Prometheus's text format. Every figure lives in Redis, so none dies with a process. */
export function renderMetrics(census: Census): Promise<string> {
  const registry = new Registry();
  const registers = [registry];
  const gaugeBy = (label: string, values: Record<string, number>, name: string, help: string): void => {
    const gauge = new Gauge({ name, help, labelNames: [label], registers });
    for (const [labelValue, value] of Object.entries(values).sort(([a], [b]) => a.localeCompare(b)))
      gauge.labels(labelValue).set(value);
  };

  gaugeBy('state', census.jobs, 'sluice_jobs', 'Jobs that are kept');
  gaugeBy('waiting_on', census.waiting, 'sluice_jobs_waiting', 'Jobs that are waiting');
  const limits = JSON.parse(census.limits ?? '{}') as Partial<FleetLimits>;
  new Gauge({ name: 'sluice_concurrency_limit', help: 'The cap on running jobs', registers }).set(
    limits.max_concurrent ?? 0,
  );
  new Gauge({ name: 'sluice_workers', help: 'Workers that hold a lease', registers }).set(census.workers);

  const counts = Object.entries(census.counters).map(([field, value]) => ({
    path: field.split('\t'),
    value: Number(value),
  }));
  for (const [source, { known = [], divisor = 1, ...spec }] of Object.entries(COUNTERS)) {
    const counter = new Counter({ ...spec, registers });
    for (const label of known) counter.labels(label).inc(0);
    for (const { path, value } of counts) if (path[0] === source) counter.labels(...path.slice(1)).inc(value / divisor);
  }
  // Without labels it exists from the start, so an alert on spending sees the first dollar.
  const nanoUsd = counts.reduce((sum, { path, value }) => sum + (path[0] === 'nano_usd' ? value : 0), 0);
  new Counter({ name: 'sluice_cost_usd_total', help: 'The known cost of all calls', registers }).inc(nanoUsd / NANO);
  return registry.metrics();
}
