import { sumBy } from '../jobs/collections.ts';
import type { Usage } from '../jobs/job.ts';
import { promptTokens, type Tokens, toCost, totalTokens } from '../jobs/usage.ts';
import { numbersFor, SPEND_FIELDS, type Spend } from '../store/views/report.ts';

/** Returns null if `whole` is zero. */
export const share = (part: number, whole: number): number | null => (whole > 0 ? part / whole : null);

export const totalOf = (spends: Spend[]): Spend =>
  numbersFor(SPEND_FIELDS, (field) => sumBy(spends, (spend) => spend[field]));

export const usageOf = ({ nano_usd, unpriced_calls, ...tokens }: Spend): Usage => ({
  ...tokens,
  ...toCost(nano_usd, unpriced_calls > 0),
});

export const cacheHitRate = (tokens: Tokens): number | null => share(tokens.cache_read_tokens, promptTokens(tokens));

/** Sorts by cost, and then by tokens, which orders the jobs whose prices are unknown. */
export const costliestFirst = ({ spend: a }: { spend: Spend }, { spend: b }: { spend: Spend }): number =>
  b.nano_usd - a.nano_usd || totalTokens(b) - totalTokens(a);
