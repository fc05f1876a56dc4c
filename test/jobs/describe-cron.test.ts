import { expect, test } from 'vitest';
import { describeCron } from '../../src/jobs/describe-cron.ts';

test.each([
  ['0 3 * * *', 'At 03:00, every day'],
  ['30 15,3 * * MON-FRI', 'At 03:30 and 15:30, on Monday to Friday'],
  ['15 0 3 * * 0,6', 'At 03:00:15, on Saturday and Sunday'],
  ['0 22 * * 7', 'At 22:00, on Sunday'],
  ['* * * * * *', 'Every second, every day'],
  ['*/15 * * * *', 'Every 15 minutes, every day'],
  ['*/15 9-17 * * 1,3', 'Every 15 minutes from 09:00 to 17:45, on Monday and Wednesday'],
  ['5 */2 ? * *', 'Every 2 hours from 00:05 to 22:05, every day'],
  // The last gap of each hour is 4 minutes, so "every 7 minutes" would be false.
  ['*/7 * * * *', '216 times from 00:00 to 23:56, every day'],
  ['0 3 1 1 *', 'At 03:00, on day 1 of the month, in January'],
  [
    '0 3 1-5,15,L 3-5,12 *',
    'At 03:00, on days 1 to 5 and 15 and the last day of the month, in March to May and December',
  ],
  ['0 3 13 * 5', 'At 03:00, on day 13 of the month and on Friday'],
  ['0 3 * * 5L', 'At 03:00, on the last Friday of the month'],
  ['0 3 * * 1#2', 'At 03:00, on the second Monday of the month'],
])('%s is "%s"', (cron, words) => expect(describeCron(cron)).toBe(words));
