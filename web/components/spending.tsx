import { formatCost } from '../../src/client/cost.ts';
import { knownUsd } from '../../src/jobs/usage.ts';
import type { Batch, Usage } from '../api/types.ts';
import { compact, dollars, tokensOf } from '../lib/format.ts';
import { Stat } from '../ui/card.tsx';
import { BudgetMeter } from '../ui/meter.tsx';

interface Props {
  usage: Usage;
  unconfirmed: Batch['unconfirmed'];
  budget_usd?: number | null;
  budget_tokens?: number | null;
  /** A suffix for each label, such as "today". */
  period?: string;
}

/** Money and tokens, each against its budget. Budgets also count what cut-off calls may have cost. */
export function Spending({ usage, unconfirmed, budget_usd = null, budget_tokens = null, period = '' }: Props) {
  const [unconfirmedUsd, tokens] = [unconfirmed.cost_usd ?? 0, tokensOf(usage)];
  return (
    <>
      <Stat
        name={`Spent ${period}`.trim()}
        value={formatCost(usage, 'unknown')}
        unit={budget_usd !== null && `of ${dollars(budget_usd)}`}
      >
        {budget_usd === null ? (
          unconfirmedUsd === 0 && 'No budget'
        ) : (
          <BudgetMeter spent={knownUsd(usage) + unconfirmedUsd} budget={budget_usd} />
        )}
        {unconfirmedUsd > 0 && <p>Up to {dollars(unconfirmedUsd)} more, for calls that were cut off</p>}
      </Stat>
      <Stat
        name={`Tokens ${period}`.trim()}
        value={compact(tokens)}
        unit={budget_tokens !== null && `of ${compact(budget_tokens)}`}
      >
        {budget_tokens !== null && <BudgetMeter spent={tokens + unconfirmed.tokens} budget={budget_tokens} />}
        <p>Plus {compact(usage.cache_read_tokens)} cached</p>
      </Stat>
    </>
  );
}
