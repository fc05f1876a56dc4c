import { formatCost, oneLine } from '../../client/format.ts';
import type { LimitsView } from '../../reports/limits.ts';

type Provider = LimitsView['providers'][string];

const count = (value: number): string => value.toLocaleString('en', { maximumFractionDigits: value < 10 ? 1 : 0 });
const preciseDollars = (value: number): string =>
  `$${value.toLocaleString('en', { minimumFractionDigits: 2, maximumFractionDigits: 4 })}`;

const overCapNote = (used: number, cap: number): string =>
  used > cap ? ' (the cap was lowered, so no more start until enough have ended)' : '';

export function describeLimits(view: LimitsView): string {
  const { usage, date } = view.today;
  const tokens = usage.input_tokens + usage.cache_write_tokens + usage.output_tokens;
  const cost = formatCost(usage, 'an unknown cost');
  const ofUsd = view.daily_budget_usd === null ? '' : ` of ${preciseDollars(view.daily_budget_usd)}`;
  const ofTokens = view.daily_budget_tokens === null ? '' : ` of ${count(view.daily_budget_tokens)}`;
  const changed = Object.entries(view.overrides).filter(([name]) => name !== 'paused');
  return [
    `Jobs: ${view.running} running of ${view.max_concurrent}${overCapNote(view.running, view.max_concurrent)}${view.paused ? ', paused' : ''}`,
    `Today (${date}): ${cost}${ofUsd}, ${count(tokens)}${ofTokens} tokens`,
    ...view.client_keys.map(describeClientKey),
    ...(changed.length > 0 ? [`Overrides of the config file: ${JSON.stringify(Object.fromEntries(changed))}`] : []),
    ...Object.entries(view.providers).flatMap(([name, provider]) => ['', ...describeProvider(name, provider)]),
  ].join('\n');
}

function describeClientKey({ id, name, provider, budget_usd, usage }: LimitsView['client_keys'][number]): string {
  const cost = formatCost(usage, 'an unknown cost');
  const ofUsd = budget_usd === null ? '' : ` of ${preciseDollars(budget_usd)}`;
  return `Client ${oneLine(name, 60)} (${id}, ${provider}): ${cost}${ofUsd}`;
}

function describeProvider(name: string, provider: Provider): string[] {
  const { parked, models } = provider;
  return [
    ...describePool(name, provider),
    ...(parked ? [`  parked (${parked.waiting_on}) until ${parked.wake_at}: ${parked.detail}`] : []),
    ...Object.entries(models).flatMap(([model, pool]) =>
      [
        ...describePool(model, pool),
        ...(pool.resume_at ? [`  throttled by the provider until ${pool.resume_at}`] : []),
        ...(pool.calls_per_second === null ? [] : [`  limited to ${count(pool.calls_per_second)} calls a second`]),
        ...(pool.learnt_max_in_flight ? [`  limited to ${count(pool.learnt_max_in_flight)} calls at once`] : []),
        ...(pool.learnt_window ? [describeWindow(pool.learnt_window)] : []),
      ].map((line) => `  ${line}`),
    ),
  ];
}

const describeWindow = ({ seconds, requests, tokens }: { seconds: number; requests: number; tokens: number }): string =>
  `  limited to about ${count(requests)} calls or ${count(tokens)} tokens every ${seconds} s`;

function describePool(
  name: string,
  { in_flight, max_in_flight, buckets }: Omit<Provider, 'parked' | 'models'>,
): string[] {
  return [
    `${name}: ${in_flight}${max_in_flight ? ` of ${max_in_flight}` : ''} calls in flight${overCapNote(in_flight, max_in_flight ?? Infinity)}`,
    ...buckets.map(
      ({ dimension, source, per_minute, capacity, level }) =>
        `  ${dimension.padEnd(14)}${count(per_minute).padStart(12)} a minute (${source}), ${count(Math.max(0, level))} of ${count(capacity)} left`,
    ),
  ];
}
