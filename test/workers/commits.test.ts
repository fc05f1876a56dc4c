import { execFileSync } from 'node:child_process';
import { chmodSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { checkSigning } from '../../src/cli/commands/doctor/signing.ts';
import { publish, tryPublish } from '../publishing/support.ts';
import { startInProcess } from '../support/daemon.ts';
import { makeRepo } from '../support/repo.ts';
import { deadWith, simulateTasks, write } from '../support/tasks.ts';
import { tempDir } from '../support/temp.ts';
import { member, outcomeOf, runBatch } from './batch-support.ts';

const writesItsName = { others: [({ task }) => write(`${task}.out`, 'new\n')] };
const author = 'Migration Bøt <migration@example.com>';

test('a commit has the job’s commit_message or a subject of its own, and the configured author', async () => {
  const sluice = await startInProcess(await simulateTasks(writesItsName), { config: { commits: { author } } });
  const repo = makeRepo({ 'a.js': '' });

  const { batch, jobs } = await runBatch(sluice, repo, {
    jobs: ['b', 'c'].map((name) => member(name, { prompt: `# Guide\n\nBe careful.\n\nDo TASK:${name} now` })),
    for_each: {
      files: '*.js',
      prompt: 'TASK:{{stem}}',
      commit_message: 'feat: convert {{path}}\r\n\r\nSluice-Job: other\n\nSigned-off-by: Ann <ann@example.com>\n',
    },
  });

  const log = repo.git('log', '--format=%an <%ae>|%cn|%s', `main..${batch.branch}`).trim().split('\n').sort();
  expect(log).toEqual(
    ['Do TASK:b now', 'Do TASK:c now', 'feat: convert a.js'].map((it) => `${author}|Migration Bøt|${it}`),
  );
  const { id, result } = jobs['a.js'];
  expect(repo.git('log', '-1', '--format=%(trailers)', result.commit).trim()).toBe(
    `Signed-off-by: Ann <ann@example.com>\nSluice-Job: ${id}`,
  );
});

test('a signature that cannot be made lands nothing, and a retry signs the same work without the model', async () => {
  const dir = tempDir();
  const [key, gitConfig, signers] = ['key', 'gitconfig', 'signers'].map((name) => join(dir, name));
  writeFileSync(gitConfig, `[gpg]\nformat = ssh\n[user]\nsigningkey = ${key}\n`);
  const provider = await simulateTasks(writesItsName);
  const config = { commits: { author, sign: true }, defaults: { max_attempts: 2, backoff_seconds: 0 } };
  const sluice = await startInProcess(provider, { config, env: { GIT_CONFIG_GLOBAL: gitConfig } });
  const repo = makeRepo();

  const { batch, jobs, files } = await runBatch(sluice, repo, { jobs: [member('a')] });

  expect(jobs.a).toMatchObject(deadWith('landing_failed'));
  expect(jobs.a.last_error.message).toMatch(/Cannot sign the commit.*user\.signingkey/);
  expect(files).toEqual({});

  execFileSync('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-f', key]);
  writeFileSync(signers, `migration@example.com ${execFileSync('ssh-keygen', ['-y', '-f', key]).toString()}`);
  await sluice.ok('POST', '/v1/dead-letters/retry', { batch_id: batch.id, overrides: { commit_message: 'Später' } });
  expect((await outcomeOf(sluice, repo, batch)).files).toEqual({ 'a.out': 'new\n' });
  repo.commit({ later: '' });
  await sluice.ok('POST', `/v1/batches/${batch.id}/sync`, {});
  await sluice.ended(batch);
  const { parts } = await publish(sluice, batch);
  const signatures = (branch) =>
    repo.git('-c', `gpg.ssh.allowedSignersFile=${signers}`, 'log', '--format=%G? %an: %s', `main..${branch}`);

  renameSync(key, `${key}.away`);
  expect((await tryPublish(sluice, batch, { squash: true })).error).toContain('Cannot sign the commit');
  expect(signatures(parts[0].branch)).toBe('G Migration Bøt: Später\n');
  renameSync(`${key}.away`, key);

  await sluice.ok('POST', `/v1/jobs/${jobs.a.id}/revert`, {});
  expect(signatures(batch.branch).trim().split('\n')).toEqual(
    ['Revert a', `Merge the base into ${batch.branch}`, 'Später'].map((subject) => `G Migration Bøt: ${subject}`),
  );
  expect(provider.calls).toHaveLength(2);
});

test('doctor signs with the gpg key of the user’s own address, and says why it cannot', async () => {
  const HOME = tempDir();
  const variables = { PATH: process.env.PATH, HOME };
  const setup = { config: { commits: { sign: true } }, environment: { variables } };
  const run = (program, ...args) => execFileSync(program, args, { env: variables, stdio: 'pipe' });
  onTestFinished(() => void run('gpgconf', '--kill', 'gpg-agent'));
  writeFileSync(join(HOME, '.gitconfig'), '[user]\nname = Ann\nemail = ann@example.com\n');
  await expect(checkSigning(setup)).rejects.toThrow(/Cannot sign the commit.*gpg failed/s);

  run('gpg', '--batch', '--passphrase', '', '--quick-generate-key', 'Ann <ann@example.com>', 'ed25519');
  expect(await checkSigning(setup)).toMatchObject([{ status: 'ok' }]);
});

test('a dry run names the commit hooks that will not run, with a `verify` for each', async () => {
  const sluice = await startInProcess(await simulateTasks({}), { workers: 0 });
  const warningsFor = async (repo, more = {}) =>
    (await sluice.ok('POST', '/v1/batches?dry_run=true', { repo: repo.path, jobs: [member('a', more)] })).warnings;
  const install = (repo, path, script) => {
    writeFileSync(join(repo.path, path), script);
    chmodSync(join(repo.path, path), 0o755);
  };

  const plain = makeRepo({ 'tools/README': '' });
  expect(await warningsFor(plain)).toEqual([]);
  install(plain, '.git/hooks/pre-commit', '#!/bin/sh\nset -e\nmake lint\nexec make test\n');
  expect(await warningsFor(plain)).toEqual([
    expect.stringMatching(/\.git\/hooks\/pre-commit.*verify: "git add -A && make lint && make test"/),
  ]);
  expect(await warningsFor(plain, { verify: 'make lint && make test' })).toEqual([]);
  plain.git('config', 'core.hooksPath', 'tools');
  install(plain, 'tools/commit-msg', '#!/usr/bin/env python3\n');
  expect(await warningsFor(plain)).toEqual([expect.stringMatching(/tools\/commit-msg.*`commit_message`/)]);

  const managed = makeRepo({
    '.pre-commit-config.yaml': '',
    'lefthook.yml': '',
    '.husky/pre-commit': 'npx lint-staged\n',
  });
  install(managed, '.git/hooks/pre-commit', '#!/bin/sh\n# File generated by pre-commit\nexec pre-commit hook-impl\n');
  expect(await warningsFor(managed)).toEqual(
    ['pre-commit run --all-files', 'lefthook run pre-commit', 'npx lint-staged'].map((it) =>
      expect.stringContaining(it),
    ),
  );
});
