import type { Client } from '../../client/client.ts';
import { SetupError } from '../../config/setup-error.ts';
import type { LimitsView } from '../../reports/limits.ts';

export interface LimitsOptions {
  json?: boolean;
  provider?: string;
  model?: string;
}

type Provider = LimitsView['providers'][string];

/** `sluice limits [NAME=VALUE...]`: shows the limits, after changing any that are given. */
export async function limits(client: Client, settings: string[], options: LimitsOptions): Promise<void> {
  const view =
    settings.length === 0
      ? await client<LimitsView>('GET', '/v1/limits')
      : await client<LimitsView>('PATCH', '/v1/limits', patchOf(settings, options));
  console.log(options.json ? JSON.stringify(view, null, 2) : describe(view));
}

/** `sluice pause` and `sluice resume`. */
export async function setPaused(client: Client, paused: boolean, { json }: LimitsOptions): Promise<void> {
  const view = await client<LimitsView>('PATCH', '/v1/limits', { paused });
  const words = paused
    ? `Paused. No new model call starts, and running jobs (${view.running}) stop after their turn. Go on with \`sluice resume\`.`
    : 'Resumed. Any parked provider is being tried again.';
  console.log(json ? JSON.stringify(view, null, 2) : words);
}

function patchOf(settings: string[], { provider, model }: LimitsOptions): object {
  if (model && !provider) throw new SetupError('--model needs --provider, to say whose model it is.');
  const fields = Object.fromEntries(
    settings.map((setting) => {
      const [, name = '', value] = /^([\w-]+)=(default|\d[\d_]*(?:\.\d+)?)$/.exec(setting) ?? [];
      if (!value)
        throw new SetupError(
          `"${setting}" is not a limit. Write NAME=NUMBER, such as max_concurrent=20, or NAME=default.`,
        );
      return [name.replaceAll('-', '_'), value === 'default' ? null : Number(value.replaceAll('_', ''))];
    }),
  );
  if (!provider) return fields;
  return { providers: { [provider]: model ? { models: { [model]: fields } } : fields } };
}

const count = (value: number): string => value.toLocaleString('en', { maximumFractionDigits: value < 10 ? 1 : 0 });
const dollars = (value: number): string =>
  `$${value.toLocaleString('en', { minimumFractionDigits: 2, maximumFractionDigits: 4 })}`;

function describe(view: LimitsView): string {
  const { usage, date } = view.today;
  const tokens = usage.input_tokens + usage.cache_write_tokens + usage.output_tokens;
  const cost = usage.cost_usd === null ? 'an unknown cost' : dollars(usage.cost_usd);
  const ofUsd = view.daily_budget_usd === null ? '' : ` of ${dollars(view.daily_budget_usd)}`;
  const ofTokens = view.daily_budget_tokens === null ? '' : ` of ${count(view.daily_budget_tokens)}`;
  const changed = Object.entries(view.overrides).filter(([name]) => name !== 'paused');
  return [
    `Jobs: ${view.running} running of ${view.max_concurrent}${view.paused ? ', paused' : ''}`,
    `Today (${date}): ${cost}${ofUsd}, ${count(tokens)}${ofTokens} tokens`,
    ...(changed.length > 0 ? [`Changed from the config file: ${JSON.stringify(Object.fromEntries(changed))}`] : []),
    ...Object.entries(view.providers).flatMap(([name, provider]) => ['', ...describeProvider(name, provider)]),
  ].join('\n');
}

function describeProvider(name: string, provider: Provider): string[] {
  const { parked, models } = provider;
  return [
    ...describePool(name, provider),
    ...(parked ? [`  parked (${parked.waiting_on}) until ${parked.wake_at}: ${parked.detail}`] : []),
    ...Object.entries(models).flatMap(([model, pool]) =>
      [
        ...describePool(model, pool),
        ...(pool.resume_at ? [`  told to wait until ${pool.resume_at}`] : []),
        ...(pool.calls_per_second === null ? [] : [`  paced at ${count(pool.calls_per_second)} calls a second`]),
      ].map((line) => `  ${line}`),
    ),
  ];
}

function describePool(
  name: string,
  { in_flight, max_in_flight, buckets }: Omit<Provider, 'parked' | 'models'>,
): string[] {
  return [
    `${name}: ${in_flight}${max_in_flight ? ` of ${max_in_flight}` : ''} calls in flight`,
    ...buckets.map(
      ({ dimension, source, per_minute, capacity, level }) =>
        `  ${dimension.padEnd(14)}${count(per_minute).padStart(12)} a minute (${source}), ${count(Math.max(0, level))} of ${count(capacity)} left`,
    ),
  ];
}
