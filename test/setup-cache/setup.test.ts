import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { MODES } from '../sandbox/support.ts';
import { makeRepo } from '../support/repo.ts';
import { until } from '../support/until.ts';
import { commitInfo, contentsOf, landOtherJob, sh } from '../workspace/harness.ts';
import { FILES, INSTALL, project } from './support.ts';

test.each(MODES)('sandbox %s: every job gets all that setup did, and nothing that a job did', async (mode) => {
  const { start, runs, warnings } = await project({
    mode,
    files: { ...FILES, 'old/file': '', 'src/tool': '', 'gone.txt': '', swap: '' },
  });
  const setup = `${INSTALL}
    echo more >> notes.txt; rm -r old gone.txt swap; mkdir swap empty; echo made > src/made; ln -s deps/lib link
    chmod +x src/tool; chmod 700 src
    mkdir -p .git/hooks; echo hook > .git/hooks/pre-commit; git config core.hooksPath .husky
    mkdir ~/.tool; echo home > ~/.tool/state; git config --global alias.st status
    ln -s "$PWD/deps/lib" deps/absolute; echo "cat $PWD/deps/lib $HOME/.tool/state" > deps/script`;
  const inspect = `cat link notes.txt src/made .git/hooks/pre-commit deps/absolute; sh deps/script; ls . deps
    git config core.hooksPath; git config alias.st; stat -c %a src src/tool`;

  const uncached = await start({ setup, setup_inputs: undefined });
  const expected = await uncached.run(inspect);
  expect(expected).toMatch(/^v1\nnotes\nmore\nmade\nhook\nv1\nv1\nhome\n.*\.husky\nstatus\n700\n755\n$/s);

  const first = await start({ setup });
  expect(await first.run(inspect)).toBe(expected);
  await first.run('for file in deps/lib deps/new src/made ~/.tool/state; do echo spoilt > $file; done');
  const beside = await start({ setup });
  await first.close();
  const after = await start({ setup });
  for (const { run, workspace } of [beside, after]) {
    expect(await run(inspect)).toBe(expected);
    expect(await workspace.prepare(await workspace.snapshot(), commitInfo('job_1'))).toEqual({ kind: 'empty' });
  }
  expect([runs(), warnings]).toEqual([2, []]);
});

test('setup runs again for another content, name or set of inputs, command or env, and for nothing else', async () => {
  const made = await project({ files: { ...FILES, 'pkgs/a/manifest': 'a', 'real.lock': '1' } });
  const setup_inputs = ['lock', '**/manifest', 'linked', 'optional'];
  const ran = async (fields) => {
    const before = made.runs();
    await (await made.start({ setup_inputs, ...fields })).close();
    return made.runs() > before;
  };
  expect(await ran()).toBe(true);
  for (const [i, [change, isNew]] of [
    ['echo other > notes.txt', false],
    ['echo v2 > lock', true],
    ['mv pkgs/a pkgs/b', true],
    ['ln -s real.lock linked', true],
    ['echo 2 > real.lock', true],
  ].entries()) {
    await landOtherJob(made, change, `job_${i}`);
    expect([change, await ran()]).toEqual([change, isNew]);
  }
  expect(await ran({ setup: `${INSTALL}; true` })).toBe(true);
  expect(await ran({ env: { A: '1', B: '2' } })).toBe(true);
  expect(await ran({ env: { B: '2', A: '1', SLUICE_PATH: 'for verify' } })).toBe(false);
  expect(await ran({ repo: `${made.repo.path}/.git` })).toBe(true);
});

test('inputs that match no file are not cached, with a warning', async () => {
  const { start, runs, warnings } = await project();
  for (const _ of [1, 2]) expect(await (await start({ setup_inputs: ['typo'] })).run('cat deps/lib')).toBe('v1\n');
  expect([runs(), warnings[0]]).toEqual([2, expect.stringContaining('matches no file')]);
});

test.each([
  ['a file that setup changes', 'echo more >> notes.txt', 'echo landed > notes.txt'],
  ['a file that setup creates', '[ -e made ] || echo made > made', 'echo landed > made'],
  ['a folder that setup creates', 'mkdir -p out; touch out/made', 'mkdir out; echo landed > out/own'],
  ['a folder that setup deletes', '[ -e src/keep ] || rm -r src', 'echo landed > src/keep'],
  ['a link where setup writes', '[ -L src ] || touch src/made', 'rm -r src; ln -s . src'],
])('work that landed on %s is not undone', async (_, setup, change) => {
  const made = await project({ files: { ...FILES, 'src/file': '' } });
  await made.start({ setup });
  await landOtherJob(made, change);
  const expected = contentsOf((await made.start({ setup, setup_inputs: [] })).workspace.root);
  for (const _ of [1, 2]) expect(contentsOf((await made.start({ setup })).workspace.root)).toEqual(expected);
  expect(made.runs()).toBe(3);
});

test('a resumed job uses the cache, also if setup rewrites an input, unless its agent changed one', async () => {
  const { start, runs } = await project();
  const fields = { setup: `${INSTALL}; touch deps/lock; echo tidied > lock`, setup_inputs: ['**/lock'] };
  const { run, workspace } = await start(fields);
  await run('echo own > notes.txt');
  const resumed = await start({ ...fields, saved: await workspace.snapshot() });
  expect([await resumed.run('cat deps/lib lock notes.txt'), runs()]).toEqual(['v1\ntidied\nown\n', 1]);

  await run('echo v2 > lock');
  const upgraded = await start({ ...fields, saved: await workspace.snapshot() });
  expect([await upgraded.run('cat deps/lib lock'), runs()]).toEqual(['v2\nv2\n', 2]);
  expect([await (await start(fields)).run('cat deps/lib'), runs()]).toEqual(['v1\n', 2]);
});

