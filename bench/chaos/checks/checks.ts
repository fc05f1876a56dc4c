import type { Evidence } from '../evidence.ts';
import { checkBilling, checkBudgets, checkPaidOnce } from './billing.ts';
import { checkJobCaps, checkRateLimits, checkScopesAndOrder } from './caps.ts';
import type { Check, Finding } from './finding.ts';
import { checkCrashes, checkKeySecrecy, checkLeaks } from './leaks.ts';
import { checkFailedAttempts, checkNoJobLost, checkStatus } from './states.ts';
import { checkFilesMatchConversation, checkLandedOnce, checkRepositoryUntouched } from './work.ts';

const CHECKS: Record<string, Check> = {
  'No job is lost': checkNoJobLost,
  'A turn is paid once': checkPaidOnce,
  'The bill is right': checkBilling,
  'Files match the conversation': checkFilesMatchConversation,
  'Waiting is not failing': checkFailedAttempts,
  'Job caps hold': checkJobCaps,
  'Rate limits hold': checkRateLimits,
  'Budgets hold': checkBudgets,
  'Scopes and order hold': checkScopesAndOrder,
  'Work lands once': checkLandedOnce,
  'The rest is untouched': checkRepositoryUntouched,
  'Status is true': checkStatus,
  'The key stays secret': checkKeySecrecy,
  'Nothing leaks': checkLeaks,
  'Nothing crashes': checkCrashes,
};

export const runChecks = (evidence: Evidence): Record<string, Finding> =>
  Object.fromEntries(Object.entries(CHECKS).map(([name, check]) => [name, check(evidence)]));
