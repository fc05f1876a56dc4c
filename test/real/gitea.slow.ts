import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startSluice } from '../support/daemon.ts';
import { makeRepo } from '../support/repo.ts';
import { simulateTasks, write } from '../support/tasks.ts';
import { until } from '../support/until.ts';
import { byKey } from '../workers/batch-support.ts';
import { startGitea } from './gitea-server.ts';

const PROJECT = '/repos/acme/shop';
const PATHS = { a: 'api/a.txt', b: 'api/b.txt', docs: 'docs/guide.txt', logo: 'ui/logo.bin', undone: 'ui/undone.txt' };
const ANSWER = 'Fixes #1. Thanks, @bystander!\n```\nCloses acme/shop#1, @bystander';

test.each(['a checkout', 'a URL'])('a batch on %s goes from `sluice run` to merged pull requests', async (source) => {
  const gitea = await startGitea();
  const [owner, bystander] = [gitea.addUser('acme'), gitea.addUser('bystander')];
  await owner.api('POST', '/user/repos', { name: 'shop', default_branch: 'main' });
  const url = `${gitea.url}/acme/shop.git`;
  const repo = makeRepo({ '.gitattributes': '*.bin filter=lfs -text\n', 'api/a.txt': 'old\n' });
  const helper = `!f() { echo username=acme; echo password=${owner.token}; }; f`;
  repo.git('config', 'credential.helper', helper);
  repo.git('remote', 'add', 'origin', url);
  repo.git('push', 'origin', 'main');
  await owner.api('POST', `${PROJECT}/issues`, { title: 'Stays open' });

  const provider = await simulateTasks({ others: [({ task }) => write(PATHS[task], `${task}\n`), { text: ANSWER }] });
  const sluice = await startSluice(provider, {
    config: { forges: { tea: { kind: 'gitea', api_url: `${gitea.url}/api/v1`, token_env: 'TEA', poll_seconds: 0.5 } } },
    env: { TEA: owner.token },
  });
  repo.git('config', '--file', join(sluice.home, '.gitconfig'), 'credential.helper', helper);
  async function cli(...args) {
    const { code, stdout, stderr } = await sluice.command([...args, '--json']).result();
    expect(code, stdout + stderr).toBe(0);
    return JSON.parse(stdout);
  }

  const jobs = Object.keys(PATHS).map((key) => ({ key, prompt: `TASK:${key}` }));
  const fields = { name: 'Port', repo: source === 'a URL' ? url : repo.path, branch: 'result', final_verify: 'true' };
  writeFileSync(join(sluice.home, 'batch.json'), JSON.stringify({ ...fields, jobs }));
  const batch = await cli('run', 'batch.json');
  const publish = (...flags) =>
    cli('publish', batch.id, '--split-by', 'directory', '--remote', 'origin', '--forge', 'tea', ...flags);
  const pulls = async () => (await owner.api('GET', `${PROJECT}/pulls?state=all`)).toReversed();

  expect((await publish('--dry-run')).parts).toHaveLength(3);
  expect(await pulls()).toEqual([]);
  const { parts } = await publish();
  expect((await pulls()).map((pull) => [pull.html_url, pull.title, pull.base.ref])).toEqual(
    ['api', 'docs', 'ui'].map((folder, at) => [parts[at].url, `Port (${folder}/)`, 'main']),
  );

  // A job is reverted, and a reviewer adds a commit to its part.
  await cli('revert', (await byKey(sluice, batch)).undone.id);
  await owner.api('POST', `${PROJECT}/contents/ui/review.txt`, { branch: 'result-ui', content: btoa('by hand\n') });
  await publish();
  expect(await pulls()).toHaveLength(3);

  for (const [at, style] of ['rebase', 'squash', 'merge'].entries()) {
    const { number, body } = (await pulls())[at];
    const request = { Do: style, MergeMessageField: body, delete_branch_after_merge: true };
    // Gitea refuses to merge until it has checked the pull request against the base's new tip.
    const merge = () => owner.api('POST', `${PROJECT}/pulls/${number}/merge`, request).then(() => true, notYet);
    await until(`pull request ${number} to merge`, merge, 60, 1000);
  }
  await sluice.when(batch, ({ publication }) => publication.parts.every(({ state }) => state === 'merged'));
  expect((await publish()).parts.map(({ state }) => state)).toEqual(['merged', 'merged', 'merged']);
  expect(await pulls()).toHaveLength(3);

  repo.git('fetch', 'origin');
  const result = source === 'a URL' ? 'origin/result' : 'result';
  expect(repo.git('diff', '--name-status', result, 'origin/main')).toBe('A\tui/review.txt\n');
  expect(await (await fetch(`${gitea.url}/acme/shop/media/branch/main/ui/logo.bin`)).text()).toBe('logo\n');

  // The same text from a person closes an issue and notifies, which shows that the agents' text could have.
  await owner.api('POST', `${PROJECT}/issues`, { title: 'Control', body: 'Thanks, @bystander!' });
  await owner.api('POST', `${PROJECT}/contents/control.txt`, { content: '', message: 'Fixes #5' });
  await until('the control to close', async () => (await owner.api('GET', `${PROJECT}/issues/5`)).state === 'closed');
  const notified = await until('a notification', () =>
    bystander.api('GET', '/notifications').then((it) => it[0] && it),
  );
  expect(notified.map(({ subject }) => subject.title)).toEqual(['Control']);
  expect(await owner.api('GET', `${PROJECT}/issues/1`)).toMatchObject({ state: 'open' });
});

function notYet(error) {
  if (!/returned 405/.test(error.message)) throw error;
  return false;
}
