import { expect, test } from 'vitest';
import { describeShortfall, findShortfall } from '../../src/jobs/budget-shortfall.ts';

test.for([
  { account: 'job', unit: 'usd', limit: 5, spent: 4.9, nextCall: 0.000001 },
  { account: 'batch', unit: 'usd', limit: 12_000, spent: 0, nextCall: 3 },
  { account: 'batch', unit: 'tokens', limit: 1, spent: 31, nextCall: 2265 },
])('the figures of a refused call are read back from its error: %o', (shortfall) => {
  expect(findShortfall(`The review failed. ${describeShortfall(shortfall)} Retry it.`)).toEqual(shortfall);
});

test('an error that only mentions a budget has no figures', () => {
  expect(findShortfall("The job's budget is in dollars, and the model has no price.")).toBeUndefined();
});
