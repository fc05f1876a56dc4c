import { expect, test } from 'vitest';
import { startInProcess } from '../support/daemon.ts';
import { makeRepo } from '../support/repo.ts';
import { bash, deadWith, retry, runAll, simulateTasks } from '../support/tasks.ts';

test('an agent is told that an edit in a submodule cannot land, and no job succeeds on one', async () => {
  const repo = makeRepo({ 'a.c': '' });
  repo.git('-c', 'protocol.file.allow=always', 'submodule', 'add', makeRepo({ 'lib.h': 'old\n' }).path, 'vendor');
  repo.commit({});
  const edit = 'echo new > vendor/lib.h';
  const provider = await simulateTasks({ only: [bash(edit)], relies: [bash(`${edit}; echo x > a.c`)] });
  const agents = { script: { runner: 'command', command: ['sh', '-c', `grep -q submodule || ${edit}; echo x > a.c`] } };
  const sluice = await startInProcess(provider, { config: { agents } });

  const jobs = await runAll(sluice, {
    only: { repo: repo.path },
    relies: { repo: repo.path, verify: 'grep new vendor/lib.h', max_attempts: 1 },
    script: { repo: repo.path, agent: 'script', verify: 'grep old vendor/lib.h' },
  });
  expect(provider.callsOf('only').at(-1).lastInput).toContain(
    'inside a git submodule, and have been undone: vendor/lib.h',
  );
  expect(jobs).toMatchObject({
    only: deadWith('scope_violation'),
    relies: deadWith('verify_failed'),
    script: { state: 'succeeded', errors: [{ reason: 'landing_failed' }], result: { files: ['a.c'] } },
  });
});

test('a missing filter is named by the dry run, by doctor and by the job, whose work lands once it is defined', async () => {
  const repo = makeRepo({
    '.gitattributes': '*.env filter=vault\n',
    'a.env': '',
    'yarn.lock': '',
    'package.json': '{}',
  });
  const provider = await simulateTasks({ secret: [bash('echo secret > new.env')] });
  const sluice = await startInProcess(provider);
  const job = { repo: repo.path, setup: 'true', max_attempts: 2 };
  const missing = expect.stringContaining('needs the git filter "vault"');

  const plan = await sluice.ok('POST', '/v1/jobs?dry_run=true', { ...job, prompt: 'x' });
  expect(plan.warnings).toEqual([missing, expect.stringContaining('setup_inputs: ["yarn.lock","package.json"]')]);
  const { secret } = await runAll(sluice, { secret: job });
  expect(secret).toMatchObject({ state: 'dead', last_error: { reason: 'landing_failed', message: missing } });
  const doctor = sluice.command(['doctor', '--json'], {}, repo.path);
  expect(JSON.parse((await doctor.result()).stdout).checks).toContainEqual({
    name: 'repository',
    status: 'warn',
    detail: missing,
  });

  repo.git('config', 'filter.vault.clean', 'tr a-z A-Z');
  await retry(sluice, secret);
  expect(repo.read((await sluice.succeeded(secret)).branch, 'new.env')).toBe('SECRET\n');
  expect(provider.callsOf('secret')).toHaveLength(2);
});
