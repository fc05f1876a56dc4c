import type { Effort } from '../../jobs/fields/settings.ts';
import type { Json } from '../json.ts';
import type { Target } from '../types.ts';

/** Maps an effort to request fields for some models. The first row whose `host` or `model` matches decides. */
interface EffortRow {
  host?: RegExp;
  model?: RegExp;
  fields(effort: Effort, cap: number): Json;
}

const mapping =
  (rows: EffortRow[], otherwise: EffortRow['fields']) =>
  (effort: Effort, { hostname, model }: Target, cap: number): Json =>
    (rows.find((row) => row.host?.test(hostname) || row.model?.test(model))?.fields ?? otherwise)(effort, cap);

const atLeastLow = (effort: Effort): Effort => (effort === 'none' || effort === 'minimal' ? 'low' : effort);

const NO_THINKING = { thinking: { type: 'disabled' } };
export const MIN_THINKING_TOKENS = 1024;
/** The share of the output cap that a model with a thinking budget may think for. The rest is for its answer. */
const THINKING_SHARES = { minimal: 0, low: 0.2, medium: 0.5, high: 0.7, xhigh: 0.8, max: 0.9 };

function thinkingBudget(effort: Effort, cap: number): Json {
  if (effort === 'none' || cap <= MIN_THINKING_TOKENS) return NO_THINKING;
  const budget_tokens = Math.max(MIN_THINKING_TOKENS, Math.floor(cap * THINKING_SHARES[effort]));
  return { thinking: { type: 'enabled', budget_tokens } };
}

const outputConfig = (effort: Effort): Json => ({ output_config: { effort: atLeastLow(effort) } });

const adaptiveThinking = (effort: Effort): Json =>
  effort === 'none' ? NO_THINKING : { thinking: { type: 'adaptive' }, ...outputConfig(effort) };

export const anthropicEffort = mapping(
  [
    { model: /claude-3-7|claude-[a-z]+-4([-.][0-5])?(?![-.]?\d\b)/, fields: thinkingBudget },
    { model: /claude-[a-z]+-4[-.]6/, fields: (effort) => adaptiveThinking(effort === 'xhigh' ? 'high' : effort) },
    { model: /claude-[a-z]+-4[-.][78]/, fields: adaptiveThinking },
    {
      model: /claude-sonnet-5[-.]5/,
      fields: (effort) => ({
        ...outputConfig(effort),
        ...(effort === 'none' && { thinking: { type: 'between_tools' } }),
      }),
    },
    // These always think.
    { model: /claude-(fable|mythos|opus-5[-.]5|[a-z]+-(5[-.][6-9]\b|[6-9]))/, fields: outputConfig },
  ],
  (effort) => (effort === 'none' ? NO_THINKING : outputConfig(effort)),
);

const GPT_THAT_ALWAYS_REASONS = /gpt-6(-astra|\.[2-9])/;
const DEEPSEEK = { host: /^api\.deepseek\.com$/, model: /^deepseek-(flash|v4)/ };

export const responsesEffort = mapping(
  [
    { model: GPT_THAT_ALWAYS_REASONS, fields: (effort) => ({ reasoning: { effort: atLeastLow(effort) } }) },
    { ...DEEPSEEK, fields: (effort) => ({ reasoning: { effort: effort === 'minimal' ? 'low' : effort } }) },
  ],
  (effort) => ({ reasoning: { effort } }),
);

export const chatEffort = mapping(
  [
    { host: /(^|\.)openrouter\.ai$/, fields: (effort) => ({ reasoning: { effort } }) },
    { model: GPT_THAT_ALWAYS_REASONS, fields: (effort) => ({ reasoning_effort: atLeastLow(effort) }) },
    { ...DEEPSEEK, fields: (effort) => (effort === 'none' ? NO_THINKING : { reasoning_effort: atLeastLow(effort) }) },
  ],
  (effort) => ({ reasoning_effort: effort }),
);
