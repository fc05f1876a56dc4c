import { fromNanoUsd } from '../jobs/usage.ts';
import type { MetricsSnapshot } from '../store/jobs/maintenance.ts';
import type { Sample } from './catalog.ts';
import { readCounter } from './counters.ts';

type ClientMetric = 'sluice_client_calls_total' | 'sluice_client_tokens_total' | 'sluice_client_cost_usd_total';

/** The use of client keys, by their name. lua/lib/clients/client-keys.lua bounds the number of names. */
export const sampleClients = (snapshot: MetricsSnapshot): Record<ClientMetric, Sample[]> => ({
  sluice_client_calls_total: readCounter(snapshot, 'client_calls', []),
  sluice_client_tokens_total: readCounter(snapshot, 'client_tokens', []),
  sluice_client_cost_usd_total: readCounter(snapshot, 'client_nano_usd', []).map(({ labels, value }) => ({
    labels,
    value: fromNanoUsd(value),
  })),
});
