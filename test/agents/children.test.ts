import { writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { use } from '../../src/simulator/script.ts';
import { startInProcess } from '../support/daemon.ts';
import { makeRepo } from '../support/repo.ts';
import { allEnded, bash, deadWith, latch, runAll, simulateTasks, submit, write } from '../support/tasks.ts';
import { DONE, member, runBatch } from '../workers/batch-support.ts';
import { barrier, crash, NO_SANDBOX } from '../workers/support.ts';

const task = (name, more = {}) => ['task', { prompt: `TASK:${name}`, ...more }];
const calls = (...tools) => ({ tools });
const childrenOf = async (sluice, { id }) => (await sluice.ok('GET', `/v1/jobs?parent_id=${id}`)).items;
const answersTo = (provider, name, turn = 1) => provider.callsOf(name).find((call) => call.turn === turn).results;
const error = (text) => ({ isError: true, content: expect.stringContaining(text) });
const answer = (text) => ({ isError: false, content: expect.stringContaining(text) });

test("with one slot, children start from their parent's files, stay in their scopes and merge back", async () => {
  const provider = await simulateTasks({
    lead: [
      write('src/plan', 'plan\n'),
      calls(
        task('first', { scope: ['src/log'] }),
        task('second', { scope: ['src'] }),
        task('wider', { scope: ['docs'] }),
        task('unknown', { agent: 'nobody' }),
      ),
    ],
    first: [bash('cp src/plan src/log; echo outside >> src/plan')],
    second: [calls(task('grandchild'))],
    grandchild: [bash('echo more >> src/log; touch outside'), calls(task('tooDeep'))],
    conflicting: [calls(task('left'), task('right')), DONE, bash('grep -v "^[<=>]" same > both; mv both same')],
    left: [write('same', 'left\n')],
    right: [write('same', 'right\n')],
    scratch: [calls(task('maker')), bash('cat made')],
    maker: [write('made', 'by a child')],
  });
  const sluice = await startInProcess(provider, { config: { max_concurrent: 1, max_spawn_depth: 2 } });
  const repo = makeRepo();

  const [{ batch, jobs, files }, { scratch }] = await Promise.all([
    runBatch(sluice, repo, { max_concurrent: 1, jobs: [member('lead', { scope: ['src'] }), member('conflicting')] }),
    runAll(sluice, { scratch: {} }),
  ]);

  expect(batch).toMatchObject({ state: 'succeeded', counts: { succeeded: 2 } });
  expect(files).toMatchObject({ 'src/plan': 'plan\n', 'src/log': 'plan\nmore\n' });
  expect(files.same.split('\n').sort()).toEqual(['', 'left', 'right']);
  expect([Object.keys(files).length, repo.commitsOn(batch.branch)]).toEqual([3, 2]);
  expect(answersTo(provider, 'lead', 2)).toEqual([
    answer('finished first'),
    answer('finished second'),
    error('within yours'),
    error('no agent "nobody"'),
  ]);
  expect(answersTo(provider, 'grandchild', 2)).toEqual([error('not available')]);
  expect(answersTo(provider, 'conflicting')[1]).toEqual(answer('conflict'));
  expect(jobs.conflicting.errors).toMatchObject([{ reason: 'merge_conflict' }]);
  expect([scratch.result.files, answersTo(provider, 'scratch', 2)]).toEqual([['made'], [answer('by a child')]]);
  expect(jobs.lead.failed_attempts).toBe(0);
  expect(provider.ledger()).toMatchObject({ paidTwice: 0, peakInFlight: 1 });
});

test('descendants share a budget and a limit, a failed child is an error result, and a cancel reaches them all', async () => {
  const never = latch();
  const provider = await simulateTasks(
    {
      many: [calls(task('a'), task('b'), task('c')), calls(task('d'))],
      childrenFail: [calls(task('quitter'), task('dropped'))],
      quitter: [write('half', 'done'), use('give_up', { reason: 'No way through.' })],
      dropped: [never.holding(DONE)],
      givesUp: [calls(task('unwanted'), ['give_up', { reason: 'Never mind.' }])],
      cancelled: [calls(task('middle'))],
      middle: [calls(task('bottom'))],
      bottom: [never.holding(DONE)],
      budgeted: [calls(task('spender'))],
      spender: ({ turn }) => use('glob', { pattern: `${turn}` }),
    },
    { outputTokens: 1000 },
  );
  const sluice = await startInProcess(provider, {
    config: { max_concurrent: 8, max_spawn_depth: 2, max_descendants: 2 },
  });
  const jobs = await submit(sluice, {
    many: {},
    childrenFail: {},
    givesUp: {},
    cancelled: {},
    budgeted: { budget_tokens: 12_000, max_output_tokens: 1000 },
  });
  await Promise.all([provider.waitForCall('dropped', 0), provider.waitForCall('bottom', 0)]);

  const [middle] = await childrenOf(sluice, jobs.cancelled);
  const waiting = await sluice.when(jobs.cancelled, (job) => job.waiting_on === 'children');
  expect(waiting).toMatchObject({ state: 'queued', blocked_by: [middle.id] });
  for (const { id } of [jobs.cancelled, (await childrenOf(sluice, jobs.childrenFail))[1]])
    await sluice.ok('POST', `/v1/jobs/${id}/cancel`);

  const { many, childrenFail, givesUp, budgeted } = await allEnded(sluice, jobs);
  const descendants = [await sluice.get(middle), ...(await childrenOf(sluice, middle))];
  expect(descendants.map(({ state }) => state)).toEqual(['cancelled', 'cancelled']);

  expect(answersTo(provider, 'childrenFail')).toEqual([error('No way through.'), error('was cancelled')]);
  expect(childrenFail.result.files).toEqual([]);
  expect([givesUp, await childrenOf(sluice, givesUp)]).toMatchObject([deadWith('blocked'), []]);

  expect(answersTo(provider, 'many')).toEqual([answer('finished a'), answer('finished b'), error('max_descendants')]);
  expect(answersTo(provider, 'many', 2)).toEqual([error('max_descendants')]);
  expect([many.usage.output_tokens, many.usage_with_children.output_tokens]).toEqual([3000, 5000]);

  const { input_tokens, cache_write_tokens, output_tokens } = budgeted.usage_with_children;
  expect(input_tokens + cache_write_tokens + output_tokens).toBeLessThanOrEqual(12_000);
  expect(await childrenOf(sluice, budgeted)).toMatchObject([deadWith('budget_exceeded')]);
});

test('a crash while parents wait or merge repeats no child and no turn', async () => {
  const [working, merging, finalReply] = [barrier(), barrier(), latch()];
  const provider = await simulateTasks({
    waits: [calls(task('slow'))],
    slow: [bash(`${working.command}; echo slow >> log`)],
    merges: [write('mine', 'mine'), calls(task('quick'))],
    quick: [bash('echo quick >> log'), finalReply.holding(DONE)],
  });
  const sluice = await startInProcess(provider, { workers: 0, config: { ...NO_SANDBOX, max_spawn_depth: 1 } });
  const first = await sluice.worker();
  const repo = makeRepo();
  const hold = `${repo.path}/.git/hold`;
  const jobs = await submit(sluice, {
    waits: { repo: repo.path },
    merges: { repo: repo.path, setup: `test ! -e ${hold} || { ${merging.command}; }` },
  });
  await Promise.all([working.reached(), provider.waitForCall('quick', 1)]);
  await sluice.when(jobs.merges, (job) => job.waiting_on === 'children');
  writeFileSync(hold, '');
  finalReply.open();
  await merging.reached();

  await crash(sluice, first);
  working.open();
  merging.open();
  await sluice.workerInProcess();

  const { waits, merges } = await allEnded(sluice, jobs);
  expect([repo.read(waits.branch, 'log'), repo.read(merges.branch, 'log')]).toEqual(['slow\n', 'quick\n']);
  for (const parent of [waits, merges]) {
    expect(parent.errors).toEqual([]);
    expect(await childrenOf(sluice, parent)).toHaveLength(1);
  }
  expect(provider.ledger().paidTwice).toBe(0);
});
