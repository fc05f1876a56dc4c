import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { use } from '../../src/simulator/script.ts';
import { makeRepo } from '../support/repo.ts';
import { write } from '../support/tasks.ts';
import { tempDir } from '../support/temp.ts';
import { byKey, DONE, member } from '../workers/batch-support.ts';
import {
  expectPartsToEqualResult,
  filesByBranch,
  onBranch,
  scripted,
  startPublishing,
  tipsOf,
  writing,
} from './support.ts';

const SIGNED_OFF = 'Add a logo\n\nCloses #7\n\nSigned-off-by: Ann <ann@example.com>';
const subjects = (repo, branch) => repo.git('log', '--reverse', '--format=%s', `main..${branch}`).trim().split('\n');

test('the parts hold every landed change once, with subagents’ work and people’s commits, and no reverted job', async () => {
  const sluice = await startPublishing(
    {},
    {
      config: { max_spawn_depth: 1 },
      scripts: {
        reader: [DONE],
        lead: [use('task', { description: 'Help', prompt: 'TASK:child writes docs/child' })],
        loud: [write('docs/loud', 'loud\n'), { text: 'Fixes #12 for @octocat [skip ci]' }],
      },
    },
  );
  const repo = makeRepo({ 'api/old': 'old\n', 'ui/old': 'old\n', 'README.md': '' });
  const batch = await sluice.run(repo, {
    final_verify: 'true',
    jobs: [
      writing('one', 'api/one'),
      member('reader', { depends_on: ['one'] }),
      writing('two', 'api/two', { depends_on: ['reader'] }),
      writing('client', 'ui/client', { depends_on: ['two'] }),
      scripted('binary', "printf '\\0\\377' > 'ui/图 1.png'; chmod +x ui/old", { commit_message: SIGNED_OFF }),
      writing('undone', 'tools/undone'),
      member('lead'),
      member('loud'),
    ],
  });
  const jobs = await byKey(sluice, batch);
  expect((await sluice.publish(batch)).parts).toMatchObject([{ branch: 'result-part-1', files: 8, verified: true }]);

  await sluice.ok('POST', `/v1/jobs/${jobs.undone.id}/revert`);
  onBranch(repo, 'result', () => repo.commit({ 'README.md': 'by hand\n' }, 'Closes #3'));
  const before = tipsOf(repo);
  const request = { split_by: 'directory' };
  const plan = await sluice.ok('POST', `/v1/batches/${batch.id}/publish?dry_run=true`, request);
  expect(tipsOf(repo)).toBe(before);

  const publication = await sluice.publish(batch, request);
  expect(publication).toMatchObject(plan);
  expect(filesByBranch(repo, publication)).toEqual({
    'result-api': ['api/one', 'api/two', 'ui/client'],
    'result-docs': ['docs/child', 'docs/loud'],
    'result-top-level': ['README.md'],
    'result-ui': ['ui/old', 'ui/图 1.png'],
  });
  expect(publication.parts.flatMap((part) => part.job_ids).sort()).toEqual(
    ['one', 'two', 'client', 'binary', 'lead', 'loud'].map((key): string => jobs[key].id).sort(),
  );
  expect(publication.parts.filter((part) => part.verified || part.url)).toEqual([]);
  expect(publication.warnings).toEqual([
    expect.stringContaining('Dead jobs: 1.'),
    expect.stringContaining('result-part-1'),
  ]);
  expectPartsToEqualResult(repo, publication);
  expect(subjects(repo, 'result-api').map((subject) => /one|two|client/.exec(subject)[0])).toEqual([
    'one',
    'two',
    'client',
  ]);
  for (const branch of ['result', 'result-docs'])
    expect(repo.git('log', `main..${branch}`)).toContain('Fixes #\u200b12 for @\u200boctocat [\u200bskip ci]');
  expect(repo.git('log', '--format=%B', 'main..result-top-level')).toContain('Closes #3\n\nCo-authored-by: Test <');
  expect(repo.git('log', '--format=%B', 'main..result-ui')).toContain(SIGNED_OFF);

  const published = tipsOf(repo);
  await sluice.publish(batch, request);
  expect(tipsOf(repo)).toBe(published);

  const squashed = await sluice.publish(batch, { ...request, squash: true });
  expect(squashed.parts.map(({ branch }) => repo.commitsOn(branch))).toEqual([1, 1, 1, 1]);
  expect(repo.git('log', '-1', '--format=%B', 'result-ui')).toMatch(/- Add a logo\n\nCloses #7\n\nSigned-off-by: Ann/);
  expectPartsToEqualResult(repo, squashed);

  const patch = await sluice.ok('GET', `/v1/batches/${batch.id}/diff`);
  execFileSync('git', ['apply', '--index'], { cwd: repo.path, input: patch });
  expect(repo.git('write-tree')).toBe(repo.git('rev-parse', 'result^{tree}'));
  expect(await sluice.ok('GET', `/v1/batches/${batch.id}/diff?stat=true`)).toMatch(/api\/one .*\n 8 files changed/s);
});

test('parts follow a base that was merged into the result branch, and keep the commits that people push', async () => {
  const sluice = await startPublishing();
  const lines = (prefix) => Array.from({ length: 20 }, (_, at) => `${prefix} ${at}\n`).join('');
  const repo = makeRepo({ 'api/shared': lines('api'), 'ui/page': lines('ui'), 'docs/a': '' });
  const batch = await sluice.run(repo, {
    jobs: [
      scripted('first', 'sed -i "1s/.*/first/" api/shared; echo > api/temp', { scope: ['api/'] }),
      scripted('second', 'sed -i "10s/.*/second/" api/shared; rm api/temp', { scope: ['api/'] }),
      scripted('page', 'sed -i "1s/.*/page/" ui/page'),
      writing('doc', 'docs/a'),
    ],
  });
  const request = { split_by: 'directory' };
  const first = await sluice.publish(batch, request);
  const fix = onBranch(repo, 'result-docs', () => repo.commit({ 'docs/fix': 'by hand\n' }));

  repo.git('mv', 'ui/page', 'ui/renamed');
  repo.commit({ 'api/shared': lines('api').replace('api 19', 'base'), NEWS: 'news\n' });
  expect((await sluice.publish(batch, request)).warnings).toEqual([expect.stringMatching(/api\/shared, ui\/page/)]);
  expect(repo.git('rev-parse', 'result-docs').trim()).toBe(fix);

  onBranch(repo, 'result', () => repo.git('merge', '--no-edit', 'main'));
  const synced = await sluice.publish(batch, request);
  expect(synced.parts.map(({ job_ids }) => job_ids)).toEqual(first.parts.map(({ job_ids }) => job_ids));
  expect(synced.warnings).toEqual([]);
  expect(filesByBranch(repo, synced)).toEqual({
    'result-api': ['api/shared'],
    'result-docs': ['docs/a', 'docs/fix'],
    'result-ui': ['ui/renamed'],
  });
  expect(repo.git('log', '--format=', '--numstat', 'main..result-api')).toBe(
    '1\t1\tapi/shared\n0\t1\tapi/temp\n1\t1\tapi/shared\n1\t0\tapi/temp\n',
  );
  expect(repo.git('diff', 'result', 'result-api', '--', 'api', 'NEWS')).toBe('');
  expect(repo.git('branch', '--contains', fix)).toContain('result-docs');
  expect(await sluice.ok('GET', `/v1/batches/${batch.id}/diff?stat=true`)).toContain('3 files changed');

  // One person's commit conflicts with new work, and another person rewrites a part.
  const conflicting = onBranch(repo, 'result-docs', () => repo.commit({ 'docs/a': 'mine\n' }));
  onBranch(repo, 'result-ui', () => repo.git('commit', '--amend', '-m', repo.git('log', '-1', '--format=Mine %B')));
  const amended = repo.git('rev-parse', 'result-ui');
  await sluice.add(batch, writing('again', 'docs/a'), writing('more', 'api/more'));
  const blocked = await sluice.tryPublish(batch, request);
  expect(blocked).toMatchObject({
    state: 'failed',
    parts: [
      { error: null },
      { error: expect.stringContaining('docs/a') },
      { error: expect.stringContaining('rewritten') },
    ],
  });
  expect(repo.git('rev-parse', 'result-docs', 'result-ui')).toBe(`${conflicting}\n${amended}`);
  expect(repo.read('result-api', 'api/more')).toBe('more\n');

  repo.commit({ LATER: 'later\n' });
  onBranch(repo, 'result', () => repo.git('rebase', 'main'));
  expect(await sluice.ok('GET', `/v1/batches/${batch.id}/diff?stat=true`)).toContain('4 files changed');
});

test('a reworked job’s commits stay together, and its parts go to a remote with their LFS objects', async () => {
  const sluice = await startPublishing(
    {},
    { scripts: { bad: [write('a/bad', 'bad'), DONE, write('b/fix', 'fix'), DONE] } },
  );
  const repo = makeRepo({
    '.gitattributes': '*.bin filter=lfs diff=lfs merge=lfs -text\n',
    '.github/CODEOWNERS': '* @acme/core\n*.bin @acme/assets\n',
  });
  const remote = tempDir();
  repo.git('clone', '-q', '--bare', '.', remote);
  repo.git('remote', 'add', 'origin', remote);
  const batch = await sluice.run(repo, {
    final_verify: '! test -e a/bad || test -e b/fix',
    jobs: [member('bad'), writing('early', 'b/logo.bin'), writing('late', 'b/logo.bin', { depends_on: ['early'] })],
  });
  expect(batch.state).toBe('succeeded');

  const { parts } = await sluice.publish(batch, { split_by: 'owner', remote: 'origin' });
  expect(parts).toMatchObject([
    { branch: 'result-acme-core', title: 'result (acme/core)', files: 2 },
    { branch: 'result-acme-assets', files: 1 },
  ]);
  expect(repo.git('branch', '--list', 'result-*')).toBe('');
  expect(repo.git('-C', remote, 'log', '--format=%s', 'main..result-acme-core')).toMatch(/^Fix: .*\n.*\n$/);
  const stored = execFileSync('find', [`${remote}/lfs/objects`, '-type', 'f', '-exec', 'cat', '{}', '+']);
  expect(stored.toString().split('\n').sort()).toEqual(['', 'early', 'late']);
});

test('a request that cannot work is refused with its cause, and nothing is pushed', async () => {
  const table = { kind: 'github', api_url: 'http://127.0.0.1/never-called', token_env: 'FORGE_TOKEN' };
  const sluice = await startPublishing(
    { hub: { table }, unset: { table: { ...table, token_env: 'ghp_pasted' } } },
    { scripts: { idle: [DONE] } },
  );
  const repo = makeRepo();
  const [batch, idle, scratch] = await Promise.all([
    sluice.run(repo, { jobs: [writing('a', 'a')] }),
    sluice.run(repo, { branch: 'idle', jobs: [member('idle')] }),
    sluice.batch({ jobs: [member('idle')] }),
  ]);
  const before = tipsOf(repo);
  const refusal = async ({ id }, request) => {
    const { status, body } = await sluice.request('POST', `/v1/batches/${id}/publish`, request);
    return `${status} ${body.detail}`;
  };

  expect(await refusal(scratch)).toMatch(/^409 .* has no result branch/);
  expect(await refusal(idle)).toMatch(/^409 Nothing has landed/);
  expect(await sluice.ok('GET', `/v1/batches/${idle.id}/diff`)).toBe('');
  expect(await refusal(batch, { forge: 'constructor' })).toMatch(/^400 \/forge: .* Configured: hub, unset/);
  expect(await refusal(batch, { forge: 'unset' })).toMatch(/^400 (?!.*ghp_).* is not set/);
  expect(await refusal(batch, { forge: 'hub' })).toMatch(/^400 \/project/);
  expect(await refusal(batch, { forge: 'hub', project: 'acme/../../user' })).toMatch(/^400 \/project/);
  expect(await refusal(batch, { draft: true })).toMatch(/^400 \/draft: .* `forge`/);
  expect(await refusal(batch, { remote: 'origin' })).toMatch(/^400 \/remote: .* no remote "origin"/);
  expect(await refusal(batch, { remote: 'https://me:secret@127.0.0.1/a' })).toMatch(/^400 (?!.*secret).* password/);
  expect((await sluice.get(batch)).publication).toBeUndefined();
  expect((await sluice.tryPublish(batch, { split_by: 'owner' })).error).toMatch(/no CODEOWNERS file/);
  expect(tipsOf(repo)).toBe(before);
});
