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
  /** Set for a job in a batch, which may spend from the batch's budget. */
  batch_id?: string | null;
  /** A suffix for each label, such as "today". */
  period?: string;
}

/** Money and tokens, each against its budget. Budgets also count what cut-off calls may have cost. */
export function Spending({
  usage,
  unconfirmed,
  budget_usd = null,
  budget_tokens = null,
  batch_id,
  period = '',
}: Props) {
  const [unconfirmedUsd, tokens] = [unconfirmed.cost_usd ?? 0, tokensOf(usage)];
  return (
    <>
      <Stat
        name={`Spent ${period}`.trim()}
        value={<Spent {...usage} />}
        unit={budget_usd !== null && `of ${dollars(budget_usd)}`}
      >
        {budget_usd === null ? (
          unconfirmedUsd === 0 && budget_tokens === null && !batch_id && <p>No budget</p>
        ) : (
          <Budget spent={knownUsd(usage) + unconfirmedUsd} budget={budget_usd} />
        )}
        {usage.cost_usd === null && <p>Leaves out calls to models with no price</p>}
        {unconfirmedUsd > 0 && <p>Up to {dollars(unconfirmedUsd)} more, for calls that were cut off</p>}
      </Stat>
      <Stat
        name={`Tokens ${period}`.trim()}
        value={compact(tokens)}
        unit={budget_tokens !== null && `of ${compact(budget_tokens)}`}
      >
        {budget_tokens !== null && <Budget spent={tokens + unconfirmed.tokens} budget={budget_tokens} />}
        <p>Plus {compact(usage.cache_read_tokens)} cached</p>
      </Stat>
    </>
  );
}

function Spent({ cost_usd, known_cost_usd }: Usage) {
  if (cost_usd !== null) return dollars(cost_usd);
  if (known_cost_usd === undefined) return 'unknown';
  return (
    <>
      <span className="small muted">at least </span>
      {dollars(known_cost_usd)}
    </>
  );
}

const Budget = ({ spent, budget }: { spent: number; budget: number }) => (
  <>
    <BudgetMeter spent={spent} budget={budget} />
    {spent > budget && <p>Over the budget: it was lowered, or a call overran it</p>}
  </>
);
