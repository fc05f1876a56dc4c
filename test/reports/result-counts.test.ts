import { parse } from 'csv-parse/sync';
import { expect, test } from 'vitest';
import { report } from '../../src/cli/commands/report.ts';
import { status } from '../../src/cli/commands/status.ts';
import { follow } from '../../src/cli/follow.ts';
import { finalVerifyId } from '../../src/jobs/ids.ts';
import { batchSchema } from '../../src/jobs/job.ts';
import { reportSchema } from '../../src/jobs/report.ts';
import { categoryOf } from '../../src/jobs/result-counts.ts';
import { REPLY_BUDGET } from '../../src/mcp/reply.ts';
import { read } from '../../src/mcp/tools/read.ts';
import { results } from '../../src/mcp/tools/results.ts';
import { submit } from '../../src/mcp/tools/submit.ts';
import { wait } from '../../src/mcp/tools/wait.ts';
import { makeRepo } from '../support/repo.ts';
import { changed, flag, OLD_RESULT, startResultsApi, unchanged } from './support.ts';

const MIXED = {
  clean: changed({ review: { approved: true, reason: 'It does what was asked.' }, data: { risk: 'low' } }),
  weak: changed({
    flags: [flag('tests_weakened'), flag('tests_weakened', 'b.test.js'), flag('checks_changed', '\x1b[2J.eslintrc\nx')],
  }),
  idle: unchanged({ flags: [flag('no_changes')] }),
  reader: unchanged(),
  old: OLD_RESULT,
};
const SUMMARY = '1 clean, 1 flagged, 2 changed nothing, 1 not checked for flags';

test.each([
  ['a change', changed(), 'clean'],
  ['a change with a flag', changed({ flags: [flag('suppressions_added')] }), 'flagged'],
  ['no change', unchanged({ flags: [flag('no_changes')] }), 'unchanged'],
  ['a read-only job', unchanged(), 'unchanged'],
  ['only an ignored file', unchanged({ flags: [flag('no_changes'), flag('ignored_file_written')] }), 'flagged'],
  ['a result of the first release', OLD_RESULT, 'unchecked'],
])('the category of %s', (_name, result, category) => {
  expect(categoryOf(result)).toBe(category);
});

test('counts and lists by flag follow jobs through rework, a revert, a cancel and expiry', async () => {
  const api = await startResultsApi();
  const { id, jobs } = await api.batchOf({
    ...MIXED,
    second: changed({ flags: [flag('tests_weakened')] }),
    open: null,
  });
  // The first release stored no tags.
  await api.redis.client.hdel(`sluice:job:${jobs.old.id}`, 'result_tags');
  await api.redis.client.hdel(`sluice:batch:${id}`, 'results_unchecked');
  await api.finish(await api.post('/v1/jobs', { key: 'lone', prompt: 'Work' }), MIXED.weak);
  const counts = async () => batchSchema.parse(await api.get(`/v1/batches/${id}`)).result_counts;
  const listed = async (query) => (await api.get(`/v1/jobs?${query}`)).items.map(({ key }) => key);

  expect(await counts()).toEqual({
    clean: 1,
    flagged: 2,
    unchanged: 2,
    unchecked: 1,
    with_data: 1,
    by_flag: {
      no_changes: 1,
      tests_weakened: 2,
      checks_changed: 1,
      suppressions_added: 0,
      ignored_file_written: 0,
      not_examined: 0,
    },
  });
  expect(await listed('flag=tests_weakened')).toEqual(['weak', 'second', 'lone']);
  expect(await listed(`flag=any&batch_id=${id}&order=newest`)).toEqual(['second', 'idle', 'weak']);
  expect(await listed('flag=any&state=dead')).toEqual([]);
  const { next_cursor } = await api.get('/v1/jobs?flag=tests_weakened&limit=2');
  expect(await listed(`flag=tests_weakened&cursor=${next_cursor}`)).toEqual(['lone']);
  expect(await api.issues('/v1/jobs?flag=weak')).toEqual({ '/flag': expect.stringContaining('tests_weakened') });
  expect(await api.metrics()).toMatchObject({
    'sluice_results_total{category="clean"}': 1,
    'sluice_results_total{category="flagged"}': 3,
    'sluice_results_total{category="unchanged"}': 2,
    'sluice_flags_total{kind="tests_weakened"}': 3,
    'sluice_flags_total{kind="suppressions_added"}': 0,
  });

  await api.reject(id, jobs.clean, 'rework', 'verify_failed');
  expect(await counts()).toMatchObject({ clean: 0, flagged: 2, unchecked: 1, with_data: 0 });
  await api.finish(jobs.clean, changed({ commit: 'beef', flags: [flag('suppressions_added')] }));
  expect(await counts()).toMatchObject({ clean: 0, flagged: 3, by_flag: { suppressions_added: 1 } });

  await api.reject(id, jobs.second, 'undone', 'reverted');
  await api.reject(id, jobs.old, 'undone', 'reverted');
  await api.reject(id, jobs.weak, 'rework', 'verify_failed');
  expect(await counts()).toMatchObject({ flagged: 1, unchecked: 0, by_flag: { tests_weakened: 0 } });
  expect(await listed('flag=tests_weakened')).toEqual(['lone']);

  // A cancel ends the rework, and the job's work is still on the branch.
  await api.post(`/v1/batches/${id}/cancel`);
  expect(await counts()).toMatchObject({ flagged: 2, unchanged: 2, unchecked: 0, by_flag: { tests_weakened: 1 } });
  expect(await listed('flag=tests_weakened')).toEqual(['weak', 'lone']);

  await api.store.maintenance.expire(0);
  expect(await api.redis.client.keys('sluice:flagged:*')).toEqual([]);
  expect(await api.redis.client.keys('sluice:batch:*')).toEqual([]);
});

