import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startInProcess } from '../support/daemon.ts';
import { makeRepo } from '../support/repo.ts';
import { allEnded, bash, deadWith, latch, retry, runAll, simulateTasks, submit, write } from '../support/tasks.ts';
import { barrier, crash, NO_SANDBOX } from './support.ts';

function repoWithHook(name, script) {
  const repo = makeRepo();
  const hook = join(repo.path, '.git/hooks', name);
  writeFileSync(hook, `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  return { ...repo, hook };
}

test("setup prepares each workspace, verify's output goes back to the agent, and only the agent's work lands", async () => {
  const provider = await simulateTasks({
    fixes: [write('a.txt', 'wrong'), { text: 'Done.' }, write('a.txt', 'right')],
    breaksSetup: [write('broken', ''), { text: 'Done.' }, bash('mv broken fixed')],
    stubborn: [write('a.txt', 'wrong')],
  });
  const sluice = await startInProcess(provider);
  const repo = makeRepo({ '.gitignore': 'deps\n' });

  const jobs = await runAll(sluice, {
    fixes: {
      repo: repo.path,
      env: { WANTED: 'right' },
      setup: 'touch deps residue',
      verify: 'touch report; test -e deps && grep -q $WANTED a.txt || { echo "Found $(cat a.txt)" >&2; exit 7; }',
    },
    breaksSetup: { repo: repo.path, setup: 'test ! -e broken', verify: 'test ! -e broken' },
    stubborn: { repo: repo.path, verify: 'false', max_attempts: 2 },
    noSetup: { repo: repo.path, setup: 'echo "No $((1 + 1))"; false' },
  });

  expect(jobs).toMatchObject({
    fixes: { state: 'succeeded', failed_attempts: 1, result: { files: ['a.txt'] } },
    breaksSetup: { state: 'succeeded', result: { files: ['fixed'] } },
    stubborn: deadWith('verify_failed', { failed_attempts: 2, turns: 3 }),
    noSetup: deadWith('setup_failed', { failed_attempts: 3, turns: 0 }),
  });
  expect(provider.callsOf('fixes')[2].lastInput).toMatch(/exited with 7.*Found wrong/s);
  expect(jobs.noSetup.last_error.message).toContain('No 2');
  expect(repo.read(jobs.fixes.branch, 'a.txt')).toBe('right');
  expect(repo.git('branch', '--list', jobs.stubborn.branch)).toBe('');
  expect(provider.ledger().paidTwice).toBe(0);
});

test('work lands once, whether its worker is killed before, during or after the push', async () => {
  const stops = { verifying: barrier(), proposed: barrier(), pushing: barrier(), pushed: barrier() };
  const repos = {
    verifying: makeRepo(),
    // Only the dead worker's push fails.
    proposed: repoWithHook('pre-receive', `test -e tried && exit; touch tried; ${stops.proposed.command}; false`),
    pushing: repoWithHook('pre-receive', stops.pushing.command),
    pushed: repoWithHook('post-receive', stops.pushed.command),
  };
  const provider = await simulateTasks({ others: [write('a.txt', 'a')] });
  const sluice = await startInProcess(provider, { workers: 0, config: NO_SANDBOX });
  const first = await sluice.worker();
  const jobs = await submit(sluice, {
    verifying: { repo: repos.verifying.path, verify: stops.verifying.command },
    proposed: { repo: repos.proposed.path },
    pushing: { repo: repos.pushing.path },
    pushed: { repo: repos.pushed.path },
  });
  for (const stop of Object.values(stops)) await stop.reached();

  await crash(sluice, first);
  expect((await sluice.request('POST', `/v1/jobs/${jobs.proposed.id}/cancel`)).status).toBe(409);
  await sluice.workerInProcess();
  await stops.pushing.reached(2);
  for (const stop of Object.values(stops)) stop.open();

  for (const [task, job] of Object.entries(await allEnded(sluice, jobs))) {
    const commit = repos[task].git('rev-parse', job.branch).trim();
    expect(job).toMatchObject({ state: 'succeeded', errors: [], result: { text: `finished ${task}`, commit } });
    expect(repos[task].commitsOn(job.branch)).toBe(1);
  }
  expect(provider.ledger().served).toBe(8);
});

test('jobs on two workers share a branch, and a conflict goes back to the agent with both sides', async () => {
  const late = latch();
  const provider = await simulateTasks({
    early: [write('list.txt', 'early\n')],
    late: [
      write('list.txt', 'late\n'),
      late.holding({ text: 'Done.' }),
      bash('cat list.txt'),
      write('list.txt', 'early\nlate\n'),
    ],
    others: [({ task }) => write(`${task}.txt`, task)],
  });
  const sluice = await startInProcess(provider, { workers: 2, config: { max_concurrent: 8 } });
  const repo = makeRepo({ 'list.txt': 'start\n' });
  const shared = { repo: repo.path, branch: 'result' };
  const jobs = await submit(sluice, { late: shared });
  await provider.waitForCall('late', 1);

  const rest = await runAll(sluice, { early: shared, a: shared, b: shared, c: shared, d: shared });
  late.open();

  for (const job of Object.values(rest)) expect(job).toMatchObject({ state: 'succeeded', errors: [] });
  expect((await sluice.succeeded(jobs.late)).errors).toMatchObject([{ reason: 'merge_conflict' }]);
  const [told, shown] = provider.callsOf('late').slice(2);
  expect(told.lastInput).toContain('list.txt');
  expect(shown.lastInput).toMatch(/<<<<<<<.*early.*=======.*late.*>>>>>>>/s);
  expect(repo.read('result', 'list.txt')).toBe('early\nlate\n');
  expect(repo.changed('result')).toEqual(['a.txt', 'b.txt', 'c.txt', 'd.txt', 'list.txt']);
  expect(repo.commitsOn('result')).toBe(6);
});

test('a branch that has since been checked out, or a hook, refuses the work, and a retry lands it for free', async () => {
  const finish = latch();
  const provider = await simulateTasks({ others: [write('a.txt', 'a'), finish.holding({ text: 'Done.' })] });
  const sluice = await startInProcess(provider, { config: { defaults: { max_attempts: 2 } } });
  const [inUse, guarded] = [makeRepo(), repoWithHook('pre-receive', 'echo Not today >&2; false')];
  const jobs = await submit(sluice, { inUse: { repo: inUse.path, branch: 'result' }, guarded: { repo: guarded.path } });

  inUse.git('switch', '-c', 'result');
  finish.open();

  const refused = deadWith('landing_failed', { failed_attempts: 2 });
  const dead = await allEnded(sluice, jobs);
  expect(dead).toMatchObject({ inUse: refused, guarded: refused });
  expect(dead.inUse.last_error.message).toContain('checked out');
  expect(dead.guarded.last_error.message).toContain('Not today');
  expect([inUse.commitsOn('result'), inUse.git('status', '--porcelain')]).toEqual([0, '']);

  inUse.git('switch', 'main');
  rmSync(guarded.hook);
  for (const job of Object.values(jobs)) {
    await retry(sluice, job);
    expect(await sluice.succeeded(job)).toMatchObject({ turns: 2, result: { files: ['a.txt'] } });
  }
});
