import { expect, test } from 'vitest';
import { makeRepo } from '../support/repo.ts';
import { latch, write } from '../support/tasks.ts';
import { until } from '../support/until.ts';
import { member } from '../workers/batch-support.ts';
import { FORGE_TOKEN, mockForge, PROJECT } from './mock-forge.ts';
import { filesByBranch, onBranch, startPublishing, writing } from './support.ts';

const REQUEST = { split_by: 'directory', forge: 'hub', project: PROJECT };
const statesOf = ({ parts }) => Object.fromEntries(parts.map(({ branch, state }) => [branch, state]));

test('each part gets one pull request, which follows new work and is closed when the split changes', async () => {
  const forge = await mockForge('gitlab');
  const sluice = await startPublishing({ hub: forge });
  const [repo, other] = [makeRepo(), makeRepo()];
  const batch = await sluice.run(repo, { name: 'Port', jobs: [writing('a', 'api/a'), writing('b', 'ui/b')] });
  const { parts } = await sluice.publish(batch, REQUEST);
  expect(parts.map(({ url }) => url)).toEqual(['https://forge.example/pull/1', 'https://forge.example/pull/2']);
  expect(forge.pulls).toMatchObject([
    { branch: 'result-api', base: 'main', title: 'Port (api/)' },
    { branch: 'result-ui', base: 'main', title: 'Port (ui/)' },
  ]);
  await sluice.publish(batch, REQUEST);
  expect(forge.writes()).toHaveLength(2);

  // Work that was pushed only to another remote, or after the merge, must not count as merged with the pull request.
  await sluice.add(batch, writing('c', 'api/c'), writing('d', 'ui/d'));
  const { warnings } = await sluice.publish(batch, { split_by: 'directory', remote: other.path });
  expect(warnings).toContainEqual(expect.stringContaining('pull/2 was not updated'));
  forge.pulls[1].state = 'merged';
  await sluice.publish(batch, { split_by: 'directory', max_files: 1000 });
  const { parts: later } = await sluice.publish(batch, REQUEST);
  expect(filesByBranch(repo, { parts: later.filter(({ state }) => state === 'open') })).toEqual({
    'result-api': ['api/a', 'api/c'],
    'result-ui-2': ['ui/d'],
  });
  expect(forge.pulls[0].description).toContain('Jobs: 2.');

  const whole = await sluice.publish(batch, { ...REQUEST, split_by: 'none' });
  expect(statesOf(whole)).toEqual({ 'result-ui': 'merged', 'result-part-1': 'open' });
  expect(forge.pulls.map(({ state }) => state)).toEqual(['closed', 'merged', 'closed', 'open']);
});

test('the batch follows its pull requests, and what people have merged or closed is not opened again', async () => {
  const forge = await mockForge('github', { poll_seconds: 0.05 });
  const sluice = await startPublishing({ hub: forge });
  const repo = makeRepo();
  const jobs = [...['api', 'docs', 'ui'].map((name) => writing(name, `${name}/a`)), writing('temp', 'api/temp')];
  const batch = await sluice.run(repo, { jobs });
  await sluice.publish(batch, REQUEST);

  repo.git('merge', '--squash', 'result-api');
  repo.commit({});
  repo.git('branch', '-D', 'result-api', 'result-docs');
  [forge.pulls[0].state, forge.pulls[1].state] = ['merged', 'closed'];
  const ended = { 'result-api': 'merged', 'result-docs': 'closed', 'result-ui': 'open' };
  const hasEnded = ({ state }) => state !== 'open';
  const { publication } = await sluice.when(batch, (it) => it.publication.parts.slice(0, 2).every(hasEnded));
  expect(statesOf(publication)).toEqual(ended);

  onBranch(repo, 'result', () => [repo.git('rm', 'api/temp'), repo.commit({})]);
  const undone = await sluice.publish(batch, REQUEST);
  expect(statesOf(undone)).toEqual(ended);
  expect(undone.warnings).toEqual([expect.stringMatching(/undo it on main too: api\/temp\.$/)]);
  onBranch(repo, 'result', () => repo.git('merge', '--no-edit', 'main'));
  expect(statesOf(await sluice.publish(batch, REQUEST))).toEqual(ended);
  expect(repo.git('branch', '--list', 'result-*')).toBe('  result-ui\n');

  // The last pull request is merged between Sluice's reading of it and the push of new work.
  await sluice.add(batch, writing('later', 'api/a'), writing('new', 'docs/b'), writing('racing', 'ui/b'));
  const merged = repo.git('rev-parse', 'result-ui');
  forge.intercept = () => {
    if (repo.git('rev-parse', 'result-ui') !== merged) forge.pulls[2].state = 'merged';
  };
  const { parts } = await sluice.publish(batch, REQUEST);
  forge.intercept = undefined;
  expect(filesByBranch(repo, { parts: parts.filter(({ state }) => state === 'open') })).toEqual({
    'result-api-2': ['api/a'],
    'result-docs-2': ['docs/b'],
    'result-ui-2': ['ui/b'],
  });
  expect(forge.pulls).toHaveLength(6);
});

