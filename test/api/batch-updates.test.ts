import { expect, test } from 'vitest';
import { makeRepo } from '../support/repo.ts';
import { startApiWithFakeWorker } from './fake-worker.ts';

const jobsFor = (keys, prompt = 'Old') => keys.map((key) => ({ key, prompt }));
const namesOf = (changes) => changes.map(({ key }) => key);

async function open(body) {
  const api = await startApiWithFakeWorker();
  const { id } = await api.post('/v1/batches', body);
  const path = `/v1/batches/${id}`;
  const list = async () => (await api.get(`/v1/jobs?batch_id=${id}`)).items;
  const job = async (key) => (await list()).find((one) => one.key === key);
  const put = async (next, query = '') => (await api.request('PUT', path + query, next)).body;
  return {
    ...api,
    id,
    path,
    list,
    job,
    put,
    plan: (next) => put(next, '?dry_run=true'),
    view: () => api.get(path),
    field: async (key, name) => api.redis.client.hget(`sluice:job:${(await job(key)).id}`, name),
    states: async () => Object.fromEntries((await list()).map((one) => [one.key, one.waiting_on ?? one.state])),
    run: async (key, reason) => (reason ? api.kill(await job(key), reason) : api.succeed(await job(key))),
    /** Starts the job's conversation, and ends the attempt with `outcome`. */
    async converse(key, outcome) {
      const attempt = await api.claim(await job(key));
      await attempt.journal.save({ entries: [{ type: 'start', messages: [] }], note: 'Fix the build.' });
      await api.store.attempts.finish(attempt, outcome);
    },
  };
}

test('an update treats each job by its state, says so in its dry run, and can be repeated', async () => {
  const batch = await open({ jobs: jobsFor(['landed', 'running', 'dead', 'same', 'queued', 'gone', 'lost']) });
  await batch.run('landed');
  await batch.claim(await batch.job('running'));
  for (const key of ['dead', 'same', 'lost']) await batch.run(key, 'blocked');
  const next = { jobs: [...jobsFor(['landed', 'running', 'dead', 'queued', 'new'], 'New'), ...jobsFor(['same'])] };

  const before = await batch.list();
  const plan = await batch.plan(next);
  expect(await batch.list()).toEqual(before);
  expect([plan.added, plan.changed, plan.requeued, plan.skipped, plan.kept].map(namesOf)).toEqual([
    ['new'],
    ['queued'],
    ['dead'],
    ['gone'],
    ['landed', 'running', 'lost'],
  ]);
  expect(plan).toMatchObject({ changed: [{ state: 'queued', fields: ['prompt'] }], unchanged: 1, batch_fields: [] });
  expect(plan.warnings).toEqual([expect.stringContaining('Running jobs'), expect.stringContaining('stay dead (1)')]);

  const counts = { added: 1, changed: 1, requeued: 1, skipped: 1, kept: 3, in_progress: false };
  expect(await batch.put(next)).toMatchObject({ last_update: counts, warnings: plan.warnings });
  const after = await batch.list();
  expect(after.map(({ key, state, prompt }) => `${key} ${state} ${prompt}`)).toEqual([
    'landed succeeded Old',
    'running running Old',
    'dead queued New',
    'same dead Old',
    'queued queued New',
    'gone skipped Old',
    'lost dead Old',
    'new queued New',
  ]);

  expect((await batch.put(next)).last_update).toMatchObject({ added: 0, changed: 0, requeued: 0, skipped: 0, kept: 3 });
  expect(await batch.list()).toEqual(after);
});

