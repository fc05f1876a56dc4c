import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { use } from '../../src/simulator/script.ts';
import { startInProcess } from '../support/daemon.ts';
import { makeRepo } from '../support/repo.ts';
import { bash, deadWith, retry, runAll, simulateTasks, write } from '../support/tasks.ts';
import { tempDir } from '../support/temp.ts';
import { diffOf, member, runBatch } from '../workers/batch-support.ts';

const giveUp = use('give_up', { reason: 'Stuck.' });

test('writes outside a scope are undone and reported, and a retry may widen or narrow it', async () => {
  const provider = await simulateTasks({
    byTool: [write('other/kept', 'outside'), bash('cat other/kept; echo new > src/new')],
    byShell: [bash('mv other/kept src/moved; touch outside; git add -A; git commit -qm Outside')],
    readOnly: [bash('rm -r src')],
    persistent: [0, 1, 2, 3, 4, 5].map((n) => write(`other/${n}`, 'outside')),
    narrowed: [bash('touch src/in other/out'), giveUp],
    scratch: [bash('touch in out')],
  });
  const sluice = await startInProcess(provider);
  const repo = makeRepo({ 'src/old': 'old', 'other/kept': 'kept' });
  const inSrc = { repo: repo.path, scope: ['src'] };

  const jobs = await runAll(sluice, {
    byTool: inSrc,
    byShell: inSrc,
    readOnly: { repo: repo.path, scope: { read: ['src'] } },
    persistent: inSrc,
    narrowed: { repo: repo.path },
    scratch: { scope: ['in'] },
  });

  expect(jobs).toMatchObject({
    byTool: { result: { files: ['src/new'] } },
    byShell: { result: { files: ['src/moved'] } },
    readOnly: { result: { commit: null, files: [] } },
    persistent: deadWith('scope_violation', { turns: 5 }),
    scratch: { result: { files: ['in'] } },
  });
  const inputs = (task) => provider.callsOf(task).map((call) => call.lastInput);
  expect(inputs('byTool').slice(1)).toEqual([
    expect.stringContaining('undone: other/kept'),
    expect.stringMatching(/^kept\n/),
  ]);
  expect(inputs('byShell')[1]).toContain('undone: other/kept, outside');
  expect(inputs('readOnly')[1]).toMatch(/undone: src\/old.*read-only/);
  expect(await diffOf(sluice, jobs.narrowed)).toContain('other/out');

  await retry(sluice, jobs.persistent, { overrides: { scope: ['src', 'other'] } });
  await retry(sluice, jobs.narrowed, { overrides: { scope: ['src'] } });

  expect((await sluice.succeeded(jobs.persistent)).result.files).toEqual(['other/5']);
  expect((await sluice.succeeded(jobs.narrowed)).result.files).toEqual(['src/in']);
  expect(inputs('narrowed')[2]).toContain('undone: other/out');
});

test('a job gets earlier results, variables, caches and included files, and none of them is saved as its work', async () => {
  const cache = tempDir();
  const provider = await simulateTasks({
    survey: [{ text: 'The survey’s finding.' }],
    long: [{ text: `${'Words. '.repeat(3000)}The last word.` }],
    next: [bash(`test "$OWN $PASSED" = "own passed-on-value" && cp .env.local ${cache} && touch made; git add -Af .`)],
    summary: [bash('grep -o "The last word" .sluice/results.md; ls')],
  });
  const sluice = await startInProcess(provider, {
    config: { sandbox: { cache_paths: [cache], pass_env: ['PASSED'] } },
    env: { PASSED: 'passed-on-value' },
  });
  const repo = makeRepo({ '.gitignore': '.env.local\n', '.worktreeinclude': '.env.local\n' });
  writeFileSync(join(repo.path, '.env.local'), 'included-value');

  const { batch, jobs, files } = await runBatch(sluice, repo, {
    final_verify: 'test -e .env.local -a -n "$PASSED"',
    jobs: [
      member('survey', { stage: -1 }),
      member('long'),
      member('next', { depends_on: ['long'], env: { OWN: 'own' } }),
      member('summary', { stage: 1, scope: { read: ['.'] } }),
    ],
  });

  expect([batch.state, files]).toEqual(['succeeded', { made: '' }]);
  expect(provider.callsOf('long')[0].lastInput).toContain('## survey\n\nThe survey’s finding.');
  expect(provider.callsOf('next')[0].lastInput).toMatch(/## long.*The last word.*## survey/s);
  const [opening, shown] = provider.callsOf('summary');
  expect(opening.lastInput).not.toContain('The last word');
  expect(shown.lastInput).toContain('The last word\nmade\n');
  expect(readFileSync(join(cache, '.env.local'), 'utf8')).toBe('included-value');

  const saved = await sluice.redis.client.hgetBuffer(`sluice:job:${jobs.next.id}:snapshot`, 'data');
  const objects = makeRepo();
  const pack = join(objects.path, 'saved.pack');
  writeFileSync(pack, saved.subarray(saved.indexOf('PACK')));
  objects.git('fetch', repo.path, 'main');
  objects.git('-c', `alias.unpack=!git unpack-objects < ${pack}`, 'unpack');
  const everything = objects.git('cat-file', '--batch-all-objects', '--batch');
  expect(everything).toContain('made');
  expect(everything).not.toMatch(/included-value|passed-on-value|The last word/);
});
