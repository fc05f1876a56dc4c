import fc from 'fast-check';
import { expect, test } from 'vitest';
import { BUILT_IN_SETTINGS } from '../../src/jobs/fields/settings.ts';
import { newId } from '../../src/jobs/ids.ts';
import { orderJobs } from '../../src/jobs/order.ts';
import { planJobSteps } from '../../src/planning/update/job-steps.ts';
import { matchJobs } from '../../src/planning/update/match-jobs.ts';
import { createSubmissions } from '../../src/store/jobs/submissions.ts';
import { createScripts } from '../../src/store/scripts.ts';
import { BRANCH, openFleet, ROUTE } from './fleet.ts';

const SPEC = { ...BUILT_IN_SETTINGS, ...BRANCH, ...ROUTE, prompt: 'Work', agent: 'a', priority: 0 };
const ofState = (jobs, ...states) => jobs.filter(({ state }) => states.includes(state));

/** Plans an update. The function that it returns commits it and applies none of it, like an API that then dies. */
async function planUpdate({ store, client }, id, jobs, spec = {}) {
  const current = await store.batches.members(id);
  const members = await current.jobs();
  const specs = jobs.map((job) => ({ ...SPEC, ...job }));
  const planned = { newJobs: specs.map((one) => ({ id: newId('job'), spec: one })), order: orderJobs(specs).order };
  const { steps } = await planJobSteps(planned, matchJobs(specs, members), members);
  const followUp = ({ add = [], remove = [] }) => Promise.all([store.queue.add(add), store.queue.remove(remove)]);
  const context = { redis: client, run: createScripts(client), followUp };
  const submissions = createSubmissions(context, store.jobs, { ...store.batches, processPending: async () => {} });
  return () => submissions.update(id, current, { spec, limits: {}, routes: [], steps, size: jobs.length, kept: 0 });
}

test('an update whose API died is finished by another process, and no job starts before that', async () => {
  const fleet = await openFleet();
  const jobs = (prompt) => Array.from({ length: 300 }, (_, i) => ({ key: `j${i}`, prompt }));
  const id = await fleet.batch(jobs('Old'));
  const [first] = await fleet.dispatched();
  await (await planUpdate(fleet, id, jobs('New')))();

  expect(await fleet.start(first)).toBe(false);
  await fleet.store.batches.processPending(id, 0);
  expect((await fleet.store.batches.get(id)).last_update).toMatchObject({ in_progress: true, changed: 250 });
  expect(await fleet.dispatched()).toEqual([]);

  for (const pending of await fleet.store.batches.pending()) await fleet.store.batches.processPending(pending);
  expect(new Set((await fleet.jobs()).map(({ prompt }) => prompt))).toEqual(new Set(['New']));
  expect(await fleet.start(first)).toBe(true);
});

const KEYS = ['a', 'b', 'c', 'd', 'e', 'f'];
const jobFields = fc.record({
  prompt: fc.constantFrom('One', 'Two'),
  model: fc.constantFrom('m', 'n'),
  scope: fc.subarray(['x', 'y', 'z'], { maxLength: 2 }),
  locks: fc.subarray(['db', 'port'], { maxLength: 1 }),
  stage: fc.constantFrom(0, 0, 1, 2),
  priority: fc.constantFrom(0, 0, 1),
  needs: fc.array(fc.nat(), { maxLength: 2 }),
});
/** Any of the keys in any order, each of which may depend on those before it. */
const request = fc
  .tuple(fc.shuffledSubarray(KEYS, { minLength: 3 }), fc.array(jobFields, { minLength: 6, maxLength: 6 }))
  .map(([keys, fieldSets]) => {
    const jobs = [];
    for (const [i, key] of keys.entries()) {
      const { needs, ...fields } = fieldSets[i];
      const allowed = jobs.filter(({ stage }) => stage <= fields.stage);
      jobs.push({ ...fields, key, depends_on: needs.flatMap((n) => allowed[n % allowed.length]?.key ?? []) });
    }
    return jobs.reverse();
  });

const ACTIONS = {
  start: async (fleet, _, pick) => pick(await fleet.dispatched(), fleet.start),
  succeed: (fleet, jobs, pick) => pick(ofState(jobs, 'running'), fleet.succeed),
  fail: (fleet, jobs, pick) => pick(ofState(jobs, 'running'), (job) => fleet.fail(job, 'timeout')),
  die: (fleet, jobs, pick) => pick(ofState(jobs, 'running'), (job) => fleet.fail(job, 'blocked')),
  retry: (fleet, jobs, pick) => pick(ofState(jobs, 'dead'), fleet.retry),
};
const actions = fc.array(fc.tuple(fc.constantFrom('start', 'start', ...Object.keys(ACTIONS)), fc.nat()), {
  maxLength: 4,
});
/** Jobs start and end before an update is planned, before it is committed, and before it is applied. */
const round = fc.record({
  jobs: request,
  canary: fc.constantFrom(undefined, 1, 2),
  phases: fc.tuple(actions, actions, actions),
});

const overlap = (a, b) => a.some((name) => b.includes(name));

test('no mix of updates and attempts deadlocks, breaks the order, redoes a job or leaves a key behind', async () => {
  const fleet = await openFleet();
  const { batches, maintenance } = fleet.store;

  const property = fc.asyncProperty(request, fc.array(round, { minLength: 2, maxLength: 3 }), async (first, rounds) => {
    await fleet.reset();
    const id = await fleet.batch(first);
    let jobs = await fleet.jobs();
    async function check() {
      const before = jobs;
      jobs = await fleet.jobs();
      expect(jobs).toEqual(expect.arrayContaining(ofState(before, 'succeeded')));
      const running = ofState(jobs, 'running');
      for (const job of running) {
        const collides = (other) =>
          other !== job && (overlap(job.scope, other.scope) || overlap(job.locks, other.locks));
        expect(running.filter(collides), 'jobs that collide').toEqual([]);
        if (before.find((old) => old.id === job.id).started_at) continue;
        const unfinished = ofState(jobs, 'queued', 'running', 'dead');
        // A started job that is no longer listed may have moved to the stage of one of its dependencies.
        const keepsStage = ({ started_at, depends_on }) => !started_at || depends_on.length === 0;
        const needed = unfinished.filter(
          (other) => job.depends_on.includes(other.key) || (other.stage < job.stage && keepsStage(other)),
        );
        expect(
          needed.map(({ key }) => key),
          `what ${job.key} should have waited for`,
        ).toEqual([]);
      }
    }
    async function act(script) {
      for (const [name, n] of script) {
        await ACTIONS[name](fleet, jobs, (list, use) => list.length > 0 && use(list[n % list.length]));
        await check();
      }
    }

    for (const { jobs: next, canary, phases } of rounds) {
      await act(phases[0]);
      const commit = await planUpdate(fleet, id, next, { canary });
      await act(phases[1]);
      await commit();
      await act(phases[2]);
      await batches.processPending(id);
      await check();
    }

    await fleet.drain(check, { resume: true });
    for (const dead of ofState(jobs, 'dead')) await fleet.retry(dead);
    await fleet.drain(check, { resume: true });
    expect(
      ofState(jobs, 'queued', 'running', 'dead').map(({ key }) => key),
      'unfinished jobs',
    ).toEqual([]);
    expect((await batches.get(id)).state).toBe('succeeded');
    await maintenance.expire(-1000);
    expect(await fleet.leftovers()).toEqual([]);
  });
  await fc.assert(property, { seed: 1, numRuns: 20, endOnFailure: true });
});