test('an agent in mid-attempt is told what changed, and one that has failed starts a new conversation', async () => {
  const died = (reason) => ({ kind: 'failed', reason, message: 'No' });
  const waits = (on) => ({ kind: 'wait', wait: { on, forMs: 60_000 } });
  const task = { prompt: 'NEW-TASK', instructions: 'NEW-RULES' };
  const [told, restarted] = [/^Fix the build\..*NEW-RULES.*NEW-TASK/s, /^Fix the build\.\n\nYour task or its settings/];
  // Each job's last outcome, its new fields, and the note and the conversation's start that it must then have.
  const cases = {
    throttled: [waits('quota'), task, told, '0'],
    reassigned: [waits('quota'), { agent: 'explore' }, restarted, '1'],
    failed: [waits('backoff'), task, restarted, '1'],
    dead: [died('blocked'), task, restarted, '1'],
    rechecked: [died('blocked'), { verify: 'true' }, /^Fix the build\.$/, '0'],
    overflowed: [died('context_overflow'), {}, restarted, '1'],
    transformed: [died('blocked'), { transform: 'true' }, /^none$/, '1'],
    unstarted: [undefined, task, /^none$/, null],
  };
  const rows = Object.entries(cases);
  const batch = await open({ jobs: jobsFor(Object.keys(cases)) });
  for (const [key, [outcome]] of rows) if (outcome) await batch.converse(key, outcome);
  await batch.redis.client.hset(`sluice:job:${(await batch.job('dead')).id}`, 'escalations', 1);

  await batch.put({
    jobs: rows.map(([key, [, fields]]) => Object.assign({ key, prompt: 'Old', model: 'other' }, fields)),
  });

  for (const [key, [, , note, conversationAt]] of rows) {
    expect((await batch.field(key, 'note')) ?? 'none', key).toMatch(note);
    expect(await batch.field(key, 'conversation_at'), key).toBe(conversationAt);
  }
  expect(await batch.job('dead')).toMatchObject({ failed_attempts: 0, model: 'other' });
  expect(await batch.field('dead', 'escalations')).toBeNull();
  expect(await batch.redis.client.hkeys('sluice:lanes')).toEqual(['main/other']);
});

test('an update lifts a canary’s pause, and a new canary counts requeued jobs and survives a repeat', async () => {
  const keys = ['a', 'b', 'c', 'd', 'e', 'f'];
  const batch = await open({ canary: 2, jobs: jobsFor(keys) });
  for (const key of ['a', 'b']) await batch.run(key, 'blocked');
  expect(await batch.view()).toMatchObject({ paused: true, estimate: { measured_jobs: 2 } });

  const next = { canary: 3, jobs: jobsFor(keys, 'New') };
  expect((await batch.put(next)).paused).toBe(false);
  await batch.run('a');
  await batch.put(next);
  for (const key of ['b', 'c']) await batch.run(key);
  expect(await batch.view()).toMatchObject({ paused: true, waiting: { paused: 3 } });

  await batch.put({ ...next, canary: 1 });
  await batch.run('d');
  expect(await batch.view()).toMatchObject({ paused: true, waiting: { paused: 2 } });
  await batch.request('PATCH', batch.path, { paused: true });
  expect(await batch.put({ jobs: next.jobs })).toMatchObject({
    paused: true,
    pause_reason: 'It was paused on request.',
  });
});

test('a key that an update skipped comes back, and one that the user skipped does not', async () => {
  const jobs = [...jobsFor(['a', 'mine']), { key: 'b', prompt: 'Old', depends_on: ['a'] }];
  const batch = await open({ jobs });
  await batch.post(`/v1/jobs/${(await batch.job('mine')).id}/skip`);
  await batch.put({ jobs: jobsFor(['mine', 'b']) });
  expect(await batch.states()).toEqual({ a: 'skipped', mine: 'skipped', b: 'slot' });

  expect((await batch.put({ jobs: jobs.map((job) => ({ ...job, prompt: 'New' })) })).last_update.added).toBe(1);
  expect(await batch.states()).toEqual({ a: 'slot', mine: 'skipped', b: 'dependency' });
  await batch.run('a');
  await batch.run('b');
  expect((await batch.view()).state).toBe('succeeded');
});

test('jobs without keys match by prompt or position, and an ambiguous edit is refused', async () => {
  const listing = (...prompts) => ({ jobs: prompts.map((prompt) => ({ prompt })) });
  const batch = await open(listing('A', 'B', 'B'));
  const summary = async () => (await batch.list()).map(({ prompt, state }) => `${prompt} ${state}`);
  await batch.succeed((await batch.list())[0]);

  await batch.put(listing('Z', 'A', 'B'));
  expect(await summary()).toEqual(['A succeeded', 'B queued', 'B skipped', 'Z queued']);
  await batch.put(listing('Z2', 'A2', 'B2'));
  expect(await summary()).toEqual(['A succeeded', 'B2 queued', 'B skipped', 'Z2 queued']);
  expect((await batch.put(listing('A3', 'B3'))).detail).toContain('First give the jobs keys');

  await batch.put({ jobs: [{ key: 'a', prompt: 'A' }] });
  await batch.put({ jobs: [{ key: 'a', prompt: 'A3' }] });
  expect(await batch.states()).toEqual({ a: 'succeeded', null: 'skipped' });
});

