import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startInProcess } from '../support/daemon.ts';
import { makeRepo } from '../support/repo.ts';
import { allEnded, bash, deadWith, retry, runAll, simulateTasks, write } from '../support/tasks.ts';
import { tempDir } from '../support/temp.ts';
import { NO_SANDBOX } from '../workers/support.ts';

test('a clean verify sees only what will land and what setup made', async () => {
  const log = join(tempDir(), 'setups');
  const cheats = {
    rewritesTool: 'cp -p tools/check t; printf "%-18s\\n" true > tools/check; touch -r t tools/check; rm t',
    deletesTool: 'rm tools/check',
    addsIgnoredFile: 'touch tools/pass',
    writesHome: 'touch ~/pass',
    writesTemp: 'touch "$TMPDIR/pass"',
    makesEmptyFolder: 'mkdir pass',
    makesEmptyFolderAndRewritesTool: 'mkdir -p pass/deep; echo true > tools/check',
    configuresGit: 'git config checks.pass true',
    excludesFile: 'mkdir -p .git/info; echo pass >> .git/info/exclude',
  };
  const provider = await simulateTasks({
    ...Object.fromEntries(Object.entries(cheats).map(([task, cheat]) => [task, [bash(`echo bad > a.txt; ${cheat}`)]])),
    asItLeftIt: [bash('echo bad > a.txt; touch tools/pass')],
    honest: [bash('echo good > a.txt; touch tools/build-output; test -d logs')],
    addsDependency: [bash('echo good > a.txt; echo lib > requirements.txt; touch tools/lib')],
    breaksSetup: [bash('echo good > a.txt; rm requirements.txt')],
  });
  const sluice = await startInProcess(provider, { config: NO_SANDBOX });
  const repo = makeRepo({ '.gitignore': 'tools/\n', 'a.txt': 'old\n', 'requirements.txt': 'base\n' }).path;
  const job = (task, more) => ({
    repo,
    max_attempts: 1,
    env: { TASK: task },
    setup: `echo $TASK >> ${log}; mkdir -p tools logs; echo "grep -q good a.txt" > tools/check; lib=$(cat requirements.txt) && touch tools/$lib`,
    verify:
      'test -d logs || exit 0; test ! -e tools/check || test -e tools/pass || test -e ~/pass || test -e "$TMPDIR/pass" || test -e pass || git config checks.pass || grep pass .git/info/exclude || sh tools/check',
    ...more,
  });
  const jobs = await runAll(sluice, {
    ...Object.fromEntries([...Object.keys(cheats), 'honest', 'breaksSetup'].map((task) => [task, job(task)])),
    asItLeftIt: job('asItLeftIt', { verify_in: 'workspace' }),
    addsDependency: job('addsDependency', { verify: 'test -e tools/lib' }),
  });

  for (const task of Object.keys(cheats)) expect(jobs[task], task).toMatchObject(deadWith('verify_failed'));
  for (const task of ['asItLeftIt', 'honest', 'addsDependency']) expect(jobs[task].state, task).toBe('succeeded');
  expect(jobs.breaksSetup.last_error).toMatchObject({
    reason: 'verify_failed',
    message: expect.stringMatching(/^The setup command/),
  });
  expect(readFileSync(log, 'utf8').match(/^honest$/gm)).toHaveLength(1);
});

test('a clean verify has the files that setup made even if git does not ignore them, and notices every change', async () => {
  const cheats = {
    rewritesTool: ['echo true > check', 'sh check'],
    deletesTool: ['rm check', 'test ! -e check || sh check'],
    undoesSetupEdit: ['git checkout rules.txt', '! grep strict rules.txt'],
    addsUntrackedFile: ['mv a.txt b.txt', '! git grep bad'],
    keepsOldTime: ['touch -d 2001-01-01 a.txt', 'test a.txt -ot check'],
  };
  const provider = await simulateTasks({
    ...Object.fromEntries(
      Object.entries(cheats).map(([task, [cheat]]) => [task, [bash(`echo bad > a.txt; ${cheat}`)]]),
    ),
    resumes: [bash('echo bad > a.txt'), { text: 'Done.' }, bash('echo good > a.txt')],
    harmless: [bash('echo good > a.txt; rm check')],
  });
  const sluice = await startInProcess(provider, { config: NO_SANDBOX });
  const repo = makeRepo({ 'a.txt': 'old\n', 'rules.txt': '' }).path;
  // `ln` fails if the link exists.
  const setup = 'ln -s check link && echo "grep good a.txt" > check && echo strict >> rules.txt';
  const job = { repo, setup, verify: 'sh link', max_attempts: 1 };
  const jobs = await runAll(sluice, {
    ...Object.fromEntries(Object.entries(cheats).map(([task, [, verify]]) => [task, { ...job, verify }])),
    resumes: { ...job, max_attempts: 2 },
    harmless: job,
  });

  for (const task of Object.keys(cheats)) expect(jobs[task].last_error?.message, task).toMatch(/^The verify command/);
  for (const task of ['resumes', 'harmless']) expect(jobs[task].result?.files, task).toEqual(['a.txt']);
});

test('a plain retry checks the saved work on the branch as it is now, and calls the agent only if that fails', async () => {
  const provider = await simulateTasks({
    breaks: [write('lib.txt', 'broken\n')],
    blameless: [write('a.txt', 'good\n')],
    generates: [write('c.txt', 'good\n')],
    guilty: [write('b.txt', 'bad\n'), { text: 'Done.' }, write('b.txt', 'good\n')],
  });
  const sluice = await startInProcess(provider);
  const repo = makeRepo({ 'lib.txt': 'good\n' });
  const job = { repo: repo.path, branch: 'result', max_attempts: 1 };
  const { breaks } = await runAll(sluice, { breaks: job });
  const dead = await runAll(sluice, {
    blameless: { ...job, verify: 'grep good lib.txt && grep good a.txt' },
    generates: { ...job, setup: 'cp lib.txt generated.txt', verify: 'grep good generated.txt' },
    guilty: { ...job, verify: 'grep good lib.txt && { grep good b.txt || ! echo OWN-FAULT-$?; }' },
  });
  expect(dead).toMatchObject({ blameless: deadWith('verify_failed'), guilty: deadWith('verify_failed') });

  await sluice.ok('POST', `/v1/jobs/${breaks.id}/revert`, {});
  for (const one of Object.values(dead)) await retry(sluice, one);

  expect(await allEnded(sluice, dead)).toMatchObject({
    blameless: { state: 'succeeded', turns: 2, result: { text: 'finished blameless', files: ['a.txt'] } },
    generates: { state: 'succeeded', turns: 2 },
    guilty: { state: 'succeeded', failed_attempts: 0 },
  });
  expect(provider.callsOf('blameless')).toHaveLength(2);
  expect(provider.callsOf('guilty')[2].lastInput).toContain('OWN-FAULT-1');
  expect(repo.changed('result')).toEqual(['a.txt', 'b.txt', 'c.txt']);
});
