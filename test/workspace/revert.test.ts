import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { makeRepo } from '../support/repo.ts';
import { BRANCH, commitInfo, contentsOf, machine, neverAborted, read, serve, sh, targetIn } from './harness.ts';

/** A result branch with one commit for each script. */
async function history(files, scripts: string[]) {
  const repo = makeRepo(files);
  const here = machine();
  const target = targetIn(repo);
  repo.git('switch', '-c', BRANCH);
  const commits = scripts.map((script) => {
    sh(repo.path, script);
    return repo.commit({});
  });
  repo.git('switch', 'main');
  const without = async (unwanted: string[], at?: string) => {
    const opened = await here.openWithout(target, unwanted, at, neverAborted);
    onTestFinished(() => opened.workspace.close());
    return { ...opened, root: opened.workspace.root };
  };
  return { repo, here, target, commits, without };
}

test('reverts a landing and its rework around later work, once, and the job can land again', async () => {
  const { repo, here, target, commits } = await history({ list: '1\n2\n3\n4\n5\n', old: 'x', '.gitignore': '*.log' }, [
    'sed -i s/1/one/ list; rm old; echo x > new.log; git add -f new.log',
    'sed -i s/5/five/ list; mv list renamed',
    'sed -i s/one/uno/ renamed',
  ]);
  const own = [commits[0], commits[2], '1'.repeat(40)];
  const { proposal, snapshot } = await here.prepareRevert(target, own, commitInfo('job_1'));
  expect(proposal.files).toEqual(['new.log', 'old', 'renamed']);
  expect(await here.push(target, proposal)).toEqual({ kind: 'landed' });
  expect(repo.read(BRANCH, 'renamed')).toBe('1\n2\n3\n4\nfive\n');
  expect(repo.git('log', '-1', '--format=%P %(trailers)', BRANCH).trim()).toBe(`${commits[2]} Sluice-Revert: job_1`);
  expect((await machine().diff(target, snapshot)).toString()).toContain('-1\n+uno\n');

  const workspace = await here.open(target, snapshot);
  const resumed = await workspace.snapshot();
  const inRound = (round: number) => workspace.prepare(resumed, { ...commitInfo('job_1'), round });
  const again = (await inRound(1)).proposal;
  await here.push(target, again);
  expect(again.files).toEqual(proposal.files);
  expect(repo.git('log', '-1', '--format=%(trailers)', BRANCH).trim()).toBe('Sluice-Job: job_1\nSluice-Round: 1');
  expect(await inRound(1)).toMatchObject({ kind: 'landed', commit: again.commit });
  expect([await inRound(0), await inRound(2)]).toEqual([{ kind: 'empty' }, { kind: 'empty' }]);
  expect(await here.prepareRevert(target, own, commitInfo('job_1'))).toEqual({ kind: 'empty' });
});

test('later work on the same lines blocks a revert, unless it is reverted too', async () => {
  const { here, target, commits, without } = await history({ a: '0\n', spot: 'file\n', undone: '0\n' }, [
    'echo 1 > a; rm spot',
    'echo 2 > a; mkdir spot; echo x > spot/x; echo x > other',
    'echo 1 > undone',
    'echo 2 > undone',
    'echo 0 > undone',
  ]);
  const [first, second, third, fourth] = commits;
  expect(await here.prepareRevert(target, [first], commitInfo('job_1'))).toEqual({
    kind: 'conflict',
    files: ['a', 'spot'],
  });
  expect(await here.revertConflicts(target, [first])).toEqual(['a', 'spot']);
  expect(await here.revertConflicts(target, [first, second])).toEqual([]);
  expect(await here.prepareRevert(target, [third, fourth], commitInfo('job_3'))).toEqual({ kind: 'empty' });

  const { root } = await without([first]);
  expect(contentsOf(root)).toEqual({ a: 'file 0\n', spot: 'file file\n', other: 'file x\n', undone: 'file 0\n' });
});

test('opens a clean checkout of any commit without some others, and gives their patches', async () => {
  const scripts = ['echo 1 > a', 'true', 'echo 2 > b', 'echo 3 > c'];
  const { here, target, commits, without } = await history({ a: '0\n' }, scripts);
  const [first, empty, third, last] = commits;
  const patches = (await here.diffOfCommits(target, [third, first])).toString();
  expect(patches.match(/^(diff .*|[+-]\d|\w{40})$/gm)).toEqual([
    'diff --git a/b b/b',
    '+2',
    'diff --git a/a b/a',
    '-0',
    '+1',
  ]);

  const partial = await without([first, empty, last], third);
  expect(partial.tip).toBe(third);
  expect(sh(partial.root, 'git status -s; ls; cat a; git show HEAD:a')).toBe('a\nb\n0\n0\n');
  const whole = await without([]);
  expect([whole.tip, sh(whole.root, 'git rev-parse HEAD').trim(), read(whole.root, 'c')]).toEqual([last, last, '3\n']);
});

test.each(['path', 'URL'])('reads the files of the base at a %s', async (kind) => {
  const repo = makeRepo({ a: 'old', 'dir/新\n.txt': 'x' });
  repo.git('update-index', '--add', '--cacheinfo', `160000,${'1'.repeat(40)},module`);
  repo.git('commit', '-m', 'Add a submodule');
  const here = machine();
  const target = await here.resolve({ repo: kind === 'URL' ? await serve(repo.path) : repo.path, branch: BRANCH });
  repo.commit({ a: 'new', b: 'x' });

  const tree = await here.readTree(target);
  expect(tree.paths).toEqual(['a', 'dir/新\n.txt']);
  const contents = await tree.read([...tree.paths, 'b']);
  expect(Object.fromEntries(contents)).toEqual({ a: Buffer.from('old'), 'dir/新\n.txt': Buffer.from('x') });
  expect(existsSync(join(here.dir, 'mirrors'))).toBe(kind === 'URL');
});