test('a batch keeps its base and its target, and an earlier release’s jobs are unchanged', async () => {
  const repo = makeRepo({ 'a.txt': 'a', 'b.txt': 'b' });
  const for_each = { files: '*.txt', prompt: 'Fix {{path}}', scope: ['{{path}}'], setup: 'true' };
  const batch = await open({ repo: repo.path, branch: 'work', for_each });
  const [{ id, base_commit }] = await batch.list();
  repo.commit({ 'c.txt': 'c' });
  const { changes: _, verify_in: __, ...old } = JSON.parse(await batch.field('a.txt', 'spec'));
  await batch.redis.client.hset(`sluice:job:${id}`, 'spec', JSON.stringify(old));

  const same = { unchanged: 2, added: [], changed: [], batch_fields: [] };
  expect(await batch.plan({ repo: repo.path, branch: 'work', for_each })).toMatchObject(same);
  expect(await batch.plan({ for_each })).toMatchObject(same);
  expect((await batch.plan({ for_each: { ...for_each, changes: 'required' } })).changed).toHaveLength(2);
  await batch.put({ for_each, jobs: jobsFor(['new']) });
  expect(await batch.job('new')).toMatchObject({ base_commit, branch: 'work' });

  const other = makeRepo().path;
  for (const [pointer, body] of [
    ['/repo', { repo: other, for_each }],
    ['/base', { base: 'main', for_each }],
    ['/defaults/branch', { defaults: { branch: 'other' }, for_each }],
    ['/for_each/branch', { for_each: { ...for_each, branch: 'other' } }],
    ['/jobs/0/repo', { jobs: [{ key: 'new', prompt: 'Old', repo: other }] }],
  ])
    expect((await batch.put(body)).errors).toEqual([{ pointer, detail: expect.stringContaining('cannot change') }]);
});

test('limits and final_verify follow the request, and a finished batch runs again only if it must', async () => {
  const first = { repo: makeRepo().path, budget_tokens: 100, max_concurrent: 2, jobs: jobsFor(['a']) };
  const batch = await open(first);
  await batch.run('a');
  await batch.request('PATCH', batch.path, { budget_tokens: 500 });
  const { ended_at } = await batch.view();

  const updated = await batch.put({ ...first, max_concurrent: undefined });
  expect(updated).toMatchObject({ state: 'succeeded', ended_at, budget_tokens: 500 });
  expect(updated.max_concurrent).toBeUndefined();
  expect(updated.warnings).toEqual([expect.stringContaining('`max_concurrent` is no longer given')]);
  expect((await batch.put({ ...first, budget_tokens: 200 })).budget_tokens).toBe(200);

  const check = { id: batch.id.replace('batch', 'check') };
  expect(await batch.put({ ...first, final_verify: 'old' })).toMatchObject({ state: 'running', verifying: true });
  const stale = await batch.claim(check);
  await batch.put({ ...first, final_verify: 'new' });
  expect(await batch.store.attempts.finish(stale, { kind: 'done', result: { files: [] } })).toBeUndefined();
  expect((await batch.claim(check)).spec.verify).toBe('new');
  expect(await batch.put(first)).toMatchObject({ state: 'succeeded', verifying: false });
  expect((await batch.put({ ...first, final_verify: 'new' })).verifying).toBe(true);
});

test('simultaneous updates apply one after the other, and an invalid or late one changes nothing', async () => {
  const batch = await open({ jobs: jobsFor(['a', 'b']) });
  await Promise.all(['One', 'Two', 'Three'].map((prompt) => batch.put({ jobs: jobsFor(['a', 'b', 'c'], prompt) })));
  const jobs = await batch.list();
  expect(jobs.map(({ key, prompt }) => [key, prompt])).toEqual(['a', 'b', 'c'].map((key) => [key, jobs[0].prompt]));

  const invalid = { jobs: [...jobsFor(['a'], 'New'), { key: 'b', prompt: 'New', depends_on: ['c'] }] };
  expect((await batch.put(invalid)).errors).toMatchObject([{ pointer: '/jobs/1/depends_on/0' }]);
  expect(await batch.list()).toEqual(jobs);
  await batch.post(`${batch.path}/cancel`);
  expect((await batch.put({ jobs: jobsFor(['a']) })).status).toBe(409);
  expect((await batch.request('PUT', '/v1/batches/batch_none', { jobs: jobsFor(['a']) })).status).toBe(404);
});

