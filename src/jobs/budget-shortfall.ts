// A job's error keeps only text, so the figures of a refused call are written into its message and read back from it.

/** A budget that could not pay for a call. The amounts are in `unit`. */
export interface BudgetShortfall {
  account: string;
  unit: 'usd' | 'tokens';
  limit: number;
  spent: number;
  /** The most that the refused call could have taken. */
  nextCall: number;
}

/** Stored errors have this sentence, so `findShortfall` must still read it if the wording changes. */
export function describeShortfall({ account, unit, limit, spent, nextCall }: BudgetShortfall): string {
  const amount = (value: number): string => (unit === 'tokens' ? `${value} tokens` : `$${Number(value.toFixed(6))}`);
  return `The ${account}'s budget is ${amount(limit)}, with ${amount(spent)} spent, and the next call could take ${amount(nextCall)}.`;
}

const AMOUNT = String.raw`\$?(\d+(?:\.\d+)?)(?: tokens)?`;
const SENTENCE = new RegExp(
  `The (\\w+)'s budget is ${AMOUNT}, with ${AMOUNT} spent, and the next call could take ${AMOUNT}`,
);

export function findShortfall(message: string): BudgetShortfall | undefined {
  const [sentence, account, limit, spent, nextCall] = SENTENCE.exec(message) ?? [];
  if (!sentence || !account) return undefined;
  const unit = sentence.includes('$') ? 'usd' : 'tokens';
  return { account, unit, limit: Number(limit), spent: Number(spent), nextCall: Number(nextCall) };
}