test('a resumed job fills an empty cache from the committed files, and not from its own', async () => {
  const { start, runs, here, target } = await project();
  const elsewhere = await here.open(target);
  sh(elsewhere.root, 'echo own > notes.txt');
  const setup = 'mkdir deps; cp notes.txt deps/seen';
  const resumed = await start({ setup, saved: await elsewhere.snapshot() });
  expect(await resumed.run('cat notes.txt')).toBe('own\n');
  expect([await (await start({ setup })).run('cat deps/seen'), runs()]).toEqual(['notes\n', 1]);
});

test('a resumed job gets what setup wrote in a submodule, but never from another commit of it', async () => {
  const { start, runs, repo, here, target } = await project();
  const library = makeRepo({ 'lib.h': 'v1\n' });
  repo.git('checkout', '-b', target.branch);
  repo.git('-c', 'protocol.file.allow=always', 'submodule', 'add', library.path, 'lib');
  repo.commit({});
  const resume = async () => {
    const saved = await (await here.open(target)).snapshot();
    const { workspace, run } = await start({ setup: 'echo patched >> lib/lib.h', saved });
    expect((await workspace.enforceScope(undefined)).undone).toEqual([]);
    return run('cat lib/lib.h');
  };
  expect(await resume()).toBe('v1\npatched\n');

  library.commit({ 'lib.h': 'v2\n' });
  repo.git('-C', 'lib', 'pull');
  repo.commit({});
  expect([await resume(), runs()]).toEqual(['v2\npatched\n', 2]);
});

test('a resumed job keeps a renewed home file that setup edits', async () => {
  const { start, home } = await project({ homeFiles: { '.npmrc': 'old\n' } });
  const setup = 'echo setting >> ~/.npmrc';
  const saved = await (await start({ setup })).workspace.snapshot();
  writeFileSync(join(home, '.npmrc'), 'renewed\n');
  expect(await (await start({ setup, saved })).run('cat ~/.npmrc')).toBe('renewed\nsetting\n');
});

test('of jobs that start together, one fails, and the others share the next run', async () => {
  const { start, runs } = await project();
  const setup = `${INSTALL}; if mkdir "$SHARED/first" 2> /dev/null; then touch deps/partial; echo offline; exit 3; fi`;
  const jobs = await Promise.all([1, 2, 3, 4].map(() => start({ setup })));
  expect(jobs.flatMap(({ failure }) => failure ?? [])).toEqual([expect.stringContaining('exited with 3.\noffline')]);
  for (const { run } of jobs.filter(({ failure }) => !failure)) expect(await run('ls deps')).toBe('lib\n');
  expect(runs()).toBe(2);
});

test('a job can be cancelled while it waits or while it runs setup, and another takes over', async () => {
  const { start, runs, shared } = await project();
  const setup = `until [ -e "$SHARED/go" ]; do sleep 0.05; done; ${INSTALL}`;
  const [running, waiting] = [new AbortController(), new AbortController()];
  const first = start({ setup, signal: running.signal });
  await until('setup to start', () => runs() === 1);
  const [second, third] = [start({ setup, signal: waiting.signal }), start({ setup })];
  setTimeout(() => waiting.abort(new Error('Stopped waiting')), 300);
  await expect(second).rejects.toThrow('Stopped waiting');
  running.abort(new Error('Stopped running'));
  await expect(first).rejects.toThrow('Stopped running');
  writeFileSync(join(shared, 'go'), '');
  expect([await (await third).run('cat deps/lib'), runs()]).toEqual(['v1\n', 2]);
});

test('returning a copy to the pool does not follow a link out of the workspace', async () => {
  const { start, shared } = await project({ files: { ...FILES, 'app/file': '' } });
  const { run, close } = await start({ setup: 'mkdir app/deps' });
  await run('mkdir "$SHARED/deps"; rm -r app; ln -s "$SHARED" app');
  await close();
  expect(readdirSync(shared)).toContain('deps');
});

test('a damaged entry is replaced', async () => {
  const { start, runs, dir } = await project();
  await start();
  sh(dir, 'rm -r entries/*/files');
  expect([await (await start()).run('cat deps/lib'), runs()]).toEqual(['v1\n', 2]);
});

test('the sweep evicts the least recently used, keeps entries in use, and finally removes everything', async () => {
  // An entry and each spare copy count as 1 MiB, so this holds one entry with its copy.
  const { start, runs, dir, setupCache } = await project({ maxBytes: 2 * 2 ** 20 });
  const use = (NAME) => start({ env: { NAME }, setup: 'mkdir deps; touch deps/$NAME' });
  const cached = () => sh(dir, "find entries -path '*/deps/*' -printf '%f\\n' | sort").trim().split('\n');
  const held = await use('held');
  for (const name of ['old', 'recent']) await (await use(name)).close();
  for (const [name, minutes] of Object.entries({ held: 3, old: 2, recent: 1 }))
    sh(
      dir,
      `for entry in entries/*; do [ ! -e $entry/files/workspace/deps/${name} ] || touch -d '-${minutes} min' $entry; done`,
    );

  await setupCache.sweep(3_600_000);
  expect(cached()).toEqual(['held', 'recent']);
  await (await use('recent')).close();
  expect([await held.run('ls deps'), runs()]).toEqual(['held\n', 3]);

  await held.close();
  sh(dir, "touch -d '-2 hours' entries/*");
  await setupCache.sweep(3_600_000);
  expect(sh(dir, 'find . -mindepth 2')).toBe('');
});
