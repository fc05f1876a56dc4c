import type { Report } from '../../src/jobs/report.ts';
import { promptTokens } from '../../src/jobs/usage.ts';
import type { Api, CallRecord, Tokens, Totals } from '../../src/simulator/types.ts';
import { withRepo } from '../repo.ts';
import { requireSuccess, withRig, withSimulator } from '../rig.ts';
import { filesOf, GUIDE, type Models, scriptOf, TEMPLATE } from './migration.ts';

const AT_ONCE = 20;
/** What a call writes to the cache can be read only after this time, so calls that start together all miss. */
const FIRST_TOKEN_MS = 500;
const BURST_SECONDS = 2;

/** A model's name decides the simulator's caching rules. The prices are the benchmark's own, and the same for all. */
export const MODELS: Record<Api, Models> = {
  anthropic: { large: 'claude-sonnet-4-5', small: 'claude-haiku-4-5' },
  'openai-chat': { large: 'anthropic/claude-sonnet-4.5', small: 'anthropic/claude-haiku-4.5' },
  'openai-responses': { large: 'gpt-5.6', small: 'gpt-5.6-mini' },
};

const pricesFrom = (input: number) => ({
  input_usd_per_million: input,
  output_usd_per_million: input * 5,
  cache_read_usd_per_million: input / 10,
  cache_write_usd_per_million: input * 1.25,
});
const PRICES = { large: pricesFrom(3), small: pricesFrom(1) };

export interface Trial {
  api: Api;
  jobs: number;
  workers: number;
  /** Added to the template. */
  fields?: object;
  inputTokensPerMinute?: number;
  /** The entry point of another build. */
  main?: string;
  signal: AbortSignal;
}

/** All but `report` come from the simulator's ledger. */
export interface Figures extends Totals {
  usd: number;
  /** What the same calls would cost with no cache. */
  uncachedUsd: number;
  /** The calls that did not read the guide from the cache. */
  guideMisses: number;
  report: Report;
}

/** Runs the migration on a new daemon and a new simulator, whose cache is empty. */
export function runTrial({ api, jobs, workers, fields, inputTokensPerMinute, main, signal }: Trial): Promise<Figures> {
  const models = MODELS[api];
  const provider = { api, models: { [models.large]: PRICES.large, [models.small]: PRICES.small } };
  const options = {
    script: scriptOf(models),
    firstTokenMs: () => FIRST_TOKEN_MS,
    limits: { input_tokens: inputTokensPerMinute, burstSeconds: BURST_SECONDS },
  };
  return withRepo(filesOf(jobs), ({ path }) =>
    withSimulator(options, (simulator) =>
      withRig(simulator, { workers, maxConcurrent: AT_ONCE, provider, main, signal }, async (rig) => {
        const batch = { repo: path, for_each: { ...TEMPLATE, model: models.large, ...fields } };
        const { id } = requireSuccess(await rig.run(batch));
        const served = simulator.calls.filter(({ outcome }) => outcome === 'served');
        return {
          ...simulator.ledger(),
          usd: costOf(served, models),
          uncachedUsd: costOf(served, models, withoutCache),
          guideMisses: served.filter(({ tokens }) => tokens.cache_read_tokens < GUIDE.length / 4).length,
          report: await rig.client<Report>('GET', `/v1/batches/${id}/report`),
        };
      }),
    ),
  );
}

const withoutCache = (tokens: Tokens): Tokens => ({
  ...tokens,
  input_tokens: promptTokens(tokens),
  cache_read_tokens: 0,
  cache_write_tokens: 0,
});

/** Prices the ledger without the gate's code, so that it checks the report. */
function costOf(calls: CallRecord[], { small }: Models, adjust = (tokens: Tokens) => tokens): number {
  const microUsd = calls.map((call) => {
    const [tokens, prices] = [adjust(call.tokens), PRICES[call.model === small ? 'small' : 'large']];
    return (
      tokens.input_tokens * prices.input_usd_per_million +
      tokens.cache_read_tokens * prices.cache_read_usd_per_million +
      tokens.cache_write_tokens * prices.cache_write_usd_per_million +
      tokens.output_tokens * prices.output_usd_per_million
    );
  });
  return microUsd.reduce((sum, cost) => sum + cost, 0) / 1e6;
}
