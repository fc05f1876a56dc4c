import fc from 'fast-check';
import { expect, test } from 'vitest';
import { openFleet } from './fleet.ts';

const FILES = ['src/a.ts', 'src/b.ts', 'src/api/c.md', 'docs/d.md'];
/**
 * Lists the files that each scope entry covers. They are written out, so that the test does not rely on the code under
 * test.
 */
const ENTRIES = {
  '.': FILES,
  src: FILES.slice(0, 3),
  'src/a.ts': ['src/a.ts'],
  'src/*.ts': ['src/a.ts', 'src/b.ts'],
  'src/api': ['src/api/c.md'],
  '**/*.md': ['src/api/c.md', 'docs/d.md'],
  docs: ['docs/d.md'],
};

const entries = fc.subarray(Object.keys(ENTRIES), { maxLength: 2 });
const sometimes = (arbitrary, freq = 2) => fc.option(arbitrary, { nil: undefined, freq });
const jobFields = fc.record({
  scope: sometimes(fc.record({ write: entries, read: entries }), 5),
  locks: sometimes(fc.subarray(['db', 'port'])),
  stage: fc.constantFrom(0, 0, 0, 1, 1, 2),
  priority: fc.constantFrom(0, 0, 1),
  needs: fc.array(fc.nat(), { maxLength: 2 }),
});
const batch = fc.record({
  fieldSets: fc.array(jobFields, { minLength: 2, maxLength: 7 }),
  max_concurrent: sometimes(fc.integer({ min: 1, max: 3 })),
  canary: sometimes(fc.integer({ min: 1, max: 3 })),
});

const ofState = (jobs, ...states) => jobs.filter(({ state }) => states.includes(state));

/** Each action gets the fleet, its jobs, a function that picks from a list, and a job that it may submit. */
const ACTIONS = {
  start: async (fleet, _, pick) => pick(await fleet.dispatched(), fleet.start),
  succeed: (fleet, jobs, pick) => pick(ofState(jobs, 'running'), fleet.succeed),
  fail: (fleet, jobs, pick) => pick(ofState(jobs, 'running'), (job) => fleet.fail(job, 'timeout')),
  die: (fleet, jobs, pick) => pick(ofState(jobs, 'running'), (job) => fleet.fail(job, 'blocked')),
  crash: (fleet, jobs, pick) => pick(ofState(jobs, 'running'), fleet.crash),
  retry: (fleet, jobs, pick) => pick(ofState(jobs, 'dead'), fleet.retry),
  skip: (fleet, jobs, pick) => pick(ofState(jobs, 'dead', 'queued'), ({ id }) => fleet.store.jobs.skip(id)),
  cancel: (fleet, jobs, pick) => pick(jobs, ({ id }) => fleet.store.jobs.cancel(id)),
  pause: (fleet, _, pick) => pick(fleet.batches, (id) => fleet.store.batches.update(id, { paused: true })),
  resume: (fleet, _, pick) => pick(fleet.batches, (id) => fleet.store.batches.update(id, { paused: false })),
  cancelBatch: (fleet, _, pick) => pick(fleet.batches, (id) => fleet.store.batches.cancel(id)),
  lone: (fleet, _, __, { scope, locks }) => fleet.lone({ scope, locks }),
  add: (fleet, jobs, pick, more) =>
    pick(fleet.batches, (id) => {
      const members = jobs.filter(({ batch_id }) => batch_id === id);
      return fleet.add(id, [jobOf(more, members)]);
    }),
};
const WEIGHTS = { start: 30, succeed: 8, die: 8, retry: 6, fail: 3, crash: 3, add: 3, resume: 3, lone: 2, skip: 2 };
const action = fc.oneof(
  ...Object.keys(ACTIONS).map((name) => ({ arbitrary: fc.constant(name), weight: WEIGHTS[name] ?? 1 })),
);

function jobOf({ needs, ...fields }, earlier) {
  const allowed = earlier.filter(({ stage }) => stage <= fields.stage);
  const depends_on = allowed.length > 0 ? needs.map((n) => allowed[n % allowed.length].key) : [];
  return { ...fields, key: `k${earlier.length}`, depends_on };
}

/** Reverses the jobs, so that their dependencies run against their order of submission. */
function jobsOf(fieldSets) {
  const jobs = [];
  for (const one of fieldSets) jobs.push(jobOf(one, jobs));
  return jobs.reverse();
}

const filesOf = (list = []) => list.flatMap((entry) => ENTRIES[entry]);
const conflicts = (a, b) =>
  filesOf(a.scope?.write).some((file) => [...filesOf(b.scope?.write), ...filesOf(b.scope?.read)].includes(file)) ||
  (a.locks ?? []).some((lock) => b.locks?.includes(lock));

async function expectOrder(fleet, jobs, firstIds) {
  const running = ofState(jobs, 'running');
  for (const job of running) {
    expect(
      running.filter((other) => other !== job && conflicts(job, other)),
      'jobs that collide',
    ).toEqual([]);
    // A job that is added to a lower stage does not stop a stage that has already started.
    const isNeeded = ({ id, key, stage }) =>
      job.depends_on?.includes(key) || (firstIds.has(id) && firstIds.has(job.id) && stage < job.stage);
    const needed = jobs.filter((other) => other.batch_id === job.batch_id && isNeeded(other));
    expect(ofState(needed, 'queued', 'running', 'dead', 'cancelled'), 'unmet needs').toEqual([]);
  }
  for (const id of fleet.batches) {
    const { counts, waiting, max_concurrent = Infinity } = await fleet.store.batches.get(id);
    expect(counts.running).toBeLessThanOrEqual(max_concurrent);
    expect(Object.values(waiting).reduce((sum, count) => sum + count, 0)).toBe(counts.queued);
  }
}

/**
 * Returns whether a job waits, directly or not, for a dead job. Only such a job may stay queued when nothing can run.
 */
const waitsForDeadJob = (jobs, job) =>
  ['dependency', 'stage'].includes(job.waiting_on) &&
  jobs.some((other) => job.blocked_by.includes(other.id) && (other.state === 'dead' || waitsForDeadJob(jobs, other)));

test('no mix of orderings and failures deadlocks, runs jobs that collide, or leaves a key behind', async () => {
  const fleet = await openFleet();
  const steps = fc.array(fc.tuple(action, fc.nat(), jobFields), { minLength: 25, maxLength: 50 });

  const property = fc.asyncProperty(batch, batch, steps, async (first, second, script) => {
    await fleet.reset();
    for (const { fieldSets, ...spec } of [first, second]) await fleet.batch(jobsOf(fieldSets), spec);
    let jobs = await fleet.jobs();
    const firstIds = new Set(jobs.map(({ id }) => id));
    const check = async () => expectOrder(fleet, (jobs = await fleet.jobs()), firstIds);

    for (const [name, n, more] of script) {
      await ACTIONS[name](fleet, jobs, (list, act) => list.length > 0 && act(list[n % list.length]), more);
      await check();
    }

    await fleet.drain(check, { resume: true });
    expect(
      ofState(jobs, 'queued').filter((job) => !waitsForDeadJob(jobs, job)),
      'stuck jobs',
    ).toEqual([]);
    for (const dead of ofState(jobs, 'dead')) await fleet.retry(dead);
    await fleet.drain(check, { resume: true });
    expect(ofState(jobs, 'queued', 'running', 'dead'), 'unfinished jobs').toEqual([]);

    await fleet.store.maintenance.expire(-1000);
    expect(await fleet.leftovers()).toEqual([]);
  });
  await fc.assert(property, { seed: 4, numRuns: 50, endOnFailure: true });
});
