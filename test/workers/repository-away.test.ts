import { renameSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { findProgram } from '../../src/process/lookup.ts';
import { startInProcess } from '../support/daemon.ts';
import { makeRepo } from '../support/repo.ts';
import { allEnded, deadWith, latch, simulateTasks, submit, write } from '../support/tasks.ts';
import { tempDir } from '../support/temp.ts';
import { serve } from '../workspace/harness.ts';
import { serveLfs } from '../workspace/lfs-server.ts';
import { behindProxy } from '../workspace/outage-proxy.ts';
import { DONE, member } from './batch-support.ts';
import { barrier, NO_SANDBOX } from './support.ts';

const UNHARMED = { state: 'succeeded', failed_attempts: 0, errors: [], turns: 2 };
const waitsForRepository = ({ waiting_on }) => waiting_on === 'repository';

test('a repository that is away at checkout, landing or the end of a batch is a wait that names its cause', async () => {
  const [answer, verifying] = [latch(), barrier()];
  const provider = await simulateTasks({
    landing: [write('a', 'a'), answer.holding(DONE)],
    reader: [answer.holding(DONE)],
    others: [write('a', 'a')],
  });
  const sluice = await startInProcess(provider, { config: { ...NO_SANDBOX, defaults: { max_attempts: 1 } } });
  const [local, served] = [makeRepo(), makeRepo()];
  const proxy = await behindProxy(await serve(served.path));
  const batches = await Promise.all([
    sluice.batch({ repo: proxy.url, jobs: [member('a'), member('reader')], final_verify: 'test -e a' }),
    sluice.batch({ repo: local.path, jobs: [member('a')], final_verify: verifying.command }),
  ]);
  const jobs = await submit(sluice, { landing: { repo: proxy.url, timeout_seconds: 60 } });
  await Promise.all([provider.waitForCall('landing', 1), provider.waitForCall('reader', 0), verifying.reached()]);
  await sluice.when(batches[0], ({ counts }) => counts.succeeded === 1);
  await sluice.ok('PATCH', '/v1/limits', { paused: true });
  Object.assign(jobs, await submit(sluice, { checkout: { repo: local.path, setup: 'true' } }));

  const away = join(tempDir(), 'away');
  renameSync(local.path, away);
  await proxy.refuse();
  await sluice.ok('PATCH', '/v1/limits', { paused: false });
  answer.open();
  verifying.open();

  expect((await sluice.when(jobs.landing, waitsForRepository)).waiting_detail).toContain('Connection refused');
  expect((await sluice.when(jobs.checkout, waitsForRepository)).waiting_detail).toContain(local.path);
  for (const batch of batches) expect((await sluice.when(batch, (it) => it.waiting_detail)).state).toBe('running');
  expect(await sluice.ok('GET', '/metrics')).toMatch(/sluice_jobs_waiting\{waiting_on="repository"\} [1-9]/);

  renameSync(away, local.path);
  await proxy.resume();
  expect(await allEnded(sluice, jobs)).toMatchObject({ landing: UNHARMED, checkout: UNHARMED });
  for (const batch of batches)
    expect(await sluice.ended(batch)).toMatchObject({ state: 'succeeded', waiting_detail: null });
});

test.runIf(findProgram('git-lfs', process.env))(
  'a failing server of Git LFS or of a submodule is a wait, and one that refuses the credentials is an error',
  async () => {
    const provider = await simulateTasks({ others: [write('new.bin', 'new')] });
    const sluice = await startInProcess(provider, { config: { defaults: { max_attempts: 1 } } });
    const lfs = await serveLfs();
    const [failing, refusing] = [await behindProxy(lfs.url), await behindProxy(lfs.url)];
    const withLfs = ({ url }, files) =>
      serve(makeRepo({ '.gitattributes': '*.bin filter=lfs\n', '.lfsconfig': `[lfs]\nurl = ${url}\n`, ...files }).path);
    const library = makeRepo();
    const libraryProxy = await behindProxy(await serve(library.path));
    const superproject = makeRepo({ '.gitmodules': `[submodule "lib"]\npath = lib\nurl = ${libraryProxy.url}\n` });
    superproject.git('update-index', '--add', '--cacheinfo', `160000,${library.git('rev-parse', 'HEAD').trim()},lib`);
    superproject.git('commit', '-m', 'Add the library');

    failing.answer(503);
    refusing.answer(401);
    await libraryProxy.refuse();
    const jobs = await submit(sluice, {
      download: { repo: await withLfs(failing, { 'old.bin': lfs.add('old') }), verify: 'grep -x old old.bin' },
      upload: { repo: await withLfs(failing) },
      submodule: { repo: superproject.path, verify: 'test -e lib/README.md' },
    });
    const { denied } = await submit(sluice, { denied: { repo: await withLfs(refusing) } });
    for (const job of Object.values(jobs)) await sluice.when(job, waitsForRepository);
    await Promise.all([failing.resume(), libraryProxy.resume()]);

    expect(await allEnded(sluice, { ...jobs, denied })).toMatchObject({
      download: UNHARMED,
      upload: UNHARMED,
      submodule: UNHARMED,
      denied: deadWith('landing_failed'),
    });
  },
);
