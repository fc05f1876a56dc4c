import { expect, test } from 'vitest';
import { runChecks } from '../../bench/chaos/checks/checks.ts';
import { CAPS } from '../../bench/chaos/workload.ts';
import { call, cleanRun, event } from './evidence.ts';

const failedChecks = (evidence) =>
  Object.entries(runChecks(evidence)).flatMap(([name, { violations }]) => (violations.length > 0 ? name : []));

const times = (count, make) => Array.from({ length: count }, (_, i) => make(i));
const failing =
  (reason, message = '') =>
  ({ events }) =>
    events.push(event('retrying', 'first', 30_000, { reason, message }));

/** For each check, mutations of a clean run that must make it fail. */
const MUTATIONS = {
  'No job is lost': {
    'a job is missing': ({ jobs }) => jobs.pop(),
    'a job is stuck': ({ jobs }) => (jobs[0].state = 'queued'),
    'a batch was accepted twice': ({ batches }) => batches.push({ ...batches[0], id: 'duplicate' }),
    'a child was started twice': ({ jobs }) => jobs.push({ ...jobs[0], id: 'duplicate', parent_id: 'dependent' }),
    'nobody cancelled a cancelled job': ({ cancels }) => cancels.pop(),
    'a job succeeded though it was cancelled': ({ cancels }) => cancels.push({ jobId: 'first', isGranted: true }),
    'a job that its budget stopped succeeded': ({ jobs }) => (jobs[2].state = 'succeeded'),
  },
  'A turn is paid once': {
    'there was no fault': ({ faults }) => faults.pop(),
    'the fault hit another worker': ({ faults }) => (faults[0].target = 'worker-3'),
    'the reply arrived long before the fault': ({ faults }) => Object.assign(faults[0], { from: 15_000, to: 15_010 }),
    'the worker only froze for a moment': ({ faults }) => (faults[0].kind = 'freeze a worker'),
    'it was paid a third time': ({ calls }) => calls.push(call('b0-first', 1, 30_000)),
  },
  'The bill is right': {
    'a lost call is not reported as unconfirmed': ({ jobs }) => (jobs[0].unconfirmed.tokens = 0),
    'a call is billed twice': ({ jobs }) => (jobs[2].usage.input_tokens *= 2),
    'the price is wrong': ({ jobs }) => (jobs[2].usage.cost_usd /= 2),
    'a batch reports too much': ({ batches }) => (batches[0].usage.cost_usd = 1),
  },
  'Files match the conversation': {
    'a turn’s files were lost': ({ calls }) => (calls[3].found = []),
    'a command ran twice': ({ calls }) => (calls[3].found = ['b0-first@1000', 'b0-first@1000']),
    'a history was broken': ({ calls }) => (calls[1].outcome = 'rejected'),
  },
  'Waiting is not failing': {
    'a wait timed out': failing('timeout'),
    'a provider that never broke is blamed': failing('provider_error'),
    'one crash is reported as a crash loop': failing('crash_loop'),
    'a disk that was never filled is blamed': failing('setup_failed', 'No space left on device'),
    'an attempt was spent without a failure': ({ jobs }) => (jobs[0].failed_attempts = 1),
  },
  'Job caps hold': {
    'a batch exceeded its cap': ({ batches }) => (batches[0].max_concurrent = 1),
    'the fleet exceeded its cap': ({ jobs, events }) => {
      jobs.push(...times(CAPS.running + 1, (i) => ({ ...jobs[1], id: `more${i}`, batch_id: null })));
      events.push(...times(CAPS.running + 1, (i) => event('started', `more${i}`)));
    },
  },
  'Rate limits hold': {
    'too many calls are in flight': ({ calls }) =>
      calls.push(...times(CAPS.inFlight + 1, (i) => call('other', i, 40_000))),
    'calls come too fast': ({ calls }) =>
      calls.push(...times(100, (i) => call('other', i, 40_000 + 50 * i, { endedAt: 40_001 + 50 * i }))),
  },
  'Budgets hold': {
    'a job spent too much': ({ jobs }) => (jobs[2].budget_tokens = 1099),
    'a lost call took a batch past its budget': ({ batches }) => (batches[0].budget_usd = 0.015),
    'a child spent too much of its parent’s': ({ jobs }) => (jobs[0].parent_id = 'spender'),
  },
  'Scopes and order hold': {
    'two jobs wrote one file at once': ({ jobs }) => (jobs[2].scope = ['notes.txt']),
    'two jobs held one lock': ({ jobs }) => (jobs[0].locks = jobs[2].locks = ['database']),
    'a job did not wait for another': ({ jobs }) => (jobs[2].depends_on = ['first']),
  },
  'Work lands once': {
    'it did not land': ({ commits }) => commits.result.pop(),
    'it landed twice': ({ commits }) => commits.result.push({ ...commits.result[0], id: 'c2' }),
    'a cancelled job landed': ({ commits }) => commits.result.push({ ...commits.result[0], jobId: 'dependent' }),
    'the result names another commit': ({ commits }) => (commits.result[0].id = 'c2'),
    'a stale worker’s files landed': ({ commits }) => (commits.result[0].added = ['b0-first@999']),
    'another job’s work was dropped': ({ commits }) => commits.result[0].removed.push('b0-other@1'),
    'it left its scope': ({ commits }) => commits.result[0].files.push('README.md'),
  },
  'The rest is untouched': { 'a branch has moved': ({ untouched }) => (untouched.after = 'main b') },
  'Status is true': {
    'a job waited without a cause': ({ waits }) => (waits[0].waiting_on = null),
    'a turn was saved twice': ({ jobs }) => (jobs[0].turns = 3),
    'a job succeeded twice': ({ events }) => events.push(event('succeeded', 'first')),
    'a cancellation was refused without a reason': ({ cancels }) =>
      cancels.push({ jobId: 'spender', isGranted: false }),
    'a batch miscounts': ({ batches }) => (batches[0].counts.cancelled = 0),
    'a batch with a dead job succeeded': ({ batches }) => (batches[0].state = 'succeeded'),
  },
  'The key stays secret': { 'it is in a log': ({ searches }) => (searches[0].isFound = true) },
  'Nothing leaks': { 'a lock is left': ({ leftovers }) => leftovers.holds.push('sluice:locks') },
  'Nothing crashes': { 'a worker ended': ({ crashes }) => crashes.push('worker-1 exited unexpectedly') },
};

test('a clean run passes, and every check has a way to fail', () => {
  expect(failedChecks(cleanRun())).toEqual([]);
  expect(Object.keys(MUTATIONS)).toEqual(Object.keys(runChecks(cleanRun())));
});

const cases = Object.entries(MUTATIONS).flatMap(([check, ways]) => Object.entries(ways).map((way) => [check, ...way]));

test.each(cases)('"%s" fails if %s', (check, _how, mutate) => {
  const evidence = cleanRun();
  mutate(evidence);
  expect(failedChecks(evidence)).toContain(check);
});
