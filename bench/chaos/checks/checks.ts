import type { Evidence } from '../evidence.ts';
import { orderHolds, ratesHold, slotsHold } from './caps.ts';
import type { Check, Finding } from './finding.ts';
import { keyKept, nothingCrashed, nothingLeft } from './leaks.ts';
import { billAgrees, budgetsHold, paidOnce } from './payments.ts';
import { attemptsEarned, nothingLost, statusTrue } from './states.ts';
import { landedOnce, restUntouched, resumedTogether } from './work.ts';

const CHECKS: Record<string, Check> = {
  'No job is lost': nothingLost,
  'A turn is paid once': paidOnce,
  'The bill is right': billAgrees,
  'Files match the conversation': resumedTogether,
  'Waiting is not failing': attemptsEarned,
  'Job caps hold': slotsHold,
  'Rate limits hold': ratesHold,
  'Budgets hold': budgetsHold,
  'Scopes and order hold': orderHolds,
  'Work lands once': landedOnce,
  'The rest is untouched': restUntouched,
  'Status is true': statusTrue,
  'The key stays secret': keyKept,
  'Nothing leaks': nothingLeft,
  'Nothing crashes': nothingCrashed,
};

export const judge = (evidence: Evidence): Record<string, Finding> =>
  Object.fromEntries(Object.entries(CHECKS).map(([name, check]) => [name, check(evidence)]));
