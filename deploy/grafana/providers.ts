import { buildDashboard, graph, stat } from './panels.ts';
import { current, inRange, orNone, orZeroByProvider, perMinute, quantile, ratio } from './queries.ts';

const BY_PROVIDER = { by: ['provider'] };
const BY_MODEL = { by: ['provider', 'model'] };
const BY_BUCKET = { by: ['provider', 'model', 'dimension', 'source'] };
const MODEL = '{{provider}} {{model}}';
const BUCKET = `${MODEL} {{dimension}} {{source}}`;

const calls = [
  [
    stat('Parked providers', current('sluice_provider_parked'), {
      description: '`sluice limits` says why, and until when',
      colors: [
        [0, 'green'],
        [1, 'red'],
      ],
    }),
    stat('Calls in flight', current('sluice_model_calls_in_flight'), { description: 'Across all providers' }),
    stat('Calls served', `round(${inRange('sluice_model_calls_total', { where: 'outcome="ok"' })})`, {
      description: 'In the selected time range',
    }),
    stat(
      'Calls throttled',
      ratio(
        inRange('sluice_model_calls_total', { where: 'outcome=~"rate|ramp|overloaded"' }),
        inRange('sluice_model_calls_total'),
      ),
      {
        description: 'The share of calls that got a 429 or a 529, in the selected time range',
        unit: 'percentunit',
        colors: [[0.05, 'orange']],
      },
    ),
  ],
  [
    graph(
      'Calls served a minute',
      { [MODEL]: perMinute('sluice_model_calls_total', { ...BY_MODEL, where: 'outcome="ok"' }) },
      { description: 'Models beyond the first 100 are counted as `other`', stacked: true },
    ),
    graph(
      'Calls failed a minute',
      { '{{outcome}}': perMinute('sluice_model_calls_total', { by: ['outcome'], where: 'outcome!="ok"' }) },
      { description: '`lost` calls were open when their worker died', stacked: true },
    ),
    graph(
      'Call latency',
      {
        '{{provider}} median': quantile(0.5, 'sluice_call_latency_seconds', ['provider']),
        '{{provider}} p95': quantile(0.95, 'sluice_call_latency_seconds', ['provider']),
      },
      { description: 'To the end of the reply. 0 while there are no calls', unit: 's' },
    ),
  ],
];

const bucketUse = `1 - ${current('sluice_bucket_level', BY_BUCKET)} / ${current('sluice_bucket_capacity', BY_BUCKET)}`;
const limitsOf = (where: string): string =>
  orZeroByProvider(current('sluice_bucket_limit_per_minute', { ...BY_BUCKET, where }));

const limits = [
  [
    graph(
      'Buckets drained',
      { [BUCKET]: orZeroByProvider(bucketUse) },
      {
        description: 'The bucket nearest 100% limits throughput. Above 100% it is overdrawn. 0 where no limit is known',
        unit: 'percentunit',
      },
    ),
    graph(
      'Wait at the gate',
      {
        '{{provider}} median': quantile(0.5, 'sluice_gate_wait_seconds', ['provider']),
        '{{provider}} p95': quantile(0.95, 'sluice_gate_wait_seconds', ['provider']),
      },
      { description: 'Measured when a call is admitted. 0 while none is', unit: 's' },
    ),
  ],
  [
    graph(
      'Requests a minute against the limits',
      {
        '{{provider}} used': perMinute('sluice_model_calls_total', BY_PROVIDER),
        [`limit: ${BUCKET}`]: limitsOf('dimension="requests"'),
      },
      { description: 'A limit shows as 0 where none is known' },
    ),
    graph(
      'Tokens a minute against the limits',
      {
        '{{provider}} input': perMinute('sluice_tokens_total', { ...BY_PROVIDER, where: 'type=~"input|cache_write"' }),
        '{{provider}} output': perMinute('sluice_tokens_total', { ...BY_PROVIDER, where: 'type="output"' }),
        [`limit: ${BUCKET}`]: limitsOf('dimension!="requests"'),
      },
      {
        description: 'Input leaves out cache reads, which some providers count. A limit shows as 0 where none is known',
      },
    ),
  ],
  [
    graph(
      'Learnt pace',
      {
        [`${MODEL} after throttling`]: orZeroByProvider(current('sluice_learnt_calls_per_second', BY_MODEL)),
        [`${MODEL} window`]: orZeroByProvider(current('sluice_learnt_window_calls_per_second', BY_MODEL)),
      },
      { description: 'Calls a second, as learnt from throttled calls. 0 while no such limit applies' },
    ),
    graph(
      'Calls at once against the learnt cap',
      {
        '{{provider}} in flight': current('sluice_model_calls_in_flight', BY_PROVIDER),
        [`cap: ${MODEL}`]: orZeroByProvider(current('sluice_learnt_max_in_flight', BY_MODEL)),
      },
      { description: 'The cap shows as 0 where none has been learnt' },
    ),
  ],
];

const cacheHits = ratio(
  perMinute('sluice_tokens_total', { ...BY_MODEL, where: 'type="cache_read"' }),
  perMinute('sluice_tokens_total', { ...BY_MODEL, where: 'type!="output"' }),
);

const tokens = [
  [
    graph(
      'Tokens a minute',
      { '{{type}}': perMinute('sluice_tokens_total', { by: ['type'] }) },
      { description: 'As providers reported them', stacked: true },
    ),
    graph(
      'Cache hit rate',
      { [MODEL]: cacheHits },
      { description: 'The share of prompt tokens that came from the cache', unit: 'percentunit' },
    ),
    graph(
      'Cache hit rate so far',
      { [MODEL]: orZeroByProvider(current('sluice_cache_hit_ratio', BY_MODEL)) },
      { description: 'The same share, of all that each model has read', unit: 'percentunit' },
    ),
  ],
  [
    graph(
      'Cost an hour by model',
      { [MODEL]: `60 * ${perMinute('sluice_model_cost_usd_total', BY_MODEL)}` },
      { description: 'A model with no known price adds nothing', unit: 'currencyUSD', stacked: true },
    ),
    graph(
      'Unpriced calls a minute',
      { calls: perMinute('sluice_unpriced_calls_total') },
      { description: 'Every cost leaves these out. Give their model a price in sluice.toml' },
    ),
    graph(
      'Tokens lost and saved a minute',
      {
        'lost: {{provider}}': perMinute('sluice_tokens_lost_total', BY_PROVIDER),
        saved: perMinute('sluice_tokens_saved_total'),
      },
      { description: 'Lost to calls that were cut off and repeated. Saved by resuming from a checkpoint' },
    ),
  ],
];

const byClient = (name: `sluice_client_${'calls' | 'tokens' | 'cost_usd'}_total`): string =>
  orNone(perMinute(name, { by: ['client'] }), 'client');

const clients = [
  [
    graph(
      'Client calls a minute',
      { '{{client}}': byClient('sluice_client_calls_total') },
      {
        description: 'Calls with a client key, such as those of `sluice exec`. They go ahead of every job’s',
        stacked: true,
      },
    ),
    graph(
      'Client tokens a minute',
      { '{{client}}': byClient('sluice_client_tokens_total') },
      { description: 'Including cache reads', stacked: true },
    ),
    graph(
      'Client cost an hour',
      { '{{client}}': `60 * (${byClient('sluice_client_cost_usd_total')})` },
      { description: 'Where prices are known', unit: 'currencyUSD', stacked: true },
    ),
  ],
];

export const providers = buildDashboard('sluice-providers', 'Sluice: providers and tokens', {
  Calls: calls,
  'Rate limits': limits,
  'Tokens and cost': tokens,
  'Client keys': clients,
});