test('the CLI and MCP show flags, data and reviews, and that final_verify passed beside a dead job', async () => {
  const api = await startResultsApi();
  const { id, jobs } = await api.batchOf({ ...MIXED, stuck: null }, { repo: makeRepo().path, final_verify: 'true' });
  await api.kill(jobs.stuck, 'blocked');
  expect((await api.get(`/v1/batches/${id}`)).final_verify_passed).toBeNull();
  const check = await api.claim({ id: finalVerifyId(id) });
  await api.store.landings.recordFinalVerify(check, (await api.store.landings.ofBatch(id)).changes, undefined);
  await api.store.attempts.finish(check, { kind: 'done', result: unchanged() });
  await api.store.branchChecks.finish(id, await api.store.branchChecks.read(id, 'unchecked'), {});
  const batch = await api.get(`/v1/batches/${id}`);
  expect(batch).toMatchObject({ state: 'incomplete', final_verify_passed: true });

  const endOfRun = await api.printed((client) => follow(client, batch, {}, new AbortController().signal));
  for (const text of [endOfRun, await api.printed(status, id)]) {
    expect(text).toContain(`Results ${SUMMARY}`);
    expect(text).toContain('final_verify passed');
    expect(text).toContain(`weak (${jobs.weak.id})\n    tests_weakened: a.test.js: Look at this`);
    expect(text).toContain('checks_changed: .eslintrc x: Look at this');
    expect(text).toContain(`1 job with a write scope changed nothing: sluice status ${id} --flag no_changes`);
  }
  expect(await api.printed(status, jobs.clean.id)).toMatch(
    /Changed 1 file, \+3 -2.*Review \(approved\):\n {2}It does what was asked.*Data:.*"risk": "low"/s,
  );
  expect(await api.printed(status, jobs.weak.id)).toContain('Flags:\n  tests_weakened: a.test.js');
  expect(await api.printed(status, jobs.old.id)).toContain('Flags   not checked');
  expect(await api.printed(status, id, { flag: 'no_changes' })).toContain(
    `idle (${jobs.idle.id})\n  no_changes: Look at this\nAn older release ran 1 job, and did not look for flags.`,
  );
  await expect(api.printed(status, jobs.weak.id, { flag: 'any' })).rejects.toThrow('--flag takes the id of a batch');
  expect(await api.printed(report, id)).toMatch(new RegExp(`${SUMMARY}.*1 tests_weakened.*Final verify +passed`, 's'));

  const summary = await api.tool(wait, { id });
  for (const part of [SUMMARY, 'final_verify passed', `flags {"batch_id":"${id}"}`]) expect(summary).toContain(part);
  expect(await api.tool(wait, { id: jobs.clean.id })).toContain('> It does what was asked.');
  expect(await api.tool(results, { batch_id: id })).toContain('+3 -2, approved by review\n> {"risk":"low"}');
  const flagged = await api.tool(results, { batch_id: id, flag: 'checks_changed' });
  expect(flagged).toContain('flagged tests_weakened and checks_changed\n> tests_weakened: a.test.js');
  expect(flagged).not.toContain(jobs.clean.id);
  expect(await api.tool(read, { id: jobs.clean.id, part: 'data' })).toContain('> {"risk":"low"}');
});

