import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { createWorkspaces } from '../../src/workspace/workspaces.ts';
import { restoreCommits } from '../../workers/branch-check/restore-commits.ts';
import { restoringWorkspaces } from '../../workers/branch-check/restoring-workspaces.ts';
import { startInProcess } from '../support/daemon.ts';
import { makeRepo } from '../support/repo.ts';
import { bash, deadWith, latch, simulateTasks, write } from '../support/tasks.ts';
import { tempDir } from '../support/temp.ts';
import { byKey, DONE, member, outcomeOf } from './batch-support.ts';
import { barrier, NO_SANDBOX } from './support.ts';

const APPEND = ({ task }) => bash(`echo ${task} >> log`);
/** Each job builds on the lines of the one before it. */
const chain = (...names) => names.map((name) => member(name, { scope: ['log'] }));

const moveTo = (repo, commit) => repo.git('update-ref', 'refs/heads/result', commit.trim());
const squash = (repo) => repo.git('commit-tree', 'result^{tree}', '-p', 'main', '-m', 'Squashed');
const onResult = (repo, change) => {
  repo.git('switch', 'result');
  change();
  repo.git('switch', 'main');
};

const LOSSES = {
  reset: (repo) => moveTo(repo, 'main'),
  rewound: (repo) => moveTo(repo, 'result^'),
  unrelated: (repo) => moveTo(repo, repo.git('commit-tree', 'main^{tree}', '-m', 'Another root')),
  deleted: (repo) => {
    repo.git('branch', '-D', 'result');
    repo.git('gc', '--prune=now');
  },
};
const REWRITES = {
  squashed: (repo) => moveTo(repo, squash(repo)),
  rebased: (repo) => {
    repo.commit({ newer: '' });
    onResult(repo, () => repo.git('rebase', 'main'));
  },
};

async function submit(sluice, fields) {
  const repo = makeRepo({ log: 'start\n' });
  return { repo, batch: await sluice.batch({ repo: repo.path, branch: 'result', ...fields }) };
}
const retryBatch = (sluice, { id }) => sluice.ok('POST', '/v1/dead-letters/retry', { batch_id: id });

test('work that goes missing during a batch lands again for free, and rewritten work is left alone', async () => {
  const rewritten = latch();
  const provider = await simulateTasks({ c: [APPEND, rewritten.holding(DONE)], others: [APPEND] });
  const sluice = await startInProcess(provider, { config: { max_concurrent: 6 } });
  const mishaps = Object.entries({ ...LOSSES, ...REWRITES });
  const runs = await Promise.all(mishaps.map(() => submit(sluice, { jobs: chain('a', 'b', 'c') })));
  await provider.waitForCall('c', 1, runs.length);

  for (const [i, [, mishap]] of mishaps.entries()) mishap(runs[i].repo);
  rewritten.open();

  for (const [i, [name]] of mishaps.entries()) {
    const { repo } = runs[i];
    const { batch, jobs, files } = await outcomeOf(sluice, repo, runs[i].batch);
    expect([batch.state, files], name).toEqual(['succeeded', { log: 'start\na\nb\nc\n' }]);
    expect(Object.values(jobs), name).toMatchObject(Array(3).fill({ turns: 2, errors: [] }));
    const commits = repo.git('rev-list', '--reverse', '--grep=^Sluice-Job', 'result').trim().split('\n');
    const landed = name === 'squashed' ? [jobs.c] : [jobs.a, jobs.b, jobs.c];
    expect(commits, name).toEqual(landed.map(({ result }) => result.commit));
  }
});

test('a dependent starts from work that had gone missing, and final_verify runs again on work that is restored', async () => {
  const [paused, verifying] = [latch(), barrier()];
  const provider = await simulateTasks({ b: [paused.holding(APPEND({ task: 'b' }))], others: [APPEND] });
  const sluice = await startInProcess(provider, { config: NO_SANDBOX });
  const { repo, batch } = await submit(sluice, {
    jobs: [member('a'), member('b', { depends_on: ['a'] })],
    final_verify: `grep b log && ${verifying.command}`,
  });
  await provider.waitForCall('b', 0);
  LOSSES.reset(repo);
  paused.open();
  await verifying.reached();
  LOSSES.unrelated(repo);
  verifying.open();

  const ended = await outcomeOf(sluice, repo, batch);
  expect(ended).toMatchObject({ batch: { state: 'succeeded', final_verify_passed: true } });
  expect([ended.files, ended.jobs.b.errors, verifying.arrivals()]).toEqual([{ log: 'start\na\nb\n' }, [], 2]);
});

