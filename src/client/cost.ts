import type { Cost } from '../jobs/usage.ts';
import { dollars } from './format.ts';

/** Formats a total, as `at least $1.20` if only some of its calls have a price, and as `unknown` if none has. */
export function formatCost({ cost_usd, known_cost_usd }: Cost, unknown = 'cost unknown'): string {
  if (cost_usd !== null) return dollars(cost_usd);
  return known_cost_usd === undefined ? unknown : `at least ${dollars(known_cost_usd)}`;
}