test('a publication waits out a rate limit, and a refusal fails it without showing the token', async () => {
  const forge = await mockForge('github');
  const sluice = await startPublishing(
    { hub: forge },
    { scripts: { leak: [write('a', 'a'), { text: `I saw ${FORGE_TOKEN}` }] } },
  );
  const batch = await sluice.run(makeRepo(), { jobs: [member('leak')] });

  forge.intercept = ({ headers }) => [401, { message: `Bad credentials: ${headers.authorization}` }];
  const { error } = await sluice.tryPublish(batch, REQUEST);
  expect(error).toMatch(/401: .*Bearer \[redacted\].* token_env/);

  forge.intercept = () => [403, { message: 'You have exceeded a secondary rate limit' }, { 'retry-after': '3600' }];
  await sluice.ok('POST', `/v1/batches/${batch.id}/publish`, REQUEST);
  const calls = forge.requests.length;
  const { publication } = await sluice.when(batch, (it) => it.publication.waiting_detail);
  expect(publication).toMatchObject({ state: 'running', error: null });
  expect(forge.requests.length).toBeLessThanOrEqual(calls + 1);

  const throttles = [[429, {}, { 'retry-after': '0' }]];
  forge.intercept = () => throttles.shift();
  expect(await sluice.publish(batch, REQUEST)).toMatchObject({ waiting_detail: null, parts: [{ state: 'open' }] });
  expect(forge.pulls[0].description).toContain('I saw [redacted]');
});

test('a daemon that stops while it opens a pull request continues after its restart, and opens no second one', async () => {
  const forge = await mockForge('gitea');
  const sluice = await startPublishing({ hub: forge });
  const repo = makeRepo();
  const batch = await sluice.run(repo, { jobs: [writing('a', 'api/a'), writing('b', 'ui/b')] });
  const stopped = latch();
  forge.intercept = (_, answer) => stopped.holding(answer())();
  await sluice.ok('POST', `/v1/batches/${batch.id}/publish`, REQUEST);
  await until('the first pull request', () => forge.pulls.length === 1);
  await sluice.server.stop();
  stopped.open();

  // It is merged while the daemon is down, so the forge would accept another.
  forge.pulls[0].state = 'merged';
  // This ends the old daemon's lease, as time would.
  await sluice.redis.client.zadd('sluice:publications', 0, batch.id);
  await sluice.start();
  expect(statesOf(await sluice.publicationEnded(batch))).toEqual({ 'result-api': 'merged', 'result-ui': 'open' });
  expect(forge.pulls).toHaveLength(2);

  const cli = (...args) => sluice.command(args).result();
  const flags = ['--split-by', 'directory', '--forge', 'hub', '--project', PROJECT];
  const [published, stat] = await Promise.all([cli('publish', batch.id, ...flags), cli('diff', batch.id, '--stat')]);
  expect(published.code).toBe(0);
  expect(published.stdout).toMatch(/^Published 2 parts for main:.*result-ui +1 +1 +no +open +https:\S+\/2\n/s);
  expect(stat.stdout).toContain('2 files changed');
});