test('MCP submits the fields of the checks, and keeps a large result within one reply', async () => {
  const api = await startResultsApi();
  const output_schema = { type: 'object', properties: { risk: { type: 'string' } } };
  const fields = { output_schema, review: true, reject_flags: ['tests_weakened'], changes: 'optional' };
  await api.tool(submit, { jobs: [{ prompt: 'Rate it', ...fields }] });
  const [job] = (await api.get('/v1/jobs')).items;
  expect(job).toMatchObject(fields);
  await expect(api.tool(submit, { jobs: [{ prompt: 'Rate it', output_schema: { type: 'array' } }] })).rejects.toThrow(
    'must describe an object',
  );

  const flags = Array.from({ length: 300 }, (_, i) => flag('tests_weakened', `${i}.test.js`));
  await api.finish(job, changed({ flags, data: { risk: 'x'.repeat(50_000) } }));
  const page = await api.tool(results, { batch_id: job.batch_id, characters_each: 10_000 });
  expect(page.length).toBeLessThanOrEqual(REPLY_BUDGET);
  expect(page).toMatch(/more characters: read .*"flags".*more characters: read .*"data"/s);
});

test('the results file has a column for each field of the data, and text stays text', async () => {
  const api = await startResultsApi();
  const odd =
    '{"__proto__":"own","constructor":"=1+1","a,\\"b\\"\\n":-2.5,"ok":false,"list":[1,"\\ud83d"],"none":null}';
  const wide = Object.fromEntries(Array.from({ length: 300 }, (_, i) => [`f${i}`, i]));
  const { id } = await api.batchOf({
    ...MIXED,
    odd: changed({ data: JSON.parse(odd) }),
    wide: changed({ data: wide }),
    open: null,
  });
  const download = async (format) =>
    (await api.client('GET', `/v1/batches/${id}/results?format=${format}`, undefined, { raw: true })).toString();

  const [partlyPriced] = (await api.get(`/v1/jobs?batch_id=${id}`)).items;
  await api.redis.client.hset(`sluice:job:${partlyPriced.id}`, { nano_usd: 250_000_000, unpriced_calls: 1 });

  const rows = parse(await download('csv'), { bom: true, columns: true });
  expect(rows[0]).toMatchObject({ cost_usd: '', known_cost_usd: '0.25' });
  expect(rows.map(({ category }) => category).join()).toBe('clean,flagged,unchanged,unchanged,unchecked,clean,clean,');
  expect(rows[0]).toMatchObject({
    'data.risk': 'low',
    'data.constructor': '',
    'data.__proto__': '',
    insertions: '3',
    deletions: '2',
    review: 'It does what was asked.',
  });
  expect(rows[1].flags).toMatch(/^tests_weakened: a.test.js: Look at this\ntests_weakened: b.test.js/);
  expect(rows[5]).toMatchObject({
    data: odd,
    'data.__proto__': 'own',
    'data.constructor': "'=1+1",
    'data.a,"b"\n': '-2.5',
    'data.ok': 'false',
    'data.list': '[1,"\\ud83d"]',
    'data.none': '',
  });
  expect(Object.keys(rows[6]).filter((name) => name.startsWith('data.'))).toHaveLength(200);
  expect(JSON.parse(rows[6].data)).toEqual(wide);

  const lines = (await download('jsonl')).trimEnd().split('\n');
  expect(JSON.parse(lines[1])).toMatchObject({ category: 'flagged', result: MIXED.weak });
  expect(lines[5]).toContain(`"data":${odd}`);
});

test('the report says what each check caught, and tells final_verify from verify', async () => {
  const api = await startResultsApi();
  const { id, jobs } = await api.batchOf(
    { fixed: null, lost: null, merged: changed(), undone: changed() },
    { defaults: { max_attempts: 4 } },
  );
  for (const reason of ['verify_failed', 'verify_failed', 'review_rejected']) await api.kill(jobs.fixed, reason);
  await api.finish(jobs.fixed, changed());
  for (const reason of ['no_changes', 'flagged', 'invalid_output', 'review_rejected'])
    await api.kill(jobs.lost, reason);
  await api.reject(id, jobs.merged, 'rework', 'verify_failed');
  await api.reject(id, jobs.undone, 'undone', 'reverted');

  const once = { failures: 1, jobs: 1, fixed: 0 };
  expect(reportSchema.parse(await api.get(`/v1/batches/${id}/report`)).caught).toEqual({
    scope: { failures: 0, jobs: 0, fixed: 0 },
    changes: once,
    reject_flags: once,
    output_schema: once,
    verify: { failures: 2, jobs: 1, fixed: 1 },
    review: { failures: 2, jobs: 2, fixed: 1 },
    final_verify: once,
  });
  expect(await api.printed(report, id)).toMatch(/SINCE FIXED\nchanges +1 +1 +0\n.*\nreview +2 +2 +1\n/s);
  expect(await api.metrics()).toMatchObject({
    'sluice_job_failures_total{reason="review_rejected"}': 2,
    'sluice_job_retries_total{reason="review_rejected"}': 1,
  });
});