test('after its end a batch reports missing work until a retry lands it, unless that work was merged', async () => {
  const provider = await simulateTasks({ others: [APPEND] });
  const sluice = await startInProcess(provider);
  const runs = await Promise.all([1, 2, 3].map(() => submit(sluice, { jobs: chain('a', 'b') })));
  for (const { batch } of runs) await sluice.succeeded(batch);
  const [lost, merged, squashed] = runs;

  merged.repo.git('merge', '--ff-only', squash(merged.repo).trim());
  LOSSES.deleted(merged.repo);
  REWRITES.squashed(squashed.repo);
  LOSSES.rewound(lost.repo);

  expect(await sluice.when(lost.batch, ({ state }) => state !== 'succeeded')).toMatchObject({
    state: 'incomplete',
    last_error: { reason: 'landing_failed', message: expect.stringMatching(/1 of 2 .* missing from result.*"b"/) },
  });
  expect(lost.repo.commitsOn('result')).toBe(1);
  expect(await sluice.redis.client.zscore('sluice:finished', lost.batch.id)).not.toBeNull();

  const hook = join(lost.repo.path, '.git/hooks/pre-receive');
  writeFileSync(hook, '#!/bin/sh\necho Not today >&2; false\n', { mode: 0o755 });
  await sluice.redis.client.hset(`sluice:batch:${lost.batch.id}`, 'branch_failures', 2);
  await retryBatch(sluice, lost.batch);
  expect((await sluice.ended(lost.batch)).last_error.message).toMatch(/missing from result.*Not today/s);
  rmSync(hook);
  await retryBatch(sluice, lost.batch);
  expect(await outcomeOf(sluice, lost.repo, lost.batch)).toMatchObject({
    batch: { state: 'succeeded', last_error: null },
    files: { log: 'start\na\nb\n' },
  });

  for (const { batch } of [merged, squashed]) expect((await sluice.get(batch)).state).toBe('succeeded');
  expect(merged.repo.git('branch', '--list', 'result')).toBe('');
  await sluice.ok('POST', `/v1/jobs/${(await byKey(sluice, squashed.batch)).b.id}/revert`, {});
  expect(squashed.repo.read('result', 'log')).toBe('start\na\n');
  expect(provider.ledger().served).toBe(12);
});

test('missing work that conflicts with the new branch is a dead letter, and a retry lands it', async () => {
  const rewritten = latch();
  const provider = await simulateTasks({
    a: [APPEND, DONE, write('log', 'start\ntheirs\na\n')],
    b: [write('b', 'b')],
    last: [rewritten.holding(DONE)],
  });
  const sluice = await startInProcess(provider);
  const { repo, batch } = await submit(sluice, { jobs: [member('a'), member('b'), member('last')] });
  await sluice.when(batch, ({ counts }) => counts.succeeded === 2);
  moveTo(repo, repo.commit({ log: 'start\ntheirs\n' }));
  rewritten.open();

  expect(await outcomeOf(sluice, repo, batch)).toMatchObject({
    batch: { state: 'incomplete' },
    jobs: { a: deadWith('merge_conflict'), b: { state: 'succeeded' } },
    files: { b: 'b' },
  });
  await retryBatch(sluice, batch);
  const { batch: ended, files } = await outcomeOf(sluice, repo, batch);
  expect([ended.state, files]).toEqual(['succeeded', { b: 'b', log: 'start\ntheirs\na\n' }]);
});

test('a job starts from the tip that was checked, even if the branch is reset before its checkout', async () => {
  const repo = makeRepo({ log: 'start\n' });
  const target = { repo: repo.path, base_commit: repo.git('rev-parse', 'main').trim(), branch: 'result' };
  repo.git('branch', 'result');
  onResult(repo, () => repo.commit({ log: 'start\na\n' }));
  const tip = repo.git('rev-parse', 'result').trim();
  const workspaces = createWorkspaces({ dir: tempDir(), env: { PATH: process.env.PATH }, maxSnapshotBytes: 1e6 });
  const branchChecker = { restore: async () => (LOSSES.reset(repo), tip) };

  const attempt = { batchId: 'batch', spec: { scope: ['log'] } };
  const restoring = restoringWorkspaces({ workspaces, branchChecker }, attempt);
  const workspace = await restoring.open(target, undefined, new AbortController().signal);
  expect(readFileSync(join(workspace.root, 'log'), 'utf8')).toBe('start\na\n');
  await workspace.close();
});

test('a job whose second commit conflicts is restored with neither', async () => {
  const repo = makeRepo({ log: 'start\n' });
  const target = { repo: repo.path, base_commit: repo.git('rev-parse', 'main').trim(), branch: 'result' };
  const [reworked, other] = [{ id: 'reworked' }, { id: 'other' }];
  const landedAs = (job, files) => {
    const id = repo.commit(files);
    const [tree, parent] = repo.git('rev-parse', `${id}^{tree}`, `${id}^`).split('\n');
    return { id, tree, parent, message: 'Work', job };
  };
  const commits = [landedAs(reworked, { a: '' }), landedAs(other, { b: '' }), landedAs(reworked, { log: 'ours\n' })];
  repo.git('switch', '-c', 'result', target.base_commit);
  const tip = repo.commit({ log: 'theirs\n' });
  repo.git('switch', 'main');

  const workspaces = createWorkspaces({ dir: tempDir(), env: { PATH: process.env.PATH }, maxSnapshotBytes: 1e6 });
  const { conflicts } = await workspaces.withMirrored(target, async (area) => {
    for (const commit of [tip, commits[2].id]) await area.mirror.fetch(commit);
    return restoreCommits(area, target, tip, commits);
  });
  expect([...conflicts]).toEqual([[reworked, ['log']]]);
  expect(repo.git('ls-tree', '--name-only', 'result')).toBe('b\nlog\n');
});