test('failures are grouped by cause, and a retry of one cause takes exactly that group', async () => {
  const batch = await open({ jobs: jobsFor(['a', 'b', 'c', 'd']) });
  const die = async (key, message) => batch.end(await batch.job(key), { kind: 'failed', reason: 'blocked', message });
  await die('a', 'The tests need a database');
  for (const key of ['b', 'c']) await die(key, `src/${key}.ts is generated`);

  const { items } = await batch.get(`${batch.path}/failures`);
  expect(items).toMatchObject([
    { reason: 'blocked', count: 2, sample: 'src/b.ts is generated' },
    { count: 1, job_ids: [(await batch.job('a')).id], job_keys: ['a'] },
  ]);
  const { cause } = items[0];
  expect(await batch.issues('/v1/dead-letters/retry', { all: true, cause })).toHaveProperty('/cause');
  expect(await batch.post('/v1/dead-letters/retry', { batch_id: batch.id, cause })).toEqual({ retried: 2 });
  expect(await batch.post('/v1/dead-letters/retry', { batch_id: batch.id, cause })).toEqual({ retried: 0 });
  expect(await batch.states()).toEqual({ a: 'dead', b: 'slot', c: 'slot', d: 'slot' });
});

test('an edit of the kept submission undoes no later change, and applies only as it was previewed', async () => {
  const repo = makeRepo({ 'a.js': '', 'b.js': '' });
  const for_each = { files: '*.js', prompt: 'Port {{path}}', instructions: 'Old rules', scope: ['{{path}}'] };
  const batch = await open({ repo: repo.path, budget_tokens: 1000, for_each });
  const read = () => batch.get(`${batch.path}/submission`);
  const first = await read();
  expect(first).toEqual({ revision: 0, batch: { repo: repo.path, budget_tokens: 1000, for_each } });

  await batch.run('a.js', 'blocked');
  await batch.request('PATCH', batch.path, { budget_tokens: 5000 });
  await batch.post(`${batch.path}/jobs`, { jobs: jobsFor(['added']) });
  expect(await batch.put(first.batch, '?if_revision=0')).toMatchObject({ status: 409 });

  const { revision, batch: input } = await read();
  const edit = (instructions) => ({ ...input, for_each: [{ ...input.for_each[0], instructions }] });
  const preview = () => batch.put(edit('New rules'), `?dry_run=true&if_revision=${revision}`);
  const plan = await preview();
  expect([plan.requeued, plan.changed, plan.skipped].map(namesOf)).toEqual([['a.js'], ['b.js'], []]);
  expect((await batch.put(edit('Other rules'), `?if_digest=${plan.digest}`)).status).toBe(409);

  // The update would undo this override, which the first preview did not show.
  await batch.post('/v1/dead-letters/retry', { batch_id: batch.id, overrides: { max_turns: 7 } });
  expect((await batch.put(edit('New rules'), `?if_digest=${plan.digest}`)).status).toBe(409);
  const { digest, changed } = await preview();
  expect(changed[0].fields.toSorted()).toEqual(['instructions', 'max_turns']);

  await batch.run('b.js', 'blocked');
  const updated = await batch.put(edit('New rules'), `?if_digest=${digest}`);
  expect(updated).toMatchObject({ budget_tokens: 5000, last_update: { changed: 1, requeued: 1, skipped: 0 } });
  expect(await read()).toEqual({ revision: 2, batch: edit('New rules') });
});

test('a submission is kept whole or not at all, and expires with its batch', async () => {
  const large = (key) => ({ jobs: [{ key, prompt: '€'.repeat(1_500_000) }] });
  const batch = await open(large('a'));
  const read = () => batch.request('GET', `${batch.path}/submission`);
  expect((await read()).status).toBe(200);

  for (const added of [large('b'), { jobs: jobsFor(['c']) }]) {
    await batch.post(`${batch.path}/jobs`, added);
    const { status, body } = await read();
    expect([status, body.detail]).toEqual([409, expect.stringContaining(`sluice run FILE --update ${batch.id}`)]);
  }
  await batch.put({ jobs: jobsFor(['c']) });
  expect((await read()).body.batch).toEqual({ jobs: jobsFor(['c']) });

  await batch.run('c');
  await batch.store.maintenance.expire(-1000);
  expect(await batch.redis.client.keys(`sluice:batch:${batch.id}*`)).toEqual([]);
});
